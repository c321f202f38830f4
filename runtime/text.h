/* Growing buffers, and lists within strings. */
#ifndef RT_TEXT_H
#define RT_TEXT_H

#include "runtime/platform.h"

/* Bytes on the heap, always followed by a NUL. Starts as {0}. */
typedef struct rt_buffer {
    char *data;
    size_t size;
    bool failed; /* an append ran out of memory, and was dropped */
} rt_buffer;

void rt_append(rt_buffer *buffer, const void *bytes, size_t size);
void rt_appendf(rt_buffer *buffer, const char *format, ...) RT_PRINTF(2, 3);
/* Adds `size` bytes for the caller to fill. NULL when out of memory. */
char *rt_extend(rt_buffer *buffer, size_t size);
const char *rt_text(const rt_buffer *buffer);
void rt_buffer_free(rt_buffer *buffer);
/* Replaces the buffer's contents with a file's. Returns 0 or an errno value. */
int rt_buffer_read(rt_buffer *buffer, const char *path, size_t limit);

/* Copies the next non-empty item of a list into `item`, cut to fit, and moves *cursor past it.
 * False at the end, and for a NULL list. */
bool rt_next_item(const char **cursor, const char *separators, char *item, size_t capacity);
#define RT_WORD_SEPARATORS ",; \t\r\n"

/* Copies `text` without the spaces and line ends around it. False if it had to be cut to fit. */
bool rt_trim(char *trimmed, size_t capacity, const char *text);

bool rt_equal_ignoring_case(const char *a, const char *b);
bool rt_ends_with(const char *text, const char *suffix);

#endif
