/* Every operator as data, for a binding that serves them all with one loop.
 *
 * An rtdet_op stands for one function of the operators' headers, and takes that function's tensors
 * as an array: first the inputs, then the outputs. The tensors of a list follow each other there,
 * and an absent tensor is NULL. */
#ifndef RTDET_OPS_H
#define RTDET_OPS_H

#include "rtdet/core.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { RTDET_TENSOR_OUTPUT = 1, RTDET_TENSOR_OPTIONAL = 2, RTDET_TENSOR_LIST = 4 };

typedef struct rtdet_op_tensor {
    const char *name;
    uint32_t flags; /* RTDET_TENSOR_*. An operator has one list at most. */
} rtdet_op_tensor;

enum {
    RTDET_OPTION_INTEGER = 1, /* `count` of int32_t */
    RTDET_OPTION_FLAG = 2,    /* an int32_t that is 0 or not */
    RTDET_OPTION_NUMBER = 3,  /* `count` of double */
    RTDET_OPTION_NUMBER_LIST =
        4 /* a pointer to up to `count` doubles: one for each listed tensor */
};

typedef struct rtdet_op_option {
    const char *name;
    int32_t type; /* RTDET_OPTION_* */
    int32_t count;
    size_t offset; /* in the options struct */
} rtdet_op_option;

/* The library owns these, and later releases may add fields at the end. */
typedef struct rtdet_op {
    const char *name; /* the function's, without "rtdet_" */
    const rtdet_op_tensor *tensors;
    const rtdet_op_option *options;
    const char *const *sizes; /* of the outputs, where the caller chooses them */
    int32_t tensor_count, option_count, size_count;
    size_t options_size; /* the struct_size of its options */
} rtdet_op;

/* NULL past the last, or for an unknown name. The order may change between releases. */
RTDET_API const rtdet_op *rtdet_op_at(int32_t index);
RTDET_API const rtdet_op *rtdet_op_find(const char *name);

typedef struct rtdet_shape {
    rtdet_dtype dtype;
    int32_t ndim;
    int64_t sizes[8];
} rtdet_shape;

/* Gives a shape for each output, optional ones too, from `count` inputs that need no data and a
 * value for each of op->sizes. Indices are int64. It is not for a backward function, whose outputs
 * have the shapes of the forward function's inputs. */
RTDET_API rtdet_status rtdet_op_infer(const rtdet_op *op, const rtdet_tensor *const *inputs,
                                      int32_t count, const int64_t *sizes, const void *options,
                                      rtdet_shape *outputs);

/* As the function's own *_workspace query, but always with all of its `count` tensors. Those
 * whose device type is not 0 must share a device. */
RTDET_API rtdet_status rtdet_op_workspace(const rtdet_op *op, const rtdet_tensor *const *tensors,
                                          int32_t count, const void *options, size_t *bytes);

RTDET_API rtdet_status rtdet_op_run(const rtdet_op *op, const rtdet_tensor *const *tensors,
                                    int32_t count, const void *options, const rtdet_queue *queue);

#ifdef __cplusplus
}
#endif
#endif
