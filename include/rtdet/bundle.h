/* Your own kernels, with the choice of kernel images and the cache that rtdet's operators have.
 *
 * A bundle holds modules. A module is what is compiled, cached and loaded as one: a .cu file with
 * its options. The CMake functions rtdet_add_module and rtdet_embed_bundle make bundles. */
#ifndef RTDET_BUNDLE_H
#define RTDET_BUNDLE_H

#include "rtdet/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rtdet_bundle rtdet_bundle;
typedef struct rtdet_module rtdet_module;

/* Needs no driver. The bytes are not copied, and must stay until the bundle is closed. */
RTDET_API rtdet_status rtdet_bundle_open(const void *bytes, size_t size, rtdet_bundle **bundle);

enum { RTDET_CODE_SOURCE = 1, RTDET_CODE_PTX = 2, RTDET_CODE_CUBIN = 3 };

typedef struct rtdet_code {
    size_t struct_size;
    const char *name;  /* of the module: up to 63 letters, digits and underscores */
    const void *bytes; /* text needs no final NUL */
    size_t size;
    const char *options; /* for source: NVRTC options, one a line; or NULL */
    int32_t kind;        /* RTDET_CODE_* */
} rtdet_code;

/* Makes a bundle of one module from a copy of the code. Nothing is compiled until it is loaded. */
RTDET_API rtdet_status rtdet_bundle_create(const rtdet_code *code, rtdet_bundle **bundle);

/* Frees the bundle and its modules, whose kernels must have finished. It unloads them from the
 * current and the primary contexts; any other context frees them when it is destroyed. */
RTDET_API void rtdet_bundle_close(rtdet_bundle *bundle);

/* Gives the module as loaded for this GPU and stream, by the rules of rtdet_queue. The first call
 * in a context chooses a kernel image; later ones only look it up. The bundle owns the result. */
RTDET_API rtdet_status rtdet_module_load(const rtdet_bundle *bundle, const char *name,
                                         int32_t device_id, void *stream, rtdet_module **module);

/* The RTDET_TIER that the loaded module was compiled with. Launch by this, not by the GPU. */
RTDET_API int32_t rtdet_module_tier(const rtdet_module *module);

typedef struct rtdet_launch {
    size_t struct_size;
    void *stream;
    uint32_t grid[3], block[3]; /* each at least 1 */
    uint32_t shared_bytes;      /* dynamic; over 48 KB where the GPU allows it */
} rtdet_launch;

/* Queues an extern "C" kernel. `arguments` points to each argument, as for cuLaunchKernel. */
RTDET_API rtdet_status rtdet_module_launch(rtdet_module *module, const char *kernel,
                                           const rtdet_launch *launch, void **arguments);

#ifdef __cplusplus
}
#endif
#endif
