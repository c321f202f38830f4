// A step of a product of 16-bit numbers, by Hopper's wgmma. Each half of a block has 64 rows.
#ifndef STEP_BY_WGMMA_CUH
#define STEP_BY_WGMMA_CUH

#include "kernels/deformable/deform_conv/tile_operands.cuh"
#include "kernels/deformable/deform_conv/tile_sums.cuh"

#ifdef __CUDACC_RTC__
#include "kernels/deformable/deform_conv/warpgroup_products.cuh"

RT_FN void *wgmma_memory()
{
    extern __shared__ __align__(1024) char operands[]; // wgmma permutes by the address
    return operands;
}

template <typename Operand> RT_FN rt_u64 describe(Operand &matrix, int line, int slice)
{
    constexpr int SLICE_VECTORS = Operand::TRANSPOSED ? 2 * RT_VECTOR * Operand::PITCH : 2;
    const rt_vector *first = matrix.vectors + line * (BAND_VECTORS / 64);
    return describe_runs(first, BAND_VECTORS * 16) + slice * SLICE_VECTORS;
}

template <typename Sums, typename Rows, typename Columns>
RT_FN void start_step(Sums &sums, Rows &rows, Columns &columns)
{
    // The shuffle tells the compiler that a warp has one value, which so takes no thread's
    // register.
    const int half = __shfl_sync(RT_ALL_LANES, threadIdx.x / (CONV_THREADS / 2), 0);
    begin_products();
    RT_UNROLL
    for (int slice = 0; slice < STEP_SLICES; slice++)
        start_product<Rows::TRANSPOSED, Columns::TRANSPOSED>(
            sums.at[0], describe(rows, half * (CONV_ROWS / 2), slice), describe(columns, 0, slice));
    commit_products();
}

// ptxas 12.9 crashes unless start_step comes before this on every path.
template <typename Sums> RT_FN void finish_step(Sums &sums)
{
    wait_for_products(sums.at[0]);
}
#else
#define wgmma_memory rt_dynamic_shared
#define finish_step(sums) (void)(sums)
#define show_stores_to_products()

template <typename Operand> RT_FN rt_real element_at(Operand &matrix, int line, int depth)
{
    const int run = Operand::TRANSPOSED ? depth : line, along = Operand::TRANSPOSED ? line : depth;
    return rt_widen(
        ((const rt_scalar *)&vector_at(matrix, run, along / RT_VECTOR))[along % RT_VECTOR]);
}

template <typename Sums, typename Rows, typename Columns>
RT_FN void start_step(Sums &sums, Rows &rows, Columns &columns)
{
    for (int depth = 0; depth < STEP_DEPTH; depth++) {
        const rt_real upper = element_at(rows, own_row<Sums>(0), depth),
                      lower = element_at(rows, own_row<Sums>(1), depth);
        for (int j = 0; j < 2 * Sums::ACROSS; j++) {
            const rt_real value = element_at(columns, own_column_pair<Sums>(j / 2) + j % 2, depth);
            sum_at(sums, 0, j / 2, j % 2) += upper * value;
            sum_at(sums, 1, j / 2, j % 2) += lower * value;
        }
    }
}
#endif

// After the next barrier, steps may read what this thread has stored or copied. The copies of the
// last PENDING turns may go on.
template <int PENDING> RT_FN void hand_to_wgmma()
{
    rt_finish_copies<PENDING>();
    show_stores_to_products();
}

#endif
