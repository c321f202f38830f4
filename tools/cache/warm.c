/* rtdet-cache warm */
#include <stdio.h>
#include <string.h>

#include "rtdet/cache.h"
#include "tools/cache/commands.h"
#include "tools/cache/output.h"

enum { MAX_TARGETS = 256 };

typedef struct tally {
    int device_id, arch;
    int embedded, cached, compiled, failed;
    int oldest_driver;
    rt_buffer first_error;
} tally;

typedef struct tallies {
    tally of[MAX_TARGETS];
    int count;
} tallies;

static tally *tally_for(tallies *all, const rtdet_warm_report *report)
{
    for (int i = 0; i < all->count; i++)
        if (all->of[i].device_id == report->device_id && all->of[i].arch == report->arch)
            return &all->of[i];
    all->of[all->count] = (tally){.device_id = report->device_id, .arch = report->arch};
    return &all->of[all->count++];
}

static void note(const rtdet_warm_report *report, void *all)
{
    tally *target = tally_for(all, report);
    if (report->status && target->failed++ == 0)
        rt_appendf(&target->first_error, "%s", report->description);
    if (!report->status) {
        const bool embedded = strcmp(report->source, "cubin") == 0;
        const bool cached = strcmp(report->source, "cache") == 0;
        target->embedded += embedded;
        target->cached += cached;
        target->compiled += !embedded && !cached;
        if (report->oldest_driver > target->oldest_driver)
            target->oldest_driver = report->oldest_driver;
    }
    json_open(NULL, '{');
    json_string("module", report->module);
    json_number("arch", report->arch);
    json_number("gpu", report->device_id);
    json_bool("ok", !report->status);
    json_string("source", report->source);
    json_number("tier", report->tier);
    json_cuda_version("oldest_driver", report->oldest_driver);
    json_string("description", report->description);
    json_close('}');
    show_progress(report->done, report->total, report->module);
}

static void say_tally(const tally *target, bool check)
{
    if (target->device_id >= 0)
        say("GPU %d (sm_%d): ", target->device_id, target->arch);
    else
        say("sm_%d: ", target->arch);
    say("%d covered by embedded cubins, %d already cached", target->embedded, target->cached);
    if (!check)
        say(", %d compiled", target->compiled);
    if (target->failed)
        say(", %d %s", target->failed, check ? "missing" : "failed");
    else if (target->device_id < 0)
        say("; serves drivers for CUDA %d.%d and later", RT_CUDA_PARTS(target->oldest_driver));
    say("\n");
}

static int warm(const arguments *given, const rt_cache *cache, const rtdet_bundle *bundle)
{
    static tallies all;
    const rtdet_warm_options options = {.struct_size = sizeof options,
                                        .bundle = bundle,
                                        .cache_dir = given->cache_dir,
                                        .operators = given->operators.data,
                                        .archs = given->archs.data,
                                        .driver = given->driver,
                                        .flags = (given->force ? RTDET_WARM_FORCE : 0u) |
                                                 (given->check ? RTDET_WARM_CHECK : 0u),
                                        .report = note,
                                        .user_data = &all};
    json_string("cache_dir", cache->unusable ? NULL : cache->folder);
    json_open("modules", '[');
    const rtdet_status status = rtdet_warm(&options);
    json_close(']');

    bool explained = false;
    for (int i = 0; i < all.count; i++)
        say_tally(&all.of[i], given->check);
    if (all.count > 0 && !cache->unusable)
        say("cache: %s\n", cache->folder);
    for (int i = 0; i < all.count; i++)
        if (all.of[i].failed)
            explained = complain(true, "%s%s", rt_text(&all.of[i].first_error),
                                 given->check ? "; run warm without --check" : "");
    if (status && !explained)
        complain(FAULT, "%s%s", rtdet_last_error(),
                 status == RTDET_ERROR_NO_DRIVER ? "\nTo warm without a GPU, pass --arch." : "");
    return !status ? DONE : status == RTDET_ERROR_ARGUMENT ? WRONG_USAGE : FAULT;
}

int warm_command(const arguments *given, const rt_cache *cache)
{
    if (given->driver && !given->archs.data)
        return complain(WRONG_USAGE, "--driver needs --arch: the GPUs present have their driver");
    if (!given->bundle)
        return warm(given, cache, NULL);
    char path[RT_PATH_MAX];
    const char *why = rt_path_as_meant(path, given->bundle);
    if (why)
        return complain(WRONG_USAGE, "--bundle has %s, but %s", given->bundle, why);
    rt_buffer bytes = {0};
    rtdet_bundle *bundle = NULL;
    const int error = rt_buffer_read(&bytes, path, RT_MAX_BUNDLE_SIZE);
    int status;
    if (error)
        status = complain(FAULT, "cannot read %s: %s", given->bundle, strerror(error));
    else if (rtdet_bundle_open(bytes.data, bytes.size, &bundle))
        status = complain(FAULT, "%s: %s", given->bundle, rtdet_last_error());
    else
        status = warm(given, cache, bundle);
    rtdet_bundle_close(bundle);
    rt_buffer_free(&bytes);
    return status;
}
