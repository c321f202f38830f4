/* The seam to the operating system. No other file of the runtime includes a system header. */
#ifndef RT_PLATFORM_H
#define RT_PLATFORM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(_MSC_VER)
#define RT_PRINTF(format_at, first_at)
#define RT_THREAD_LOCAL __declspec(thread)
#elif defined(__MINGW32__) && !defined(__clang__)
/* There "printf" means the old Windows dialect, which a C11 build does not use. */
#define RT_PRINTF(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#define RT_THREAD_LOCAL _Thread_local
#else
#define RT_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define RT_THREAD_LOCAL _Thread_local
#endif
#define RT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define RT_PATH_MAX 4096

#ifdef _WIN32
#define RT_PATH_SEPARATORS "\\/"
#define RT_PATH_LIST_SEPARATORS ";"
#define RT_DRIVER_LIBRARIES {"nvcuda.dll"}
#define RT_NVRTC_BUILTINS "nvrtc-builtins64_%d%d.dll"
typedef struct rt_mutex {
    void *state;
} rt_mutex;
#define RT_MUTEX_INIT {NULL}
/* What our programs call their main function. Like all text here, its arguments are UTF-8. */
#define RT_MAIN rt_main
int rt_main(int argc, char **argv);
#else
#include <pthread.h>
#define RT_PATH_SEPARATORS "/"
#define RT_PATH_LIST_SEPARATORS ":"
#define RT_DRIVER_LIBRARIES {"libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1"}
#define RT_NVRTC_BUILTINS "libnvrtc-builtins.so.%d.%d"
typedef pthread_mutex_t rt_mutex;
#define RT_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define RT_MAIN main
#endif

/* Threads */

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
/* For the driver. On Windows it looks in System32 alone. */
void *rt_system_library_open(const char *name);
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
    bool is_link;          /* the other fields describe what it points to */
    bool anyone_may_write; /* on Windows, known for folders only */
} rt_file_info;

/* False if the result does not fit in RT_PATH_MAX. */
bool rt_path_join(char *path, const char *folder, const char *name);
/* What follows the last separator. */
const char *rt_path_name(const char *path);
/* The folder that holds `path`. False if it names none. */
bool rt_path_parent(char *parent, const char *path);
/* A path from a variable or an option, which no shell may have seen: trimmed, and with ~ expanded.
 * Returns NULL, or the words "it ..." on why it cannot be what was meant. */
const char *rt_path_as_meant(char *path, const char *typed);
/* Of the user with this name; for "", of this one. False if there is none. */
bool rt_home_folder(char *path, const char *user);
/* The user's cache folder for rtdet. False if there is no home. */
bool rt_default_cache_folder(char *path);

int rt_file_stat(const char *path, rt_file_info *info);
/* Reads a regular file of at most `limit` bytes into new memory, followed by a NUL. */
int rt_file_read(const char *path, size_t limit, void **data, size_t *size);
/* For large files. An empty file gives NULL. */
int rt_file_map(const char *path, const void **data, size_t *size);
void rt_file_unmap(const void *data, size_t size);
/* Makes the whole file appear at once, readable by everyone (on Windows, as its folder says). Until
 * then it is called path + "." + something unique + RT_TEMPORARY_SUFFIX. */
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
