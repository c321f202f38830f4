// Deformable convolution, as a product of the pixels' columns with the weights. The columns exist
// only in shared memory: while a block multiplies one step, it samples the next.
//
// The inner dimension takes a run of channels through all the taps before the next run. A tile's
// taps read much the same pixels, which so stay in the L1 cache.
#include "kernels/deformable/deform_conv/conv_output.cuh"
#include "kernels/deformable/deform_conv/conv_packing.cuh"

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

#if RTDET_TIER == 90
// The product of a step runs by itself while all warps sample the next. It needs no registers for
// operands, so all of a thread's pixels can be on their way at once.
RT_FN void convolve_tile(const conv_params &p, const tile_place &tile, tile_sums<CONV_WIDE> &sums)
{
    using Stage = product_stage<CONV_WIDE, false, false>;
    Stage::Rows *rows = (Stage::Rows *)wgmma_memory();
    Stage::Columns *weights = (Stage::Columns *)(rows + 2);
    step_share share = share_of_step(p, tile, 0);
    rt_point points[POINTS];
    corners pixels[POINTS];
    const auto load_pixels = [&] {
        RT_UNROLL
        for (int i = 0; i < POINTS; i++)
            pixels[i] = load_corners(p, points[i].index, share.input_vector);
    };
    const auto load_weights = [&](rt_u32 step) {
        filling<Stage::Columns> unused;
        start_loading_weights(p, tile, share, weights[step % CONV_WGMMA_STEPS], unused);
    };
    const auto fill = [&](int step) {
        const bool is_there = share.is_there;
        share = share_of_step(p, tile, step + 1);
        RT_UNROLL
        for (int i = 0; i < POINTS; i++) {
            const rt_point point = points[i];
            points[i] = load_point(p, share, i);
            const rt_vector blended = blend(pixels[i], point);
            own_target(rows[step & 1], i) = is_there ? blended : rt_vector{};
        }
        // This waits for every load in flight, so the next ones come after it.
        hand_to_wgmma<0>();
        load_pixels();
        if (step + 1 < tile.steps.count)
            load_weights(step + 1);
    };
    RT_UNROLL
    for (int i = 0; i < POINTS; i++)
        points[i] = load_point(p, share, i);
    load_weights(0);
    load_pixels();
    fill(0);
    __syncthreads();
    RT_NO_UNROLL
    for (int step = 0; step < tile.steps.count; step++) {
        start_step(sums, rows[step & 1], weights[(rt_u32)step % CONV_WGMMA_STEPS]);
        if (step + 1 < tile.steps.count)
            fill(step + 1);
        finish_step(sums);
        __syncthreads();
    }
}
#endif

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
