/* Runs any form of deformable attention, or answers its workspace query. */
#ifndef ATTENTION_CALL_H
#define ATTENTION_CALL_H

#include "kernels/deformable/ms_deform_attn/attention_params.h"
#include "ops/check.h"

rtdet_status attention_forward(rt_check *check, attention_params p);
rtdet_status attention_backward(rt_check *check, attention_params p, bool has_lists,
                                bool is_deterministic);

#endif
