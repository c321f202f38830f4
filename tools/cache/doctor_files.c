/* rtdet-cache doctor FILE...: which GPUs somebody else's library can serve. */
#include <stdlib.h>
#include <string.h>

#include "runtime/binary_file.h"
#include "tools/cache/doctor.h"
#include "tools/cache/fatbin.h"
#include "tools/cache/output.h"

enum { MAX_KINDS = 128, MAX_DEPTH = 32 };

/* Counts of fat binaries, for one GPU. */
typedef struct service {
    int by_cubin, by_ptx;
    int ptx_too_new, least_isa; /* only PTX fits, and the driver is too old for it */
} service;

typedef struct survey {
    const machine *gpus;
    int fatbins;
    fatbin_image kinds[MAX_KINDS]; /* sorted, each once */
    int kind_counts[MAX_KINDS], kind_count;
    service services[RT_MAX_LISTED_ARCHS];
} survey;

static int compare_kinds(fatbin_image a, fatbin_image b)
{
    if (a.kind != b.kind)
        return (int)a.kind - (int)b.kind;
    return a.sm != b.sm ? a.sm - b.sm : a.suffix != b.suffix ? a.suffix - b.suffix : a.isa - b.isa;
}

static void note_kind(survey *found, fatbin_image image)
{
    int at = 0;
    while (at < found->kind_count && compare_kinds(found->kinds[at], image) < 0)
        at++;
    if (at == found->kind_count || compare_kinds(found->kinds[at], image) != 0) {
        if (found->kind_count == MAX_KINDS)
            return;
        for (int i = found->kind_count++; i > at; i--) {
            found->kinds[i] = found->kinds[i - 1];
            found->kind_counts[i] = found->kind_counts[i - 1];
        }
        found->kinds[at] = image;
        found->kind_counts[at] = 0;
    }
    found->kind_counts[at]++;
}

static void note_service(service *served, const fatbin_image *images, int count, int sm, int driver)
{
    bool has_cubin = false;
    int least_isa = 0;
    for (int i = 0; i < count; i++) {
        if (!fatbin_image_fits(images[i], sm))
            continue;
        has_cubin |= images[i].kind == RT_CUBIN;
        if (images[i].kind == RT_PTX && (!least_isa || images[i].isa < least_isa))
            least_isa = images[i].isa;
    }
    served->by_cubin += has_cubin;
    if (has_cubin || !least_isa)
        return;
    ++*(driver && least_isa > rt_isa_of_cuda(driver) ? &served->ptx_too_new : &served->by_ptx);
    served->least_isa = least_isa > served->least_isa ? least_isa : served->least_isa;
}

static void note_fatbin(const fatbin_image *images, int count, void *data)
{
    survey *found = data;
    found->fatbins++;
    for (int i = 0; i < count; i++)
        note_kind(found, images[i]);
    for (int i = 0; i < found->gpus->archs.count; i++)
        note_service(&found->services[i], images, count, found->gpus->archs.sm[i],
                     found->gpus->driver);
}

static void report_kinds(const survey *found)
{
    json_open("images", '[');
    for (int i = 0; i < found->kind_count; i++) {
        const fatbin_image image = found->kinds[i];
        const bool is_ptx = image.kind == RT_PTX;
        const char suffix[] = {image.suffix, '\0'};
        json_open(NULL, '{');
        json_string("kind", is_ptx ? "ptx" : "cubin");
        json_number("arch", image.sm);
        json_string("suffix", suffix);
        json_number("count", found->kind_counts[i]);
        json_close('}');
        if (i == 0 || image.kind != found->kinds[i - 1].kind)
            say("%s %s for", i ? ";" : "  has", is_ptx ? "PTX" : "cubins");
        say(" sm_%d%s", image.sm, suffix);
        if (is_ptx)
            say(" (ISA %d.%d)", RT_ISA_PARTS(image.isa));
    }
    json_close(']');
    const bool has_ptx = found->kind_count && found->kinds[found->kind_count - 1].kind == RT_PTX;
    if (found->kind_count)
        say(has_ptx ? "\n" : "; no PTX\n");
}

/* Returns whether the GPU is served. */
static bool report_service(const service *served, int fatbins, int sm)
{
    const int covered = served->by_cubin + served->by_ptx;
    const int driver = served->least_isa ? rt_cuda_of_isa(served->least_isa) : 0;
    /* Large libraries keep some kernels for particular GPUs, and never call them on the others. */
    const bool is_served = 4 * (int64_t)covered >= 3 * (int64_t)fatbins && !served->ptx_too_new;
    json_open(NULL, '{');
    json_number("arch", sm);
    json_bool("served", is_served);
    json_number("by_cubin", served->by_cubin);
    json_number("by_ptx", served->by_ptx);
    json_cuda_version("driver_needed", served->ptx_too_new ? driver : 0);
    json_close('}');

    if (served->ptx_too_new)
        say("  CANNOT serve sm_%d: its PTX is too new for this driver. Upgrade to a driver for "
            "CUDA "
            "%d.%d, or rebuild it with TORCH_CUDA_ARCH_LIST=%d.%d.\n",
            sm, RT_CUDA_PARTS(driver), sm / 10, sm % 10);
    else if (!is_served)
        say("  CANNOT serve sm_%d: %s, so a call fails with \"no kernel image is available\". "
            "Install "
            "a build for this GPU, or rebuild it with TORCH_CUDA_ARCH_LIST=%d.%d.\n",
            sm, covered ? "some of its code is only for other GPUs" : "it was built for other GPUs",
            sm / 10, sm % 10);
    else if (served->by_ptx)
        say("  serves sm_%d, with PTX that a driver for CUDA %d.%d or later compiles at first "
            "use\n",
            sm, RT_CUDA_PARTS(driver));
    else
        say("  serves sm_%d\n", sm);
    if (is_served && covered < fatbins)
        say("    (%d of its %d parts are only for other GPUs)\n", fatbins - covered, fatbins);
    return is_served;
}

/* `shown` counts the files that were reported. */
static bool examine_file(const char *path, const machine *gpus, bool is_named, int *shown)
{
    const void *bytes;
    size_t size;
    const int error = rt_file_map(path, &bytes, &size);
    if (error)
        return complain(false, "cannot read %s: %s", path, strerror(error));
    survey found = {.gpus = gpus};
    const char *damage = rt_binary_damage(bytes, size);
    if (!damage)
        fatbin_scan(bytes, size, note_fatbin, &found);
    /* In a folder, text may be a linker script. */
    if (is_named && !damage && !found.fatbins && !rt_is_binary(bytes, size))
        damage = "is not a library";
    rt_file_unmap(bytes, size);
    if (!found.fatbins && !damage && !is_named)
        return true;

    ++*shown;
    json_open(NULL, '{');
    json_string("path", path);
    json_number("parts", found.fatbins);
    json_string("damage", damage);
    say("\n%s\n", path);
    report_kinds(&found);
    if (damage)
        say("  DAMAGED: it %s, so it cannot be loaded. Install it again.\n", damage);
    else if (!found.fatbins)
        say("  has no CUDA code\n");
    bool serves_all = !damage;
    json_open("gpus", '[');
    for (int i = 0; found.fatbins && i < gpus->archs.count; i++)
        serves_all &= report_service(&found.services[i], found.fatbins, gpus->archs.sm[i]);
    json_close(']');
    json_close('}');
    return serves_all;
}

static bool is_library(const char *name)
{
    const char *extension = strrchr(name, '.');
    return extension &&
           (strstr(name, ".so.") || strcmp(extension, ".so") == 0 ||
            rt_equal_ignoring_case(extension, ".pyd") || rt_equal_ignoring_case(extension, ".dll"));
}

typedef struct walk {
    const machine *gpus;
    const char *folder;
    int depth, shown;
    bool good;
} walk;

static void walk_folder(walk *state, const char *folder);

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */
static void walk_name(const char *name, void *data)
{
    walk *state = data;
    char path[RT_PATH_MAX];
    rt_file_info info;
    if (name[0] == '.' || !rt_path_join(path, state->folder, name) || rt_file_stat(path, &info))
        return;
    /* A link to a folder could lead in a circle. */
    if (info.is_folder && !info.is_link && state->depth < MAX_DEPTH)
        walk_folder(state, path);
    else if (info.is_regular && is_library(name))
        state->good &= examine_file(path, state->gpus, false, &state->shown);
}

static void walk_folder(walk *state, const char *folder)
{
    const char *outer = state->folder;
    state->folder = folder;
    state->depth++;
    const int error = rt_folder_list(folder, walk_name, state);
    if (error)
        state->good = complain(false, "cannot read %s: %s", folder, strerror(error));
    state->depth--;
    state->folder = outer;
}
/* NOLINTEND(misc-no-recursion) */

bool examine_path(const char *path, const machine *gpus)
{
    walk state = {.gpus = gpus, .good = true};
    rt_file_info info;
    if (rt_file_stat(path, &info) != 0 || !info.is_folder)
        return examine_file(path, gpus, true, &state.shown);
    walk_folder(&state, path);
    if (state.shown == 0)
        say("\n%s\n  has no library with CUDA code\n", path);
    return state.good;
}
