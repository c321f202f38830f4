// The five gradients of deformable convolution, in this order:
//
// 1. A product gives the gradient of the columns.
// 2. Each pixel of the input sums that over the points near it (cell_lists.h).
// 3. Each point samples the input. That gives the gradients of its offset and mask, and its part of
//    the columns, which it writes over their gradient.
// 4. A product of the columns gives the gradient of the weights.
#include "kernels/deformable/deform_conv/conv_packing.cuh"
#include "kernels/deformable/deform_conv/conv_products.cuh"
#include "kernels/deformable/deform_conv/pixel_sums.cuh"
#include "kernels/parts/unpack.cuh"

using list_params = conv_params;

// Each offset group has cells of its own.
RT_FN rt_point point_to_list(const conv_params &p, int number)
{
    rt_point point = ((const rt_point *)p.points)[number];
    int offset_group = number;
    rt_take_small_digit(&offset_group, p.pixel_radix);
    rt_take_small_digit(&offset_group, p.taps);
    point.index += point.index ? (int)(offset_group * p.input.places) : 0;
    return point;
}

#include "kernels/parts/cell_lists.cuh"

RT_KERNEL(count_points, CONV_THREADS, 4, const conv_params p)
{
    const int number = (int)rt_thread_index();
    if (number < p.lists.points)
        count_point(p.lists, point_to_list(p, number).index);
}

RT_KERNEL(list_points, CONV_THREADS, 4, const conv_params p)
{
    const int number = (int)rt_thread_index();
    const rt_point point = number < p.lists.points ? point_to_list(p, number) : rt_point{};
    if (point.index)
        fill_slot(p.lists, claim_slot(p.lists, point.index), number, point);
}

RT_FN rt_vector *columns_at(const conv_params &p, int pixel_and_tap, int vector)
{
    return (rt_vector *)p.columns + ((rt_i64)pixel_and_tap * input_vectors(p) + vector);
}

RT_FN int pixel_and_tap_of(const conv_params &p, int number)
{
    const int pixel = rt_take_small_digit(&number, p.pixel_radix);
    return pixel * p.taps.value + rt_take_small_digit(&number, p.taps);
}

// A warp to a place of the packed input, and to an offset group. The last places come first, since
// their columns are still in the cache.
RT_KERNEL(input_gradient, CONV_THREADS, 4, const conv_params p)
{
    const int pitch = p.input.columns.value, vectors = p.offset_group_vectors.value;
    const rt_i64 place = p.input.places - 1 - rt_thread_index() / RT_WARP;
    // The first places are of the frame.
    if (place <= pitch)
        return;
    const auto pixel_and_tap = [&](int number) { return pixel_and_tap_of(p, number); };
    for (int group = blockIdx.y; group < p.offset_groups; group += gridDim.y) {
        const rt_range *lists = p.lists.lists + (group * p.input.places + place);
        const pixel_lists around = {{lists[0], lists[-1], lists[-pitch], lists[-pitch - 1]}};
        for (int first = 0; first < vectors; first += CONV_LANE_VECTORS * p.team_width) {
            const int own = first + (rt_lane() & (p.team_width - 1));
            const auto vector = [&](int v) {
                return group * vectors + rt_min(own + v * p.team_width, vectors - 1);
            };
            const pixel_sums sums =
                sum_for_pixel(p.lists, around, p.team_width, pixel_and_tap,
                              [&](int source, int v) { return *columns_at(p, source, vector(v)); });
            RT_UNROLL
            for (int v = 0; v < CONV_LANE_VECTORS; v++)
                if (own + v * p.team_width < vectors && rt_lane() < p.team_width)
                    ((rt_reals *)p.input_sums)[place * input_vectors(p) + vector(v)] = sums.at[v];
        }
    }
}

// For a few channels, which would leave that warp idle. Four lanes take one vector of a place, each
// from one of the lists around it.
RT_KERNEL(input_gradient_by_corners, CONV_THREADS, 4, const conv_params p)
{
    const int pitch = p.input.columns.value, corner = threadIdx.x % 4;
    const rt_i64 place = rt_thread_index() / 4, cell = place - corner / 2 * pitch - corner % 2;
    const bool is_there = place > pitch && place < p.input.places;
    for (int vector = blockIdx.y; vector < input_vectors(p); vector += gridDim.y) {
        int group = vector;
        rt_take_small_digit(&group, p.offset_group_vectors);
        const rt_range list = is_there ? p.lists.lists[group * p.input.places + cell] : rt_range{};
        rt_reals sums = {};
        RT_UNROLL_BY(2)
        for (int i = 0; i < list.count; i++) {
            const rt_point entry = ((const rt_point *)p.lists.entries)[list.first + i];
            const rt_vector grad = *columns_at(p, pixel_and_tap_of(p, entry.index), vector);
            const rt_real weight = rt_corner_weight(entry, corner);
            rt_add_scaled(sums, weight, rt_widen_vector(weight != 0 ? grad : rt_vector{}));
        }
        RT_UNROLL
        for (int i = 0; i < RT_VECTOR; i++)
            sums.at[i] = rt_team_sum(sums.at[i], 4);
        if (is_there && corner == 0)
            ((rt_reals *)p.input_sums)[place * input_vectors(p) + vector] = sums;
    }
}

RT_FN rt_point_gradient sample_point(const conv_params &p, int pixel, int slot)
{
    int group = slot;
    const int pixel_and_tap = pixel * p.taps.value + rt_take_small_digit(&group, p.taps);
    const int vectors = input_vectors(p) ? p.offset_group_vectors.value : 0,
              first = group * vectors;
    const rt_point point = point_at(p, slot, pixel);
    rt_real dots[4] = {};
    RT_NO_UNROLL
    for (int vector = first + rt_lane() % p.team_width; vector < first + vectors;
         vector += p.team_width) {
        rt_vector *column = columns_at(p, pixel_and_tap, vector);
        const corners pixels = load_corners(p, point.index, vector);
        const rt_reals grad = rt_widen_vector(p.has_column_gradient ? *column : rt_vector{});
        RT_UNROLL
        for (int corner = 0; corner < 4; corner++)
            dots[corner] += rt_dot(grad, rt_widen_vector(pixels.at[corner]));
        if (p.weight_sums)
            *column = blend(pixels, point);
    }
    return rt_differentiate_point(point, dots);
}

// A team's loads alone would keep too few bytes on their way from memory.
RT_FN void prefetch_slot(const conv_params &p, int pixel, int slot)
{
    constexpr int LINE_VECTORS = 8;
    const int vectors = p.offset_group_vectors.value, own = rt_lane() % p.team_width * LINE_VECTORS;
    if (!p.has_column_gradient || vectors <= LINE_VECTORS || own >= vectors || pixel >= p.pixels ||
        slot >= p.offset_groups * p.taps.value)
        return;
    const int pixel_and_tap = pixel * p.taps.value + rt_take_small_digit(&slot, p.taps);
    rt_prefetch(columns_at(p, pixel_and_tap, slot * vectors + own));
}

// A team to a pixel, for some of its slots.
RT_KERNEL(sample, CONV_THREADS, 3, const conv_params p)
{
    const int width = p.team_width,
              pixel = blockIdx.x * (CONV_THREADS / width) + threadIdx.x / width;
    prefetch_slot(p, pixel, blockIdx.y);
    const conv_pixel place = pixel_at(p, pixel);
    for (int slot = blockIdx.y; slot < p.offset_groups * p.taps.value; slot += gridDim.y) {
        prefetch_slot(p, pixel, slot + gridDim.y);
        const rt_point_gradient own =
            pixel < p.pixels ? sample_point(p, pixel, slot) : rt_point_gradient{};
        const rt_point_gradient sums = {rt_team_sum(own.by_y, width), rt_team_sum(own.by_x, width),
                                        rt_team_sum(own.by_scale, width)};
        if (pixel < p.pixels && threadIdx.x % width == 0)
            store_point_gradient(&p, place, slot, sums);
    }
}

RT_KERNEL(add_parts, CONV_THREADS, 4, const conv_params p)
{
    const rt_i64 at = rt_thread_index(), size = rt_packed_elements(&p.weight);
    if (at >= size)
        return;
    rt_real *total = (rt_real *)p.weight_sums + at, sum = p.is_first_batch ? 0 : *total;
    RT_UNROLL_BY(8)
    for (int part = 0; part < p.parts; part++)
        sum += ((const rt_real *)p.partial_sums)[part * size + at];
    *total = sum;
}

// A block takes 32 channels in one part of the pixels.
RT_KERNEL(sum_bias_parts, CONV_THREADS, 4, const conv_params p)
{
    constexpr int WARPS = CONV_THREADS / RT_WARP;
    __shared__ rt_real by_warp[WARPS][RT_WARP];
    const int channel = blockIdx.x * RT_WARP + rt_lane(), channels = p.output.channels;
    const rt_scalar *grad = (const rt_scalar *)p.output.packed;
    rt_real sum = 0;
    RT_UNROLL_BY(8)
    for (int pixel = blockIdx.y * WARPS + rt_warp(); pixel < p.pixels;
         pixel += CONV_BIAS_PARTS * WARPS)
        sum += rt_widen(grad[(rt_i64)pixel * channels + rt_min(channel, channels - 1)]);
    by_warp[rt_warp()][rt_lane()] = sum;
    __syncthreads();
    if (rt_warp() != 0 || channel >= channels)
        return;
    for (int warp = 1; warp < WARPS; warp++)
        sum += by_warp[warp][rt_lane()];
    rt_real *total = (rt_real *)p.bias_sums + ((rt_i64)channel * CONV_BIAS_PARTS + blockIdx.y);
    *total = p.is_first_batch ? sum : *total + sum;
}

// A warp to a channel.
RT_KERNEL(bias_gradient, CONV_THREADS, 4, const conv_params p)
{
    const int channel = (int)(rt_thread_index() / RT_WARP), outputs = p.output.segment;
    if (channel >= p.output.tensor.shape[1])
        return;
    const rt_i64 packed = channel / outputs * p.output.padded_segment.value + channel % outputs;
    rt_real sum = 0;
    for (int part = rt_lane(); part < CONV_BIAS_PARTS; part += RT_WARP)
        sum += ((const rt_real *)p.bias_sums)[packed * CONV_BIAS_PARTS + part];
    sum = rt_team_sum(sum, RT_WARP);
    if (rt_lane() == 0)
        rt_store_real(&p.grad_bias, channel * p.grad_bias.stride[0], sum);
}
