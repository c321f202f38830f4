/* RoIAlign on the host. */
#include <stdlib.h>

#include "kernels/regions/roi_align/roi_direct.h"

int RT_TYPED(roi_align_forward_cpu)(const roi_align_params *p)
{
    for (int channel = 0; channel < p->channels; channel += ROI_GROUP) {
        for (int roi = 0; roi < p->roi_count; roi++) {
            if (roi_is_elsewhere(p, roi))
                continue;
            const roi_geometry geometry = roi_geometry_of(p, roi);
            for (int row = 0; row < p->pooled.size[RT_Y]; row++) {
                for (int column = 0; column < p->pooled.size[RT_X]; column++) {
                    /* Constants, so that each mode gets its own loop. */
                    if (p->is_max)
                        roi_pool_directly(p, geometry, roi, channel, row, column, 1);
                    else
                        roi_pool_directly(p, geometry, roi, channel, row, column, 0);
                }
            }
        }
    }
    return 1;
}

/* The gradient of one pixel in a group of channels, while it is summed. */
typedef struct pixel_sums {
    rt_real channel[ROI_GROUP];
} pixel_sums;

static void add_scaled(pixel_sums *sums, rt_real weight, pixel_sums values)
{
    for (int c = 0; c < ROI_GROUP && weight != 0; c++)
        sums->channel[c] += weight * values.channel[c];
}

static void scatter(const roi_align_params *p, rt_real y, rt_real x, pixel_sums values,
                    pixel_sums *image)
{
    const int height = p->map.size[RT_Y], width = p->map.size[RT_X];
    if (!rt_is_on_map(y, height) || !rt_is_on_map(x, width))
        return;
    const rt_taps rows = rt_clamped_taps(y, height), columns = rt_clamped_taps(x, width);
    pixel_sums *low = image + (rt_i64)rows.low * width, *high = image + (rt_i64)rows.high * width;
    add_scaled(&low[columns.low], rows.low_weight * columns.low_weight, values);
    add_scaled(&low[columns.high], rows.low_weight * columns.high_weight, values);
    add_scaled(&high[columns.low], rows.high_weight * columns.low_weight, values);
    add_scaled(&high[columns.high], rows.high_weight * columns.high_weight, values);
}

static void scatter_average(const roi_align_params *p, roi_geometry geometry, int roi, int channel,
                            int row, int column, pixel_sums *image)
{
    const rt_real share = 1 / geometry.y.samples / geometry.x.samples;
    pixel_sums values = {{0}};
    for (int c = 0; c < ROI_GROUP && channel + c < p->channels; c++)
        values.channel[c] =
            rt_widen(*roi_element(&p->pooled, roi, channel + c, row, column)) * share;
    const roi_samples ys = roi_samples_near(geometry.y, row, 0, geometry.y.map_size);
    const roi_samples xs = roi_samples_near(geometry.x, column, 0, geometry.x.map_size);
    for (int i = 0; i < ys.count; i++)
        for (int j = 0; j < xs.count; j++)
            scatter(p, roi_sample_position(geometry.y, row, ys.first + (rt_real)i),
                    roi_sample_position(geometry.x, column, xs.first + (rt_real)j), values, image);
}

static void scatter_max(const roi_align_params *p, int roi, int channel, int row, int column,
                        pixel_sums *image)
{
    for (int c = 0; c < ROI_GROUP && channel + c < p->channels; c++) {
        const rt_real *argmax =
            (const rt_real *)p->argmax.data + rt_offset(&p->argmax, roi, channel + c, row, column);
        pixel_sums values = {{0}};
        values.channel[c] = rt_widen(*roi_element(&p->pooled, roi, channel + c, row, column));
        scatter(p, argmax[0], argmax[p->argmax.stride[4]], values, image);
    }
}

static void scatter_roi(const roi_align_params *p, roi_geometry geometry, int roi, int channel,
                        pixel_sums *image)
{
    for (int row = 0; row < p->pooled.size[RT_Y]; row++) {
        for (int column = 0; column < p->pooled.size[RT_X]; column++) {
            if (p->is_max)
                scatter_max(p, roi, channel, row, column, image);
            else
                scatter_average(p, geometry, roi, channel, row, column, image);
        }
    }
}

static void store_sums(const roi_align_params *p, int image, int channel, const pixel_sums *sums)
{
    for (int y = 0; y < p->map.size[RT_Y]; y++, sums += p->map.size[RT_X])
        for (int c = 0; c < ROI_GROUP && channel + c < p->channels; c++)
            for (int x = 0; x < p->map.size[RT_X]; x++)
                *roi_element(&p->map, image, channel + c, y, x) = rt_narrow(sums[x].channel[c]);
}

int RT_TYPED(roi_align_backward_cpu)(const roi_align_params *p)
{
    const size_t size = (size_t)p->map.size[RT_Y] * (size_t)p->map.size[RT_X] * sizeof(pixel_sums);
    pixel_sums *sums = malloc(size);
    roi_geometry *geometry = malloc(((size_t)p->roi_count + 1) * sizeof *geometry);
    const int has_memory = sums && geometry;
    for (int roi = 0; has_memory && roi < p->roi_count; roi++)
        geometry[roi] = roi_geometry_of(p, roi);
    for (int image = 0; has_memory && image < p->images; image++) {
        for (int channel = 0; channel < p->channels; channel += ROI_GROUP) {
            memset(sums, 0, size);
            for (int roi = 0; roi < p->roi_count; roi++)
                if (geometry[roi].image == image)
                    scatter_roi(p, geometry[roi], roi, channel, sums);
            store_sums(p, image, channel, sums);
        }
    }
    free(sums);
    free(geometry);
    return has_memory;
}
