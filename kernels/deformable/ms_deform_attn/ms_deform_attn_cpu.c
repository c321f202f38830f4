/* Deformable attention on the host. A task is one head of one image. */
#include "kernels/deformable/ms_deform_attn/attention_points.h"
#include "ops/host_call.h"

typedef struct host_job {
    attention_level levels[ATTENTION_MAX_LEVELS];
    rt_real *query;         /* one query's sums, or its gradient */
    rt_real *values, *sums; /* [rows, channels]: the head's values, and backward their gradient */
} host_job;

/* Of channel 0. A query of the output is a row of the values. */
static rt_scalar *row_at(const rt_view *view, query_head who, int row)
{
    who.query = row;
    return (rt_scalar *)view->data + head_offset(view, who);
}

static void load_row(const attention_params *p, const rt_view *view, query_head who, int row,
                     rt_real *reals)
{
    for (int c = 0; c < p->channels; c++)
        reals[c] = rt_widen(row_at(view, who, row)[c * view->stride[3]]);
}

static void store_row(const attention_params *p, const rt_view *view, query_head who, int row,
                      const rt_real *reals)
{
    for (int c = 0; c < p->channels; c++)
        row_at(view, who, row)[c * view->stride[3]] = rt_narrow(reals[c]);
}

static void add_scaled(rt_real *sums, rt_real weight, const rt_real *values, int count)
{
    for (int c = 0; c < count && weight != 0; c++)
        sums[c] += weight * values[c];
}

static void take_point(const attention_params *p, const host_job *job, query_head who, int level,
                       int within, int is_backward)
{
    const attention_level own = level_of_point(p, job->levels, level, within);
    const attention_point located =
        locate_point(p, load_point(p, points_of_head(p, who), level, within), own);
    rt_real dots[4] = {0};
    for (int corner = 0; corner < 4 && located.rows[0] >= 0; corner++) {
        const rt_i64 at = (rt_i64)located.rows[corner] * p->channels;
        const rt_real weight = weight_of_corner(&located, corner);
        if (!is_backward) {
            add_scaled(job->query, weight, job->values + at, p->channels);
            continue;
        }
        add_scaled(job->sums + at, weight, job->query, p->channels);
        for (int c = 0; c < p->channels; c++)
            dots[corner] += job->query[c] * job->values[at + c];
    }
    if (is_backward)
        store_point_gradient(p, who, level, within, own, &located, dots);
}

static void take_head(const attention_params *p, const host_job *job, query_head who,
                      int is_backward)
{
    for (int row = 0; row < p->rows; row++)
        load_row(p, &p->value, who, row, job->values + (rt_i64)row * p->channels);
    if (is_backward)
        memset(job->sums, 0, sizeof(rt_real) * (size_t)p->rows * (size_t)p->channels);
    for (who.query = 0; who.query < p->queries; who.query++) {
        if (is_backward)
            load_row(p, &p->output, who, who.query, job->query);
        else
            memset(job->query, 0, sizeof(rt_real) * (size_t)p->channels);
        for (int point = 0; point < p->query_points; point++)
            take_point(p, job, who, point / p->level_points.value, point % p->level_points.value,
                       is_backward);
        if (!is_backward)
            store_row(p, &p->output, who, who.query, job->query);
    }
    for (int row = 0; p->grad_value.data && row < p->rows; row++)
        store_row(p, &p->grad_value, who, row, job->sums + (rt_i64)row * p->channels);
}

static size_t head_size(const attention_params *p)
{
    return (size_t)p->rows * (size_t)p->channels;
}

static void attend(const attention_params *p, rt_i64 index, rt_real *scratch, int is_backward)
{
    host_job job = {.query = scratch, .values = scratch + p->channels};
    job.sums = job.values + head_size(p);
    attention_level within[ATTENTION_MAX_LEVELS];
    for (int level = 0; level < p->level_count; level++) {
        within[level] = level_if_within(p, level);
        job.levels[level] = sound_level(within, level);
    }
    const int head = rt_take_digit(&index, p->heads);
    take_head(p, &job, (query_head){(int)index, 0, head}, is_backward);
}

RT_TASK(attend_forward, attention_params)
{
    attend(job, index, scratch, 0);
}

RT_TASK(attend_backward, attention_params)
{
    attend(job, index, scratch, 1);
}

RT_HOST_VERSION(attention_forward_cpu, attention_params)
{
    return rt_host_for(check, attend_forward, p, (rt_i64)p->images * p->heads.value,
                       (head_size(p) + (size_t)p->channels) * sizeof(rt_real));
}

RT_HOST_VERSION(attention_backward_cpu, attention_params)
{
    return rt_host_for(check, attend_backward, p, (rt_i64)p->images * p->heads.value,
                       (2 * head_size(p) + (size_t)p->channels) * sizeof(rt_real));
}
