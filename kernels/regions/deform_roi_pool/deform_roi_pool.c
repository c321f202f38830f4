/* Deformable RoI pooling: describes the call to the sampling frame. */
#include "kernels/generated/deform_roi_pool.h"

#include "kernels/regions/sampling_call.h"

/* [k, sections x (x, y), rows, columns] as the frame's shifts, which have y first. */
static rt_tensor shifts_of(const rt_operand *offset)
{
    const rt_view *view = &offset->view;
    const rt_i64 *stride = view->stride;
    char *first_y =
        view->data ? (char *)view->data + stride[1] * (rt_i64)rt_type_size(view->type) : NULL;
    return (rt_tensor){
        {first_y, {stride[0], 2 * stride[1], -stride[1], stride[2], stride[3]}, view->type},
        {offset->shape[0], offset->shape[1] / 2, 2, offset->shape[2], offset->shape[3]}};
}

static void expect_offsets(rt_check *check, const deform_roi_pool_call *call)
{
    const int *shape = call->offset.shape;
    rt_expect(check, call->offset.is_given, "offset is NULL");
    rt_expect(check, shape[1] > 0 && shape[1] % 2 == 0 && call->d % (shape[1] / 2) == 0,
              "offset has %d channels, but must have two for each of some equal runs of the "
              "output's %d",
              shape[1], call->d);
    rt_expect(check,
              call->offset.elements > 0 || call->output.elements + call->grad_output.elements == 0,
              "offset has %d x %d cells, but must have at least one", shape[2], shape[3]);
}

static sampling_call describe(rt_check *check, const deform_roi_pool_call *call)
{
    if (call->offset.is_given || call->grad_offset.is_given)
        expect_offsets(check, call);
    return (sampling_call){SAMPLING_TENSORS_OF(call),
                           call->grad_offset.is_given,
                           {.rois = call->rois.view,
                            .shifts = shifts_of(&call->offset),
                            .grad_shifts = shifts_of(&call->grad_offset).view,
                            .sections = call->offset.shape[1] / 2,
                            .channel_step = call->group_size * call->group_size,
                            .scale = call->spatial_scale,
                            .shift_scale = call->offset_scale,
                            .sampling_ratio = call->sampling_ratio,
                            .group_size = call->group_size}};
}

SAMPLING_OPERATOR(deform_roi_pool, describe)
