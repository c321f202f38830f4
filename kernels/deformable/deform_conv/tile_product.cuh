// A block's tile of a matrix product, from operands in shared memory.
//
// The tier's header gives multiply_slice; HAS_SHORT_SLICES, if that is a few instructions; and
// settle, which after the last turn brings the sums to the lanes that tile_sums.cuh names.
#ifndef TILE_PRODUCT_CUH
#define TILE_PRODUCT_CUH

#if RTDET_TIER == 90
#include "kernels/deformable/deform_conv/step_by_wgmma.cuh"
#endif
#if RTDET_TIER >= 75
#include "kernels/deformable/deform_conv/slice_by_mma.cuh"
#elif RTDET_TIER >= 70
#include "kernels/deformable/deform_conv/slice_by_wmma.cuh"
#else
#include "kernels/deformable/deform_conv/slice_by_fma.cuh"
#endif

constexpr int LARGE_TILE = CONV_LARGE_TILE(RTDET_TIER, RT_TYPE);
static_assert(CONV_OPERAND_BYTES(RTDET_TIER,
                                 2 * CONV_ROWS + CONV_COPIED_STEPS(RTDET_TIER) * LARGE_TILE) <=
                  (RTDET_TIER >= 80   ? 99
                   : RTDET_TIER >= 70 ? 64
                                      : 48) *
                      1024,
              "the most shared memory that a GeForce, a Turing and a Pascal card give a block");

// Operands that wait in registers leave room for one block.
#define PRODUCT_BLOCKS (RTDET_TIER >= 80 ? 2 : 1)

template <int COUNT, typename Sums, typename Rows, typename Columns>
RT_FN void multiply_slices(Sums &sums, Rows &rows, Columns &columns, int first)
{
    RT_UNROLL_BY((HAS_SHORT_SLICES ? COUNT : 1))
    for (int i = 0; i < COUNT; i++)
        multiply_slice(sums, rows, columns, first + i);
}

// Where a block's tile lies, and its part of the inner dimension.
struct tile_place {
    int group, first_row, first_column;
    rt_range steps;
};

RT_FN tile_place place_of_block(const conv_params &p, int columns)
{
    int row_tile = blockIdx.x;
    const int column_tile = rt_take_small_digit(&row_tile, p.column_tiles);
    const int group = rt_take_small_digit(&row_tile, p.group_radix),
              first_step = blockIdx.y * p.steps_per_part;
    return {group,
            row_tile * CONV_ROWS,
            column_tile * columns,
            {first_step, rt_min(p.steps - first_step, p.steps_per_part)}};
}

#endif
