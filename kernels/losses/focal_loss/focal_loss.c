/* The focal losses: check, choose, launch. */
#include "rtdet/focal_loss.h"

#include <math.h>

#include "kernels/losses/focal_loss/focal_params.h"
#include "ops/gpu_call.h"

/* Enough to fill any GPU, and few enough for one block to add up their sums. */
#define MAX_SUMMING_BLOCKS 4096

typedef enum activation { SIGMOID, SOFTMAX } activation;

typedef struct focal_call {
    activation kind;
    rt_direction way;
    const rtdet_tensor *logits, *targets, *weight;
    const rtdet_tensor *loss; /* or its gradient */
    const rtdet_tensor *grad_logits, *grad_targets;
} focal_call;

static int expect_options(rt_check *check, activation kind, const rtdet_focal_loss_options *theirs,
                          focal_params *p)
{
    rtdet_focal_loss_options options = {0};
    rt_expect_options(check, theirs, &options, sizeof options,
                      RT_END_OF(rtdet_focal_loss_options, normalized));
    const double alpha = options.alpha;
    rt_expect(check, (alpha >= 0 && alpha <= 1) || alpha == -1,
              "alpha is %g, but must be from 0 to 1, or -1", alpha);
    rt_expect(check, options.gamma >= 0 && isfinite(options.gamma),
              "gamma is %g, but must be finite and not negative", options.gamma);
    rt_expect_choice(check, "reduction", options.reduction, 3, "RTDET_REDUCE_*");
    rt_expect_choice(check, "first_label", options.first_label, 2, "0 and 1");
    rt_expect(check, kind == SOFTMAX || !options.normalized,
              "normalized is set, but only the softmax loss has it");
    rt_expect(check, kind == SIGMOID || !options.negative_is_background,
              "negative_is_background is set, but only the sigmoid loss has a background");
    p->positive_weight = alpha < 0 ? 1 : alpha;
    p->negative_weight = alpha < 0 ? 1 : 1 - alpha;
    p->gamma = options.gamma;
    p->first_label = options.first_label;
    p->ignores_negative = !options.negative_is_background;
    p->is_normalized = options.normalized != 0;
    p->is_reduced = options.reduction != RTDET_REDUCE_NONE;
    return options.reduction;
}

static rt_operand expect_logits(rt_check *check, const focal_call *call, focal_params *p)
{
    rt_rule rule = {"logits",
                    RT_FLOATS,
                    2,
                    "[n, c]",
                    {RT_ANY_SIZE, RT_ANY_SIZE, RT_ANY_SIZE, RT_ANY_SIZE, RT_ANY_SIZE},
                    false};
    if (call->kind == SIGMOID && call->logits) {
        rule.ndim = rt_max(rt_min(call->logits->ndim, RT_MAX_DIMS), 0);
        rule.layout = "of up to 5 dimensions";
    }
    const rt_operand logits = rt_expect_tensor(check, call->logits, &rule);
    p->logits = logits.view;
    p->ndim = rule.ndim;
    p->elements = logits.elements;
    p->rows = logits.shape[0];
    for (int dim = 0; dim < p->ndim; dim++)
        p->sizes[dim] = rt_make_radix(logits.shape[dim]);
    p->classes = rt_make_radix(p->ndim ? logits.shape[p->ndim - 1] : 1);
    rt_expect(check, call->kind == SIGMOID || logits.shape[1] > 0,
              "logits has no columns, but a softmax needs one");
    return logits;
}

static void expect_targets(rt_check *check, const focal_call *call, const rt_operand *logits,
                           focal_params *p)
{
    p->is_dense = call->kind == SIGMOID && call->targets &&
                  (call->targets->dtype.code != RTDET_INT || p->ndim == 0);
    rt_rule rule = {"targets", RT_FLOATS, p->ndim, "shaped as the logits, or be integer labels",
                    {0},       false};
    if (!p->is_dense)
        rule = (rt_rule){
            "targets", RT_INTEGERS, rt_max(p->ndim - 1, 0), "a label for each row of the logits",
            {0},       false};
    p->targets = rt_expect_like(check, call->targets, rule, logits).view;

    rt_expect(check, !call->weight || !p->is_dense,
              "weight is given, but only labels have class weights");
    if (call->weight && !check->status)
        p->weight =
            rt_expect_tensor(
                check, call->weight,
                &(rt_rule){"weight", RT_FLOATS, 1, "[c]", {logits->shape[p->ndim - 1]}, false})
                .view;
    rt_expect(check, !call->grad_targets || p->is_dense,
              "grad_targets is given, but labels have no gradient");
    if (call->grad_targets)
        p->grad_targets =
            rt_expect_like(
                check, call->grad_targets,
                (rt_rule){"grad_targets", RT_FLOATS, p->ndim, "shaped as the targets", {0}, true},
                logits)
                .view;
}

static void expect_results(rt_check *check, const focal_call *call, const rt_operand *logits,
                           focal_params *p)
{
    const bool is_forward = call->way == RT_FORWARD;
    const unsigned own_type = RT_ONLY(logits->view.type);
    const bool is_by_row = call->kind == SOFTMAX;
    const rt_rule unreduced = {is_forward ? "loss" : "grad_loss",
                               is_forward ? own_type : RT_FLOATS,
                               is_by_row ? 1 : p->ndim,
                               is_by_row ? "[n]" : "shaped as the logits",
                               {0},
                               is_forward};
    const rt_rule reduced = {unreduced.name, RT_FLOATS, call->loss && call->loss->ndim == 1,
                             "[] or [1]",    {1},       is_forward};
    rt_view *loss = is_forward ? &p->loss : &p->grad_loss;
    if (is_forward || call->loss)
        *loss = (p->is_reduced ? rt_expect_tensor(check, call->loss, &reduced)
                               : rt_expect_like(check, call->loss, unreduced, logits))
                    .view;
    if (!is_forward)
        p->grad_logits =
            rt_expect_like(
                check, call->grad_logits,
                (rt_rule){"grad_logits", own_type, p->ndim, "shaped as the logits", {0}, true},
                logits)
                .view;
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

static rtdet_status run(rt_check *check, const focal_call *call, focal_params *p)
{
    static focal_cpu *const on_host[][4] = {RT_HOST_FUNCTIONS(sigmoid_focal_cpu),
                                            RT_HOST_FUNCTIONS(softmax_focal_cpu)};
    static const char *const modules[][4] = {RT_MODULE_NAMES("sigmoid_focal_loss"),
                                             RT_MODULE_NAMES("softmax_focal_loss")};
    const int type = p->logits.type;
    const bool sums = p->is_reduced && call->way == RT_FORWARD;
    const size_t workspace_size = sums ? MAX_SUMMING_BLOCKS * sizeof *p->block_sums : 0;
    if (!rt_is_ready(check, workspace_size))
        return check->status;
    if (call->kind == SIGMOID && p->elements > 0)
        choose_sigmoid_path(p);
    if (rt_on_host(check)) {
        on_host[call->kind][type](p);
        return RTDET_OK;
    }

    enum { LANE_COLUMNS = 4 };
    p->team_width = rt_team_width(p->classes.value / LANE_COLUMNS, RT_WARP);
    const int64_t blocks =
        call->kind == SOFTMAX
            ? rt_ceil_div(p->rows, FOCAL_THREADS / p->team_width)
            : rt_ceil_div(p->elements * (rt_i64)rt_type_size(type), FOCAL_CHUNK_BYTES);
    const int64_t most = sums ? MAX_SUMMING_BLOCKS : INT32_MAX;
    p->blocks = (int)(blocks < most ? blocks : most);
    rt_gpu_call gpu = rt_gpu_begin(check, workspace_size, modules[call->kind][type]);
    p->block_sums = sums ? (double *)gpu.workspace : NULL;
    const char *kernel = call->kind == SOFTMAX     ? "rows"
                         : call->way == RT_FORWARD ? "forward"
                                                   : "backward";
    rt_gpu_launch(&gpu, kernel, p->blocks, 1, FOCAL_THREADS, p);
    if (sums)
        rt_gpu_launch(&gpu, "reduce", 1, 1, FOCAL_THREADS, p);
    return rt_gpu_end(&gpu);
}

static rtdet_status focal_loss(rt_check *check, focal_call call,
                               const rtdet_focal_loss_options *options)
{
    static const char *const names[][2] = {{"sigmoid_focal_loss", "sigmoid_focal_loss backward"},
                                           {"softmax_focal_loss", "softmax_focal_loss backward"}};
    focal_params p = {0};
    const int reduction = expect_options(check, call.kind, options, &p);
    const rt_operand logits = expect_logits(check, &call, &p);
    expect_targets(check, &call, &logits, &p);
    expect_results(check, &call, &logits, &p);
    /* The mean of nothing is NaN, as in torch. */
    const double terms = (double)(call.kind == SOFTMAX ? p.rows : p.elements);
    p.scale = reduction != RTDET_REDUCE_MEAN ? 1 : terms > 0 ? 1 / terms : NAN;
    return rt_blame(names[call.kind][call.way], run(check, &call, &p));
}

rtdet_status rtdet_sigmoid_focal_loss_forward(const rtdet_tensor *logits,
                                              const rtdet_tensor *targets,
                                              const rtdet_tensor *weight, const rtdet_tensor *loss,
                                              const rtdet_focal_loss_options *options,
                                              const rtdet_queue *queue)
{
    return focal_loss(RT_CALL(queue),
                      (focal_call){SIGMOID, RT_FORWARD, logits, targets, weight, loss, NULL, NULL},
                      options);
}

rtdet_status
rtdet_sigmoid_focal_loss_forward_workspace(const rtdet_tensor *logits, const rtdet_tensor *targets,
                                           const rtdet_tensor *weight, const rtdet_tensor *loss,
                                           const rtdet_focal_loss_options *options, size_t *bytes)
{
    return focal_loss(RT_QUERY(bytes),
                      (focal_call){SIGMOID, RT_FORWARD, logits, targets, weight, loss, NULL, NULL},
                      options);
}

rtdet_status
rtdet_sigmoid_focal_loss_backward(const rtdet_tensor *grad_loss, const rtdet_tensor *logits,
                                  const rtdet_tensor *targets, const rtdet_tensor *weight,
                                  const rtdet_tensor *grad_logits, const rtdet_tensor *grad_targets,
                                  const rtdet_focal_loss_options *options, const rtdet_queue *queue)
{
    return focal_loss(RT_CALL(queue),
                      (focal_call){SIGMOID, RT_BACKWARD, logits, targets, weight, grad_loss,
                                   grad_logits, grad_targets},
                      options);
}

rtdet_status rtdet_sigmoid_focal_loss_backward_workspace(
    const rtdet_tensor *grad_loss, const rtdet_tensor *logits, const rtdet_tensor *targets,
    const rtdet_tensor *weight, const rtdet_tensor *grad_logits, const rtdet_tensor *grad_targets,
    const rtdet_focal_loss_options *options, size_t *bytes)
{
    return focal_loss(RT_QUERY(bytes),
                      (focal_call){SIGMOID, RT_BACKWARD, logits, targets, weight, grad_loss,
                                   grad_logits, grad_targets},
                      options);
}

rtdet_status rtdet_softmax_focal_loss_forward(const rtdet_tensor *logits,
                                              const rtdet_tensor *targets,
                                              const rtdet_tensor *weight, const rtdet_tensor *loss,
                                              const rtdet_focal_loss_options *options,
                                              const rtdet_queue *queue)
{
    return focal_loss(RT_CALL(queue),
                      (focal_call){SOFTMAX, RT_FORWARD, logits, targets, weight, loss, NULL, NULL},
                      options);
}

rtdet_status
rtdet_softmax_focal_loss_forward_workspace(const rtdet_tensor *logits, const rtdet_tensor *targets,
                                           const rtdet_tensor *weight, const rtdet_tensor *loss,
                                           const rtdet_focal_loss_options *options, size_t *bytes)
{
    return focal_loss(RT_QUERY(bytes),
                      (focal_call){SOFTMAX, RT_FORWARD, logits, targets, weight, loss, NULL, NULL},
                      options);
}

rtdet_status
rtdet_softmax_focal_loss_backward(const rtdet_tensor *grad_loss, const rtdet_tensor *logits,
                                  const rtdet_tensor *targets, const rtdet_tensor *weight,
                                  const rtdet_tensor *grad_logits,
                                  const rtdet_focal_loss_options *options, const rtdet_queue *queue)
{
    return focal_loss(
        RT_CALL(queue),
        (focal_call){SOFTMAX, RT_BACKWARD, logits, targets, weight, grad_loss, grad_logits, NULL},
        options);
}

rtdet_status rtdet_softmax_focal_loss_backward_workspace(
    const rtdet_tensor *grad_loss, const rtdet_tensor *logits, const rtdet_tensor *targets,
    const rtdet_tensor *weight, const rtdet_tensor *grad_logits,
    const rtdet_focal_loss_options *options, size_t *bytes)
{
    return focal_loss(
        RT_QUERY(bytes),
        (focal_call){SOFTMAX, RT_BACKWARD, logits, targets, weight, grad_loss, grad_logits, NULL},
        options);
}
