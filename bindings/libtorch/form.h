/* An operator of torch, as data: how its arguments make a call of one C function. The table is
 * generated from the same forms as the schemas of rtdet.torch. */
#ifndef LIBTORCH_FORM_H
#define LIBTORCH_FORM_H

#include "torch_api.h"

/* A parameter's type is one of the first four, and may have one of the last two as well. */
enum { TENSOR = 1, INTEGER = 2, FLAG = 4, NUMBER = 8, OPTIONAL = 16, LIST = 32 };
enum { MAX_PARAMETERS = 24, MAX_ITEMS = 16, NONE = -1 };

typedef struct form_parameter {
    const char *name;
    int type;
} form_parameter;

/* Where a size or an option comes from. */
typedef struct form_source {
    enum {
        CONSTANT,  /* `otherwise` */
        ITEMS,     /* the argument, or a list's items from `begin` to `end`; None is `otherwise` */
        IS_GIVEN,  /* whether it is not None */
        LENGTH,    /* a list's */
        DIMENSION, /* a tensor's size, `begin` dimensions before its end */
    } kind;
    int argument, begin, end;
    double otherwise;
} form_source;

typedef struct form_output {
    bool is_made;
    int like; /* the argument whose layout it keeps if it has that shape, or NONE */
} form_output;

typedef struct form {
    const char *name, *schema, *function;
    torch_kernel *kernel;
    const form_parameter *parameters;
    int parameter_count;
    /* These follow the rtdet_op of the function. An input is the number of an argument, or NONE. */
    const int *inputs;
    const form_source *sizes, *options;
    int option_count; /* a later librtdet may have more, which are left at 0 */
    const form_output *outputs;
    /* Numbers of outputs. The count, if it is not NONE, gives the results' length. */
    const int *results;
    int result_count, count;
} form;

/* It ends with NULL. */
extern const form *const forms[];

/* The whole of a kernel. On failure it frees all that it holds, and throws. */
void run_form(const form *called, torch_value *stack);

/* torch tells a kernel nothing of its operator, so each form needs a function of its own. */
#define DEFINE_KERNEL(name)                                                             \
    static const form name##_form;                                                      \
    static void name##_kernel(torch_value *stack, uint64_t arguments, uint64_t results) \
    {                                                                                   \
        (void)arguments, (void)results;                                                 \
        run_form(&name##_form, stack);                                                  \
    }

#endif
