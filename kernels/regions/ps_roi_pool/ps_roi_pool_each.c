/* Position-sensitive RoI pooling: an item is one bin of one output channel. */
#include "kernels/generated/ps_roi_pool.h"

#include "kernels/base/each.h"
#include "kernels/regions/roi_axis.h"

RT_FN rt_range pixels_of(const ps_roi_pool_call *p, int roi, int axis, int bin, int bins,
                         int map_size)
{
    const rt_real scale = (rt_real)p->spatial_scale, last = (rt_real)rt_max(map_size - 1, 0);
    const rt_real start = rt_round(rt_mul(roi_corner(&p->rois.view, roi, axis, 0), scale));
    const rt_real extent = rt_round(rt_mul(roi_corner(&p->rois.view, roi, axis, 1), scale)) - start;
    const rt_real bin_size = rt_greater(extent, 1) / (rt_real)bins;
    rt_range pixels = {0, 0};
    if (rt_is_finite(extent)) {
        const rt_real low = rt_floor(rt_mul((rt_real)bin, bin_size)) + start;
        const rt_real high = rt_ceil(rt_mul((rt_real)(bin + 1), bin_size)) + start;
        pixels.first = (int)rt_lesser(rt_greater(low, 0), last);
        pixels.count = (int)rt_lesser(rt_greater(high, 0), last) - pixels.first;
    }
    return pixels;
}

/* Returns the bin's mean of `map`; or backward, adds the bin's shares of `grad` to it. */
RT_FN rt_real visit_bin(const ps_roi_pool_call *p, const int *at, const rt_view *map,
                        int is_backward, rt_real grad)
{
    const int image = roi_image(&p->rois.view, at[0], p->n);
    const rt_range rows = pixels_of(p, at[0], RT_Y, at[2], p->height, p->h);
    const rt_range columns = pixels_of(p, at[0], RT_X, at[3], p->width, p->w);
    if (image < 0 || rows.count <= 0 || columns.count <= 0)
        return 0;
    const int channel = (at[1] * p->height + at[2]) * p->width + at[3];
    const rt_i64 corner = rt_offset(map, image, channel, rows.first, columns.first);
    const rt_real area = (rt_real)rows.count * (rt_real)columns.count;
    rt_real sum = 0;
    for (int y = 0; y < rows.count; y++) {
        for (int x = 0; x < columns.count; x++) {
            if (is_backward)
                rt_add(map, corner + rt_offset(map, 0, 0, y, x), grad / area);
            else
                sum += rt_load_real(map, corner + rt_offset(map, 0, 0, y, x));
        }
    }
    return sum / area;
}

RT_EACH(ps_roi_pool, forward)
{
    rt_store_real(&p->output.view, rt_offset_at(&p->output.view, at),
                  visit_bin(p, at, &p->input.view, 0, 0));
}

RT_EACH(ps_roi_pool, backward)
{
    const rt_view *grad = &p->grad_output.view;
    visit_bin(p, at, &p->grad_input.view, 1, rt_load_real(grad, rt_offset_at(grad, at)));
}
