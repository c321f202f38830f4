/* Finds the CUDA images that nvcc embedded in a program or library.
 *
 * nvcc writes one "fat binary" for each .cu file, holding a cubin or PTX for each target. We look
 * for their headers anywhere in the file, so ELF and PE need no parser, and unpack nothing. */
#ifndef CACHE_FATBIN_H
#define CACHE_FATBIN_H

#include "runtime/nvrtc.h"

typedef struct fatbin_image {
    rt_image_kind kind;
    int sm;
    int isa;     /* of PTX */
    char suffix; /* 'a' for this very GPU, 'f' for its family, or 0 */
} fatbin_image;

/* A fat binary that claims more is taken to be none. */
enum { FATBIN_MAX_IMAGES = 256 };

/* Calls `visit` for each fat binary that has a cubin or PTX. Allocates nothing. */
void fatbin_scan(const void *bytes, size_t size,
                 void (*visit)(const fatbin_image *images, int count, void *data), void *data);

/* Leaving the driver's version aside. */
bool fatbin_image_fits(fatbin_image image, int sm);

#endif
