/* Argument checks. An rt_check keeps the first failure, after which every rt_expect does nothing,
 * so an operator lists its rules and tests the status once. The code in kernels/generated makes
 * the checks that a declaration gives, and an operator's body adds any others. */
#ifndef RT_CHECK_H
#define RT_CHECK_H

#include "ops/layout.h"
#include "rtdet/ops.h"
#include "runtime/error.h"

enum { RT_MAX_SIZES = 16 }; /* that one operator names */

/* Starts as RT_CALL for a call, and as RT_QUERY for a workspace query. */
typedef struct rt_check {
    rtdet_status status;
    bool shapes_only;      /* the tensors need no data or device */
    bool compares_devices; /* even so, where they name one */
    size_t *bytes;         /* a query's answer */
    const rtdet_queue *queue;
    rtdet_shape *results;   /* of rtdet_op_infer: the next to be filled in */
    const int64_t *sizes;   /* that rtdet_op_infer is given */
    const int *list_length; /* if the caller has told it */

    /* What the first tensor to have each has settled for the rest. */
    const char *first_name;
    rtdet_device device;
    const char *settled_by[RT_MAX_SIZES]; /* the tensor that gave each size, or NULL */
    unsigned same_types;
    bool knows_batch, is_batch;
    const rt_operand *any_shape;
} rt_check;

#define RT_CALL(its_queue) (&(rt_check){.queue = (its_queue)})
#define RT_QUERY(its_bytes) (&(rt_check){.shapes_only = true, .bytes = (its_bytes)})

/* Sets of element types. */
#define RT_ONLY(type) (1u << (type))
#define RT_FLOATS (RT_ONLY(RT_F16) | RT_ONLY(RT_BF16) | RT_ONLY(RT_F32) | RT_ONLY(RT_F64))
#define RT_INDICES (RT_ONLY(RT_I32) | RT_ONLY(RT_I64))
#define RT_TRUTHS (RT_ONLY(RT_BOOL) | RT_ONLY(RT_U8)) /* DLPack has had bool only since 0.8 */
#define RT_NUMBERS (2 * RT_ONLY(RT_BOOL) - 1)
#define RT_SAME 0u /* one float type, for all such tensors of a call */

/* Sizes fit an int, with room to round them up. */
#define RT_MAX_SIZE 0x7fff0000

typedef struct rt_dim {
    int size;  /* the offset of a named size in the call's struct, or RT_FIXED */
    int limit; /* the most that it may be; if RT_FIXED, what it must be */
} rt_dim;

enum { RT_FIXED = -1 };

enum {
    RT_OUTPUT = 1,
    RT_OPTIONAL = 2,
    RT_BATCHED = 4,   /* the first dimension may be left out, and then has stride 0 */
    RT_ANY_SHAPE = 8, /* but the same for all such tensors of a call */
    RT_OWN_SHAPE = 16 /* which the operator's body checks */
};

/* What a tensor must be. */
typedef struct rt_rule {
    const char *name;
    const char *layout; /* for messages: "k, 5" */
    int flags, ndim;
    rt_dim dims[RT_MAX_DIMS + 1];
} rt_rule;

/* Stands for a tensor that a released workspace query does not take. */
extern const rtdet_tensor rt_omitted;

/* Fills in `operand`, and the sizes of `call` that this tensor is the first to have. For
 * rtdet_op_infer, an output instead gets its shape, and the widest of `types`. */
void rt_expect_tensor(rt_check *check, void *call, const rt_rule *rule, unsigned types,
                      const rtdet_tensor *tensor, rt_operand *operand);

/* The same for `length` tensors, of which each has its own sizes from dimension `own` on. */
void rt_expect_list(rt_check *check, void *call, const rt_rule *rule, unsigned types,
                    const void *pointers, rt_operand *operands, int length, int own);

/* For rtdet_op_infer: settles a size that no input has. */
void rt_settle_size(rt_check *check, void *call, size_t offset, const char *name, int64_t size);

/* Takes a printf format and its values. A macro, so that a rule that holds costs no call. */
#define rt_expect(check, holds, ...) ((holds) ? (void)0 : rt_refuse(check, __VA_ARGS__))

void rt_refuse(rt_check *check, const char *format, ...) RT_PRINTF(2, 3);
void rt_refuse_number(rt_check *check, const char *name, double value, const char *rule);
void rt_refuse_shape(rt_check *check, const char *name, const rt_operand *operand,
                     const char *rule);

/* As rt_read_struct. */
void rt_expect_options(rt_check *check, const void *theirs, void *ours, size_t size,
                       size_t first_size);

/* Ends the checks. Returns whether there is a call to run; a query gets its answer here. */
bool rt_is_ready(rt_check *check, size_t workspace_size);

static inline bool rt_on_host(const rt_check *check)
{
    return check->device.type == RTDET_DEVICE_HOST;
}

/* A declaration's // and %, which must survive a bad divisor until it is refused. */

static inline int64_t rt_quotient(int64_t dividend, int64_t divisor)
{
    return dividend / (divisor > 0 ? divisor : 1);
}

static inline int64_t rt_remainder(int64_t dividend, int64_t divisor)
{
    return divisor > 0 ? dividend % divisor : dividend;
}

#endif
