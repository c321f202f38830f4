/* Packing on the host, where the packed copy is always of the real type. */
#ifndef RT_PACKING_CPU_H
#define RT_PACKING_CPU_H

#include <stdlib.h>

#include "kernels/base/real.h"
#include "kernels/parts/packing.h"
#include "ops/host_call.h"

/* This many places are copied at a time, so that both sides use whole cache lines. */
enum { RT_PACKING_RUN = 32 };

RT_FN rt_i64 rt_packing_runs(const rt_packing *p)
{
    return rt_ceil_div(p->places, RT_PACKING_RUN);
}

RT_FN void rt_copy_run(const rt_packing *p, rt_i64 run, int is_unpacking)
{
    rt_scalar *tensor = p->tensor.view.data;
    const rt_i64 first = run * RT_PACKING_RUN;
    const int count =
        (int)(p->places - first < RT_PACKING_RUN ? p->places - first : RT_PACKING_RUN);
    rt_i64 places[RT_PACKING_RUN];
    for (int i = 0; i < count; i++)
        places[i] = rt_place_offset(p, first + i);
    for (int channel = 0; channel < p->channels; channel++) {
        const rt_i64 offset = rt_channel_offset(p, channel);
        rt_real *packed = (rt_real *)p->packed + first * p->channels + channel;
        for (int i = 0; i < count; i++) {
            const rt_i64 at = places[i] + offset, place = (rt_i64)i * p->channels;
            if (!is_unpacking)
                packed[place] = rt_is_somewhere(at) ? rt_widen(tensor[at]) : 0;
            else if (rt_is_somewhere(at))
                tensor[at] = rt_narrow(packed[place]);
        }
    }
}

/* Within a task. */
RT_FN void rt_copy_packed(const rt_packing *p, int is_unpacking)
{
    for (rt_i64 run = 0; run < rt_packing_runs(p); run++)
        rt_copy_run(p, run, is_unpacking);
}

RT_FN void rt_pack_run(const void *packing, rt_i64 run, void *scratch)
{
    (void)scratch;
    rt_copy_run(packing, run, 0);
}

/* As tasks of its own. It sets p->packed, which the caller frees, and returns 0 if memory ran out.
 */
RT_FN int rt_pack_on_host(const rt_check *check, rt_packing *p)
{
    p->packed = malloc((size_t)rt_packed_elements(p) * sizeof(rt_real) + 1);
    return p->packed && rt_host_for(check, rt_pack_run, p, rt_packing_runs(p), 0);
}

/* Some channels of a tensor, as a tensor. */
RT_FN rt_tensor rt_channels_of(rt_tensor tensor, rt_range channels)
{
    if (tensor.view.data)
        tensor.view.data = (rt_scalar *)tensor.view.data + channels.first * tensor.view.stride[1];
    tensor.shape[1] = channels.count;
    return tensor;
}

#endif
