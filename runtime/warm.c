#include "runtime/warm.h"

#include <stdlib.h>

#include "runtime/archs.h"
#include "runtime/driver.h"
#include "runtime/offline.h"

enum { MAX_TARGETS = RT_MAX_LISTED_ARCHS };

typedef struct target {
    int sm;
    int device_id; /* -1 if the GPU is not here */
    int device;
    rt_cu_context context;
} target;

/* Threads take whole modules, so that GPUs of one kind find each other's entries. */
typedef struct warming {
    const rt_bundle *bundle;
    const rtdet_warm_options *options;
    rt_settings settings;
    rt_cache cache;
    bool read_only;
    target targets[MAX_TARGETS];
    int target_count;

    rt_mutex lock; /* guards the rest */
    size_t next_module;
    int done, total;
    rtdet_status status;
    rt_buffer first_error;
} warming;

static rtdet_status add_named_targets(warming *w)
{
    rt_archs archs;
    const rtdet_status status = rt_archs_read(w->options->archs, &archs);
    for (int i = 0; !status && i < archs.count; i++)
        w->targets[w->target_count++] = (target){.sm = archs.sm[i], .device_id = -1};
    return status;
}

static rtdet_status add_present_targets(warming *w)
{
    if (w->options->driver)
        return rt_fail(RTDET_ERROR_ARGUMENT, "a driver can be named only with architectures");
    int count;
    rtdet_status status = rt_gpu_count(&count);
    if (!status && count == 0)
        return rt_fail(RTDET_ERROR_NO_DRIVER, "the driver sees no GPU");
    for (int i = 0; i < count && i < MAX_TARGETS && !status; i++) {
        rt_gpu gpu;
        rt_cu_context context;
        status = rt_gpu_describe(i, &gpu);
        if (!status)
            status = rt_cu_check(rt_cu.primary_retain(&context, gpu.handle), "starting the GPU");
        if (!status)
            w->targets[w->target_count++] = (target){gpu.sm, i, gpu.handle, context};
    }
    return status;
}

static rtdet_status prove_on_gpu(const rt_request *request, const target *gpu, rt_choice *choice)
{
    rtdet_status status = rt_cu_check(rt_cu.context_push(gpu->context), "entering the context");
    if (status)
        return status;
    status = rt_choose(request, choice);
    if (choice->found)
        rt_cu.module_unload(choice->handle);
    rt_cu_context popped;
    rt_cu.context_pop(&popped);
    return status;
}

static rtdet_status provide(const warming *w, const rt_module *module, const target *where,
                            rt_choice *choice)
{
    const bool check = w->options->flags & RTDET_WARM_CHECK;
    const rt_request request = {module, where->sm, w->settings, &w->cache, w->read_only};
    const rtdet_status status = where->device_id < 0
                                    ? rt_provide_offline(&request, w->options->driver, choice)
                                    : prove_on_gpu(&request, where, choice);
    if (check && status == RTDET_ERROR_NO_IMAGE)
        return rt_fail(RTDET_ERROR_CACHE, "%s has no embedded or cached cubin for sm_%d",
                       module->record.name, where->sm);
    if (!status && !w->read_only && choice->why_unstored.size > 0)
        return rt_fail(RTDET_ERROR_CACHE, "%s was compiled for sm_%d, but not stored: %s",
                       module->record.name, where->sm, rt_text(&choice->why_unstored));
    return status;
}

static void warm_one(warming *w, const rt_module *module, const target *where)
{
    rt_choice choice = {0};
    const rtdet_status status = provide(w, module, where, &choice);
    rt_lock(&w->lock);
    if (status && !w->status) {
        w->status = status;
        rt_appendf(&w->first_error, "%s", rt_last_error());
    }
    const rtdet_warm_report report = {.struct_size = sizeof report,
                                      .module = module->record.name,
                                      .source = choice.found ? rt_step_names[choice.step] : NULL,
                                      .description =
                                          status ? rt_last_error() : rt_text(&choice.description),
                                      .passed_over = rt_text(&choice.passed_over),
                                      .status = status,
                                      .device_id = where->device_id,
                                      .arch = where->sm,
                                      .tier = choice.tier.sm,
                                      .oldest_driver = choice.oldest_driver,
                                      .done = ++w->done,
                                      .total = w->total};
    if (w->options->report)
        w->options->report(&report, w->options->user_data);
    rt_unlock(&w->lock);
    rt_choice_free(&choice);
}

static void warm_modules(void *data)
{
    warming *w = data;
    for (;;) {
        rt_lock(&w->lock);
        const size_t index = w->next_module++;
        rt_unlock(&w->lock);
        if (index >= w->bundle->module_count)
            return;
        const rt_module *module = &w->bundle->modules[index];
        if (!rt_module_is_selected(module, w->options->operators))
            continue;
        for (int i = 0; i < w->target_count; i++)
            warm_one(w, module, &w->targets[i]);
    }
}

static rtdet_status run(warming *w)
{
    int modules = 0;
    for (size_t i = 0; i < w->bundle->module_count; i++)
        modules += rt_module_is_selected(&w->bundle->modules[i], w->options->operators);
    w->total = modules * w->target_count;
    w->done = 0;
    w->next_module = 0;
    const int processors = rt_processor_count();
    rt_run_threads(processors < modules ? processors : modules, warm_modules, w);
    return w->status ? rt_fail(w->status, "%s", rt_text(&w->first_error)) : RTDET_OK;
}

/* Under a small cap, a later entry may have pushed out an earlier one. */
static rtdet_status check_that_all_stayed(warming *w)
{
    const rtdet_warm_options *options = w->options;
    rtdet_warm_options quiet = *options;
    quiet.flags |= RTDET_WARM_CHECK;
    quiet.report = NULL;
    w->options = &quiet;
    w->read_only = true;
    w->settings.allows[RT_STEP_NVRTC] = w->settings.allows[RT_STEP_PTX] = false;
    const rtdet_status status = run(w);
    w->options = options;
    return rt_blame("the cache did not keep every entry; raise RTDET_CACHE_SIZE", status);
}

/* RTDET_IMAGES limits a service, and may well be set where its cache is warmed. So it says here
 * only whether the service uses embedded cubins. */
static rtdet_status prepare(warming *w)
{
    const uint32_t flags = w->options->flags;
    if (flags & ~(uint32_t)(RTDET_WARM_FORCE | RTDET_WARM_CHECK | RTDET_WARM_DRY_RUN))
        return rt_fail(RTDET_ERROR_ARGUMENT, "flags is %#x, which has unknown bits", flags);
    rtdet_status status = rt_bundle_check_selection(w->bundle, w->options->operators);
    if (!status)
        status = rt_settings_read(&w->settings);
    if (status)
        return status;
    bool *allows = w->settings.allows;
    allows[RT_STEP_CUBIN] &= !(flags & RTDET_WARM_FORCE);
    if (!(flags & RTDET_WARM_DRY_RUN))
        allows[RT_STEP_CACHE] = allows[RT_STEP_NVRTC] = allows[RT_STEP_PTX] = true;
    if (flags & RTDET_WARM_CHECK)
        allows[RT_STEP_NVRTC] = allows[RT_STEP_PTX] = false;
    w->read_only = flags & (RTDET_WARM_CHECK | RTDET_WARM_DRY_RUN);

    rt_cache_locate(&w->cache, w->options->cache_dir);
    if (w->cache.bad_path[0] && !(flags & RTDET_WARM_DRY_RUN))
        return rt_fail(RTDET_ERROR_SETTING, "%s", w->cache.bad_path);
    if (w->cache.bad_cap && !w->read_only)
        return rt_fail(RTDET_ERROR_SETTING,
                       "RTDET_CACHE_SIZE is \"%s\", but must be a size, such as 500M",
                       w->cache.bad_cap);
    return w->options->archs ? add_named_targets(w) : add_present_targets(w);
}

rtdet_status rt_warm(const rtdet_warm_options *options)
{
    warming *w = calloc(1, sizeof *w);
    if (!w)
        return rt_out_of_memory();
    w->bundle = options->bundle;
    w->options = options;
    rt_mutex_init(&w->lock);
    rtdet_status status = prepare(w);
    if (!status)
        status = run(w);
    if (!status && !w->read_only)
        status = check_that_all_stayed(w);
    for (int i = 0; i < w->target_count; i++)
        if (w->targets[i].context)
            rt_cu.primary_release(w->targets[i].device);
    rt_buffer_free(&w->first_error);
    free(w);
    return status;
}
