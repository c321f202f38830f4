/* Lends torch's threads to the host operators. */
#ifndef BINDING_TORCH_THREADS_H
#define BINDING_TORCH_THREADS_H

#include <stdint.h>
#include <string.h>

typedef struct torch_job {
    void (*task)(void *data, int64_t i);
    void *data;
} torch_job;

static void run_range(int64_t begin, int64_t end, void *given)
{
    const torch_job *job = given;
    for (int64_t i = begin; i < end; i++)
        job->task(job->data, i);
}

/* An rtdet_queue's parallel_for, whose pool is the address of torch's torch_parallel_for. */
static void on_torch_threads(void *pool, int64_t count, void (*task)(void *, int64_t), void *data)
{
    int32_t (*parallel_for)(int64_t begin, int64_t end, int64_t grain,
                            void (*run)(int64_t, int64_t, void *), void *job);
    memcpy((void *)&parallel_for, (const void *)&pool, sizeof pool);
    torch_job job = {task, data};
    parallel_for(0, count, 1, run_range, &job);
}

#endif
