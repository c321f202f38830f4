#include "embed/store.h"

#include <string.h>

#include "runtime/bundle.h"

static bool path_of(char *path, const char *folder, const rt_buffer *recipe)
{
    rt_buffer all = {0}, name = {0};
    rt_appendf(&all, "%s", RT_PACKER_HASH);
    rt_append(&all, recipe->data, recipe->size);
    const rt_key key = rt_hash_key(rt_text(&all), all.size);
    for (size_t i = 0; i < sizeof key.bytes; i++)
        rt_appendf(&name, "%02x", key.bytes[i]);
    rt_appendf(&name, ".part");
    const bool named =
        !recipe->failed && !all.failed && !name.failed && rt_path_join(path, folder, name.data);
    rt_buffer_free(&all);
    rt_buffer_free(&name);
    return named;
}

/* A stored file is the bundle, then its checksum. */
bool store_fetch(const char *folder, const rt_buffer *recipe, rt_buffer *bundle)
{
    char path[RT_PATH_MAX];
    uint64_t checksum;
    if (path_of(path, folder, recipe) && rt_buffer_read(bundle, path, RT_MAX_BUNDLE_SIZE) == 0 &&
        bundle->size > sizeof checksum) {
        bundle->size -= sizeof checksum;
        memcpy(&checksum, bundle->data + bundle->size, sizeof checksum);
        if (checksum == rt_checksum(bundle->data, bundle->size))
            return true;
    }
    rt_buffer_free(bundle);
    return false;
}

void store_keep(const char *folder, const rt_buffer *recipe, const rt_buffer *bundle)
{
    char path[RT_PATH_MAX];
    const uint64_t checksum = rt_checksum(bundle->data, bundle->size);
    rt_buffer file = {0};
    rt_append(&file, bundle->data, bundle->size);
    rt_append(&file, &checksum, sizeof checksum);
    if (!file.failed && path_of(path, folder, recipe) && rt_folder_create(folder) == 0)
        rt_file_publish(path, file.data, file.size);
    rt_buffer_free(&file);
}
