// Inline PTX for matrix products from sm_75 on, each helper beside a plain twin. The layouts are
// those of the PTX manual: of an 8 x 8 matrix of 16-bit numbers, or an 8 x 4 one of floats, lane l
// holds word l % 4 of row l / 4.
#ifndef RT_TENSOR_CORES_CUH
#define RT_TENSOR_CORES_CUH

#include "kernels/parts/shared_copies.cuh"

// A lane's words of four matrices.
struct rt_fragment {
    rt_u32 words[4];
};

// Lane l names row l % 8 of matrix l / 8, in shared memory.
template <bool TRANSPOSE> RT_FN rt_fragment rt_load_matrices(const rt_vector *row)
{
    rt_fragment loaded;
    rt_u32 *w = loaded.words;
#ifdef __CUDACC_RTC__
    if (TRANSPOSE)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                     : "r"(rt_shared_address(row))
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                     : "r"(rt_shared_address(row))
                     : "memory");
#else
    const rt_u16 *const *rows = rt_addresses_of_lanes((const rt_u16 *)row);
    const int across = rt_lane() / 4, along = rt_lane() % 4 * 2;
    for (int i = 0; i < 4; i++, rows += 8)
        w[i] = TRANSPOSE ? rows[along][across] | (rt_u32)rows[along + 1][across] << 16
                         : rows[across][along] | (rt_u32)rows[across][along + 1] << 16;
#endif
    return loaded;
}

#if RT_TYPE == RT_F16
#define RT_MMA "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
#elif RT_TYPE == RT_BF16
#define RT_MMA "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
#else
#define RT_MMA "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
#endif

// The bits of a float that a tensor core reads.
#define RT_TF32_BITS 0xffffe000u

// Dropping the other bits would shrink every number. So it first grows by half a step, on average.
// The error is under 0.73 steps, and 0 for a number that fits. Exact rounding costs four
// instructions for this one, which is as much as the products take.
RT_FN rt_u32 rt_ready_for_tf32(float value)
{
    return rt_float_bits(rt_mul(value, 1.00035226f));
}

// The part of a float that a tensor core reads. Of an infinity it is a tiny number of that sign, so
// that the rest is the infinity, and no product of parts is NaN.
RT_FN rt_u32 rt_high_part(float value)
{
#ifdef __CUDACC_RTC__
    const rt_u32 ones_unless_finite = rt_float_bits(value - value); // a GPU's NaN is 0x7fffffff
#else
    const rt_u32 ones_unless_finite = rt_is_finite(value) ? 0 : 0x7fffffff;
#endif
    return (rt_float_bits(value) ^ ones_unless_finite) & RT_TF32_BITS;
}

#ifndef __CUDACC_RTC__
RT_FN rt_float_pair rt_operands_in(rt_u32 word)
{
#ifdef rt_widen_pair
    return rt_widen_pair(word);
#else
    return {rt_bits_float(word & RT_TF32_BITS), 0};
#endif
}
#endif

// Adds the product of 16 rows and 8 columns, both two vectors deep. `a` is the upper rows, then the
// lower, for each vector; `b` is the columns for each vector. A lane has two adjacent sums in each
// of two rows, 8 apart.
RT_FN void rt_multiply_matrices(float (&sums)[4], const rt_fragment &a, rt_u32 b0, rt_u32 b1)
{
#if defined(__CUDACC_RTC__) && RTDET_TIER < 80
    RT_UNROLL
    for (int vector = 0; vector < 2; vector++)
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
            " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(a.words[2 * vector]), "r"(a.words[2 * vector + 1]), "r"(vector ? b1 : b0));
#elif defined(__CUDACC_RTC__)
    asm(RT_MMA " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]), "r"(b0), "r"(b1));
#else
    const rt_float_pair own[] = {rt_operands_in(a.words[0]), rt_operands_in(a.words[1]),
                                 rt_operands_in(a.words[2]), rt_operands_in(a.words[3]),
                                 rt_operands_in(b0),         rt_operands_in(b1)};
    const rt_float_pair *const *lanes = rt_addresses_of_lanes(own);
    for (int i = 0; i < 4; i++) {
        for (int word = 0; word < 8; word++) {
            const rt_float_pair x = lanes[rt_lane() / 4 * 4 + word % 4][i / 2 + word / 4 * 2];
            const rt_float_pair y = lanes[(rt_lane() % 4 * 2 + i % 2) * 4 + word % 4][4 + word / 4];
            sums[i] += x.first * y.first + x.second * y.second;
        }
    }
    __syncwarp();
#endif
}

#endif
