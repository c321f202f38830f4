// A tile of a matrix product in registers. On every tier a lane ends up with its warp's sums as a
// tensor core of sm_80 would deal them.
#ifndef TILE_SUMS_CUH
#define TILE_SUMS_CUH

#include "kernels/base/device.cuh"
#include "kernels/deformable/deform_conv/deform_conv_params.h"

template <int TILE_COLUMNS> struct tile_sums {
    static constexpr int COLUMNS = TILE_COLUMNS;
    static constexpr bool BY_WGMMA = CONV_HAS_WGMMA(RTDET_TIER, COLUMNS);
    static constexpr int WARP_ROWS = BY_WGMMA ? 16 : COLUMNS == CONV_NARROW ? 32 : 64;
    static constexpr int WARP_COLUMNS = BY_WGMMA ? COLUMNS : COLUMNS == CONV_WIDE ? 64 : 32;
    static constexpr int DOWN = WARP_ROWS / 16, ACROSS = WARP_COLUMNS / 8;
    static_assert(CONV_ROWS * COLUMNS == WARP_ROWS * WARP_COLUMNS * CONV_THREADS / RT_WARP,
                  "covered");
    rt_real at[DOWN][ACROSS][4];
};

template <typename Sums> RT_FN int warp_row()
{
    return rt_warp() / (Sums::COLUMNS / Sums::WARP_COLUMNS) * Sums::WARP_ROWS;
}

template <typename Sums> RT_FN int warp_column()
{
    return rt_warp() % (Sums::COLUMNS / Sums::WARP_COLUMNS) * Sums::WARP_COLUMNS;
}

// A lane has 2 DOWN rows, and ACROSS pairs of adjacent columns.
template <typename Sums> RT_FN int own_row(int i)
{
    return warp_row<Sums>() + 8 * i + rt_lane() / 4;
}

template <typename Sums> RT_FN int own_column_pair(int j)
{
    return warp_column<Sums>() + 8 * j + rt_lane() % 4 * 2;
}

template <typename Sums> RT_FN rt_real &sum_at(Sums &sums, int i, int j, int second)
{
    return sums.at[i / 2][j][i % 2 * 2 + second];
}

#endif
