/* What the calls of upright and rotated IoU share. */
#ifndef BOX_PAIRS_CALL_H
#define BOX_PAIRS_CALL_H

#include "kernels/boxes/box_pairs.h"

static inline box_pairs box_pairs_of(const rt_operand *boxes1, const rt_operand *boxes2,
                                     const rt_operand *iou)
{
    return (box_pairs){.boxes = {boxes1->view, boxes2->view},
                       .iou = iou->view,
                       .images = boxes1->shape[0],
                       .counts = {boxes1->shape[1], boxes2->shape[1]}};
}

static inline int box_pairs_need_double(const box_pairs *p)
{
    return rt_boxes_need_double(p->boxes[0].type) || rt_boxes_need_double(p->boxes[1].type);
}

/* Cuts each image's pairs into tiles, and returns how many there are in all. They cover some spare
 * columns. */
static inline rt_i64 box_pairs_tile(box_pairs *p, int rows, int columns, int spare_columns)
{
    const int row_tiles = (int)rt_ceil_div(p->counts[0], rows);
    const int column_tiles =
        p->is_aligned ? 1 : (int)rt_ceil_div(p->counts[1] + spare_columns, columns);
    p->row_tiles = rt_make_radix(row_tiles);
    p->column_tiles = rt_make_radix(column_tiles);
    return (rt_i64)p->images * row_tiles * column_tiles;
}

#endif
