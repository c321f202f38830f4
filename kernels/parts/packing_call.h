/* The host's side of packing.h. */
#ifndef RT_PACKING_CALL_H
#define RT_PACKING_CALL_H

#include "kernels/parts/packing.h"
#include "ops/gpu_call.h"

/* Launches a kernel that has a block for each tile of `packing`. */
static inline void rt_launch_tiles(rt_gpu_call *call, const char *kernel, const rt_packing *packing,
                                   const void *params)
{
    rt_gpu_launch(call, kernel, rt_ceil_div(packing->places, RT_TILE_PLACES),
                  rt_ceil_div(packing->channels, RT_TILE_CHANNELS(packing->tensor.view.type)),
                  RT_TILE_THREADS, params);
}

/* For a module that includes pack.cuh. */
static inline void rt_pack(rt_gpu_call *call, const rt_packing *packing)
{
    rt_launch_tiles(call, "pack", packing, packing);
}

/* For a module that includes unpack.cuh. The copy is of the real type; NULL stands for zeros. */
static inline void rt_unpack(rt_gpu_call *call, const rt_packing *packing)
{
    rt_launch_tiles(call, "unpack", packing, packing);
}

static inline rt_i64 rt_packed_bytes(const rt_packing *packing, int type)
{
    return rt_packed_elements(packing) * (rt_i64)rt_type_size(type);
}

/* Whether a kernel that visits `visits` pixels, with its lanes across the channels, does better on
 * a packed copy. In place, each of a planar tensor's elements costs about what 16 do to copy. */
static inline bool rt_is_worth_packing(const rt_packing *map, double visits)
{
    return map->channels > 1 && map->tensor.view.stride[1] != 1 &&
           16 * visits > (double)map->places;
}

#endif
