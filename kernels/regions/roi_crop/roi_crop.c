/* RoI crop: describes the call to the sampling frame. */
#include "kernels/generated/roi_crop.h"

#include "kernels/regions/sampling_call.h"

/* [k, rows, columns, 2] as the frame's shifts. */
static rt_tensor shifts_of(const rt_operand *grid)
{
    const rt_i64 *stride = grid->view.stride;
    return (rt_tensor){
        {grid->view.data, {stride[0], 0, stride[3], stride[1], stride[2]}, grid->view.type},
        {grid->shape[0], 1, 2, grid->shape[1], grid->shape[2]}};
}

static sampling_call describe(rt_check *check, const roi_crop_call *call)
{
    (void)check;
    return (sampling_call){SAMPLING_TENSORS_OF(call),
                           call->grad_grid.is_given,
                           {.shifts = shifts_of(&call->grid),
                            .grad_shifts = shifts_of(&call->grad_grid).view,
                            .sampling_ratio = 1,
                            .has_one_sample = 1,
                            .rois_per_image = rt_max(call->k / rt_max(call->n, 1), 1)}};
}

SAMPLING_OPERATOR(roi_crop, describe)
