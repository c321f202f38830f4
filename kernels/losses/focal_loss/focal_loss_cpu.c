/* The focal losses on the host. A task is a run of elements, or of rows. */
#include <stdlib.h>

#include "kernels/losses/focal_loss/sigmoid_math.h"
#include "kernels/losses/focal_loss/softmax_math.h"
#include "ops/host_call.h"

enum { TASK_ELEMENTS = 1 << 15, BLOCK = 256, SUM_LANES = 8 };

typedef struct focal_job {
    const focal_params *p;
    rt_i64 count, share; /* of the call, and of a task */
    double *sums;        /* of each task */
} focal_job;

static int run(const rt_check *check, const focal_params *p, rt_task *task, rt_i64 count,
               rt_i64 share)
{
    const rt_i64 tasks = rt_ceil_div(count, share);
    const focal_job job = {p, count, share, calloc((size_t)tasks + 1, sizeof *job.sums)};
    const int has_memory = job.sums && rt_host_for(check, task, &job, tasks, 0);
    double sum = 0;
    for (rt_i64 i = 0; has_memory && i < tasks; i++)
        sum += job.sums[i];
    if (p->loss.data && p->is_reduced)
        store_reduced_loss(p, sum);
    free(job.sums);
    return has_memory;
}

static rt_i64 end_of_task(const focal_job *job, rt_i64 index)
{
    return (index + 1) * job->share < job->count ? (index + 1) * job->share : job->count;
}

/* Elements that follow each other in the last dimension, or in a flat call, in memory. With labels,
 * a target is 0 or 1. */
typedef struct block {
    element_offsets at;
    int count;
    rt_real logits[BLOCK], targets[BLOCK], row_weights[BLOCK];
    rt_real losses[BLOCK + SUM_LANES], by_logits[BLOCK];
} block;

RT_FN rt_i64 step_in(const focal_params *p, const rt_view *view)
{
    return p->is_flat ? 1 : view->stride[rt_max(p->ndim - 1, 0)];
}

RT_FN void load_labels(const focal_params *p, block *own)
{
    rt_i64 row = own->at.target;
    for (int start = -own->at.column; start < own->count; start += p->classes.value, row++) {
        const row_label label = label_at(p, row);
        const int end = rt_min(start + p->classes.value, own->count);
        for (int i = rt_max(start, 0); i < end; i++) {
            own->targets[i] = (rt_real)(i - start == label.column);
            own->row_weights[i] = label.weight;
        }
    }
}

RT_FN void load_block(const focal_params *p, block *own, rt_i64 first, rt_i64 end)
{
    own->at = offsets_of(p, first);
    own->count = end - first < BLOCK ? (int)(end - first) : BLOCK;
    if (!p->is_flat)
        own->count = rt_min(own->count, p->classes.value - own->at.column);
    const rt_scalar *logits = (const rt_scalar *)p->logits.data + own->at.logit;
    const rt_i64 step = step_in(p, &p->logits);
    for (int i = 0; i < own->count; i++)
        own->logits[i] = rt_widen(logits[i * step]);
    if (p->is_dense)
        rt_load_reals(&p->targets, own->at.target, step_in(p, &p->targets), own->count,
                      own->targets);
    else
        load_labels(p, own);
}

/* The loop gets vectors once the compiler knows which way its terms' tests go. */
RT_FN void compute_block(focal_params p, block *own, int is_dense, rt_real gamma)
{
    p.gamma = gamma;
    for (int i = 0; i < own->count; i++) {
        const focal_terms terms =
            is_dense
                ? dense_terms(&p, own->logits[i], own->targets[i])
                : labelled_terms(&p, own->logits[i], own->targets[i] != 0, own->row_weights[i]);
        own->losses[i] = terms.loss;
        own->by_logits[i] = terms.by_logit;
    }
}

/* Returns the sum of the losses, if that is what the call wants. */
RT_FN double store_block(const focal_params *p, block *own)
{
    double sums[SUM_LANES] = {0};
    if (p->grad_logits.data) {
        rt_scalar *to = (rt_scalar *)p->grad_logits.data + own->at.result;
        const rt_i64 step = step_in(p, &p->grad_logits), grad_step = step_in(p, &p->grad_loss);
        const rt_real one_grad = grad_loss_at(p, 0);
        for (int i = 0; i < own->count; i++) {
            const rt_real grad =
                p->has_one_grad ? one_grad : grad_loss_at(p, own->at.grad_loss + i * grad_step);
            to[i * step] = rt_narrow(grad * own->by_logits[i]);
        }
    } else if (!p->is_reduced) {
        const rt_i64 step = step_in(p, &p->loss);
        for (int i = 0; i < own->count; i++)
            ((rt_scalar *)p->loss.data)[own->at.result + i * step] = rt_narrow(own->losses[i]);
    } else {
        memset(own->losses + own->count, 0, SUM_LANES * sizeof *own->losses);
        for (int i = 0; i < own->count; i += SUM_LANES)
            for (int lane = 0; lane < SUM_LANES; lane++)
                sums[lane] += own->losses[i + lane];
    }
    for (int lane = 1; lane < SUM_LANES; lane++)
        sums[0] += sums[lane];
    return sums[0];
}

RT_TASK(take_blocks, focal_job)
{
    (void)scratch;
    const focal_params *p = job->p;
    const rt_i64 end = end_of_task(job, index);
    const rt_real gamma = (rt_real)p->gamma;
    block own;
    double sum = 0;
    for (rt_i64 first = index * job->share; first < end; first += own.count) {
        load_block(p, &own, first, end);
        if (!p->is_dense)
            compute_block(*p, &own, 0, gamma);
        else if (gamma == 2)
            compute_block(*p, &own, 1, 2);
        else if (gamma == 0)
            compute_block(*p, &own, 1, 0);
        else
            compute_block(*p, &own, 1, gamma);
        sum += store_block(p, &own);
    }
    job->sums[index] = sum;
}

static void take_elements(const void *given, rt_i64 index, void *scratch)
{
    (void)scratch;
    const focal_job *job = given;
    for (rt_i64 element = index * job->share; element < end_of_task(job, index); element++)
        take_element(job->p, element, 1);
}

RT_HOST_VERSION(sigmoid_focal_cpu, focal_params)
{
    return run(check, p, p->grad_targets.data ? take_elements : take_blocks, p->elements,
               TASK_ELEMENTS);
}

static void take_rows(const void *given, rt_i64 index, void *scratch)
{
    (void)scratch;
    const focal_job *job = given;
    double sum = 0;
    for (rt_i64 number = index * job->share; number < end_of_task(job, index); number++) {
        softmax_row row = start_row(job->p, number, 0, 1);
        find_largest(job->p, &row);
        sum_others(job->p, &row);
        sum += finish_row(job->p, &row);
    }
    job->sums[index] = sum;
}

RT_HOST_VERSION(softmax_focal_cpu, focal_params)
{
    return run(check, p, take_rows, p->rows,
               rt_ceil_div(TASK_ELEMENTS, rt_max(p->classes.value, 1)));
}
