/* Keeps compiled modules in a folder that several builds share, such as those for Linux and for
 * Windows. A module is found by all that went into it, so a stale one is never taken. */
#ifndef RT_STORE_H
#define RT_STORE_H

#include "runtime/text.h"

/* `recipe` holds all that the module depends on, the packer aside. */
bool store_fetch(const char *folder, const rt_buffer *recipe, rt_buffer *bundle);
/* A failure only costs the next build its time. */
void store_keep(const char *folder, const rt_buffer *recipe, const rt_buffer *bundle);

#endif
