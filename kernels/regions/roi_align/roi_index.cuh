// Which pieces touch which tiles of the map: a bit for each piece, in words of 32.
#ifndef ROI_INDEX_CUH
#define ROI_INDEX_CUH

#include "kernels/regions/roi_align/roi_job.cuh"
#include "kernels/regions/roi_align/roi_piece.cuh"

struct tile {
    int image, row, column; // in tiles
    int group, groups;      // the block's first among the adjacent ones, and how many it takes
    int number;             // among all the images' tiles
    int helper;             // negative for the tile's own block
};

RT_FN tile tile_at(const roi_align_params &p, int number)
{
    tile here = {number, 0, 0, 0, 1, number, -1};
    here.column = rt_take_small_digit(&here.image, p.radices[RT_X]);
    here.row = rt_take_small_digit(&here.image, p.radices[RT_Y]);
    return here;
}

RT_FN rt_range tiles_of(rt_range pixels)
{
    const int first = pixels.first / ROI_TILE;
    return {first, pixels.count ? (pixels.first + pixels.count - 1) / ROI_TILE - first + 1 : 0};
}

// The image, and the rows and columns of tiles, that a piece touches.
struct piece_reach {
    rt_range image, rows, columns;
};

RT_FN piece_reach reach_of(const roi_align_params &p, int index)
{
    const roi_piece piece = piece_at(p, index);
    if (piece.roi >= p.roi_count)
        return {};
    const roi_geometry geometry = roi_geometry_of(&p, piece.roi);
    if (geometry.image < 0)
        return {};
    return {{geometry.image, 1},
            tiles_of(roi_pixels_of(geometry.y, piece.rows.first, piece.rows.count)),
            tiles_of(roi_pixels_of(geometry.x, piece.columns.first, piece.columns.count))};
}

RT_FN bool holds(rt_range range, rt_i64 value)
{
    return (rt_u64)(value - range.first) < (rt_u64)range.count;
}

#ifdef ROI_SMALL_JOB
// Each block tests every piece for itself.
constexpr bool IS_SMALL_JOB = true;

RT_FN rt_u32 *own_index()
{
    __shared__ rt_u32 words[ROI_SMALL_JOB_WORDS];
    return words;
}

RT_FN void prepare_index(const roi_align_params &p, tile here)
{
    RT_NO_UNROLL
    for (int word = rt_warp(); word < p.words_per_row; word += ROI_TILE_THREADS / RT_WARP) {
        const piece_reach reach = reach_of(p, word * RT_WARP + rt_lane());
        const rt_u32 bits =
            rt_ballot(holds(reach.image, here.image) && holds(reach.rows, here.row) &&
                      holds(reach.columns, here.column));
        if (rt_lane() == 0)
            own_index()[word] = bits;
    }
    __syncthreads();
}

RT_FN rt_u32 pieces_touching(const roi_align_params &, tile, int word)
{
    return own_index()[word];
}
#else
constexpr bool IS_SMALL_JOB = false;

// Fills p.touches. A block is one warp, with a piece to a lane.
RT_KERNEL(index, RT_WARP, 1, const roi_job job)
{
    rt_u32 block;
    const roi_align_params &p = level_of_block(job, block);
    const piece_reach reach = reach_of(p, block * RT_WARP + rt_lane());
    const rt_i64 first_row = p.images, first_column = first_row + p.tiles[RT_Y];
    const rt_i64 lines = first_column + p.tiles[RT_X];
    if (p.crowds.helpers > 0 && blockIdx.y == 0) {
        const rt_i64 visits = rt_team_sum((rt_i64)reach.rows.count * reach.columns.count, RT_WARP);
        if (rt_lane() == 0)
            p.crowds.word_visits[block] = visits;
        if (block == 0 && rt_lane() == 0)
            p.crowds.tiles[p.crowds.helpers] = 0;
    }
    for (rt_i64 first = (rt_i64)blockIdx.y * RT_WARP; first < lines;
         first += (rt_i64)gridDim.y * RT_WARP) {
        rt_u32 own_word = 0;
        for (int i = 0; i < RT_WARP; i++) {
            const rt_i64 line = first + i;
            const rt_u32 word =
                rt_ballot(holds(reach.image, line) || holds(reach.rows, line - first_row) ||
                          holds(reach.columns, line - first_column));
            own_word = i == rt_lane() ? word : own_word;
        }
        if (first + rt_lane() < lines)
            p.touches[(first + rt_lane()) * p.words_per_row + block] = own_word;
    }
}

RT_FN void prepare_index(const roi_align_params &, tile) {}

RT_FN rt_u32 pieces_touching(const roi_align_params &p, tile here, int word)
{
    const rt_i64 words = p.words_per_row;
    const rt_u32 *column = p.touches + word;
    return column[here.image * words] & column[(p.images + here.row) * words] &
           column[(p.images + p.tiles[RT_Y] + (rt_i64)here.column) * words];
}
#endif

#endif
