/* Joins bundles into one, and writes it as a file and as C source. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "embed/commands.h"
#include "embed/output.h"
#include "embed/store.h"
#include "runtime/bundle.h"
#include "runtime/bundle_writer.h"

static bool copy_module(rt_bundle_writer *writer, const rt_module *module)
{
    rt_buffer bytes = {0};
    bool sound = module->record.source.size == 0 ||
                 rt_bundle_unpack(module->bundle, module->record.source, &bytes);
    rt_writer_add_module(writer, &module->record, &bytes);
    for (size_t i = 0; sound && i < module->record.image_count; i++) {
        sound = rt_bundle_unpack(module->bundle, module->images[i].blob, &bytes);
        rt_writer_add_image(writer, &module->images[i], &bytes);
    }
    if (!sound)
        fprintf(stderr, "the module %s is damaged\n", module->record.name);
    rt_buffer_free(&bytes);
    return sound;
}

static rt_bundle *open_or_complain(const char *path, const rt_buffer *bytes)
{
    rt_bundle *bundle = NULL;
    if (rt_bundle_open(bytes->data, bytes->size, &bundle))
        fprintf(stderr, "%s: %s\n", path, rt_last_error());
    return bundle;
}

static bool copy_part(rt_bundle_writer *writer, const char *path)
{
    rt_buffer bytes = {0};
    const int error = rt_buffer_read(&bytes, path, RT_MAX_BUNDLE_SIZE);
    if (error)
        fprintf(stderr, "cannot read %s: %s\n", path, strerror(error));
    rt_bundle *part = error ? NULL : open_or_complain(path, &bytes);
    bool good = part != NULL;
    for (size_t i = 0; good && i < part->module_count; i++)
        good = copy_module(writer, &part->modules[i]);
    if (part)
        rt_bundle_free(part);
    rt_buffer_free(&bytes);
    return good;
}

/* As 64-bit words, which compilers read several times faster than bytes. */
static bool write_c_source(const char *path, const char *symbol, const rt_buffer *bundle)
{
    rt_buffer text = {0};
    rt_appendf(&text, "/* Written by rtdet-pack. */\n#include <stddef.h>\n#include <stdint.h>\n\n"
                      "static const uint64_t words[] = {");
    /* All at once, because a buffer is reallocated each time that it grows. */
    enum { WORD_LENGTH = sizeof "0x0123456789abcdefu,\n" - 1 };
    char *end = rt_extend(&text, (bundle->size + 7) / 8 * WORD_LENGTH);
    for (size_t at = 0; end && at < bundle->size; at += sizeof(uint64_t), end += WORD_LENGTH) {
        uint64_t word = 0;
        memcpy(&word, bundle->data + at, bundle->size - at < 8 ? bundle->size - at : 8);
        snprintf(end, WORD_LENGTH + 1, "0x%016" PRIx64 "u,\n", word);
    }
    rt_appendf(&text, "};\n\nconst void *const %s = words;\nconst size_t %s_size = %zu;\n", symbol,
               symbol, bundle->size);
    const bool written = write_output(path, &text);
    rt_buffer_free(&text);
    return written;
}

typedef struct link_job {
    int zstd_level;
    const char *store; /* may be NULL */
    char **parts;
    int part_count;
} link_job;

static bool join(const link_job *job, rt_buffer *bundle)
{
    rt_bundle_writer writer = {0};
    bool good = true;
    for (int i = 0; i < job->part_count && good; i++)
        good = copy_part(&writer, job->parts[i]);
    return rt_writer_finish(&writer, job->zstd_level, bundle) && good;
}

static void write_recipe(const link_job *job, rt_buffer *recipe)
{
    rt_appendf(recipe, "link %d\n", job->zstd_level);
    for (int i = 0; i < job->part_count; i++) {
        rt_buffer part = {0};
        recipe->failed |= rt_buffer_read(&part, job->parts[i], RT_MAX_BUNDLE_SIZE) != 0;
        const rt_key key = rt_hash_key(rt_text(&part), part.size);
        rt_append(recipe, &key, sizeof key);
        rt_buffer_free(&part);
    }
}

static bool fetch_or_join(const link_job *job, rt_buffer *bundle)
{
    if (!job->store)
        return join(job, bundle);
    rt_buffer recipe = {0};
    write_recipe(job, &recipe);
    const bool is_stored = store_fetch(job->store, &recipe, bundle);
    const bool is_new = !is_stored && join(job, bundle);
    if (is_new)
        store_keep(job->store, &recipe, bundle);
    rt_buffer_free(&recipe);
    return is_stored || is_new;
}

bool link_command(int argc, char **argv)
{
    const char *output = argv[0], *c_file = argv[1], *symbol = argv[2];
    link_job job = {.parts = argv + 3};
    for (int i = 3; i < argc; i++) {
        if (strncmp(argv[i], "level=", strlen("level=")) == 0)
            job.zstd_level = (int)strtol(argv[i] + strlen("level="), NULL, 10);
        else if (strncmp(argv[i], "store=", strlen("store=")) == 0)
            job.store = argv[i] + strlen("store=");
        else
            job.parts[job.part_count++] = argv[i];
    }
    rt_buffer bytes = {0};
    /* Opening it finds two modules of one name. */
    rt_bundle *joined = fetch_or_join(&job, &bytes) ? open_or_complain(output, &bytes) : NULL;
    const bool good =
        joined && write_output(output, &bytes) && write_c_source(c_file, symbol, &bytes);
    if (joined)
        rt_bundle_free(joined);
    rt_buffer_free(&bytes);
    return good;
}
