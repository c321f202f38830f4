/* Turns Python values into an operator's options. */
#ifndef PY_OPTIONS_H
#define PY_OPTIONS_H

#include "tensors.h"

#include "bindings/calls.h"

/* `values` is a tuple with one for each of op->options. Returns 0 with an exception set. */
int pack_options(const rtdet_op *op, PyObject *values, packed_options *options);

#endif
