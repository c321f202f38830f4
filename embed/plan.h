/* Decides which of the build's NVRTCs makes which image. */
#ifndef RT_PLAN_H
#define RT_PLAN_H

#include "runtime/nvrtc_search.h"

typedef struct compilers {
    rt_nvrtc all[RT_MAX_NVRTCS];
    int count;
} compilers;

typedef struct image_plan {
    const rt_nvrtc *nvrtc; /* NULL if none can make the image */
    int sm;
    rt_tier tier;
} image_plan;

/* On failure, says why on stderr. */
bool compilers_add(compilers *set, const char *path);

/* For the oldest GPU possible, by the oldest NVRTC. */
image_plan plan_ptx(const compilers *set, rt_tier tier);

/* Of the highest tier possible, by the oldest suitable NVRTC: its cubins load on the most drivers.
 */
image_plan plan_cubin(const compilers *set, int sm, const rt_tier *tiers, size_t tier_count);

#endif
