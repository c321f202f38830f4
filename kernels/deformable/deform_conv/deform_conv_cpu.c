/* Deformable convolution on the host: a run of pixels at a time, through a small column buffer. */
#include <stdlib.h>

#include "kernels/deformable/deform_conv/conv_points.h"
#include "kernels/deformable/deform_conv/host_product.h"
#include "kernels/parts/packing_cpu.h"

enum { RUN = 128 };

/* All are reals, and nothing is padded. A run's buffers have a row for each pixel; its columns are
 * [groups, taps, channels]. */
typedef struct host_job {
    conv_params p;
    int segment_size;            /* channels that share their group and their point */
    int group_size, column_size; /* of a pixel's column: one group's part, and all */
    rt_real *columns, *outputs, *grad_columns;
    rt_real *input_sums, *weight_sums, *bias_sums;
    void *memory;
} host_job;

static rt_real *take(rt_real **next, rt_i64 count)
{
    *next += count;
    return *next - count;
}

static int begin_job(host_job *job, const conv_params *p, int is_backward)
{
    *job = (host_job){.p = *p, .segment_size = p->input.segment};
    rt_packing *input = &job->p.input, *weight = &job->p.weight;
    *input = rt_plan_padded_packing(input->tensor, 1, input->tensor.shape[1], 1);
    *weight = rt_plan_packing(weight->tensor);
    job->group_size = p->taps.value * weight->channels;
    job->column_size = job->group_size * p->groups;

    const rt_i64 inputs = rt_packed_elements(input), weights = rt_packed_elements(weight);
    const rt_i64 outputs = p->output.tensor.shape[1], columns = (rt_i64)RUN * job->column_size;
    const rt_i64 input_sums = is_backward ? inputs : 0;
    const rt_i64 total = inputs + input_sums + 2 * weights + 2 * columns + (RUN + 1) * outputs;
    rt_real *next = job->memory = calloc((size_t)total + 1, sizeof *next);
    if (!next)
        return 0;
    input->packed = take(&next, inputs);
    weight->packed = take(&next, weights);
    job->columns = take(&next, columns);
    job->grad_columns = take(&next, columns);
    job->outputs = take(&next, RUN * outputs);
    job->input_sums = take(&next, input_sums);
    job->weight_sums = take(&next, weights);
    job->bias_sums = take(&next, outputs);
    rt_pack_on_host(input);
    rt_pack_on_host(weight);
    return 1;
}

static conv_pixel pixel_at(const conv_params *p, rt_i64 number)
{
    const int column = rt_take_digit(&number, p->output.columns),
              row = rt_take_digit(&number, p->output.rows);
    return (conv_pixel){(int)number, row, column};
}

static rt_scalar *output_at(const conv_params *p, conv_pixel pixel, int channel)
{
    return (rt_scalar *)p->output.tensor.view.data +
           pixel_offset(&p->output.tensor.view, pixel, channel);
}

/* Where a segment lies in the input and in a column. */
typedef struct segment {
    rt_i64 corners[4];
    int in_column;
} segment;

static segment segment_at(const host_job *job, rt_point point, int tap, int channel)
{
    const rt_i64 right = job->p.input.channels, down = right * job->p.input.columns.value;
    const rt_i64 first = point.index * right + channel;
    const int per_group = job->p.weight.channels;
    return (segment){{first, first + right, first + down, first + down + right},
                     channel / per_group * job->group_size + tap * per_group + channel % per_group};
}

static void blend_segment(const host_job *job, rt_point point, segment part, rt_real *column)
{
    const rt_real *input = job->p.input.packed;
    const rt_real weights[] = {rt_corner_weight(point, 0), rt_corner_weight(point, 1),
                               rt_corner_weight(point, 2), rt_corner_weight(point, 3)};
    for (int c = 0; c < job->segment_size; c++)
        column[part.in_column + c] =
            weights[0] * input[part.corners[0] + c] + weights[1] * input[part.corners[1] + c] +
            weights[2] * input[part.corners[2] + c] + weights[3] * input[part.corners[3] + c];
}

static void scatter_segment(const host_job *job, rt_point point, segment part, const rt_real *grad,
                            rt_real *dots)
{
    const rt_real *input = job->p.input.packed;
    grad += part.in_column;
    for (int corner = 0; corner < 4; corner++) {
        const rt_real weight = rt_corner_weight(point, corner);
        for (int c = 0; c < job->segment_size && weight != 0; c++)
            job->input_sums[part.corners[corner] + c] += weight * grad[c];
    }
    rt_real sums[4] = {0};
    for (int c = 0; c < job->segment_size; c++)
        for (int corner = 0; corner < 4; corner++)
            sums[corner] += grad[c] * input[part.corners[corner] + c];
    for (int corner = 0; corner < 4; corner++)
        dots[corner] += sums[corner];
}

/* Fills a pixel's column. Given its gradient, also passes that on. */
static void sample_pixel(const host_job *job, conv_pixel pixel, rt_real *column,
                         const rt_real *grad)
{
    const conv_params *p = &job->p;
    const int taps = p->taps.value, size = p->input.channels / p->offset_groups;
    for (int slot = 0; slot < p->offset_groups * taps; slot++) {
        const rt_point point = point_of(p, pixel, slot);
        rt_real dots[4] = {0};
        for (int channel = slot / taps * size; channel < (slot / taps + 1) * size;
             channel += job->segment_size) {
            const segment part = segment_at(job, point, slot % taps, channel);
            blend_segment(job, point, part, column);
            if (grad)
                scatter_segment(job, point, part, grad, dots);
        }
        if (grad)
            store_point_gradient(p, pixel, slot, rt_differentiate_point(point, dots));
    }
}

static matrix weights_of(const host_job *job, rt_real *weights, int group)
{
    return (matrix){weights + (rt_i64)group * job->p.output.segment * job->group_size,
                    job->group_size, 1};
}

static matrix columns_of(const host_job *job, rt_real *columns, int group)
{
    return (matrix){columns + group * job->group_size, job->column_size, 1};
}

static matrix outputs_of(const host_job *job, int group)
{
    return (matrix){job->outputs + group * job->p.output.segment, job->p.output.tensor.shape[1], 1};
}

static matrix transposed(matrix given)
{
    return (matrix){given.data, given.column_stride, given.row_stride};
}

static int run_length(const conv_params *p, rt_i64 first)
{
    return p->output.places - first < RUN ? (int)(p->output.places - first) : RUN;
}

/* A product wants its right side's rows dense. Forward has no weight_sums, and keeps them there. */
static matrix transposed_weights_of(const host_job *job, int group)
{
    return (matrix){weights_of(job, job->weight_sums, group).data, job->p.output.segment, 1};
}

static void transpose_weights(const host_job *job, int group)
{
    const int outputs = job->p.output.segment;
    const matrix given = weights_of(job, job->p.weight.packed, group);
    const matrix result = transposed_weights_of(job, group);
    for (int output = 0; output < outputs; output++)
        for (int k = 0; k < job->group_size; k++)
            result.data[k * result.row_stride + output] = given.data[output * given.row_stride + k];
}

int RT_TYPED(conv_forward_cpu)(const conv_params *p)
{
    host_job job;
    if (!begin_job(&job, p, 0))
        return 0;
    const int channels = p->output.tensor.shape[1], outputs = p->output.segment;
    for (int group = 0; group < p->groups; group++)
        transpose_weights(&job, group);
    for (rt_i64 first = 0; first < p->output.places; first += RUN) {
        const int count = run_length(p, first);
        for (int i = 0; i < count; i++)
            sample_pixel(&job, pixel_at(p, first + i), job.columns + (rt_i64)i * job.column_size,
                         NULL);
        memset(job.outputs, 0, sizeof(rt_real) * RUN * (size_t)channels);
        for (int group = 0; group < p->groups; group++)
            add_product((product){outputs_of(&job, group), columns_of(&job, job.columns, group),
                                  transposed_weights_of(&job, group), count, outputs,
                                  job.group_size});
        for (int i = 0; i < count; i++) {
            const conv_pixel pixel = pixel_at(p, first + i);
            for (int c = 0; c < channels; c++)
                *output_at(p, pixel, c) =
                    rt_narrow(job.outputs[(rt_i64)i * channels + c] +
                              (p->bias.data ? rt_load_real(&p->bias, c * p->bias.stride[0]) : 0));
        }
    }
    free(job.memory);
    return 1;
}

static void take_run_backward(const host_job *job, rt_i64 first, int count)
{
    const conv_params *p = &job->p;
    const int channels = p->output.tensor.shape[1], outputs = p->output.segment;
    for (int c = 0; c < channels; c++) {
        rt_real sum = 0;
        for (int i = 0; i < count; i++)
            sum += job->outputs[(rt_i64)i * channels + c] =
                rt_widen(*output_at(p, pixel_at(p, first + i), c));
        job->bias_sums[c] += sum;
    }
    memset(job->grad_columns, 0, sizeof(rt_real) * RUN * (size_t)job->column_size);
    for (int group = 0; group < p->groups; group++)
        add_product((product){columns_of(job, job->grad_columns, group), outputs_of(job, group),
                              weights_of(job, p->weight.packed, group), count, job->group_size,
                              outputs});
    for (rt_i64 i = 0; i < count; i++)
        sample_pixel(job, pixel_at(p, first + i), job->columns + i * job->column_size,
                     job->grad_columns + i * job->column_size);
    for (int group = 0; p->grad_weight.data && group < p->groups; group++)
        add_product(
            (product){weights_of(job, job->weight_sums, group), transposed(outputs_of(job, group)),
                      columns_of(job, job->columns, group), outputs, job->group_size, count});
}

static void unpack_sums(rt_packing packing, rt_real *sums, rt_view target)
{
    packing.packed = sums;
    packing.tensor.view = target;
    if (target.data)
        rt_unpack_on_host(&packing);
}

int RT_TYPED(conv_backward_cpu)(const conv_params *p)
{
    host_job job;
    if (!begin_job(&job, p, 1))
        return 0;
    for (rt_i64 first = 0; first < p->output.places; first += RUN)
        take_run_backward(&job, first, run_length(p, first));
    unpack_sums(job.p.input, job.input_sums, p->grad_input);
    unpack_sums(job.p.weight, job.weight_sums, p->grad_weight);
    for (int c = 0; p->grad_bias.data && c < p->output.tensor.shape[1]; c++)
        rt_store_real(&p->grad_bias, c * p->grad_bias.stride[0], job.bias_sums[c]);
    free(job.memory);
    return 1;
}
