/* The IoU of boxes in space. A block takes a tile of pairs, and prepares each of its boxes once.
 * Most pairs end at the upright bounds, so it lists those that do not, and then shares them out.
 * With `aligned`, m is 0, and a block takes a run of pairs. */
#include "kernels/generated/box_iou_3d.h"

#include "kernels/base/atomics.h"
#include "kernels/base/steps.h"
#include "kernels/boxes/rotated_box.h"

enum { ROWS = 32, COLUMNS = 64, RUN = 256 }; /* as the declaration counts them */

typedef struct prism {
    rt_rotated_box base;
    rt_real half_span_x, half_span_y;
    rt_real z, half_height; /* the latter is 0 for a box that overlaps nothing */
} prism;

RT_FN prism load_prism(const box_iou_3d_call *p, const rt_view *boxes, rt_i64 image, int index)
{
    rt_real at[7];
    RT_BY_REAL(rt_load_reals, rt_load_numbers)(boxes, rt_offset(boxes, image, index, 0, 0),
                                               boxes->stride[2], 7, at);
    const rt_real height = p->from_above ? 1 : at[5];
    const rt_real z = p->from_above ? 0 : p->from_bottom ? at[2] + height / 2 : at[2];
    const int is_real =
        height >= (rt_real)1e-14 && at[3] * at[4] * height <= RT_REAL_MAX / 8 && rt_is_finite(z);
    const rt_real seen_from_above[5] = {at[0], at[1], at[3], at[4], at[6]};
    const rt_rotated_box base = rt_rotated_box_of(seen_from_above, -1.5707963267948966);
    const prism own = {base, rt_half_span(base, RT_X), rt_half_span(base, RT_Y), is_real ? z : 0,
                       is_real ? height / 2 : 0};
    return own;
}

/* Measured from a's centre, so that boxes far from the origin lose nothing. */
RT_FN rt_real shared_height(const prism *a, const prism *b)
{
    const rt_real z = b->z - a->z;
    return rt_lesser(a->half_height, z + b->half_height) -
           rt_greater(-a->half_height, z - b->half_height);
}

RT_FN int may_overlap(const prism *a, const prism *b)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the tile is loaded */
    return rt_abs(a->base.x - b->base.x) <= a->half_span_x + b->half_span_x &&
           rt_abs(a->base.y - b->base.y) <= a->half_span_y + b->half_span_y &&
           shared_height(a, b) > 0;
}

RT_FN rt_real volume_of(const prism *own)
{
    return 8 * own->base.half_width * own->base.half_height * own->half_height;
}

/* For a pair that may overlap. */
RT_FN rt_real measure_pair(const prism *a, const prism *b, int mode)
{
    const rt_real volume = rt_rotated_shared_area(a->base, b->base) * shared_height(a, b);
    if (!(volume > 0))
        return 0;
    const rt_real first = volume_of(a), second = volume_of(b);
    const rt_real shared = rt_lesser(volume, rt_lesser(first, second));
    if (mode == RTDET_MEASURE_INTERSECTION)
        return shared;
    return rt_lesser(shared / (mode == RTDET_MEASURE_IOF ? first : first + (second - shared)), 1);
}

RT_FN void measure_run(const box_iou_3d_call *p, rt_i64 item)
{
    const int first = RUN * rt_split(&item, (p->n - 1) / RUN + 1);
    RT_SHARE (i, rt_min(RUN, p->n - first)) {
        const prism a = load_prism(p, &p->boxes1.view, item, first + i),
                    b = load_prism(p, &p->boxes2.view, item, first + i);
        rt_set(&p->iou, item, first + i, 0, 0,
               may_overlap(&a, &b) ? measure_pair(&a, &b, p->mode) : 0);
    }
}

RT_FN void measure_tile(const box_iou_3d_call *p, rt_i64 item)
{
    RT_SHARED prism of_rows[ROWS], of_columns[COLUMNS];
    RT_SHARED rt_u16 listed[ROWS * COLUMNS];
    RT_SHARED rt_atomic listed_count;
    const int left = COLUMNS * rt_split(&item, (p->m - 1) / COLUMNS + 1);
    const int top = ROWS * rt_split(&item, (p->n - 1) / ROWS + 1);
    const int rows = rt_min(ROWS, p->n - top), columns = rt_min(COLUMNS, p->m - left);
    if (rt_member() == 0)
        rt_poke(&listed_count, 0);
    RT_SHARE (i, COLUMNS + rows) {
        if (i >= COLUMNS)
            of_rows[i - COLUMNS] = load_prism(p, &p->boxes1.view, item, top + i - COLUMNS);
        else if (i < columns)
            of_columns[i] = load_prism(p, &p->boxes2.view, item, left + i);
    }
    rt_block_wait();
    RT_SHARE (i, rows * COLUMNS) {
        const int row = i / COLUMNS, column = i % COLUMNS;
        if (column >= columns)
            continue;
        if (may_overlap(of_rows + row, of_columns + column))
            listed[rt_increase(&listed_count, 1)] = (rt_u16)i;
        else
            rt_set(&p->iou, item, top + row, left + column, 0, 0);
    }
    rt_block_wait();
    const int count = rt_peek(&listed_count);
    RT_SHARE (i, count) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `count` are listed */
        const int row = listed[i] / COLUMNS, column = listed[i] % COLUMNS;
        rt_set(&p->iou, item, top + row, left + column, 0,
               measure_pair(of_rows + row, of_columns + column, p->mode));
    }
}

RT_BLOCK_STEP(measure)
{
    if (p->aligned)
        measure_run(p, item);
    else
        measure_tile(p, item);
}
