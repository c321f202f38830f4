/* rtdet-cache doctor: the machine, and what rtdet would do on it. */
#include <stdio.h>
#include <string.h>

#include "rtdet/cache.h"
#include "runtime/driver.h"
#include "runtime/nvrtc_search.h"
#include "runtime/settings.h"
#include "tools/cache/commands.h"
#include "tools/cache/doctor.h"
#include "tools/cache/output.h"

#define SAMPLE_MODULE "nms_f32"

static void examine_driver(void)
{
    int count;
    const char *problem = rt_gpu_count(&count) ? rt_last_error() : count ? NULL : "it sees no GPU";
    json_open("driver", '{');
    json_cuda_version("cuda", rt_cu.cuda);
    json_string("path", rt_cu.path);
    json_string("error", problem);
    json_close('}');
    if (problem)
        say("Driver: %s\n", problem);
    else
        say("Driver: for CUDA %d.%d (%s)\n", RT_CUDA_PARTS(rt_cu.cuda), rt_cu.path);
}

static void examine_nvrtc(void)
{
    rt_nvrtc_search search = {0};
    json_open("nvrtc", '[');
    const rt_nvrtc *nvrtc;
    for (int i = 0; (nvrtc = rt_nvrtc_at(&search, i)); i++) {
        json_open(NULL, '{');
        json_cuda_version("cuda", nvrtc->cuda);
        json_string("path", nvrtc->path);
        json_close('}');
        say("NVRTC: %d.%d (%s)\n", RT_CUDA_PARTS(nvrtc->cuda), nvrtc->path);
    }
    json_close(']');
    say_indented("NVRTC: cannot use ", rt_text(&search.problems));
    if (search.found_count == 0)
        say("NVRTC: none found. It is optional: the driver can compile the embedded PTX.\n");
    rt_nvrtc_search_free(&search);
}

static void warn(const char *subject, const char *warning)
{
    rt_buffer text = {0};
    rt_appendf(&text, "%s: %s", subject, warning);
    json_string(NULL, rt_text(&text));
    say("  warning: %s\n", rt_text(&text));
    rt_buffer_free(&text);
}

static void warn_if_open_to_all(const char *folder)
{
    rt_file_info info;
    if (rt_file_stat(folder, &info) == 0 && info.anyone_may_write)
        warn(folder, "anyone may write to it, and its entries are code that runs. That is safe "
                     "only if no one else can reach it, as in a container.");
}

static void examine_cache(const rt_cache *cache)
{
    rt_entries entries = rt_cache_find(cache, NULL, 0);
    json_open("cache", '{');
    json_string("dir", cache->unusable ? NULL : cache->folder);
    json_number("entries", (int64_t)entries.count);
    say("Cache: %s%s%s, %s\n", cache->unusable ? "none to write to" : cache->folder,
        cache->read_only ? " and, read-only, " : "", cache->read_only ? cache->read_only : "",
        counted((int64_t)entries.count, "entry", "entries").text);
    rt_entries_free(&entries);

    json_open("warnings", '[');
    if (cache->unusable) {
        warn("each process will compile for itself", cache->unusable);
    } else {
        warn_if_open_to_all(cache->folder);
        if (!rt_folder_is_writable(cache->folder))
            warn(cache->folder, "this user cannot write to it, so what is compiled is not kept.");
    }
    char folder[RT_PATH_MAX];
    for (const char *rest = cache->read_only; rt_next_read_only_folder(&rest, folder);)
        warn_if_open_to_all(folder);
    if (cache->bad_path[0] && cache->unusable != cache->bad_path)
        warn("a read-only cache is ignored", cache->bad_path);
    if (cache->bad_cap)
        warn("RTDET_CACHE_SIZE", "it is not a size, such as 500M, and is ignored.");
    json_close(']');
    json_close('}');
}

static void say_settings(void)
{
    static const char *const names[] = {"RTDET_IMAGES",         "RTDET_MAX_TIER",
                                        "RTDET_NVRTC",          "RTDET_FLOAT32_PRODUCTS",
                                        "CUDA_VISIBLE_DEVICES", "CUDA_DISABLE_PTX_JIT"};
    for (size_t i = 0; i < RT_COUNT(names); i++)
        if (rt_getenv(names[i]))
            say("Setting: %s=%s\n", names[i], rt_getenv(names[i]));
}

static void describe_image(const rtdet_warm_report *report)
{
    json_number("arch", report->arch);
    json_string("source", report->source);
    json_string("image", report->source ? report->description : NULL);
    json_string("passed_over", report->passed_over);
    if (!report->source)
        return;
    say("  " SAMPLE_MODULE " would use: %s\n", report->description);
    if (*report->passed_over)
        say("  passed over:\n");
    say_indented("  ", report->passed_over);
}

static void examine_gpu(const rtdet_warm_report *report, void *all_ran)
{
    rt_gpu gpu = {0};
    rt_gpu_describe(report->device_id, &gpu);
    json_open(NULL, '{');
    json_number("gpu", report->device_id);
    json_string("name", gpu.name);
    say("\nGPU %d: %s (sm_%d)\n", report->device_id, gpu.name, report->arch);
    describe_image(report);

    rt_buffer why = {0};
    if (report->status)
        rt_appendf(&why, "%s", report->description);
    const bool ran = !report->status && run_small_kernel(report->device_id, &why);
    json_string("error", ran ? NULL : rt_text(&why));
    json_close('}');
    say(ran ? "  A small kernel ran, and gave the right result.\n" : "  rtdet cannot run here:\n");
    say_indented("    ", rt_text(&why));
    rt_buffer_free(&why);
    *(bool *)all_ran &= ran;
}

static void examine_absent_gpu(const rtdet_warm_report *report, void *all_served)
{
    const bool is_too_old = report->arch < RT_FLOOR_SM;
    json_open(NULL, '{');
    json_number("gpu", -1);
    json_string("name", NULL);
    say("\nsm_%d (not tried on a GPU)\n", report->arch);
    describe_image(report);
    json_string("error", is_too_old ? "rtdet needs sm_50 or newer" : NULL);
    json_close('}');
    if (is_too_old)
        say("  rtdet needs sm_%d or newer.\n", RT_FLOOR_SM);
    else if (!report->source)
        say("  " SAMPLE_MODULE " would be compiled at first use, by NVRTC or by the driver.\n");
    *(bool *)all_served &= !is_too_old;
}

static bool examine_images(const arguments *given)
{
    const bool are_absent = given->archs.data != NULL;
    bool good = true;
    const rtdet_warm_options options = {.struct_size = sizeof options,
                                        .cache_dir = given->cache_dir,
                                        .operators = SAMPLE_MODULE,
                                        .archs = given->archs.data,
                                        .flags = RTDET_WARM_DRY_RUN |
                                                 (are_absent ? RTDET_WARM_CHECK : 0u),
                                        .report = are_absent ? examine_absent_gpu : examine_gpu,
                                        .user_data = &good};
    const rtdet_status status = rtdet_warm(&options);
    /* For an absent GPU, a check that finds no cubin is no fault. */
    if (good && status && !(are_absent && status == RTDET_ERROR_CACHE))
        return complain(false, "%s", rtdet_last_error());
    return good;
}

/* Call it once the driver has been examined, which has shown its faults. */
static machine machine_in_question(const arguments *given)
{
    machine gpus = {.driver = given->archs.data ? 0 : rt_cu.cuda};
    if (given->archs.data)
        rt_archs_read(given->archs.data, &gpus.archs);
    else
        rt_archs_add_present(&gpus.archs);
    return gpus;
}

int doctor_command(const arguments *given, const rt_cache *cache)
{
    /* The small kernel goes through the operator's own first use, which reads the variable. */
    if (given->cache_dir)
        rt_setenv("RTDET_CACHE_DIR", given->cache_dir);
    json_string("version", rtdet_version());
    say("rtdet %s\n", rtdet_version());
    examine_driver();
    const machine gpus = machine_in_question(given);
    examine_nvrtc();
    examine_cache(cache);
    say_settings();

    json_open("gpus", '[');
    bool good = gpus.archs.count > 0 && examine_images(given);
    json_close(']');
    if (gpus.archs.count == 0)
        say("\nNo GPU can be used here. To ask about one that is elsewhere, pass --arch.\n");

    json_open("files", '[');
    char path[RT_PATH_MAX];
    for (int i = 0; i < given->file_count; i++) {
        const char *typed = given->files[i];
        good &= examine_path(rt_path_as_meant(path, typed) ? typed : path, &gpus);
    }
    json_close(']');
    json_string("text", everything_said());
    return good ? DONE : FAULT;
}
