#include "runtime/compression.h"

#include <zstd.h>

bool rt_compress(const rt_buffer *bytes, int level, rt_buffer *frame)
{
    if (!rt_extend(frame, ZSTD_compressBound(bytes->size)))
        return false;
    const size_t size = ZSTD_compress(frame->data, frame->size, rt_text(bytes), bytes->size, level);
    if (ZSTD_isError(size))
        return false;
    frame->data[frame->size = size] = '\0';
    return true;
}

bool rt_decompress(const char *frame, size_t frame_size, size_t size, rt_buffer *bytes)
{
    return ZSTD_getFrameContentSize(frame, frame_size) == size && rt_extend(bytes, size) &&
           ZSTD_decompress(bytes->data, size, frame, frame_size) == size;
}
