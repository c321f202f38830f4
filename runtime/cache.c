#include "runtime/cache.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/settings.h"

/* A hit renews the entry's time only this often, so that most hits write nothing. A temporary
 * file of this age has lost its writer. */
enum { AN_HOUR = 3600 };

/* Keeps the first reason. */
static bool read_path(rt_cache *cache, const char *name, const char *typed, char *path)
{
    const char *why = rt_path_as_meant(path, typed);
    if (why && !cache->bad_path[0])
        snprintf(cache->bad_path, sizeof cache->bad_path, "%s has %.300s, but %s", name, typed,
                 why);
    return !why;
}

bool rt_next_read_only_folder(const char **cursor, char *folder)
{
    char item[RT_PATH_MAX];
    while (rt_next_item(cursor, RT_PATH_LIST_SEPARATORS, item, sizeof item))
        if (!rt_path_as_meant(folder, item) && folder[0])
            return true;
    return false;
}

static void use_default_folder(rt_cache *cache)
{
    rt_file_info info;
    if (!rt_default_cache_folder(cache->folder)) {
        cache->folder[0] = '\0';
        cache->unusable = "there is no home folder; set RTDET_CACHE_DIR";
    } else if (rt_file_stat(cache->folder, &info) == 0 && info.anyone_may_write) {
        cache->unusable = "anyone may write to the default folder, and entries are code that "
                          "runs; use chmod o-w, or set RTDET_CACHE_DIR";
    }
}

void rt_cache_locate(rt_cache *cache, const char *folder)
{
    *cache = (rt_cache){.read_only = rt_getenv("RTDET_CACHE_PATH"), .cap = RT_DEFAULT_CACHE_SIZE};
    const char *size = rt_getenv("RTDET_CACHE_SIZE");
    if (size && *size && !rt_parse_size(size, &cache->cap))
        cache->bad_cap = size;

    const char *named = folder ? folder : rt_getenv("RTDET_CACHE_DIR");
    if (named &&
        !read_path(cache, folder ? "the cache's folder" : "RTDET_CACHE_DIR", named, cache->folder))
        cache->unusable = cache->bad_path;
    else if (!cache->folder[0])
        use_default_folder(cache);

    char item[RT_PATH_MAX], path[RT_PATH_MAX];
    for (const char *rest = cache->read_only;
         rt_next_item(&rest, RT_PATH_LIST_SEPARATORS, item, sizeof item);)
        read_path(cache, "RTDET_CACHE_PATH", item, path);
}

typedef struct finder {
    const rt_module_record *module;
    int sm;
    const char *folder;
    bool is_writable_folder;
    rt_entries found;
} finder;

static bool is_wanted(const finder *search, const char *name, rt_entry_id *id)
{
    const rt_module_record *module = search->module;
    if (!module)
        return rt_entry_parse_name(name, id);
    return strncmp(name, module->name, strlen(module->name)) == 0 &&
           rt_entry_parse_name(name, id) && strcmp(id->module, module->name) == 0 &&
           id->sm == search->sm && memcmp(&id->key, &module->key, sizeof id->key) == 0;
}

static void consider(const char *name, void *data)
{
    finder *search = data;
    rt_entry entry = {.is_writable_folder = search->is_writable_folder};
    char path[RT_PATH_MAX];
    if (!is_wanted(search, name, &entry.id) || !rt_path_join(path, search->folder, name))
        return;
    rt_entry *grown = realloc(search->found.items, (search->found.count + 1) * sizeof entry);
    if (!grown)
        return;
    search->found.items = grown;
    rt_buffer copy = {0};
    rt_appendf(&copy, "%s", path);
    entry.path = copy.data;
    if (entry.path)
        grown[search->found.count++] = entry;
}

rt_entries rt_cache_find(const rt_cache *cache, const rt_module_record *module, int sm)
{
    finder search = {module, sm, cache->folder, true, {0}};
    if (!cache->unusable)
        rt_folder_list(cache->folder, consider, &search);
    char folder[RT_PATH_MAX];
    search.folder = folder;
    search.is_writable_folder = false;
    for (const char *rest = cache->read_only; rt_next_read_only_folder(&rest, folder);)
        if (cache->unusable || strcmp(folder, cache->folder) != 0)
            rt_folder_list(folder, consider, &search);
    return search.found;
}

void rt_entries_free(rt_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        free(entries->items[i].path);
    free(entries->items);
    *entries = (rt_entries){0};
}

int rt_cache_read(const rt_entry *entry, rt_buffer *cubin, rt_entry_state *state)
{
    const int error = rt_buffer_read(cubin, entry->path, RT_MAX_ENTRY_SIZE);
    *state = error ? RT_ENTRY_DAMAGED : rt_entry_decode(&entry->id, cubin);
    return error == EFBIG ? 0 : error;
}

void rt_cache_mark_used(const rt_entry *entry)
{
    rt_file_info info;
    if (entry->is_writable_folder && rt_file_stat(entry->path, &info) == 0 &&
        info.modified < rt_unix_time() - AN_HOUR)
        rt_file_touch(entry->path);
}

rt_entry_id rt_entry_id_of(const rt_module_record *module, int sm, rt_tier tier,
                           rt_producer producer, int producer_cuda)
{
    rt_entry_id id = {.key = module->key,
                      .sm = (uint16_t)sm,
                      .producer = (uint16_t)producer,
                      .tier = tier,
                      .producer_cuda = (uint32_t)producer_cuda};
    snprintf(id.module, sizeof id.module, "%s", module->name);
    return id;
}

static bool is_of_newer_format(const rt_entry *entry)
{
    rt_buffer cubin = {0};
    rt_entry_state state;
    rt_cache_read(entry, &cubin, &state);
    rt_buffer_free(&cubin);
    return state == RT_ENTRY_NEWER;
}

static int write_entry(const rt_cache *cache, const rt_entry *entry, const rt_buffer *file)
{
    if (file->failed)
        return ENOMEM;
    if (is_of_newer_format(entry))
        return EEXIST;
    const int error = rt_folder_create(cache->folder);
    return error ? error : rt_file_publish(entry->path, file->data, file->size);
}

bool rt_cache_store(const rt_cache *cache, const rt_entry_id *id, const rt_buffer *cubin,
                    rt_buffer *why)
{
    if (cache->unusable) {
        rt_appendf(why, "%s", cache->unusable);
        return false;
    }
    char name[RT_ENTRY_NAME_SIZE], path[RT_PATH_MAX];
    rt_entry_name(id, name);
    const rt_entry entry = {.id = *id, .path = path};
    rt_buffer file = {0};
    rt_entry_encode(id, cubin, &file);
    const bool fits = file.size <= cache->cap;
    int error = 0;
    if (fits)
        error = rt_path_join(path, cache->folder, name) ? write_entry(cache, &entry, &file)
                                                        : ENAMETOOLONG;
    rt_buffer_free(&file);

    if (!fits)
        rt_appendf(why, "the entry is larger than RTDET_CACHE_SIZE");
    else if (error)
        rt_appendf(why, "cannot write to %s: %s", cache->folder, strerror(error));
    const bool stored = fits && !error;
    rt_cache_prune(cache, &(rt_pruning){.max_bytes = cache->cap,
                                        .unused_since = INT64_MIN,
                                        .spare = stored ? path : NULL});
    return stored;
}

/* A temporary file is ours if its name is an entry's, a dot, something unique and the suffix. */
static void remove_if_abandoned(const char *name, void *folder)
{
    char stem[RT_ENTRY_NAME_SIZE], path[RT_PATH_MAX];
    if (!rt_ends_with(name, RT_TEMPORARY_SUFFIX) || strlen(name) >= sizeof stem)
        return;
    snprintf(stem, sizeof stem, "%.*s", (int)(strlen(name) - strlen(RT_TEMPORARY_SUFFIX)), name);
    char *unique = strrchr(stem, '.');
    if (!unique)
        return;
    *unique = '\0';
    rt_entry_id id;
    rt_file_info info;
    if (rt_entry_parse_name(stem, &id) && rt_path_join(path, folder, name) &&
        rt_file_stat(path, &info) == 0 && info.modified < rt_unix_time() - AN_HOUR)
        rt_file_remove(path);
}

typedef struct aged_entry {
    const rt_entry *entry;
    rt_file_info info;
} aged_entry;

static int oldest_first(const void *a, const void *b)
{
    const aged_entry *first = a, *second = b;
    if (first->info.modified != second->info.modified)
        return first->info.modified < second->info.modified ? -1 : 1;
    return strcmp(first->entry->path, second->entry->path);
}

void rt_cache_prune(const rt_cache *cache, const rt_pruning *pruning)
{
    if (cache->unusable)
        return;
    rt_folder_list(cache->folder, remove_if_abandoned, (void *)cache->folder);
    finder search = {.folder = cache->folder, .is_writable_folder = true};
    rt_folder_list(cache->folder, consider, &search);

    aged_entry *aged = calloc(search.found.count + 1, sizeof *aged);
    size_t count = 0;
    uint64_t total = 0;
    for (size_t i = 0; aged && i < search.found.count; i++) {
        aged[count].entry = &search.found.items[i];
        if (rt_file_stat(aged[count].entry->path, &aged[count].info) == 0 &&
            aged[count].info.is_regular)
            total += aged[count++].info.size;
    }
    if (aged)
        qsort(aged, count, sizeof *aged, oldest_first);
    for (size_t i = 0; i < count; i++) {
        const rt_entry *entry = aged[i].entry;
        const bool must_go = total > pruning->max_bytes || pruning->max_bytes == 0 ||
                             aged[i].info.modified < pruning->unused_since;
        if (!must_go || (pruning->spare && strcmp(pruning->spare, entry->path) == 0) ||
            is_of_newer_format(entry))
            continue;
        const int error = rt_file_remove(entry->path);
        if (!error || error == ENOENT)
            total -= aged[i].info.size;
        if (pruning->report && error != ENOENT)
            pruning->report(entry, &aged[i].info, error, pruning->data);
    }
    free(aged);
    rt_entries_free(&search.found);
}
