/* One run of a node: its tensors, and the session's memory, stream and threads. */
#include <stdlib.h>

#include "node.h"
#include "runtime/symbols.h"

static void take_inputs(node_run *run)
{
    const char *letters = run->outcome.node->kind->inputs;
    const int last = (int)strlen(letters) - 1;
    for (int at = 0; at < run->input_count; at++) {
        const ort_value *value = NULL;
        const char letter = letters[at < last ? at : last];
        if (!ort_succeeded(&run->outcome, ort.input(run->context, (size_t)at, &value)))
            return;
        if (value && hold_tensor(&run->outcome, value, &run->held_inputs[at]))
            run->inputs[at] = &run->held_inputs[at].tensor;
        if (!value && letter != 'o')
            refuse(&run->outcome, "input %d is missing", at);
        if (run->inputs[at] && (letter == 's' || letter == 'f') &&
            element_count(run->inputs[at]) != 1)
            refuse(&run->outcome, "input %d must be one number", at);
    }
}

/* The first input is on the provider's device. */
static void find_gpu(node_run *run)
{
    int id = 0;
    if (!ort_succeeded(&run->outcome, ort.memory_of(run->held_inputs[0].value, &run->memory)))
        return;
    ort_succeeded(&run->outcome, ort.device_of(run->memory, &id));
    ort_succeeded(&run->outcome, ort.stream(run->context, &run->stream));
    run->device = (rtdet_device){RTDET_DEVICE_CUDA, id};
    for (int at = 0; at < run->input_count; at++)
        run->held_inputs[at].tensor.device = run->device;
}

static int count_of(node_run *run, ort_status *(*ask)(const ort_context *, size_t *))
{
    size_t count = 0;
    ort_succeeded(&run->outcome, ask(run->context, &count));
    if (count > MAX_TENSORS)
        refuse(&run->outcome, "it has %zu inputs or outputs, which is too many", count);
    return run->outcome.status ? 0 : (int)count;
}

/* The provider's allocator lends freed memory only to work that is queued after ours. */
static void return_memory(node_run *run)
{
    for (int at = 0; at < run->scratch_count; at++) {
        if (run->allocator)
            ort_succeeded(&run->outcome, ort.free(run->allocator, run->scratch[at]));
        else
            free(run->scratch[at]);
    }
    if (run->allocator)
        ort.release_allocator(run->allocator);
}

ort_status *run_node(void *node, ort_context *context)
{
    node_run run = {.outcome = {node, NULL}, .context = context, .device = {RTDET_DEVICE_HOST, 0}};
    run.input_count = count_of(&run, ort.input_count);
    run.output_count = count_of(&run, ort.output_count);
    take_inputs(&run);
    if (!run.outcome.status && run.outcome.node->is_on_gpu)
        find_gpu(&run);
    if (!run.outcome.status)
        run.outcome.node->kind->run(&run, node);
    return_memory(&run);
    return run.outcome.status;
}

const rtdet_tensor *make_output(node_run *run, int index, const int64_t *shape, int rank)
{
    ort_value *value = NULL;
    if (run->outcome.status || index >= run->output_count)
        return NULL;
    held_tensor *held = &run->held_outputs[index];
    if (!ort_succeeded(&run->outcome,
                       ort.output(run->context, (size_t)index, shape, (size_t)rank, &value)) ||
        !value || !hold_tensor(&run->outcome, value, held))
        return NULL;
    held->tensor.device = run->device;
    return &held->tensor;
}

static void *borrow_on_gpu(node_run *run, size_t size)
{
    void *memory = NULL;
    if (run->allocator ||
        ort_succeeded(&run->outcome, ort.allocator(run->context, run->memory, &run->allocator)))
        ort_succeeded(&run->outcome, ort.scratch(run->context, run->memory, size, &memory));
    return memory;
}

void *borrow_memory(node_run *run, size_t size)
{
    if (run->outcome.status)
        return NULL;
    void *memory = NULL;
    if (run->scratch_count < MAX_SCRATCH)
        memory = run->outcome.node->is_on_gpu ? borrow_on_gpu(run, size + 1) : malloc(size + 1);
    if (memory)
        run->scratch[run->scratch_count++] = memory;
    else
        refuse(&run->outcome, "there is no memory for %zu bytes", size);
    return memory;
}

typedef struct lent_task {
    void (*task)(void *data, int64_t i);
    void *data;
} lent_task;

static void run_task(void *lent, size_t i)
{
    ((const lent_task *)lent)->task(((const lent_task *)lent)->data, (int64_t)i);
}

static void on_session_threads(void *pool, int64_t count, void (*task)(void *, int64_t), void *data)
{
    node_run *run = pool;
    lent_task lent = {task, data};
    ort_status *status = ort.parallel_for(run->context, run_task, (size_t)count, 0, &lent);
    /* A later step may index by what this one writes. */
    if (!ort_succeeded(&run->outcome, status))
        for (int64_t i = 0; i < count; i++)
            task(data, i);
}

void call_function(node_run *run, const rtdet_tensor *const *tensors, int count)
{
    const graph_node *node = run->outcome.node;
    rtdet_queue queue = {sizeof queue, run->stream, .parallel_for = on_session_threads,
                         .pool = run};
    size_t size = 0;
    if (!run->outcome.status && node->is_on_gpu)
        rtdet_succeeded(&run->outcome,
                        rtdet_op_workspace(node->op, tensors, count, &node->options, &size));
    if (size > run->workspace_size) {
        run->workspace = borrow_memory(run, size + WORKSPACE_ALIGNMENT);
        run->workspace_size = size;
    }
    if (run->workspace)
        set_workspace(&queue, run->workspace, run->workspace_size);
    if (!run->outcome.status)
        rtdet_succeeded(&run->outcome,
                        rtdet_op_run(node->op, tensors, count, &node->options, &queue));
}

void call_into_outputs(node_run *run, const rtdet_tensor *const *inputs, int count,
                       const int64_t *sizes)
{
    const graph_node *node = run->outcome.node;
    const rtdet_tensor *tensors[2 * MAX_TENSORS];
    rtdet_shape shapes[MAX_TENSORS];
    int outputs = 0;
    for (int at = 0; at < node->op->tensor_count; at++)
        outputs += (node->op->tensors[at].flags & RTDET_TENSOR_OUTPUT) != 0;
    if (run->output_count > outputs)
        refuse(&run->outcome, "it has %d outputs, but must have at most %d", run->output_count,
               outputs);
    if (run->outcome.status ||
        !rtdet_succeeded(&run->outcome,
                         rtdet_op_infer(node->op, inputs, count, sizes, &node->options, shapes)))
        return;
    for (int at = 0; at < count; at++)
        tensors[at] = inputs[at];
    for (int at = 0; at < outputs; at++)
        tensors[count + at] = make_output(run, at, shapes[at].sizes, shapes[at].ndim);
    call_function(run, tensors, count + outputs);
}

typedef struct stream_functions {
    RT_DRIVER_STREAMS(RT_API_FIELD)
} stream_functions;

/* NULL if the driver lacks them. */
static const stream_functions *find_stream_functions(void)
{
#define SYMBOL(field, symbol, result, parameters) {#symbol, offsetof(stream_functions, field)},
    static const rt_symbol symbols[] = {RT_DRIVER_STREAMS(SYMBOL)};
    static const char *const names[] = RT_DRIVER_LIBRARIES;
    static rt_mutex mutex = RT_MUTEX_INIT;
    static stream_functions functions;
    static bool is_bound;
    rt_lock(&mutex);
    for (size_t at = 0; at < RT_COUNT(names) && !is_bound; at++) {
        void *driver = rt_system_library_open(names[at]);
        is_bound = driver && !rt_bind_symbols(driver, &functions, symbols, RT_COUNT(symbols));
    }
    const stream_functions *found = is_bound ? &functions : NULL;
    rt_unlock(&mutex);
    return found;
}

void copy_and_wait(node_run *run, void *to, const void *from, size_t size)
{
    if (run->outcome.status || size == 0)
        return;
    if (!run->outcome.node->is_on_gpu) {
        memcpy(to, from, size);
        return;
    }
    const stream_functions *driver = find_stream_functions();
    int result = RT_CU_NOT_INITIALIZED;
    if (driver && !(result = driver->copy((uintptr_t)to, (uintptr_t)from, size, run->stream)))
        result = driver->wait(run->stream);
    if (result != RT_CU_SUCCESS)
        refuse(&run->outcome, "a copy between the host and the GPU failed with CUDA error %d",
               result);
}
