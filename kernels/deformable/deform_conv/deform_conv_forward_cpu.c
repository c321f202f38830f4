/* Deformable convolution on the host. A task samples the columns of a run of pixels, and multiplies
 * the weights with them. */
#include "kernels/deformable/deform_conv/conv_columns_cpu.h"

/* A column holds one group's samples for a pixel, as [taps, channels]. */
static int column_size(const conv_params *p)
{
    return p->taps.value * p->weight.channels;
}

RT_FN void sample_column(const conv_job *job, rt_i64 pixel, int group, rt_real *column)
{
    const conv_params *p = &job->p;
    for (int c = 0; c < p->weight.channels; c += job->segment) {
        const rt_range channels = {group * p->weight.channels + c, job->segment};
        const rt_point *points =
            job->points + point_index(p, channels.first / offset_group_size(p), pixel);
        for (int tap = 0; tap < p->taps.value; tap++)
            sample_point(&p->input, points[tap], channels, column + tap * p->weight.channels + c);
    }
}

RT_TASK(convolve_run, conv_job)
{
    const conv_params *p = &job->p;
    const rt_view *output = &p->output.tensor.view;
    const int count = run_length(p, index * RUN, RUN), outputs = p->output.channels / p->groups;
    const matrix columns = {scratch, column_size(p), 1};
    const matrix sums = {columns.data + RUN * columns.row_stride, RUN, 1};
    rt_i64 places[RUN];
    for (int i = 0; i < count; i++)
        places[i] = pixel_offset(output, pixel_at(p, index * RUN + i), 0);
    for (int group = 0; group < p->groups; group++) {
        const matrix weights = {(rt_real *)p->weight.packed + group * columns.row_stride * outputs,
                                columns.row_stride, 1};
        for (int i = 0; i < count; i++)
            sample_column(job, index * RUN + i, group, columns.data + i * columns.row_stride);
        memset(sums.data, 0, (size_t)outputs * RUN * sizeof(rt_real));
        add_product((product){sums, weights, transposed(columns), outputs, count, column_size(p)});
        for (int row = 0; row < outputs; row++) {
            const int channel = group * outputs + row;
            const rt_real bias = bias_of(p, channel);
            for (int i = 0; i < count; i++)
                ((rt_scalar *)output->data)[places[i] + channel * output->stride[1]] =
                    rt_narrow(sums.data[(rt_i64)row * RUN + i] + bias);
        }
    }
}

RT_HOST_VERSION(conv_forward_cpu, conv_params)
{
    conv_job job;
    const int has_memory =
        begin_job(&job, check, p) && rt_pack_on_host(check, &job.p.input) &&
        rt_pack_on_host(check, &job.p.weight) &&
        rt_host_for(check, convolve_run, &job, run_count(p),
                    ((size_t)column_size(&job.p) + (size_t)job.p.output.channels) * RUN *
                        sizeof(rt_real));
    end_job(&job);
    return has_memory;
}
