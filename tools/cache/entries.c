/* rtdet-cache list, verify, prune, clean and dir */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tools/cache/commands.h"
#include "tools/cache/output.h"

static void ignore_name(const char *name, void *data)
{
    (void)name;
    (void)data;
}

/* A folder that does not exist yet is an empty cache. One that cannot be read is a fault. */
static int check_folder(const rt_cache *cache)
{
    json_string("cache_dir", cache->unusable ? NULL : cache->folder);
    if (cache->unusable)
        return complain(FAULT, "there is no usable cache: %s", cache->unusable);
    const int error = rt_folder_list(cache->folder, ignore_name, NULL);
    if (error && error != ENOENT)
        return complain(FAULT, "cannot read %s: %s", cache->folder, strerror(error));
    return DONE;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const rt_entry *)a)->path, ((const rt_entry *)b)->path);
}

/* With read-only caches to show, the lack of a writable one is no fault. */
static int find_all(const rt_cache *cache, rt_entries *entries)
{
    *entries = rt_cache_find(cache, NULL, 0);
    if (entries->count > 0)
        qsort(entries->items, entries->count, sizeof(rt_entry), by_path);
    if (!cache->unusable || !cache->read_only)
        return check_folder(cache);
    json_string("cache_dir", NULL);
    return DONE;
}

static void list_entry(const rt_entry *entry, const rt_file_info *info)
{
    const rt_entry_id *id = &entry->id;
    json_open(NULL, '{');
    json_string("path", entry->path);
    json_string("module", id->module);
    json_number("arch", id->sm);
    json_number("tier", id->tier.sm);
    json_bool("exact_tier", rt_tier_is_exact(id->tier));
    json_string("producer", rt_producer_name(id->producer));
    json_cuda_version("producer_version", (int)id->producer_cuda);
    json_number("bytes", (int64_t)info->size);
    json_number("last_used", info->modified);
    json_bool("read_only", !entry->is_writable_folder);
    json_close('}');

    const time_t modified = (time_t)info->modified;
    const struct tm *date = localtime(&modified);
    char day[16] = "?";
    if (date)
        strftime(day, sizeof day, "%Y-%m-%d", date);
    say("%-30s sm_%-4d %d%-*s %-6s %2d.%-2d %9s  %s%s\n", id->module, id->sm, id->tier.sm,
        id->tier.sm < 100 ? 3 : 2, rt_tier_suffix(id->tier), rt_producer_name(id->producer),
        RT_CUDA_PARTS(id->producer_cuda), size_in_words(info->size).text, day,
        entry->is_writable_folder ? "" : "  read-only");
}

int list_command(const arguments *given, const rt_cache *cache)
{
    (void)given;
    rt_entries entries;
    const int status = find_all(cache, &entries);
    if (entries.count > 0)
        say("%-30s %-7s %-5s %-12s %9s  %s\n", "MODULE", "GPU", "TIER", "COMPILED BY", "SIZE",
            "USED");
    uint64_t total = 0;
    int count = 0;
    json_open("entries", '[');
    for (size_t i = 0; i < entries.count; i++) {
        rt_file_info info;
        if (rt_file_stat(entries.items[i].path, &info) != 0)
            continue;
        list_entry(&entries.items[i], &info);
        total += info.size;
        count++;
    }
    json_close(']');
    json_number("bytes", (int64_t)total);
    say("%s, %s\n", counted(count, "entry", "entries").text, size_in_words(total).text);
    rt_entries_free(&entries);
    return status;
}

int verify_command(const arguments *given, const rt_cache *cache)
{
    (void)given;
    rt_entries entries;
    int status = find_all(cache, &entries), sound = 0, faulty = 0;
    rt_buffer cubin = {0};
    json_open("faults", '[');
    for (size_t i = 0; i < entries.count; i++) {
        rt_entry_state state;
        const int error = rt_cache_read(&entries.items[i], &cubin, &state);
        sound += state == RT_ENTRY_SOUND;
        if (state != RT_ENTRY_DAMAGED || error == ENOENT)
            continue;
        const char *fault = error ? strerror(error) : "damaged";
        json_open(NULL, '{');
        json_string("path", entries.items[i].path);
        json_string("fault", fault);
        json_close('}');
        say("%s: %s\n", entries.items[i].path, fault);
        faulty++;
    }
    json_close(']');
    json_number("sound", sound);
    say("%d sound, %d faulty\n", sound, faulty);
    if (faulty)
        status = complain(FAULT, "%s cannot be used; `rtdet-cache warm` compiles what is missing",
                          counted(faulty, "entry", "entries").text);
    rt_buffer_free(&cubin);
    rt_entries_free(&entries);
    return status;
}

typedef struct removal {
    int count, status;
    uint64_t bytes;
} removal;

static void note_removal(const rt_entry *entry, const rt_file_info *info, int error, void *data)
{
    removal *so_far = data;
    if (error) {
        so_far->status = complain(FAULT, "cannot remove %s: %s", entry->path, strerror(error));
        return;
    }
    json_string(NULL, entry->path);
    so_far->count++;
    so_far->bytes += info->size;
}

static int remove_entries(const rt_cache *cache, uint64_t max_bytes, int64_t unused_since)
{
    removal done = {.status = check_folder(cache)};
    json_open("removed", '[');
    rt_cache_prune(cache, &(rt_pruning){max_bytes, unused_since, NULL, note_removal, &done});
    json_close(']');
    json_number("bytes", (int64_t)done.bytes);
    say("removed %s, %s\n", counted(done.count, "entry", "entries").text,
        size_in_words(done.bytes).text);
    return done.status;
}

int prune_command(const arguments *given, const rt_cache *cache)
{
    if (cache->bad_cap && !given->has_max_size)
        return complain(FAULT, "RTDET_CACHE_SIZE is \"%s\", but must be a size, such as 500M",
                        cache->bad_cap);
    return remove_entries(cache, given->has_max_size ? given->max_size : cache->cap,
                          given->has_max_age ? rt_unix_time() - given->max_age : INT64_MIN);
}

int clean_command(const arguments *given, const rt_cache *cache)
{
    (void)given;
    return remove_entries(cache, 0, INT64_MIN);
}

int dir_command(const arguments *given, const rt_cache *cache)
{
    const int status = check_folder(cache);
    /* Even under -q, since this is all that the command is for. */
    if (!cache->unusable && !given->json)
        puts(cache->folder);
    return status;
}
