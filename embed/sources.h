/* Gathers a kernel file and all that it includes, so that NVRTC needs no file system. */
#ifndef RT_SOURCES_H
#define RT_SOURCES_H

#include "runtime/text.h"

/* Starts as {0}. */
typedef struct sources {
    rt_buffer files; /* as rt_source's */
    rt_buffer paths; /* where each came from, NUL-ended, in the same order */
} sources;

/* Follows every #include "name", whatever #if it stands in. A name is looked for beside the file
 * that includes it, then in `folders` (one a line). On failure, says why on stderr. */
bool sources_gather(sources *gathered, const char *path, const char *folders);
void sources_free(sources *gathered);

#endif
