/* rtdet._native: the C API, one function for one. Each operator takes a list of its tensors, a
 * tuple of its options, a stream, and a function that allocates a workspace. With None for the
 * stream it only checks shapes, and returns the bytes to allocate and those of its options. */
#include "bindings/xla/xla.h"
#include "options.h"

#define ALL_BUT_THIRD t[0], t[1], t[3]

/* Name, options, the number of tensors, and those that the workspace query takes. */
#define OPERATORS(X)                                        \
    X(box_iou_forward, box_iou, 3, T3)                      \
    X(box_iou_backward, box_iou, 5, T5)                     \
    X(box_iou_rotated, box_iou_rotated, 3, T3)              \
    X(deform_conv_forward, deform_conv, 6, T6)              \
    X(deform_conv_backward, deform_conv, 10, T10)           \
    X(deform_roi_pool_forward, deform_roi_pool, 4, T4)      \
    X(deform_roi_pool_backward, deform_roi_pool, 6, T6)     \
    X(ms_deform_attn_forward, ms_deform_attn, 6, T6)        \
    X(ms_deform_attn_backward, ms_deform_attn, 9, T9)       \
    X(nms, nms, 5, t[0])                                    \
    X(nms_match, nms_match, 4, T4)                          \
    X(nms_rotated, nms_rotated, 5, T5)                      \
    X(roi_align_forward, roi_align, 4, T3)                  \
    X(roi_align_backward, roi_align, 4, ALL_BUT_THIRD)      \
    X(roi_align_lattice_forward, roi_align_lattice, 3, T3)  \
    X(roi_align_lattice_backward, roi_align_lattice, 3, T3) \
    X(roi_align_rotated_forward, roi_align_rotated, 3, T3)  \
    X(roi_align_rotated_backward, roi_align_rotated, 3, T3) \
    X(roi_crop_forward, roi_crop, 3, T3)                    \
    X(roi_crop_backward, roi_crop, 5, T5)                   \
    X(roi_pool_forward, roi_pool, 4, T4)                    \
    X(roi_pool_backward, roi_pool, 4, T4)                   \
    X(sigmoid_focal_loss_forward, focal_loss, 4, T4)        \
    X(sigmoid_focal_loss_backward, focal_loss, 6, T6)       \
    X(soft_nms, soft_nms, 6, T6)                            \
    X(softmax_focal_loss_forward, focal_loss, 4, T4)        \
    X(softmax_focal_loss_backward, focal_loss, 5, T5)

/* Sizes the workspace, then makes the call without the GIL. */
#define DEFINE(name, kind, count, queried)                                         \
    static PyObject *name(PyObject *Py_UNUSED(self), PyObject *arguments)          \
    {                                                                              \
        python_call call;                                                          \
        rtdet_##kind##_options options;                                            \
        const rtdet_tensor **t = call.tensors;                                     \
        size_t size = 0;                                                           \
        if (!begin_call(&call, arguments, count) ||                                \
            !read_##kind##_options(call.options, &options) ||                      \
            !succeeded(rtdet_##name##_workspace(queried, &options, &size)))        \
            return NULL;                                                           \
        if (call.is_query)                                                         \
            return answer_query(size, &options, sizeof options);                   \
        if (!add_workspace(&call, size))                                           \
            return NULL;                                                           \
        PyThreadState *thread = PyEval_SaveThread();                               \
        const rtdet_status status = rtdet_##name(T##count, &options, &call.queue); \
        PyEval_RestoreThread(thread);                                              \
        return end_call(&call, status);                                            \
    }

OPERATORS(DEFINE)

/* The tensors are the output or its gradient, the RoIs, and then one for each level. */
static PyObject *pool_levels(PyObject *arguments, int is_forward)
{
    python_call call;
    rtdet_multilevel_roi_align_options options;
    double scales[RTDET_MAX_LEVELS];
    const rtdet_tensor **t = call.tensors;
    size_t size = 0;
    PyObject *given = PyTuple_GetItem(arguments, 1);
    if (!given || !read_multilevel_options(given, &options, scales) ||
        !begin_call(&call, arguments, 2 + options.levels) ||
        !succeeded(is_forward ? rtdet_multilevel_roi_align_forward_workspace(t + 2, t[1], t[0],
                                                                             &options, &size)
                              : rtdet_multilevel_roi_align_backward_workspace(t[0], t[1], t + 2,
                                                                              &options, &size)) ||
        !add_workspace(&call, size))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const rtdet_status status =
        is_forward ? rtdet_multilevel_roi_align_forward(t + 2, t[1], t[0], &options, &call.queue)
                   : rtdet_multilevel_roi_align_backward(t[0], t[1], t + 2, &options, &call.queue);
    PyEval_RestoreThread(thread);
    return end_call(&call, status);
}

static PyObject *pool_levels_forward(PyObject *Py_UNUSED(self), PyObject *arguments)
{
    return pool_levels(arguments, 1);
}

static PyObject *pool_levels_backward(PyObject *Py_UNUSED(self), PyObject *arguments)
{
    return pool_levels(arguments, 0);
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

#define LIST(name, kind, count, queried) {#name, name, METH_VARARGS, NULL},
static PyMethodDef functions[] = {
    OPERATORS(LIST){"multilevel_roi_align_forward", pool_levels_forward, METH_VARARGS, NULL},
    {"multilevel_roi_align_backward", pool_levels_backward, METH_VARARGS, NULL},
    {"xla_handlers", xla_handlers, METH_NOARGS, NULL},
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
    rtdet_error_type = PyErr_NewExceptionWithDoc(
        "rtdet.Error", "A failure at run time: no driver, no image for the GPU, a failed launch.",
        PyExc_RuntimeError, NULL);
    if (!module || !rtdet_error_type ||
        PyObject_SetAttrString(module, "Error", rtdet_error_type) != 0 ||
        PyModule_AddStringConstant(module, "version", rtdet_version()) != 0) {
        Py_XDECREF(module);
        return NULL;
    }
    return module;
}
