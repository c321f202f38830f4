/* Voxelization. The points are sorted by cell, which keeps each cell's in their order. A count of
 * the cells' first points then numbers the voxels, and each output gathers its own element. */
#include "kernels/points/voxelize/voxel_params.h"

#include "kernels/points/sorting_steps.h"

RT_FN int number_of_cell(const voxel_params *p, rt_i64 point)
{
    int number = 0;
    RT_UNROLL
    for (int axis = 2; axis >= 0; axis--) {
        const rt_real from_low =
            rt_get(&p->call.points, point, axis, 0, 0) - (rt_real)p->call.low[axis];
        const rt_real place = from_low / (rt_real)p->call.voxel_size[axis];
        if (!(place >= 0 && place < (rt_real)(1u << 31) && (int)place < p->grid[axis]))
            return p->cells;
        number = number * p->grid[axis] + (int)place;
    }
    return number;
}

RT_FN void store_cell(const voxel_params *p, const rt_operand *cells, rt_i64 row, int number)
{
    const int is_none = number == p->cells;
    RT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        rt_set_integer(cells, row, p->call.reversed ? 2 - axis : axis,
                       is_none ? -1 : number % p->grid[axis]);
        number /= p->grid[axis];
    }
}

RT_ITEM_STEP(locate)
{
    const rt_keyed own = {number_of_cell(p, item), (int)item};
    if (p->sorting.count)
        p->sorting.items[item] = own;
    if (p->call.point_cells.is_given)
        store_cell(p, &p->call.point_cells, item, own.key);
    if (p->call.owners.is_given)
        rt_set_integer(&p->call.owners, item, 0, -1);
}

RT_ITEM_STEP(mark_firsts)
{
    const rt_keyed *own = p->sorting.items + item;
    const int is_first = own->key < p->cells && (item == 0 || own[-1].key != own->key);
    p->of_points[own->number] = is_first ? (int)item : -1;
}

RT_FN int start_of_cell(const voxel_params *p, int point)
{
    return point < p->sorting.count ? p->of_points[point] : -1;
}

RT_WARP_STEP(count_firsts)
{
    int count = 0;
    RT_UNROLL_BY(4)
    for (int i = (int)item * RT_SORT_TILE; i < end_of_tile(&p->sorting, item); i += RT_LANES)
        count += rt_count_votes(rt_vote(start_of_cell(p, i + rt_lane()) >= 0));
    if (rt_lane() == 0)
        p->of_tiles[item] = count;
}

RT_WARP_STEP(sum_firsts)
{
    const int count = rt_min(rt_scan(p->of_tiles, p->sorting.tiles), p->call.max_voxels);
    if (rt_lane() == 0)
        p->of_tiles[p->sorting.tiles] = count;
    if (rt_lane() == 0 && p->call.count.is_given)
        rt_set_integer(&p->call.count, item, 0, count);
}

RT_WARP_STEP(number_firsts)
{
    int before = p->of_tiles[item];
    RT_NO_UNROLL
    for (int i = (int)item * RT_SORT_TILE; i < end_of_tile(&p->sorting, item); i += RT_LANES) {
        const int start = start_of_cell(p, i + rt_lane());
        const rt_u32 firsts = rt_vote(start >= 0);
        const int voxel = before + rt_votes_below(firsts);
        if (start >= 0)
            p->of_points[i + rt_lane()] = voxel < p->call.max_voxels ? voxel : -1;
        if (start >= 0 && voxel < p->call.max_voxels)
            p->starts[voxel] = start;
        before += rt_count_votes(firsts);
    }
}

/* The first place from `first` on whose key is not below `key`, or `end`. */
RT_FN int first_with(const voxel_params *p, int key, int first, int end)
{
    while (first < end) {
        const int middle = first + (end - first) / 2;
        if (p->sorting.items[middle].key < key)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

RT_FN void describe_voxel(const voxel_params *p, rt_i64 voxel)
{
    int key = p->cells, size = 0;
    if (voxel < p->of_tiles[p->sorting.tiles]) {
        const int start = p->starts[voxel];
        const int most = rt_min(p->call.max_points, p->sorting.count - start);
        key = p->sorting.items[start].key;
        size = first_with(p, key + 1, start, start + most) - start;
    }
    store_cell(p, &p->call.cells, voxel, key);
    rt_set_integer(&p->call.sizes, voxel, 0, size);
}

/* An item is a voxel, and also a sorted point. */
RT_ITEM_STEP(describe)
{
    if (item < p->call.max_voxels)
        describe_voxel(p, item);
    if (item < p->sorting.count && p->call.owners.is_given) {
        const rt_keyed own = p->sorting.items[item];
        const int first = p->sorting.items[first_with(p, own.key, 0, (int)item)].number;
        rt_set_integer(&p->call.owners, own.number, 0, p->of_points[first]);
    }
}

RT_ITEM_STEP(fill)
{
    const int column = rt_split(&item, p->call.c), slot = rt_split(&item, p->call.max_points);
    rt_real value = 0;
    if (slot < rt_get_integer(&p->call.sizes, item, 0, 0))
        value =
            rt_get(&p->call.points, p->sorting.items[p->starts[item] + slot].number, column, 0, 0);
    rt_set(&p->call.voxels, item, slot, column, 0, value);
}
