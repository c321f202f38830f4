// A slice of a product, without tensor cores.
#ifndef SLICE_BY_FMA_CUH
#define SLICE_BY_FMA_CUH

#include "kernels/deformable/deform_conv/tile_operands.cuh"
#include "kernels/deformable/deform_conv/tile_sums.cuh"

constexpr bool HAS_SHORT_SLICES = false;

// Whole vectors of 16-bit numbers would take too many registers once widened.
constexpr int DEPTH_AT_ONCE = RT_VECTOR < 4 ? RT_VECTOR : 4;

template <typename Element> struct alignas(DEPTH_AT_ONCE * sizeof(rt_scalar)) stretch {
    Element at[DEPTH_AT_ONCE];
};

template <typename Operand>
RT_FN const rt_scalar &element_at(Operand &matrix, int run, rt_u32 place)
{
    return ((const rt_scalar *)&vector_at(matrix, run, place / RT_VECTOR))[place % RT_VECTOR];
}

template <typename Operand>
RT_FN stretch<rt_real> load_stretch(Operand &matrix, int line, int depth)
{
    stretch<rt_scalar> loaded;
    if (!Operand::TRANSPOSED)
        loaded = (const stretch<rt_scalar> &)element_at(matrix, line, depth);
    stretch<rt_real> widened;
    RT_UNROLL
    for (int k = 0; k < DEPTH_AT_ONCE; k++)
        widened.at[k] =
            rt_widen(Operand::TRANSPOSED ? element_at(matrix, depth + k, line) : loaded.at[k]);
    return widened;
}

template <typename Sums, typename Rows, typename Columns>
RT_FN void multiply_slice(Sums &sums, Rows &rows, Columns &columns, int slice)
{
    RT_NO_UNROLL
    for (int done = 0; done < 2 * RT_VECTOR / DEPTH_AT_ONCE; done++) {
        const int depth = 2 * RT_VECTOR * slice + done * DEPTH_AT_ONCE;
        stretch<rt_real> a[2 * Sums::DOWN];
        RT_UNROLL
        for (int i = 0; i < 2 * Sums::DOWN; i++)
            a[i] = load_stretch(rows, own_row<Sums>(i), depth);
        RT_UNROLL
        for (int j = 0; j < 2 * Sums::ACROSS; j++) {
            const auto b = load_stretch(columns, own_column_pair<Sums>(j / 2) + j % 2, depth);
            RT_UNROLL
            for (int i = 0; i < 2 * Sums::DOWN; i++) {
                RT_UNROLL
                for (int k = 0; k < DEPTH_AT_ONCE; k++)
                    sum_at(sums, i, j / 2, j % 2) += a[i].at[k] * b.at[k];
            }
        }
    }
}

template <typename Sums> RT_FN void settle(Sums &) {}

#endif
