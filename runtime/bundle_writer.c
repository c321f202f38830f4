#include "runtime/bundle_writer.h"

#include <string.h>

#include "runtime/compression.h"
#include "runtime/nvrtc.h"

/* What is alike shares frames, and compresses to under half. Cubins are alike within a generation.
 */
typedef enum family {
    SOURCE,
    PTX,
    BEFORE_VOLTA,
    BEFORE_HOPPER,
    HOPPER,
    AFTER_HOPPER,
    FAMILIES
} family;

/* A first call unpacks up to a whole frame, at a megabyte a millisecond. Compiling takes far
 * longer. */
enum { CUBIN_FRAME_SIZE = 5 << 19, TEXT_FRAME_SIZE = 8 << 20 };

/* The contents of a record. */
typedef struct piece {
    family family;
    rt_buffer *records;
    size_t blob_at; /* in those */
    rt_buffer bytes;
    const struct piece *original; /* itself, or an earlier one with the same bytes */
    rt_blob blob;
} piece;

static void add_piece(rt_bundle_writer *writer, piece next, const rt_buffer *bytes)
{
    rt_append(&next.bytes, rt_text(bytes), bytes->size);
    next.blob = (rt_blob){.size = (uint32_t)bytes->size,
                          .checksum = rt_checksum(rt_text(bytes), bytes->size)};
    writer->pieces.failed |= next.bytes.failed;
    rt_append(&writer->pieces, &next, sizeof next);
    if (writer->pieces.failed)
        rt_buffer_free(&next.bytes);
}

void rt_writer_add_module(rt_bundle_writer *writer, const rt_module_record *module,
                          const rt_buffer *source)
{
    rt_module_record record = *module;
    record.image_count = 0;
    const size_t blob_at = writer->modules.size + offsetof(rt_module_record, source);
    add_piece(writer, (piece){SOURCE, &writer->modules, .blob_at = blob_at}, source);
    rt_append(&writer->modules, &record, sizeof record);
}

void rt_writer_add_image(rt_bundle_writer *writer, const rt_image_record *image,
                         const rt_buffer *bytes)
{
    if (writer->modules.failed)
        return;
    rt_module_record *last = (rt_module_record *)(writer->modules.data + writer->modules.size) - 1;
    last->image_count++;
    const family own = image->kind == RT_PTX ? PTX
                       : image->sm < 70      ? BEFORE_VOLTA
                       : image->sm < 90      ? BEFORE_HOPPER
                       : image->sm < 100     ? HOPPER
                                             : AFTER_HOPPER;
    const size_t blob_at = writer->images.size + offsetof(rt_image_record, blob);
    add_piece(writer, (piece){own, &writer->images, .blob_at = blob_at}, bytes);
    rt_append(&writer->images, image, sizeof *image);
}

bool rt_module_key(const rt_buffer *source, const char *options, rt_key *key)
{
    rt_buffer all = {0};
    rt_append(&all, options, strlen(options) + 1);
    rt_append(&all, source->data, source->size);
    *key = rt_hash_key(rt_text(&all), all.size);
    const bool whole = !all.failed;
    rt_buffer_free(&all);
    return whole;
}

static const piece *first_like(const piece *next, const piece *first)
{
    while (first->family != next->family || first->blob.checksum != next->blob.checksum ||
           first->bytes.size != next->bytes.size ||
           memcmp(rt_text(&first->bytes), rt_text(&next->bytes), next->bytes.size) != 0)
        first++;
    return first;
}

/* Packs the family's pieces from `first` on, as many as fit. Returns the next one. */
static piece *add_frame(family wanted, piece *first, const piece *end, int zstd_level,
                        rt_buffer *frames)
{
    const size_t limit = wanted <= PTX ? TEXT_FRAME_SIZE : CUBIN_FRAME_SIZE;
    rt_buffer contents = {0}, frame = {0};
    piece *next = first;
    for (; next < end; next++) {
        if (next->family != wanted || next->original != next)
            continue;
        if (contents.size > 0 && contents.size + next->bytes.size > limit)
            break;
        next->blob.start = (uint32_t)contents.size;
        rt_append(&contents, rt_text(&next->bytes), next->bytes.size);
    }
    frames->failed |=
        contents.failed || (contents.size > 0 && !rt_compress(&contents, zstd_level, &frame));
    for (; first < next; first++) {
        if (first->family == wanted) {
            first->blob.offset = (uint32_t)frames->size;
            first->blob.packed_size = (uint32_t)frame.size;
        }
    }
    rt_append(frames, rt_text(&frame), frame.size);
    rt_buffer_free(&contents);
    rt_buffer_free(&frame);
    return next;
}

static void pack_pieces(piece *pieces, size_t count, int zstd_level, rt_buffer *frames)
{
    for (size_t i = 0; i < count; i++)
        pieces[i].original = first_like(&pieces[i], pieces);
    for (family wanted = SOURCE; count > 0 && wanted < FAMILIES; wanted++)
        for (piece *next = pieces; next < pieces + count;)
            next = add_frame(wanted, next, pieces + count, zstd_level, frames);
    for (size_t i = 0; i < count; i++)
        memcpy(pieces[i].records->data + pieces[i].blob_at, &pieces[i].original->blob,
               sizeof(rt_blob));
}

bool rt_writer_finish(rt_bundle_writer *writer, int zstd_level, rt_buffer *bundle)
{
    piece *pieces = (piece *)writer->pieces.data;
    const size_t count = writer->pieces.size / sizeof *pieces;
    rt_buffer frames = {.failed = writer->modules.failed || writer->images.failed ||
                                  writer->pieces.failed};
    if (!frames.failed)
        pack_pieces(pieces, count, zstd_level, &frames);
    rt_bundle_header header = {
        .version = RT_BUNDLE_VERSION,
        .module_count = (uint32_t)(writer->modules.size / sizeof(rt_module_record)),
        .image_count = (uint32_t)(writer->images.size / sizeof(rt_image_record)),
        .frames_size = (uint32_t)frames.size};
    memcpy(header.magic, RT_BUNDLE_MAGIC, sizeof header.magic);
    rt_buffer *records = &writer->modules;
    rt_append(records, writer->images.data, writer->images.size);
    header.records_checksum = rt_checksum(rt_text(records), records->size);

    rt_append(bundle, &header, sizeof header);
    rt_append(bundle, records->data, records->size);
    rt_append(bundle, frames.data, frames.size);
    const bool whole = !(bundle->failed || records->failed || frames.failed);
    for (size_t i = 0; i < count; i++)
        rt_buffer_free(&pieces[i].bytes);
    rt_buffer_free(&writer->modules);
    rt_buffer_free(&writer->images);
    rt_buffer_free(&writer->pieces);
    rt_buffer_free(&frames);
    return whole;
}
