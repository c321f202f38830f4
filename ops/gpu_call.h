/* One call of an operator on a GPU: begin, launch as often as needed, end. After a failure the
 * launches do nothing, and rt_gpu_end returns it. */
#ifndef RT_GPU_CALL_H
#define RT_GPU_CALL_H

#include "ops/host_call.h"
#include "runtime/module.h"

typedef struct rt_gpu_call {
    rtdet_status status;
    char *workspace;
    rt_scope scope;
    rt_loaded *loaded;
} rt_gpu_call;

/* The names of an operator's modules, indexed by element type. */
#define RT_MODULE_NAMES(family) {family "_f16", family "_bf16", family "_f32", family "_f64"}

/* Checks the queue, enters the context of the checked tensors, and loads the module. */
rt_gpu_call rt_gpu_begin(const rt_check *check, size_t workspace_size, const char *module);

/* The same in two steps, where the module depends on the GPU. */
rt_gpu_call rt_gpu_enter(const rt_check *check, size_t workspace_size);
void rt_gpu_load(rt_gpu_call *call, const char *module);

/* The kernel takes `params` by value. It must loop if it needs over RT_MAX_GRID_Y in y. An empty
 * grid is not launched. */
void rt_gpu_launch_shared(rt_gpu_call *call, const char *kernel, int64_t blocks_x, int64_t blocks_y,
                          int threads, size_t shared_bytes, const void *params);
#define RT_MAX_GRID_Y 65535

static inline void rt_gpu_launch(rt_gpu_call *call, const char *kernel, int64_t blocks_x,
                                 int64_t blocks_y, int threads, const void *params)
{
    rt_gpu_launch_shared(call, kernel, blocks_x, blocks_y, threads, 0, params);
}

/* These two need a call that has begun well. */

static inline int rt_gpu_multiprocessors(const rt_gpu_call *call)
{
    return call->scope.context->gpu.multiprocessors;
}

static inline int rt_gpu_tier(const rt_gpu_call *call)
{
    return call->loaded->tier.sm;
}

rtdet_status rt_gpu_end(rt_gpu_call *call);

/* The lanes that share `items`: the least power of two that has one for each, up to `most`. */
static inline int rt_team_width(int64_t items, int most)
{
    int width = 1;
    while (width < most && width < items)
        width *= 2;
    return width;
}

/* For exact_sum.cuh: the bytes of a sum, and the bits that a count of its terms takes. */

static inline rt_i64 rt_exact_sum_size(int type)
{
    return type == RT_F64 ? 16 : 8;
}

static inline int rt_term_bits(int64_t terms)
{
    int bits = 0;
    while (terms >> bits)
        bits++;
    return bits;
}

/* Reserves `size` bytes at the end of a workspace that is being laid out. Returns their offset. */
static inline rt_i64 rt_reserve(size_t *workspace_size, rt_i64 size)
{
    const rt_i64 offset = (rt_i64)*workspace_size;
    *workspace_size += (size_t)rt_round_up(size, 256);
    return offset;
}

#endif
