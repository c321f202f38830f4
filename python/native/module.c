/* rtdet._native: the C API, one function for one. Its arguments are listed in _native.pyi. */
#include "arguments.h"

/* Sizes the workspace, then makes the call without the GIL. */
#define RUN(size_query, like, call)                                                              \
    size_t size = 0;                                                                             \
    PyObject *workspace = NULL;                                                                  \
    int done = succeeded(size_query) && add_workspace(&queue, like, size, allocate, &workspace); \
    if (done) {                                                                                  \
        PyThreadState *thread = PyEval_SaveThread();                                             \
        const rtdet_status status = call;                                                        \
        PyEval_RestoreThread(thread);                                                            \
        done = succeeded(status);                                                                \
    }                                                                                            \
    Py_XDECREF(workspace);                                                                       \
    return done ? Py_BuildValue("") : NULL

static PyObject *nms(PyObject *Py_UNUSED(self), PyObject *arguments)
{
    tensor_argument boxes, scores, labels, keep, count;
    rtdet_nms_options options = {.struct_size = sizeof options};
    rtdet_queue queue;
    PyObject *allocate;
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&O&dpdiO&O", to_tensor, &boxes, to_tensor, &scores,
                          to_tensor, &labels, to_tensor, &keep, to_tensor, &count,
                          &options.iou_threshold, &options.use_score_threshold,
                          &options.score_threshold, &options.offset, to_stream, &queue, &allocate))
        return NULL;
    RUN(rtdet_nms_workspace(boxes.tensor, &options, &size), boxes.tensor,
        rtdet_nms(boxes.tensor, scores.tensor, labels.tensor, keep.tensor, count.tensor, &options,
                  &queue));
}

static PyObject *roi_align(PyObject *Py_UNUSED(self), PyObject *arguments)
{
    tensor_argument input, rois, output, argmax;
    rtdet_roi_align_options options = {.struct_size = sizeof options};
    rtdet_queue queue;
    PyObject *allocate;
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&diiiO&O", to_tensor, &input, to_tensor, &rois,
                          to_tensor, &output, to_tensor, &argmax, &options.spatial_scale,
                          &options.sampling_ratio, &options.convention, &options.pool, to_stream,
                          &queue, &allocate))
        return NULL;
    RUN(rtdet_roi_align_forward_workspace(input.tensor, rois.tensor, output.tensor, &options,
                                          &size),
        input.tensor,
        rtdet_roi_align_forward(input.tensor, rois.tensor, output.tensor, argmax.tensor, &options,
                                &queue));
}

static PyObject *roi_align_backward(PyObject *Py_UNUSED(self), PyObject *arguments)
{
    tensor_argument grad_output, rois, argmax, grad_input;
    rtdet_roi_align_options options = {.struct_size = sizeof options};
    rtdet_queue queue;
    PyObject *allocate;
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&diiipO&O", to_tensor, &grad_output, to_tensor, &rois,
                          to_tensor, &argmax, to_tensor, &grad_input, &options.spatial_scale,
                          &options.sampling_ratio, &options.convention, &options.pool,
                          &options.deterministic, to_stream, &queue, &allocate))
        return NULL;
    RUN(rtdet_roi_align_backward_workspace(grad_output.tensor, rois.tensor, grad_input.tensor,
                                           &options, &size),
        grad_input.tensor,
        rtdet_roi_align_backward(grad_output.tensor, rois.tensor, argmax.tensor, grad_input.tensor,
                                 &options, &queue));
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

static PyMethodDef functions[] = {{"nms", nms, METH_VARARGS, NULL},
                                  {"roi_align", roi_align, METH_VARARGS, NULL},
                                  {"roi_align_backward", roi_align_backward, METH_VARARGS, NULL},
                                  {"preload", preload, METH_VARARGS, NULL},
                                  {NULL, NULL, 0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "rtdet._native", .m_size = -1,
                                 .m_methods = functions};

/* Python 3.7's PyMODINIT_FUNC does not export the symbol. */
RTDET_API PyObject *PyInit__native(void)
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
