/* The part of the seam that only works on text. */
#include "runtime/platform.h"

#include <stdio.h>
#include <string.h>

bool rt_path_join(char *path, const char *folder, const char *name)
{
    return snprintf(path, RT_PATH_MAX, "%s%c%s", folder, RT_PATH_SEPARATORS[0], name) < RT_PATH_MAX;
}

const char *rt_path_name(const char *path)
{
    for (const char *separator; (separator = strpbrk(path, RT_PATH_SEPARATORS));)
        path = separator + 1;
    return path;
}

bool rt_path_parent(char *parent, const char *path)
{
    const size_t name_at = (size_t)(rt_path_name(path) - path);
    if (name_at == 0 || name_at > RT_PATH_MAX)
        return false;
    const size_t length = name_at == 1 ? 1 : name_at - 1;
    memmove(parent, path, length);
    parent[length] = '\0';
    return true;
}
