/* The RTDET_* variables that steer the choice of an image. They are read at each first use. */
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

/* "sm_86", "86", "8.6", "8.6+PTX" or "compute_86", in either case. 0 if it is none of these. */
int rt_parse_arch(const char *text);

/* "1000", "64K", "500M" or "1.5G", in powers of 1024; also "500MB" and "500MiB". */
bool rt_parse_size(const char *text, uint64_t *bytes);

#endif
