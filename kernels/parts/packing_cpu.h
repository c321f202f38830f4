/* Packing on the host, where the packed copy is always of the real type. */
#ifndef RT_PACKING_CPU_H
#define RT_PACKING_CPU_H

#include "kernels/base/real.h"
#include "kernels/parts/packing.h"

/* A run of places at a time, so that both sides use whole cache lines. */
RT_FN void rt_copy_packed(const rt_packing *p, int is_unpacking)
{
    enum { RUN = 32 };
    rt_scalar *tensor = p->tensor.view.data;
    for (rt_i64 first = 0; first < p->places; first += RUN) {
        const int count = (int)(p->places - first < RUN ? p->places - first : RUN);
        rt_i64 places[RUN];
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
}

RT_FN void rt_pack_on_host(const rt_packing *p)
{
    rt_copy_packed(p, 0);
}

RT_FN void rt_unpack_on_host(const rt_packing *p)
{
    rt_copy_packed(p, 1);
}

#endif
