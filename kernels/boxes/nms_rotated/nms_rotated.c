/* NMS of rotated boxes. */
#include "kernels/generated/nms_rotated.h"

#include "kernels/boxes/nms_call.h"
#include "kernels/parts/angle_call.h"

RT_REAL_HOST_VERSIONS(nms_rotated_cpu, nms_params);

static const nms_kind rotated = {{"nms_rotated_f32", "nms_rotated_f64"}, nms_rotated_cpu, {32, 48}};

rtdet_status rt_nms_rotated(rt_check *check, const nms_rotated_call *call)
{
    nms_params p = {NMS_FIELDS_OF(call), .use_score_threshold = call->use_score_threshold,
                    .score_threshold = call->score_threshold,
                    .quarter_turn = rt_quarter_turn(call->angle)};
    return nms_run(check, &rotated, &p);
}
