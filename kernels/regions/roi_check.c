#include "kernels/regions/roi_check.h"

#include <math.h>

void roi_expect_scale(rt_check *check, double spatial_scale)
{
    rt_expect(check, spatial_scale > 0 && isfinite(spatial_scale),
              "spatial_scale is %g, but must be positive and finite", spatial_scale);
}

void roi_expect_sampling_ratio(rt_check *check, int sampling_ratio)
{
    rt_expect(check, sampling_ratio <= ROI_MAX_SAMPLING_RATIO,
              "sampling_ratio is %d, but must be at most %d", sampling_ratio,
              ROI_MAX_SAMPLING_RATIO);
}

rt_operand roi_expect_map(rt_check *check, rt_direction way, const rtdet_tensor *map)
{
    const int64_t side = RT_UP_TO(RT_MAX_MAP_SIDE);
    const rt_rule rule = {
        way == RT_FORWARD ? "input" : "grad_input", RT_FLOATS,         4, "[n, c, h, w]",
        {RT_ANY_SIZE, RT_ANY_SIZE, side, side},     way == RT_BACKWARD};
    return rt_expect_tensor(check, map, &rule);
}

rt_operand roi_expect_rois(rt_check *check, const rtdet_tensor *rois, int columns)
{
    const rt_rule rule = {
        "rois", RT_FLOATS, 2, columns == 5 ? "[k, 5]" : "[k, 6]", {RT_ANY_SIZE, columns}, false};
    return rt_expect_tensor(check, rois, &rule);
}

rt_operand roi_expect_pooled(rt_check *check, rt_direction way, const rtdet_tensor *pooled,
                             const rt_operand *map, int64_t rois, int64_t channels)
{
    const int64_t side = RT_UP_TO(ROI_MAX_POOLED_SIDE);
    const rt_rule rule = {way == RT_FORWARD ? "output" : "grad_output",
                          RT_ONLY(map->view.type),
                          4,
                          "[k, c, ph, pw]",
                          {rois, channels, side, side},
                          way == RT_FORWARD};
    return rt_expect_tensor(check, pooled, &rule);
}
