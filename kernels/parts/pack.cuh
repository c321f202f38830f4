// The kernel behind rt_pack.
#ifndef RT_PACK_CUH
#define RT_PACK_CUH

#include "kernels/parts/pack_few.cuh"

RT_KERNEL(pack, RT_TILE_THREADS, 4, const rt_packing p)
{
    if (has_few_channels(p))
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
