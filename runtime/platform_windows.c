/* Threads, the process and libraries on Windows 8 and later. */
#include "runtime/platform_windows.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

_Static_assert(sizeof(rt_mutex) == sizeof(SRWLOCK), "a mutex is a slim lock");

void rt_mutex_init(rt_mutex *mutex)
{
    InitializeSRWLock((SRWLOCK *)mutex);
}

void rt_lock(rt_mutex *mutex)
{
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void rt_unlock(rt_mutex *mutex)
{
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

typedef struct thread_job {
    void (*work)(void *);
    void *data;
} thread_job;

static DWORD WINAPI thread_main(void *argument)
{
    const thread_job *job = argument;
    job->work(job->data);
    return 0;
}

void rt_run_threads(int threads, void (*work)(void *), void *data)
{
    /* As on Linux. The threads compile, and the default is only 1 MB. */
    enum { STACK_SIZE = 8 << 20 };
    thread_job job = {work, data};
    HANDLE others[63];
    int started = 0;
    while (started < threads - 1 && started < (int)RT_COUNT(others) &&
           (others[started] = CreateThread(NULL, STACK_SIZE, thread_main, &job,
                                           STACK_SIZE_PARAM_IS_A_RESERVATION, NULL)))
        started++;
    work(data);
    while (started-- > 0) {
        WaitForSingleObject(others[started], INFINITE);
        CloseHandle(others[started]);
    }
}

int rt_processor_count(void)
{
    DWORD_PTR allowed = 0, all;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    int count = 0;
    for (; allowed; allowed &= allowed - 1)
        count++;
    return count ? count : 1;
}

char *rt_utf8(const wchar_t *text)
{
    const int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *converted = size > 0 ? malloc((size_t)size) : NULL;
    if (converted)
        WideCharToMultiByte(CP_UTF8, 0, text, -1, converted, size, NULL, NULL);
    return converted;
}

/* Callers keep what getenv and dladdr give, so each distinct text stays for good. */
static const char *lasting_utf8(const wchar_t *wide)
{
    static rt_mutex lock = RT_MUTEX_INIT;
    static struct kept {
        struct kept *next;
        char *text;
    } *all;
    char *text = rt_utf8(wide);
    if (!text)
        return NULL;
    rt_lock(&lock);
    struct kept *found = all;
    while (found && strcmp(found->text, text) != 0)
        found = found->next;
    if (!found && (found = malloc(sizeof *found))) {
        *found = (struct kept){all, text};
        all = found;
        text = NULL;
    }
    rt_unlock(&lock);
    free(text);
    return found ? found->text : NULL;
}

static bool widen(wchar_t *wide, const char *text)
{
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, RT_PATH_MAX) > 0;
}

/* Not getenv: each C runtime in the process has its own copy of the variables, in a code page. */
const char *rt_getenv(const char *name)
{
    wchar_t wide_name[RT_PATH_MAX];
    const DWORD size = widen(wide_name, name) ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
    wchar_t *value = size ? calloc(size, sizeof *value) : NULL;
    const bool fits = value && GetEnvironmentVariableW(wide_name, value, size) < size;
    const char *text = fits ? lasting_utf8(value) : NULL;
    free(value);
    return text;
}

void rt_setenv(const char *name, const char *value)
{
    wchar_t wide_name[RT_PATH_MAX], wide_value[RT_PATH_MAX];
    if (widen(wide_name, name) && widen(wide_value, value))
        SetEnvironmentVariableW(wide_name, wide_value);
}

double rt_milliseconds(void)
{
    LARGE_INTEGER ticks, per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return (double)ticks.QuadPart * 1e3 / (double)per_second.QuadPart;
}

int64_t rt_unix_time(void)
{
    return time(NULL);
}

bool rt_stderr_is_terminal(void)
{
    HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
    DWORD mode;
    return GetConsoleMode(console, &mode) &&
           SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

bool rt_wide_path(wchar_t *wide, const char *path)
{
    /* The limit for a folder leaves room for a file name of 8.3 letters. */
    enum { LONGEST_UNMARKED = MAX_PATH - 13, ROOM = RT_PATH_MAX - 8 };
    wchar_t given[RT_PATH_MAX], full[ROOM];
    const DWORD length = widen(given, path) ? GetFullPathNameW(given, ROOM, full, NULL) : 0;
    if (length >= ROOM)
        SetLastError(ERROR_FILENAME_EXCED_RANGE);
    if (length == 0 || length >= ROOM)
        return false;
    const bool is_share = full[0] == L'\\';
    const bool needs_mark =
        length > LONGEST_UNMARKED && !(is_share && (full[2] == L'?' || full[2] == L'.'));
    wcscpy(wide, !needs_mark ? L"" : is_share ? L"\\\\?\\UNC" : L"\\\\?\\");
    wcscat(wide, full + (needs_mark && is_share));
    return true;
}

static RT_THREAD_LOCAL char library_error[512];

/* Never the working folder or PATH, where anyone may have left a DLL. */
static void *load_library(const char *name, DWORD places)
{
    const bool is_path = strpbrk(name, RT_PATH_SEPARATORS) != NULL;
    wchar_t wide[RT_PATH_MAX];
    DWORD error_mode;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &error_mode); /* no dialog about a damaged file */
    HMODULE library = NULL;
    if (is_path ? rt_wide_path(wide, name) : widen(wide, name))
        library =
            LoadLibraryExW(wide, NULL, places | (is_path ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0u));
    const DWORD error = GetLastError();
    SetThreadErrorMode(error_mode, NULL);
    if (!library)
        snprintf(library_error, sizeof library_error, "%s: %s (Windows error %lu)", name,
                 error == ERROR_MOD_NOT_FOUND ? "it, or a DLL that it needs, is missing"
                                              : "it cannot be loaded",
                 error);
    return library;
}

void *rt_library_open(const char *name, bool only_if_loaded)
{
    if (!only_if_loaded)
        return load_library(name, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    wchar_t wide[RT_PATH_MAX];
    HMODULE library = NULL;
    if (!widen(wide, name) || !GetModuleHandleExW(0, wide, &library))
        snprintf(library_error, sizeof library_error, "%s is not loaded", name);
    return library;
}

void *rt_system_library_open(const char *name)
{
    return load_library(name, LOAD_LIBRARY_SEARCH_SYSTEM32);
}

const char *rt_library_error(void)
{
    return library_error;
}

void *rt_library_symbol(void *library, const char *name)
{
    FARPROC function = GetProcAddress(library, name);
    void *address;
    memcpy((void *)&address, (const void *)&function, sizeof address);
    return address;
}

const char *rt_library_path(const void *address)
{
    const DWORD how =
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    HMODULE library;
    wchar_t path[RT_PATH_MAX];
    const DWORD length = address && GetModuleHandleExW(how, address, &library)
                             ? GetModuleFileNameW(library, path, RT_PATH_MAX)
                             : 0;
    const char *text = length > 0 && length < RT_PATH_MAX ? lasting_utf8(path) : NULL;
    return text ? text : "";
}
