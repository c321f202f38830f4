/* What both directions of deformable convolution share on the host: the points, which are placed
 * once, and the columns that are sampled at them. */
#ifndef CONV_COLUMNS_CPU_H
#define CONV_COLUMNS_CPU_H

#include "kernels/deformable/deform_conv/conv_points.h"
#include "kernels/parts/packing_cpu.h"
#include "kernels/parts/product_cpu.h"

/* The pixels that are taken together. */
enum { RUN = PRODUCT_COLUMNS };

/* Packed copies are of reals, and nothing in them is padded. */
typedef struct conv_job {
    conv_params p;
    int segment;      /* channels that share their group and their points */
    rt_point *points; /* [offset groups, pixels, taps] */
    /* Backward: the parts of the points' gradients, as [offset groups, shares, pixels, taps]. */
    rt_point_gradient *parts;
} conv_job;

RT_FN conv_pixel pixel_at(const conv_params *p, rt_i64 number)
{
    const int column = rt_take_digit(&number, p->output.columns),
              row = rt_take_digit(&number, p->output.rows);
    return (conv_pixel){(int)number, row, column};
}

RT_FN rt_i64 run_count(const conv_params *p)
{
    return rt_ceil_div(p->output.places, RUN);
}

RT_FN int run_length(const conv_params *p, rt_i64 first, int most)
{
    return p->output.places - first < most ? (int)(p->output.places - first) : most;
}

RT_FN rt_i64 point_index(const conv_params *p, rt_i64 group, rt_i64 pixel)
{
    return (group * p->output.places + pixel) * p->taps.value;
}

RT_FN int offset_group_size(const conv_params *p)
{
    return p->input.tensor.shape[1] / p->offset_groups;
}

static void place_points(const void *given, rt_i64 run, void *scratch)
{
    (void)scratch;
    const conv_job *job = given;
    const conv_params *p = &job->p;
    for (int i = 0; i < run_length(p, run * RUN, RUN); i++) {
        const conv_pixel pixel = pixel_at(p, run * RUN + i);
        for (int group = 0; group < p->offset_groups; group++)
            for (int tap = 0; tap < p->taps.value; tap++)
                job->points[point_index(p, group, run * RUN + i) + tap] =
                    point_of(p, pixel, group * p->taps.value + tap);
    }
}

/* Returns 0 if memory ran out. Call end_job either way. */
RT_FN int begin_job(conv_job *job, const rt_check *check, const conv_params *p)
{
    *job = (conv_job){.p = *p, .segment = p->input.segment};
    job->p.input = rt_plan_padded_packing(p->input.tensor, 1, p->input.tensor.shape[1], 1);
    job->p.weight = rt_plan_packing(p->weight.tensor);
    job->p.output = rt_plan_packing(p->output.tensor);
    job->points = malloc((size_t)point_index(p, p->offset_groups, 0) * sizeof(rt_point) + 1);
    return job->points && rt_host_for(check, place_points, job, run_count(p), 0);
}

RT_FN void end_job(const conv_job *job)
{
    free(job->p.input.packed);
    free(job->p.weight.packed);
    free(job->p.output.packed);
    free(job->points);
    free(job->parts);
}

RT_FN rt_i64 corner_offset(const rt_packing *input, rt_point point, int corner)
{
    return (point.index + corner / 2 * (rt_i64)input->columns.value + corner % 2) * input->channels;
}

RT_FN void sample_point(const rt_packing *input, rt_point point, rt_range channels,
                        rt_real *samples)
{
    const rt_real *pixels[4];
    rt_real weights[4];
    for (int corner = 0; corner < 4; corner++) {
        pixels[corner] =
            (const rt_real *)input->packed + corner_offset(input, point, corner) + channels.first;
        weights[corner] = rt_corner_weight(point, corner);
    }
    RT_AS_VECTOR
    for (int c = 0; c < channels.count; c++)
        samples[c] = weights[0] * pixels[0][c] + weights[1] * pixels[1][c] +
                     weights[2] * pixels[2][c] + weights[3] * pixels[3][c];
}

#endif
