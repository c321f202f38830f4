#include "embed/sources.h"

#include <stdio.h>
#include <string.h>

enum { MAX_FILE_SIZE = 16 << 20, MAX_FILES = 256 };

/* Reads the name from a line such as `#include "common/device.cuh"`. */
static bool included_name(const char *line, char *name)
{
    line += strspn(line, " \t");
    if (*line++ != '#')
        return false;
    line += strspn(line, " \t");
    if (strncmp(line, "include", strlen("include")) != 0)
        return false;
    line += strlen("include");
    line += strspn(line, " \t");
    return *line == '"' && rt_next_item(&line, "\"\n", name, RT_PATH_MAX);
}

static bool locate(const char *name, const char *includer, const char *folders, char *path)
{
    char folder[RT_PATH_MAX];
    rt_file_info info;
    if (!rt_path_parent(folder, includer))
        snprintf(folder, sizeof folder, ".");
    do {
        if (rt_path_join(path, folder, name) && rt_file_stat(path, &info) == 0 && info.is_regular)
            return true;
    } while (rt_next_item(&folders, "\n", folder, sizeof folder));
    return false;
}

/* The text that was gathered under `name`, or NULL. Counts the files before it. */
static const char *find_text(const sources *gathered, const char *name, int *count)
{
    *count = 0;
    for (size_t at = 0; at < gathered->files.size; ++*count) {
        const char *own_name = gathered->files.data + at;
        const char *text = own_name + strlen(own_name) + 1;
        if (strcmp(own_name, name) == 0)
            return text;
        at = (size_t)(text - gathered->files.data) + strlen(text) + 1;
    }
    return NULL;
}

/* Drops a byte-order mark and carriage returns: a checkout on Windows must give the same key. */
static bool read_text(const char *path, rt_buffer *text)
{
    const int error = rt_buffer_read(text, path, MAX_FILE_SIZE);
    if (error || strlen(rt_text(text)) != text->size) {
        fprintf(stderr, "cannot read %s: %s\n", path, error ? strerror(error) : "it is not text");
        return false;
    }
    size_t kept = 0;
    for (size_t at = strncmp(text->data, "\xef\xbb\xbf", 3) ? 0 : 3; at < text->size; at++)
        if (text->data[at] != '\r')
            text->data[kept++] = text->data[at];
    text->data[text->size = kept] = '\0';
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_FILES bounds the depth */
static bool gather(sources *gathered, const char *name, const char *path, const char *folders)
{
    rt_buffer text = {0};
    int count;
    bool good = read_text(path, &text);
    const char *earlier = find_text(gathered, name, &count);
    if (good && (earlier ? strcmp(earlier, text.data) != 0 : count == MAX_FILES)) {
        fprintf(stderr, "%s: %s\n", path,
                earlier ? "another file is included under the same name" : "too many headers");
        good = false;
    }
    if (good && !earlier) {
        rt_append(&gathered->files, name, strlen(name) + 1);
        rt_append(&gathered->files, text.data, text.size + 1);
        rt_append(&gathered->paths, path, strlen(path) + 1);
        good = !gathered->files.failed && !gathered->paths.failed;
    }
    for (const char *line = text.data; good && !earlier && line; line = strchr(line, '\n')) {
        char included[RT_PATH_MAX], found[RT_PATH_MAX];
        line += *line == '\n';
        /* A header that is nowhere may stand in an #if that is false. NVRTC will tell. */
        if (included_name(line, included) && locate(included, path, folders, found))
            good = gather(gathered, included, found, folders);
    }
    rt_buffer_free(&text);
    return good;
}

bool sources_gather(sources *gathered, const char *path, const char *folders)
{
    return gather(gathered, rt_path_name(path), path, folders);
}

void sources_free(sources *gathered)
{
    rt_buffer_free(&gathered->files);
    rt_buffer_free(&gathered->paths);
}
