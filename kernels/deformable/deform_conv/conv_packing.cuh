// Makes a batch's packed copies in one launch. A row of blocks takes a tile's channels of one.
#ifndef CONV_PACKING_CUH
#define CONV_PACKING_CUH

#include "kernels/base/vector.cuh"
#include "kernels/deformable/deform_conv/deform_conv_params.h"
#include "kernels/parts/pack_few.cuh"

// Eight lanes fill a cache line.
RT_FN void store_vectors(rt_tile &tile, const rt_packing &p, int first_channel)
{
    constexpr int LANES = 8, PLACES = RT_TILE_THREADS / LANES;
    RT_UNROLL
    for (int i = 0; i < TILE_STEPS / RT_VECTOR; i++) {
        const int place = threadIdx.x / LANES + i % (RT_TILE_PLACES / PLACES) * PLACES;
        const int channel =
            (threadIdx.x % LANES + i / (RT_TILE_PLACES / PLACES) * LANES) * RT_VECTOR;
        rt_reals values;
        RT_UNROLL
        for (int c = 0; c < RT_VECTOR; c++)
            values.at[c] = tile.values[place][channel + c];
        const rt_i64 row = first_place_of_tile() + place;
        if (row < p.places && first_channel + channel < p.channels)
            *(rt_vector *)((rt_scalar *)p.packed + (row * p.channels + first_channel + channel)) =
                rt_narrow_vector(values);
    }
}

RT_KERNEL(pack, RT_TILE_THREADS, 4, const conv_copies job)
{
    __shared__ rt_tile tile;
    for (int row = blockIdx.y; row < job.first_rows[CONV_COPIES]; row += gridDim.y) {
        const int which = (row >= job.first_rows[1]) + (row >= job.first_rows[2]);
        const rt_packing &p = job.copies[which];
        if (first_place_of_tile() >= p.places)
            continue;
        if (has_few_channels(p)) {
            pack_few_channels(p);
            continue;
        }
        const int first = (row - job.first_rows[which]) * RT_TILE_CHANNELS(RT_TYPE);
        RT_NO_UNROLL
        for (int done = 0; done < RT_TILE_CHANNELS(RT_TYPE); done += TILE_CHANNELS) {
            aim_tile(tile, p, first + done);
            load_tile(tile, p);
            __syncthreads();
            store_vectors(tile, p, first + done);
        }
    }
}

#endif
