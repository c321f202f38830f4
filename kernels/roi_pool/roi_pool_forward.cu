// RoIPool. A block pools a tile of bins and channels. A warp takes its bins in turn, with its lanes
// across the channels: so they all walk the same window, and read adjacent elements.
#include "kernels/common/pack.cuh"
#include "kernels/roi_pool/roi_pool_windows.h"

struct alignas(16) bin_window {
    int image, first_pixel, last_pixel, columns; // the last is below the first if there are none
};

RT_FN bin_window window_at(const roi_pool_params &p, rt_i64 place)
{
    if (place >= p.pooled.places)
        return {0, 0, -1, 0};
    const int column = rt_take_digit(&place, p.pooled.columns);
    const int row = rt_take_digit(&place, p.pooled.rows);
    const int image = roi_image(&p.rois, place, p.map.shape[0]);
    const rt_range rows = window_of(&p, place, RT_Y, row, 1);
    const rt_range columns = window_of(&p, place, RT_X, column, 1);
    if (image < 0 || rows.count <= 0 || columns.count <= 0)
        return {0, 0, -1, 0};
    const int width = p.map.shape[3], first = rows.first * width + columns.first;
    return {image, first, first + (rows.count - 1) * width + columns.count - 1, columns.count};
}

// Reads some pixels at a time, so as to have many loads in flight. Past the window's start it
// repeats the first pixel. A lane's channel i is at read(pixel, i).
template <typename Read>
RT_FN void search_window(bin_window window, int width, maximum (&best)[LANE_CHANNELS], Read read)
{
    constexpr int AT_ONCE = 4;
    RT_NO_UNROLL
    for (int pixel = window.last_pixel, left_in_row = window.columns;
         pixel >= window.first_pixel;) {
        rt_scalar values[AT_ONCE][LANE_CHANNELS];
        int pixels[AT_ONCE];
        RT_UNROLL
        for (int j = 0; j < AT_ONCE; j++) {
            pixels[j] = rt_max(pixel, window.first_pixel);
            RT_UNROLL
            for (int i = 0; i < LANE_CHANNELS; i++)
                values[j][i] = read(pixels[j], i);
            pixel -= left_in_row > 1 ? 1 : width - window.columns + 1;
            left_in_row = left_in_row > 1 ? left_in_row - 1 : window.columns;
        }
        RT_UNROLL
        for (int j = 0; j < AT_ONCE; j++) {
            RT_UNROLL
            for (int i = 0; i < LANE_CHANNELS; i++)
                compete(&best[i], rt_widen(values[j][i]), pixels[j]);
        }
    }
}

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
