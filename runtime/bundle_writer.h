/* Writes bundles: add a module, then its images, and so on. */
#ifndef RT_BUNDLE_WRITER_H
#define RT_BUNDLE_WRITER_H

#include "runtime/bundle_format.h"

/* Starts as {0}. */
typedef struct rt_bundle_writer {
    rt_buffer modules, images, pieces;
} rt_bundle_writer;

/* Each copies the bytes, and fills in the record's blob and count. */
void rt_writer_add_module(rt_bundle_writer *writer, const rt_module_record *module,
                          const rt_buffer *source);
void rt_writer_add_image(rt_bundle_writer *writer, const rt_image_record *image,
                         const rt_buffer *bytes);

/* The key under which the cache finds what is compiled from `source` with these options. */
bool rt_module_key(const rt_buffer *source, const char *options, rt_key *key);

/* Frees the writer. False if memory ran out at any step. */
bool rt_writer_finish(rt_bundle_writer *writer, int zstd_level, rt_buffer *bundle);

#endif
