/* A pass of sorting.h's sort. A warp counts the digits of a tile; one sums a digit's counts over
 * the tiles; and one moves a tile's items to their places. No key makes it slower. */
#ifndef RT_SORTING_STEPS_H
#define RT_SORTING_STEPS_H

#include "kernels/base/atomics.h"
#include "kernels/points/lanes.h"
#include "kernels/points/sorting.h"

RT_FN int digit_of(const rt_sorting *sorting, rt_keyed item)
{
    return item.key >> sorting->shift & (RT_DIGITS - 1);
}

RT_FN int *places_of(const rt_sorting *sorting, rt_i64 digit)
{
    return sorting->places + digit * sorting->tiles;
}

RT_FN int end_of_tile(const rt_sorting *sorting, rt_i64 tile)
{
    return rt_min((int)(tile + 1) * RT_SORT_TILE, sorting->count);
}

RT_WARP_STEP(count_digits)
{
    const rt_sorting *sorting = &p->sorting;
    RT_SHARED rt_atomic of_warps[RT_MEMBERS / RT_LANES][RT_DIGITS];
    rt_atomic *counts = of_warps[rt_warp()];
    for (int digit = rt_lane(); digit < RT_DIGITS; digit += RT_LANES)
        rt_poke(counts + digit, 0);
    rt_lanes_wait();
    RT_UNROLL_BY(4)
    for (int i = (int)item * RT_SORT_TILE + rt_lane(); i < end_of_tile(sorting, item);
         i += RT_LANES)
        rt_increase(counts + digit_of(sorting, sorting->items[i]), 1);
    rt_lanes_wait();
    for (int digit = rt_lane(); digit < RT_DIGITS; digit += RT_LANES)
        places_of(sorting, digit)[item] = rt_peek(counts + digit);
}

RT_WARP_STEP(sum_digits)
{
    const int total = rt_scan(places_of(&p->sorting, item), p->sorting.tiles);
    if (rt_lane() == 0)
        places_of(&p->sorting, RT_DIGITS)[item] = total;
}

RT_WARP_STEP(move_by_digit)
{
    const rt_sorting *sorting = &p->sorting;
    RT_SHARED int of_warps[RT_MEMBERS / RT_LANES][RT_DIGITS];
    int *places = of_warps[rt_warp()];
    for (int first = 0, total = 0; first < RT_DIGITS; first += RT_LANES) {
        const int digit = first + rt_lane(), in_earlier_tiles = places_of(sorting, digit)[item];
        places[digit] =
            rt_take_places(places_of(sorting, RT_DIGITS)[digit], &total) + in_earlier_tiles;
    }
    rt_lanes_wait();
    const int end = end_of_tile(sorting, item);
    RT_NO_UNROLL
    for (int first = (int)item * RT_SORT_TILE; first < end; first += RT_LANES) {
        const int is_real = first + rt_lane() < end;
        const rt_keyed own = sorting->items[rt_min(first + rt_lane(), end - 1)];
        const int digit = digit_of(sorting, own);
        const rt_u32 alike = rt_lanes_alike(is_real, (rt_u32)digit, RT_DIGIT_BITS);
        const int place = rt_take_numbers(is_real ? places + digit : (int *)0, alike);
        if (is_real)
            sorting->spare[place] = own;
    }
}

#endif
