/* Reads and lowers the labels of PTX text. */
#ifndef RT_PTX_H
#define RT_PTX_H

#include "runtime/versions.h"

/* The GPU of the .target line, or 0. */
int rt_ptx_target(const rt_buffer *ptx);

/* Lowers the .version line to `isa`, so that older drivers take the PTX. Returns the ISA that it
 * is left with, or 0 if there is no such line. */
int rt_ptx_relabel(rt_buffer *ptx, int isa);

/* Blanks each .pragma but "nounroll". They are only hints, but a compiler writes those of its own
 * ISA, which ptxas refuses under a lower label. Lowering does this too. */
void rt_ptx_drop_hints(rt_buffer *ptx);

#endif
