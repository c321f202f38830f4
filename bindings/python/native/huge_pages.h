/* A large result on the host is new memory, and taking it a small page at a time costs more than
 * computing it. So we ask Linux for huge pages, as NumPy does for its own arrays. */
#ifndef PY_HUGE_PAGES_H
#define PY_HUGE_PAGES_H

#include "rtdet/core.h"

#ifdef __linux__
#include <sys/mman.h>

static void prefer_huge_pages(const rtdet_tensor *result)
{
    /* From LEAST on, malloc maps each block anew, so the advice ends with the result. */
    enum { LEAST = 32 << 20, HUGE_PAGE = 2 << 20 };
    if (!result || result->device.type != RTDET_DEVICE_HOST)
        return;
    size_t bytes = result->dtype.bits / 8;
    for (int dim = 0; dim < result->ndim; dim++)
        bytes *= (size_t)result->shape[dim];
    char *start = (char *)result->data + result->byte_offset;
    const size_t skipped = -(uintptr_t)start % HUGE_PAGE;
    if (bytes >= LEAST)
        (void)madvise(start + skipped, (bytes - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}
#else
#define prefer_huge_pages(result) (void)(result)
#endif

#endif
