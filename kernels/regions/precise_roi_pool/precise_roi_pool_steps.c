/* Precise RoI pooling. A bin's mean has a weight for each row times one for each column. A thread
 * gathers a run of channels: for a bin, or backward for a pixel, from a list of its image's RoIs. A
 * block sums an RoI's own gradient. */
#include "kernels/generated/precise_roi_pool.h"

#include "kernels/base/steps.h"
#include "kernels/parts/channel_runs.h"
#include "kernels/regions/roi_axis.h"

typedef struct region {
    rt_real start[2], bin_size[2];
    int roi, image; /* the image is -1 if it gives zeros */
} region;

RT_FN region region_of(const precise_roi_pool_call *p, int roi)
{
    region own;
    own.roi = roi;
    own.image = roi_image(&p->rois.view, roi, p->n);
    RT_UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const rt_real scale = (rt_real)p->spatial_scale;
        own.start[axis] = rt_mul(roi_corner(&p->rois.view, roi, axis, 0), scale);
        const rt_real extent =
            rt_mul(roi_corner(&p->rois.view, roi, axis, 1), scale) - own.start[axis];
        own.bin_size[axis] = extent / (rt_real)rt_max(axis == RT_Y ? p->height : p->width, 1);
        if (!(own.bin_size[axis] > 0 && rt_is_finite(2 * extent + own.start[axis])))
            own.image = -1;
    }
    return own;
}

typedef struct span {
    rt_real low, high;
} span;

RT_FN span span_of(const region *own, int axis, int bin)
{
    const span edges = {own->start[axis] + rt_mul((rt_real)bin, own->bin_size[axis]),
                        own->start[axis] + rt_mul((rt_real)(bin + 1), own->bin_size[axis])};
    return edges;
}

RT_FN rt_real clamped(rt_real value, rt_real least, rt_real most)
{
    return rt_lesser(rt_greater(value, least), most);
}

/* The whole numbers from floor(low) to before `end`, that are among the first `size`. */
RT_FN rt_range range_of(rt_real low, rt_real end, int size)
{
    const int first = (int)clamped(low, 0, (rt_real)size);
    const rt_range range = {first, (int)clamped(end, 0, (rt_real)size) - first};
    return range;
}

RT_FN rt_range pixels_of(span bin, int size)
{
    return range_of(bin.low, bin.high > bin.low ? rt_ceil(bin.high) + 1 : bin.low, size);
}

RT_FN rt_real tent(rt_real at, int pixel)
{
    return rt_greater(1 - rt_abs(at - (rt_real)pixel), 0);
}

/* The mean of the pixel's tent over the bin. Each half is a line, so no two large terms cancel. */
RT_FN rt_real weight_of(span bin, int pixel)
{
    rt_real sum = 0;
    RT_UNROLL
    for (int half = 0; half < 2; half++) {
        const rt_real from = (rt_real)(pixel - 1 + half), to = (rt_real)(pixel + half);
        const rt_real low = clamped(bin.low, from, to), high = clamped(bin.high, from, to);
        sum += (high - low) * (tent(low, pixel) + tent(high, pixel));
    }
    return sum > 0 ? sum / (2 * (bin.high - bin.low)) : 0;
}

RT_ITEM_STEP(pool)
{
    const int column = rt_split(&item, p->width), row = rt_split(&item, p->height);
    const rt_range run = rt_run_at(rt_split(&item, rt_runs_of(p->c)), p->c);
    const region own = region_of(p, (int)item);
    rt_real sums[RT_RUN] = {0};
    if (own.image >= 0) {
        const span down = span_of(&own, RT_Y, row), across = span_of(&own, RT_X, column);
        const rt_range rows = pixels_of(down, p->h), columns = pixels_of(across, p->w);
        for (int y = rows.first; y < rows.first + rows.count; y++) {
            const rt_real of_row = weight_of(down, y);
            RT_NO_UNROLL
            for (int x = columns.first; x < columns.first + columns.count; x++)
                rt_add_run(&p->input.view, own.image, run, y, x, of_row * weight_of(across, x),
                           sums);
        }
    }
    rt_store_run(&p->output.view, item, run, row, column, sums);
}

RT_BLOCK_STEP(list_rois)
{
    int earlier = 0;
    RT_SHARE (roi, p->k) {
        const int image = region_of(p, roi).image;
        earlier += image >= 0 && image < item;
    }
    rt_range list = {rt_block_total(earlier), 0};
    for (rt_i64 first = 0; first < p->k; first += RT_MEMBERS) {
        const rt_i64 roi = first + rt_member();
        const region own = region_of(p, roi < p->k ? (int)roi : 0);
        const int is_ours = roi < p->k && own.image == item;
        int added;
        const int place = list.first + list.count + rt_block_before(is_ours, &added);
        if (is_ours)
            ((region *)p->listed)[place] = own;
        list.count += added;
    }
    if (rt_member() == 0)
        ((rt_range *)p->lists)[item] = list;
}

RT_FN rt_range bins_near(const region *own, int axis, int pixel, int bins)
{
    const rt_real from = (rt_real)pixel - own->start[axis], size = own->bin_size[axis];
    return range_of((from - 1) / size, rt_ceil((from + 1) / size), bins);
}

RT_ITEM_STEP(pull_input)
{
    if (!p->grad_input.view.data)
        return;
    const int x = rt_split(&item, p->w), y = rt_split(&item, p->h);
    const rt_range run = rt_run_at(rt_split(&item, rt_runs_of(p->c)), p->c);
    const rt_range list = ((const rt_range *)p->lists)[item];
    rt_real sums[RT_RUN] = {0};
    for (int at = list.first; at < list.first + list.count; at++) {
        const region own = ((const region *)p->listed)[at];
        const rt_range rows = bins_near(&own, RT_Y, y, p->height);
        if (rows.count <= 0)
            continue;
        const rt_range columns = bins_near(&own, RT_X, x, p->width);
        for (int row = rows.first; row < rows.first + rows.count; row++) {
            const rt_real of_row = weight_of(span_of(&own, RT_Y, row), y);
            RT_NO_UNROLL
            for (int column = columns.first; column < columns.first + columns.count; column++)
                rt_add_run(&p->grad_output.view, own.roi, run, row, column,
                           of_row * weight_of(span_of(&own, RT_X, column), x), sums);
        }
    }
    rt_store_run(&p->grad_input.view, item, run, y, x, sums);
}

/* A pixel's weight, and its derivatives by the two ends of the RoI. */
typedef struct sloped_weight {
    rt_real value, by_start, by_end;
} sloped_weight;

RT_FN sloped_weight sloped_weight_of(span bin, int index, int bins, int pixel)
{
    const rt_real value = weight_of(bin, pixel), size = bin.high - bin.low;
    const rt_real by_low = (value - tent(bin.low, pixel)) / size,
                  by_high = (tent(bin.high, pixel) - value) / size;
    const rt_real by_end =
        (by_low * (rt_real)index + by_high * (rt_real)(index + 1)) / (rt_real)bins;
    const sloped_weight weight = {value, by_low + by_high - by_end, by_end};
    return weight;
}

/* Adds to the gradient of x1, y1, x2 and y2. */
RT_FN void pull_bin(const precise_roi_pool_call *p, const region *own, rt_i64 part, rt_real *sums)
{
    const int column = rt_split(&part, p->width), row = rt_split(&part, p->height);
    const rt_range run = rt_run_at((int)part, p->c);
    const span down = span_of(own, RT_Y, row), across = span_of(own, RT_X, column);
    if (!(down.high > down.low && across.high > across.low))
        return;
    const rt_range rows = pixels_of(down, p->h), columns = pixels_of(across, p->w);
    rt_real grads[RT_RUN], values[RT_RUN];
    rt_load_run(&p->grad_output.view, own->roi, run, row, column, grads);
    for (int y = rows.first; y < rows.first + rows.count; y++) {
        const sloped_weight of_y = sloped_weight_of(down, row, p->height, y);
        RT_NO_UNROLL
        for (int x = columns.first; x < columns.first + columns.count; x++) {
            const sloped_weight of_x = sloped_weight_of(across, column, p->width, x);
            rt_load_run(&p->input.view, own->image, run, y, x, values);
            const rt_real dot = rt_dot_of_runs(grads, values);
            sums[0] += dot * of_y.value * of_x.by_start;
            sums[1] += dot * of_y.by_start * of_x.value;
            sums[2] += dot * of_y.value * of_x.by_end;
            sums[3] += dot * of_y.by_end * of_x.value;
        }
    }
}

RT_BLOCK_STEP(pull_roi)
{
    if (!p->grad_rois.view.data)
        return;
    const region own = region_of(p, (int)item);
    const rt_i64 parts = own.image < 0 ? 0 : (rt_i64)rt_runs_of(p->c) * p->height * p->width;
    rt_real sums[4] = {0};
    for (rt_i64 part = rt_member(); part < parts; part += RT_MEMBERS)
        pull_bin(p, &own, part, sums);
    RT_UNROLL
    for (int i = 0; i < 5; i++) {
        const rt_real total = i > 0 ? rt_block_total(sums[i - 1]) : 0;
        if (rt_member() == 0)
            rt_set(&p->grad_rois, item, i, 0, 0, total * (rt_real)p->spatial_scale);
    }
}
