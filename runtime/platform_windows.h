/* What the two files of the Windows seam share. Text is UTF-8 above the seam and UTF-16 below it.
 */
#ifndef RT_PLATFORM_WINDOWS_H
#define RT_PLATFORM_WINDOWS_H

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "runtime/platform.h"

/* On the heap. NULL when out of memory. */
char *rt_utf8(const wchar_t *text);

/* Gives the absolute form of a path, marked so that it may be longer than MAX_PATH if need be.
 * `wide` has room for RT_PATH_MAX characters. On failure, sets the thread's last error. */
bool rt_wide_path(wchar_t *wide, const char *path);

#endif
