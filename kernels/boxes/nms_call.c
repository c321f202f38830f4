#include "kernels/boxes/nms_call.h"

size_t nms_lay_out(const nms_kind *kind, nms_params *p)
{
    p->groups = rt_max((int)rt_ceil_div(p->boxes_per_image, RT_WARP), 1);
    const rt_i64 groups = (rt_i64)p->images * p->groups, slots = groups * RT_WARP;
    const rt_i64 run_slots = p->boxes_per_image > NMS_RUN ? slots : 0;
    size_t size = 0;
    p->layout.run_keys = rt_reserve(&size, run_slots * 8);
    p->layout.run_indices = rt_reserve(&size, run_slots * 4);
    p->layout.order = rt_reserve(&size, slots * 4);
    p->layout.ranked = rt_reserve(
        &size, slots * (kind->stored_size[rt_boxes_need_double(p->boxes.type)] + NMS_EXTRA_BYTES));
    p->layout.verdicts = rt_reserve(&size, groups * 8);
    p->layout.is_full = rt_reserve(&size, (rt_i64)p->images * 4);
    p->layout.tickets = rt_reserve(&size, 4);
    return size;
}

void nms_launch(rt_gpu_call *call, const nms_params *p)
{
    const int64_t groups = (int64_t)p->images * p->groups;
    rt_gpu_launch(call, "rank", groups, 1, NMS_RANK_THREADS, p);
    if (p->boxes_per_image > NMS_RUN)
        rt_gpu_launch(call, "merge", groups, 1, NMS_RANK_THREADS, p);
    rt_gpu_launch(call, "suppress", groups, 1, NMS_SUPPRESS_THREADS, p);
}

rtdet_status nms_run(rt_check *check, const nms_kind *kind, nms_params *p)
{
    const bool is_double = rt_boxes_need_double(p->boxes.type);
    const size_t workspace_size = nms_lay_out(kind, p);
    if (!rt_is_ready(check, workspace_size) || p->images == 0)
        return check->status;
    if (rt_on_host(check))
        return rt_host_status(kind->on_host[is_double](check, p));

    rt_gpu_call call = rt_gpu_begin(check, workspace_size, kind->modules[is_double]);
    p->workspace = call.workspace;
    nms_launch(&call, p);
    return rt_gpu_end(&call);
}
