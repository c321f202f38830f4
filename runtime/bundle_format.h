/* A bundle holds modules: for each its source, and images compiled from it. Numbers are
 * little-endian, strings are NUL-ended, and no record has padding.
 *
 *   bundle = header, module * module_count, image * image_count, zstd frames
 *
 * Users keep bundles, so every later release must go on reading every version. Version 1 is version
 * 2 with a frame for each blob, and no exact tier. */
#ifndef RT_BUNDLE_FORMAT_H
#define RT_BUNDLE_FORMAT_H

#include "runtime/hash.h"
#include "runtime/versions.h"

#define RT_BUNDLE_MAGIC "RTDETBND"

enum {
    RT_BUNDLE_VERSION = 2,
    RT_NAME_SIZE = 64,
    RT_OPTIONS_SIZE = 1024,
    RT_MAX_TIERS = 8,
    /* Checked before anything is allocated. */
    RT_MAX_MODULES = 4096,
    RT_MAX_MODULE_IMAGES = 64,
    RT_MAX_IMAGE_SIZE = 256 << 20,
    RT_MAX_BUNDLE_SIZE = 1 << 30
};

typedef struct rt_bundle_header {
    char magic[8];
    uint32_t version;
    uint32_t module_count;
    uint32_t image_count;
    uint32_t frames_size;
    uint64_t records_checksum; /* of the module and image records */
} rt_bundle_header;

/* Some of the bytes that one zstd frame unpacks to. Records with equal contents share them. */
typedef struct rt_blob {
    uint32_t offset; /* of the frame, from the first one */
    uint32_t packed_size;
    uint32_t size;
    uint32_t start;    /* in the unpacked frame */
    uint64_t checksum; /* of the blob's own bytes */
} rt_blob;

typedef struct rt_module_record {
    char name[RT_NAME_SIZE];       /* letters, digits and underscores */
    char group[RT_NAME_SIZE];      /* the operator, by which users pick modules */
    char options[RT_OPTIONS_SIZE]; /* for NVRTC, one a line */
    rt_key key;                    /* of the source and the options */
    rt_blob source;                /* as rt_source's files; of size 0 if there is none */
    rt_tier tiers[RT_MAX_TIERS];   /* by rising rank */
    uint32_t tier_count;
    uint32_t image_count; /* each module's images follow those of the module before */
} rt_module_record;

typedef struct rt_image_record {
    uint16_t kind; /* rt_image_kind */
    uint16_t sm;   /* 0 for a cubin that only the driver can judge */
    rt_tier tier;
    uint32_t producer_cuda;
    uint32_t isa; /* the label of PTX; 0 for a cubin */
    rt_blob blob;
} rt_image_record;

_Static_assert(sizeof(rt_bundle_header) == 32, "the stored layout");
_Static_assert(sizeof(rt_module_record) == 1232, "the stored layout");
_Static_assert(sizeof(rt_image_record) == 40, "the stored layout");

#endif
