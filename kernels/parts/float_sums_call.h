/* The host's side of float_sums.h. A gradient is [images, channels, rows, columns]. */
#ifndef RT_FLOAT_SUMS_CALL_H
#define RT_FLOAT_SUMS_CALL_H

#include "kernels/parts/float_sums.h"
#include "ops/gpu_call.h"

static inline bool rt_can_have_float_sums(const rt_tensor *gradient)
{
    return gradient->view.type != RT_F64 &&
           (rt_is_contiguous(gradient) || rt_is_channels_last(gradient));
}

static inline rt_i64 rt_count_of_sums(const rt_tensor *gradient)
{
    const int *shape = gradient->shape;
    return (rt_i64)shape[0] * shape[1] * shape[2] * shape[3];
}

static inline size_t rt_float_sums_size(const rt_tensor *gradient)
{
    return gradient->view.type == RT_F32 ? 0 : (size_t)rt_count_of_sums(gradient) * sizeof(float);
}

static inline void rt_launch_for_sums(rt_gpu_call *call, const char *kernel,
                                      const rt_float_sums *sums)
{
    rt_gpu_launch(call, kernel, rt_ceil_div(sums->count, RT_SUMS_THREADS * RT_SUMS_PER_THREAD), 1,
                  RT_SUMS_THREADS, sums);
}

/* For a module that includes float_sums.cuh. The sums start the workspace. */
static inline rt_float_sums rt_clear_sums(rt_gpu_call *call, const rt_tensor *gradient)
{
    rt_float_sums sums = {gradient->view, gradient->view.data, rt_count_of_sums(gradient)};
    if (gradient->view.type != RT_F32)
        sums.view.data = call->workspace;
    sums.view.type = RT_F32;
    rt_launch_for_sums(call, "clear_sums", &sums);
    return sums;
}

static inline void rt_store_sums(rt_gpu_call *call, const rt_float_sums *sums)
{
    if (sums->view.data != sums->gradient)
        rt_launch_for_sums(call, "store_sums", sums);
}

#endif
