#include "runtime/hash.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t rt_checksum(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

rt_key rt_hash_key(const void *bytes, size_t size)
{
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, XXH3_128bits(bytes, size));
    rt_key key;
    memcpy(key.bytes, canonical.digest, sizeof key.bytes);
    return key;
}
