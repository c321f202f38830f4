// The gradient of average RoIAlign in a few channels. Tiles would be too few to hide the
// pieces that each visits in turn. So a block takes a piece, and adds once to each pixel that it
// reaches, a window of the map at a time.
#include "kernels/parts/float_sums.cuh"
#include "kernels/regions/roi_align/roi_blend.cuh"

constexpr int WINDOW = ROI_FEW_THREADS / 2;

// How the piece meets a window. A line is a row or a column of its pixels.
struct window_plan {
    quad grads[ROI_PIECE][ROI_PIECE];
    rt_real weights[2][ROI_PIECE][WINDOW + 1]; // [axis][bin][line], padded against bank conflicts
    rt_range bins[2][WINDOW];                  // that reach each line
};

RT_FN void stage_grads(const roi_align_params &p, roi_piece piece, int channel, window_plan &plan)
{
    RT_UNROLL
    for (int first = 0; first < ROI_PIECE * ROI_PIECE; first += ROI_FEW_THREADS) {
        const int row = (first + threadIdx.x) / ROI_PIECE, column = threadIdx.x % ROI_PIECE;
        const bool is_there = row < piece.rows.count && column < piece.columns.count;
        quad grad = {};
        RT_UNROLL
        for (int c = 0; c < ROI_ATOMIC_CHANNELS; c++)
            if (is_there && channel + c < p.channels)
                grad.channel[c] =
                    rt_widen(*roi_element(&p.pooled, piece.roi, channel + c, piece.rows.first + row,
                                          piece.columns.first + column));
        plan.grads[row][column] = grad;
    }
}

RT_FN void plan_window(roi_geometry geometry, roi_piece piece, rt_range rows, rt_range columns,
                       window_plan &plan)
{
    const int axis = threadIdx.x / WINDOW, place = threadIdx.x % WINDOW;
    const rt_range bins = axis == RT_X ? piece.columns : piece.rows,
                   lines = axis == RT_X ? columns : rows;
    if (place < bins.count)
        roi_bin_weights(axis == RT_X ? geometry.x : geometry.y, bins.first + place, lines,
                        plan.weights[axis][place]);
    __syncthreads();
    rt_u32 reaching = 0;
    RT_UNROLL
    for (int bin = 0; bin < ROI_PIECE; bin++)
        if (place < lines.count && bin < bins.count && plan.weights[axis][bin][place] != 0)
            reaching |= 1u << bin;
    plan.bins[axis][place] = range_of_bits(reaching);
    __syncthreads();
}

RT_FN quad gradient_of_pixel(const window_plan &plan, int row, int column)
{
    const rt_range ys = plan.bins[RT_Y][row], xs = plan.bins[RT_X][column];
    quad sum = {};
    RT_NO_UNROLL
    for (int i = ys.first; i < ys.first + ys.count; i++) {
        const rt_real row_weight = plan.weights[RT_Y][i][row];
        RT_UNROLL_BY(2)
        for (int j = xs.first; j < xs.first + xs.count; j++) {
            const rt_real weight = row_weight * plan.weights[RT_X][j][column];
            const quad grad = plan.grads[i][j];
            RT_UNROLL
            for (int c = 0; c < ROI_ATOMIC_CHANNELS; c++)
                sum.channel[c] += weight * grad.channel[c];
        }
    }
    return sum;
}

RT_FN rt_range window_of(rt_range pixels, int place)
{
    return {pixels.first + place * WINDOW, rt_min(pixels.count - place * WINDOW, WINDOW)};
}

// The blocks of one piece share its windows.
RT_KERNEL(scatter, ROI_FEW_THREADS, 8, const roi_align_params p)
{
    __shared__ window_plan plan;
    int index = blockIdx.x;
    const int channel = rt_take_small_digit(&index, p.channel_quads) * ROI_ATOMIC_CHANNELS;
    const roi_piece piece = piece_at(p, index);
    const roi_geometry geometry = roi_geometry_of(&p, piece.roi);
    if (geometry.image < 0)
        return;
    const rt_range all_rows = roi_pixels_of(geometry.y, piece.rows.first, piece.rows.count),
                   all_columns =
                       roi_pixels_of(geometry.x, piece.columns.first, piece.columns.count);
    const int across = ((rt_u32)all_columns.count + WINDOW - 1) / WINDOW,
              windows = ((rt_u32)all_rows.count + WINDOW - 1) / WINDOW * across;
    if ((int)blockIdx.y >= windows)
        return;
    stage_grads(p, piece, channel, plan);
    RT_NO_UNROLL
    for (int window = blockIdx.y; window < windows; window += gridDim.y) {
        const rt_range rows = window_of(all_rows, window / across),
                       columns = window_of(all_columns, window % across);
        plan_window(geometry, piece, rows, columns, plan);
        const rt_divisor width = rt_make_divisor(columns.count);
        RT_NO_UNROLL
        for (int place = threadIdx.x; place < rows.count * columns.count;
             place += ROI_FEW_THREADS) {
            const rt_division at = rt_divide(place, width);
            const quad sum = gradient_of_pixel(plan, at.quotient, at.remainder);
            float *pixel = rt_sum_at(p.sums, geometry.image, channel, rows.first + at.quotient,
                                     columns.first + at.remainder);
            RT_UNROLL
            for (int c = 0; c < ROI_ATOMIC_CHANNELS; c++)
                if (channel + c < p.channels && sum.channel[c] != 0)
                    rt_add_to_global(pixel + c * p.sums.stride[1], sum.channel[c]);
        }
        __syncthreads();
    }
}
