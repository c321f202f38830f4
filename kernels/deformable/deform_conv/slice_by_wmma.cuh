// A slice of a product, by Volta's tensor cores.
#ifndef SLICE_BY_WMMA_CUH
#define SLICE_BY_WMMA_CUH

#include "kernels/deformable/deform_conv/tile_operands.cuh"
#include "kernels/deformable/deform_conv/tile_sums.cuh"
#include "kernels/parts/wmma.cuh"

constexpr bool HAS_SHORT_SLICES = true;

// Sixteen lines of a slice, from `line` on.
template <bool IS_ROWS, typename Operand>
RT_FN rt_wmma_operand load_lines(Operand &matrix, int line, int slice)
{
    static_assert(Operand::PITCH % 2 == 0, "wmma's runs are 32-byte aligned");
    const rt_vector &corner = Operand::TRANSPOSED ? vector_at(matrix, 16 * slice, line / RT_VECTOR)
                                                  : vector_at(matrix, line, 2 * slice);
    return rt_wmma_load<IS_ROWS, Operand::TRANSPOSED>(&corner, Operand::PITCH);
}

// This lane's eight of the warp's 16 x 16 sums in row `i` and column `j`.
template <typename Sums> RT_FN float *square_of(Sums &sums, int i, int j)
{
    return (float *)sums.at + (i * Sums::ACROSS + 2 * j) * 4;
}

template <typename Sums, typename Rows, typename Columns>
RT_FN void multiply_slice(Sums &sums, Rows &rows, Columns &columns, int slice)
{
    rt_wmma_operand b[Sums::ACROSS / 2];
    RT_UNROLL
    for (int j = 0; j < Sums::ACROSS / 2; j++)
        b[j] = load_lines<false>(columns, warp_column<Sums>() + 16 * j, slice);
    RT_UNROLL
    for (int i = 0; i < Sums::DOWN; i++) {
        const rt_wmma_operand a = load_lines<true>(rows, warp_row<Sums>() + 16 * i, slice);
        RT_UNROLL
        for (int j = 0; j < Sums::ACROSS / 2; j++)
            rt_wmma_multiply<Rows::TRANSPOSED, Columns::TRANSPOSED>(square_of(sums, i, j), a, b[j]);
    }
}

template <typename Sums> RT_FN void settle(Sums &sums)
{
    auto &square = ((float(*)[16][16])rt_dynamic_shared())[rt_warp()];
    RT_UNROLL
    for (int i = 0; i < Sums::DOWN; i++) {
        RT_UNROLL
        for (int j = 0; j < Sums::ACROSS / 2; j++) {
            rt_wmma_store(square, square_of(sums, i, j));
            __syncwarp();
            RT_UNROLL
            for (int k = 0; k < 8; k++)
                square_of(sums, i, j)[k] =
                    square[k / 2 % 2 * 8 + rt_lane() / 4][k / 4 * 8 + rt_lane() % 4 * 2 + k % 2];
            __syncwarp();
        }
    }
    __syncthreads();
}

#endif
