// Soft-NMS. Each box that comes out changes the scores that decide the next, so a block takes one
// image and emits a box a turn.
//
// Equal scores go by their place in a list, which the serial algorithm keeps by moving the last
// box into the place of each one removed. Done all at once, that is: the holes that lie within the
// shortened list, in rising order, take the survivors that lie beyond it, in falling order.
#include "kernels/base/device.cuh"
#include "kernels/boxes/soft_nms/soft_nms_math.h"

static_assert(sizeof(candidate) + 2 * sizeof(int) == SOFT_NMS_BOX_BYTES(RT_TYPE), "as reserved");
constexpr int WARPS = SOFT_NMS_THREADS / RT_WARP;
constexpr int NO_PLACE = 0x7fffffff;

struct image_state {
    candidate *list;
    int *removed, *holes; // places: in any order, and rising
};

RT_FN image_state state_of(const nms_params &p, int image)
{
    const rt_i64 bytes = (rt_i64)p.boxes_per_image * SOFT_NMS_BOX_BYTES(RT_TYPE);
    candidate *list = (candidate *)(bytes <= SOFT_NMS_SHARED_BYTES ? rt_dynamic_shared()
                                                                   : p.workspace + image * bytes);
    int *removed = (int *)(list + p.boxes_per_image);
    return {list, removed, removed + p.boxes_per_image};
}

struct leader {
    rt_real score;
    int place;
};

RT_FN leader no_leader()
{
    return {-rt_bits_float(0x7f800000), NO_PLACE};
}

RT_FN leader better_of(leader a, leader b)
{
    return outranks(b.score, a.score) || (!outranks(a.score, b.score) && b.place < a.place) ? b : a;
}

RT_FN leader best_in_warp(leader own)
{
    RT_UNROLL
    for (int distance = RT_WARP / 2; distance > 0; distance /= 2)
        own = better_of(own, {__shfl_xor_sync(RT_ALL_LANES, own.score, distance),
                              __shfl_xor_sync(RT_ALL_LANES, own.place, distance)});
    return own;
}

// A barrier must come before the next call.
RT_FN int place_of_best(const candidate *list, int first, int end)
{
    __shared__ leader leaders[WARPS];
    leader own = no_leader();
    for (int place = first + threadIdx.x; place < end; place += SOFT_NMS_THREADS)
        own = better_of(own, {list[place].score, place});
    own = best_in_warp(own);
    if (rt_lane() == 0)
        leaders[rt_warp()] = own;
    __syncthreads();
    return best_in_warp(leaders[rt_lane() % WARPS]).place;
}

RT_FN void close_holes(const image_state &state, int removed, int end)
{
    for (int i = threadIdx.x; i < removed; i += SOFT_NMS_THREADS) {
        int before = 0;
        for (int other = 0; other < removed; other++)
            before += state.removed[other] < state.removed[i];
        state.holes[before] = state.removed[i];
    }
    __syncthreads();
    for (int from_end = threadIdx.x; from_end < removed; from_end += SOFT_NMS_THREADS) {
        const int place = end - 1 - from_end;
        int holes_from_here = 0;
        while (holes_from_here < removed && state.holes[removed - 1 - holes_from_here] > place)
            holes_from_here++;
        if (holes_from_here == removed || state.holes[removed - 1 - holes_from_here] != place)
            state.list[state.holes[from_end - holes_from_here]] = state.list[place];
    }
    __syncthreads();
}

RT_KERNEL(emit, SOFT_NMS_THREADS, 1, const soft_nms_params p)
{
    __shared__ int removed_so_far;
    const int image = blockIdx.x, boxes = p.nms.boxes_per_image;
    const image_state state = state_of(p.nms, image);
    for (int index = threadIdx.x; index < boxes; index += SOFT_NMS_THREADS)
        state.list[index] = load_candidate(&p.nms, image, index);
    if (threadIdx.x == 0)
        removed_so_far = 0;

    int count = 0;
    for (int end = boxes; count < end && count < p.nms.max_output;) {
        const int best = place_of_best(state.list, count, end);
        const candidate emitted = state.list[best];
        __syncthreads();
        if (threadIdx.x == 0)
            store_emitted(&p, image, count, emitted.index, emitted.score);
        count++;
        for (int place = count + threadIdx.x; place < end; place += SOFT_NMS_THREADS) {
            if (place == best)
                state.list[place] = state.list[count - 1];
            if (decay(&p, &emitted, &state.list[place]))
                state.removed[atomicAdd(&removed_so_far, 1) - (boxes - end)] = place;
        }
        __syncthreads();
        const int removed = removed_so_far - (boxes - end);
        if (removed > 0)
            close_holes(state, removed, end);
        end -= removed;
    }
    if (threadIdx.x == 0)
        nms_store_count(&p.nms, image, count);
    for (int slot = count + threadIdx.x; slot < p.nms.max_output; slot += SOFT_NMS_THREADS)
        store_emitted(&p, image, slot, -1, 0);
}
