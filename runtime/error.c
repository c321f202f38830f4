#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "runtime/text.h"

enum { MESSAGE_SIZE = 8192, LARGEST_STRUCT = 4096 };

static RT_THREAD_LOCAL char last_error[MESSAGE_SIZE];

const char *rt_last_error(void)
{
    return last_error;
}

void rt_set_error(const char *format, ...)
{
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

rtdet_status rt_blame(const char *subject, rtdet_status status)
{
    if (status != RTDET_OK)
        rt_set_error("%s: %s", subject, last_error);
    return status;
}

void rt_log(const char *format, ...)
{
    const char *level = rt_getenv("RTDET_LOG");
    char word[8];
    if (!level || !rt_trim(word, sizeof word, level) || !rt_equal_ignoring_case(word, "info"))
        return;
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "rtdet: %s\n", message);
}

rtdet_status rt_read_struct(const char *name, const void *theirs, void *ours, size_t size,
                            size_t first_size)
{
    memset(ours, 0, size);
    if (!theirs)
        return rt_fail(RTDET_ERROR_ARGUMENT, "%s is NULL", name);
    size_t their_size;
    memcpy(&their_size, theirs, sizeof their_size);
    if (their_size < first_size || their_size > LARGEST_STRUCT)
        return rt_fail(RTDET_ERROR_ARGUMENT,
                       "%s->struct_size is %zu, but must be the size of the struct (%zu)", name,
                       their_size, size);
    for (size_t at = size; at < their_size; at++)
        if (((const char *)theirs)[at] != 0)
            return rt_fail(RTDET_ERROR_ARGUMENT, "%s sets a field that rtdet %s does not have",
                           name, RT_VERSION);
    memcpy(ours, theirs, their_size < size ? their_size : size);
    return RTDET_OK;
}
