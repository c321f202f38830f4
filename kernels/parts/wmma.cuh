// Inline PTX for Volta's products of 16 x 16 matrices of float16, each helper beside a plain twin.
// Which lane holds what differs between GPUs, so numbers go in and out through shared memory. There
// a matrix has 16 runs, each 32-byte aligned. An operand's runs go along the depth, or if it is
// TRANSPOSED across it.
#ifndef RT_WMMA_CUH
#define RT_WMMA_CUH

#include "kernels/parts/shared_copies.cuh"

#ifdef __CUDACC_RTC__
struct rt_wmma_operand {
    rt_u32 words[8];
};

#define RT_EIGHT(constraint, at)                                                                   \
    constraint(at[0]), constraint(at[1]), constraint(at[2]), constraint(at[3]), constraint(at[4]), \
        constraint(at[5]), constraint(at[6]), constraint(at[7])
#define RT_WMMA_LOAD(side, layout)                                                 \
    asm volatile("wmma.load." side ".sync.aligned." layout ".m16n16k16.shared.f16" \
                 " {%0, %1, %2, %3, %4, %5, %6, %7}, [%8], %9;"                    \
                 : RT_EIGHT("=r", loaded.words)                                    \
                 : "r"(rt_shared_address(corner)), "r"(pitch * RT_VECTOR)          \
                 : "memory")
#define RT_WMMA(layouts)                                                                        \
    asm volatile("wmma.mma.sync.aligned." layouts ".m16n16k16.f32.f32"                          \
                 " {%0, %1, %2, %3, %4, %5, %6, %7}, {%8, %9, %10, %11, %12, %13, %14, %15},"   \
                 " {%16, %17, %18, %19, %20, %21, %22, %23}, {%0, %1, %2, %3, %4, %5, %6, %7};" \
                 : RT_EIGHT("+f", sums)                                                         \
                 : RT_EIGHT("r", a.words), RT_EIGHT("r", b.words))
#else
struct rt_wmma_operand {
    const rt_scalar *corner;
    int pitch;
};

template <bool TRANSPOSED> RT_FN float rt_wmma_element(rt_wmma_operand matrix, int line, int depth)
{
    return rt_widen(
        matrix.corner[TRANSPOSED ? depth * matrix.pitch + line : line * matrix.pitch + depth]);
}
#endif

// `pitch` counts vectors.
template <bool IS_ROWS, bool TRANSPOSED>
RT_FN rt_wmma_operand rt_wmma_load(const rt_vector *corner, int pitch)
{
#ifdef __CUDACC_RTC__
    rt_wmma_operand loaded;
    if (IS_ROWS && TRANSPOSED)
        RT_WMMA_LOAD("a", "col");
    else if (IS_ROWS)
        RT_WMMA_LOAD("a", "row");
    else if (TRANSPOSED)
        RT_WMMA_LOAD("b", "row");
    else
        RT_WMMA_LOAD("b", "col");
    return loaded;
#else
    return {(const rt_scalar *)corner, pitch * RT_VECTOR};
#endif
}

// `sums` are this lane's eight.
template <bool A_TRANSPOSED, bool B_TRANSPOSED>
RT_FN void rt_wmma_multiply(float *sums, const rt_wmma_operand &a, const rt_wmma_operand &b)
{
    static_assert(B_TRANSPOSED || !A_TRANSPOSED, "no product needs the fourth form");
#ifdef __CUDACC_RTC__
    if (A_TRANSPOSED)
        RT_WMMA("col.row");
    else if (B_TRANSPOSED)
        RT_WMMA("row.row");
    else
        RT_WMMA("row.col");
#else
    for (int i = 0; i < 8; i++)
        for (int depth = 0; depth < 16; depth++)
            sums[i] += rt_wmma_element<A_TRANSPOSED>(a, rt_lane() / 2, depth) *
                       rt_wmma_element<B_TRANSPOSED>(b, rt_lane() % 2 * 8 + i, depth);
#endif
}

RT_FN void rt_wmma_store(float (&matrix)[16][16], const float *sums)
{
#ifdef __CUDACC_RTC__
    asm volatile("wmma.store.d.sync.aligned.row.m16n16k16.shared.f32"
                 " [%8], {%0, %1, %2, %3, %4, %5, %6, %7}, 16;"
                 :
                 : RT_EIGHT("f", sums), "r"(rt_shared_address(matrix))
                 : "memory");
#else
    for (int i = 0; i < 8; i++)
        matrix[rt_lane() / 2][rt_lane() % 2 * 8 + i] = sums[i];
#endif
}

#endif
