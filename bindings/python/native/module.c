/* rtdet._native: a function for each of the library's operators, which takes
 *
 *   inputs, outputs  tuples of tensors, as in tensors.h
 *   options          a tuple of their values
 *   stream           for a GPU; or None, to check the call and return the bytes of a workspace to
 *                    allocate, and those of the packed options
 *   allocate         a function that gives a workspace of so many bytes
 *   threads          for the host: 0, or the address of torch_parallel_for */
#include "options.h"

#include "bindings/torch_threads.h"
#include "bindings/xla/xla.h"
#include "huge_pages.h"
#include "rtdet/rtdet.h"

static PyObject *error_type;

static int succeeded(rtdet_status status)
{
    if (status == RTDET_OK)
        return 1;
    PyObject *type = status == RTDET_ERROR_ARGUMENT ? PyExc_ValueError
                     : status == RTDET_ERROR_DTYPE  ? PyExc_TypeError
                                                    : error_type;
    /* Unlike PyErr_SetString, this survives a path that is not UTF-8. */
    PyErr_Format(type, "%s", rtdet_last_error());
    return 0;
}

typedef struct python_call {
    const rtdet_op *op;
    const rtdet_tensor *tensors[MAX_TENSORS];
    tensor_argument storage[MAX_TENSORS];
    int32_t count;
    packed_options options;
} python_call;

static int add_tensors(python_call *call, PyObject *tuple)
{
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (call->count + count > MAX_TENSORS) {
        PyErr_Format(PyExc_ValueError, "%s: a list has more tensors than it may", call->op->name);
        return 0;
    }
    for (Py_ssize_t i = 0; i < count; i++, call->count++) {
        if (!to_tensor(PyTuple_GetItem(tuple, i), &call->storage[call->count]))
            return 0;
        call->tensors[call->count] = call->storage[call->count].tensor;
    }
    return count >= 0;
}

static int measure_workspace(python_call *call, size_t *size)
{
    return succeeded(
        rtdet_op_workspace(call->op, call->tensors, call->count, &call->options, size));
}

static PyObject *answer_query(python_call *call)
{
    const packed_options unlinked = call->options;
    size_t size = 0;
    link_options(call->op, &call->options);
    if (!measure_workspace(call, &size))
        return NULL;
    return Py_BuildValue("ny#", (Py_ssize_t)(size ? size + WORKSPACE_ALIGNMENT : 0), unlinked.bytes,
                         (Py_ssize_t)packed_size(call->op));
}

/* Returns what holds the workspace: None if the call needs none. */
static PyObject *add_workspace(python_call *call, PyObject *allocate, rtdet_queue *queue)
{
    const int32_t device = call->count && call->tensors[0] ? call->tensors[0]->device.type : 0;
    size_t size = 0;
    if (device != RTDET_DEVICE_HOST && device != RTDET_DEVICE_CUDA_HOST &&
        !measure_workspace(call, &size))
        return NULL;
    if (size == 0)
        Py_RETURN_NONE;
    tensor_argument bytes = {0};
    PyObject *holder =
        PyObject_CallFunction(allocate, "n", (Py_ssize_t)(size + WORKSPACE_ALIGNMENT));
    if (!holder || !to_tensor(holder, &bytes)) {
        Py_XDECREF(holder);
        return NULL;
    }
    if (bytes.tensor)
        set_workspace(queue, (char *)bytes.tensor->data + bytes.tensor->byte_offset, size);
    return holder;
}

static PyObject *call_operator(PyObject *capsule, PyObject *arguments)
{
    PyObject *inputs, *outputs, *options, *stream, *allocate, *threads;
    python_call call;
    call.op = PyCapsule_GetPointer(capsule, NULL);
    call.count = 0;
    if (!PyArg_UnpackTuple(arguments, call.op->name, 6, 6, &inputs, &outputs, &options, &stream,
                           &allocate, &threads) ||
        !add_tensors(&call, inputs) || !add_tensors(&call, outputs) ||
        !pack_options(call.op, options, &call.options))
        return NULL;
    if (stream == Py_None)
        return answer_query(&call);

    link_options(call.op, &call.options);
    rtdet_queue queue = {.struct_size = sizeof queue,
                         .stream = PyLong_AsVoidPtr(stream),
                         .pool = PyLong_AsVoidPtr(threads)};
    queue.parallel_for = queue.pool ? on_torch_threads : NULL;
    PyObject *workspace = PyErr_Occurred() ? NULL : add_workspace(&call, allocate, &queue);
    if (!workspace)
        return NULL;
    for (Py_ssize_t i = PyTuple_Size(inputs); i < call.count; i++)
        prefer_huge_pages(call.tensors[i]);
    PyThreadState *thread = PyEval_SaveThread();
    const rtdet_status status =
        rtdet_op_run(call.op, call.tensors, call.count, &call.options, &queue);
    PyEval_RestoreThread(thread);
    const int is_done = succeeded(status);
    Py_DECREF(workspace);
    return is_done ? Py_BuildValue("") : NULL;
}

static int add_operators(PyObject *module)
{
    for (int32_t index = 0; rtdet_op_at(index); index++) {
        const rtdet_op *op = rtdet_op_at(index);
        /* A function's definition must last as long as the process. */
        PyMethodDef *method = calloc(1, sizeof *method);
        PyObject *capsule = method ? PyCapsule_New((void *)op, NULL, NULL) : PyErr_NoMemory();
        if (method)
            *method = (PyMethodDef){op->name, call_operator, METH_VARARGS, NULL};
        PyObject *function = capsule ? PyCFunction_NewEx(method, capsule, NULL) : NULL;
        Py_XDECREF(capsule);
        if (!function || PyModule_AddObject(module, op->name, function) != 0) {
            Py_XDECREF(function);
            free(method);
            return 0;
        }
    }
    return 1;
}

static PyObject *preload(PyObject *Py_UNUSED(self), PyObject *arguments)
{
    const char *operators;
    int device;
    if (!PyArg_ParseTuple(arguments, "zi", &operators, &device))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const rtdet_status status = rtdet_preload(operators, device, NULL);
    PyEval_RestoreThread(thread);
    return succeeded(status) ? Py_BuildValue("") : NULL;
}

static PyMethodDef functions[] = {{"xla_handlers", xla_handlers, METH_NOARGS, NULL},
                                  {"preload", preload, METH_VARARGS, NULL},
                                  {NULL, NULL, 0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "rtdet._native", .m_size = -1,
                                 .m_methods = functions};

/* Python 3.7's PyMODINIT_FUNC does not export the symbol. */
#ifndef _WIN32
__attribute__((visibility("default")))
#endif
PyMODINIT_FUNC
PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    error_type = PyErr_NewExceptionWithDoc(
        "rtdet.Error",
        "A failure at run time: no driver, no kernel image for the GPU, a failed launch.",
        PyExc_RuntimeError, NULL);
    if (!module || !error_type || !prepare_for_tensors() || !add_operators(module) ||
        PyObject_SetAttrString(module, "Error", error_type) != 0 ||
        PyModule_AddStringConstant(module, "version", rtdet_version()) != 0) {
        Py_XDECREF(module);
        return NULL;
    }
#ifdef Py_GIL_DISABLED
    PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
