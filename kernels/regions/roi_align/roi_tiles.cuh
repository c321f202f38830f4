// The frame of both backward passes. A block owns a tile of the map in a group of channels, a pixel
// to a thread, and visits the pieces that touch it in their order. So there are no atomics and no
// zero fill, sums stay in registers, and gradients repeat bit for bit. roi_crowds.cuh splits
// a tile that has many.
#ifndef ROI_TILES_CUH
#define ROI_TILES_CUH

#include "kernels/regions/roi_align/roi_crowds.cuh"

static_assert(ROI_TILE == ROI_PIECE, "a planning lane takes first a bin, then a line of pixels");

static_assert(MAX_VISITS * RT_WARP <= ROI_TILE_THREADS, "enough warps");

// Of this thread's pixel, within the tile.
RT_FN int own_row()
{
    return threadIdx.x / ROI_TILE;
}

RT_FN int own_column()
{
    return threadIdx.x % ROI_TILE;
}

// How one piece meets the tile. A line is a row or a column of its pixels.
struct visit {
    rt_real weights[2][ROI_PIECE][ROI_TILE + 1]; // [axis][bin][line], padded against bank conflicts
    rt_range bins[2][ROI_TILE];                  // that reach each line
    roi_piece piece;
    rt_range rows;        // the lines that any bin reaches
    rt_range bin_columns; // the bins that reach any line
    rt_u32 row_bits;      // a bit for each of `rows` that a bin reaches
};

RT_FN tap_weights taps_of(const visit &plan, int axis, int line)
{
    const rt_range bins = plan.bins[axis][line];
    return {&plan.weights[axis][bins.first][line], ROI_TILE + 1, bins.count};
}

// Starts the rows of bins that a visit will read on their way, a cache line at a time.
RT_FN void prefetch_gradient(const roi_align_params &p, roi_piece piece, rt_range rows, int channel)
{
    channel += rt_lane() % GROUP;
    if (channel >= p.channels)
        return;
    const rt_scalar *first = roi_element(&p.pooled, piece.roi, channel,
                                         piece.rows.first + rows.first, piece.columns.first);
    RT_NO_UNROLL
    for (int row = rt_lane() / GROUP * p.rows_per_cache_line; row < rows.count;
         row += RT_WARP / GROUP * p.rows_per_cache_line)
        rt_prefetch(first + row * p.pooled.view.stride[2]);
}

// By one warp.
RT_FN void plan_visit(const roi_align_params &p, tile here, int channel, int piece_index,
                      visit &plan)
{
    const roi_piece piece = piece_at(p, piece_index);
    const planning_lane lane = plan_share(p, piece);
    // Stored now, it leaves its registers to the weights.
    if (rt_lane() == 0)
        plan.piece = piece;
    const int axis = lane.axis_index;
    const rt_range lines = {(axis == RT_X ? here.column : here.row) * ROI_TILE, ROI_TILE};
    if (lane.place < lane.bins.count)
        roi_bin_weights(lane.axis, lane.bins.first + lane.place, lines,
                        plan.weights[axis][lane.place]);
    __syncwarp();

    rt_u32 bins = 0;
    RT_UNROLL
    for (int bin = 0; bin < ROI_PIECE; bin++)
        if (bin < lane.bins.count && plan.weights[axis][bin][lane.place] != 0)
            bins |= 1u << bin;
    plan.bins[axis][lane.place] = range_of_bits(bins);
    const rt_u32 rows = rt_ballot(bins != 0) & ((1u << ROI_TILE) - 1);
    for (int distance = ROI_TILE / 2; distance > 0; distance /= 2)
        bins |= __shfl_xor_sync(RT_ALL_LANES, bins, distance);
    const rt_range bin_rows = range_of_bits(__shfl_sync(RT_ALL_LANES, bins, 0));
    RT_NO_UNROLL
    for (int group = 0; group < here.groups; group++)
        prefetch_gradient(p, plan.piece, bin_rows, channel + group * GROUP);
    if (rt_lane() == RT_WARP - 1) {
        plan.row_bits = rows;
        plan.rows = range_of_bits(bins ? rows : 0);
        plan.bin_columns = range_of_bits(bins);
    }
}

// Of the pieces that a warp holds, a word to a lane, the one that has `nth` before it.
RT_FN int nth_piece(word_share held, rt_u32 word, int set_up_to_here, int nth)
{
    const int holder = rt_lowest_bit(rt_ballot(set_up_to_here > nth));
    const rt_u32 bits = __shfl_sync(RT_ALL_LANES, word, holder);
    const int within = nth - __shfl_sync(RT_ALL_LANES, set_up_to_here - __popc(word), holder);
    const bool is_it = (bits >> rt_lane() & 1) && __popc(bits & rt_lanes_below()) == within;
    return (held.first + holder * held.spacing) * RT_WARP + rt_lowest_bit(rt_ballot(is_it));
}

// A block that takes several groups keeps the first one's plans.
RT_FN bool is_planned(tile here, int channel)
{
    return (rt_u32)channel / GROUP & (here.groups - 1);
}

// Calls take(visits, count) in every thread, for all the pieces that touch the tile. `take` must
// end with a barrier. Every warp reads the index for itself, which saves another.
template <typename Take>
RT_FN void for_visits(const roi_align_params &p, tile here, int channel, Take take)
{
    __shared__ visit visits[MAX_VISITS];
    for (word_share words = own_words(p, here); words.first < p.words_per_row;
         words.first += RT_WARP * words.spacing) {
        const int word = words.first + rt_lane() * words.spacing;
        const rt_u32 touching = word < p.words_per_row ? pieces_touching(p, here, word) : 0;
        if (!rt_ballot(touching != 0))
            continue;
        const int up_to_here = rt_running_sum<RT_WARP>(__popc(touching));
        const int total = __shfl_sync(RT_ALL_LANES, up_to_here, RT_WARP - 1);
        for (int done = 0; done < total; done += MAX_VISITS) {
            const int count = rt_min(total - done, MAX_VISITS);
            if (rt_warp() < count && !is_planned(here, channel))
                plan_visit(p, here, channel,
                           nth_piece(words, touching, up_to_here, done + rt_warp()),
                           visits[rt_warp()]);
            __syncthreads();
            take(visits, count);
        }
    }
}

constexpr int STAGING_SIZE = QUADS * (ROI_TILE_THREADS + 2);

// Where channels are adjacent, the sums pass through `staging` so that stores fill their sectors.
RT_FN void store_tile(const roi_align_params &p, tile here, int channel, const quad (&sums)[QUADS],
                      quad *staging)
{
    const int top = here.row * ROI_TILE, left = here.column * ROI_TILE;
    const int rows = p.map.size[RT_Y] - top, columns = p.map.size[RT_X] - left;
    if (!p.map.is_packed) {
        if (own_row() < rows && own_column() < columns)
            store_strided(
                p.map,
                roi_element(&p.map, here.image, channel, top + own_row(), left + own_column()),
                p.channels - channel, sums);
        return;
    }
    constexpr int QUAD_STRIDE = STAGING_SIZE / QUADS;
    RT_UNROLL
    for (int q = 0; q < QUADS; q++)
        staging[q * QUAD_STRIDE + threadIdx.x] = sums[q];
    __syncthreads();
    RT_UNROLL
    for (int step = 0; step < QUADS; step++) {
        const int index = step * ROI_TILE_THREADS + threadIdx.x;
        const int q = index % QUADS, pixel = index / QUADS;
        const int row = pixel / ROI_TILE, column = pixel % ROI_TILE;
        if (row < rows && column < columns)
            store_packed(roi_element(&p.map, here.image, channel + 4 * q, top + row, left + column),
                         staging[q * QUAD_STRIDE + pixel]);
    }
    __syncthreads();
}

// Calls add(first channel, sums) for each of the block's shares of the channels, and stores the
// sums.
template <typename Add>
RT_FN void sum_tile(const roi_align_params &p, tile here, quad *staging, Add add)
{
    prepare_index(p, here);
    const rt_i64 step = p.adjacent_groups.value * GROUP;
    for (rt_i64 first = blockIdx.y * step + here.group * GROUP; first < p.channels;) {
        quad sums[QUADS] = {};
        add((int)first, sums);
        if (here.helper < 0 || join_team(p, here, (int)first / GROUP, sums, *(int *)staging))
            store_tile(p, here, (int)first, sums, staging);
        const int channels = here.groups * GROUP;
        first += GROUP;
        if (((int)first & (channels - 1)) == 0)
            first += gridDim.y * step - channels;
    }
}

#endif
