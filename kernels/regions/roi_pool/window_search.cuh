// Finds a bin's window, and its maxima in some channels.
#ifndef WINDOW_SEARCH_CUH
#define WINDOW_SEARCH_CUH

#include "kernels/parts/tile.cuh"
#include "kernels/regions/roi_pool/roi_pool_windows.h"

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
template <int CHANNELS, typename Read>
RT_FN void search_window(bin_window window, int width, maximum (&best)[CHANNELS], Read read)
{
    constexpr int AT_ONCE = CHANNELS == 1 ? 8 : 4;
    RT_NO_UNROLL
    for (int pixel = window.last_pixel, left_in_row = window.columns;
         pixel >= window.first_pixel;) {
        rt_scalar values[AT_ONCE][CHANNELS];
        int pixels[AT_ONCE];
        RT_UNROLL
        for (int j = 0; j < AT_ONCE; j++) {
            pixels[j] = rt_max(pixel, window.first_pixel);
            RT_UNROLL
            for (int i = 0; i < CHANNELS; i++)
                values[j][i] = read(pixels[j], i);
            pixel -= left_in_row > 1 ? 1 : width - window.columns + 1;
            left_in_row = left_in_row > 1 ? left_in_row - 1 : window.columns;
        }
        RT_UNROLL
        for (int j = 0; j < AT_ONCE; j++) {
            RT_UNROLL
            for (int i = 0; i < CHANNELS; i++)
                compete(&best[i], rt_widen(values[j][i]), pixels[j]);
        }
    }
}

#endif
