/* Where tensor cores are worth using. The driver does not say. */
#ifndef RT_TENSOR_CORES_H
#define RT_TENSOR_CORES_H

#include "runtime/driver.h"

/* Whether three TF32 products are quicker than one of float32. */
bool rt_has_quick_tf32(const rt_gpu *gpu);

/* Some GPUs of sm_75 have no tensor cores. They run those instructions, but very slowly. */
bool rt_feigns_tensor_cores(const rt_gpu *gpu);

#endif
