/* xxHash, compiled in so that none of its symbols leave the library. */
#ifndef RT_HASH_H
#define RT_HASH_H

#include <stddef.h>
#include <stdint.h>

typedef struct rt_key {
    uint8_t bytes[16];
} rt_key;

/* XXH3, 64 bits. */
uint64_t rt_checksum(const void *bytes, size_t size);
/* XXH3, 128 bits, most significant byte first. */
rt_key rt_hash_key(const void *bytes, size_t size);

#endif
