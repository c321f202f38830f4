/* The focal losses: choose and launch. */
#include "kernels/generated/focal_loss.h"

#include <math.h>
#include <string.h>

#include "kernels/losses/focal_loss/focal_params.h"
#include "ops/gpu_call.h"

RT_HOST_VERSIONS(sigmoid_focal_cpu, focal_params);
RT_HOST_VERSIONS(softmax_focal_cpu, focal_params);

/* Enough to fill any GPU, and few enough for one block to add up their sums. */
#define MAX_SUMMING_BLOCKS 4096

typedef enum activation { SIGMOID, SOFTMAX } activation;

/* What the calls of both losses have, as fields of a focal_params. */
#define FOCAL_FIELDS_OF(call)                                                                      \
    .logits = (call)->logits.view, .targets = (call)->targets.view, .weight = (call)->weight.view, \
    .loss = (call)->loss.view, .grad_loss = (call)->grad_loss.view,                                \
    .grad_logits = (call)->grad_logits.view,                                                       \
    .positive_weight = (call)->alpha < 0 ? 1 : (call)->alpha,                                      \
    .negative_weight = (call)->alpha < 0 ? 1 : 1 - (call)->alpha, .gamma = (call)->gamma,          \
    .first_label = (call)->first_label, .ignores_negative = !(call)->negative_is_background,       \
    .is_normalized = (call)->normalized, .is_reduced = (call)->reduction != RTDET_REDUCE_NONE

typedef struct focal_job {
    activation kind;
    rt_direction way;
    int reduction;
} focal_job;

static void take_shape(focal_params *p, const rt_operand *logits, const focal_job *job)
{
    p->ndim = logits->ndim;
    p->elements = logits->elements;
    p->rows = logits->shape[0];
    for (int dim = 0; dim < p->ndim; dim++)
        p->sizes[dim] = rt_make_radix(logits->shape[dim]);
    p->classes = rt_make_radix(p->ndim ? logits->shape[p->ndim - 1] : 1);
    /* The mean of nothing is NaN, as in torch. */
    const double terms = (double)(job->kind == SOFTMAX ? p->rows : p->elements);
    p->scale = job->reduction != RTDET_REDUCE_MEAN ? 1 : terms > 0 ? 1 / terms : NAN;
}

static bool has_first_sizes(const rt_operand *tensor, const rt_operand *logits, int ndim)
{
    return tensor->ndim == ndim &&
           memcmp(tensor->shape, logits->shape, sizeof(int) * (size_t)ndim) == 0;
}

/* Returns whether they are dense. Beside one column, floats [...] might be meant as dense ones. */
static bool expect_sigmoid_targets(rt_check *check, const sigmoid_focal_loss_call *call)
{
    const rt_operand *logits = &call->logits, *targets = &call->targets;
    const int ndim = logits->ndim, classes = ndim ? logits->shape[ndim - 1] : 1;
    const bool is_float = rt_is_float_type(targets->view.type);
    const bool is_dense = ndim == 0 || (is_float && (targets->ndim != ndim - 1 || classes == 1));
    if (!has_first_sizes(targets, logits, is_dense ? ndim : ndim - 1) || (is_dense && !is_float))
        rt_refuse_shape(check, "targets", targets,
                        is_dense ? "floats shaped as the logits, or be integer labels"
                                 : "a label for each row of the logits");
    rt_expect(check, !call->weight.is_given || !is_dense,
              "weight is given, but only labels have class weights");
    rt_expect(check, !call->weight.is_given || call->c == classes,
              "weight has shape [%d], but must be [c] with %d in dimension 0", call->c, classes);
    rt_expect(check, !call->grad_targets.is_given || is_dense,
              "grad_targets is given, but labels have no gradient");
    if (call->grad_targets.is_given && !has_first_sizes(&call->grad_targets, logits, ndim))
        rt_refuse_shape(check, "grad_targets", &call->grad_targets, "that of targets");
    return is_dense;
}

/* Whether the first `ndim` dimensions fill their memory: in order, or in any order. */
static bool is_gapless(const focal_params *p, const rt_view *view, int ndim, bool is_ordered)
{
    for (int dim = 0; dim < ndim; dim++) {
        rt_i64 inner = 1;
        for (int other = 0; other < ndim; other++) {
            const rt_i64 gap = is_ordered ? other - dim : view->stride[dim] - view->stride[other];
            inner *= gap > 0 || (gap == 0 && other > dim) ? p->sizes[other].value : 1;
        }
        if (p->sizes[dim].value > 1 && view->stride[dim] != inner)
            return false;
    }
    return true;
}

static bool has_strides_of(const rt_view *view, const rt_view *model)
{
    bool is_same = true;
    for (int dim = 0; dim < RT_MAX_DIMS; dim++)
        is_same &= view->stride[dim] == model->stride[dim];
    return is_same;
}

static void choose_sigmoid_path(focal_params *p)
{
    const rt_view none = {0};
    p->has_one_grad = has_strides_of(&p->grad_loss, &none);
    p->is_flat = is_gapless(p, &p->logits, p->ndim, !p->is_dense) &&
                 (p->is_dense || is_gapless(p, &p->targets, p->ndim - 1, true));
    p->is_vectorized =
        !p->grad_targets.data &&
        (p->is_dense || (size_t)p->classes.value * rt_type_size(p->logits.type) >= 16);
    const rt_view *by_element[] = {&p->logits,
                                   &p->grad_logits,
                                   &p->grad_targets,
                                   p->is_dense ? &p->targets : &none,
                                   p->is_reduced ? &none : &p->loss,
                                   p->has_one_grad ? &none : &p->grad_loss};
    for (size_t i = 0; i < RT_COUNT(by_element); i++) {
        const rt_view *view = by_element[i];
        p->is_flat &= !view->data || has_strides_of(view, &p->logits);
        p->is_vectorized &=
            !view->data || (view->type == p->logits.type && (uintptr_t)view->data % 16 == 0);
    }
    p->is_vectorized &= p->is_flat;
}

static rtdet_status run(rt_check *check, const focal_job *job, focal_params *p)
{
    static const char *const modules[][4] = {RT_MODULE_NAMES("sigmoid_focal_loss"),
                                             RT_MODULE_NAMES("softmax_focal_loss")};
    const int type = p->logits.type;
    const bool sums = p->is_reduced && job->way == RT_FORWARD;
    const size_t workspace_size = sums ? MAX_SUMMING_BLOCKS * sizeof *p->block_sums : 0;
    if (!rt_is_ready(check, workspace_size))
        return check->status;
    if (job->kind == SIGMOID && p->elements > 0)
        choose_sigmoid_path(p);
    if (rt_on_host(check))
        return rt_host_status(job->kind == SIGMOID ? sigmoid_focal_cpu[type](check, p)
                                                   : softmax_focal_cpu[type](check, p));

    enum { LANE_COLUMNS = 4 };
    p->team_width = rt_team_width(p->classes.value / LANE_COLUMNS, RT_WARP);
    const int64_t blocks =
        job->kind == SOFTMAX
            ? rt_ceil_div(p->rows, FOCAL_THREADS / p->team_width)
            : rt_ceil_div(p->elements * (rt_i64)rt_type_size(type), FOCAL_CHUNK_BYTES);
    const int64_t most = sums ? MAX_SUMMING_BLOCKS : INT32_MAX;
    p->blocks = (int)(blocks < most ? blocks : most);
    rt_gpu_call gpu = rt_gpu_begin(check, workspace_size, modules[job->kind][type]);
    p->block_sums = sums ? (double *)gpu.workspace : NULL;
    const char *kernel = job->kind == SOFTMAX     ? "rows"
                         : job->way == RT_FORWARD ? "forward"
                                                  : "backward";
    rt_gpu_launch(&gpu, kernel, p->blocks, 1, FOCAL_THREADS, p);
    if (sums)
        rt_gpu_launch(&gpu, "reduce", 1, 1, FOCAL_THREADS, p);
    return rt_gpu_end(&gpu);
}

static rtdet_status sigmoid(rt_check *check, const sigmoid_focal_loss_call *call, rt_direction way)
{
    const focal_job job = {SIGMOID, way, call->reduction};
    focal_params p = {FOCAL_FIELDS_OF(call), .grad_targets = call->grad_targets.view,
                      .is_dense = expect_sigmoid_targets(check, call)};
    take_shape(&p, &call->logits, &job);
    return run(check, &job, &p);
}

static rtdet_status softmax(rt_check *check, const softmax_focal_loss_call *call, rt_direction way)
{
    const focal_job job = {SOFTMAX, way, call->reduction};
    focal_params p = {FOCAL_FIELDS_OF(call)};
    take_shape(&p, &call->logits, &job);
    return run(check, &job, &p);
}

rtdet_status rt_sigmoid_focal_loss_forward(rt_check *check, const sigmoid_focal_loss_call *call)
{
    return sigmoid(check, call, RT_FORWARD);
}

rtdet_status rt_sigmoid_focal_loss_backward(rt_check *check, const sigmoid_focal_loss_call *call)
{
    return sigmoid(check, call, RT_BACKWARD);
}

rtdet_status rt_softmax_focal_loss_forward(rt_check *check, const softmax_focal_loss_call *call)
{
    return softmax(check, call, RT_FORWARD);
}

rtdet_status rt_softmax_focal_loss_backward(rt_check *check, const softmax_focal_loss_call *call)
{
    return softmax(check, call, RT_BACKWARD);
}
