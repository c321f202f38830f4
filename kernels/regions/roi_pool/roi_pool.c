/* RoIPool: choose and launch. */
#include "kernels/generated/roi_pool.h"

#include "kernels/parts/float_sums_call.h"
#include "kernels/parts/packing_call.h"
#include "kernels/regions/roi_pool/roi_pool_params.h"

RT_HOST_VERSIONS(roi_pool_forward_cpu, roi_pool_params);
RT_HOST_VERSIONS(roi_pool_backward_cpu, roi_pool_params);

/* Tiles pay if they are many and well filled. But they are slow to keep an argmax, and where a
 * whole plane fits the L1 cache, no window is too large to do without them. */
static bool suits_tiles(const roi_pool_params *p)
{
    enum { FEW_ELEMENTS = 1 << 19, CACHED_PIXELS = 8192 };
    const int *shape = p->map.shape;
    if (shape[1] < 2 * RT_WARP || rt_packed_elements(&p->pooled) < FEW_ELEMENTS)
        return false;
    return p->map.view.stride[1] == 1 || p->argmax.places == 0 ||
           shape[2] * shape[3] > CACHED_PIXELS;
}

/* A thread finds its window once, so it takes many channels while that leaves enough threads. In a
 * small job it takes only one, and more of its pixels at a time. */
static void pool_by_bins(rt_gpu_call *call, roi_pool_params *p)
{
    enum { BLOCKS_PER_MULTIPROCESSOR = 32, FEW_BLOCKS_PER_MULTIPROCESSOR = 8 };
    const int channels = p->map.shape[1], multiprocessors = rt_gpu_multiprocessors(call);
    const int64_t blocks = rt_ceil_div(p->pooled.places, ROI_POOL_THREADS);
    const int wanted = BLOCKS_PER_MULTIPROCESSOR * multiprocessors;
    const bool takes_one =
        channels == 1 ||
        blocks * channels <= (int64_t)FEW_BLOCKS_PER_MULTIPROCESSOR * multiprocessors;
    p->block_channels =
        takes_one ? 1 : (int)rt_round_up(rt_ceil_div(channels, rt_ceil_div(wanted, blocks)), 4);
    rt_gpu_launch(call, takes_one ? "pool_one" : "pool", blocks,
                  rt_ceil_div(channels, p->block_channels), ROI_POOL_THREADS, p);
}

static rtdet_status run_forward(rt_check *check, roi_pool_params *p)
{
    static const char *const modules[][4] = {RT_MODULE_NAMES("roi_pool_forward_by_bins"),
                                             RT_MODULE_NAMES("roi_pool_forward")};
    const int type = p->map.view.type;
    rt_packing map =
        rt_plan_padded_packing(p->map, 0, p->map.shape[1], p->map.shape[1] < RT_WARP ? 1 : RT_WARP);
    const rt_i64 *stride = p->map.view.stride;
    const bool is_even =
        stride[2] == p->map.shape[3] * stride[3] && stride[3] > 0 && stride[3] <= INT32_MAX;
    const bool has_tiles = suits_tiles(p);
    const bool packs = !is_even || (has_tiles && stride[1] != 1);
    const size_t workspace_size = packs ? (size_t)rt_packed_bytes(&map, type) : 0;
    if (!rt_is_ready(check, workspace_size))
        return check->status;
    if (rt_on_host(check))
        return rt_host_status(roi_pool_forward_cpu[type](check, p));

    rt_gpu_call call = rt_gpu_begin(check, workspace_size, modules[has_tiles][type]);
    if (packs) {
        map.packed = call.workspace;
        rt_pack(&call, &map);
        p->map.view = rt_packed_view(&map);
    }
    p->pixel_stride = (int)p->map.view.stride[3];
    if (has_tiles)
        rt_launch_tiles(&call, p->argmax.tensor.view.data ? "pool_with_argmax" : "pool", &p->pooled,
                        p);
    else if (!call.status && rt_packed_elements(&p->pooled) > 0)
        pool_by_bins(&call, p);
    return rt_gpu_end(&call);
}

/* Bands are slow if they are few, or if a pixel or an RoI has many terms. On a small map, many
 * neighbouring bins have the same winner, and wait for each other. */
static bool suits_atomics(const roi_pool_params *p)
{
    enum { FEW_CHANNELS = 8, FEW_PLANES = 64, MANY_TERMS = 8, SMALL_MAP = 8192 };
    const int *shape = p->map.shape;
    const rt_i64 pixels = (rt_i64)shape[2] * shape[3];
    const bool are_few = shape[1] <= FEW_CHANNELS ||
                         (pixels <= SMALL_MAP && (rt_i64)shape[0] * shape[1] < FEW_PLANES);
    const bool is_crowded = p->pooled.places / MANY_TERMS > shape[0] * pixels;
    const int many_bins = pixels <= SMALL_MAP ? 128 : 1024;
    const bool is_fine = (rt_i64)p->pooled.rows.value * p->pooled.columns.value > many_bins;
    return (are_few || is_crowded || is_fine) && rt_can_have_float_sums(&p->map);
}

static rtdet_status add_atomically(const rt_check *check, roi_pool_params *p)
{
    static const char *const modules[] = RT_MODULE_NAMES("roi_pool_backward_by_atomics");
    rt_gpu_call call = rt_gpu_begin(check, rt_float_sums_size(&p->map), modules[p->map.view.type]);
    const rt_float_sums sums = rt_clear_sums(&call, &p->map);
    p->sums = sums.view;
    p->width = rt_make_radix(p->map.shape[3]);
    rt_gpu_launch(&call, "scatter", rt_ceil_div(p->pooled.places, ROI_POOL_THREADS),
                  rt_ceil_div(p->map.shape[1], ROI_POOL_ATOMIC_CHANNELS), ROI_POOL_THREADS, p);
    rt_store_sums(&call, &sums);
    return rt_gpu_end(&call);
}

static rtdet_status run_backward(rt_check *check, roi_pool_params *p, bool is_deterministic)
{
    static const char *const modules[] = RT_MODULE_NAMES("roi_pool_backward");
    const int type = p->map.view.type, *shape = p->map.shape;
    const rt_i64 pixels = (rt_i64)shape[2] * shape[3], planes = (rt_i64)shape[0] * shape[1];
    /* A block writes one channel. A packed gradient gets it through a planar copy. */
    rt_packing planar = rt_plan_packing(p->map);
    const bool is_packed = shape[1] > 1 && rt_is_channels_last(&p->map);
    const bool is_atomic = !is_deterministic && suits_atomics(p);
    const size_t workspace_size = is_atomic   ? rt_float_sums_size(&p->map)
                                  : is_packed ? (size_t)rt_packed_bytes(&planar, type)
                                              : 0;
    if (!rt_is_ready(check, workspace_size) || pixels * planes == 0)
        return check->status;
    if (rt_on_host(check))
        return rt_host_status(roi_pool_backward_cpu[type](check, p));
    if (is_atomic)
        return add_atomically(check, p);

    rt_gpu_call call = rt_gpu_begin(check, workspace_size, modules[type]);
    if (call.status)
        return rt_gpu_end(&call);
    if (is_packed) {
        planar.packed = p->map.view.data;
        planar.tensor.view =
            (rt_view){call.workspace, {shape[1] * pixels, pixels, shape[3], 1}, type};
        p->map = planar.tensor;
    }
    const bool is_exact = is_deterministic || type == RT_F64;
    const rt_i64 sum_size = is_exact ? rt_exact_sum_size(type) : (rt_i64)sizeof(float);
    p->bands = (int)rt_ceil_div(pixels * sum_size, ROI_POOL_BAND_BYTES(call.scope.context->gpu.sm));
    p->band_size = (int)rt_ceil_div(pixels, p->bands);
    p->width = rt_make_radix(shape[3]);
    p->term_bits = rt_term_bits(p->pooled.places);
    rt_gpu_launch_shared(&call, is_exact ? "scatter_exactly" : "scatter", planes * p->bands, 1,
                         ROI_POOL_THREADS, (size_t)(p->band_size * sum_size), p);
    if (is_packed)
        rt_pack(&call, &planar);
    return rt_gpu_end(&call);
}

static roi_pool_params params_of(const roi_pool_call *call, const rt_operand *map,
                                 const rt_operand *pooled)
{
    return (roi_pool_params){.map = rt_tensor_of(map),
                             .rois = call->rois.view,
                             .pooled = rt_plan_packing(rt_tensor_of(pooled)),
                             .argmax = rt_plan_packing(rt_tensor_of(&call->argmax)),
                             .scale = call->spatial_scale,
                             .is_rounded = call->convention == RTDET_ROI_POOL_ROUNDED};
}

rtdet_status rt_roi_pool_forward(rt_check *check, const roi_pool_call *call)
{
    roi_pool_params p = params_of(call, &call->input, &call->output);
    return run_forward(check, &p);
}

rtdet_status rt_roi_pool_backward(rt_check *check, const roi_pool_call *call)
{
    roi_pool_params p = params_of(call, &call->grad_input, &call->grad_output);
    return run_backward(check, &p, call->deterministic);
}
