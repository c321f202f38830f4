#include "runtime/nvrtc.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/ptx.h"
#include "runtime/symbols.h"

#define SYMBOL(field, symbol, result, parameters) {#symbol, offsetof(rt_nvrtc, field)},
static const rt_symbol required_symbols[] = {RT_NVRTC_REQUIRED(SYMBOL)};
static const rt_symbol optional_symbols[] = {RT_NVRTC_OPTIONAL(SYMBOL)};

enum { MAX_FILES = 256, MAX_OPTIONS = 64 };

/* NVRTC opens its builtins by bare name, which fails unless their folder is on the loader's path
 * or they are loaded already. */
static void open_builtins(const rt_nvrtc *nvrtc)
{
    char folder[RT_PATH_MAX], path[RT_PATH_MAX], name[64];
    snprintf(name, sizeof name, RT_NVRTC_BUILTINS, RT_CUDA_PARTS(nvrtc->cuda));
    if (rt_path_parent(folder, nvrtc->path) && rt_path_join(path, folder, name))
        rt_library_open(path, false);
}

static void read_targets(rt_nvrtc *nvrtc)
{
    int count = 0;
    if (nvrtc->arch_count && nvrtc->archs && nvrtc->arch_count(&count) == 0 &&
        count <= RT_MAX_ARCHS && nvrtc->archs(nvrtc->targets) == 0) {
        nvrtc->target_count = count;
        return;
    }
    /* Before 11.2 it cannot be asked. */
    static const struct {
        int sm, since;
    } early[] = {{50, 9000}, {52, 9000}, {53, 9000},  {60, 9000},  {61, 9000}, {62, 9000},
                 {70, 9000}, {72, 9020}, {75, 10000}, {80, 11000}, {86, 11010}};
    for (size_t i = 0; i < RT_COUNT(early); i++)
        if (nvrtc->cuda >= early[i].since)
            nvrtc->targets[nvrtc->target_count++] = early[i].sm;
}

bool rt_nvrtc_open(const char *name, bool only_if_loaded, rt_nvrtc *nvrtc, rt_buffer *why)
{
    *nvrtc = (rt_nvrtc){.library = rt_library_open(name, only_if_loaded)};
    if (!nvrtc->library) {
        rt_appendf(why, "%s", rt_library_error());
        return false;
    }
    const char *missing =
        rt_bind_symbols(nvrtc->library, nvrtc, required_symbols, RT_COUNT(required_symbols));
    int major = 0, minor = 0;
    if (missing || nvrtc->get_version(&major, &minor) != 0) {
        rt_appendf(why, "%s is not NVRTC: it has no working %s", name,
                   missing ? missing : "nvrtcVersion");
        return false;
    }
    rt_bind_symbols(nvrtc->library, nvrtc, optional_symbols, RT_COUNT(optional_symbols));
    nvrtc->path = rt_library_path(rt_library_symbol(nvrtc->library, "nvrtcVersion"));
    nvrtc->cuda = major * 1000 + minor * 10;
    open_builtins(nvrtc);
    read_targets(nvrtc);
    return true;
}

bool rt_nvrtc_has_tier(const rt_nvrtc *nvrtc, rt_tier tier)
{
    return rt_isa_of_cuda(nvrtc->cuda) >= rt_tier_isa(tier);
}

bool rt_nvrtc_makes_cubin(const rt_nvrtc *nvrtc, int sm)
{
    for (int i = 0; i < nvrtc->target_count; i++)
        if (nvrtc->targets[i] == sm)
            return nvrtc->cubin_size && nvrtc->cubin;
    return false;
}

int rt_nvrtc_ptx_target(const rt_nvrtc *nvrtc, rt_tier tier)
{
    int oldest = 0;
    for (int i = 0; i < nvrtc->target_count; i++)
        if (rt_tier_admits(tier, nvrtc->targets[i]) && (!oldest || nvrtc->targets[i] < oldest))
            oldest = nvrtc->targets[i];
    return rt_nvrtc_has_tier(nvrtc, tier) ? oldest : 0;
}

static int create_program(const rt_nvrtc *nvrtc, const rt_buffer *files, rt_nvrtc_program *program)
{
    const char *names[MAX_FILES] = {""}, *texts[MAX_FILES] = {""};
    int count = 0;
    for (size_t at = 0; at < files->size && count < MAX_FILES; count++) {
        names[count] = files->data + at;
        at += strlen(names[count]) + 1;
        texts[count] = at < files->size ? files->data + at : "";
        at += strlen(texts[count]) + 1;
    }
    return nvrtc->create(program, texts[0], names[0], count > 0 ? count - 1 : 0, texts + 1,
                         names + 1);
}

static int compile_program(const rt_nvrtc *nvrtc, rt_nvrtc_program program, rt_buffer *options)
{
    const char *list[MAX_OPTIONS];
    int count = 0;
    for (char *line = options->data; line && count < MAX_OPTIONS;) {
        char *end = strchr(line, '\n');
        if (end)
            *end++ = '\0';
        if (*line)
            list[count++] = line;
        line = end;
    }
    return nvrtc->compile(program, count, list);
}

/* Appends one of a program's results. Text comes with a final NUL, which is dropped. */
static bool fetch(rt_nvrtc_program program, int (*get_size)(rt_nvrtc_program, size_t *),
                  int (*get)(rt_nvrtc_program, char *), bool is_text, rt_buffer *result)
{
    size_t size = 0;
    char *bytes = get_size(program, &size) == 0 && size > 0 ? rt_extend(result, size) : NULL;
    if (!bytes)
        return false;
    if (get(program, bytes) != 0) {
        *bytes = '\0';
        result->size -= size;
        return false;
    }
    result->size -= is_text;
    return true;
}

bool rt_nvrtc_compile(const rt_nvrtc *nvrtc, rt_source source, rt_image_kind kind, int sm,
                      rt_tier tier, rt_buffer *image, rt_buffer *why)
{
    rt_buffer options = {0};
    rt_appendf(&options, "--gpu-architecture=%s_%d%s\n-DRTDET_TIER=%d\n%s%s",
               kind == RT_CUBIN ? "sm" : "compute", sm, rt_tier_suffix(tier), tier.sm,
               rt_tier_is_exact(tier) ? "-DRTDET_TIER_IS_EXACT=1\n" : "", source.options);
    /* NVRTC's own cache starts the driver, which would spoil a later fork. */
    if (nvrtc->cuda >= 12090)
        rt_appendf(&options, "\n--no-cache");

    rt_nvrtc_program program = NULL;
    int result = create_program(nvrtc, source.files, &program);
    if (result == 0 && !options.failed)
        result = compile_program(nvrtc, program, &options);
    bool made = result == 0 && !options.failed;
    if (made && kind == RT_CUBIN)
        made = fetch(program, nvrtc->cubin_size, nvrtc->cubin, false, image);
    else if (made)
        made = fetch(program, nvrtc->ptx_size, nvrtc->ptx, true, image) &&
               rt_ptx_relabel(image, rt_isa_label(tier, sm));

    if (!made)
        rt_appendf(why, "%s\n", result ? nvrtc->error_text(result) : "it gave no image");
    if (!made && program)
        fetch(program, nvrtc->log_size, nvrtc->log, true, why);
    if (program)
        nvrtc->destroy(&program);
    rt_buffer_free(&options);
    return made;
}
