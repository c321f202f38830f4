/* The lanes of a warp that share a job. On the host there is one, so the same code serves.
 *
 *   RT_WARP_STEP(NAME) { ... }    as the steps of base/steps.h, but a warp takes each item
 *
 * Every lane must come to each vote, exchange and wait. */
#ifndef RT_LANES_H
#define RT_LANES_H

#include "kernels/base/steps.h"

#ifdef __cplusplus
#define RT_LANES RT_WARP
#define RT_WARP_STEP(name) RT_STEP(name, rt_thread_index() / RT_WARP)
#define rt_vote rt_ballot
#define rt_count_votes __popc
#define rt_first_voter rt_lowest_bit
#define rt_votes_below(votes) __popc(rt_lanes_below() & (votes))
#define rt_from_lane(value, lane) __shfl_sync(RT_ALL_LANES, value, lane)
#define rt_sum_up_to_lane rt_running_sum<RT_WARP>
#define rt_lanes_wait() __syncwarp()
#else
#define RT_LANES 1
#define RT_WARP_STEP(name) RT_STEP(name, RT_BLOCK_THREADS / RT_WARP)
#define rt_lane() 0
#define rt_warp() 0
#define rt_vote(holds) ((rt_u32)((holds) != 0))
#define rt_count_votes(votes) ((int)(votes))
#define rt_first_voter(votes) 0
#define rt_votes_below(votes) 0
#define rt_from_lane(value, lane) ((void)(lane), (value))
#define rt_sum_up_to_lane(value) (value)
#define rt_lanes_wait() (void)0
#endif

/* Returns the sum of `value` over the lanes below, plus *total; and adds all the values to that. */
RT_FN int rt_take_places(int value, int *total)
{
    const int running = *total + rt_sum_up_to_lane(value);
    *total = rt_from_lane(running, RT_LANES - 1);
    return running - value;
}

/* Turns `count` numbers into the sums of those before each. Returns the sum of all. */
RT_FN int rt_scan(int *numbers, int count)
{
    int total = 0;
    for (int first = 0; first < count; first += RT_LANES) {
        const int at = first + rt_lane();
        const int before = rt_take_places(at < count ? numbers[at] : 0, &total);
        if (at < count)
            numbers[at] = before;
    }
    return total;
}

/* Of the lanes that take part, those whose `value` has the same lowest `bits` as this one's. */
RT_FN rt_u32 rt_lanes_alike(int takes_part, rt_u32 value, int bits)
{
    rt_u32 alike = rt_vote(takes_part);
    for (int bit = 0; RT_LANES > 1 && bit < bits; bit++) {
        const rt_u32 ones = rt_vote(value >> bit & 1);
        alike &= value >> bit & 1 ? ones : ~ones;
    }
    return alike;
}

/* The lanes that are `alike` share a counter, and take its next numbers in their order. A lane that
 * takes no part passes NULL. */
RT_FN int rt_take_numbers(int *counter, rt_u32 alike)
{
    const int first = counter ? *counter : 0, rank = rt_votes_below(alike);
    rt_lanes_wait();
    if (counter && rank == 0)
        *counter = first + rt_count_votes(alike);
    rt_lanes_wait();
    return first + rank;
}

#endif
