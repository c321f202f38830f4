#include "runtime/choice.h"

#include <string.h>

#include "runtime/driver.h"
#include "runtime/nvrtc_search.h"
#include "runtime/ptx.h"

typedef struct chooser {
    const rt_request *request;
    rt_choice *choice;
    bool second_round;
    bool jit_is_off;
    rtdet_status fatal;
    rt_entries entries;
    rt_nvrtc_search nvrtcs;
    rt_buffer source;
    rt_buffer name; /* of the candidate in hand */
} chooser;

bool rt_tier_is_allowed(const rt_request *request, rt_tier tier)
{
    return rt_tier_admits(tier, request->sm) && tier.sm <= request->settings.max_tier;
}

const char *rt_unmet_need(const rt_request *request)
{
    const rt_module_record *module = &request->module->record;
    for (size_t i = 0; i < module->tier_count; i++)
        if (rt_tier_admits(module->tiers[i], request->sm))
            return NULL;
    return rt_tier_is_exact(module->tiers[0]) ? "exactly" : "or newer";
}

void rt_pass_over(rt_choice *choice, const char *what, const char *why)
{
    rt_buffer line = {0};
    rt_appendf(&line, "  %s: %.400s", what, why);
    while (line.size > 0 && (line.data[line.size - 1] == '\n' || line.data[line.size - 1] == ' '))
        line.data[--line.size] = '\0';
    for (size_t i = 0; i < line.size; i++)
        if (line.data[i] == '\n')
            line.data[i] = ' ';
    rt_appendf(&line, "\n");
    if (!strstr(rt_text(&choice->passed_over), rt_text(&line)))
        rt_append(&choice->passed_over, line.data, line.size);
    rt_buffer_free(&line);
}

void rt_describe_embedded(rt_buffer *text, const rt_image_record *image)
{
    if (image->kind == RT_CUBIN && image->sm == 0)
        rt_appendf(text, "the program's own cubin");
    else if (image->kind == RT_CUBIN)
        rt_appendf(text, "embedded cubin for sm_%d (tier %d%s, CUDA %d.%d)", image->sm,
                   image->tier.sm, rt_tier_suffix(image->tier),
                   RT_CUDA_PARTS(image->producer_cuda));
    else
        rt_appendf(text, "embedded PTX for compute_%d (tier %d%s, ISA %u.%u)", image->sm,
                   image->tier.sm, rt_tier_suffix(image->tier), RT_ISA_PARTS(image->isa));
}

void rt_describe_entry(rt_buffer *text, const rt_entry *entry)
{
    rt_appendf(text, "cache entry %s", entry->path);
}

void rt_describe_compile(rt_buffer *text, const rt_nvrtc *nvrtc, rt_image_kind kind, int sm,
                         rt_tier tier)
{
    rt_appendf(text, "source compiled to %s_%d (tier %d%s) by NVRTC %d.%d at %s",
               kind == RT_CUBIN ? "sm" : "compute", sm, tier.sm, rt_tier_suffix(tier),
               RT_CUDA_PARTS(nvrtc->cuda), nvrtc->path);
}

static bool is_over(const chooser *c)
{
    return c->choice->found || c->fatal;
}

static rt_buffer *new_candidate(chooser *c)
{
    rt_buffer_free(&c->name);
    return &c->name;
}

static void pass_over(chooser *c, const char *why)
{
    rt_pass_over(c->choice, rt_text(&c->name), why);
}

/* Whether the candidate in hand belongs to this round. */
static bool is_due(chooser *c, int oldest_driver)
{
    const bool too_new = oldest_driver > rt_cu.cuda;
    if (too_new && !c->second_round) {
        rt_buffer why = {0};
        rt_appendf(&why, "needs a driver for CUDA %d.%d", RT_CUDA_PARTS(oldest_driver));
        pass_over(c, rt_text(&why));
        rt_buffer_free(&why);
    }
    return too_new == c->second_round;
}

static void note_refusal(chooser *c, rt_cu_result result, const char *log)
{
    if (rt_cu_is_fatal(result)) {
        c->fatal = rt_cu_check(result, "loading the module");
        return;
    }
    c->jit_is_off |= result == RT_CU_JIT_DISABLED || result == RT_CU_JIT_NOT_FOUND;
    rt_buffer why = {0};
    rt_appendf(&why, "refused with ");
    rt_describe_result(&why, result);
    rt_appendf(&why, " %s", log);
    pass_over(c, rt_text(&why));
    rt_buffer_free(&why);
}

static bool offer(chooser *c, const rt_buffer *image, rt_step step, rt_tier tier, int oldest_driver)
{
    rt_choice *choice = c->choice;
    const rt_cu_result result = rt_driver_load(image->data, &choice->handle);
    if (result) {
        note_refusal(c, result, "");
        return false;
    }
    choice->found = true;
    choice->step = step;
    choice->tier = tier;
    choice->oldest_driver = oldest_driver;
    rt_appendf(&choice->description, "%s", rt_text(&c->name));
    return true;
}

static void offer_and_store(chooser *c, const rt_buffer *cubin, rt_step step, rt_tier tier,
                            rt_producer producer, int producer_cuda)
{
    const rt_request *request = c->request;
    if (!offer(c, cubin, step, tier, rt_oldest_driver_for_cubin(producer_cuda)) ||
        request->read_only)
        return;
    const rt_entry_id id =
        rt_entry_id_of(&request->module->record, request->sm, tier, producer, producer_cuda);
    rt_cache_store(request->cache, &id, cubin, &c->choice->why_unstored);
}

static void offer_ptx(chooser *c, const rt_buffer *ptx, rt_step step, rt_tier tier)
{
    rt_appendf(&c->name, ", compiled by the driver");
    rt_buffer cubin = {0}, log = {0};
    const rt_cu_result result = rt_driver_compile(ptx, &cubin, &log);
    if (result)
        note_refusal(c, result, rt_text(&log));
    else
        offer_and_store(c, &cubin, step, tier, RT_BY_DRIVER, rt_cu.cuda);
    /* If only the linker is at fault, the PTX can still run, though it cannot be cached. */
    const bool ptx_is_at_fault =
        result == RT_CU_INVALID_PTX || result == RT_CU_UNSUPPORTED_PTX_VERSION;
    if (!is_over(c) && !c->jit_is_off && !ptx_is_at_fault && offer(c, ptx, step, tier, rt_cu.cuda))
        rt_appendf(&c->choice->why_unstored, "the driver's linker gave no cubin");
    rt_buffer_free(&cubin);
    rt_buffer_free(&log);
}

static bool unpack(chooser *c, rt_blob blob, rt_buffer *bytes)
{
    const bool sound = rt_bundle_unpack(c->request->module->bundle, blob, bytes);
    if (!sound)
        pass_over(c, "its bytes in the bundle are damaged");
    return sound;
}

static bool is_better_cubin(const rt_image_record *a, const rt_image_record *b)
{
    const int lead = rt_tier_rank(a->tier) - rt_tier_rank(b->tier);
    return lead ? lead > 0 : a->sm > b->sm;
}

size_t rt_fitting_cubins(const rt_request *request, const rt_image_record **fitting)
{
    size_t count = 0;
    for (size_t i = 0; i < request->module->record.image_count; i++) {
        const rt_image_record *image = &request->module->images[i];
        if (image->kind != RT_CUBIN || !rt_cubin_fits_gpu(image->sm, request->sm) ||
            !rt_tier_is_allowed(request, image->tier))
            continue;
        size_t at = count++;
        for (; at > 0 && is_better_cubin(image, fitting[at - 1]); at--)
            fitting[at] = fitting[at - 1];
        fitting[at] = image;
    }
    return count;
}

static void note_that_no_cubin_fits(chooser *c)
{
    const rt_module *module = c->request->module;
    rt_buffer list = {0}, why = {0};
    bool held_back = false;
    for (size_t i = 0; i < module->record.image_count; i++) {
        const rt_image_record *image = &module->images[i];
        if (image->kind != RT_CUBIN)
            continue;
        rt_appendf(&list, " sm_%d%s", image->sm, rt_tier_suffix(image->tier));
        held_back |= rt_cubin_fits_gpu(image->sm, c->request->sm) &&
                     rt_tier_admits(image->tier, c->request->sm);
    }
    if (held_back)
        rt_appendf(&why, "the one that fits is above RTDET_MAX_TIER");
    else if (list.size > 0)
        rt_appendf(&why, "none fits sm_%d; this build has%s", c->request->sm, rt_text(&list));
    else
        rt_appendf(&why, "this build has none for the module");
    rt_pass_over(c->choice, "embedded cubins", rt_text(&why));
    rt_buffer_free(&list);
    rt_buffer_free(&why);
}

static void try_embedded_cubins(chooser *c)
{
    const rt_image_record *fitting[RT_MAX_MODULE_IMAGES];
    const size_t count = rt_fitting_cubins(c->request, fitting);
    if (count == 0)
        note_that_no_cubin_fits(c);
    rt_buffer cubin = {0};
    for (size_t i = 0; i < count && !is_over(c); i++) {
        const int oldest_driver = rt_oldest_driver_for_cubin((int)fitting[i]->producer_cuda);
        rt_describe_embedded(new_candidate(c), fitting[i]);
        if (is_due(c, oldest_driver) && unpack(c, fitting[i]->blob, &cubin))
            offer(c, &cubin, RT_STEP_CUBIN, fitting[i]->tier, oldest_driver);
    }
    rt_buffer_free(&cubin);
}

static void find_entries(chooser *c)
{
    const rt_cache *cache = c->request->cache;
    c->entries = rt_cache_find(cache, &c->request->module->record, c->request->sm);
    if (cache->unusable) {
        rt_pass_over(c->choice, "cache", cache->unusable);
    } else if (c->entries.count == 0) {
        rt_appendf(new_candidate(c), "cache %s", cache->folder);
        pass_over(c, "no entry for this module and GPU");
    }
}

static void try_entries(chooser *c, rt_tier tier)
{
    rt_buffer cubin = {0};
    for (size_t i = 0; i < c->entries.count && !is_over(c); i++) {
        const rt_entry *entry = &c->entries.items[i];
        const int oldest_driver = rt_oldest_driver_for_cubin((int)entry->id.producer_cuda);
        rt_describe_entry(new_candidate(c), entry);
        if (!rt_same_tier(entry->id.tier, tier) || !is_due(c, oldest_driver))
            continue;
        rt_entry_state state;
        const int error = rt_cache_read(entry, &cubin, &state);
        if (error)
            pass_over(c, strerror(error));
        else if (state != RT_ENTRY_SOUND)
            pass_over(c, state == RT_ENTRY_NEWER ? "it has a newer format" : "it is damaged");
        else if (offer(c, &cubin, RT_STEP_CACHE, tier, oldest_driver) && !c->request->read_only)
            rt_cache_mark_used(entry);
    }
    rt_buffer_free(&cubin);
}

static bool compile(chooser *c, const rt_nvrtc *nvrtc, rt_image_kind kind, int sm, rt_tier tier,
                    rt_buffer *image)
{
    const rt_module_record *module = &c->request->module->record;
    if (!c->source.data && !unpack(c, module->source, &c->source))
        return false;
    rt_buffer why = {0};
    const bool made = rt_nvrtc_compile(nvrtc, (rt_source){&c->source, module->options}, kind, sm,
                                       tier, image, &why);
    if (!made)
        pass_over(c, rt_text(&why));
    rt_buffer_free(&why);
    return made;
}

static void try_nvrtc_cubin(chooser *c, const rt_nvrtc *nvrtc, rt_tier tier)
{
    const int sm = c->request->sm;
    rt_describe_compile(new_candidate(c), nvrtc, RT_CUBIN, sm, tier);
    rt_buffer cubin = {0};
    if (!rt_nvrtc_makes_cubin(nvrtc, sm))
        pass_over(c, "this NVRTC makes no cubins for the GPU");
    else if (!rt_nvrtc_has_tier(nvrtc, tier))
        pass_over(c, "this NVRTC is too old for the tier");
    else if (is_due(c, rt_oldest_driver_for_cubin(nvrtc->cuda)) &&
             compile(c, nvrtc, RT_CUBIN, sm, tier, &cubin))
        offer_and_store(c, &cubin, RT_STEP_NVRTC, tier, RT_BY_NVRTC, nvrtc->cuda);
    rt_buffer_free(&cubin);
}

static void try_nvrtc_ptx(chooser *c, const rt_nvrtc *nvrtc, rt_tier tier)
{
    const int target = rt_nvrtc_ptx_target(nvrtc, tier);
    if (!target || target > c->request->sm || c->jit_is_off)
        return;
    rt_describe_compile(new_candidate(c), nvrtc, RT_PTX, target, tier);
    const int label = rt_isa_label(tier, target);
    rt_buffer ptx = {0};
    if (is_due(c, label ? rt_cuda_of_isa(label) : nvrtc->cuda) &&
        compile(c, nvrtc, RT_PTX, target, tier, &ptx))
        offer_ptx(c, &ptx, RT_STEP_NVRTC, tier);
    rt_buffer_free(&ptx);
}

static void try_each_nvrtc(chooser *c, rt_tier tier,
                           void (*attempt)(chooser *, const rt_nvrtc *, rt_tier))
{
    if (c->request->module->record.source.size == 0)
        return;
    const rt_nvrtc *nvrtc;
    for (int i = 0; !is_over(c) && (nvrtc = rt_nvrtc_at(&c->nvrtcs, i)); i++)
        attempt(c, nvrtc, tier);
    if (c->nvrtcs.problems.size > 0)
        rt_pass_over(c->choice, "NVRTC", rt_text(&c->nvrtcs.problems));
    else if (c->nvrtcs.has_places && c->nvrtcs.found_count == 0)
        rt_pass_over(c->choice, "NVRTC", "none was found");
}

/* A stored bundle may hold lowered PTX that still has its compiler's hints. */
static bool unpack_ptx(chooser *c, const rt_image_record *image, rt_buffer *ptx)
{
    if (!unpack(c, image->blob, ptx))
        return false;
    if ((int)image->isa < rt_isa_of_cuda((int)image->producer_cuda))
        rt_ptx_drop_hints(ptx);
    return true;
}

static void try_embedded_ptx(chooser *c, rt_tier tier)
{
    const rt_module *module = c->request->module;
    rt_buffer ptx = {0};
    for (size_t i = 0; i < module->record.image_count && !is_over(c); i++) {
        const rt_image_record *image = &module->images[i];
        if (image->kind != RT_PTX || !rt_same_tier(image->tier, tier))
            continue;
        rt_describe_embedded(new_candidate(c), image);
        if (image->sm > c->request->sm)
            pass_over(c, "it is for newer GPUs");
        else if (c->jit_is_off)
            pass_over(c, "the driver compiles no PTX here");
        else if (is_due(c, rt_cuda_of_isa((int)image->isa)) && unpack_ptx(c, image, &ptx))
            offer_ptx(c, &ptx, RT_STEP_PTX, tier);
    }
    rt_buffer_free(&ptx);
}

static void run_round(chooser *c)
{
    const rt_module_record *module = &c->request->module->record;
    const bool *allows = c->request->settings.allows;
    if (allows[RT_STEP_CUBIN])
        try_embedded_cubins(c);
    if (allows[RT_STEP_CACHE] && !is_over(c) && !c->second_round)
        find_entries(c);
    for (size_t i = module->tier_count; i-- > 0 && !is_over(c);) {
        const rt_tier tier = module->tiers[i];
        if (!rt_tier_is_allowed(c->request, tier))
            continue;
        try_entries(c, tier);
        if (allows[RT_STEP_NVRTC])
            try_each_nvrtc(c, tier, try_nvrtc_cubin);
        if (allows[RT_STEP_PTX])
            try_embedded_ptx(c, tier);
        if (allows[RT_STEP_NVRTC])
            try_each_nvrtc(c, tier, try_nvrtc_ptx);
    }
}

static void append_advice(const chooser *c, rt_buffer *text)
{
    const rt_request *request = c->request;
    const int least_sm = request->module->record.tiers[0].sm;
    if (rt_unmet_need(request)) {
        rt_appendf(text, "The module needs a GPU of sm_%d %s.", least_sm, rt_unmet_need(request));
        return;
    }
    if (request->module->record.source.size == 0) {
        rt_appendf(text, "The module has no source: give it an image for this GPU and driver.");
        return;
    }
    if (request->settings.max_tier < least_sm)
        rt_appendf(text, "Raise RTDET_MAX_TIER to %d. ", least_sm);
    if (c->jit_is_off)
        rt_appendf(text, "The driver's PTX compiler is off or missing: unset CUDA_DISABLE_PTX_JIT, "
                         "and in a container mount libnvidia-ptxjitcompiler. ");
    if (!request->settings.allows[RT_STEP_NVRTC] || !request->settings.allows[RT_STEP_PTX])
        rt_appendf(text, "Allow more sources in RTDET_IMAGES, or fill the cache");
    else
        rt_appendf(text,
                   "Install an NVRTC of CUDA %d that knows sm_%d (RTDET_NVRTC can name it), "
                   "upgrade the driver, or fill the cache",
                   rt_cu.cuda / 1000, request->sm);
    rt_appendf(text, " with `rtdet-cache warm --arch %d --driver %d.%d`.", request->sm,
               RT_CUDA_PARTS(rt_cu.cuda));
}

static rtdet_status fail_with_no_image(const chooser *c)
{
    rt_buffer advice = {0};
    append_advice(c, &advice);
    rt_set_error(
        "no image of %s runs on this GPU (sm_%d, with a driver for CUDA %d.%d).\n%.7000s%s",
        c->request->module->record.name, c->request->sm, RT_CUDA_PARTS(rt_cu.cuda),
        rt_text(&c->choice->passed_over), rt_text(&advice));
    rt_buffer_free(&advice);
    return RTDET_ERROR_NO_IMAGE;
}

rtdet_status rt_choose(const rt_request *request, rt_choice *choice)
{
    chooser c = {.request = request, .choice = choice};
    for (int step = 0; step < RT_STEPS; step++)
        if (!request->settings.allows[step])
            rt_pass_over(choice, rt_step_names[step], "not among the allowed sources");

    /* Loading is no stream operation, but a capture in global mode would count it as unsafe. */
    int capture_mode = RT_CU_CAPTURE_MODE_RELAXED;
    const bool relaxed =
        rt_cu.exchange_capture_mode && rt_cu.exchange_capture_mode(&capture_mode) == RT_CU_SUCCESS;
    run_round(&c);
    c.second_round = true;
    if (!is_over(&c))
        run_round(&c);
    if (relaxed)
        rt_cu.exchange_capture_mode(&capture_mode);

    const rtdet_status status = is_over(&c) ? c.fatal : fail_with_no_image(&c);
    rt_entries_free(&c.entries);
    rt_nvrtc_search_free(&c.nvrtcs);
    rt_buffer_free(&c.source);
    rt_buffer_free(&c.name);
    return status;
}

void rt_choice_free(rt_choice *choice)
{
    rt_buffer_free(&choice->description);
    rt_buffer_free(&choice->passed_over);
    rt_buffer_free(&choice->why_unstored);
}
