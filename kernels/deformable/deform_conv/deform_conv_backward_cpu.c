/* The gradients of deformable convolution on the host. A task takes a share of an offset group's
 * input channels, through all pixels. So it owns their part of the input's and the weight's
 * gradients, and only those of the points must be added up afterwards. */
#include "kernels/deformable/deform_conv/conv_columns_cpu.h"

enum { SHARE = 16, LONG_RUN = PRODUCT_DEPTH };

static rt_i64 share_count(const conv_params *p)
{
    return rt_ceil_div(offset_group_size(p), SHARE);
}

/* Channels of a share that are in one group: a small convolution of their own, in scratch. */
typedef struct slice {
    rt_packing input, weight, grad_input, grad_weight;
    matrix outputs;                            /* the group's part of the output's gradient */
    matrix columns, grad_columns, weight_sums; /* the last is transposed */
    const rt_point *points;
    rt_point_gradient *parts;
} slice;

static rt_real *take(rt_real **next, rt_i64 count)
{
    *next += count;
    return *next - count;
}

static size_t scratch_size(const conv_params *p)
{
    const rt_i64 rows = 2 * (rt_i64)LONG_RUN + 2 * (rt_i64)(p->output.channels / p->groups);
    return (size_t)(rt_min(p->weight.channels, SHARE) *
                    (2 * p->input.places + rows * p->taps.value)) *
           sizeof(rt_real);
}

static rt_packing weights_of(const conv_params *p, rt_view view, rt_range channels)
{
    rt_tensor all = p->weight.tensor;
    all.view = view;
    all.shape[0] /= p->groups;
    if (view.data)
        all.view.data = (rt_scalar *)view.data + (rt_i64)(channels.first / p->weight.channels) *
                                                     all.shape[0] * view.stride[0];
    return rt_plan_packing(
        rt_channels_of(all, (rt_range){channels.first % p->weight.channels, channels.count}));
}

static rt_packing inputs_of(const conv_params *p, rt_view view, rt_range channels)
{
    rt_tensor all = p->input.tensor;
    all.view = view;
    return rt_plan_padded_packing(rt_channels_of(all, channels), 1, channels.count, 1);
}

static slice begin_slice(const conv_params *p, rt_range channels, rt_real *scratch)
{
    const int outputs = p->output.channels / p->groups, size = p->taps.value * channels.count;
    slice own = {
        .input = inputs_of(p, p->input.tensor.view, channels),
        .weight = weights_of(p, p->weight.tensor.view, channels),
        .grad_input = inputs_of(p, p->grad_input, channels),
        .grad_weight = weights_of(p, p->grad_weight, channels),
        .outputs = {(rt_real *)p->output.packed + channels.first / p->weight.channels * outputs,
                    p->output.channels, 1}};
    const rt_i64 inputs = rt_packed_elements(&own.input), weights = (rt_i64)outputs * size;
    memset(scratch, 0, (size_t)(inputs + weights) * sizeof *scratch);
    own.grad_input.packed = take(&scratch, inputs);
    own.weight_sums = (matrix){take(&scratch, weights), outputs, 1};
    own.input.packed = take(&scratch, inputs);
    own.weight.packed = own.grad_weight.packed = take(&scratch, weights);
    own.columns = (matrix){take(&scratch, (rt_i64)LONG_RUN * size), size, 1};
    own.grad_columns = (matrix){scratch, size, 1};
    rt_copy_packed(&own.input, 0);
    rt_copy_packed(&own.weight, 0);
    return own;
}

static void end_slice(const slice *own)
{
    const rt_i64 outputs = own->weight_sums.row_stride, size = own->columns.row_stride;
    if (own->grad_input.tensor.view.data)
        rt_copy_packed(&own->grad_input, 1);
    if (!own->grad_weight.tensor.view.data)
        return;
    for (rt_i64 output = 0; output < outputs; output++)
        for (rt_i64 k = 0; k < size; k++)
            ((rt_real *)own->grad_weight.packed)[output * size + k] =
                own->weight_sums.data[k * outputs + output];
    rt_copy_packed(&own->grad_weight, 1);
}

/* In an order that suits vectors, if `count` is a whole share. */
RT_FN rt_real dot(const rt_real *a, const rt_real *b, int count)
{
    rt_real sums[SHARE / 4] = {0};
    if (count < SHARE) {
        for (int c = 0; c < count; c++)
            sums[0] += a[c] * b[c];
        return sums[0];
    }
    RT_AS_VECTOR
    for (int c = 0; c < SHARE / 4; c++)
        sums[c] = a[c] * b[c] + a[c + 4] * b[c + 4] + (a[c + 8] * b[c + 8] + a[c + 12] * b[c + 12]);
    return sums[0] + sums[2] + (sums[1] + sums[3]);
}

/* Samples a point, and passes on the gradient of the samples. `count` may be a constant. */
RT_FN void take_point(const slice *own, rt_i64 index, const rt_real *grad, rt_real *samples,
                      int count)
{
    const rt_point point = own->points[index];
    rt_real dots[4];
    sample_point(&own->input, point, (rt_range){0, count}, samples);
    for (int corner = 0; corner < 4; corner++) {
        const rt_i64 at = corner_offset(&own->input, point, corner);
        const rt_real weight = rt_corner_weight(point, corner);
        rt_real *sums = (rt_real *)own->grad_input.packed + at;
        dots[corner] = dot(grad, (const rt_real *)own->input.packed + at, count);
        if (weight == 0)
            continue;
        RT_AS_VECTOR
        for (int c = 0; c < count; c++)
            sums[c] += weight * grad[c];
    }
    const rt_point_gradient gradient = rt_differentiate_point(point, dots);
    own->parts[index].by_y += gradient.by_y;
    own->parts[index].by_x += gradient.by_x;
    own->parts[index].by_scale += gradient.by_scale;
}

RT_FN void take_run(const conv_params *p, const slice *own, rt_i64 first, int count)
{
    const int channels = own->input.channels, size = p->taps.value * channels;
    const int outputs = p->output.channels / p->groups;
    const matrix grad = {own->outputs.data + first * own->outputs.row_stride,
                         own->outputs.row_stride, 1};
    memset(own->grad_columns.data, 0, (size_t)count * (size_t)size * sizeof(rt_real));
    add_product(
        (product){own->grad_columns, grad, {own->weight.packed, size, 1}, count, size, outputs});
    for (rt_i64 i = 0; i < (rt_i64)count * p->taps.value; i++) {
        const rt_real *by_samples = own->grad_columns.data + i * channels;
        rt_real *samples = own->columns.data + i * channels;
        if (channels == SHARE)
            take_point(own, first * p->taps.value + i, by_samples, samples, SHARE);
        else
            take_point(own, first * p->taps.value + i, by_samples, samples, channels);
    }
    if (p->grad_weight.data)
        add_product(
            (product){own->weight_sums, transposed(own->columns), grad, size, outputs, count});
}

RT_TASK(take_share, conv_job)
{
    const conv_params *p = &job->p;
    const int group = (int)(index / share_count(p)), size = offset_group_size(p);
    const int first = group * size + (int)(index % share_count(p)) * SHARE;
    const int end = rt_min(first + SHARE, (group + 1) * size);
    for (rt_range channels = {first, 0}; channels.first < end; channels.first += channels.count) {
        channels.count =
            rt_min(end - channels.first, p->weight.channels - channels.first % p->weight.channels);
        slice own = begin_slice(p, channels, scratch);
        own.points = job->points + point_index(p, group, 0);
        own.parts = job->parts + point_index(p, index, 0);
        for (rt_i64 pixel = 0; pixel < p->output.places; pixel += LONG_RUN)
            take_run(p, &own, pixel, run_length(p, pixel, LONG_RUN));
        end_slice(&own);
    }
}

static void add_up_points(const void *given, rt_i64 run, void *scratch)
{
    (void)scratch;
    const conv_job *job = given;
    const conv_params *p = &job->p;
    const rt_i64 shares = share_count(p);
    for (int i = 0; i < run_length(p, run * RUN, RUN); i++) {
        const conv_pixel pixel = pixel_at(p, run * RUN + i);
        for (int slot = 0; slot < p->offset_groups * p->taps.value; slot++) {
            const rt_point_gradient *part =
                job->parts + point_index(p, slot / p->taps.value * shares, run * RUN + i) +
                slot % p->taps.value;
            rt_point_gradient sum = {0, 0, 0};
            for (rt_i64 share = 0; share < shares; share++) {
                const rt_point_gradient next = part[point_index(p, share, 0)];
                sum = (rt_point_gradient){sum.by_y + next.by_y, sum.by_x + next.by_x,
                                          sum.by_scale + next.by_scale};
            }
            store_point_gradient(p, pixel, slot, sum);
        }
    }
}

static void add_up_bias(const void *given, rt_i64 channel, void *scratch)
{
    (void)scratch;
    const conv_params *p = given;
    double sum = 0;
    for (rt_i64 pixel = 0; pixel < p->output.places; pixel++)
        sum += ((const rt_real *)p->output.packed)[pixel * p->output.channels + channel];
    rt_store_real(&p->grad_bias, channel * p->grad_bias.stride[0], (rt_real)sum);
}

RT_HOST_VERSION(conv_backward_cpu, conv_params)
{
    const rt_i64 tasks = p->offset_groups * share_count(p);
    conv_job job;
    int has_memory = begin_job(&job, check, p) && rt_pack_on_host(check, &job.p.output);
    job.parts = calloc((size_t)point_index(p, tasks, 0) + 1, sizeof *job.parts);
    has_memory =
        has_memory && job.parts &&
        rt_host_for(check, take_share, &job, tasks, scratch_size(&job.p)) &&
        rt_host_for(check, add_up_points, &job, run_count(p), 0) &&
        rt_host_for(check, add_up_bias, &job.p, p->grad_bias.data ? job.p.output.channels : 0, 0);
    end_job(&job);
    return has_memory;
}
