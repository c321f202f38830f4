/* The disk cache: its folders, and finding, reading and storing entries. It takes no lock: an
 * entry appears by rename, and checks itself. Nothing here sets the thread's error. */
#ifndef RT_CACHE_H
#define RT_CACHE_H

#include "runtime/cache_entry.h"

#define RT_DEFAULT_CACHE_SIZE ((uint64_t)1 << 30)

typedef struct rt_cache {
    char folder[RT_PATH_MAX]; /* the writable one; "" if there is none */
    const char *unusable;     /* why `folder` must not be used, or NULL */
    const char *read_only;    /* further folders, listed as in PATH, or NULL */
    uint64_t cap;
    const char *bad_cap; /* RTDET_CACHE_SIZE, if it makes no sense and the default holds */
    char bad_path[512];  /* why a folder that was named cannot be meant so, or "" */
} rt_cache;

/* `folder` takes the place of RTDET_CACHE_DIR, unless it is NULL. */
void rt_cache_locate(rt_cache *cache, const char *folder);

/* Moves *cursor, which starts as `read_only`, past the next usable folder. False at the end. */
bool rt_next_read_only_folder(const char **cursor, char *folder);

typedef struct rt_entry {
    rt_entry_id id;
    char *path;
    bool is_writable_folder;
} rt_entry;

typedef struct rt_entries {
    rt_entry *items;
    size_t count;
} rt_entries;

/* The entries of every folder for this module and GPU; of all modules, if `module` is NULL. */
rt_entries rt_cache_find(const rt_cache *cache, const rt_module_record *module, int sm);
void rt_entries_free(rt_entries *entries);

/* Returns 0 or an errno value. A sound entry replaces `cubin`. */
int rt_cache_read(const rt_entry *entry, rt_buffer *cubin, rt_entry_state *state);
/* Notes a hit for the sake of the cap, if the entry is ours to write. */
void rt_cache_mark_used(const rt_entry *entry);

rt_entry_id rt_entry_id_of(const rt_module_record *module, int sm, rt_tier tier,
                           rt_producer producer, int producer_cuda);

/* Stores an entry and holds the cap. On failure, appends the reason to `why`. */
bool rt_cache_store(const rt_cache *cache, const rt_entry_id *id, const rt_buffer *cubin,
                    rt_buffer *why);

typedef struct rt_pruning {
    uint64_t max_bytes;
    int64_t unused_since; /* entries last used before this time go */
    const char *spare;    /* a path that stays, or NULL */
    void (*report)(const rt_entry *entry, const rt_file_info *info, int error, void *data);
    void *data;
} rt_pruning;

/* Removes entries of the writable folder, least recently used first, and the temporary files of
 * writers that died. It touches nothing else. `report` may be NULL. */
void rt_cache_prune(const rt_cache *cache, const rt_pruning *pruning);

#endif
