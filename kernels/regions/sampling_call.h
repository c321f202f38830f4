/* Runs an operator of the frame, once its arguments are checked. */
#ifndef SAMPLING_CALL_H
#define SAMPLING_CALL_H

#include "kernels/parts/packing_call.h"
#include "kernels/regions/sampling_params.h"

typedef struct sampling_operator {
    const char *modules[3][4];    /* forward, backward and exact backward; by element type */
    const char *shift_modules[4]; /* these exist only if the operator has shifts */
    int (*const *on_host)(const rt_check *check, const sampling_params *p);
} sampling_operator;

typedef struct sampling_call {
    const rt_operand *input, *output, *grad_input, *grad_output;
    bool is_deterministic;
    bool wants_shift_gradient;
    sampling_params params; /* the operator fills in the RoIs, the shifts and its own */
} sampling_call;

/* The first fields of a sampling_call. */
#define SAMPLING_TENSORS_OF(call)                                               \
    &(call)->input, &(call)->output, &(call)->grad_input, &(call)->grad_output, \
        (call)->deterministic

/* Makes the call, or answers the query. */
rtdet_status sampling_run(rt_check *check, const sampling_operator *which, sampling_call *call);

/* Defines both directions of the operator `name`, given `describe`: (check, its call) ->
 * sampling_call. */
#define SAMPLING_OPERATOR(name, describe)                                              \
    RT_HOST_VERSIONS(name##_cpu, sampling_params);                                     \
    static const sampling_operator name = {{RT_MODULE_NAMES(#name "_forward"),         \
                                            RT_MODULE_NAMES(#name "_backward"),        \
                                            RT_MODULE_NAMES(#name "_backward_exact")}, \
                                           RT_MODULE_NAMES(#name "_backward_shifts"),  \
                                           name##_cpu};                                \
    rtdet_status rt_##name##_forward(rt_check *check, const name##_call *call)         \
    {                                                                                  \
        sampling_call described = describe(check, call);                               \
        return sampling_run(check, &(name), &described);                               \
    }                                                                                  \
    rtdet_status rt_##name##_backward(rt_check *check, const name##_call *call)        \
    {                                                                                  \
        return rt_##name##_forward(check, call);                                       \
    }

#endif
