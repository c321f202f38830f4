/* A cache entry is one file that holds one cubin. Numbers are little-endian.
 *
 *   name = MODULE.KEY.sm_SM.tTIER-ISA.cudaVERSION.PRODUCER.v1.rtdet
 *   file = header, cubin, XXH3-64 of all before it
 *
 * Users keep entries, so every later release must go on reading this version. */
#ifndef RT_CACHE_ENTRY_H
#define RT_CACHE_ENTRY_H

#include "runtime/bundle_format.h"

#define RT_ENTRY_MAGIC "RTDETIMG"
#define RT_ENTRY_SUFFIX ".rtdet"

enum {
    RT_ENTRY_VERSION = 1,
    RT_ENTRY_NAME_SIZE = 192,
    RT_MAX_ENTRY_SIZE = RT_MAX_IMAGE_SIZE + 128
};

typedef enum rt_producer { RT_BY_NVRTC = 1, RT_BY_DRIVER = 2 } rt_producer;

/* All that an entry's name says. The header repeats it, so that a renamed file is a miss. */
typedef struct rt_entry_id {
    char module[RT_NAME_SIZE]; /* padded with NULs */
    rt_key key;
    uint16_t sm;
    uint16_t producer; /* rt_producer */
    rt_tier tier;
    uint32_t producer_cuda;
} rt_entry_id;

typedef struct rt_entry_header {
    char magic[8];
    uint32_t version;
    uint32_t cubin_size;
    rt_entry_id id;
} rt_entry_header;

_Static_assert(sizeof(rt_entry_header) == 108, "the stored layout");

typedef enum rt_entry_state { RT_ENTRY_SOUND, RT_ENTRY_DAMAGED, RT_ENTRY_NEWER } rt_entry_state;

const char *rt_producer_name(int producer);

/* `name` has room for RT_ENTRY_NAME_SIZE bytes. */
void rt_entry_name(const rt_entry_id *id, char *name);
/* False unless `name` is exactly what rt_entry_name gives for some entry. */
bool rt_entry_parse_name(const char *name, rt_entry_id *id);

void rt_entry_encode(const rt_entry_id *id, const rt_buffer *cubin, rt_buffer *file);
/* Cuts a sound file down to its cubin. */
rt_entry_state rt_entry_decode(const rt_entry_id *id, rt_buffer *file);

#endif
