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

static bool read_on(ZSTD_DStream *stream, ZSTD_inBuffer *frame, void *to, size_t size)
{
    ZSTD_outBuffer bytes = {to, size, 0};
    return !ZSTD_isError(ZSTD_decompressStream(stream, &bytes, frame)) && bytes.pos == size;
}

bool rt_decompress(const char *frame, size_t frame_size, size_t start, size_t size,
                   rt_buffer *bytes)
{
    const unsigned long long whole = ZSTD_getFrameContentSize(frame, frame_size);
    ZSTD_DStream *stream = ZSTD_createDStream();
    ZSTD_inBuffer packed = {frame, frame_size, 0};
    bool good =
        stream && whole < ZSTD_CONTENTSIZE_ERROR && start + size <= whole && rt_extend(bytes, size);
    char skipped[4096];
    for (size_t step; good && start > 0; start -= step) {
        step = start < sizeof skipped ? start : sizeof skipped;
        good = read_on(stream, &packed, skipped, step);
    }
    good = good && read_on(stream, &packed, bytes->data, size);
    ZSTD_freeDStream(stream);
    return good;
}
