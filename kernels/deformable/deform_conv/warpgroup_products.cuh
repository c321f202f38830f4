// Inline PTX for Hopper's wgmma. Four warps add a product of 64 rows, two vectors deep, to their
// sums. It runs in the background, straight from shared memory. step_by_wgmma.cuh has the twin.
#ifndef WARPGROUP_PRODUCTS_CUH
#define WARPGROUP_PRODUCTS_CUH

#include "kernels/parts/shared_copies.cuh"

// Of runs of 128 bytes, permuted in eights. If they lie across the lines, the next 64 lines are
// `band_bytes` on.
RT_FN rt_u64 describe_runs(const void *first, rt_u32 band_bytes)
{
    constexpr rt_u64 PERMUTED = 1ull << 62, EIGHT_RUNS_APART = 1024ull / 16 << 32;
    return PERMUTED | EIGHT_RUNS_APART | band_bytes / 16 << 16 | rt_shared_address(first) / 16;
}

#if RT_TYPE == RT_F16
#define WGMMA_TYPES "k16.f32.f16.f16"
#else
#define WGMMA_TYPES "k16.f32.bf16.bf16"
#endif

#define TEN_NAMES(t) \
    ",%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9"
#define NAMES_TO_59 \
    "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9" TEN_NAMES(1) TEN_NAMES(2) TEN_NAMES(3) TEN_NAMES(4) TEN_NAMES(5)
#define NAMES_TO_119 \
    NAMES_TO_59 TEN_NAMES(6) TEN_NAMES(7) TEN_NAMES(8) TEN_NAMES(9) TEN_NAMES(10) TEN_NAMES(11)

#define SUMS_4(j) "+f"(sums[j][0]), "+f"(sums[j][1]), "+f"(sums[j][2]), "+f"(sums[j][3])
#define SUMS_16(j) SUMS_4(j), SUMS_4((j) + 1), SUMS_4((j) + 2), SUMS_4((j) + 3)
#define SUMS_64(j) SUMS_16(j), SUMS_16((j) + 4), SUMS_16((j) + 8), SUMS_16((j) + 12)

#define DEFINE_START_PRODUCT(width, names, operands, ...)                                       \
    template <int ROWS_TRANSPOSED, int COLUMNS_TRANSPOSED>                                      \
    RT_FN void start_product(float(&sums)[(width) / 8][4], rt_u64 rows, rt_u64 columns)         \
    {                                                                                           \
        asm volatile("wgmma.mma_async.sync.aligned.m64n" #width WGMMA_TYPES " {" names          \
                     "}, " operands ";"                                                         \
                     : __VA_ARGS__                                                              \
                     : "l"(rows), "l"(columns), "n"(ROWS_TRANSPOSED), "n"(COLUMNS_TRANSPOSED)); \
    }

DEFINE_START_PRODUCT(128, NAMES_TO_59 ",%60,%61,%62,%63", "%64, %65, 1, 1, 1, %66, %67", SUMS_64(0))
DEFINE_START_PRODUCT(256, NAMES_TO_119 ",%120,%121,%122,%123,%124,%125,%126,%127",
                     "%128, %129, 1, 1, 1, %130, %131", SUMS_64(0), SUMS_64(16))

RT_FN void begin_products()
{
    asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
}

RT_FN void commit_products()
{
    asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
}

// The empty statements keep a compiler from reading a sum before the wait.
template <int ACROSS> RT_FN void wait_for_products(float (&sums)[ACROSS][4])
{
    asm volatile("wgmma.wait_group.sync.aligned 0;" : : : "memory");
    RT_UNROLL
    for (int j = 0; j < ACROSS; j++)
        asm volatile("" : SUMS_4(j) : : "memory");
}

// After the next barrier, products see what this thread has stored.
RT_FN void show_stores_to_products()
{
    asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
}

#endif
