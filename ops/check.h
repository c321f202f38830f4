/* Argument checks. An rt_check keeps the first failure, after which every rt_expect does nothing,
 * so an operator lists its rules and tests the status once. */
#ifndef RT_CHECK_H
#define RT_CHECK_H

#include "kernels/base/types.h"
#include "runtime/error.h"

/* Starts as RT_CALL for a call, and as RT_QUERY for a workspace query. */
typedef struct rt_check {
    rtdet_status status;
    bool shapes_only; /* a workspace query, whose tensors need no data or device */
    size_t *bytes;    /* the query's answer */
    const rtdet_queue *queue;
    const char *first_name;
    rtdet_device device; /* of the first tensor that names one */
} rt_check;

#define RT_CALL(its_queue) (&(rt_check){.queue = (its_queue)})
#define RT_QUERY(its_bytes) (&(rt_check){.shapes_only = true, .bytes = (its_bytes)})

/* Sets of element types. */
#define RT_ONLY(type) (1u << (type))
#define RT_FLOATS (RT_ONLY(RT_F16) | RT_ONLY(RT_BF16) | RT_ONLY(RT_F32) | RT_ONLY(RT_F64))
#define RT_INTEGERS (RT_ONLY(RT_I32) | RT_ONLY(RT_I64))

/* What a tensor must be. */
typedef struct rt_rule {
    const char *name;
    unsigned types;
    int ndim;
    const char *layout;             /* for messages: "[k, 5]" */
    int64_t shape[RT_MAX_DIMS + 1]; /* a size, or RT_UP_TO(limit) */
    bool is_output;
} rt_rule;

#define RT_UP_TO(limit) (-(int64_t)(limit))
/* Sizes fit an int, with room to round them up. */
#define RT_ANY_SIZE RT_UP_TO(0x7fff0000)

/* A tensor that has met its rule; after a failure, all zeros. */
typedef struct rt_operand {
    rt_view view;
    int shape[RT_MAX_DIMS + 1];
    int64_t elements;
    rt_i64 last_stride; /* a view has no room for a sixth dimension */
} rt_operand;

rt_operand rt_expect_tensor(rt_check *check, const rtdet_tensor *tensor, const rt_rule *rule);

/* As `rule`, but with the shape of `model`. */
rt_operand rt_expect_like(rt_check *check, const rtdet_tensor *tensor, rt_rule rule,
                          const rt_operand *model);

/* `rule` is for one image. A batch puts a dimension before it; one image gets one of stride 0. */
rt_operand rt_expect_per_image(rt_check *check, const rtdet_tensor *tensor, rt_rule rule,
                               const char *batch_layout, bool batched, int64_t images);

static inline rt_tensor rt_tensor_of(const rt_operand *operand)
{
    const int *shape = operand->shape;
    return (rt_tensor){operand->view, {shape[0], shape[1], shape[2], shape[3], shape[4]}};
}

/* These three are for a tensor [items, channels, rows, columns]. */

static inline bool rt_is_dense_in_order(const rt_tensor *tensor, const int innermost_first[4])
{
    rt_i64 stride = 1;
    for (int i = 0; i < 4; i++) {
        const int dim = innermost_first[i];
        if (tensor->shape[dim] > 1 && tensor->view.stride[dim] != stride)
            return false;
        stride *= tensor->shape[dim];
    }
    return true;
}

static inline bool rt_is_contiguous(const rt_tensor *tensor)
{
    static const int order[] = {3, 2, 1, 0};
    return rt_is_dense_in_order(tensor, order);
}

static inline bool rt_is_channels_last(const rt_tensor *tensor)
{
    static const int order[] = {1, 3, 2, 0};
    return rt_is_dense_in_order(tensor, order);
}

/* `choices` names the constants from 0 to count - 1. */
void rt_expect_choice(rt_check *check, const char *name, int value, int count, const char *choices);

/* Takes a printf format and its values. A macro, so that a rule that holds costs no call. */
#define rt_expect(check, holds, ...) ((holds) ? (void)0 : rt_refuse(check, __VA_ARGS__))

void rt_refuse(rt_check *check, const char *format, ...) RT_PRINTF(2, 3);

/* For one of RTDET_RADIANS_* and RTDET_DEGREES_*: a quarter turn counter-clockwise. */
double rt_expect_angle(rt_check *check, int convention);

/* As rt_read_struct. */
void rt_expect_options(rt_check *check, const void *theirs, void *ours, size_t size,
                       size_t first_size);

/* Ends the checks. Returns whether there is a call to run; a query gets its answer here. */
bool rt_is_ready(rt_check *check, size_t workspace_size);

static inline bool rt_on_host(const rt_check *check)
{
    return check->device.type == RTDET_DEVICE_HOST;
}

size_t rt_type_size(int type);

/* Moves a view on along its first dimension. */
static inline void rt_skip_items(rt_view *view, int items)
{
    if (view->data)
        view->data =
            (char *)view->data + items * view->stride[0] * (rt_i64)rt_type_size(view->type);
}

/* The type that elements of `type` are computed with. */
static inline int rt_real_type(int type)
{
    return type == RT_F64 ? RT_F64 : RT_F32;
}

/* Which way an operator's call goes. */
typedef enum rt_direction { RT_FORWARD, RT_BACKWARD } rt_direction;

#endif
