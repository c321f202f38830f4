/* Furthest-point sampling. A block takes a cloud, and meets once for each sample.
 *
 * A point's gap is its squared distance from the nearest sample. In a large cloud, each thread
 * keeps the bounds of one bucket and its widest gap. A new sample can narrow gaps only in the few
 * buckets that are nearer than that, and only those are read, each by its thread's warp. */
#include "kernels/generated/furthest_point_sample.h"

#include "kernels/points/furthest_point_sample/buckets.h"

enum {
    MOST_WITHOUT_BUCKETS = 4096,
    IN_REGISTERS = RT_BY_REAL(16, 4), /* points of a thread */
    BUCKETS = RT_BLOCK_THREADS,
    OWN_BUCKETS = BUCKETS / RT_MEMBERS,
    WARPS = RT_MEMBERS / RT_LANES,
    IN_FLIGHT = RT_BY_REAL(6, 2)
};

typedef struct candidate {
    rt_real gap;
    int index;
} candidate;

RT_FN candidate no_candidate(void)
{
    const candidate none = {-RT_INFINITY, 0};
    return none;
}

RT_FN candidate further(candidate best, rt_real gap, int index)
{
    const candidate other = {gap, index};
    return gap > best.gap || (gap == best.gap && index < best.index) ? other : best;
}

RT_FN candidate furthest_of_lanes(candidate own)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800 && RT_TYPE == RT_F32
    /* These GPUs reduce integers in one instruction. The sum makes -0 into 0. */
    const int bits = __float_as_int(own.gap + 0.f), key = bits ^ (bits >> 31 & 0x7fffffff);
    const int most = __reduce_max_sync(RT_ALL_LANES, key);
    own.index = __reduce_min_sync(RT_ALL_LANES, key == most ? own.index : 0x7fffffff);
    own.gap = __int_as_float(most ^ (most >> 31 & 0x7fffffff));
#else
    RT_UNROLL
    for (int distance = RT_LANES / 2; distance > 0; distance /= 2) {
        const rt_real gap = rt_from_lane(own.gap, rt_lane() ^ distance);
        const int index = rt_from_lane(own.index, rt_lane() ^ distance);
        own = further(own, gap, index);
    }
#endif
    return own;
}

/* Writes the furthest of the block as a sample, and returns its index. */
RT_FN int take(const furthest_point_sample_call *p, rt_i64 cloud, int sample, candidate own)
{
    /* Samples take turns at these, and so need one barrier. */
    RT_SHARED candidate of_warps[2][WARPS];
    own = furthest_of_lanes(own);
    if (rt_lane() == 0)
        of_warps[sample & 1][rt_warp()] = own;
    rt_block_wait();
    own = furthest_of_lanes(of_warps[sample & 1][rt_lane() % WARPS]);
    if (rt_member() == 0)
        rt_set_integer(&p->indices, cloud, sample, own.index);
    return own.index;
}

/* Narrows the gaps of every `step`th point, and returns the widest. `origins` may be NULL. */
RT_FN candidate narrow(rt_xyz *points, const int *origins, int first, int end, int step,
                       rt_xyz sample)
{
    candidate best = no_candidate();
    RT_NO_UNROLL
    for (; first < end; first += IN_FLIGHT * step) {
        rt_xyz own[IN_FLIGHT];
        int indices[IN_FLIGHT];
        RT_UNROLL
        for (int i = 0; i < IN_FLIGHT; i++) {
            const int at = first + i * step < end ? first + i * step : first;
            own[i] = points[at];
            indices[i] = origins ? origins[at] : at;
        }
        RT_UNROLL
        for (int i = 0; i < IN_FLIGHT; i++) {
            const rt_real distance = rt_squared_distance(own[i], sample);
            if (distance < own[i].gap && first + i * step < end)
                points[first + i * step].gap = distance;
            best = further(best, distance < own[i].gap ? distance : own[i].gap, indices[i]);
        }
    }
    return best;
}

/* Not its gap, which another thread may be writing. */
RT_FN rt_xyz place_of(const rt_xyz *point)
{
    const rt_xyz place = {point->x, point->y, point->z, 0};
    return place;
}

RT_FN void sample_in_registers(const furthest_point_sample_call *p, rt_i64 cloud,
                               const rt_xyz *points)
{
    enum { AT_ONCE = 4 };
    rt_xyz own[IN_REGISTERS];
    RT_UNROLL
    for (int i = 0; i < IN_REGISTERS; i++) {
        const int index = i * RT_MEMBERS + rt_member();
        own[i] = points[rt_min(index, p->n - 1)];
        own[i].gap = index < p->n ? own[i].gap : -RT_INFINITY;
    }
    for (int sample = 1, last = 0; sample < p->k; sample++) {
        const rt_xyz place = points[last];
        candidate best = no_candidate();
        RT_UNROLL
        for (int first = 0; first < IN_REGISTERS; first += AT_ONCE) {
            if (first * RT_MEMBERS >= p->n)
                break;
            RT_UNROLL
            for (int i = first; i < first + AT_ONCE; i++) {
                const rt_real distance = rt_squared_distance(own[i], place);
                own[i].gap = distance < own[i].gap ? distance : own[i].gap;
                if (own[i].gap > best.gap) {
                    best.gap = own[i].gap;
                    best.index = i * RT_MEMBERS + rt_member();
                }
            }
        }
        last = take(p, cloud, sample, best);
    }
}

/* `is_plain` is a constant, so that the usual type has its loads in flight together. */
RT_FN void sample_by_matrix(const furthest_point_sample_call *p, int is_plain, rt_i64 cloud,
                            rt_xyz *points)
{
    enum { AT_ONCE = 8 };
    const rt_view *matrix = &p->points.view;
    for (int sample = 1, last = 0; sample < p->k; sample++) {
        candidate best = no_candidate();
        for (int first = rt_member(); first < p->n; first += AT_ONCE * RT_MEMBERS) {
            rt_real distances[AT_ONCE], gaps[AT_ONCE];
            RT_UNROLL
            for (int i = 0; i < AT_ONCE; i++) {
                const int at = first + i * RT_MEMBERS < p->n ? first + i * RT_MEMBERS : first;
                const rt_i64 offset = rt_offset(matrix, cloud, last, at, 0);
                gaps[i] = points[at].gap;
                distances[i] = is_plain ? ((const rt_real *)matrix->data)[offset]
                                        : rt_load_real(matrix, offset);
            }
            RT_UNROLL
            for (int i = 0, at = first; i < AT_ONCE; i++, at += RT_MEMBERS) {
                if (at < p->n && distances[i] < gaps[i])
                    points[at].gap = gaps[i] = distances[i];
                best = at < p->n ? further(best, gaps[i], at) : best;
            }
        }
        last = take(p, cloud, sample, best);
    }
}

RT_FN void sample_plainly(const furthest_point_sample_call *p, rt_i64 cloud, rt_xyz *points)
{
    for (int sample = 1, last = 0; sample < p->k; sample++)
        last = take(p, cloud, sample,
                    narrow(points, 0, rt_member(), p->n, RT_MEMBERS, place_of(points + last)));
}

/* Neighbouring buckets go to different warps. */
RT_FN rt_range bucket_at(int slot, int lane, int count)
{
    const int size = (int)rt_round_up(rt_ceil_div(count, BUCKETS), RT_LANES);
    const int first = rt_min((slot * RT_MEMBERS + lane * WARPS + rt_warp()) * size, count);
    const rt_range range = {first, rt_min(size, count - first)};
    return range;
}

RT_FN void sample_by_buckets(const furthest_point_sample_call *p, rt_i64 cloud,
                             const rt_xyz *points)
{
    rt_xyz *sorted = (rt_xyz *)p->sorted + cloud * p->n;
    int *origins = (int *)p->origins + cloud * p->n;
    const int count = sort_by_cell(points, p->n, sorted, origins);
    bounds boxes[OWN_BUCKETS];
    candidate widest[OWN_BUCKETS];
    for (int slot = 0; slot < OWN_BUCKETS; slot++) {
        const rt_range range = bucket_at(slot, rt_lane(), count);
        boxes[slot] = no_bounds();
        widest[slot] = no_candidate();
        for (int i = range.first; i < range.first + range.count; i++) {
            boxes[slot] = widened(boxes[slot], sorted[i]);
            widest[slot] = further(widest[slot], RT_INFINITY, origins[i]);
        }
    }
    for (int sample = 1, last = 0; sample < p->k; sample++) {
        const rt_xyz place = points[last];
        candidate best = no_candidate();
        for (int slot = 0; slot < OWN_BUCKETS; slot++) {
            rt_u32 touched = rt_vote(distance_from_bounds(boxes[slot], place) < widest[slot].gap);
            for (; touched; touched &= touched - 1) {
                const int lane = rt_first_voter(touched);
                const rt_range range = bucket_at(slot, lane, count);
                const candidate found =
                    furthest_of_lanes(narrow(sorted, origins, range.first + rt_lane(),
                                             range.first + range.count, RT_LANES, place));
                widest[slot] = lane == rt_lane() ? found : widest[slot];
            }
            best = further(best, widest[slot].gap, widest[slot].index);
        }
        last = take(p, cloud, sample, best);
    }
}

RT_ITEM_STEP(pack)
{
    rt_xyz *packed = (rt_xyz *)p->packed + item, point = {0, 0, 0, 0};
    const int index = rt_split(&item, p->n);
    if (!p->precomputed)
        point = rt_load_xyz(&p->points, item, index);
    const char *mask = (const char *)p->mask.view.data;
    const int is_free = (!mask || mask[rt_offset(&p->mask.view, item, index, 0, 0)]) &&
                        rt_is_finite(point.x) && rt_is_finite(point.y) && rt_is_finite(point.z);
    point.gap = is_free ? RT_INFINITY : -RT_INFINITY;
    *packed = point;
}

RT_BLOCK_STEP(sample)
{
    RT_SHARE (sample, p->n ? 1 : p->k)
        rt_set_integer(&p->indices, item, sample, p->n ? 0 : -1);
    if (p->n == 0)
        return;
    rt_xyz *points = (rt_xyz *)p->packed + item * p->n;
    if (p->precomputed && p->points.view.type == RT_TYPE)
        sample_by_matrix(p, 1, item, points);
    else if (p->precomputed)
        sample_by_matrix(p, 0, item, points);
    else if (p->n <= IN_REGISTERS * RT_MEMBERS)
        sample_in_registers(p, item, points);
    else if (p->n <= MOST_WITHOUT_BUCKETS)
        sample_plainly(p, item, points);
    else
        sample_by_buckets(p, item, points);
}
