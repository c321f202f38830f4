/* The CUDA driver, opened at first use. */
#ifndef RT_DRIVER_H
#define RT_DRIVER_H

#include "runtime/error.h"
#include "runtime/nvidia_api.h"
#include "runtime/text.h"

typedef struct rt_driver {
    RT_DRIVER_REQUIRED(RT_API_FIELD)
    RT_DRIVER_OPTIONAL(RT_API_FIELD)
    int cuda;
    const char *path;
} rt_driver;

/* Usable once rt_driver_open has succeeded. */
extern rt_driver rt_cu;

rtdet_status rt_driver_open(void);

typedef struct rt_gpu {
    int ordinal;
    int handle;
    int sm;
    int multiprocessors;
    char name[128];
} rt_gpu;

rtdet_status rt_gpu_count(int *count);
rtdet_status rt_gpu_describe(int ordinal, rt_gpu *gpu);

/* Appends, say, "CUDA_ERROR_NO_BINARY_FOR_GPU (209: no kernel image is available ...)". */
void rt_describe_result(rt_buffer *text, rt_cu_result result);

/* RTDET_OK for success. Else a failure that says what we were `doing`, and what to do now. */
rtdet_status rt_cu_check(rt_cu_result result, const char *doing);

/* Whether a failed load speaks of the machine or the context, so that no other image would help. */
bool rt_cu_is_fatal(rt_cu_result result);

/* Loads a module with all its kernels. A driver that loads lazily would otherwise allocate, and
 * might wait, at each kernel's first launch. */
rt_cu_result rt_driver_load(const void *image, rt_cu_module *module);

/* Has the driver compile PTX for the current context's GPU. */
rt_cu_result rt_driver_compile(const rt_buffer *ptx, rt_buffer *cubin, rt_buffer *log);

#endif
