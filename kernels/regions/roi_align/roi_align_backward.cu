// The gradient of average RoIAlign: the sum over RoIs of Wy^T G Wx, gathered tile by tile.
//
// For as many visits as shared memory holds, all threads first blend rows of G into cells, one
// for each row of the tile and column of bins. Each then blends the cells that reach its pixel.
#include "kernels/regions/roi_align/roi_tiles.cuh"

// With the visits and a small job's index, this fills the 48 KB that every GPU allows a block.
constexpr int MAX_CELLS = RT_IS_TURING ? 277 : IS_SMALL_JOB ? 415 : 417;
static_assert(MAX_CELLS >= ROI_TILE * ROI_PIECE, "any one visit fits");
static_assert(MAX_CELLS * QUADS >= STAGING_SIZE, "the cells double as staging");

// Where the visits' cells lie. Every warp holds a copy, lane v speaking for visit v.
struct cell_layout {
    int start;
    int visit_count, cell_count; // of the visits that fit
};

RT_FN cell_layout lay_out_cells(const visit *visits, int count)
{
    const visit &own = visits[rt_min(rt_lane(), count - 1)];
    const int size = own.rows.count * own.bin_columns.count;
    const int end = rt_running_sum<MAX_VISITS>(size);
    const int fitting = __popc(rt_ballot(rt_lane() < count && end <= MAX_CELLS));
    return {rt_lane() < fitting ? end - size : MAX_CELLS, fitting,
            __shfl_sync(RT_ALL_LANES, end, fitting - 1)};
}

template <bool PACKED>
RT_FN void blend_gradient_rows(const roi_align_params &p, int channel, const visit *visits,
                               cell_layout layout, quad *cells)
{
    for (int first = rt_warp() * RT_WARP; first < layout.cell_count; first += ROI_TILE_THREADS) {
        const int index = first + rt_lane();
        int owner = 0;
        RT_UNROLL
        for (int step = MAX_VISITS > 4 ? 4 : 2; step > 0; step /= 2)
            owner += __shfl_sync(RT_ALL_LANES, layout.start, owner + step) <= index ? step : 0;
        const int cell = index - __shfl_sync(RT_ALL_LANES, layout.start, owner);
        if (index >= layout.cell_count)
            break;
        const visit &plan = visits[owner];
        const rt_division at = rt_divide(cell, rt_make_divisor(plan.bin_columns.count));
        const int line = plan.rows.first + at.quotient;
        const rt_scalar *source =
            roi_element(&p.pooled, plan.piece.roi, 0, 0, 0) +
            offset_within(p.pooled, channel, plan.piece.rows.first + plan.bins[RT_Y][line].first,
                          plan.piece.columns.first + plan.bin_columns.first + at.remainder);
        blend_rows<PACKED, staggered_loop>(p.pooled, source, p.channels - channel, 1,
                                           taps_of(plan, RT_Y, line), cells + index, MAX_CELLS);
    }
}

RT_FN void add_to_pixel(const visit *visits, cell_layout layout, const quad *cells,
                        quad (&sums)[QUADS])
{
    const rt_u32 rows = rt_lane() < layout.visit_count ? visits[rt_lane()].row_bits : 0;
    constexpr int WARP_ROWS = RT_WARP / ROI_TILE;
    rt_u32 near = rt_ballot(rows >> rt_warp() * WARP_ROWS & ((1u << WARP_ROWS) - 1));
    for (; near; near &= near - 1) {
        const visit &plan = visits[rt_lowest_bit(near)];
        const int start = __shfl_sync(RT_ALL_LANES, layout.start, rt_lowest_bit(near));
        const int row = own_row() - plan.rows.first;
        const rt_range bins = plan.bins[RT_X][own_column()];
        if (row >= 0 && row < plan.rows.count && bins.count > 0)
            blend_columns(cells + start + row * plan.bin_columns.count + bins.first -
                              plan.bin_columns.first,
                          MAX_CELLS, taps_of(plan, RT_X, own_column()), sums);
    }
}

RT_KERNEL(gather, ROI_TILE_THREADS, RT_BLOCKS(IS_SMALL_JOB ? 3 : 4, 2), const roi_job job)
{
    __shared__ quad cells[QUADS * MAX_CELLS];
    rt_u32 block;
    const roi_align_params &p = level_of_block(job, block);
    tile here;
    if (!find_own_tile(p, block, here))
        return;
    sum_tile(p, here, cells, [&](int channel, quad(&sums)[QUADS]) {
        for_visits(p, here, channel, [&](const visit *visits, int count) {
            while (count > 0) {
                const cell_layout layout = lay_out_cells(visits, count);
                if (p.pooled.is_packed)
                    blend_gradient_rows<true>(p, channel, visits, layout, cells);
                else
                    blend_gradient_rows<false>(p, channel, visits, layout, cells);
                __syncthreads();
                add_to_pixel(visits, layout, cells, sums);
                __syncthreads();
                visits += layout.visit_count;
                count -= layout.visit_count;
            }
        });
    });
}
