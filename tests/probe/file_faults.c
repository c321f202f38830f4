/* Preloaded into a program, makes one kind of call on cache files fail.
 * FILE_FAULT is CALL=ERRNO, such as rename=116; or write=kill, which dies in mid-write. */
#define _GNU_SOURCE    /* NOLINT: RTLD_NEXT */
#undef _FORTIFY_SOURCE /* NOLINT: it would define these functions inline */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

/* Sets errno if the call is to fail. */
static bool fails(const char *call, const char *path)
{
    const char *fault = getenv("FILE_FAULT"), *cache = getenv("RTDET_CACHE_DIR");
    const size_t length = strlen(call);
    if (!fault || !cache || strncmp(fault, call, length) != 0 || fault[length] != '=' ||
        strncmp(path, cache, strlen(cache)) != 0)
        return false;
    errno = (int)strtol(fault + length + 1, NULL, 10);
    return true;
}

static bool fails_on(const char *call, int file)
{
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 1) > 0 && fails(call, path);
}

EXPORT DIR *opendir(const char *name)
{
    return fails("opendir", name) ? NULL : NEXT(opendir)(name);
}

EXPORT ssize_t read(int fd, void *buf, size_t nbytes)
{
    return fails_on("read", fd) ? -1 : NEXT(read)(fd, buf, nbytes);
}

/* What read becomes under _FORTIFY_SOURCE, which Ubuntu's compiler turns on. */
EXPORT ssize_t __read_chk(int fd, void *buf, size_t nbytes, size_t room) /* NOLINT */
{
    return read(fd, buf, nbytes < room ? nbytes : room);
}

EXPORT ssize_t write(int fd, const void *buf, size_t n)
{
    if (!fails_on("write", fd))
        return NEXT(write)(fd, buf, n);
    if (errno == 0 && NEXT(write)(fd, buf, n / 2) >= 0)
        raise(SIGKILL);
    return -1;
}

EXPORT int mkostemps(char *template, int suffixlen, int flags)
{
    return fails("create", template) ? -1 : NEXT(mkostemps)(template, suffixlen, flags);
}

EXPORT int rename(const char *old, const char *new)
{
    return fails("rename", new) ? -1 : NEXT(rename)(old, new);
}
