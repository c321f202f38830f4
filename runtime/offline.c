#include "runtime/offline.h"

#include "runtime/nvrtc_search.h"

static bool serves(int producer_cuda, int driver)
{
    return driver == 0 || rt_oldest_driver_for_cubin(producer_cuda) <= driver;
}

static void settle(rt_choice *choice, rt_step step, rt_tier tier, int producer_cuda)
{
    choice->found = true;
    choice->step = step;
    choice->tier = tier;
    choice->oldest_driver = rt_oldest_driver_for_cubin(producer_cuda);
}

static void find_embedded(const rt_request *request, int driver, rt_choice *choice)
{
    const rt_image_record *fitting[RT_MAX_MODULE_IMAGES];
    const size_t count = rt_fitting_cubins(request, fitting);
    for (size_t i = 0; i < count && !choice->found; i++) {
        if (!serves((int)fitting[i]->producer_cuda, driver))
            continue;
        settle(choice, RT_STEP_CUBIN, fitting[i]->tier, (int)fitting[i]->producer_cuda);
        rt_describe_embedded(&choice->description, fitting[i]);
    }
}

static void find_entry(const rt_request *request, rt_tier tier, int driver, rt_choice *choice)
{
    rt_entries entries = rt_cache_find(request->cache, &request->module->record, request->sm);
    const rt_entry *widest = NULL;
    rt_buffer cubin = {0};
    for (size_t i = 0; i < entries.count; i++) {
        const rt_entry *entry = &entries.items[i];
        rt_entry_state state;
        if (rt_same_tier(entry->id.tier, tier) && serves((int)entry->id.producer_cuda, driver) &&
            (!widest || entry->id.producer_cuda < widest->id.producer_cuda) &&
            rt_cache_read(entry, &cubin, &state) == 0 && state == RT_ENTRY_SOUND)
            widest = entry;
    }
    if (widest) {
        settle(choice, RT_STEP_CACHE, tier, (int)widest->id.producer_cuda);
        rt_describe_entry(&choice->description, widest);
        if (!request->read_only)
            rt_cache_mark_used(widest);
    }
    rt_buffer_free(&cubin);
    rt_entries_free(&entries);
}

static void compile_with(const rt_nvrtc *nvrtc, const rt_request *request, rt_tier tier, int driver,
                         rt_choice *choice)
{
    const rt_module_record *module = &request->module->record;
    rt_buffer name = {0}, source = {0}, cubin = {0}, why = {0};
    rt_describe_compile(&name, nvrtc, RT_CUBIN, request->sm, tier);
    if (!rt_nvrtc_makes_cubin(nvrtc, request->sm) || !rt_nvrtc_has_tier(nvrtc, tier))
        rt_appendf(&why, "this NVRTC cannot");
    else if (!serves(nvrtc->cuda, driver))
        rt_appendf(&why, "its cubins are too new for that driver");
    else if (module->source.size == 0 ||
             !rt_bundle_unpack(request->module->bundle, module->source, &source))
        rt_appendf(&why, "the bundle has no sound source");
    else if (rt_nvrtc_compile(nvrtc, (rt_source){&source, module->options}, RT_CUBIN, request->sm,
                              tier, &cubin, &why))
        settle(choice, RT_STEP_NVRTC, tier, nvrtc->cuda);

    if (choice->found) {
        const rt_entry_id id = rt_entry_id_of(module, request->sm, tier, RT_BY_NVRTC, nvrtc->cuda);
        if (!request->read_only)
            rt_cache_store(request->cache, &id, &cubin, &choice->why_unstored);
        rt_appendf(&choice->description, "%s", rt_text(&name));
    } else {
        rt_pass_over(choice, rt_text(&name), rt_text(&why));
    }
    rt_buffer_free(&name);
    rt_buffer_free(&source);
    rt_buffer_free(&cubin);
    rt_buffer_free(&why);
}

/* The oldest NVRTC comes first, because its cubins load on the most drivers. */
static void compile_with_any(rt_nvrtc_search *search, const rt_request *request, rt_tier tier,
                             int driver, rt_choice *choice)
{
    const rt_nvrtc *by_age[RT_MAX_NVRTCS];
    int count = 0;
    for (const rt_nvrtc *nvrtc; (nvrtc = rt_nvrtc_at(search, count)); count++) {
        int at = count;
        for (; at > 0 && by_age[at - 1]->cuda > nvrtc->cuda; at--)
            by_age[at] = by_age[at - 1];
        by_age[at] = nvrtc;
    }
    for (int i = 0; i < count && !choice->found; i++)
        compile_with(by_age[i], request, tier, driver, choice);
    if (search->problems.size > 0 || count == 0)
        rt_pass_over(choice, "NVRTC",
                     search->problems.size > 0 ? rt_text(&search->problems) : "none was found");
}

rtdet_status rt_provide_offline(const rt_request *request, int driver, rt_choice *choice)
{
    const rt_module_record *module = &request->module->record;
    const bool *allows = request->settings.allows;
    if (rt_unmet_need(request))
        return rt_fail(RTDET_ERROR_NO_IMAGE, "%s needs a GPU of sm_%d %s, not sm_%d", module->name,
                       module->tiers[0].sm, rt_unmet_need(request), request->sm);
    if (allows[RT_STEP_CUBIN])
        find_embedded(request, driver, choice);
    rt_nvrtc_search search = {0};
    for (size_t i = module->tier_count; i-- > 0 && !choice->found;) {
        if (!rt_tier_is_allowed(request, module->tiers[i]))
            continue;
        if (allows[RT_STEP_CACHE])
            find_entry(request, module->tiers[i], driver, choice);
        if (allows[RT_STEP_NVRTC] && !choice->found)
            compile_with_any(&search, request, module->tiers[i], driver, choice);
    }
    rt_nvrtc_search_free(&search);
    if (choice->found)
        return RTDET_OK;
    return rt_fail(RTDET_ERROR_NO_IMAGE,
                   "no cubin of %s for sm_%d can be made here.\n%.7000sInstall an NVRTC that knows "
                   "sm_%d%s (RTDET_NVRTC can name it), or warm on a machine with that GPU.",
                   module->name, request->sm, rt_text(&choice->passed_over), request->sm,
                   driver ? " and is of the driver's major version or older" : "");
}
