// Packing where a tile would be nearly empty.
#ifndef RT_PACK_FEW_CUH
#define RT_PACK_FEW_CUH

#include "kernels/parts/tile.cuh"

RT_FN bool has_few_channels(const rt_packing &p)
{
    return p.channels <= TILE_CHANNELS / 8;
}

// Each thread takes a place, and every fourth of its channels.
RT_FN void pack_few_channels(const rt_packing &p)
{
    constexpr int STEP = RT_TILE_THREADS / RT_TILE_PLACES;
    const rt_i64 place = first_place_of_tile() + threadIdx.x / STEP,
                 start = rt_place_offset(&p, place);
    for (int channel = threadIdx.x % STEP; place < p.places && channel < p.channels;
         channel += STEP) {
        const rt_i64 at = start + rt_channel_offset(&p, channel);
        ((rt_scalar *)p.packed)[place * p.channels + channel] =
            rt_is_somewhere(at) ? ((const rt_scalar *)p.tensor.view.data)[at] : rt_scalar{};
    }
}

#endif
