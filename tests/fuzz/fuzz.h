#ifndef FUZZ_H
#define FUZZ_H

#include <stdlib.h>
#include <string.h>

#include "runtime/text.h"

#define HOLDS(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline rt_buffer copy_of(const uint8_t *data, size_t size)
{
    rt_buffer copy = {0};
    rt_append(&copy, data, size);
    HOLDS(copy.data != NULL);
    return copy;
}

#endif
