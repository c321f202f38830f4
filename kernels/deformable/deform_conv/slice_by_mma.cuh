// A slice of a product, by the tensor cores of sm_75 and later. They read only 11 bits of a
// float32; so unless TF32 is allowed, each is split into a high and a low part, and three of the
// four products are taken.
#ifndef SLICE_BY_MMA_CUH
#define SLICE_BY_MMA_CUH

#include "kernels/deformable/deform_conv/tile_operands.cuh"
#include "kernels/deformable/deform_conv/tile_sums.cuh"
#include "kernels/parts/tensor_cores.cuh"

#ifdef RT_ALLOW_TF32
constexpr bool ALLOWS_TF32 = true;
#else
constexpr bool ALLOWS_TF32 = false;
#endif

constexpr bool HAS_SHORT_SLICES = RT_TYPE != RT_F32 || ALLOWS_TF32;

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
        parts.high.words[i] = ALLOWS_TF32 ? rt_ready_for_tf32(value) : rt_high_part(value);
        parts.low.words[i] = rt_float_bits(value - rt_bits_float(parts.high.words[i]));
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

template <typename Sums> RT_FN void settle(Sums &) {}

#endif
