// One step of a matrix product's operands in shared memory, and how they get there.
#ifndef TILE_OPERANDS_CUH
#define TILE_OPERANDS_CUH

#include "kernels/deformable/deform_conv/deform_conv_params.h"
#include "kernels/parts/shared_copies.cuh"

constexpr int STEP_DEPTH = CONV_STEP_VECTORS * RT_VECTOR;
// A slice is two vectors deep.
constexpr int STEP_SLICES = CONV_STEP_VECTORS / 2;
constexpr int RUN_PADDING = CONV_RUN_PADDING(RTDET_TIER);
constexpr bool COPIES_IN_BACKGROUND = CONV_COPIED_STEPS(RTDET_TIER) == 2;
// wgmma takes runs of 8 vectors. Longer ones are cut, and each 8 make a band.
constexpr int BAND_VECTORS = STEP_DEPTH * 8;

// The rows or the columns, both called lines. Its vectors run along the depth, or if it is
// TRANSPOSED across the lines. Against bank conflicts a run is permuted, or for wmma padded.
template <int LINE_COUNT, bool IS_TRANSPOSED> struct operand {
    static constexpr bool TRANSPOSED = IS_TRANSPOSED;
    static constexpr int LENGTH = TRANSPOSED ? LINE_COUNT / RT_VECTOR : CONV_STEP_VECTORS;
    static constexpr int PITCH = RTDET_TIER == 90 ? 8 : LENGTH + RUN_PADDING;
    // To fill it, a thread takes one vector in each of RUNS runs, which lie SPACING apart.
    static constexpr int SPACING = CONV_THREADS / LENGTH;
    static constexpr int RUNS = LINE_COUNT * CONV_STEP_VECTORS / CONV_THREADS;
    rt_vector vectors[CONV_OPERAND_BYTES(RTDET_TIER, LINE_COUNT) / 16];
    static_assert(RUNS * SPACING * PITCH * 16 <= CONV_OPERAND_BYTES(RTDET_TIER, LINE_COUNT),
                  "fits");
};

// In bytes.
template <typename Operand> RT_FN rt_u32 offset_of(rt_u32 run, rt_u32 vector)
{
    const rt_u32 key = Operand::TRANSPOSED && RT_VECTOR < 8 ? run % 4 * 2 : run % 8;
    if (RTDET_TIER == 90)
        return (vector / 8 * BAND_VECTORS + run * 8 + (vector % 8 ^ key)) * 16;
    return (run * Operand::PITCH + (RUN_PADDING ? vector : vector ^ key)) * 16;
}

template <typename Operand> RT_FN rt_vector &vector_at(Operand &matrix, int run, int vector)
{
    return *(rt_vector *)((char *)matrix.vectors + offset_of<Operand>(run, vector));
}

template <typename Operand> RT_FN int first_own_run()
{
    return threadIdx.x / Operand::LENGTH;
}

template <typename Operand> RT_FN int own_vector()
{
    return threadIdx.x % Operand::LENGTH;
}

// This thread's vector in its `i`th run. The permutation repeats every 8 runs.
template <typename Operand> RT_FN rt_vector &own_target(Operand &matrix, int i)
{
    const int runs = i * Operand::SPACING;
    return (&vector_at(matrix, first_own_run<Operand>() + runs % 8,
                       own_vector<Operand>()))[runs / 8 * 8 * Operand::PITCH];
}

// An operand on its way. Before sm_80 it waits in registers while the step before is multiplied,
// and then takes that one's place.
template <typename Operand> struct filling {
    rt_vector held[Operand::RUNS];
};

// `own` is this thread's vector of the first run. It reads zeros from run `runs` on.
template <typename Operand>
RT_FN void start_filling(Operand &matrix, filling<Operand> &coming, const void *base, rt_i64 own,
                         rt_i64 pitch, int runs)
{
    const int first = first_own_run<Operand>();
    const rt_vector *source = (const rt_vector *)base + (own + first * pitch);
    RT_UNROLL
    for (int i = 0; i < Operand::RUNS; i++, source += Operand::SPACING * pitch)
        rt_start_copy(COPIES_IN_BACKGROUND ? &own_target(matrix, i) : &coming.held[i], source,
                      i * Operand::SPACING < runs - first);
}

template <typename Operand> RT_FN void put_in_place(Operand &matrix, const filling<Operand> &coming)
{
    RT_UNROLL
    for (int i = 0; i < Operand::RUNS; i++)
        own_target(matrix, i) = coming.held[i];
}

// Ends a turn with a barrier. put_all() calls put_in_place for what was started.
template <typename Put> RT_FN void finish_filling(Put put_all)
{
    if (COPIES_IN_BACKGROUND) {
        rt_finish_copies<0>();
    } else {
        __syncthreads();
        put_all();
    }
    __syncthreads();
}

// Shared memory holds two or three of these, or as much of the second as is used.
template <int COLUMNS, bool ROWS_TRANSPOSED, bool COLUMNS_TRANSPOSED> struct product_stage {
    using Rows = operand<CONV_ROWS, ROWS_TRANSPOSED>;
    using Columns = operand<COLUMNS, COLUMNS_TRANSPOSED>;
    Rows rows;
    Columns columns;
};

// Where the operands lie that `turn` starts to fill.
template <typename Stage> RT_FN Stage &copies_of(Stage *stages, int turn)
{
    return stages[COPIES_IN_BACKGROUND ? turn & 1 : 0];
}

#endif
