/* A matrix product for the host, in blocks that a compiler keeps in vector registers. */
#ifndef RT_PRODUCT_CPU_H
#define RT_PRODUCT_CPU_H

#include "kernels/base/real.h"
#include "ops/host_call.h"

/* A block is 6 rows of two vectors. A few panels of the right side, as wide as it, stay in cache.
 */
enum {
    PRODUCT_ROWS = 6,
    PRODUCT_WIDEST = 64 / sizeof(rt_real),
    PRODUCT_COLUMNS = 3 * PRODUCT_WIDEST,
    PRODUCT_DEPTH = 144
};

typedef struct matrix {
    rt_real *data;
    rt_i64 row_stride, column_stride;
} matrix;

RT_FN matrix transposed(matrix given)
{
    return (matrix){given.data, given.column_stride, given.row_stride};
}

/* sums += left right. The rows of `sums` are dense. */
typedef struct product {
    matrix sums, left, right;
    int rows, columns, depth;
} product;

RT_FN void copy_panel(matrix right, rt_range columns, rt_range depth, rt_real *panel, int width)
{
    const rt_real *from =
        right.data + depth.first * right.row_stride + columns.first * right.column_stride;
    if (columns.count < width)
        memset(panel, 0, (size_t)(depth.count * width) * sizeof *panel);
    if (columns.count == width && right.column_stride == 1) {
        for (int k = 0; k < depth.count; k++)
            memcpy(panel + k * width, from + k * right.row_stride, (size_t)width * sizeof *panel);
    } else {
        for (int j = 0; j < columns.count; j++)
            for (int k = 0; k < depth.count; k++)
                panel[k * width + j] = from[k * right.row_stride + j * right.column_stride];
    }
}

/* Rows past the end repeat the last one, and are dropped. */
RT_FN void add_block(const product *job, int row, rt_range columns, rt_range depth,
                     const rt_real *panel, int width)
{
    rt_real sums[PRODUCT_ROWS][PRODUCT_WIDEST] = {{0}};
    const rt_real *left[PRODUCT_ROWS];
    for (int i = 0; i < PRODUCT_ROWS; i++)
        left[i] = job->left.data + rt_min(row + i, job->rows - 1) * job->left.row_stride;
    for (int k = 0; k < depth.count; k++) {
        const rt_i64 at = (depth.first + k) * job->left.column_stride;
        for (int i = 0; i < PRODUCT_ROWS; i++) {
            const rt_real factor = left[i][at], *right = panel + k * width;
            RT_AS_VECTOR
            for (int j = 0; j < width; j++)
                sums[i][j] = width == PRODUCT_WIDEST
                                 ? RT_BY_REAL(fmaf, fma)(factor, right[j], sums[i][j])
                                 : factor * right[j] + sums[i][j];
        }
    }
    for (int i = 0; i < PRODUCT_ROWS && row + i < job->rows; i++)
        for (int j = 0; j < columns.count; j++)
            job->sums.data[(row + i) * job->sums.row_stride + columns.first + j] += sums[i][j];
}

/* `width` is a constant: PRODUCT_WIDEST with AVX2, whose products are fused, or else half of it. */
RT_FN void add_blocks(const product *job, int width)
{
    _Alignas(64) rt_real panels[PRODUCT_COLUMNS * PRODUCT_DEPTH];
    for (int first = 0; first < job->columns; first += PRODUCT_COLUMNS) {
        const int count = rt_min(job->columns - first, PRODUCT_COLUMNS);
        for (int k = 0; k < job->depth; k += PRODUCT_DEPTH) {
            const rt_range depth = {k, rt_min(job->depth - k, PRODUCT_DEPTH)};
            for (int j = 0; j < count; j += width)
                copy_panel(job->right, (rt_range){first + j, rt_min(count - j, width)}, depth,
                           panels + j * PRODUCT_DEPTH, width);
            for (int row = 0; row < job->rows; row += PRODUCT_ROWS)
                for (int j = 0; j < count; j += width)
                    add_block(job, row, (rt_range){first + j, rt_min(count - j, width)}, depth,
                              panels + j * PRODUCT_DEPTH, width);
        }
    }
}

RT_FOR_AVX2 RT_APART static void add_blocks_with_avx2(const product *job)
{
    add_blocks(job, PRODUCT_WIDEST);
}

RT_APART static void add_blocks_without_avx2(const product *job)
{
    add_blocks(job, PRODUCT_WIDEST / 2);
}

RT_FN void add_product(product job)
{
    (rt_has_avx2() ? add_blocks_with_avx2 : add_blocks_without_avx2)(&job);
}

#endif
