#define _GNU_SOURCE /* NOLINT: dladdr, secure_getenv and sched_getaffinity */
#include "runtime/platform.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

void rt_mutex_init(rt_mutex *mutex)
{
    pthread_mutex_init(mutex, NULL);
}

void rt_lock(rt_mutex *mutex)
{
    pthread_mutex_lock(mutex);
}

void rt_unlock(rt_mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

typedef struct thread_job {
    void (*work)(void *);
    void *data;
} thread_job;

static void *thread_main(void *argument)
{
    const thread_job *job = argument;
    job->work(job->data);
    return NULL;
}

void rt_run_threads(int threads, void (*work)(void *), void *data)
{
    thread_job job = {work, data};
    pthread_t others[63];
    int started = 0;
    while (started < threads - 1 && started < (int)RT_COUNT(others) &&
           pthread_create(&others[started], NULL, thread_main, &job) == 0)
        started++;
    work(data);
    while (started > 0)
        pthread_join(others[--started], NULL);
}

int rt_processor_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

const char *rt_getenv(const char *name)
{
    return secure_getenv(name);
}

void rt_setenv(const char *name, const char *value)
{
    setenv(name, value, 1);
}

double rt_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

int64_t rt_unix_time(void)
{
    return time(NULL);
}

bool rt_stderr_is_terminal(void)
{
    return isatty(STDERR_FILENO);
}

void *rt_library_open(const char *name, bool only_if_loaded)
{
    return dlopen(name, RTLD_NOW | RTLD_LOCAL | (only_if_loaded ? RTLD_NOLOAD : 0));
}

void *rt_system_library_open(const char *name)
{
    return rt_library_open(name, false);
}

const char *rt_library_error(void)
{
    const char *error = dlerror();
    return error ? error : "unknown error";
}

void *rt_library_symbol(void *library, const char *name)
{
    return dlsym(library, name);
}

const char *rt_library_path(const void *address)
{
    Dl_info info;
    return dladdr(address, &info) && info.dli_fname ? info.dli_fname : "";
}

bool rt_home_folder(char *path, const char *user)
{
    struct passwd entry, *found = NULL;
    char strings[4096];
    if (*user)
        getpwnam_r(user, &entry, strings, sizeof strings, &found);
    const char *home = found ? found->pw_dir : *user ? NULL : rt_getenv("HOME");
    return home && home[0] == '/' && snprintf(path, RT_PATH_MAX, "%s", home) < RT_PATH_MAX;
}

bool rt_default_cache_folder(char *path)
{
    /* A relative path would move with the working folder. */
    char base[RT_PATH_MAX];
    const char *xdg = rt_getenv("XDG_CACHE_HOME");
    if (xdg && !rt_path_as_meant(base, xdg) && base[0] == '/')
        return rt_path_join(path, base, "rtdet");
    return rt_home_folder(base, "") && rt_path_join(path, base, ".cache/rtdet");
}

/* errno, for a call that is known to have failed. */
static int failure(void)
{
    const int error = errno;
    return error ? error : EIO;
}

int rt_file_stat(const char *path, rt_file_info *info)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return failure();
    const bool is_link = S_ISLNK(status.st_mode);
    if (is_link && stat(path, &status) != 0)
        return failure();
    *info = (rt_file_info){.size = (uint64_t)status.st_size,
                           .modified = status.st_mtime,
                           .is_folder = S_ISDIR(status.st_mode),
                           .is_regular = S_ISREG(status.st_mode),
                           .is_link = is_link,
                           .anyone_may_write = (status.st_mode & S_IWOTH) != 0};
    return 0;
}

static int read_open_file(int file, size_t limit, void **data, size_t *size)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return failure();
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    if ((uint64_t)status.st_size > limit)
        return EFBIG;
    const size_t wanted = (size_t)status.st_size;
    char *bytes = malloc(wanted + 1);
    if (!bytes)
        return ENOMEM;
    for (size_t done = 0; done < wanted;) {
        const ssize_t got = read(file, bytes + done, wanted - done);
        if (got > 0) {
            done += (size_t)got;
        } else if (got == 0 || errno != EINTR) {
            const int error = got == 0 ? EIO : failure();
            free(bytes);
            return error;
        }
    }
    bytes[wanted] = '\0';
    *data = bytes;
    *size = wanted;
    return 0;
}

int rt_file_read(const char *path, size_t limit, void **data, size_t *size)
{
    /* Without O_NONBLOCK, a FIFO in the file's place would hang the call. */
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return failure();
    const int error = read_open_file(file, limit, data, size);
    close(file);
    return error;
}

int rt_file_map(const char *path, const void **data, size_t *size)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return failure();
    struct stat status;
    int error = fstat(file, &status) != 0 ? failure() : S_ISREG(status.st_mode) ? 0 : EINVAL;
    *size = error ? 0 : (size_t)status.st_size;
    *data = *size ? mmap(NULL, *size, PROT_READ, MAP_PRIVATE, file, 0) : NULL;
    if (*data == MAP_FAILED)
        error = failure();
    close(file);
    return error;
}

void rt_file_unmap(const void *data, size_t size)
{
    if (data)
        munmap((void *)data, size);
}

static int write_all(int file, const char *bytes, size_t size)
{
    while (size > 0) {
        const ssize_t put = write(file, bytes, size);
        if (put > 0) {
            bytes += put;
            size -= (size_t)put;
        } else if (put == 0 || errno != EINTR) {
            return put == 0 ? EIO : failure();
        }
    }
    return 0;
}

int rt_file_publish(const char *path, const void *data, size_t size)
{
    char temporary[RT_PATH_MAX];
    if (snprintf(temporary, sizeof temporary, "%s.XXXXXX" RT_TEMPORARY_SUFFIX, path) >= RT_PATH_MAX)
        return ENAMETOOLONG;
    const int file = mkostemps(temporary, (int)strlen(RT_TEMPORARY_SUFFIX), O_CLOEXEC);
    if (file < 0)
        return failure();
    /* Whatever the umask: root often writes what a service user reads. Some file systems have no
     * modes, so a failure here does not count. */
    fchmod(file, 0644);
    int error = write_all(file, data, size);
    if (close(file) != 0 && !error)
        error = failure();
    if (!error && rename(temporary, path) != 0)
        error = failure();
    if (error)
        unlink(temporary);
    return error;
}

int rt_file_touch(const char *path)
{
    return utimensat(AT_FDCWD, path, NULL, 0) == 0 ? 0 : failure();
}

int rt_file_remove(const char *path)
{
    return unlink(path) == 0 ? 0 : failure();
}

static int create_one_folder(const char *path)
{
    struct stat status;
    if (mkdir(path, 0775) == 0) {
        if (stat(path, &status) == 0)
            chmod(path, (status.st_mode & 07777) | 0755);
        return 0;
    }
    const int error = failure();
    if (stat(path, &status) != 0)
        return error;
    return S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
}

int rt_folder_create(const char *path)
{
    char prefix[RT_PATH_MAX];
    const size_t length = strlen(path);
    if (length >= sizeof prefix)
        return ENAMETOOLONG;
    int error = ENOENT;
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        memcpy(prefix, path, end);
        prefix[end] = '\0';
        error = create_one_folder(prefix);
        if (error)
            break;
    }
    return error;
}

bool rt_folder_is_writable(const char *path)
{
    char nearest[RT_PATH_MAX];
    snprintf(nearest, sizeof nearest, "%s", path);
    while (access(nearest, W_OK | X_OK) != 0) {
        if (errno != ENOENT)
            return false;
        if (!rt_path_parent(nearest, nearest))
            return access(".", W_OK) == 0;
    }
    return true;
}

int rt_folder_list(const char *path, void (*visit)(const char *name, void *data), void *data)
{
    DIR *folder = opendir(path);
    if (!folder)
        return failure();
    for (const struct dirent *entry; (entry = readdir(folder));)
        visit(entry->d_name, data);
    closedir(folder);
    return 0;
}
