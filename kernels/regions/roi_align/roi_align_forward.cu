// Average RoIAlign, as output = Wy X Wx^T with two small banded matrices.
//
// A block takes one piece of an RoI and some channels. Its first warp builds the matrices. Then,
// for as many channels and rows of bins as shared memory holds, all threads blend the map's rows
// (reading whole runs of the window), and then the columns of the result (writing whole runs of
// the output).
#include "kernels/regions/roi_align/roi_blend.cuh"
#include "kernels/regions/roi_align/roi_direct.cuh"

constexpr int MAX_WEIGHTS = 512;
constexpr int MAX_QUADS = (RT_IS_TURING ? 27 : 32) * 1024 / sizeof(quad);

struct axis_plan {
    rt_real weights[MAX_WEIGHTS]; // `span` for each bin
    rt_range pixels[ROI_PIECE];   // of each bin
    rt_range window;              // the pixels of all the bins
    int span;
};

struct piece_plan {
    axis_plan axes[2];
    roi_piece piece; // kept here, it leaves its registers to the loads
    int image;
    bool is_separable;
};

RT_FN rt_range intersect(rt_range a, rt_range b)
{
    const int first = rt_max(a.first, b.first);
    const int count = rt_min(a.first + a.count, b.first + b.count) - first;
    return count > 0 ? rt_range{first, count} : rt_range{b.first, 0};
}

// Whether blending suits the axis. It does not if few samples are spread over many columns.
RT_FN bool suits_blending(const planning_lane &lane, rt_range window, int span)
{
    if (window.count == 0 || lane.bins.count * span > MAX_WEIGHTS)
        return false;
    return lane.axis_index == RT_Y || ((window.count | 1) * QUADS <= MAX_QUADS &&
                                       rt_abs(lane.axis.bin_size) <= 6 * lane.axis.samples);
}

RT_FN void make_plan(const roi_align_params &p, roi_piece piece, piece_plan &plan)
{
    const planning_lane lane = plan_share(p, piece);
    const int image = roi_image(&p.rois, piece.roi, p.images);
    const bool is_valid = image >= 0 && lane.axis.samples > 0;
    const rt_range window =
        is_valid ? roi_pixels_of(lane.axis, lane.bins.first, lane.bins.count) : rt_range{0, 0};
    const int span =
        is_valid ? (int)rt_lesser(rt_abs(lane.axis.bin_size) + 3, (rt_real)window.count) : 0;
    const bool is_separable = rt_ballot(suits_blending(lane, window, span)) == RT_ALL_LANES;
    if (rt_lane() == 0) {
        plan.piece = piece;
        plan.image = image;
        plan.is_separable = is_separable;
    }
    if (!is_separable || lane.place >= lane.bins.count)
        return;

    axis_plan &axis = plan.axes[lane.axis_index];
    const int bin = lane.bins.first + lane.place;
    rt_range pixels = intersect(roi_pixels_of(lane.axis, bin, 1), window);
    pixels.count = rt_min(pixels.count, span);
    roi_bin_weights(lane.axis, bin, pixels, axis.weights + lane.place * span);
    axis.pixels[lane.place] = pixels;
    if (lane.place == 0) {
        axis.window = window;
        axis.span = span;
    }
}

RT_FN tap_weights taps_of(const axis_plan &axis, int bin)
{
    return {axis.weights + bin * axis.span, 1, axis.pixels[bin].count};
}

// What shared memory holds at one time: [groups * QUADS][rows of bins][window's columns].
struct pass {
    int channel, groups;
    rt_range rows;
    int quad_stride; // odd, which spreads the groups over the banks
};

// The quads of a pass that make up one thread's group. In a packed tensor the groups interleave,
// so that neighbouring threads touch neighbouring quads.
struct quad_share {
    int first, spacing;
};

template <bool PACKED> RT_FN quad_share share_of(pass part, int group)
{
    return PACKED ? quad_share{group, part.groups} : quad_share{group * QUADS, 1};
}

template <bool PACKED>
RT_FN void blend_map_rows(const roi_align_params &p, const piece_plan &plan, pass part, quad *cells)
{
    const axis_plan &y = plan.axes[RT_Y];
    const rt_range window = plan.axes[RT_X].window;
    const rt_divisor width = rt_make_divisor(window.count);
    const int cell_count = part.rows.count * window.count;
    const item_order order = order_for(PACKED, part.groups, cell_count);
    const rt_scalar *corner = roi_element(&p.map, plan.image, part.channel, 0, window.first);
    for (int index = threadIdx.x; index < part.groups * cell_count; index += ROI_FORWARD_THREADS) {
        const work_item item = item_at(order, index);
        const rt_division at = rt_divide(item.cell, width);
        const int row = part.rows.first + at.quotient;
        const quad_share share = share_of<PACKED>(part, item.group);
        const rt_scalar *source =
            corner + offset_within(p.map, 4 * share.first, y.pixels[row].first, at.remainder);
        blend_rows<PACKED, plain_loop>(p.map, source, p.channels - part.channel - 4 * share.first,
                                       share.spacing, taps_of(y, row),
                                       cells + share.first * part.quad_stride + item.cell,
                                       share.spacing * part.quad_stride);
    }
}

template <bool PACKED>
RT_FN void write_bins(const roi_align_params &p, roi_piece piece, const axis_plan &x, pass part,
                      const quad *cells)
{
    const rt_divisor columns = rt_make_divisor(piece.columns.count);
    const int bins = part.rows.count * piece.columns.count;
    const item_order order = order_for(PACKED, part.groups, bins);
    rt_scalar *corner = roi_element(&p.pooled, piece.roi, part.channel,
                                    piece.rows.first + part.rows.first, piece.columns.first);
    for (int index = threadIdx.x; index < part.groups * bins; index += ROI_FORWARD_THREADS) {
        const work_item item = item_at(order, index);
        const rt_division at = rt_divide(item.cell, columns);
        const int row = at.quotient, column = at.remainder;
        const int first_cell = row * x.window.count + x.pixels[column].first - x.window.first;
        const quad_share share = share_of<PACKED>(part, item.group);
        quad sums[QUADS] = {};
        blend_columns(cells + share.first * part.quad_stride + first_cell,
                      share.spacing * part.quad_stride, taps_of(x, column), sums);

        rt_scalar *target = corner + offset_within(p.pooled, 4 * share.first, row, column);
        if (PACKED) {
            RT_UNROLL
            for (int q = 0; q < QUADS; q++)
                store_packed(target + 4 * q * share.spacing, sums[q]);
        } else {
            store_strided(p.pooled, target, p.channels - part.channel - 4 * share.first, sums);
        }
    }
}

// The largest pass that fits. Where channels are adjacent in the map, several groups come before
// further rows, so that reads fill their cache lines.
RT_FN pass largest_pass(const roi_align_params &p, int groups, int rows, int width)
{
    const int room = MAX_QUADS / QUADS;
    const int least_groups = p.map.is_packed ? rt_min(groups, 4) : 1;
    rows = rt_max(rt_min((room / least_groups - 1) / width, rows), 1);
    const int quad_stride = rows * width | 1;
    return {0, rt_min(room / quad_stride, groups), {0, rows}, quad_stride};
}

RT_KERNEL(pool, ROI_FORWARD_THREADS, RT_BLOCKS(4, 2), const roi_align_params p)
{
    __shared__ piece_plan plan;
    __shared__ quad cells[MAX_QUADS];
    const roi_piece piece = piece_at(p, blockIdx.x);
    if (roi_is_elsewhere(&p, piece.roi))
        return;
    if (rt_warp() == 0)
        make_plan(p, piece, plan);
    __syncthreads();
    if (!plan.is_separable) {
        average_piece_directly(p, piece);
        return;
    }
    for_block_channels(p, [&](int channel, int channels) {
        const int groups = (channels + GROUP - 1) / GROUP;
        const pass most =
            largest_pass(p, groups, plan.piece.rows.count, plan.axes[RT_X].window.count);
        for (int group = 0; group < groups; group += most.groups) {
            for (int row = 0; row < plan.piece.rows.count; row += most.rows.count) {
                const pass part = {channel + group * GROUP,
                                   rt_min(groups - group, most.groups),
                                   {row, rt_min(plan.piece.rows.count - row, most.rows.count)},
                                   most.quad_stride};
                if (p.map.is_packed)
                    blend_map_rows<true>(p, plan, part, cells);
                else
                    blend_map_rows<false>(p, plan, part, cells);
                __syncthreads();
                if (p.pooled.is_packed)
                    write_bins<true>(p, plan.piece, plan.axes[RT_X], part, cells);
                else
                    write_bins<false>(p, plan.piece, plan.axes[RT_X], part, cells);
                __syncthreads();
            }
        }
    });
}
