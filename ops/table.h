/* The descriptors behind rtdet/ops.h. kernels/generated defines them. */
#ifndef RT_TABLE_H
#define RT_TABLE_H

#include "ops/check.h"

/* With a list for one. */
enum { RT_MAX_TENSORS = 16 };

typedef struct rt_op {
    rtdet_op described;
    bool can_infer;
    /* Checks, and then runs the body. `tensors` are as the typed function takes them. */
    rtdet_status (*run)(rt_check *check, const void *const *tensors, const void *options);
} rt_op;

/* It ends with NULL. */
extern const rt_op *const rt_ops[];

/* For a build without an operator, which still has its functions so as to keep the ABI. */
#define rt_fail_as_absent(name, operator) \
    rt_fail(RTDET_ERROR_NO_IMAGE,         \
            "%s: this build of rtdet was made without %s. Add it to RTDET_OPS.", name, operator)

#endif
