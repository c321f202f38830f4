/* One NVRTC library: opening it, what it can target, and compiling with it. */
#ifndef RT_NVRTC_H
#define RT_NVRTC_H

#include "runtime/nvidia_api.h"
#include "runtime/versions.h"

enum { RT_MAX_ARCHS = 64 };

typedef struct rt_nvrtc {
    RT_NVRTC_REQUIRED(RT_API_FIELD)
    RT_NVRTC_OPTIONAL(RT_API_FIELD)
    void *library;
    const char *path;
    int cuda;
    int targets[RT_MAX_ARCHS];
    int target_count;
} rt_nvrtc;

/* What is compiled. `files` is pairs of NUL-ended strings, a name and its text, the main file
 * first. `options` has one option a line. */
typedef struct rt_source {
    const rt_buffer *files;
    const char *options;
} rt_source;

typedef enum rt_image_kind { RT_CUBIN = 1, RT_PTX = 2 } rt_image_kind;

/* The library is never closed. On failure, appends the reason to `why`. */
bool rt_nvrtc_open(const char *name, bool only_if_loaded, rt_nvrtc *nvrtc, rt_buffer *why);

bool rt_nvrtc_has_tier(const rt_nvrtc *nvrtc, rt_tier tier);
bool rt_nvrtc_makes_cubin(const rt_nvrtc *nvrtc, int sm);
/* The oldest target that it has for PTX of this tier, or 0. */
int rt_nvrtc_ptx_target(const rt_nvrtc *nvrtc, rt_tier tier);

/* PTX comes labelled with its tier's ISA. On failure, appends the reason to `why`. */
bool rt_nvrtc_compile(const rt_nvrtc *nvrtc, rt_source source, rt_image_kind kind, int sm,
                      rt_tier tier, rt_buffer *image, rt_buffer *why);

#endif
