/* RoI crop: check, and hand over to the sampling frame. */
#include "rtdet/roi_crop.h"

#include "kernels/regions/sampling_call.h"

SAMPLING_OPERATOR(roi_crop);

/* [k, rows, columns, 2] as the frame's shifts. */
static rt_tensor shifts_of(const rt_operand *grid)
{
    const rt_i64 *stride = grid->view.stride;
    return (rt_tensor){
        {grid->view.data, {stride[0], 0, stride[3], stride[1], stride[2]}, grid->view.type},
        {grid->shape[0], 1, 2, grid->shape[1], grid->shape[2]}};
}

static rtdet_status crop(rt_check *check, rt_direction way, const rtdet_tensor *input,
                         const rtdet_tensor *grid, const rtdet_tensor *pooled,
                         const rtdet_tensor *grad_input, const rtdet_tensor *grad_grid,
                         const rtdet_roi_crop_options *theirs)
{
    rtdet_roi_crop_options options = {0};
    rt_expect_options(check, theirs, &options, sizeof options,
                      RT_END_OF(rtdet_roi_crop_options, deterministic));
    sampling_call call = {.way = way, .is_deterministic = options.deterministic != 0};
    const rt_operand *map =
        sampling_expect_maps(check, &call, input, grad_input, grad_grid != NULL);

    const int64_t side = RT_UP_TO(ROI_MAX_POOLED_SIDE);
    rt_rule rule = {"grid", RT_FLOATS, 4, "[k, ph, pw, 2]", {RT_ANY_SIZE, side, side, 2}, false};
    const rt_operand points = rt_expect_tensor(check, grid, &rule);
    const int images = map->shape[0], grids = points.shape[0];
    rt_expect(check, grids == 0 || (images > 0 && grids % images == 0),
              "grid has %d items, but must have equally many for each of the %d images", grids,
              images);
    rule.name = "grad_grid";
    rule.is_output = true;
    if (grad_grid) {
        const rt_operand gradient = rt_expect_like(check, grad_grid, rule, &points);
        call.params.grad_shifts = shifts_of(&gradient).view;
    }
    call.pooled =
        rt_expect_tensor(check, pooled,
                         &(rt_rule){way == RT_FORWARD ? "output" : "grad_output",
                                    RT_ONLY(map->view.type),
                                    4,
                                    "[k, c, ph, pw]",
                                    {grids, map->shape[1], points.shape[1], points.shape[2]},
                                    way == RT_FORWARD});
    call.params.shifts = shifts_of(&points);
    call.params.sampling_ratio = 1;
    call.params.has_one_sample = 1;
    call.params.rois_per_image = rt_max(grids / rt_max(images, 1), 1);
    return sampling_run(check, &roi_crop, &call);
}

rtdet_status rtdet_roi_crop_forward(const rtdet_tensor *input, const rtdet_tensor *grid,
                                    const rtdet_tensor *output,
                                    const rtdet_roi_crop_options *options, const rtdet_queue *queue)
{
    return crop(RT_CALL(queue), RT_FORWARD, input, grid, output, NULL, NULL, options);
}

rtdet_status rtdet_roi_crop_forward_workspace(const rtdet_tensor *input, const rtdet_tensor *grid,
                                              const rtdet_tensor *output,
                                              const rtdet_roi_crop_options *options, size_t *bytes)
{
    return crop(RT_QUERY(bytes), RT_FORWARD, input, grid, output, NULL, NULL, options);
}

rtdet_status rtdet_roi_crop_backward(const rtdet_tensor *grad_output, const rtdet_tensor *input,
                                     const rtdet_tensor *grid, const rtdet_tensor *grad_input,
                                     const rtdet_tensor *grad_grid,
                                     const rtdet_roi_crop_options *options,
                                     const rtdet_queue *queue)
{
    return crop(RT_CALL(queue), RT_BACKWARD, input, grid, grad_output, grad_input, grad_grid,
                options);
}

rtdet_status rtdet_roi_crop_backward_workspace(const rtdet_tensor *grad_output,
                                               const rtdet_tensor *input, const rtdet_tensor *grid,
                                               const rtdet_tensor *grad_input,
                                               const rtdet_tensor *grad_grid,
                                               const rtdet_roi_crop_options *options, size_t *bytes)
{
    return crop(RT_QUERY(bytes), RT_BACKWARD, input, grid, grad_output, grad_input, grad_grid,
                options);
}
