#include "runtime/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *rt_extend(rt_buffer *buffer, size_t size)
{
    char *grown = realloc(buffer->data, buffer->size + size + 1);
    if (!grown) {
        buffer->failed = true;
        return NULL;
    }
    buffer->data = grown;
    buffer->size += size;
    grown[buffer->size] = '\0';
    return grown + buffer->size - size;
}

void rt_append(rt_buffer *buffer, const void *bytes, size_t size)
{
    char *end = rt_extend(buffer, size);
    if (end && size > 0)
        memcpy(end, bytes, size);
}

void rt_appendf(rt_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *end = length > 0 ? rt_extend(buffer, (size_t)length) : NULL;
    if (!end)
        return;
    va_start(arguments, format);
    vsnprintf(end, (size_t)length + 1, format, arguments);
    va_end(arguments);
}

const char *rt_text(const rt_buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void rt_buffer_free(rt_buffer *buffer)
{
    free(buffer->data);
    *buffer = (rt_buffer){0};
}

int rt_buffer_read(rt_buffer *buffer, const char *path, size_t limit)
{
    rt_buffer_free(buffer);
    void *data = NULL;
    const int error = rt_file_read(path, limit, &data, &buffer->size);
    buffer->data = data;
    return error;
}

bool rt_next_item(const char **cursor, const char *separators, char *item, size_t capacity)
{
    if (!*cursor)
        return false;
    const char *start = *cursor + strspn(*cursor, separators);
    const size_t length = strcspn(start, separators);
    const size_t kept = length < capacity ? length : capacity - 1;
    memcpy(item, start, kept);
    item[kept] = '\0';
    *cursor = start + length;
    return length > 0;
}

bool rt_trim(char *trimmed, size_t capacity, const char *text)
{
    static const char blanks[] = " \r\n";
    text += strspn(text, blanks);
    int length = (int)strlen(text);
    while (length > 0 && strchr(blanks, text[length - 1]))
        length--;
    return (size_t)snprintf(trimmed, capacity, "%.*s", length, text) < capacity;
}

/* Not tolower, which follows the program's locale. */
static int lower_case(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool rt_equal_ignoring_case(const char *a, const char *b)
{
    while (*a && lower_case(*a) == lower_case(*b)) {
        a++;
        b++;
    }
    return *a == *b;
}

bool rt_ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}
