/* Runs an operator of the frame, once its arguments are checked. */
#ifndef SAMPLING_CALL_H
#define SAMPLING_CALL_H

#include "kernels/parts/packing_call.h"
#include "kernels/regions/roi_check.h"
#include "kernels/regions/sampling_params.h"

typedef struct sampling_operator {
    const char *name[2];          /* for messages, by direction */
    const char *modules[3][4];    /* forward, backward and exact backward; by element type */
    const char *shift_modules[4]; /* these exist only if the operator has shifts */
    sampling_cpu *on_host[4];
} sampling_operator;

/* Declares the host versions of the operator `name`, and describes it. */
#define SAMPLING_OPERATOR(name)                                                        \
    sampling_cpu name##_cpu_f16, name##_cpu_bf16, name##_cpu_f32, name##_cpu_f64;      \
    static const sampling_operator name = {{#name, #name " backward"},                 \
                                           {RT_MODULE_NAMES(#name "_forward"),         \
                                            RT_MODULE_NAMES(#name "_backward"),        \
                                            RT_MODULE_NAMES(#name "_backward_exact")}, \
                                           RT_MODULE_NAMES(#name "_backward_shifts"),  \
                                           RT_HOST_FUNCTIONS(name##_cpu)}

typedef struct sampling_call {
    rt_direction way;
    bool is_deterministic;
    rt_operand input, grad_input; /* backward, either may be absent */
    rt_operand pooled;
    sampling_params params; /* the operator fills in the RoIs, the shifts and its own */
} sampling_call;

/* Checks the input and its gradient, and returns one that is there. Backward, only the gradient of
 * the shifts needs the input. */
const rt_operand *sampling_expect_maps(rt_check *check, sampling_call *call,
                                       const rtdet_tensor *input, const rtdet_tensor *grad_input,
                                       bool wants_shift_gradient);

/* Checks the tensors of an operator that has no shifts. */
void sampling_expect_plain(rt_check *check, sampling_call *call, const rtdet_tensor *map,
                           const rtdet_tensor *rois, int columns, const rtdet_tensor *pooled);

/* Makes the call, or answers the query. */
rtdet_status sampling_run(rt_check *check, const sampling_operator *which, sampling_call *call);

#endif
