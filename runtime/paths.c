/* The part of the seam that is the same on every system. */
#include "runtime/text.h"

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

/* As in $HOME/k, /scratch/${USER} or %LOCALAPPDATA%\k. */
static bool has_variable(const char *path)
{
    for (const char *at = path; (at = strpbrk(at, "$%")); at++)
        if (at == path || strchr(RT_PATH_SEPARATORS, at[-1]))
            return true;
    return false;
}

const char *rt_path_as_meant(char *path, const char *typed)
{
    char text[RT_PATH_MAX], user[256], home[RT_PATH_MAX] = "";
    rt_file_info info;
    path[0] = '\0';
    if (!rt_trim(text, sizeof text, typed))
        return "it is too long";
    if (text[0] == '"' || text[0] == '\'')
        return "it is in quotes, which only a shell would remove; leave them out";
    if (has_variable(text) && rt_file_stat(text, &info) != 0)
        return "it names a variable, which only a shell would expand; write the path out";
    const char *rest = text;
    if (text[0] == '~') {
        rest += strcspn(text, RT_PATH_SEPARATORS);
        snprintf(user, sizeof user, "%.*s", (int)(rest - text - 1), text + 1);
        if (!rt_home_folder(home, user))
            return "it begins with ~, but there is no such home folder";
    }
    return snprintf(path, RT_PATH_MAX, "%s%s", home, rest) < RT_PATH_MAX ? NULL : "it is too long";
}
