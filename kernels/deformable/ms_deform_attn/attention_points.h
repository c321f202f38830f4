/* Which rows of the values a point samples, for GPU and host. */
#ifndef ATTENTION_POINTS_H
#define ATTENTION_POINTS_H

#include "kernels/deformable/ms_deform_attn/attention_params.h"
#include "kernels/parts/point.h"

/* Aggregation has modules of its own, so that attention's pay nothing for it. */
RT_FN int is_on_grid(const attention_params *p)
{
#if !defined(__cplusplus)
    return p->grid.is_used;
#elif defined(ATTENTION_ON_GRID)
    return (void)p, 1;
#else
    return (void)p, 0;
#endif
}

RT_FN attention_level level_if_within(const attention_params *p, int index)
{
    if (is_on_grid(p)) {
        const attention_level map = {0, p->rows ? p->grid.size[RT_Y] : 0, p->grid.size[RT_X]};
        return map;
    }
    const rt_i64 at = index * p->shapes.stride[0], most = 1 << 24;
    const rt_i64 height = rt_load_integer(&p->shapes, at),
                 width = rt_load_integer(&p->shapes, at + p->shapes.stride[1]);
    const rt_i64 start = rt_load_integer(&p->starts, index * p->starts.stride[0]);
    attention_level level = {0, 0, 0};
    if (height > 0 && height <= most && width > 0 && width <= most && start >= 0 &&
        start <= p->rows - height * width) {
        level.start = (int)start;
        level.height = (int)height;
        level.width = (int)width;
    }
    return level;
}

RT_FN int end_of_level(attention_level level)
{
    return level.start + level.height * level.width;
}

/* The table may say anything. A level is sound if it lies within the values, and shares no row with
 * an earlier one that does. `within` holds level_if_within of each. */
RT_FN attention_level sound_level(const attention_level *within, int index)
{
    attention_level level = within[index];
    RT_NO_UNROLL
    for (int earlier = 0; earlier < index; earlier++)
        if (within[earlier].start < end_of_level(level) &&
            level.start < end_of_level(within[earlier]))
            level.height = 0;
    return level;
}

RT_FN attention_level level_of_point(const attention_params *p, const attention_level *levels,
                                     int level, int within)
{
    if (is_on_grid(p) || !p->point_counts.data)
        return levels[level];
    attention_level found = {0, 0, 0};
    RT_NO_UNROLL
    for (level = 0; level < p->level_count && within >= 0; level++) {
        const rt_i64 count = rt_load_integer(&p->point_counts, level * p->point_counts.stride[0]);
        found = count > within ? levels[level] : found;
        within = count > within ? -1 : count > 0 ? within - (int)count : within;
    }
    return found;
}

typedef struct query_head {
    int image, query, head;
} query_head;

/* Unsigned indices make for cheaper products with 64-bit strides. */

RT_FN rt_i64 head_offset(const rt_view *view, query_head who)
{
    return (rt_u32)who.image * view->stride[0] + (rt_u32)who.query * view->stride[1] +
           (rt_u32)who.head * view->stride[2];
}

RT_FN rt_i64 offset_in_head(const point_view *tensor, int level, int within)
{
    return (rt_u32)level * tensor->view.stride[3] + (rt_u32)within * tensor->view.stride[4];
}

RT_FN rt_i64 point_offset(const point_view *tensor, query_head who, int level, int within)
{
    return head_offset(&tensor->view, who) + offset_in_head(tensor, level, within);
}

typedef struct attention_point {
    /* The rows of its four pixels. One that is off the map has a neighbour's, and is not `there`.
     * The first is -1 if all are off the map. */
    int rows[4];
    int is_there[2][2]; /* [axis][low, high] */
    rt_point point;     /* but for its index */
    int top, left;      /* from -1 on */
} attention_point;

typedef struct point_inputs {
    rt_real x, y, weight;
} point_inputs;

/* Of a head's first point. */
typedef struct head_points {
    rt_i64 location, weight;
    int query;
} head_points;

RT_FN head_points points_of_head(const attention_params *p, query_head who)
{
    const head_points head = {head_offset(&p->locations.view, who),
                              head_offset(&p->weights.view, who), who.query};
    return head;
}

RT_FN int half_window(const attention_grid *grid, int axis)
{
    return grid->dilation[axis] * (grid->kernel_size[axis] - 1) / 2;
}

RT_FN rt_real centre_of_window(const attention_grid *grid, int axis, int query)
{
    const int column = rt_take_small_digit(&query, grid->output_width);
    return (rt_real)((axis == RT_X ? column : query) * grid->stride[axis] - grid->padding[axis] +
                     half_window(grid, axis));
}

/* In pixels. The scale moves a tap from the window's centre, as it does the offset. */
RT_FN rt_real moved_tap(const attention_grid *grid, rt_real centre, int apart, rt_real offset)
{
    return centre + rt_mul((rt_real)apart + offset, (rt_real)grid->offset_scale);
}

RT_FN rt_real place_on_grid(const attention_grid *grid, int axis, int query, int tap,
                            rt_real offset)
{
    tap += tap >= grid->skipped_tap;
    const int down = rt_take_small_digit(&tap, grid->kernel_height);
    const int apart = (axis == RT_X ? tap : down) * grid->dilation[axis] - half_window(grid, axis);
    return moved_tap(grid, centre_of_window(grid, axis, query), apart, offset);
}

/* As rt_load_reals, with the loads of the values' own type in flight at once too. */
RT_FN void load_numbers(const rt_view *view, rt_i64 at, rt_i64 step, int count, rt_real *numbers)
{
#ifdef rt_widen_pair
    if (view->type == RT_TYPE) {
        RT_UNROLL
        for (int i = 0; i < count; i++)
            numbers[i] = rt_widen(((const rt_scalar *)view->data)[at + i * step]);
        return;
    }
#endif
    rt_load_reals(view, at, step, count, numbers);
}

RT_FN point_inputs load_point(const attention_params *p, head_points head, int level, int within)
{
    rt_real at[2], weight;
    load_numbers(&p->locations.view, head.location + offset_in_head(&p->locations, level, within),
                 p->locations.y_stride, 2, at);
    load_numbers(&p->weights.view, head.weight + offset_in_head(&p->weights, level, within), 0, 1,
                 &weight);
    if (is_on_grid(p)) {
        at[0] = place_on_grid(&p->grid, RT_X, head.query, within, at[0]);
        at[1] = place_on_grid(&p->grid, RT_Y, head.query, within, at[1]);
    }
    const point_inputs inputs = {at[0], at[1], weight};
    return inputs;
}

RT_FN rt_real in_pixels(const attention_params *p, rt_real place, int size)
{
    return is_on_grid(p) ? place : rt_mul(place, (rt_real)size) - (rt_real)0.5;
}

/* How many pixels a location of 1 moves a point. */
RT_FN rt_real gain_of(const attention_params *p, int size)
{
    return is_on_grid(p) ? (rt_real)p->grid.offset_scale : (rt_real)size;
}

/* As in mmcv, a coordinate of exactly -1 has no gradient either. */
RT_FN int reaches_level(rt_real x, rt_real y, attention_level level)
{
    return y > -1 && y < (rt_real)level.height && x > -1 && x < (rt_real)level.width;
}

RT_FN attention_point locate_point(const attention_params *p, point_inputs inputs,
                                   attention_level level)
{
    const rt_real x = in_pixels(p, inputs.x, level.width), y = in_pixels(p, inputs.y, level.height);
    attention_point located = {{-1, 0, 0, 0}, {{0, 0}, {0, 0}}, {0, 0, 0, 0}, 0, 0};
    if (!(level.height > 0 && reaches_level(x, y, level)))
        return located;
    const int top = (int)rt_floor(y), left = (int)rt_floor(x);
    located.top = top;
    located.left = left;
    located.is_there[RT_Y][0] = top >= 0;
    located.is_there[RT_Y][1] = top + 1 < level.height;
    located.is_there[RT_X][0] = left >= 0;
    located.is_there[RT_X][1] = left + 1 < level.width;
    RT_UNROLL
    for (int corner = 0; corner < 4; corner++)
        located.rows[corner] =
            level.start +
            (corner / 2 ? rt_min(top + 1, level.height - 1) : rt_max(top, 0)) * level.width +
            (corner % 2 ? rt_min(left + 1, level.width - 1) : rt_max(left, 0));
    located.point.down = y - rt_floor(y);
    located.point.right = x - rt_floor(x);
    located.point.scale = inputs.weight;
    return located;
}

RT_FN int has_corner(const attention_point *located, int corner)
{
    return located->is_there[RT_Y][corner / 2] && located->is_there[RT_X][corner % 2];
}

RT_FN rt_real weight_of_corner(const attention_point *located, int corner)
{
    return has_corner(located, corner) ? rt_corner_weight(located->point, corner) : 0;
}

/* `dots` are the products of the output's gradient with the rows. */
RT_FN void store_point_gradient(const attention_params *p, query_head who, int level_index,
                                int within, attention_level level, const attention_point *located,
                                const rt_real *dots)
{
    rt_real counted[4];
    RT_UNROLL
    for (int corner = 0; corner < 4; corner++)
        counted[corner] = has_corner(located, corner) ? dots[corner] : 0;
    const rt_point_gradient gradient = rt_differentiate_point(located->point, counted);
    const point_view *locations = &p->grad_locations, *weights = &p->grad_weights;
    if (locations->view.data) {
        const rt_i64 at = point_offset(locations, who, level_index, within);
        rt_store_real(&locations->view, at, gradient.by_x * gain_of(p, level.width));
        rt_store_real(&locations->view, at + locations->y_stride,
                      gradient.by_y * gain_of(p, level.height));
    }
    if (weights->view.data)
        rt_store_real(&weights->view, point_offset(weights, who, level_index, within),
                      gradient.by_scale);
}

#endif
