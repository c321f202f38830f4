/* The steps of RoIAlign on one map, which multi-level RoIAlign takes for each of its levels. */
#ifndef ROI_ALIGN_CALL_H
#define ROI_ALIGN_CALL_H

#include "kernels/regions/roi_align/roi_align_params.h"
#include "ops/check.h"
#include "rtdet/roi_align.h"

roi_align_params roi_align_expect(rt_check *check, rt_direction way, const rtdet_tensor *map,
                                  const rtdet_tensor *rois, const rtdet_tensor *pooled,
                                  const rtdet_roi_align_options *options);

/* What the backward pass needs at the start of the workspace. */
size_t roi_align_backward_room(const roi_align_params *p);

rtdet_status roi_align_run_forward(const rt_check *check, roi_align_params *p);
rtdet_status roi_align_run_backward(const rt_check *check, roi_align_params *p);

#endif
