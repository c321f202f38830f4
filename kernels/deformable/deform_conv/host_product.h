/* A matrix product for the host, in blocks that a compiler keeps in vector registers. */
#ifndef HOST_PRODUCT_H
#define HOST_PRODUCT_H

#include "kernels/base/real.h"

enum { PRODUCT_ROWS = 4, PRODUCT_COLUMNS = 64 / sizeof(rt_real), PRODUCT_DEPTH = 256 };

typedef struct matrix {
    rt_real *data;
    rt_i64 row_stride, column_stride;
} matrix;

/* sums += left right. The rows of `sums` and `right` are dense. */
typedef struct product {
    matrix sums, left, right;
    int rows, columns, depth;
} product;

#if defined(__GNUC__)
#define PRODUCT_FN static inline __attribute__((always_inline))
#else
#define PRODUCT_FN static inline
#endif

/* Rows past the end repeat the last one, and are dropped. `panel` has zeros past its end. */
PRODUCT_FN void add_block(const product *job, int row, rt_range columns, rt_range depth,
                          const rt_real *panel)
{
    rt_real sums[PRODUCT_ROWS][PRODUCT_COLUMNS] = {{0}};
    const rt_real *left[PRODUCT_ROWS];
    for (int i = 0; i < PRODUCT_ROWS; i++)
        left[i] = job->left.data + rt_min(row + i, job->rows - 1) * job->left.row_stride;
    for (int k = 0; k < depth.count; k++) {
        const rt_i64 at = (depth.first + k) * job->left.column_stride;
        const rt_real factors[PRODUCT_ROWS] = {left[0][at], left[1][at], left[2][at], left[3][at]};
        for (int j = 0; j < PRODUCT_COLUMNS; j++)
            for (int i = 0; i < PRODUCT_ROWS; i++)
                sums[i][j] += factors[i] * panel[k * PRODUCT_COLUMNS + j];
    }
    for (int i = 0; i < PRODUCT_ROWS && row + i < job->rows; i++)
        for (int j = 0; j < columns.count; j++)
            job->sums.data[(row + i) * job->sums.row_stride + columns.first + j] += sums[i][j];
}

PRODUCT_FN void add_blocks(const product *job)
{
    rt_real panel[PRODUCT_DEPTH * PRODUCT_COLUMNS];
    for (int k0 = 0; k0 < job->depth; k0 += PRODUCT_DEPTH) {
        const rt_range depth = {k0, rt_min(job->depth - k0, PRODUCT_DEPTH)};
        for (int column = 0; column < job->columns; column += PRODUCT_COLUMNS) {
            const rt_range columns = {column, rt_min(job->columns - column, PRODUCT_COLUMNS)};
            for (int k = 0; k < depth.count; k++) {
                const rt_real *right = job->right.data + (k0 + k) * job->right.row_stride + column;
                for (int j = 0; j < PRODUCT_COLUMNS; j++)
                    panel[k * PRODUCT_COLUMNS + j] = j < columns.count ? right[j] : 0;
            }
            for (int row = 0; row < job->rows; row += PRODUCT_ROWS)
                add_block(job, row, columns, depth, panel);
        }
    }
}

/* Not on Windows, where GCC spills such vectors to a stack that it has not aligned for them. */
#if defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32)
#define PRODUCT_MAY_USE_AVX2
/* The same operations in the same order, on vectors twice as long. */
__attribute__((target("avx2"))) static void add_blocks_with_avx2(const product *job)
{
    add_blocks(job);
}
#endif

static void add_product(product job)
{
#ifdef PRODUCT_MAY_USE_AVX2
    if (__builtin_cpu_supports("avx2")) {
        add_blocks_with_avx2(&job);
        return;
    }
#endif
    add_blocks(&job);
}

#endif
