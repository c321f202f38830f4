/* Deformable convolution on a GPU, once its arguments are checked. */
#ifndef DEFORM_CONV_GPU_H
#define DEFORM_CONV_GPU_H

#include "kernels/deformable/deform_conv/deform_conv_params.h"
#include "ops/check.h"

typedef struct conv_request {
    rt_direction way;
    bool allows_tf32, is_deterministic;
    bool wants_input, wants_points, wants_weight, wants_bias; /* gradients */
} conv_request;

size_t conv_workspace_size(const conv_params *p, const conv_request *request);
rtdet_status conv_run_on_gpu(const rt_check *check, const conv_params *p,
                             const conv_request *request);

/* The part of those two for thin offset groups. */
bool conv_is_thin(const conv_params *p, const conv_request *request);
size_t conv_thin_workspace_size(const conv_params *p, const conv_request *request);
rtdet_status conv_run_thin(const rt_check *check, conv_params p, const conv_request *request);

#endif
