/* Finds the context that a call belongs in, and enters it. */
#ifndef RT_CONTEXT_H
#define RT_CONTEXT_H

#include "runtime/driver.h"

/* One life of a CUcontext. A context made anew at the same address gets a new record, so what is
 * keyed by the record is never used in the wrong context. Records are never freed. */
typedef struct rt_context {
    rt_cu_context handle;
    unsigned long long id; /* 0 where the driver has none */
    rt_gpu gpu;
    bool splits_float32; /* whether a strict product is taken as three of TF32 */
    bool feigns_tensor_cores;
    bool is_forgotten;
    struct rt_context *next;
} rt_context;

typedef struct rt_scope {
    const rt_context *context;
    rt_cu_stream stream;
    bool pushed;
} rt_scope;

/* For a device_id, where any GPU reaches the memory: the stream's, else the current context's,
 * else the first. */
#define RT_ANY_GPU INT32_MIN

/* After success, the caller must leave. */
rtdet_status rt_scope_enter(rt_scope *scope, int device_id, void *stream);
void rt_scope_leave(rt_scope *scope);

/* Enters a context again, if it is known to live still: as the current one, or as a primary. */
bool rt_scope_reenter(rt_scope *scope, const rt_context *context);

void rt_context_forget(rt_cu_context handle);

/* Forgets the scope's record, and gives the scope a new one for the same handle. */
rtdet_status rt_scope_renew(rt_scope *scope);

#endif
