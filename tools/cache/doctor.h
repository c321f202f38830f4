/* The parts of rtdet-cache doctor. */
#ifndef CACHE_DOCTOR_H
#define CACHE_DOCTOR_H

#include "runtime/archs.h"
#include "runtime/text.h"

/* The kinds of GPU that are asked about. */
typedef struct machine {
    rt_archs archs;
    int driver; /* a CUDA version; 0 if the GPUs are not here */
} machine;

/* Reports on a file, or on the libraries below a folder. False if one of them cannot serve a GPU,
 * is damaged, or cannot be read. */
bool examine_path(const char *path, const machine *gpus);

/* Runs a small NMS on the GPU and checks the result. On failure, appends the reason to `why`. */
bool run_small_kernel(int device_id, rt_buffer *why);

#endif
