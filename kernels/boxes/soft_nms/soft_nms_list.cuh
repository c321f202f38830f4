// A block works through one list, and emits a box a turn.
//
// Equal scores go by their place in the list, which the serial algorithm keeps by moving the last
// box into the place of each one removed. Done all at once, that is: the holes that lie within the
// shortened list, in rising order, take the survivors that lie beyond it, in falling order.
#ifndef SOFT_NMS_LIST_CUH
#define SOFT_NMS_LIST_CUH

#include "kernels/base/device.cuh"
#include "kernels/boxes/soft_nms/soft_nms_math.h"

static_assert(sizeof(candidate) + 2 * sizeof(int) == SOFT_NMS_BOX_BYTES(RT_TYPE), "as reserved");
constexpr int WARPS = SOFT_NMS_THREADS / RT_WARP;
constexpr int NO_PLACE = 0x7fffffff;

struct box_list {
    candidate *boxes;
    int *removed, *holes; // places: in any order, and rising
    int count, end;       // the boxes between these are left
};

// `memory` has room for `size` boxes.
RT_FN box_list list_in(void *memory, int size)
{
    int *removed = (int *)((candidate *)memory + size);
    return {(candidate *)memory, removed, removed + size, 0, size};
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
template <typename Score> RT_FN int place_of_best(int first, int end, Score score_at)
{
    __shared__ leader leaders[WARPS];
    leader own = no_leader();
    for (int place = first + threadIdx.x; place < end; place += SOFT_NMS_THREADS)
        own = better_of(own, {score_at(place), place});
    own = best_in_warp(own);
    if (rt_lane() == 0)
        leaders[rt_warp()] = own;
    __syncthreads();
    return best_in_warp(leaders[rt_lane() % WARPS]).place;
}

RT_FN void close_holes(const box_list &list, int removed)
{
    for (int i = threadIdx.x; i < removed; i += SOFT_NMS_THREADS) {
        int before = 0;
        for (int other = 0; other < removed; other++)
            before += list.removed[other] < list.removed[i];
        list.holes[before] = list.removed[i];
    }
    __syncthreads();
    for (int from_end = threadIdx.x; from_end < removed; from_end += SOFT_NMS_THREADS) {
        const int place = list.end - 1 - from_end;
        const int below = rt_count_leading(removed, [&](int i) { return list.holes[i] < place; });
        if (below == removed || list.holes[below] != place)
            list.boxes[list.holes[from_end - (removed - below)]] = list.boxes[place];
    }
    __syncthreads();
}

// Lowers the scores that are left, for a box that came from `vacated`. The box before the first
// that is left moves there. A barrier must come before the next call.
RT_FN void decay_list(const soft_nms_params &p, box_list &list, const candidate &emitted,
                      int vacated)
{
    __shared__ int removed_now;
    if (threadIdx.x == 0)
        removed_now = 0;
    __syncthreads();
    for (int place = list.count + threadIdx.x; place < list.end; place += SOFT_NMS_THREADS) {
        if (place == vacated)
            list.boxes[place] = list.boxes[list.count - 1];
        if (decay(&p, &emitted, &list.boxes[place]))
            list.removed[atomicAdd(&removed_now, 1)] = place;
    }
    __syncthreads();
    const int removed = removed_now;
    if (removed > 0)
        close_holes(list, removed);
    list.end -= removed;
}

RT_FN bool has_turns(const soft_nms_params &p, const box_list &list)
{
    return list.count < list.end && list.count < p.nms.max_output;
}

// One thread calls emit(slot, box).
template <typename Emit> RT_FN void take_turn(const soft_nms_params &p, box_list &list, Emit emit)
{
    const int best =
        place_of_best(list.count, list.end, [&](int place) { return list.boxes[place].score; });
    const candidate emitted = list.boxes[best];
    if (threadIdx.x == 0)
        emit(list.count, emitted);
    list.count++;
    decay_list(p, list, emitted, best);
}

#endif
