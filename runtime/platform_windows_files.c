/* Files and folders on Windows. */
#include "runtime/platform_windows.h"

#include <aclapi.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Nothing that we hold open stops another process from replacing or removing it. */
#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

/* A relative path would move with the working folder. */
static bool is_absolute(const char *path)
{
    return path && path[0] &&
           (strncmp(path + 1, ":\\", 2) == 0 || strncmp(path + 1, ":/", 2) == 0 ||
            strncmp(path, "\\\\", 2) == 0);
}

bool rt_home_folder(char *path, const char *user)
{
    const char *home = *user ? NULL : rt_getenv("USERPROFILE");
    return is_absolute(home) && snprintf(path, RT_PATH_MAX, "%s", home) < RT_PATH_MAX;
}

bool rt_default_cache_folder(char *path)
{
    const char *local = rt_getenv("LOCALAPPDATA");
    return is_absolute(local) && rt_path_join(path, local, "rtdet\\cache");
}

/* The errno value for a call that is known to have failed. */
static int failure(void)
{
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
        return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_DELETE_PENDING:
        return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER:
        return ENAMETOOLONG;
    case ERROR_INVALID_NAME:
    case ERROR_NO_UNICODE_TRANSLATION:
        return EINVAL;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        return ENOMEM;
    default:
        return EIO;
    }
}

/* A file is refused for a moment while another process replaces it, or a virus scanner reads it.
 * Waits if another attempt is worth making: 63 ms in all. */
static bool may_clear_up(int error, int attempt)
{
    if ((error != EACCES && error != EBUSY) || attempt == 6)
        return false;
    Sleep(1u << attempt);
    return true;
}

/* Opens a folder too. */
static int open_existing(const char *path, DWORD access, HANDLE *file)
{
    wchar_t wide[RT_PATH_MAX];
    *file = INVALID_HANDLE_VALUE;
    if (rt_wide_path(wide, path))
        *file = CreateFileW(wide, access, SHARE_ALL, NULL, OPEN_EXISTING,
                            FILE_FLAG_BACKUP_SEMANTICS, NULL);
    return *file == INVALID_HANDLE_VALUE ? failure() : 0;
}

static bool lets_anyone_write(ACCESS_ALLOWED_ACE *rule)
{
    const DWORD writing = FILE_ADD_FILE | GENERIC_WRITE | GENERIC_ALL;
    PSID who = &rule->SidStart;
    return rule->Header.AceType == ACCESS_ALLOWED_ACE_TYPE && (rule->Mask & writing) &&
           (IsWellKnownSid(who, WinWorldSid) || IsWellKnownSid(who, WinAuthenticatedUserSid) ||
            IsWellKnownSid(who, WinBuiltinUsersSid));
}

static bool anyone_may_write(const wchar_t *path)
{
    ACL *rules;
    PSECURITY_DESCRIPTOR descriptor;
    if (GetNamedSecurityInfoW((wchar_t *)path, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL,
                              NULL, &rules, NULL, &descriptor) != ERROR_SUCCESS)
        return false;
    bool is_open = !rules;
    void *rule;
    for (DWORD i = 0; !is_open && i < rules->AceCount; i++)
        is_open = GetAce(rules, i, &rule) && lets_anyone_write(rule);
    LocalFree(descriptor);
    return is_open;
}

static int describe(HANDLE file, rt_file_info *info)
{
    const int64_t ticks_per_second = 10000000, seconds_from_1601_to_1970 = 11644473600;
    BY_HANDLE_FILE_INFORMATION status;
    *info = (rt_file_info){0};
    if (GetFileType(file) != FILE_TYPE_DISK)
        return 0;
    if (!GetFileInformationByHandle(file, &status))
        return failure();
    const FILETIME written = status.ftLastWriteTime;
    const int64_t ticks = (int64_t)((uint64_t)written.dwHighDateTime << 32 | written.dwLowDateTime);
    info->size = (uint64_t)status.nFileSizeHigh << 32 | status.nFileSizeLow;
    info->modified = ticks / ticks_per_second - seconds_from_1601_to_1970;
    info->is_folder = (status.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
    info->is_regular = !info->is_folder;
    return 0;
}

int rt_file_stat(const char *path, rt_file_info *info)
{
    HANDLE file;
    int error = open_existing(path, FILE_READ_ATTRIBUTES, &file);
    if (error)
        return error;
    error = describe(file, info);
    CloseHandle(file);
    wchar_t wide[RT_PATH_MAX];
    if (!error && rt_wide_path(wide, path)) {
        info->is_link = (GetFileAttributesW(wide) & FILE_ATTRIBUTE_REPARSE_POINT) != 0;
        info->anyone_may_write = info->is_folder && anyone_may_write(wide);
    }
    return error;
}

static int open_regular(const char *path, HANDLE *file, size_t *size)
{
    int error = open_existing(path, GENERIC_READ, file);
    for (int attempt = 0; may_clear_up(error, attempt); attempt++)
        error = open_existing(path, GENERIC_READ, file);
    if (error)
        return error;
    rt_file_info info;
    error = describe(*file, &info);
    if (!error && !info.is_regular)
        error = info.is_folder ? EISDIR : EINVAL;
    if (error)
        CloseHandle(*file);
    else
        *size = (size_t)info.size;
    return error;
}

static DWORD chunk_of(size_t size)
{
    return size < 1u << 30 ? (DWORD)size : 1u << 30;
}

static int read_all(HANDLE file, char *bytes, size_t size)
{
    for (DWORD got; size > 0; bytes += got, size -= got) {
        if (!ReadFile(file, bytes, chunk_of(size), &got, NULL))
            return failure();
        if (got == 0)
            return EIO;
    }
    return 0;
}

int rt_file_read(const char *path, size_t limit, void **data, size_t *size)
{
    HANDLE file;
    size_t wanted = 0;
    int error = open_regular(path, &file, &wanted);
    if (error)
        return error;
    char *bytes = wanted > limit ? NULL : malloc(wanted + 1);
    error = bytes ? read_all(file, bytes, wanted) : wanted > limit ? EFBIG : ENOMEM;
    CloseHandle(file);
    if (error) {
        free(bytes);
        return error;
    }
    bytes[wanted] = '\0';
    *data = bytes;
    *size = wanted;
    return 0;
}

int rt_file_map(const char *path, const void **data, size_t *size)
{
    HANDLE file;
    int error = open_regular(path, &file, size);
    if (error)
        return error;
    HANDLE mapping = *size ? CreateFileMappingW(file, NULL, PAGE_READONLY, 0, 0, NULL) : NULL;
    *data = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0) : NULL;
    if (*size && !*data)
        error = failure();
    if (mapping)
        CloseHandle(mapping);
    CloseHandle(file);
    return error;
}

void rt_file_unmap(const void *data, size_t size)
{
    (void)size;
    if (data)
        UnmapViewOfFile(data);
}

static int write_all(HANDLE file, const char *bytes, size_t size)
{
    for (DWORD put; size > 0; bytes += put, size -= put) {
        if (!WriteFile(file, bytes, chunk_of(size), &put, NULL))
            return failure();
        if (put == 0)
            return EIO;
    }
    return 0;
}

static int create_temporary(const char *path, wchar_t *temporary, HANDLE *file)
{
    /* Another machine on a shared folder may have a thread of the same number. */
    int error = EEXIST;
    for (int attempt = 0; error == EEXIST && attempt < 100; attempt++) {
        char name[RT_PATH_MAX];
        if (snprintf(name, sizeof name, "%s.%lx-%d" RT_TEMPORARY_SUFFIX, path, GetCurrentThreadId(),
                     attempt) >= RT_PATH_MAX)
            return ENAMETOOLONG;
        if (!rt_wide_path(temporary, name))
            return failure();
        *file = CreateFileW(temporary, GENERIC_WRITE, SHARE_ALL, NULL, CREATE_NEW,
                            FILE_ATTRIBUTE_NORMAL, NULL);
        error = *file == INVALID_HANDLE_VALUE ? failure() : 0;
    }
    return error;
}

static int replace(const wchar_t *from, const wchar_t *to)
{
    for (int attempt = 0;; attempt++) {
        const int error = MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING) ? 0 : failure();
        if (!may_clear_up(error, attempt))
            return error;
    }
}

int rt_file_publish(const char *path, const void *data, size_t size)
{
    wchar_t wide[RT_PATH_MAX], temporary[RT_PATH_MAX];
    HANDLE file = NULL;
    int error = rt_wide_path(wide, path) ? create_temporary(path, temporary, &file) : failure();
    if (error)
        return error;
    error = write_all(file, data, size);
    if (!CloseHandle(file) && !error)
        error = failure();
    if (!error)
        error = replace(temporary, wide);
    if (error)
        DeleteFileW(temporary);
    return error;
}

int rt_file_touch(const char *path)
{
    HANDLE file;
    int error = open_existing(path, FILE_WRITE_ATTRIBUTES, &file);
    if (error)
        return error;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    error = SetFileTime(file, NULL, &now, &now) ? 0 : failure();
    CloseHandle(file);
    return error;
}

int rt_file_remove(const char *path)
{
    wchar_t wide[RT_PATH_MAX];
    return rt_wide_path(wide, path) && DeleteFileW(wide) ? 0 : failure();
}

static int create_one_folder(const char *path)
{
    wchar_t wide[RT_PATH_MAX];
    if (!rt_wide_path(wide, path))
        return failure();
    if (CreateDirectoryW(wide, NULL))
        return 0;
    const int error = failure();
    const DWORD attributes = GetFileAttributesW(wide);
    if (attributes == INVALID_FILE_ATTRIBUTES)
        return error;
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? 0 : ENOTDIR;
}

/* Upwards and then down again, which needs no knowledge of where a drive or a share ends. */
int rt_folder_create(const char *path)
{
    char prefix[RT_PATH_MAX];
    if (snprintf(prefix, sizeof prefix, "%s", path) >= RT_PATH_MAX)
        return ENAMETOOLONG;
    int error = create_one_folder(prefix);
    while (error == ENOENT && strlen(prefix) > 1 && rt_path_parent(prefix, prefix))
        error = create_one_folder(prefix);
    for (size_t end = strlen(prefix); !error && path[end];) {
        end += 1 + strcspn(path + end + 1, RT_PATH_SEPARATORS);
        snprintf(prefix, sizeof prefix, "%.*s", (int)end, path);
        error = create_one_folder(prefix);
    }
    return error;
}

bool rt_folder_is_writable(const char *path)
{
    char nearest[RT_PATH_MAX];
    snprintf(nearest, sizeof nearest, "%s", path);
    HANDLE folder;
    int error = open_existing(nearest, FILE_ADD_FILE, &folder);
    while (error == ENOENT && strlen(nearest) > 1 && rt_path_parent(nearest, nearest))
        error = open_existing(nearest, FILE_ADD_SUBDIRECTORY, &folder);
    if (error == ENOENT && !strchr(nearest, ':') && !strpbrk(nearest, RT_PATH_SEPARATORS))
        error = open_existing(".", FILE_ADD_SUBDIRECTORY, &folder);
    return !error && CloseHandle(folder);
}

int rt_folder_list(const char *path, void (*visit)(const char *name, void *data), void *data)
{
    char pattern[RT_PATH_MAX];
    wchar_t wide[RT_PATH_MAX];
    if (!rt_path_join(pattern, path, "*"))
        return ENAMETOOLONG;
    WIN32_FIND_DATAW found;
    HANDLE search =
        rt_wide_path(wide, pattern) ? FindFirstFileW(wide, &found) : INVALID_HANDLE_VALUE;
    if (search == INVALID_HANDLE_VALUE) {
        const int error = failure();
        rt_file_info info;
        return rt_file_stat(path, &info) == 0 && !info.is_folder ? ENOTDIR : error;
    }
    do {
        char *name = rt_utf8(found.cFileName);
        if (name)
            visit(name, data);
        free(name);
    } while (FindNextFileW(search, &found));
    FindClose(search);
    return 0;
}
