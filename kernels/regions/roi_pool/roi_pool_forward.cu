// RoIPool. A block pools a tile of bins and channels. A warp takes its bins in turn, with its lanes
// across the channels: so they all walk the same window, and read adjacent elements.
#include "kernels/parts/pack.cuh"
#include "kernels/regions/roi_pool/window_search.cuh"

RT_FN void pool_bin(const roi_pool_params &p, bin_window window, int first_channel,
                    maximum (&best)[LANE_CHANNELS])
{
    RT_UNROLL
    for (int i = 0; i < LANE_CHANNELS; i++)
        best[i] = no_maximum();
    const rt_i64 *stride = p.map.view.stride;
    const rt_scalar *map = (const rt_scalar *)p.map.view.data + window.image * stride[0];
    const int channel = first_channel + rt_lane(), channels = p.map.shape[1];
    // Offsets that are constants cost no instructions.
    if (stride[1] == 1 && first_channel + TILE_CHANNELS <= channels)
        search_window(window, p.map.shape[3], best, [&](int pixel, int i) {
            return (map + channel + (rt_i64)pixel * p.pixel_stride)[i * RT_WARP];
        });
    else
        search_window(window, p.map.shape[3], best, [&](int pixel, int i) {
            return map[(rt_i64)pixel * p.pixel_stride +
                       rt_min(channel + i * RT_WARP, channels - 1) * stride[1]];
        });
}

// Warps take turns, so that a large RoI's bins are spread over them all.
RT_FN int place_of_bin(int bin)
{
    return bin * (RT_TILE_THREADS / RT_WARP) + rt_warp();
}

// The argmax passes through the tile too, as the bits of a real.
RT_FN rt_real disguise(int pixel)
{
    return RT_BY_REAL(rt_bits_float((rt_u32)pixel), pixel);
}

RT_FN int recognise(rt_real value)
{
    return (int)RT_BY_REAL(rt_float_bits(value), value);
}

RT_FN void store_argmax(const roi_pool_params &p, int first_channel,
                        const int (&pixels)[WARP_PLACES][LANE_CHANNELS], rt_tile &tile)
{
    aim_tile(tile, p.argmax, first_channel);
    RT_UNROLL
    for (int bin = 0; bin < WARP_PLACES; bin++) {
        RT_UNROLL
        for (int i = 0; i < LANE_CHANNELS; i++)
            tile.values[place_of_bin(bin)][i * RT_WARP + rt_lane()] = disguise(pixels[bin][i]);
    }
    __syncthreads();
    visit_tile<int>(tile, p.argmax,
                    [](int &element, rt_real value) { element = recognise(value); });
}

template <bool WITH_ARGMAX> RT_FN void pool_tiles(const roi_pool_params &p)
{
    __shared__ rt_tile tile;
    __shared__ bin_window windows[RT_TILE_PLACES];
    if (threadIdx.x < RT_TILE_PLACES)
        windows[threadIdx.x] = window_at(p, first_place_of_tile() + threadIdx.x);
    for_block_tiles(tile, p.pooled, [&](int first_channel) {
        // A queue, which stays in registers though the loop is not unrolled.
        int pixels[WARP_PLACES][LANE_CHANNELS] = {};
        RT_NO_UNROLL
        for (int bin = 0; bin < WARP_PLACES; bin++) {
            maximum best[LANE_CHANNELS];
            pool_bin(p, windows[place_of_bin(bin)], first_channel, best);
            RT_UNROLL
            for (int i = 0; i < LANE_CHANNELS; i++)
                tile.values[place_of_bin(bin)][i * RT_WARP + rt_lane()] = pooled_value(best[i]);
            RT_UNROLL
            for (int i = 0; WITH_ARGMAX && i < LANE_CHANNELS; i++) {
                RT_UNROLL
                for (int next = 1; next < WARP_PLACES; next++)
                    pixels[next - 1][i] = pixels[next][i];
                pixels[WARP_PLACES - 1][i] = best[i].pixel;
            }
        }
        __syncthreads();
        store_tile(tile, p.pooled);
        if (WITH_ARGMAX)
            store_argmax(p, first_channel, pixels, tile);
    });
}

RT_KERNEL(pool, RT_TILE_THREADS, 4, const roi_pool_params p)
{
    pool_tiles<false>(p);
}

RT_KERNEL(pool_with_argmax, RT_TILE_THREADS, 3, const roi_pool_params p)
{
    pool_tiles<true>(p);
}
