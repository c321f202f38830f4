/* One call of a form. Each step returns false once it has failed, with the reason in `error`. */
#ifndef LIBTORCH_CALL_H
#define LIBTORCH_CALL_H

#include "bindings/calls.h"
#include "form.h"

/* None has no items, and a list that is too long has only its first. */
typedef struct argument {
    size_t length;
    torch_value items[MAX_ITEMS];
} argument;

typedef struct form_call {
    const form *form;
    const rtdet_op *op;
    argument arguments[MAX_PARAMETERS];
    int64_t sizes[MAX_PARAMETERS];
    packed_options options;
    /* The C function's tensors: its inputs, then its outputs. */
    rtdet_tensor storage[MAX_TENSORS];
    const rtdet_tensor *tensors[MAX_TENSORS];
    int32_t tensor_count;
    torch_tensor *outputs[MAX_TENSORS], *workspace;
    char error[8192];
} form_call;

__attribute__((format(printf, 2, 3))) bool fail(form_call *call, const char *format, ...);

/* arguments.c */
bool take_arguments(form_call *call, const torch_value *stack);
void release_arguments(form_call *call);
bool read_sizes_and_options(form_call *call);

/* tensors.c */
bool add_tensor(form_call *call, const char *name, torch_tensor *tensor);
/* Contiguous, and on the first input's device. */
bool allocate(form_call *call, const rtdet_shape *shape, torch_tensor **made);
bool allocate_like(form_call *call, torch_tensor *model, torch_tensor **made);

#endif
