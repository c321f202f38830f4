// A block's tile of a matrix product, from operands in shared memory.
//
// On every tier a lane holds the sums that a tensor core would give it. From sm_80 on, tensor cores
// make them. They read only 11 bits of a float32; so unless TF32 is allowed, each is split into a
// high and a low part, and three of the four products are taken.
#ifndef TILE_PRODUCT_CUH
#define TILE_PRODUCT_CUH

#include "kernels/deformable/deform_conv/deform_conv_params.h"
#include "kernels/parts/tensor_cores.cuh"

#ifdef RT_ALLOW_TF32
constexpr bool ALLOWS_TF32 = true;
#else
constexpr bool ALLOWS_TF32 = false;
#endif

constexpr int STEP_DEPTH = CONV_STEP_VECTORS * RT_VECTOR;
// A slice is two vectors deep.
constexpr int STEP_SLICES = CONV_STEP_VECTORS / 2;

// One step of the rows or the columns, both called lines. Its vectors run along the depth, or if it
// is TRANSPOSED across the lines. They are permuted so that reads meet no bank conflicts.
template <int LINE_COUNT, bool IS_TRANSPOSED> struct operand {
    static constexpr bool TRANSPOSED = IS_TRANSPOSED;
    static constexpr int PITCH = TRANSPOSED ? LINE_COUNT / RT_VECTOR : CONV_STEP_VECTORS;
    // To fill it, a thread takes one vector in each of RUNS runs, which lie SPACING apart.
    static constexpr int SPACING = CONV_THREADS / PITCH;
    static constexpr int RUNS = LINE_COUNT * CONV_STEP_VECTORS / CONV_THREADS;
    rt_vector vectors[LINE_COUNT * CONV_STEP_VECTORS];
};

// In bytes.
template <typename Operand> RT_FN rt_u32 offset_of(rt_u32 run, rt_u32 vector)
{
    const rt_u32 key = Operand::TRANSPOSED && RT_VECTOR < 8 ? run % 4 * 2 : run % 8;
    return (run * Operand::PITCH + (vector ^ key)) * 16;
}

template <typename Operand> RT_FN rt_vector &vector_at(Operand &matrix, int run, int vector)
{
    return *(rt_vector *)((char *)matrix.vectors + offset_of<Operand>(run, vector));
}

template <typename Operand> RT_FN int first_own_run()
{
    return threadIdx.x / Operand::PITCH;
}

template <typename Operand> RT_FN int own_vector()
{
    return threadIdx.x % Operand::PITCH;
}

// This thread's vector in its `i`th run. The permutation repeats every 8 runs.
template <typename Operand> RT_FN rt_vector &own_target(Operand &matrix, int i)
{
    const int runs = i * Operand::SPACING;
    return (&vector_at(matrix, first_own_run<Operand>() + runs % 8,
                       own_vector<Operand>()))[runs / 8 * 8 * Operand::PITCH];
}

// `own` is this thread's vector of the first run. It reads zeros from run `runs` on.
template <typename Operand>
RT_FN void start_filling(Operand &matrix, const void *base, rt_i64 own, rt_i64 pitch, int runs)
{
    const int first = first_own_run<Operand>();
    const rt_vector *source = (const rt_vector *)base + (own + first * pitch);
    RT_UNROLL
    for (int i = 0; i < Operand::RUNS; i++, source += Operand::SPACING * pitch)
        rt_start_copy(&own_target(matrix, i), source, i * Operand::SPACING < runs - first);
}

template <typename Operand> RT_FN rt_scalar transposed_element(Operand &matrix, int line, int depth)
{
    return ((const rt_scalar *)&vector_at(matrix, depth,
                                          (rt_u32)line / RT_VECTOR))[(rt_u32)line % RT_VECTOR];
}

template <int TILE_COLUMNS> struct tile_sums {
    static constexpr int COLUMNS = TILE_COLUMNS;
    static constexpr int WARP_ROWS = COLUMNS == CONV_NARROW ? 32 : 64;
    static constexpr int WARP_COLUMNS = COLUMNS == CONV_WIDE ? 64 : 32;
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

#if RTDET_TIER >= 80
// Sixteen lines of a slice: the warp's `nth` such from `line` on. Rows come in the order that a
// product takes them; columns come as the words for two products. A lane works out one address,
// from which the others are constants away.
template <bool IS_ROWS, typename Operand>
RT_FN rt_fragment load_fragment(Operand &matrix, int line, int nth, int slice)
{
    constexpr int PITCH_BYTES = Operand::PITCH * 16;
    const char *start = (const char *)matrix.vectors;
    if (Operand::TRANSPOSED && RT_VECTOR < 8) {
        const rt_u32 own =
            offset_of<Operand>(rt_lane() % 4, line / 4 + rt_lane() / 16) + rt_lane() / 4 % 4 * 4;
        rt_fragment fragment;
        RT_UNROLL
        for (int i = 0; i < 4; i++) {
            const int lines = 16 * nth + 8 * (IS_ROWS ? i % 2 : i / 2),
                      vector = 2 * slice + (IS_ROWS ? i / 2 : i % 2);
            fragment.words[i] = *(const rt_u32 *)(start + (own ^ lines % 32 * 4) +
                                                  lines / 32 * 128 + vector * 4 * PITCH_BYTES);
        }
        return fragment;
    }
    const int i = rt_lane() / 8, within = rt_lane() % 8;
    const int lines = IS_ROWS ? i % 2 : i / 2, vector = IS_ROWS ? i / 2 : i % 2;
    const char *row =
        Operand::TRANSPOSED
            ? start + (offset_of<Operand>(8 * vector + within, line / 8 + lines) ^ nth * 32) +
                  slice * 16 * PITCH_BYTES
            : start + (offset_of<Operand>(line + 8 * lines + within, vector) ^ slice * 32) +
                  nth * 16 * PITCH_BYTES;
    return rt_load_matrices<Operand::TRANSPOSED>((const rt_vector *)row);
}

// `low` is for float32 alone.
struct split_fragment {
    rt_fragment high, low;
};

RT_FN split_fragment split(rt_fragment whole)
{
    split_fragment parts = {whole, whole};
#if RT_TYPE == RT_F32
    RT_UNROLL
    for (int i = 0; i < 4; i++) {
        const float value = rt_bits_float(whole.words[i]);
        parts.high.words[i] = rt_ready_for_tf32(value);
        parts.low.words[i] =
            rt_float_bits(value - rt_bits_float(parts.high.words[i] & RT_TF32_BITS));
    }
#endif
    return parts;
}

RT_FN void add_product(float (&sums)[4], const split_fragment &a, const split_fragment &b, int half)
{
    const rt_u32 *high = b.high.words + 2 * half;
#if RT_TYPE == RT_F32 && !defined(RT_ALLOW_TF32)
    // A tensor core rounds its sums towards 0. That error would grow with the depth, so they are
    // kept short, and added up outside.
    const rt_u32 *low = b.low.words + 2 * half;
    float terms[4] = {};
    rt_multiply_matrices(terms, a.low, high[0], high[1]);
    rt_multiply_matrices(terms, a.high, low[0], low[1]);
    rt_multiply_matrices(terms, a.high, high[0], high[1]);
    RT_UNROLL
    for (int i = 0; i < 4; i++)
        sums[i] += terms[i];
#else
    rt_multiply_matrices(sums, a.high, high[0], high[1]);
#endif
}

template <typename Sums, typename Rows, typename Columns>
RT_FN void multiply_slice(Sums &sums, Rows &rows, Columns &columns, int slice)
{
    split_fragment b[Sums::ACROSS / 2];
    RT_UNROLL
    for (int j = 0; j < Sums::ACROSS / 2; j++)
        b[j] = split(load_fragment<false>(columns, warp_column<Sums>(), j, slice));
    RT_UNROLL
    for (int i = 0; i < Sums::DOWN; i++) {
        const split_fragment a = split(load_fragment<true>(rows, warp_row<Sums>(), i, slice));
        RT_UNROLL
        for (int j = 0; j < Sums::ACROSS; j++)
            add_product(sums.at[i][j], a, b[j / 2], j % 2);
    }
}
#else
template <typename Operand> RT_FN rt_reals reals_of_line(Operand &matrix, int line, int vector)
{
    rt_reals reals;
    if (Operand::TRANSPOSED) {
        RT_UNROLL
        for (int k = 0; k < RT_VECTOR; k++)
            reals.at[k] = rt_widen(transposed_element(matrix, line, vector * RT_VECTOR + k));
    } else {
        reals = rt_widen_vector(vector_at(matrix, line, vector));
    }
    return reals;
}

template <typename Sums, typename Rows, typename Columns>
RT_FN void multiply_slice(Sums &sums, Rows &rows, Columns &columns, int slice)
{
    RT_NO_UNROLL
    for (int vector = 2 * slice; vector < 2 * slice + 2; vector++) {
        rt_reals a[2 * Sums::DOWN];
        RT_UNROLL
        for (int i = 0; i < 2 * Sums::DOWN; i++)
            a[i] = reals_of_line(rows, own_row<Sums>(i), vector);
        RT_UNROLL
        for (int j = 0; j < 2 * Sums::ACROSS; j++) {
            const rt_reals b = reals_of_line(columns, own_column_pair<Sums>(j / 2) + j % 2, vector);
            RT_UNROLL
            for (int i = 0; i < 2 * Sums::DOWN; i++) {
                RT_UNROLL
                for (int k = 0; k < RT_VECTOR; k++)
                    sum_at(sums, i, j / 2, j % 2) += a[i].at[k] * b.at[k];
            }
        }
    }
}
#endif

// Those of strict float32, and those without tensor cores, take many times the instructions.
constexpr bool HAS_SHORT_SLICES = RTDET_TIER >= 80 && (RT_TYPE != RT_F32 || ALLOWS_TF32);

template <int COUNT, typename Sums, typename Stage>
RT_FN void multiply_slices(Sums &sums, Stage &stage, int first)
{
    RT_UNROLL_BY((HAS_SHORT_SLICES ? COUNT : 1))
    for (int i = 0; i < COUNT; i++)
        multiply_slice(sums, stage.rows, stage.columns, first + i);
}

// Shared memory holds two of these.
template <int COLUMNS, bool ROWS_TRANSPOSED, bool COLUMNS_TRANSPOSED> struct product_stage {
    using Rows = operand<CONV_ROWS, ROWS_TRANSPOSED>;
    using Columns = operand<COLUMNS, COLUMNS_TRANSPOSED>;
    static_assert(2 * (sizeof(Rows) + sizeof(Columns)) == CONV_SHARED_BYTES(COLUMNS),
                  "as launched");
    Rows rows;
    Columns columns;
};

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
