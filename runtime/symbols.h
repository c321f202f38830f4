/* Fills a struct of function pointers from a shared library. */
#ifndef RT_SYMBOLS_H
#define RT_SYMBOLS_H

#include <string.h>

#include "runtime/platform.h"

typedef struct rt_symbol {
    const char *name;
    size_t offset;
} rt_symbol;

/* Returns the name of a symbol that the library lacks, or NULL if it has them all. */
static inline const char *rt_bind_symbols(void *library, void *table, const rt_symbol *symbols,
                                          size_t count)
{
    const char *missing = NULL;
    for (size_t i = 0; i < count; i++) {
        void *address = rt_library_symbol(library, symbols[i].name);
        memcpy((char *)table + symbols[i].offset, (const void *)&address, sizeof address);
        if (!address)
            missing = symbols[i].name;
    }
    return missing;
}

#endif
