/* Argument checks. An rt_check keeps the first failure, after which every rt_expect does nothing,
 * so an operator lists its rules and tests the status once. */
#ifndef RT_CHECK_H
#define RT_CHECK_H

#include "kernels/common/types.h"
#include "runtime/error.h"

/* Starts as {0}, or with shapes_only set. */
typedef struct rt_check {
    rtdet_status status;
    bool shapes_only; /* a workspace query, whose tensors need no data or device */
    const char *first_name;
    rtdet_device device; /* of the first tensor */
} rt_check;

/* Sets of element types. */
#define RT_ONLY(type) (1u << (type))
#define RT_FLOATS (RT_ONLY(RT_F16) | RT_ONLY(RT_BF16) | RT_ONLY(RT_F32) | RT_ONLY(RT_F64))
#define RT_INTEGERS (RT_ONLY(RT_I32) | RT_ONLY(RT_I64))

/* What a tensor must be. */
typedef struct rt_rule {
    const char *name;
    unsigned types;
    int ndim;
    const char *layout;         /* for messages: "[k, 5]" */
    int64_t shape[RT_MAX_DIMS]; /* a size, or RT_UP_TO(limit) */
    bool is_output;
} rt_rule;

#define RT_UP_TO(limit) (-(int64_t)(limit))
/* Sizes fit an int, with room to round them up. */
#define RT_ANY_SIZE RT_UP_TO(0x7fff0000)

/* A tensor that has met its rule; after a failure, all zeros. */
typedef struct rt_operand {
    rt_view view;
    int shape[RT_MAX_DIMS];
    int64_t elements;
} rt_operand;

rt_operand rt_expect_tensor(rt_check *check, const rtdet_tensor *tensor, const rt_rule *rule);

void rt_expect(rt_check *check, bool holds, const char *format, ...) RT_PRINTF(3, 4);

/* As rt_read_struct. */
void rt_expect_options(rt_check *check, const void *theirs, void *ours, size_t size,
                       size_t first_size);

static inline bool rt_on_host(const rt_check *check)
{
    return check->device.type == RTDET_DEVICE_HOST;
}

size_t rt_type_size(int type);

#endif
