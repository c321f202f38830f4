/* Reads each operator's options from a tuple, which lists the struct's fields in their order. */
#ifndef PY_OPTIONS_H
#define PY_OPTIONS_H

#include "arguments.h"

#include <string.h>

/* Defines read_KIND_options, which returns 0 with an exception set. It zeroes the padding too,
 * since JAX takes the bytes for a key. */
#define READER(kind, format, ...)                                                \
    static int read_##kind##_options(PyObject *tuple, rtdet_##kind##_options *o) \
    {                                                                            \
        memset(o, 0, sizeof *o);                                                 \
        o->struct_size = sizeof *o;                                              \
        return PyArg_ParseTuple(tuple, format, __VA_ARGS__);                     \
    }

READER(box_iou, "ipii", &o->mode, &o->aligned, &o->offset, &o->format)
READER(box_iou_rotated, "iip", &o->angle, &o->mode, &o->aligned)
READER(deform_conv, "iiiiiippp", &o->stride[0], &o->stride[1], &o->padding[0], &o->padding[1],
       &o->dilation[0], &o->dilation[1], &o->allow_tf32, &o->flat_at_edge, &o->deterministic)
READER(deform_roi_pool, "ddiip", &o->spatial_scale, &o->offset_scale, &o->group_size,
       &o->sampling_ratio, &o->deterministic)
READER(focal_loss, "ddiipp", &o->alpha, &o->gamma, &o->reduction, &o->first_label,
       &o->negative_is_background, &o->normalized)
READER(ms_deform_attn, "p", &o->deterministic)
READER(nms, "ddpi|p", &o->iou_threshold, &o->score_threshold, &o->use_score_threshold, &o->offset,
       &o->cross_multiply)
READER(nms_match, "di", &o->iou_threshold, &o->offset)
READER(nms_rotated, "ddpi", &o->iou_threshold, &o->score_threshold, &o->use_score_threshold,
       &o->angle)
READER(roi_align, "diiip", &o->spatial_scale, &o->sampling_ratio, &o->convention, &o->pool,
       &o->deterministic)
READER(roi_align_lattice, "dp", &o->spatial_scale, &o->deterministic)
READER(roi_align_rotated, "dipip", &o->spatial_scale, &o->sampling_ratio, &o->aligned, &o->angle,
       &o->deterministic)
READER(roi_crop, "p", &o->deterministic)
READER(roi_pool, "dip", &o->spatial_scale, &o->convention, &o->deterministic)
READER(soft_nms, "dddiip", &o->iou_threshold, &o->sigma, &o->min_score, &o->method, &o->offset,
       &o->strict)

/* A tuple of the scales stands for their address and their number. */
static int read_multilevel_options(PyObject *tuple, rtdet_multilevel_roi_align_options *o,
                                   double *scales)
{
    PyObject *given;
    *o = (rtdet_multilevel_roi_align_options){.struct_size = sizeof *o, .spatial_scales = scales};
    if (!PyArg_ParseTuple(tuple, "O!ddiiiip", &PyTuple_Type, &given, &o->canonical_size,
                          &o->roi_scale, &o->rule, &o->canonical_level, &o->sampling_ratio,
                          &o->convention, &o->deterministic))
        return 0;
    for (; o->levels < PyTuple_Size(given) && o->levels < RTDET_MAX_LEVELS; o->levels++)
        scales[o->levels] = PyFloat_AsDouble(PyTuple_GetItem(given, o->levels));
    return !PyErr_Occurred();
}

#endif
