#include "runtime/module.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/choice.h"

/* A kernel must opt in where its static and dynamic shared memory together are above this. */
enum { FREE_SHARED_BYTES = 48 << 10 };

typedef struct rt_function {
    rt_cu_function handle;
    unsigned shared_limit; /* the dynamic bytes that it may have without asking again */
    struct rt_function *next;
    char name[];
} rt_function;

/* Guards the lists of loads and functions. It is never held while an image is chosen. */
static rt_mutex lock = RT_MUTEX_INIT;

static rt_loaded *find_load(const rt_module *module, const rt_context *context)
{
    rt_lock(&lock);
    rt_loaded *loaded = module->loads;
    while (loaded && loaded->context != context)
        loaded = loaded->next;
    rt_unlock(&lock);
    return loaded;
}

static void log_choice(const rt_request *request, const rt_gpu *gpu, const rt_choice *choice,
                       double milliseconds)
{
    rt_buffer more = {0};
    if (choice->why_unstored.size > 0)
        rt_appendf(&more, "\n not cached: %s", rt_text(&choice->why_unstored));
    if (request->cache->bad_cap)
        rt_appendf(&more, "\n RTDET_CACHE_SIZE=%s is not a size, and was ignored",
                   request->cache->bad_cap);
    if (request->cache->bad_path[0])
        rt_appendf(&more, "\n ignored: %s", request->cache->bad_path);
    if (choice->passed_over.size > 0)
        rt_appendf(&more, "\n passed over:\n%.*s", (int)choice->passed_over.size - 1,
                   choice->passed_over.data);
    rt_log("%s on GPU %d (%s, sm_%d): source=%s tier=%d, in %.1f ms: %s%s",
           request->module->record.name, gpu->ordinal, gpu->name, gpu->sm,
           rt_step_names[choice->step], choice->tier.sm, milliseconds,
           rt_text(&choice->description), rt_text(&more));
    rt_buffer_free(&more);
}

static rtdet_status choose_image(rt_loaded *loaded)
{
    const double start = rt_milliseconds();
    rt_cache cache;
    rt_cache_locate(&cache, NULL);
    rt_request request = {.module = loaded->module, .sm = loaded->context->gpu.sm, .cache = &cache};
    rt_choice choice = {0};
    rtdet_status status = rt_settings_read(&request.settings);
    if (!status)
        status = rt_choose(&request, &choice);
    if (!status)
        log_choice(&request, &loaded->context->gpu, &choice, rt_milliseconds() - start);
    loaded->handle = choice.handle;
    loaded->tier = choice.tier;
    rt_choice_free(&choice);
    return status;
}

static rtdet_status add_load(rt_module *module, const rt_context *context, rt_loaded **added)
{
    rt_loaded *loaded = malloc(sizeof *loaded);
    if (!loaded)
        return rt_out_of_memory();
    *loaded = (rt_loaded){.module = module, .context = context};
    const rtdet_status status = choose_image(loaded);
    if (status) {
        free(loaded);
        return status;
    }
    rt_lock(&lock);
    loaded->next = module->loads;
    module->loads = *added = loaded;
    rt_unlock(&lock);
    return RTDET_OK;
}

rtdet_status rt_module_load(rt_module *module, const rt_scope *scope, rt_loaded **loaded)
{
    *loaded = find_load(module, scope->context);
    if (*loaded)
        return RTDET_OK;
    rt_lock(&module->loading);
    *loaded = find_load(module, scope->context);
    const rtdet_status status = *loaded ? RTDET_OK : add_load(module, scope->context, loaded);
    rt_unlock(&module->loading);
    return status;
}

static rt_cu_result add_function(rt_loaded *loaded, const char *name, rt_function **added)
{
    rt_cu_function handle;
    int static_bytes = 0;
    rt_cu_result result = rt_cu.module_function(&handle, loaded->handle, name);
    if (!result)
        result = rt_cu.function_get(&static_bytes, RT_CU_STATIC_SHARED, handle);
    if (result)
        return result;
    rt_function *function = malloc(sizeof *function + strlen(name) + 1);
    if (!function)
        return RT_CU_OUT_OF_MEMORY;
    function->handle = handle;
    function->shared_limit =
        static_bytes < FREE_SHARED_BYTES ? (unsigned)(FREE_SHARED_BYTES - static_bytes) : 0;
    function->next = loaded->functions;
    memcpy(function->name, name, strlen(name) + 1);
    loaded->functions = *added = function;
    return RT_CU_SUCCESS;
}

static rt_cu_result launch_once(const rt_scope *scope, rt_loaded *loaded, const char *kernel,
                                const rtdet_launch *shape, void **arguments)
{
    rt_lock(&lock);
    rt_function *function = loaded->functions;
    while (function && strcmp(function->name, kernel) != 0)
        function = function->next;
    rt_cu_result result = function ? RT_CU_SUCCESS : add_function(loaded, kernel, &function);
    if (!result && shape->shared_bytes > function->shared_limit) {
        result = rt_cu.function_set(function->handle, RT_CU_MAX_DYNAMIC_SHARED,
                                    (int)shape->shared_bytes);
        if (!result)
            function->shared_limit = shape->shared_bytes;
    }
    rt_unlock(&lock);
    if (result)
        return result;
    return rt_cu.launch(function->handle, shape->grid[0], shape->grid[1], shape->grid[2],
                        shape->block[0], shape->block[1], shape->block[2], shape->shared_bytes,
                        scope->stream, arguments, NULL);
}

/* Makes `loaded` the same module in the scope's context. */
static rtdet_status follow_context(const rt_scope *scope, rt_loaded **loaded)
{
    const rt_loaded *before = *loaded;
    if (before->context == scope->context)
        return RTDET_OK;
    rt_loaded *here = NULL;
    const rtdet_status status = rt_module_load(before->module, scope, &here);
    if (status)
        return status;
    *loaded = here;
    if (rt_same_tier(here->tier, before->tier))
        return RTDET_OK;
    return rt_fail(
        RTDET_ERROR_DRIVER,
        "%s was loaded in another context, and has another tier in this one. Call again.",
        here->module->record.name);
}

rtdet_status rt_launch(rt_scope *scope, rt_loaded **loaded, const char *kernel,
                       const rtdet_launch *shape, void **arguments)
{
    rtdet_status status = follow_context(scope, loaded);
    if (status)
        return status;
    rt_cu_result result = launch_once(scope, *loaded, kernel, shape, arguments);
    /* Without context IDs, a stale handle is the only sign of a new context at an old address. */
    if (!rt_cu.context_id &&
        (result == RT_CU_INVALID_HANDLE || result == RT_CU_CONTEXT_IS_DESTROYED)) {
        status = rt_scope_renew(scope);
        if (!status)
            status = follow_context(scope, loaded);
        if (status)
            return status;
        result = launch_once(scope, *loaded, kernel, shape, arguments);
    }
    if (result == RT_CU_NOT_FOUND)
        return rt_fail(RTDET_ERROR_ARGUMENT, "module %s has no extern \"C\" kernel named %s",
                       (*loaded)->module->record.name, kernel);
    return rt_blame(kernel, rt_cu_check(result, "the launch"));
}

void rt_module_unload(rt_module *module)
{
    for (rt_loaded *loaded; (loaded = module->loads); free(loaded)) {
        module->loads = loaded->next;
        rt_scope scope;
        if (rt_scope_reenter(&scope, loaded->context)) {
            rt_cu.module_unload(loaded->handle);
            rt_scope_leave(&scope);
        }
        for (rt_function *function; (function = loaded->functions); free(function))
            loaded->functions = function->next;
    }
}

rtdet_status rt_bundle_preload(const rt_bundle *bundle, const char *selection, int device_id,
                               void *stream)
{
    rt_scope scope;
    rtdet_status status = rt_bundle_check_selection(bundle, selection);
    if (!status)
        status = rt_scope_enter(&scope, device_id, stream);
    if (status)
        return status;
    rt_loaded *loaded;
    for (size_t i = 0; i < bundle->module_count && !status; i++)
        if (rt_module_is_selected(&bundle->modules[i], selection))
            status = rt_module_load(&bundle->modules[i], &scope, &loaded);
    rt_scope_leave(&scope);
    return status;
}
