// The kernel behind rt_unpack.
#ifndef RT_UNPACK_CUH
#define RT_UNPACK_CUH

#include "kernels/parts/tile.cuh"

RT_KERNEL(unpack, RT_TILE_THREADS, 4, const rt_packing p)
{
    unpack_tiles(p, [&](rt_i64 at, int) { return p.packed ? ((const rt_real *)p.packed)[at] : 0; });
}

#endif
