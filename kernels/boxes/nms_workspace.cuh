// One image's part of the NMS workspace.
#ifndef NMS_WORKSPACE_CUH
#define NMS_WORKSPACE_CUH

#include "kernels/boxes/nms_core.cuh"
#include "kernels/boxes/nms_math.h"

// Aligned, so that it moves in one instruction.
struct alignas(16) stored_box {
    nms_shape box;
};

// The boxes of 32 adjacent ranks. They lie together, so that one address reaches them all.
struct ranked_group {
    box_core cores[RT_WARP];
    stored_box boxes[RT_WARP];
    rt_i64 labels[RT_WARP];
};

static_assert(sizeof(ranked_group) == RT_WARP * (sizeof(stored_box) + NMS_EXTRA_BYTES),
              "as reserved");

struct image_workspace {
    rt_u64 *run_keys;
    int *run_indices;
    int *order;
    ranked_group *ranked;
    rt_u64 *verdicts;
    int *is_full;
};

RT_FN image_workspace workspace_of(const nms_params &p, int image)
{
    const rt_i64 first_group = (rt_i64)image * p.groups, first_slot = first_group * RT_WARP;
    return {(rt_u64 *)(p.workspace + p.layout.run_keys) + first_slot,
            (int *)(p.workspace + p.layout.run_indices) + first_slot,
            (int *)(p.workspace + p.layout.order) + first_slot,
            (ranked_group *)(p.workspace + p.layout.ranked) + first_group,
            (rt_u64 *)(p.workspace + p.layout.verdicts) + first_group,
            (int *)(p.workspace + p.layout.is_full) + image};
}

RT_FN rt_u32 *ticket_counter(const nms_params &p)
{
    return (rt_u32 *)(p.workspace + p.layout.tickets);
}

#endif
