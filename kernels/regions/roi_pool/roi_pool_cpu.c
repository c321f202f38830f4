/* RoIPool on the host. */
#include <stdlib.h>

#include "kernels/regions/roi_pool/roi_pool_windows.h"

static maximum maximum_of(const roi_pool_params *p, int image, int channel, rt_range rows,
                          rt_range columns)
{
    const rt_scalar *map = p->map.view.data;
    maximum best = no_maximum();
    for (int y = rows.first + rows.count - 1; image >= 0 && y >= rows.first; y--)
        for (int x = columns.first + columns.count - 1; x >= columns.first; x--)
            compete(&best, rt_widen(map[rt_offset(&p->map.view, image, channel, y, x)]),
                    y * p->map.shape[3] + x);
    return best;
}

static void pool_roi(const roi_pool_params *p, int roi, rt_range *rows, rt_range *columns)
{
    const rt_view *output = &p->pooled.tensor.view, *argmax = &p->argmax.tensor.view;
    const int *shape = p->pooled.tensor.shape, image = roi_image(&p->rois, roi, p->map.shape[0]);
    for (int row = 0; row < shape[2]; row++)
        rows[row] = window_of(p, roi, RT_Y, row, 1);
    for (int column = 0; column < shape[3]; column++)
        columns[column] = window_of(p, roi, RT_X, column, 1);
    for (int channel = 0; channel < shape[1]; channel++) {
        for (int row = 0; row < shape[2]; row++) {
            for (int column = 0; column < shape[3]; column++) {
                const maximum best = maximum_of(p, image, channel, rows[row], columns[column]);
                ((rt_scalar *)output->data)[rt_offset(output, roi, channel, row, column)] =
                    rt_narrow(pooled_value(best));
                if (argmax->data)
                    ((int *)argmax->data)[rt_offset(argmax, roi, channel, row, column)] =
                        best.pixel;
            }
        }
    }
}

int RT_TYPED(roi_pool_forward_cpu)(const roi_pool_params *p)
{
    const int *shape = p->pooled.tensor.shape;
    rt_range *windows = calloc((size_t)shape[2] + (size_t)shape[3] + 1, sizeof *windows);
    if (!windows)
        return 0;
    for (int roi = 0; roi < shape[0]; roi++)
        pool_roi(p, roi, windows, windows + shape[2]);
    free(windows);
    return 1;
}

static void scatter_roi(const roi_pool_params *p, int roi, int channel, rt_real *sums)
{
    const rt_view *grad = &p->pooled.tensor.view, *argmax = &p->argmax.tensor.view;
    for (int row = 0; row < p->pooled.tensor.shape[2]; row++) {
        for (int column = 0; column < p->pooled.tensor.shape[3]; column++) {
            const int pixel =
                ((const int *)argmax->data)[rt_offset(argmax, roi, channel, row, column)];
            if (pixel >= 0 && pixel < p->map.shape[2] * p->map.shape[3])
                sums[pixel] += rt_widen(
                    ((const rt_scalar *)grad->data)[rt_offset(grad, roi, channel, row, column)]);
        }
    }
}

static void store_plane(const rt_tensor *map, int image, int channel, const rt_real *sums)
{
    for (int y = 0; y < map->shape[2]; y++)
        for (int x = 0; x < map->shape[3]; x++)
            ((rt_scalar *)map->view.data)[rt_offset(&map->view, image, channel, y, x)] =
                rt_narrow(*sums++);
}

int RT_TYPED(roi_pool_backward_cpu)(const roi_pool_params *p)
{
    const int *shape = p->map.shape, roi_count = p->pooled.tensor.shape[0];
    const size_t size = (size_t)shape[2] * (size_t)shape[3] * sizeof(rt_real);
    rt_real *sums = malloc(size);
    int *rois = malloc(((size_t)roi_count + 1) * sizeof *rois);
    const int has_memory = sums && rois;
    for (int image = 0; has_memory && image < shape[0]; image++) {
        int count = 0;
        for (int roi = 0; roi < roi_count; roi++)
            if (roi_image(&p->rois, roi, shape[0]) == image)
                rois[count++] = roi;
        for (int channel = 0; channel < shape[1]; channel++) {
            memset(sums, 0, size);
            for (int i = 0; i < count; i++)
                scatter_roi(p, rois[i], channel, sums);
            store_plane(&p->map, image, channel, sums);
        }
    }
    free(sums);
    free(rois);
    return has_memory;
}
