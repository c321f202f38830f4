// The gradients of attention whose neighbouring queries sample neighbouring pixels, as in an
// encoder or a convolution. They are merged on the chip, so that few atomic additions are left.
//
// A block takes one head of a patch of queries, a level at a time. Each point makes two entries,
// for its upper and its lower pair of pixels, and the block sorts these by their place. Teams of
// lanes then walk along equal shares of them, with four channels to a lane. A team holds a pair's
// values and sums, so an entry costs one read of the output's gradient, which serves both the sums
// and the point's own gradient. The order is only for speed: any other gives the same sums.
#include "kernels/base/block.h"
#include "kernels/deformable/ms_deform_attn/attention_teams.cuh"
#include "kernels/parts/float_sums.cuh"

static_assert(MERGING_THREADS == RT_MEMBERS && MERGING_THREADS >= ATTENTION_MAX_LEVELS,
              "as rt_block_before and stage_levels expect");

struct alignas(16) four_floats {
    float at[MERGING_CHANNELS];
};

RT_FN four_floats load_four(const rt_scalar *first)
{
#ifdef rt_widen_pair
    struct alignas(8) two_pairs {
        rt_u32 low, high;
    };
    const two_pairs pairs = *(const two_pairs *)first;
    const rt_float_pair low = rt_widen_pair(pairs.low), high = rt_widen_pair(pairs.high);
    return {{low.first, low.second, high.first, high.second}};
#else
    return *(const four_floats *)first;
#endif
}

RT_FN void add_four(float *first, four_floats terms)
{
    const float *at = terms.at;
#if defined(__CUDACC_RTC__) && RTDET_TIER >= 90
    asm volatile("{.reg .u64 at; cvta.to.global.u64 at, %0;"
                 "red.global.add.v4.f32 [at], {%1, %2, %3, %4};}"
                 :
                 : "l"(first), "f"(at[0]), "f"(at[1]), "f"(at[2]), "f"(at[3]));
#else
    RT_UNROLL
    for (int i = 0; i < MERGING_CHANNELS; i++)
        rt_add_to_global(first + i, at[i]);
#endif
}

// Of a row of the values and the next. The numbers are the weights of the even one and the odd one,
// and the walk turns them into the products of the gradient with those rows.
struct alignas(16) pair_entry {
    int row, query;
    float numbers[2];
};

// Places wrap around, so a bucket may hold several pixels.
constexpr int BUCKETS_PER_THREAD = 2 * MERGING_POINTS,
              BUCKETS = BUCKETS_PER_THREAD * MERGING_THREADS;
constexpr int BUCKET_COLUMNS = 32;

struct sorted_pairs {
    pair_entry entries[2 * MERGING_POINTS * MERGING_THREADS + 1];
    alignas(16) int buckets[BUCKETS]; // their counts, and then their starts
};

RT_FN int bucket_of(const attention_point &located, int line)
{
    return ((rt_u32)(located.top + line) * BUCKET_COLUMNS +
            (rt_u32)rt_max(located.left, 0) % BUCKET_COLUMNS) %
           BUCKETS;
}

// Returns the number of entries.
RT_FN int place_buckets(sorted_pairs &pairs)
{
    int *own = pairs.buckets + threadIdx.x * BUCKETS_PER_THREAD;
    int starts[BUCKETS_PER_THREAD], count = 0, total;
    RT_UNROLL
    for (int i = 0; i < BUCKETS_PER_THREAD; i++) {
        starts[i] = count;
        count += own[i];
    }
    const int before = rt_block_before(count, &total);
    RT_UNROLL
    for (int i = 0; i < BUCKETS_PER_THREAD; i++)
        own[i] = before + starts[i];
    return total;
}

// Where a line's left weight goes among the numbers. Over the map's left edge, the right pixel is
// the first of the pair.
RT_FN int parity_of_left(const attention_point &located, int line)
{
    return (located.rows[2 * line] & 1) ^ !located.is_there[RT_X][0];
}

RT_FN pair_entry entry_of(const attention_point &located, int line, int query)
{
    const float left = weight_of_corner(&located, 2 * line),
                right = weight_of_corner(&located, 2 * line + 1);
    const bool is_swapped = parity_of_left(located, line);
    return {located.rows[2 * line], query, {is_swapped ? right : left, is_swapped ? left : right}};
}

// A lane's channels in the rows of one head.
template <typename T> struct head_rows {
    T *first;
    int row_bytes;
};

template <typename T> RT_FN head_rows<T> rows_from(const rt_view &view, query_head who, int channel)
{
    return {kept((T *)view.data + head_offset(&view, who) + channel),
            (int)(view.stride[1] * sizeof(T))};
}

template <typename T> RT_FN T *row_of(const head_rows<T> &rows, int row)
{
    return (T *)((char *)rows.first + (rt_i64)row * rows.row_bytes);
}

// A team holds one even row and one odd one, so that a step along the map changes only one.
struct held_row {
    int row;
    four_floats values, sums;
};

RT_FN int row_of_parity(const attention_params &p, const pair_entry &entry, int parity)
{
    return parity ? rt_min(entry.row | 1, p.rows - 1) : rt_min((entry.row + 1) & ~1, p.rows - 1);
}

struct lane_tensors {
    head_rows<rt_scalar> values, grads;
    head_rows<float> sums;
};

RT_FN void hold(const lane_tensors &lane, held_row &held, int row)
{
    held.row = row;
    held.values = load_four(row_of(lane.values, row));
    RT_UNROLL
    for (int c = 0; c < MERGING_CHANNELS; c++)
        held.sums.at[c] = 0;
}

// Returns the product of the gradient with the row.
RT_FN float add_term(held_row &held, float weight, const four_floats &grad)
{
    float dot = 0;
    RT_UNROLL
    for (int c = 0; c < MERGING_CHANNELS; c++) {
        dot += grad.at[c] * held.values.at[c];
        // Even a NaN must not reach a pixel that has no weight: it may be another row's.
        if (weight != 0)
            held.sums.at[c] += weight * grad.at[c];
    }
    return dot;
}

// The entry after the last weighs nothing.
RT_FN void walk_pairs(const attention_params &p, query_head who, pair_entry *entries, int total)
{
    const int shift = rt_lowest_bit(p.team_width), member = threadIdx.x & (p.team_width - 1);
    // Two entries to a turn. With an odd number of turns, a warp's teams read different banks.
    const int turns = ((total << shift) + 2 * MERGING_THREADS - 1) / (2 * MERGING_THREADS) | 1;
    if ((rt_warp() * RT_WARP >> shift) * 2 * turns >= total)
        return;
    const int channel = member * MERGING_CHANNELS;
    const lane_tensors lane = {rows_from<rt_scalar>(p.value, who, channel),
                               rows_from<rt_scalar>(p.output, who, channel),
                               rows_from<float>(p.sums, who, channel)};
    int first = (threadIdx.x >> shift) * 2 * turns;
    held_row held[2];
    RT_UNROLL
    for (int parity = 0; parity < 2; parity++)
        hold(lane, held[parity], row_of_parity(p, entries[rt_min(first, total)], parity));
    RT_NO_UNROLL
    for (const int end = first + 2 * turns; first < end; first += 2) {
        pair_entry taken[2];
        four_floats grads[2];
        RT_UNROLL
        for (int i = 0; i < 2; i++) {
            taken[i] = entries[rt_min(first + i, total)];
            grads[i] = load_four(row_of(lane.grads, taken[i].query));
        }
        corner_reals dots;
        RT_UNROLL
        for (int i = 0; i < 2; i++) {
            RT_UNROLL
            for (int parity = 0; parity < 2; parity++) {
                const int row = row_of_parity(p, taken[i], parity);
                if (row != held[parity].row) {
                    add_four(row_of(lane.sums, held[parity].row), held[parity].sums);
                    hold(lane, held[parity], row);
                }
            }
            RT_UNROLL
            for (int parity = 0; parity < 2; parity++)
                dots.at[2 * i + parity] =
                    add_term(held[parity], taken[i].numbers[parity], grads[i]);
        }
        __syncwarp();
        float dot = sum_of_own_corner(dots, member);
        RT_UNROLL
        for (int distance = ATTENTION_LEAST_TEAM; distance < RT_WARP && distance < p.team_width;
             distance *= 2)
            dot += __shfl_xor_sync(RT_ALL_LANES, dot, distance);
        if (member < 4 && first + member / 2 < total)
            entries[first + member / 2].numbers[member % 2] = dot;
    }
    RT_UNROLL
    for (int parity = 0; parity < 2; parity++)
        add_four(row_of(lane.sums, held[parity].row), held[parity].sums);
}

// The queries of a block. Read from here, they leave no addresses to be made ahead, and spilled.
struct patch {
    query_head plane;
    int count;
    const attention_level *levels;
    const int *queries;
};

RT_FN patch patch_of_block(const attention_params &p)
{
    __shared__ int queries[MERGING_THREADS];
    patch own = {{(int)blockIdx.x, 0, 0}, 0, stage_levels(p), queries};
    own.plane.head = rt_take_small_digit(&own.plane.image, p.heads);
    const int first = rt_take_small_digit(&own.plane.image, p.query_tiles) * p.tile_queries;
    own.count = rt_min(p.tile_queries, p.queries - first);
    RT_SHARE (i, own.count)
        queries[i] = is_on_grid(&p)
                         ? in_strips(first + i, p.grid.output_height, p.grid.output_width.value)
                         : query_at(p, own.levels, first + i);
    return own;
}

// One of a thread's points, in the round that starts at a query's point `first`.
struct round_point {
    bool is_there;
    query_head who;
    int level, within;
};

RT_FN round_point point_of_thread(const attention_params &p, const patch &ours, int first, int nth)
{
    int place = nth * MERGING_THREADS + threadIdx.x;
    round_point own = {false, ours.plane, first + rt_take_small_digit(&place, p.round_points), 0};
    own.is_there = place < ours.count && own.level < p.query_points;
    own.who.query = ours.queries[own.is_there ? place : 0];
    own.within = rt_take_small_digit(&own.level, p.level_points);
    return own;
}

// A line that is off the map has no slot.
struct sorted_point {
    attention_point located;
    int query, slots[2];
};

RT_FN sorted_point count_point(const attention_params &p, const patch &ours, round_point at,
                               point_inputs inputs, sorted_pairs &pairs)
{
    sorted_point own = {{}, at.who.query, {-1, -1}};
    if (!at.is_there)
        return own;
    own.located = locate_point(&p, inputs, level_of_point(&p, ours.levels, at.level, at.within));
    RT_UNROLL
    for (int line = 0; line < 2; line++)
        if (own.located.is_there[RT_Y][line])
            own.slots[line] = atomicAdd(&pairs.buckets[bucket_of(own.located, line)], 1);
    return own;
}

// What a point keeps through the walk, in few registers.
struct waiting_point {
    // Its index has a bit for each side that is on the map, and then each line's parity_of_left.
    rt_point point;
    int slots[2];
};

RT_FN waiting_point enter_point(const attention_params &p, const patch &ours,
                                const sorted_point &own, sorted_pairs &pairs)
{
    const auto values = rows_from<rt_scalar>(p.value, ours.plane, 0);
    waiting_point waiting = {own.located.point, {own.slots[0], own.slots[1]}};
    waiting.point.index = own.located.is_there[RT_X][0] + 2 * own.located.is_there[RT_X][1];
    RT_UNROLL
    for (int line = 0; line < 2; line++) {
        if (own.slots[line] < 0)
            continue;
        if (own.slots[line] == 0)
            rt_prefetch(row_of(values, own.located.rows[2 * line + 1]));
        waiting.point.index |= parity_of_left(own.located, line) << (2 + line);
        waiting.slots[line] += pairs.buckets[bucket_of(own.located, line)];
        pairs.entries[waiting.slots[line]] = entry_of(own.located, line, own.query);
    }
    return waiting;
}

RT_FN void finish_point(const attention_params &p, const patch &ours, round_point at,
                        const waiting_point &own, const sorted_pairs &pairs)
{
    if (!at.is_there)
        return;
    const int has_left = own.point.index & 1, has_right = own.point.index >> 1 & 1;
    const attention_point located = {
        {}, {{own.slots[0] >= 0, own.slots[1] >= 0}, {has_left, has_right}}, own.point, 0, 0};
    float dots[4] = {};
    RT_UNROLL
    for (int line = 0; line < 2; line++) {
        if (own.slots[line] < 0)
            continue;
        const float *found = pairs.entries[own.slots[line]].numbers;
        const int parity = own.point.index >> (2 + line) & 1;
        dots[2 * line] = found[parity];
        dots[2 * line + 1] = found[1 - parity];
    }
    store_point_gradient(&p, at.who, at.level, at.within,
                         level_of_point(&p, ours.levels, at.level, at.within), &located, dots);
}

// Returns the number of entries.
RT_FN int sort_round(const attention_params &p, const patch &ours, int first, sorted_pairs &pairs,
                     waiting_point *waiting)
{
    RT_UNROLL
    for (int i = 0; i < BUCKETS_PER_THREAD; i++)
        pairs.buckets[threadIdx.x * BUCKETS_PER_THREAD + i] = 0;
    __syncthreads();
    round_point at[MERGING_POINTS];
    point_inputs inputs[MERGING_POINTS] = {};
    sorted_point own[MERGING_POINTS];
    RT_UNROLL
    for (int i = 0; i < MERGING_POINTS; i++) {
        at[i] = point_of_thread(p, ours, first, i);
        if (at[i].is_there)
            inputs[i] = load_point(&p, points_of_head(&p, at[i].who), at[i].level, at[i].within);
    }
    RT_UNROLL
    for (int i = 0; i < MERGING_POINTS; i++)
        own[i] = count_point(p, ours, at[i], inputs[i], pairs);
    __syncthreads();
    const int total = place_buckets(pairs);
    if (threadIdx.x == 0)
        pairs.entries[total] = {};
    __syncthreads();
    RT_UNROLL
    for (int i = 0; i < MERGING_POINTS; i++)
        waiting[i] = enter_point(p, ours, own[i], pairs);
    __syncthreads();
    return total;
}

RT_KERNEL(merge, MERGING_THREADS, RT_BLOCKS(MERGING_BLOCKS, 3), const attention_params p)
{
    __shared__ sorted_pairs pairs;
    const patch ours = patch_of_block(p);
    RT_NO_UNROLL
    for (int first = 0; first < p.query_points; first += p.round_points.value) {
        waiting_point waiting[MERGING_POINTS];
        const int total = sort_round(p, ours, first, pairs, waiting);
        walk_pairs(p, ours.plane, pairs.entries, total);
        __syncthreads();
        RT_UNROLL
        for (int i = 0; i < MERGING_POINTS; i++)
            finish_point(p, ours, point_of_thread(p, ours, first, i), waiting[i], pairs);
    }
}
