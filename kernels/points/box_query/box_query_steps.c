/* The points of each box. A warp takes a box, and goes through the points in their order. */
#include "kernels/generated/box_query.h"

#include "kernels/points/box3d.h"

enum { CLEARED_TOGETHER = 8 }; /* op.py counts the items by it too */

RT_FN int *count_at(const box_query_call *p, const int *bin)
{
    return (int *)p->counts.view.data + rt_offset_at(&p->counts.view, bin);
}

RT_FN void store(const box_query_call *p, const int *bin, int slot, int index)
{
    const rt_view *indices = &p->indices.view;
    rt_store_integer(indices, rt_offset_at(indices, bin) + slot * p->indices.last_stride, index);
}

RT_ITEM_STEP(pack)
{
    rt_pack_xyz(&p->points, p->n, item, p->packed);
}

RT_ITEM_STEP(clear)
{
    const int threads = p->k / CLEARED_TOGETHER + 1, first = rt_split(&item, threads);
    int bin[RT_MAX_DIMS];
    bin[4] = rt_split(&item, p->bins_z);
    bin[3] = rt_split(&item, p->bins_y);
    bin[2] = rt_split(&item, p->bins_x);
    bin[1] = rt_split(&item, p->m);
    bin[0] = (int)item;
    if (first == 0)
        *count_at(p, bin) = 0;
    RT_NO_UNROLL
    for (rt_i64 slot = first; slot < p->k; slot += threads)
        store(p, bin, (int)slot, -1);
}

/* A point in the margin belongs to the outermost bin. */
RT_FN int bin_along(rt_real from_centre, rt_real half, int bins)
{
    const rt_real place = (from_centre + half) / (2 * half / (rt_real)bins);
    return place >= (rt_real)bins ? bins - 1 : place >= 1 ? (int)place : 0;
}

RT_FN void collect(const box_query_call *p, rt_box3d box, const rt_xyz *points, int index, int *bin)
{
    const rt_xyz point = points[rt_min(index, p->n - 1)], seen = rt_seen_from_box(box, point);
    const int is_hit = index < p->n && rt_box_holds(box, point, (rt_real)p->margin);
    if (!rt_vote(is_hit))
        return;
    bin[2] = bin_along(seen.x, box.half_x, p->bins_x);
    bin[3] = bin_along(seen.y, box.half_y, p->bins_y);
    bin[4] = bin_along(seen.z, box.half_z, p->bins_z);
    const int number = (bin[2] * p->bins_y + bin[3]) * p->bins_z + bin[4];
    int bits = 0;
    while ((p->bins_x * p->bins_y * p->bins_z - 1) >> bits)
        bits++;
    const rt_u32 alike = rt_lanes_alike(is_hit, (rt_u32)number, bits);
    const int slot = rt_take_numbers(is_hit ? count_at(p, bin) : (int *)0, alike);
    if (is_hit && slot < p->k)
        store(p, bin, slot, index);
}

RT_WARP_STEP(search)
{
    int bin[RT_MAX_DIMS];
    bin[1] = rt_split(&item, p->m);
    bin[0] = (int)item;
    const rt_box3d box = rt_load_box3d(p, item, bin[1]);
    const rt_xyz *points = (const rt_xyz *)p->packed + item * p->n;
    for (int start = 0; start < p->n; start += RT_STRETCH) {
        rt_xyz stretch[RT_POINTS_OF_LANE];
        rt_load_stretch(points, start, p->n, stretch);
        int has_any = 0;
        RT_UNROLL
        for (int i = 0; i < RT_POINTS_OF_LANE; i++)
            has_any |= rt_box_holds(box, stretch[i], (rt_real)p->margin);
        if (!rt_vote(has_any))
            continue;
        RT_NO_UNROLL
        for (int i = 0; i < RT_POINTS_OF_LANE; i++)
            collect(p, box, points, start + i * RT_LANES + rt_lane(), bin);
    }
}
