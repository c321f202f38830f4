/* The per-thread error message, and RTDET_LOG. */
#ifndef RT_ERROR_H
#define RT_ERROR_H

#include "rtdet/core.h"
#include "runtime/platform.h"

#define RT_QUOTE(text) #text
#define RT_DOTTED(major, minor, patch) RT_QUOTE(major) "." RT_QUOTE(minor) "." RT_QUOTE(patch)
#define RT_VERSION RT_DOTTED(RTDET_VERSION_MAJOR, RTDET_VERSION_MINOR, RTDET_VERSION_PATCH)

const char *rt_last_error(void);

/* The arguments may include rt_last_error(). */
void rt_set_error(const char *format, ...) RT_PRINTF(1, 2);

/* Sets the message and yields `status`. */
#define rt_fail(status, ...) (rt_set_error(__VA_ARGS__), (rtdet_status)(status))
#define rt_out_of_memory() rt_fail(RTDET_ERROR_MEMORY, "out of host memory")

/* Puts "subject: " before the message of a failure, and returns its status. */
rtdet_status rt_blame(const char *subject, rtdet_status status);

void rt_log(const char *format, ...) RT_PRINTF(1, 2);

/* Copies a caller's struct that begins with struct_size into `ours`, zeroing the fields that the
 * caller's release lacks. `first_size` is the struct's size when it was first released.
 * A new field must lie past the old sizeof: callers may have left anything in the tail padding. */
rtdet_status rt_read_struct(const char *name, const void *theirs, void *ours, size_t size,
                            size_t first_size);

/* For first_size: where a field ends. */
#define RT_END_OF(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

#endif
