// Sorts boxes by counting: a box's rank is the number of boxes that come before it.
//
// A block ranks one group of 32 boxes, a box to a lane, and its warps share out the boxes to
// compare with. `rank` counts within a run. If there are several runs, `merge` adds the count from
// each of the others, by binary search.
#ifndef NMS_RANK_CUH
#define NMS_RANK_CUH

#include "kernels/boxes/nms_workspace.cuh"

constexpr int RANK_WARPS = NMS_RANK_THREADS / RT_WARP;

// Warp 0 gets each lane's sum over the warps.
RT_FN int sum_over_warps(int count)
{
    __shared__ int counts[RANK_WARPS][RT_WARP];
    counts[rt_warp()][rt_lane()] = count;
    __syncthreads();
    for (int warp = 1; rt_warp() == 0 && warp < RANK_WARPS; warp++)
        count += counts[warp][rt_lane()];
    return count;
}

RT_FN void place(const nms_params &p, int image, int rank, int index, rt_u64 key)
{
    const image_workspace space = workspace_of(p, image);
    space.order[rank] = key == NMS_DROPPED ? -1 : index;
    const nms_shape box = nms_load_shape(&p, image, index);
    ranked_group &group = space.ranked[rank / RT_WARP];
    group.boxes[rank % RT_WARP] = {box};
    group.cores[rank % RT_WARP] = core_of(box, nms_rule_of(&p));
    group.labels[rank % RT_WARP] = nms_load_label(&p, image, index);
}

// Gives `suppress` a clean start, and pads the result.
RT_FN void reset(const nms_params &p, int image, int group)
{
    const rt_i64 threads = (rt_i64)p.groups * NMS_RANK_THREADS;
    for (rt_i64 slot = (rt_i64)group * NMS_RANK_THREADS + threadIdx.x; slot < p.max_output;
         slot += threads)
        nms_store_kept(&p, image, slot, -1);
    if (threadIdx.x != 0)
        return;
    const image_workspace space = workspace_of(p, image);
    space.verdicts[group] = 0;
    if (group == 0)
        *space.is_full = 0;
    if (blockIdx.x == 0)
        *ticket_counter(p) = 0;
}

RT_KERNEL(rank, NMS_RANK_THREADS, 4, const nms_params p)
{
    alignas(16) __shared__ rt_u64 keys[NMS_RUN];
    const int image = blockIdx.x / p.groups, group = blockIdx.x % p.groups;
    const int index = group * RT_WARP + rt_lane();
    const int run_start = index / NMS_RUN * NMS_RUN;
    const int run_size = rt_min(p.boxes_per_image - run_start, NMS_RUN);
    RT_UNROLL
    for (int step = 0; step < NMS_RUN / NMS_RANK_THREADS; step++) {
        const int at = step * NMS_RANK_THREADS + threadIdx.x;
        keys[at] = at < run_size ? nms_load_key(&p, image, run_start + at) : NMS_DROPPED;
    }
    reset(p, image, group);
    __syncthreads();

    const int own = index - run_start;
    const rt_u64 key = keys[own];
    int before = 0;
    for (int first = rt_warp() * RT_WARP; first < run_size; first += NMS_RANK_THREADS) {
        // An equal key comes first only if its index is lower.
        const rt_u64 least = first + RT_WARP <= own ? key : key + 1;
        RT_UNROLL
        for (int other = 0; other < RT_WARP; other++)
            before += keys[first + other] >= least;
    }
    for (int other = own - rt_lane() + rt_warp(); other < own; other += RANK_WARPS)
        before += keys[other] == key;
    before = sum_over_warps(before);

    if (rt_warp() != 0 || index >= p.boxes_per_image)
        return;
    if (p.boxes_per_image <= NMS_RUN) {
        place(p, image, before, index, key);
    } else {
        const image_workspace space = workspace_of(p, image);
        space.run_keys[run_start + before] = key;
        space.run_indices[run_start + before] = index;
    }
}

RT_FN int count_at_least(const rt_u64 *falling_keys, int size, rt_u64 least)
{
    int count = 0;
    for (int step = NMS_RUN; step > 0; step /= 2)
        if (count + step <= size && falling_keys[count + step - 1] >= least)
            count += step;
    return count;
}

RT_KERNEL(merge, NMS_RANK_THREADS, 4, const nms_params p)
{
    const int image = blockIdx.x / p.groups, group = blockIdx.x % p.groups;
    const image_workspace space = workspace_of(p, image);
    const int slot = group * RT_WARP + rt_lane();
    const bool is_box = slot < p.boxes_per_image;
    const rt_u64 key = is_box ? space.run_keys[slot] : NMS_DROPPED;
    const int index = is_box ? space.run_indices[slot] : 0;

    const int own_start = slot / NMS_RUN * NMS_RUN;
    int before = 0;
    for (int start = rt_warp() * NMS_RUN; start < p.boxes_per_image; start += RANK_WARPS * NMS_RUN)
        before += start == own_start ? slot - own_start
                                     : count_at_least(space.run_keys + start,
                                                      rt_min(p.boxes_per_image - start, NMS_RUN),
                                                      start < own_start ? key : key + 1);
    before = sum_over_warps(before);
    if (rt_warp() == 0 && is_box)
        place(p, image, before, index, key);
}

#endif
