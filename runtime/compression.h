/* The only use of zstd, so that the static library can hold a private copy of it. */
#ifndef RT_COMPRESSION_H
#define RT_COMPRESSION_H

#include "runtime/text.h"

/* Each fills an empty buffer. On failure the buffer must still be freed. */
bool rt_compress(const rt_buffer *bytes, int level, rt_buffer *frame);
/* The `size` bytes from `start` on. It unpacks no further than those. */
bool rt_decompress(const char *frame, size_t frame_size, size_t start, size_t size,
                   rt_buffer *bytes);

#endif
