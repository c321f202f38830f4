/* Modules as loaded into contexts, and launching their kernels. */
#ifndef RT_MODULE_H
#define RT_MODULE_H

#include "rtdet/bundle.h"
#include "runtime/bundle.h"
#include "runtime/context.h"

/* A module in one context. It stays until its bundle is closed. */
typedef struct rtdet_module {
    rt_module *module;
    const rt_context *context;
    rt_cu_module handle;
    rt_tier tier; /* of the image that was loaded: launch code follows this, not the GPU */
    struct rt_function *functions;
    struct rtdet_module *next;
} rt_loaded;

/* At first use in the scope's context, chooses an image and loads it. */
rtdet_status rt_module_load(rt_module *module, const rt_scope *scope, rt_loaded **loaded);

/* Queues a kernel on the scope's stream. If `loaded` is of another context, or the context
 * turns out to have been made anew, it loads the module again and updates `scope` and `loaded`. */
rtdet_status rt_launch(rt_scope *scope, rt_loaded **loaded, const char *kernel,
                       const rtdet_launch *shape, void **arguments);

/* From every context. No other thread may be using the module. */
void rt_module_unload(rt_module *module);

rtdet_status rt_bundle_preload(const rt_bundle *bundle, const char *selection, int device_id,
                               void *stream);

#endif
