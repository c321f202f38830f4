/* The seam to the operating system. No other file of the runtime includes a system header. */
#ifndef RT_PLATFORM_H
#define RT_PLATFORM_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RT_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define RT_THREAD_LOCAL _Thread_local
#define RT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define RT_PATH_MAX 4096
#define RT_PATH_LIST_SEPARATORS ":"
#define RT_DRIVER_LIBRARIES {"libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1"}

/* Threads */

typedef pthread_mutex_t rt_mutex;
#define RT_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
void rt_mutex_init(rt_mutex *mutex);
void rt_lock(rt_mutex *mutex);
void rt_unlock(rt_mutex *mutex);

/* Runs work(data) on up to `threads` threads, this one among them, and waits for all. */
void rt_run_threads(int threads, void (*work)(void *), void *data);
int rt_processor_count(void);

/* The process */

/* NULL if unset, and in a set-user-ID program: our variables name code to run. */
const char *rt_getenv(const char *name);
void rt_setenv(const char *name, const char *value);
double rt_milliseconds(void);
int64_t rt_unix_time(void);
bool rt_stderr_is_terminal(void);

/* Shared libraries */

/* With only_if_loaded, finds a library that the process already has. NULL on failure. */
void *rt_library_open(const char *name, bool only_if_loaded);
const char *rt_library_error(void);
void *rt_library_symbol(void *library, const char *name);
/* The file that holds `address`, or "". */
const char *rt_library_path(const void *address);

/* Files. An int result is 0, or an errno value. */

typedef struct rt_file_info {
    uint64_t size;
    int64_t modified;
    bool is_folder;
    bool is_regular;
    bool is_link; /* the other fields describe what it points to */
    bool anyone_may_write;
} rt_file_info;

/* False if the result does not fit in RT_PATH_MAX. */
bool rt_path_join(char *path, const char *folder, const char *name);
/* The folder that holds `path`. False if it names none. */
bool rt_path_parent(char *parent, const char *path);
/* The user's cache folder for rtdet. False if there is no home. */
bool rt_default_cache_folder(char *path);

int rt_file_stat(const char *path, rt_file_info *info);
/* Reads a regular file of at most `limit` bytes into new memory, followed by a NUL. */
int rt_file_read(const char *path, size_t limit, void **data, size_t *size);
/* For large files. An empty file gives NULL. */
int rt_file_map(const char *path, const void **data, size_t *size);
void rt_file_unmap(const void *data, size_t size);
/* Makes the whole file appear at once, readable by everyone. Until then it is called
 * path + "." + something unique + RT_TEMPORARY_SUFFIX. */
int rt_file_publish(const char *path, const void *data, size_t size);
#define RT_TEMPORARY_SUFFIX ".tmp"
int rt_file_touch(const char *path);
int rt_file_remove(const char *path);

/* Creates the folder and its parents, readable by everyone. */
int rt_folder_create(const char *path);
/* Whether this user could create a file there, after creating the folder if need be. */
bool rt_folder_is_writable(const char *path);
int rt_folder_list(const char *path, void (*visit)(const char *name, void *data), void *data);

#endif
