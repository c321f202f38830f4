// The kernel behind rt_pack.
#ifndef RT_PACK_CUH
#define RT_PACK_CUH

#include "kernels/parts/tile.cuh"

// A tile would be nearly empty. Each thread takes a place, and every fourth of its channels.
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

RT_KERNEL(pack, RT_TILE_THREADS, 4, const rt_packing p)
{
    if (p.channels <= TILE_CHANNELS / 8)
        return pack_few_channels(p);
    __shared__ rt_tile tile;
    for_block_tiles(tile, p, [&](int first_channel) {
        load_tile(tile, p);
        __syncthreads();
        for_packed_elements(tile, p, first_channel, [&](rt_real value, rt_i64 at, int) {
            ((rt_scalar *)p.packed)[at] = rt_narrow(value);
        });
    });
}

#endif
