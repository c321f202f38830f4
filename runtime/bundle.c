#include "runtime/bundle.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/compression.h"
#include "runtime/nvrtc.h"

#define damaged(what) rt_fail(RTDET_ERROR_ARGUMENT, "the bundle is damaged: %s", what)

bool rt_is_name(const char *text)
{
    const size_t length =
        strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return length > 0 && length < RT_NAME_SIZE && text[length] == '\0';
}

static bool blob_is_sound(rt_blob blob, const rt_bundle_header *header)
{
    return (uint64_t)blob.offset + blob.packed_size <= header->frames_size &&
           (uint64_t)blob.start + blob.size <= RT_MAX_IMAGE_SIZE;
}

static bool image_is_sound(const rt_image_record *image, const rt_bundle_header *header)
{
    return (image->kind == RT_CUBIN || image->kind == RT_PTX) && image->sm <= RT_LARGEST_SM &&
           image->producer_cuda < 1000000 && image->isa < 1000 && image->blob.size > 0 &&
           blob_is_sound(image->blob, header);
}

static bool module_is_sound(const rt_module_record *module, const rt_bundle_header *header)
{
    if (module->name[RT_NAME_SIZE - 1] || module->group[RT_NAME_SIZE - 1] ||
        module->options[RT_OPTIONS_SIZE - 1] || module->tier_count < 1 ||
        module->tier_count > RT_MAX_TIERS)
        return false;
    for (uint32_t i = 1; i < module->tier_count; i++)
        if (rt_tier_rank(module->tiers[i]) <= rt_tier_rank(module->tiers[i - 1]))
            return false;
    return rt_is_name(module->name) && rt_is_name(module->group) &&
           module->image_count <= RT_MAX_MODULE_IMAGES && blob_is_sound(module->source, header);
}

static rtdet_status read_header(const char *bytes, size_t size, rt_bundle_header *header)
{
    if (!bytes || size < sizeof *header ||
        memcmp(bytes, RT_BUNDLE_MAGIC, sizeof header->magic) != 0)
        return rt_fail(RTDET_ERROR_ARGUMENT, "this is not an rtdet bundle");
    memcpy(header, bytes, sizeof *header);
    if (header->version < 1 || header->version > RT_BUNDLE_VERSION)
        return rt_fail(
            RTDET_ERROR_ARGUMENT,
            "the bundle has format %u, and rtdet %s reads formats 1 to %d. Upgrade rtdet.",
            header->version, RT_VERSION, RT_BUNDLE_VERSION);
    if (header->module_count < 1 || header->module_count > RT_MAX_MODULES ||
        header->image_count > header->module_count * RT_MAX_MODULE_IMAGES)
        return damaged("it claims an impossible number of modules or images");
    const size_t records_size = header->module_count * sizeof(rt_module_record) +
                                header->image_count * sizeof(rt_image_record);
    if (size > RT_MAX_BUNDLE_SIZE || size != sizeof *header + records_size + header->frames_size)
        return damaged("its size is not the one that it states");
    if (rt_checksum(bytes + sizeof *header, records_size) != header->records_checksum)
        return damaged("its index fails the checksum");
    return RTDET_OK;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const rt_module *)a)->record.name, ((const rt_module *)b)->record.name);
}

static rtdet_status read_records(const char *at, const rt_bundle_header *header, rt_bundle *bundle)
{
    size_t images_claimed = 0;
    for (size_t i = 0; i < bundle->module_count; i++, at += sizeof(rt_module_record)) {
        rt_module *module = &bundle->modules[i];
        memcpy(&module->record, at, sizeof module->record);
        if (!module_is_sound(&module->record, header) ||
            module->record.image_count > header->image_count - images_claimed)
            return damaged("a module's record makes no sense");
        module->bundle = bundle;
        module->images = bundle->images + images_claimed;
        images_claimed += module->record.image_count;
    }
    for (size_t i = 0; i < header->image_count; i++, at += sizeof(rt_image_record)) {
        memcpy(&bundle->images[i], at, sizeof(rt_image_record));
        if (!image_is_sound(&bundle->images[i], header))
            return damaged("an image's record makes no sense");
    }
    bundle->frames = at;

    qsort(bundle->modules, bundle->module_count, sizeof(rt_module), by_name);
    for (size_t i = 0; i < bundle->module_count; i++) {
        if (i > 0 && by_name(&bundle->modules[i - 1], &bundle->modules[i]) == 0)
            return rt_fail(RTDET_ERROR_ARGUMENT, "the bundle has two modules named %s",
                           bundle->modules[i].record.name);
        rt_mutex_init(&bundle->modules[i].loading);
    }
    return RTDET_OK;
}

rtdet_status rt_bundle_open(const void *bytes, size_t size, rt_bundle **opened)
{
    rt_bundle_header header;
    rtdet_status status = read_header(bytes, size, &header);
    if (status)
        return status;
    rt_bundle *bundle = calloc(1, sizeof *bundle);
    if (!bundle)
        return rt_out_of_memory();
    bundle->module_count = header.module_count;
    bundle->modules = calloc(header.module_count, sizeof(rt_module));
    bundle->images = calloc(header.image_count + 1, sizeof(rt_image_record));
    status = bundle->modules && bundle->images
                 ? read_records((const char *)bytes + sizeof header, &header, bundle)
                 : rt_out_of_memory();
    if (status)
        rt_bundle_free(bundle);
    else
        *opened = bundle;
    return status;
}

void rt_bundle_free(rt_bundle *bundle)
{
    rt_buffer_free(&bundle->owned);
    free(bundle->modules);
    free(bundle->images);
    free(bundle);
}

static int name_against_module(const void *name, const void *module)
{
    return strcmp(name, ((const rt_module *)module)->record.name);
}

rt_module *rt_bundle_find(const rt_bundle *bundle, const char *name)
{
    return bsearch(name, bundle->modules, bundle->module_count, sizeof(rt_module),
                   name_against_module);
}

bool rt_module_is_selected(const rt_module *module, const char *list)
{
    char item[RT_NAME_SIZE + 1];
    for (const char *rest = list; rt_next_item(&rest, RT_WORD_SEPARATORS, item, sizeof item);)
        if (rt_equal_ignoring_case(item, module->record.group) ||
            rt_equal_ignoring_case(item, module->record.name))
            return true;
    return list == NULL;
}

static rtdet_status fail_selection(const rt_bundle *bundle, const char *item)
{
    rt_buffer groups = {0};
    for (size_t i = 0; i < bundle->module_count; i++)
        if (!rt_module_is_selected(&bundle->modules[i], rt_text(&groups)))
            rt_appendf(&groups, "%s%s", groups.size ? ", " : "", bundle->modules[i].record.group);
    rt_set_error("there is no operator \"%s\"; there are: %s", item, rt_text(&groups));
    rt_buffer_free(&groups);
    return RTDET_ERROR_ARGUMENT;
}

rtdet_status rt_bundle_check_selection(const rt_bundle *bundle, const char *list)
{
    if (list && !list[strspn(list, RT_WORD_SEPARATORS)])
        return fail_selection(bundle, "");
    char item[RT_NAME_SIZE + 1];
    while (rt_next_item(&list, RT_WORD_SEPARATORS, item, sizeof item)) {
        size_t i = 0;
        while (i < bundle->module_count && !rt_module_is_selected(&bundle->modules[i], item))
            i++;
        if (i == bundle->module_count)
            return fail_selection(bundle, item);
    }
    return RTDET_OK;
}

bool rt_bundle_unpack(const rt_bundle *bundle, rt_blob blob, rt_buffer *bytes)
{
    rt_buffer_free(bytes);
    const char *frame = bundle->frames + blob.offset;
    const bool sound = rt_decompress(frame, blob.packed_size, blob.start, blob.size, bytes) &&
                       rt_checksum(bytes->data, bytes->size) == blob.checksum;
    if (!sound)
        rt_buffer_free(bytes);
    return sound;
}
