/* The steps of RoIAlign, on one map or on the `count` levels of a pyramid. */
#ifndef ROI_ALIGN_STEPS_H
#define ROI_ALIGN_STEPS_H

#include "kernels/generated/roi_align.h"
#include "kernels/regions/roi_align/roi_align_params.h"

roi_align_params roi_align_plan(rt_check *check, const roi_align_call *call, rt_direction way);

/* What the backward pass needs at the start of the workspace. */
size_t roi_align_backward_room(const roi_align_params *levels, int count);

rtdet_status roi_align_run_forward(const rt_check *check, roi_align_params *levels, int count);
rtdet_status roi_align_run_backward(const rt_check *check, roi_align_params *levels, int count);

static inline int64_t piece_count(const roi_align_params *p)
{
    return (int64_t)p->roi_count * p->pieces[RT_Y] * p->pieces[RT_X];
}

static inline void split_indices_by(roi_align_params *p, const int size[2])
{
    p->radices[RT_Y] = rt_make_radix(size[RT_Y]);
    p->radices[RT_X] = rt_make_radix(size[RT_X]);
}

#endif
