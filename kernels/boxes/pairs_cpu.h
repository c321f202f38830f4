/* Measures pairs of boxes on the host. A task is a tile of pairs, or a run of aligned ones.
 * The includer defines pair_box, load_pair_box and measure_pair. */
#ifndef PAIRS_CPU_H
#define PAIRS_CPU_H

#include "kernels/boxes/pair_values.h"
#include "ops/host_call.h"

enum { TILE_ROWS = 64, TILE_COLUMNS = 4096 };

static rt_i64 row_tiles(const box_pairs *p)
{
    return rt_ceil_div(p->counts[0], p->is_aligned ? TILE_COLUMNS : TILE_ROWS);
}

static rt_i64 column_tiles(const box_pairs *p)
{
    return p->is_aligned ? 1 : rt_ceil_div(p->counts[1], TILE_COLUMNS);
}

static rt_range part_of(int count, rt_i64 part, int size)
{
    const int first = (int)part * size;
    return (rt_range){first, rt_min(count - first, size)};
}

RT_TASK(measure_tile, box_pairs)
{
    const box_pairs p = *job;
    const rt_i64 image = index / column_tiles(&p) / row_tiles(&p);
    const rt_range rows = part_of(p.counts[0], index / column_tiles(&p) % row_tiles(&p),
                                  p.is_aligned ? TILE_COLUMNS : TILE_ROWS);
    const rt_range columns =
        p.is_aligned ? rows : part_of(p.counts[1], index % column_tiles(&p), TILE_COLUMNS);
    pair_box *seconds = scratch;
    for (int j = 0; j < columns.count; j++)
        seconds[j] = load_pair_box(&p, 1, image, columns.first + j);
    for (int i = 0; i < rows.count; i++) {
        const pair_box first = load_pair_box(&p, 0, image, rows.first + i);
        const int end = p.is_aligned ? i + 1 : columns.count;
        for (int j = p.is_aligned ? i : 0; j < end; j++)
            store_pair(&p, pair_offset(&p, image, rows.first + i, columns.first + j),
                       measure_pair(&p, first, seconds[j]));
    }
}

static int measure_on_host(const rt_check *check, const box_pairs *p)
{
    return rt_host_for(check, measure_tile, p, p->images * row_tiles(p) * column_tiles(p),
                       (size_t)rt_min(p->counts[1], TILE_COLUMNS) * sizeof(pair_box));
}

#endif
