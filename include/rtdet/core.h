/* Tensors, queues and errors: what every operator shares.
 *
 * There is no init call, and every function may be called from any thread. Nothing prints
 * (RTDET_LOG aside), aborts or exits.
 *
 * A struct that begins with struct_size can grow in later releases: set it to sizeof the struct,
 * and zero the fields that you do not use. */
#ifndef RTDET_CORE_H
#define RTDET_CORE_H

#include <stddef.h>
#include <stdint.h>

#define RTDET_VERSION_MAJOR 0
#define RTDET_VERSION_MINOR 1
#define RTDET_VERSION_PATCH 0

/* Users define nothing, whichever library they link: Windows imports functions unmarked too. */
#if defined(_WIN32) && defined(RTDET_BUILDING_SHARED)
#define RTDET_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32) && !defined(RTDET_STATIC)
#define RTDET_API __attribute__((visibility("default")))
#else
#define RTDET_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rtdet_status {
    RTDET_OK = 0,
    RTDET_ERROR_ARGUMENT = 1,  /* a bad shape, value, device or workspace */
    RTDET_ERROR_DTYPE = 2,     /* a tensor of the wrong element type */
    RTDET_ERROR_NO_DRIVER = 3, /* no usable NVIDIA driver or GPU */
    RTDET_ERROR_NO_IMAGE = 4,  /* the driver accepted none of a module's kernel images */
    RTDET_ERROR_DRIVER = 5,    /* a launch or another driver call failed */
    RTDET_ERROR_MEMORY = 6,    /* out of host or device memory */
    RTDET_ERROR_CACHE = 7,     /* from the calls of cache.h only; the cache fails no operator */
    RTDET_ERROR_SETTING = 8    /* an RTDET_* variable has a value that makes no sense */
} rtdet_status;

/* Why this thread's latest failed call failed. Valid until its next call into rtdet. */
RTDET_API const char *rtdet_last_error(void);

/* The library's version, such as "0.1.0". */
RTDET_API const char *rtdet_version(void);

/* DLPack's numbers. Pinned memory counts as host memory. Managed memory with id 0 goes with any
 * GPU: that of the other tensors, else of the stream, else of the current context, else the first.
 */
enum {
    RTDET_DEVICE_HOST = 1,
    RTDET_DEVICE_CUDA = 2,
    RTDET_DEVICE_CUDA_HOST = 3,
    RTDET_DEVICE_CUDA_MANAGED = 13
};
enum { RTDET_INT = 0, RTDET_UINT = 1, RTDET_FLOAT = 2, RTDET_BFLOAT = 4, RTDET_BOOL = 6 };

typedef struct rtdet_device {
    int32_t type; /* RTDET_DEVICE_* */
    int32_t id;   /* the CUDA device ordinal; 0 on the host */
} rtdet_device;

typedef struct rtdet_dtype {
    uint8_t code;   /* RTDET_FLOAT and the rest */
    uint8_t bits;   /* 8, 16, 32 or 64 */
    uint16_t lanes; /* 1 */
} rtdet_dtype;

/* Laid out as DLPack's DLTensor, so a pointer to one can be cast to the other.
 * Outputs may have any strides that keep their elements apart, and must not overlap an input. */
typedef struct rtdet_tensor {
    void *data;
    rtdet_device device;
    int32_t ndim;
    rtdet_dtype dtype;
    const int64_t *shape;
    const int64_t *strides; /* in elements; NULL means contiguous */
    uint64_t byte_offset;
} rtdet_tensor;

/* Where a call runs. Calls on host tensors finish before they return. They may take NULL, and then
 * run on the calling thread alone.
 *
 * On a GPU a call only queues work, once its module is loaded: it neither allocates nor waits, so
 * a CUDA graph can capture it. A real stream decides the context. The default streams run in the
 * current context if that is on the tensors' device, else in that device's primary context. The
 * thread's current context is left as found.
 *
 * Each operator has a *_workspace query. It needs no driver, and reads only the tensors' shapes,
 * strides and dtypes, and the options. */
typedef struct rtdet_queue {
    size_t struct_size;
    void *stream;    /* a CUstream or cudaStream_t */
    void *workspace; /* device memory, 256-byte aligned, with any contents */
    size_t workspace_size;
    /* For host tensors: lends the caller's threads, since rtdet starts none. It calls task(data, i)
     * once for each i below count, on any threads and in any order, and returns when all have
     * returned. Results do not depend on the number of threads. NULL: the calling thread. */
    void (*parallel_for)(void *pool, int64_t count, void (*task)(void *data, int64_t i),
                         void *data);
    void *pool;
} rtdet_queue;

/* Loads the modules of `operators` ("nms,roi_align"; NULL for all) into the context that a call
 * on this GPU and stream would use. Optional: it moves the cost of first use, and older drivers
 * may refuse to load a module during graph capture. */
RTDET_API rtdet_status rtdet_preload(const char *operators, int32_t device_id, void *stream);

/* Call before destroying a CUcontext that rtdet ran in, or resetting its device. Drivers before
 * CUDA 12.0 give no way to tell a new context from an old one at the same address. */
RTDET_API void rtdet_forget_context(void *context);

#ifdef __cplusplus
}
#endif
#endif
