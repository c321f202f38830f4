/* RoIAlign: plan a call, and launch the forward pass. */
#include "kernels/regions/roi_align/roi_align_steps.h"

#include <float.h>

#include "ops/gpu_call.h"

RT_HOST_VERSIONS(roi_align_forward_cpu, roi_align_params);

static const struct convention {
    double shift, end_offset, least_extent;
} conventions[] = {[RTDET_ROI_UNALIGNED] = {0, 0, 1},
                   [RTDET_ROI_ALIGNED] = {0.5, 0, -FLT_MAX},
                   [RTDET_ROI_PLUS_ONE] = {0, 1, 0}};

static roi_planes planes_of(const rt_operand *tensor)
{
    const rt_i64 *stride = tensor->view.stride;
    const uint64_t offsets = (uint64_t)(stride[0] | stride[2] | stride[3]);
    const uint64_t addresses =
        (uintptr_t)tensor->view.data | offsets * rt_type_size(tensor->view.type);
    return (roi_planes){
        .view = tensor->view,
        .size = {tensor->shape[2], tensor->shape[3]},
        .has_narrow_channel_stride = stride[1] >= INT32_MIN && stride[1] <= INT32_MAX,
        .is_packed = stride[1] == 1 && tensor->shape[1] % ROI_BLEND_GROUP(tensor->view.type) == 0 &&
                     addresses % 16 == 0};
}

static void cut_into_pieces(roi_align_params *p, int axis, int piece_bins)
{
    p->piece_bins[axis] = piece_bins;
    p->pieces[axis] = (int)rt_ceil_div(p->pooled.size[axis], piece_bins);
}

roi_align_params roi_align_plan(rt_check *check, const roi_align_call *call, rt_direction way)
{
    const rt_operand *pooled = way == RT_FORWARD ? &call->output : &call->grad_output;
    const struct convention *convention = &conventions[call->convention];
    roi_align_params p = {.map = planes_of(way == RT_FORWARD ? &call->input : &call->grad_input),
                          .pooled = planes_of(pooled),
                          .rois = call->rois.view,
                          .argmax = call->argmax.view,
                          .images = call->n,
                          .channels = call->c,
                          .roi_count = pooled->elements > 0 ? call->k : 0,
                          .scale = call->spatial_scale,
                          .shift = convention->shift,
                          .end_offset = convention->end_offset,
                          .least_extent = convention->least_extent,
                          .sampling_ratio = call->sampling_ratio,
                          .is_max = call->pool == RTDET_POOL_MAX,
                          .is_deterministic = call->deterministic};
    rt_expect(check, p.is_max || !call->argmax.is_given,
              "argmax is given, but only max pooling has one");
    for (int axis = RT_Y; axis <= RT_X; axis++) {
        cut_into_pieces(&p, axis, ROI_PIECE);
        p.tiles[axis] = (int)rt_ceil_div(p.map.size[axis], ROI_TILE);
    }
    const int64_t pieces = piece_count(&p);
    rt_expect(check, pieces <= RT_MAX_SIZE, "%d rois of %d x %d bins are too many for one call",
              p.roi_count, p.pooled.size[RT_Y], p.pooled.size[RT_X]);
    p.words_per_row = check->status ? 0 : (int)rt_ceil_div(pieces, RT_WARP);
    return p;
}

/* A block builds its RoI's weights once, so it takes many channels, as far as that leaves every
 * multiprocessor plenty of blocks. The last blocks take fewer, so that a large RoI among them does
 * not leave the GPU idle for long. */
static roi_channel_shares deal_channels(const roi_align_params *p, int64_t pieces,
                                        const rt_gpu *gpu)
{
    enum { LARGE = 64, SMALL = 32, BLOCKS_PER_MULTIPROCESSOR = 12 };
    roi_channel_shares shares = {.large = LARGE};
    while (shares.large > ROI_BLEND_GROUP(p->map.view.type) &&
           pieces * rt_ceil_div(p->channels, shares.large) <
               BLOCKS_PER_MULTIPROCESSOR * (int64_t)gpu->multiprocessors)
        shares.large /= 2;
    shares.small = rt_min(shares.large, SMALL);
    shares.large_count = (p->channels - 1) / shares.large;
    shares.count = shares.large_count +
                   (int)rt_ceil_div(p->channels - shares.large_count * shares.large, shares.small);
    return shares;
}

/* The pieces of a large box on a large map, such as a mask's, would be long jobs and too wide to
 * blend. But an RoI that is one piece stays whole: those are mostly small, whatever the map. */
static void shrink_pieces(roi_align_params *p)
{
    enum { LEAST_BINS = 4, SHRINKAGE = ROI_PIECE / LEAST_BINS };
    const int most_pixels[] = {[RT_Y] = 96, [RT_X] = 384};
    if (p->sampling_ratio > 0 || piece_count(p) > INT32_MAX / (SHRINKAGE * SHRINKAGE))
        return;
    for (int axis = RT_Y; axis <= RT_X; axis++) {
        const int64_t fitting =
            (int64_t)most_pixels[axis] * p->pooled.size[axis] / rt_max(p->map.size[axis], 1);
        if (p->pieces[axis] > 1 && fitting < ROI_PIECE)
            cut_into_pieces(p, axis, rt_max((int)fitting, LEAST_BINS));
    }
}

/* In a small job, a block's planning would take longer than sampling each bin. */
static bool suits_bins(const roi_align_params *p)
{
    enum { FEW_OUTPUTS = 1 << 19, FEW_CHANNELS = RT_MAX_GRID_Y };
    const double outputs =
        (double)p->roi_count * p->channels * p->pooled.size[RT_Y] * p->pooled.size[RT_X];
    const bool is_small = p->sampling_ratio > 0 && p->sampling_ratio <= 2 &&
                          outputs <= (double)FEW_OUTPUTS && p->channels <= FEW_CHANNELS &&
                          p->map.view.stride[1] != 1;
    return !p->is_max && (p->channels <= ROI_FEW_CHANNELS || is_small);
}

static void pool_by_bins(rt_gpu_call *call, roi_align_params *p)
{
    const int *size = p->pooled.size;
    split_indices_by(p, size);
    const int64_t bins = (int64_t)p->roi_count * size[RT_Y] * size[RT_X];
    rt_gpu_launch(call, p->channels == 1 ? "pool_one" : "pool_few",
                  rt_ceil_div(bins, ROI_FEW_THREADS), rt_ceil_div(p->channels, ROI_FEW_CHANNELS),
                  ROI_FEW_THREADS, p);
}

static rtdet_status pool_one_map(const rt_check *check, roi_align_params *p)
{
    static const char *const modules[][4] = {RT_MODULE_NAMES("roi_align_forward"),
                                             RT_MODULE_NAMES("roi_align_max_forward"),
                                             RT_MODULE_NAMES("roi_align_forward_by_bins")};
    if (rt_on_host(check))
        return rt_host_status(roi_align_forward_cpu[p->map.view.type](check, p));

    const bool goes_by_bins = suits_bins(p);
    rt_gpu_call call =
        rt_gpu_begin(check, 0, modules[goes_by_bins ? 2 : p->is_max][p->map.view.type]);
    if (call.status)
        return rt_gpu_end(&call);
    if (goes_by_bins) {
        pool_by_bins(&call, p);
    } else {
        shrink_pieces(p);
        p->shares = deal_channels(p, piece_count(p), &call.scope.context->gpu);
        rt_gpu_launch(&call, "pool", piece_count(p), p->shares.count, ROI_FORWARD_THREADS, p);
    }
    return rt_gpu_end(&call);
}

/* One launch for all levels would take 5% longer on an H100. */
rtdet_status roi_align_run_forward(const rt_check *check, roi_align_params *levels, int count)
{
    if (levels->roi_count == 0)
        return RTDET_OK;
    rtdet_status status = RTDET_OK;
    for (int level = 0; level < count && !status; level++)
        status = pool_one_map(check, &levels[level]);
    return status;
}

rtdet_status rt_roi_align_forward(rt_check *check, const roi_align_call *call)
{
    roi_align_params p = roi_align_plan(check, call, RT_FORWARD);
    return rt_is_ready(check, 0) ? roi_align_run_forward(check, &p, 1) : check->status;
}

rtdet_status rt_roi_align_backward(rt_check *check, const roi_align_call *call)
{
    roi_align_params p = roi_align_plan(check, call, RT_BACKWARD);
    rt_expect(check, !p.is_max || call->argmax.is_given || check->shapes_only, "argmax is NULL");
    if (!rt_is_ready(check, check->shapes_only ? roi_align_backward_room(&p, 1) : 0))
        return check->status;
    return roi_align_run_backward(check, &p, 1);
}
