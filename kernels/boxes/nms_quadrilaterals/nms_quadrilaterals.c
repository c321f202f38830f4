/* NMS of quadrilaterals. */
#include "kernels/generated/nms_quadrilaterals.h"

#include "kernels/boxes/nms_call.h"

RT_REAL_HOST_VERSIONS(nms_quadrilaterals_cpu, nms_params);

static const nms_kind quadrilaterals = {
    {"nms_quadrilaterals_f32", "nms_quadrilaterals_f64"}, nms_quadrilaterals_cpu, {32, 64}};

rtdet_status rt_nms_quadrilaterals(rt_check *check, const nms_quadrilaterals_call *call)
{
    nms_params p = {NMS_FIELDS_OF(call), .use_score_threshold = call->use_score_threshold,
                    .score_threshold = call->score_threshold};
    return nms_run(check, &quadrilaterals, &p);
}
