/* Whether an ELF file, a PE file or a fat binary holds all that its own headers promise. */
#ifndef RT_BINARY_FILE_H
#define RT_BINARY_FILE_H

#include "runtime/platform.h"

/* Whether it begins as one of the three. */
bool rt_is_binary(const void *bytes, size_t size);

/* Words such as "is cut short"; NULL for a whole file, and for one of another kind. */
const char *rt_binary_damage(const void *bytes, size_t size);

#endif
