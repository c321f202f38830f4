/* The packer's files appear whole, or not at all. */
#ifndef RT_OUTPUT_H
#define RT_OUTPUT_H

#include "runtime/text.h"

/* On failure, says why on stderr. */
bool write_output(const char *path, const rt_buffer *contents);

#endif
