/* A kernel's steps: describe the inputs, allocate the outputs, run, and hand back the results. */
#include "call.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "bindings/torch_threads.h"

bool fail(form_call *call, const char *format, ...)
{
    const size_t start =
        (size_t)snprintf(call->error, sizeof call->error, "%s: ", call->form->name);
    va_list values;
    va_start(values, format);
    vsnprintf(call->error + start, sizeof call->error - start, format, values);
    va_end(values);
    return false;
}

/* The library's messages name the operator already. */
static bool succeeded(form_call *call, rtdet_status status)
{
    if (status != RTDET_OK)
        snprintf(call->error, sizeof call->error, "%s", rtdet_last_error());
    return status == RTDET_OK;
}

static int count_inputs(const rtdet_op *op)
{
    int count = 0;
    while (count < op->tensor_count && !(op->tensors[count].flags & RTDET_TENSOR_OUTPUT))
        count++;
    return count;
}

static bool add_inputs(form_call *call)
{
    static const argument none;
    for (int at = 0; at < count_inputs(call->op); at++) {
        const rtdet_op_tensor *input = &call->op->tensors[at];
        const int number = call->form->inputs[at];
        const argument *given = number == NONE ? &none : &call->arguments[number];
        if (given->length == 0 && input->flags & RTDET_TENSOR_LIST)
            return fail(call, "%s is empty, but must have a tensor", input->name);
        if (given->length == 0 && !add_tensor(call, input->name, NULL))
            return false;
        for (size_t item = 0; item < given->length; item++)
            if (!add_tensor(call, input->name, given->items[item].tensor))
                return false;
    }
    return true;
}

static bool add_outputs(form_call *call)
{
    const rtdet_op *op = call->op;
    rtdet_shape shapes[MAX_TENSORS];
    if (!succeeded(call, rtdet_op_infer(op, call->tensors, call->tensor_count, call->sizes,
                                        &call->options, shapes)))
        return false;
    if (call->form->count != NONE && shapes[call->form->count].ndim > 0)
        return fail(call, "%s must be of one image; %s_padded takes a batch", op->tensors[0].name,
                    call->form->name);
    for (int at = 0, first = count_inputs(op); first + at < op->tensor_count; at++) {
        const form_output *output = &call->form->outputs[at];
        torch_tensor **made = &call->outputs[at];
        /* Compiled code expects the strides that it saw in Python. A reduction has none. */
        const bool keeps_layout = output->like != NONE && shapes[at].ndim > 0;
        if (output->is_made &&
            !(keeps_layout
                  ? allocate_like(call, call->arguments[output->like].items[0].tensor, made)
                  : allocate(call, &shapes[at], made)))
            return false;
        if (!add_tensor(call, op->tensors[first + at].name, *made))
            return false;
    }
    return true;
}

static torch_failure (*current_stream)(int32_t device_index, void **stream);

static void find_current_stream(void)
{
    void *address = find_function("libtorch_cuda.so", "aoti_torch_get_current_cuda_stream");
    memcpy((void *)&current_stream, (const void *)&address, sizeof address);
}

/* torch's allocator ties the workspace to the same stream, so it may be freed at once. */
static bool prepare_gpu_queue(form_call *call, rtdet_queue *queue)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_current_stream);
    if (!current_stream || current_stream(call->tensors[0]->device.id, &queue->stream))
        return fail(call, "this torch gives no CUDA stream");
    size_t size = 0;
    if (!succeeded(call, rtdet_op_workspace(call->op, call->tensors, call->tensor_count,
                                            &call->options, &size)))
        return false;
    if (size == 0)
        return true;
    const rtdet_shape bytes = {{RTDET_UINT, 8, 1}, 1, {(int64_t)(size + WORKSPACE_ALIGNMENT)}};
    const void *memory = NULL;
    if (!allocate(call, &bytes, &call->workspace))
        return false;
    torch.data(call->workspace, &memory);
    set_workspace(queue, (char *)memory, size);
    return true;
}

static bool run(form_call *call)
{
    rtdet_queue queue = {sizeof queue, .parallel_for = on_torch_threads,
                         .pool = torch.parallel_for};
    if (call->tensors[0]->device.type == RTDET_DEVICE_CUDA && !prepare_gpu_queue(call, &queue))
        return false;
    return succeeded(
        call, rtdet_op_run(call->op, call->tensors, call->tensor_count, &call->options, &queue));
}

/* Reading the count waits for the stream. */
static bool trim_results(form_call *call)
{
    const int64_t stride = 1;
    int64_t length;
    if (torch.read_int64(call->outputs[call->form->count], &length))
        return fail(call, "torch could not read the number of results");
    for (int at = 0; at < call->form->result_count; at++) {
        torch_tensor **result = &call->outputs[call->form->results[at]], *whole = *result;
        if (torch.view(whole, 1, &length, &stride, 0, result))
            return fail(call, "torch could not cut the results to their length");
        torch.release(whole);
    }
    return true;
}

static bool make_results(form_call *call)
{
    if (!call->op || call->op->option_count < call->form->option_count)
        return fail(call, "the librtdet that is loaded is older than librtdet_torch");
    return add_inputs(call) && read_sizes_and_options(call) && add_outputs(call) && run(call) &&
           (call->form->count == NONE || trim_results(call));
}

void run_form(const form *called, torch_value *stack)
{
    form_call call; /* too large to clear for each call */
    call.form = called;
    call.op = rtdet_op_find(called->function);
    call.tensor_count = 0;
    call.workspace = NULL;
    memset((void *)call.outputs, 0, sizeof call.outputs);

    const bool is_done = take_arguments(&call, stack) && make_results(&call);
    for (int at = 0; is_done && at < called->result_count; at++) {
        stack[at].tensor = call.outputs[called->results[at]];
        call.outputs[called->results[at]] = NULL;
    }
    release_arguments(&call);
    for (int at = 0; at < MAX_TENSORS; at++)
        if (call.outputs[at])
            torch.release(call.outputs[at]);
    if (call.workspace)
        torch.release(call.workspace);
    if (!is_done)
        torch.throw_unless(false, called->name, "rtdet", 0, call.error);
}
