#include "runtime/bundle_writer.h"

#include <string.h>

#include "runtime/compression.h"

rt_blob rt_writer_add_frame(rt_bundle_writer *writer, rt_blob blob, const char *frame)
{
    const rt_blob *earlier = (const rt_blob *)writer->blobs.data;
    for (size_t i = 0; i < writer->blobs.size / sizeof blob && !writer->frames.failed; i++)
        if (earlier[i].packed_size == blob.packed_size &&
            memcmp(writer->frames.data + earlier[i].offset, frame, blob.packed_size) == 0)
            return earlier[i];
    blob.offset = (uint32_t)writer->frames.size;
    rt_append(&writer->frames, frame, blob.packed_size);
    rt_append(&writer->blobs, &blob, sizeof blob);
    return blob;
}

rt_blob rt_writer_add_bytes(rt_bundle_writer *writer, const rt_buffer *bytes, int zstd_level)
{
    rt_blob blob = {.size = bytes->size, .checksum = rt_checksum(rt_text(bytes), bytes->size)};
    rt_buffer frame = {0};
    if (!rt_compress(bytes, zstd_level, &frame)) {
        writer->frames.failed = true;
    } else {
        blob.packed_size = (uint32_t)frame.size;
        blob = rt_writer_add_frame(writer, blob, frame.data);
    }
    rt_buffer_free(&frame);
    return blob;
}

void rt_writer_add_module(rt_bundle_writer *writer, const rt_module_record *module)
{
    rt_module_record record = *module;
    record.image_count = 0;
    rt_append(&writer->modules, &record, sizeof record);
}

void rt_writer_add_image(rt_bundle_writer *writer, const rt_image_record *image)
{
    if (writer->modules.failed)
        return;
    rt_module_record *last = (rt_module_record *)(writer->modules.data + writer->modules.size) - 1;
    last->image_count++;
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

bool rt_writer_finish(rt_bundle_writer *writer, rt_buffer *bundle)
{
    rt_bundle_header header = {
        .version = RT_BUNDLE_VERSION,
        .module_count = (uint32_t)(writer->modules.size / sizeof(rt_module_record)),
        .image_count = (uint32_t)(writer->images.size / sizeof(rt_image_record)),
        .frames_size = (uint32_t)writer->frames.size};
    memcpy(header.magic, RT_BUNDLE_MAGIC, sizeof header.magic);
    rt_buffer *records = &writer->modules;
    rt_append(records, writer->images.data, writer->images.size);
    header.records_checksum = rt_checksum(rt_text(records), records->size);

    rt_append(bundle, &header, sizeof header);
    rt_append(bundle, records->data, records->size);
    rt_append(bundle, writer->frames.data, writer->frames.size);
    const bool whole =
        !(bundle->failed || records->failed || writer->images.failed || writer->frames.failed);
    rt_buffer_free(&writer->modules);
    rt_buffer_free(&writer->images);
    rt_buffer_free(&writer->frames);
    rt_buffer_free(&writer->blobs);
    return whole;
}
