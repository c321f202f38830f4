/* Compiles one module into a bundle of its own, so that a change rebuilds only what it touches. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "embed/commands.h"
#include "embed/output.h"
#include "embed/plan.h"
#include "embed/sources.h"
#include "embed/store.h"
#include "runtime/bundle.h"
#include "runtime/bundle_writer.h"
#include "runtime/ptx.h"
#include "runtime/settings.h"

typedef struct job {
    rt_module_record module;
    compilers nvrtcs;
    rt_buffer include_folders;
    int cubins[RT_MAX_MODULE_IMAGES - RT_MAX_TIERS];
    size_t cubin_count;
    int zstd_level;
    const char *store; /* may be NULL */
    sources source;
    rt_bundle_writer writer;
} job;

static bool set_name(char *name, const char *value)
{
    return rt_is_name(value) && snprintf(name, RT_NAME_SIZE, "%s", value) > 0;
}

static bool add_option(rt_module_record *module, const char *option)
{
    const size_t used = strlen(module->options), room = RT_OPTIONS_SIZE - used;
    return (size_t)snprintf(module->options + used, room, "%s\n", option) < room;
}

static bool add_tier(rt_module_record *module, const char *value)
{
    char sm[16] = "", isa[16] = "";
    rt_next_item(&value, ":", sm, sizeof sm);
    rt_next_item(&value, ":", isa, sizeof isa);
    /* An ISA is written as an architecture is: 7.0 or 70. */
    rt_tier tier = {(uint16_t)rt_parse_arch(sm), (uint16_t)rt_parse_arch(isa)};
    const bool is_exact = strpbrk(sm + strcspn(sm, "0123456789"), "aA") != NULL;
    if (tier.sm < (is_exact ? RT_FIRST_EXACT_SM : RT_FLOOR_SM) ||
        tier.isa < (is_exact ? RT_FIRST_EXACT_ISA : RT_FLOOR_ISA))
        return false;
    tier.isa |= is_exact ? RT_EXACT_TIER : 0;
    const uint32_t count = module->tier_count;
    if (count == RT_MAX_TIERS ||
        (count > 0 && rt_tier_rank(tier) <= rt_tier_rank(module->tiers[count - 1])))
        return false;
    module->tiers[module->tier_count++] = tier;
    return true;
}

static bool add_cubin(job *work, const char *value)
{
    const int sm = rt_parse_arch(value);
    if (!sm || work->cubin_count == RT_COUNT(work->cubins))
        return false;
    work->cubins[work->cubin_count++] = sm;
    return true;
}

static bool read_argument(job *work, const char *argument)
{
    char key[16];
    const char *value = argument;
    if (!rt_next_item(&value, "=", key, sizeof key) || *value != '=')
        return false;
    value++;
    if (strcmp(key, "name") == 0)
        return set_name(work->module.name, value);
    if (strcmp(key, "group") == 0)
        return set_name(work->module.group, value);
    if (strcmp(key, "nvrtc") == 0)
        return compilers_add(&work->nvrtcs, value);
    if (strcmp(key, "option") == 0)
        return add_option(&work->module, value);
    if (strcmp(key, "tier") == 0)
        return add_tier(&work->module, value);
    if (strcmp(key, "cubin") == 0)
        return add_cubin(work, value);
    if (strcmp(key, "include") == 0)
        rt_appendf(&work->include_folders, "%s\n", value);
    else if (strcmp(key, "store") == 0)
        work->store = value;
    else if (strcmp(key, "level") == 0)
        work->zstd_level = (int)strtol(value, NULL, 10);
    else
        return false;
    return true;
}

static bool add_image(job *work, rt_image_kind kind, image_plan plan)
{
    rt_buffer image = {0}, why = {0};
    const bool made =
        rt_nvrtc_compile(plan.nvrtc, (rt_source){&work->source.files, work->module.options}, kind,
                         plan.sm, plan.tier, &image, &why);
    if (made) {
        const rt_image_record record = {.kind = (uint16_t)kind,
                                        .sm = (uint16_t)plan.sm,
                                        .tier = plan.tier,
                                        .producer_cuda = (uint32_t)plan.nvrtc->cuda,
                                        .isa = kind == RT_PTX ? (uint32_t)rt_ptx_relabel(&image, 0)
                                                              : 0};
        rt_writer_add_image(&work->writer, &record, &image);
    } else {
        fprintf(stderr, "%s, tier %d, sm_%d, NVRTC %d.%d: %s\n", work->module.name, plan.tier.sm,
                plan.sm, RT_CUDA_PARTS(plan.nvrtc->cuda), rt_text(&why));
    }
    rt_buffer_free(&image);
    rt_buffer_free(&why);
    return made;
}

/* A tier or target that no NVRTC of the build can make is left to the NVRTC found at run time. */
static bool add_images(job *work)
{
    const rt_module_record *module = &work->module;
    for (size_t i = 0; i < module->tier_count; i++) {
        const image_plan plan = plan_ptx(&work->nvrtcs, module->tiers[i]);
        if (plan.nvrtc && !add_image(work, RT_PTX, plan))
            return false;
    }
    for (size_t i = 0; i < work->cubin_count; i++) {
        const image_plan plan =
            plan_cubin(&work->nvrtcs, work->cubins[i], module->tiers, module->tier_count);
        if (plan.nvrtc && !add_image(work, RT_CUBIN, plan))
            return false;
    }
    return true;
}

static bool compile_module(job *work, rt_buffer *bundle)
{
    rt_writer_add_module(&work->writer, &work->module, &work->source.files);
    return add_images(work) && rt_writer_finish(&work->writer, work->zstd_level, bundle);
}

static void write_recipe(const job *work, rt_buffer *recipe)
{
    rt_append(recipe, &work->module, sizeof work->module);
    rt_appendf(recipe, "level %d", work->zstd_level);
    for (size_t i = 0; i < work->cubin_count; i++)
        rt_appendf(recipe, " cubin %d", work->cubins[i]);
    for (int i = 0; i < work->nvrtcs.count; i++) {
        /* NVRTC does not tell its patch level, but its size does. */
        rt_file_info file = {0};
        rt_file_stat(work->nvrtcs.all[i].path, &file);
        rt_appendf(recipe, " nvrtc %d %zu", work->nvrtcs.all[i].cuda, (size_t)file.size);
    }
}

static bool fetch_or_compile(job *work, rt_buffer *bundle)
{
    if (!work->store)
        return compile_module(work, bundle);
    rt_buffer recipe = {0};
    write_recipe(work, &recipe);
    const bool is_stored = store_fetch(work->store, &recipe, bundle);
    const bool is_new = !is_stored && compile_module(work, bundle);
    if (is_new)
        store_keep(work->store, &recipe, bundle);
    rt_buffer_free(&recipe);
    return is_stored || is_new;
}

static void append_make_path(rt_buffer *rule, const char *path)
{
    for (; *path; path++)
        rt_appendf(rule, "%s%c",
                   *path == ' ' || *path == '#' ? "\\"
                   : *path == '$'               ? "$"
                                                : "",
                   *path);
}

static bool write_depfile(const char *path, const char *output, const rt_buffer *inputs)
{
    rt_buffer rule = {0};
    append_make_path(&rule, output);
    rt_appendf(&rule, ":");
    for (size_t at = 0; at < inputs->size; at += strlen(inputs->data + at) + 1) {
        rt_appendf(&rule, " ");
        append_make_path(&rule, inputs->data + at);
    }
    rt_appendf(&rule, "\n");
    const bool written = write_output(path, &rule);
    rt_buffer_free(&rule);
    return written;
}

bool compile_command(int argc, char **argv)
{
    static job work;
    const char *output = argv[0], *depfile = argv[1], *source = argv[2];
    for (int i = 3; i < argc; i++) {
        if (!read_argument(&work, argv[i])) {
            fprintf(stderr, "%s: cannot use \"%s\"\n", source, argv[i]);
            return false;
        }
    }
    rt_module_record *module = &work.module;
    if (!module->name[0] || !module->group[0] || module->tier_count == 0 || !work.nvrtcs.count) {
        fprintf(stderr, "%s: a module needs a name, a group, a tier and an NVRTC\n", source);
        return false;
    }
    if (!sources_gather(&work.source, source, rt_text(&work.include_folders)) ||
        !rt_module_key(&work.source.files, module->options, &module->key))
        return false;

    rt_buffer bundle = {0};
    const bool done = fetch_or_compile(&work, &bundle) &&
                      write_depfile(depfile, output, &work.source.paths) &&
                      write_output(output, &bundle);
    rt_buffer_free(&bundle);
    sources_free(&work.source);
    return done;
}
