/* Deformable attention on the host, one head of one image at a time. */
#include <stdlib.h>

#include "kernels/deformable/ms_deform_attn/attention_points.h"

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
    const attention_point located =
        locate_point(load_point(p, points_of_head(p, who), level, within), job->levels[level]);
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
        store_point_gradient(p, who, level, within, job->levels[level], &located, dots);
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

static int attend(const attention_params *p, int is_backward)
{
    const size_t head_size = (size_t)p->rows * (size_t)p->channels;
    host_job job = {.query = calloc((is_backward ? 2 : 1) * head_size + (size_t)p->channels + 1,
                                    sizeof(rt_real))};
    if (!job.query)
        return 0;
    job.values = job.query + p->channels;
    job.sums = job.values + head_size;
    attention_level within[ATTENTION_MAX_LEVELS];
    for (int level = 0; level < p->level_count; level++) {
        within[level] = level_if_within(p, level);
        job.levels[level] = sound_level(within, level);
    }
    for (int image = 0; image < p->images; image++)
        for (int head = 0; head < p->heads.value; head++)
            take_head(p, &job, (query_head){image, 0, head}, is_backward);
    free(job.query);
    return 1;
}

int RT_TYPED(attention_forward_cpu)(const attention_params *p)
{
    return attend(p, 0);
}

int RT_TYPED(attention_backward_cpu)(const attention_params *p)
{
    return attend(p, 1);
}
