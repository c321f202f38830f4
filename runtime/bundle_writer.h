/* Writes bundles: add a module, then its images, and so on. */
#ifndef RT_BUNDLE_WRITER_H
#define RT_BUNDLE_WRITER_H

#include "runtime/bundle_format.h"

/* Starts as {0}. */
typedef struct rt_bundle_writer {
    rt_buffer modules, images, frames;
    rt_buffer blobs; /* an rt_blob for each frame, to find equal contents */
} rt_bundle_writer;

/* Adds a frame that is compressed already, as `blob` describes it. Returns its new place. */
rt_blob rt_writer_add_frame(rt_bundle_writer *writer, rt_blob blob, const char *frame);
/* Compresses and adds bytes. */
rt_blob rt_writer_add_bytes(rt_bundle_writer *writer, const rt_buffer *bytes, int zstd_level);

/* Ignores the record's image_count. */
void rt_writer_add_module(rt_bundle_writer *writer, const rt_module_record *module);
void rt_writer_add_image(rt_bundle_writer *writer, const rt_image_record *image);

/* The key under which the cache finds what is compiled from `source` with these options. */
bool rt_module_key(const rt_buffer *source, const char *options, rt_key *key);

/* Frees the writer. False if memory ran out at any step. */
bool rt_writer_finish(rt_bundle_writer *writer, rt_buffer *bundle);

#endif
