// Deformable convolution, as a product of the pixels' columns with the weights. The columns exist
// only in shared memory: while a block multiplies one step, it samples the next.
//
// The inner dimension takes a run of channels through all the taps before the next run. A tile's
// taps read much the same pixels, which so stay in the L1 cache.
#include "kernels/deformable/deform_conv/conv_points.cuh"
#include "kernels/deformable/deform_conv/tile_product.cuh"
#include "kernels/parts/pack.cuh"

// In a step a thread samples one vector for each of four pixels, two in each half.
constexpr int POINTS = 4, HALF = POINTS / 2;
constexpr int PIXEL_SPACING = CONV_THREADS / CONV_STEP_VECTORS;
static_assert(POINTS * PIXEL_SPACING == CONV_ROWS, "all the pixels");

// This thread's vector of the inner dimension, in one step. Past the end it is the group's first.
struct step_share {
    bool is_there;
    int first_point; // in the table
    int input_vector, weight_vector;
};

RT_FN step_share share_of_step(const conv_params &p, const tile_place &tile, int step)
{
    const int index =
        (tile.steps.first + step) * CONV_STEP_VECTORS + threadIdx.x % CONV_STEP_VECTORS;
    int run = index >> p.run_shift;
    const int tap = rt_take_small_digit(&run, p.taps);
    const int own = run << p.run_shift | (index & ((1 << p.run_shift) - 1));
    const bool is_there = own < vectors_per_tap(p);
    const int vector = is_there ? own : 0, input_vector = tile.group * vectors_per_tap(p) + vector;
    int offset_group = input_vector;
    rt_take_small_digit(&offset_group, p.offset_group_vectors);
    const int pixel = tile.first_row + threadIdx.x / CONV_STEP_VECTORS;
    return {is_there, (offset_group * p.taps.value + tap) * p.pixels + pixel, input_vector,
            tap * vectors_per_tap(p) + vector};
}

// Rows past the last pixel read on in the table, and their sums are dropped.
RT_FN rt_point load_point(const conv_params &p, const step_share &share, int i)
{
    return ((const rt_point *)p.points + share.first_point)[i * PIXEL_SPACING];
}

RT_FN int outputs_per_group(const conv_params &p)
{
    return p.output.segment;
}

template <typename Columns>
RT_FN void start_loading_weights(const conv_params &p, const tile_place &tile,
                                 const step_share &share, Columns &columns,
                                 filling<Columns> &coming)
{
    const rt_i64 pitch = p.taps.value * vectors_per_tap(p);
    const int first = tile.group * outputs_per_group(p) + tile.first_column;
    start_filling(columns, coming, p.weight.packed, first * pitch + share.weight_vector, pitch,
                  share.is_there ? outputs_per_group(p) - tile.first_column : 0);
}

// What is on its way: a point is loaded a turn before it is blended, and its pixels half a turn.
struct sample_queue {
    step_share share, next_share;
    rt_point points[POINTS];
    corners pixels[HALF];
};

template <typename Rows>
RT_FN void take_samples(const conv_params &p, sample_queue &queue, int half, Rows &rows)
{
    const int next_vector = half == 0 ? queue.share.input_vector : queue.next_share.input_vector;
    RT_UNROLL
    for (int i = 0; i < HALF; i++) {
        const int point = half * HALF + i;
        const rt_vector blended = blend(queue.pixels[i], queue.points[point]);
        own_target(rows, point) = queue.share.is_there ? blended : rt_vector{};
        queue.pixels[i] = load_corners(p, queue.points[(point + HALF) % POINTS].index, next_vector);
        queue.points[point] = load_point(p, queue.next_share, point);
    }
}

// Turn t fills step t and multiplies step t - 1, in halves that alternate. A large tile has its
// multiprocessor to itself, so of two warps that share a tensor core, one multiplies while the
// other samples. The branches also keep a compiler from putting the loads off until after the
// products.
template <typename Sums>
RT_FN void convolve_tile(const conv_params &p, const tile_place &tile, Sums &sums)
{
    using Stage = product_stage<Sums::COLUMNS, false, false>;
    Stage *stages = (Stage *)rt_dynamic_shared();
    const bool multiplies_first =
        Sums::COLUMNS == CONV_NARROW || !HAS_SHORT_SLICES || threadIdx.x < CONV_THREADS / 2;
    sample_queue queue;
    queue.share = share_of_step(p, tile, 0);
    RT_UNROLL
    for (int i = 0; i < POINTS; i++)
        queue.points[i] = load_point(p, queue.share, i);
    RT_UNROLL
    for (int i = 0; i < HALF; i++)
        queue.pixels[i] = load_corners(p, queue.points[i].index, queue.share.input_vector);

    RT_NO_UNROLL
    for (int turn = 0; turn <= tile.steps.count; turn++) {
        Stage &filled = stages[turn & 1], &copied = copies_of(stages, turn);
        const bool fills = turn < tile.steps.count;
        filling<typename Stage::Columns> weights = {};
        if (fills)
            start_loading_weights(p, tile, queue.share, copied.columns, weights);
        queue.next_share = share_of_step(p, tile, turn + 1);
        constexpr int SLICES = STEP_SLICES / 2;
        auto &rows = stages[~turn & 1].rows;
        auto &columns = copies_of(stages, ~turn).columns;
        if (turn > 0 && multiplies_first)
            multiply_slices<SLICES>(sums, rows, columns, 0);
        if (fills)
            take_samples(p, queue, 0, filled.rows);
        if (turn > 0)
            multiply_slices<SLICES>(sums, rows, columns, multiplies_first ? SLICES : 0);
        if (fills)
            take_samples(p, queue, 1, filled.rows);
        if (turn > 0 && !multiplies_first)
            multiply_slices<SLICES>(sums, rows, columns, SLICES);
        queue.share = queue.next_share;
        finish_filling([&] { put_in_place(copied.columns, weights); });
    }
    settle(sums);
}

// Partial sums are [parts, channels, pixels].
RT_FN rt_i64 partial_offset(const conv_params &p, int part, int channel, int pixel)
{
    return ((rt_i64)part * p.output.tensor.shape[1] + channel) * p.pixels + pixel;
}

// Where a tile's rows go, and what its columns add. It takes the place of the operands.
template <int COLUMNS> struct tile_targets {
    rt_i64 rows[CONV_ROWS];
    rt_real biases[COLUMNS];
};

template <typename Sums, typename Element, typename Convert>
RT_FN void store_rows(Sums &sums, const tile_targets<Sums::COLUMNS> &targets, int rows, int columns,
                      Element *result, rt_i64 stride, Convert convert)
{
    RT_UNROLL
    for (int i = 0; i < 2 * Sums::DOWN; i++) {
        if (own_row<Sums>(i) >= rows)
            break;
        Element *target =
            result + (targets.rows[own_row<Sums>(i)] + own_column_pair<Sums>(0) * stride);
        RT_UNROLL
        for (int j = 0; j < 2 * Sums::ACROSS; target += j++ % 2 ? 7 * stride : stride) {
            const int column = own_column_pair<Sums>(j / 2) + j % 2;
            const Element value = convert(sum_at(sums, i, j / 2, j % 2) + targets.biases[column]);
            if (column < columns)
                *target = value;
        }
    }
}

template <typename Sums>
RT_FN void store_sums(const conv_params &p, const tile_place &tile, Sums &sums)
{
    auto &targets = *(tile_targets<Sums::COLUMNS> *)rt_dynamic_shared();
    const bool is_partial = p.parts > 1;
    const int first_channel = tile.group * outputs_per_group(p) + tile.first_column;
    const int rows = p.pixels - tile.first_row, columns = outputs_per_group(p) - tile.first_column;
    const int own = threadIdx.x;
    if (own < rt_min(rows, CONV_ROWS))
        targets.rows[own] = is_partial
                                ? partial_offset(p, blockIdx.y, first_channel, tile.first_row + own)
                                : pixel_offset(&p.output.tensor.view,
                                               pixel_at(p, tile.first_row + own), first_channel);
    if (own < Sums::COLUMNS)
        targets.biases[own] =
            own < columns && blockIdx.y == 0 ? bias_of(&p, first_channel + own) : 0;
    __syncthreads();

    const rt_view &output = p.output.tensor.view;
    if (sizeof(rt_scalar) == sizeof(rt_real) || is_partial)
        store_rows(sums, targets, rows, columns,
                   (rt_real *)(is_partial ? p.partial_sums : output.data),
                   is_partial ? p.pixels : output.stride[1], [](rt_real value) { return value; });
    else
        store_rows(sums, targets, rows, columns, (rt_scalar *)output.data, output.stride[1],
                   [](rt_real value) { return rt_narrow(value); });
}

template <int COLUMNS> RT_FN void convolve(const conv_params &p)
{
    const tile_place tile = place_of_block(p, COLUMNS);
    tile_sums<COLUMNS> sums = {};
    if (tile.steps.count > 0)
        convolve_tile(p, tile, sums);
    store_sums(p, tile, sums);
}

RT_KERNEL(narrow, CONV_THREADS, PRODUCT_BLOCKS, const conv_params p)
{
    convolve<CONV_NARROW>(p);
}

#if RT_TYPE != RT_F64
RT_KERNEL(large, CONV_THREADS, 1, const conv_params p)
{
    convolve<LARGE_TILE>(p);
}
#endif

// A thread takes a few channels of one pixel.
RT_KERNEL(add_parts, CONV_THREADS, 4, const conv_params p)
{
    rt_i64 group = rt_thread_index();
    const int pixel = rt_take_digit(&group, p.pixel_radix), channels = p.output.tensor.shape[1];
    const int first = (int)group * CONV_SUMMED_CHANNELS;
    if (first >= channels)
        return;
    rt_real sums[CONV_SUMMED_CHANNELS] = {};
    for (int part = 0; part < p.parts; part++) {
        RT_UNROLL
        for (int i = 0; i < CONV_SUMMED_CHANNELS; i++)
            sums[i] += ((const rt_real *)p.partial_sums)[partial_offset(
                p, part, rt_min(first + i, channels - 1), pixel)];
    }
    const rt_view &output = p.output.tensor.view;
    rt_scalar *target = (rt_scalar *)output.data + pixel_offset(&output, pixel_at(p, pixel), first);
    RT_UNROLL
    for (int i = 0; i < CONV_SUMMED_CHANNELS; i++)
        if (first + i < channels)
            target[i * output.stride[1]] = rt_narrow(sums[i]);
}
