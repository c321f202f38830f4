#include "kernels/boxes/box_pairs_check.h"

int box_pairs_expect(rt_check *check, box_pairs *p, rt_direction way, int columns,
                     const rtdet_tensor *boxes1, const rtdet_tensor *boxes2,
                     const rtdet_tensor *iou)
{
    const bool batched = boxes1 && boxes1->ndim == 3, is_upright = columns == 4;
    rt_rule rule = {
        "boxes1", RT_FLOATS, 2, is_upright ? "[n, 4]" : "[n, 5]", {RT_ANY_SIZE, columns}, false};
    const char *batch_layout = is_upright ? "[b, n, 4]" : "[b, n, 5]";
    const rt_operand first =
        rt_expect_per_image(check, boxes1, rule, batch_layout, batched, RT_ANY_SIZE);
    p->images = first.shape[0];
    rule.name = "boxes2";
    rule.shape[0] = p->is_aligned ? first.shape[1] : RT_ANY_SIZE;
    const rt_operand second =
        rt_expect_per_image(check, boxes2, rule, batch_layout, batched, p->images);

    const int type = first.view.type == RT_F64 ? RT_F64 : rt_real_type(second.view.type);
    rule = (rt_rule){way == RT_FORWARD ? "iou" : "grad_iou",
                     RT_ONLY(type),
                     p->is_aligned ? 1 : 2,
                     p->is_aligned ? "[n]" : "[n, m]",
                     {first.shape[1], second.shape[1]},
                     way == RT_FORWARD};
    p->iou = rt_expect_per_image(check, iou, rule, p->is_aligned ? "[b, n]" : "[b, n, m]", batched,
                                 p->images)
                 .view;
    p->boxes[0] = first.view;
    p->boxes[1] = second.view;
    p->counts[0] = first.shape[1];
    p->counts[1] = second.shape[1];
    return type;
}

int64_t box_pairs_tile(box_pairs *p, int rows, int columns, int spare_columns)
{
    const int row_tiles = (int)rt_ceil_div(p->counts[0], rows);
    const int column_tiles =
        p->is_aligned ? 1 : (int)rt_ceil_div(p->counts[1] + spare_columns, columns);
    p->row_tiles = rt_make_radix(row_tiles);
    p->column_tiles = rt_make_radix(column_tiles);
    return (int64_t)p->images * row_tiles * column_tiles;
}
