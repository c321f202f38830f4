#include "ops/host_call.h"

#include <stdlib.h>

enum { MOST_WORKERS = 256, SCRATCH_ALIGNMENT = 64 };

typedef struct task_list {
    rt_task *task;
    const void *job;
    size_t scratch_bytes;
    rt_i64 count, taken;
    rt_mutex lock;
} task_list;

/* The next index; or with `takes` false, a look at it. */
static rt_i64 next_index(task_list *list, bool takes)
{
    rt_lock(&list->lock);
    const rt_i64 index = list->taken;
    list->taken += takes && index < list->count;
    rt_unlock(&list->lock);
    return index;
}

/* A worker takes tasks until none is left. So threads stay evenly busy however the pool deals out
 * the workers, and only those that find work need scratch. */
static void work(void *data, int64_t worker)
{
    (void)worker;
    task_list *list = data;
    if (next_index(list, false) == list->count)
        return;
    char *memory = malloc(list->scratch_bytes + SCRATCH_ALIGNMENT);
    for (rt_i64 index; memory && (index = next_index(list, true)) < list->count;)
        list->task(list->job, index, memory + -(uintptr_t)memory % SCRATCH_ALIGNMENT);
    free(memory);
}

int rt_host_for(const rt_check *check, rt_task *task, const void *job, rt_i64 count,
                size_t scratch_bytes)
{
    task_list list = {task, job, scratch_bytes, count, 0, RT_MUTEX_INIT};
    const rtdet_queue *queue = check->queue;
    if (count > 1 && queue && queue->struct_size >= RT_END_OF(rtdet_queue, pool) &&
        queue->parallel_for)
        queue->parallel_for(queue->pool, count < MOST_WORKERS ? count : MOST_WORKERS, work, &list);
    else
        work(&list, 0);
    return list.taken == count;
}
