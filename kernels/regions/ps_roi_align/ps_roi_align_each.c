/* Position-sensitive RoIAlign: an item is one bin of one output channel. */
#include "kernels/generated/ps_roi_align.h"

#include "kernels/base/each.h"
#include "kernels/regions/roi_axis.h"

RT_FN roi_axis axis_of(const ps_roi_align_call *p, int roi, int axis, int bins, int map_size)
{
    const rt_real scale = (rt_real)p->spatial_scale, half = (rt_real)0.5;
    const rt_real start = rt_mul(roi_corner(&p->rois.view, roi, axis, 0), scale) - half;
    const rt_real end = rt_mul(roi_corner(&p->rois.view, roi, axis, 1), scale) - half;
    return roi_make_axis(start, end - start, -RT_REAL_MAX, bins, p->sampling_ratio, map_size);
}

/* Returns the bin's mean of `map`; or backward, adds the bin's shares of `grad` to it. */
RT_FN rt_real visit_bin(const ps_roi_align_call *p, const int *at, const rt_view *map,
                        int is_backward, rt_real grad)
{
    const int image = roi_image(&p->rois.view, at[0], p->n);
    const roi_axis y = axis_of(p, at[0], RT_Y, p->height, p->h),
                   x = axis_of(p, at[0], RT_X, p->width, p->w);
    if (image < 0 || !(y.samples > 0 && x.samples > 0))
        return 0;
    const rt_i64 plane =
        rt_offset(map, image, (at[1] * p->height + at[2]) * p->width + at[3], 0, 0);
    const roi_samples ys = roi_samples_near(y, at[2], 0, p->h),
                      xs = roi_samples_near(x, at[3], 0, p->w);
    const rt_real share = 1 / (y.samples * x.samples);
    rt_real sum = 0;
    for (int i = 0; i < ys.count; i++) {
        const rt_pixel_pair rows =
            rt_clamped_pair(roi_sample_position(y, at[2], ys.first + (rt_real)i), p->h, RT_VALUE);
        for (int j = 0; j < xs.count; j++) {
            const rt_pixel_pair columns = rt_clamped_pair(
                roi_sample_position(x, at[3], xs.first + (rt_real)j), p->w, RT_VALUE);
            const rt_i64 corner = plane + rt_offset(map, 0, 0, rows.low, columns.low);
            RT_UNROLL
            for (int pixel = 0; pixel < 4; pixel++) {
                const rt_real weight = rows.weights[pixel / 2] * columns.weights[pixel % 2];
                const rt_i64 place = corner + rt_offset(map, 0, 0, pixel / 2, pixel % 2);
                if (weight != 0 && is_backward)
                    rt_add(map, place, weight * (share * grad));
                else if (weight != 0)
                    sum += weight * rt_load_real(map, place);
            }
        }
    }
    return sum * share;
}

RT_EACH(ps_roi_align, forward)
{
    rt_store_real(&p->output.view, rt_offset_at(&p->output.view, at),
                  visit_bin(p, at, &p->input.view, 0, 0));
}

RT_EACH(ps_roi_align, backward)
{
    const rt_view *grad = &p->grad_output.view;
    visit_bin(p, at, &p->grad_input.view, 1, rt_load_real(grad, rt_offset_at(grad, at)));
}
