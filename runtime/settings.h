/* The RTDET_* variables that steer the choice of kernels. They are read at each first use. */
#ifndef RT_SETTINGS_H
#define RT_SETTINGS_H

#include "runtime/error.h"

/* The four steps, in their order. */
typedef enum rt_step { RT_STEP_CUBIN, RT_STEP_CACHE, RT_STEP_NVRTC, RT_STEP_PTX, RT_STEPS } rt_step;

/* As RTDET_IMAGES spells them. */
extern const char *const rt_step_names[RT_STEPS];

typedef struct rt_settings {
    bool allows[RT_STEPS];
    int max_tier;
} rt_settings;

rtdet_status rt_settings_read(rt_settings *settings);

/* Changes `splits` only if RTDET_FLOAT32_PRODUCTS is set. */
rtdet_status rt_read_float32_products(bool *splits);

/* "sm_86", "86", "8.6", "8.6+PTX", "86-real" or "compute_86", in either case. Else 0. */
int rt_parse_arch(const char *text);

/* As ccache and Kubernetes write it: "500M" or "1.5 GB" in powers of 1000, "500Mi" or "2GiB" in
 * powers of 1024, and "4096" or "5e8" in bytes. */
bool rt_parse_size(const char *typed, uint64_t *bytes);

#endif
