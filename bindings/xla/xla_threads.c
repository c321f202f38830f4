/* Lends XLA's threads to the host operators.
 *
 * The handler may itself be on one of them, and a helper that it schedules may start only after it
 * has returned. So it works too, waits only for tasks that have begun, and the last to leave frees
 * the job. Python's locks need no interpreter. */
#include "xla.h"

#include <pythread.h>

#include "xla_ffi.h"

typedef struct shared_job {
    PyThread_type_lock lock, unfinished;
    void (*task)(void *data, int64_t i);
    void *data;
    int64_t count, begun, done, holders;
} shared_job;

/* Adds to a number of the job, and returns the sum. */
static int64_t add(shared_job *job, int64_t *number, int64_t term)
{
    PyThread_acquire_lock(job->lock, WAIT_LOCK);
    const int64_t sum = *number += term;
    PyThread_release_lock(job->lock);
    return sum;
}

static void free_job(shared_job *job)
{
    if (job->lock)
        PyThread_free_lock(job->lock);
    if (job->unfinished)
        PyThread_free_lock(job->unfinished);
    free(job);
}

static void work(shared_job *job)
{
    for (int64_t i; (i = add(job, &job->begun, 1) - 1) < job->count;) {
        job->task(job->data, i);
        if (add(job, &job->done, 1) == job->count)
            PyThread_release_lock(job->unfinished);
    }
}

static void leave(shared_job *job)
{
    if (add(job, &job->holders, -1) == 0)
        free_job(job);
}

static void help(void *job)
{
    work(job);
    leave(job);
}

/* XLA may have no pool for this call. */
static int failed(const xla_call *call, void *error)
{
    if (error)
        call->api->destroy_error(&(xla_error_disposal){{sizeof(xla_error_disposal), NULL}, error});
    return error != NULL;
}

static shared_job *new_job(int64_t count, void (*task)(void *, int64_t), void *data)
{
    shared_job *job = malloc(sizeof *job);
    if (!job)
        return NULL;
    *job = (shared_job){
        PyThread_allocate_lock(), PyThread_allocate_lock(), task, data, count, .holders = 1};
    if (job->lock && job->unfinished)
        return job;
    free_job(job);
    return NULL;
}

void on_xla_threads(void *pool, int64_t count, void (*task)(void *, int64_t), void *data)
{
    const xla_call *call = pool;
    int64_t threads = 1;
    xla_threads_request question = {{sizeof question, NULL}, call->ctx, &threads};
    const int has_pool =
        count > 1 && !failed(call, call->api->count_threads(&question)) && threads > 1;
    shared_job *job = has_pool ? new_job(count, task, data) : NULL;
    if (!job) {
        for (int64_t i = 0; i < count; i++)
            task(data, i);
        return;
    }
    PyThread_acquire_lock(job->unfinished, WAIT_LOCK);
    for (int64_t helper = 1; helper < threads && helper < count; helper++) {
        xla_schedule_request request = {{sizeof request, NULL}, call->ctx, help, job};
        add(job, &job->holders, 1);
        if (failed(call, call->api->schedule(&request)))
            add(job, &job->holders, -1);
    }
    work(job);
    PyThread_acquire_lock(job->unfinished, WAIT_LOCK);
    PyThread_release_lock(job->unfinished);
    leave(job);
}
