/* Keeps compiled modules, and bundles that were slow to compress, in a folder that several builds
 * share. Each is found by all that went into it, so a stale one is never taken. */
#ifndef RT_STORE_H
#define RT_STORE_H

#include "runtime/text.h"

/* `recipe` holds all that the bundle depends on, the packer aside. */
bool store_fetch(const char *folder, const rt_buffer *recipe, rt_buffer *bundle);
/* A failure only costs the next build its time. */
void store_keep(const char *folder, const rt_buffer *recipe, const rt_buffer *bundle);

#endif
