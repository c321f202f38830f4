/* The argument checks that all operators on RoIs share. */
#ifndef RT_ROI_CHECK_H
#define RT_ROI_CHECK_H

#include "ops/check.h"

/* Up to here a float tells neighbouring pixels apart. */
#define RT_MAX_MAP_SIDE (1 << 24)
#define ROI_MAX_POOLED_SIDE (1 << 15)
#define ROI_MAX_SAMPLING_RATIO 1024

void roi_expect_scale(rt_check *check, double spatial_scale);
void roi_expect_sampling_ratio(rt_check *check, int sampling_ratio);

/* The input, or backward its gradient. */
rt_operand roi_expect_map(rt_check *check, rt_direction way, const rtdet_tensor *map);

/* Upright RoIs have 5 columns, and rotated ones 6. */
rt_operand roi_expect_rois(rt_check *check, const rtdet_tensor *rois, int columns);

/* The output, or backward its gradient. */
rt_operand roi_expect_pooled(rt_check *check, rt_direction way, const rtdet_tensor *pooled,
                             const rt_operand *map, int64_t rois, int64_t channels);

#endif
