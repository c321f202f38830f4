#include "tools/cache/fatbin.h"

#include <string.h>

#define MAGIC 0xba55ed50u
#define FOR_THIS_GPU 0x100000u
#define FOR_THIS_FAMILY 0x200000u
enum { KIND_PTX = 1, KIND_CUBIN = 2 };

typedef struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t contents_size;
} fatbin_header;

typedef struct entry_header {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t payload_size;
    uint32_t unused_sizes[2];
    uint16_t code_minor, code_major;
    uint32_t sm;
    uint32_t unused_name[2];
    uint64_t flags;
} entry_header;

/* Returns the number of images, or -1 unless entries fill the contents exactly. */
static int read_entries(const char *contents, size_t size, fatbin_image *images)
{
    int count = 0;
    for (entry_header entry; size > 0;) {
        if (size < sizeof entry)
            return -1;
        memcpy(&entry, contents, sizeof entry);
        if (entry.header_size < sizeof entry || entry.header_size > size ||
            entry.payload_size > size - entry.header_size)
            return -1;
        contents += entry.header_size + entry.payload_size;
        size -= entry.header_size + entry.payload_size;
        if (entry.kind != KIND_PTX && entry.kind != KIND_CUBIN)
            continue;
        if (count == FATBIN_MAX_IMAGES || entry.sm < 10 || entry.sm > RT_LARGEST_SM)
            return -1;
        const bool is_ptx = entry.kind == KIND_PTX;
        images[count++] = (fatbin_image){is_ptx ? RT_PTX : RT_CUBIN, (int)entry.sm,
                                         is_ptx ? entry.code_major * 10 + entry.code_minor : 0,
                                         (char)(entry.flags & FOR_THIS_GPU      ? 'a'
                                                : entry.flags & FOR_THIS_FAMILY ? 'f'
                                                                                : 0)};
    }
    return count;
}

void fatbin_scan(const void *bytes, size_t size,
                 void (*visit)(const fatbin_image *images, int count, void *data), void *data)
{
    fatbin_header header;
    for (size_t at = 0; at + sizeof header <= size; at += sizeof header.magic) {
        memcpy(&header, (const char *)bytes + at, sizeof header);
        const size_t contents = at + sizeof header;
        if (header.magic != MAGIC || header.version != 1 || header.header_size != sizeof header ||
            header.contents_size > size - contents)
            continue;
        fatbin_image images[FATBIN_MAX_IMAGES];
        const int count =
            read_entries((const char *)bytes + contents, header.contents_size, images);
        if (count > 0)
            visit(images, count, data);
        if (count >= 0)
            at += header.contents_size / sizeof header.magic * sizeof header.magic;
    }
}

bool fatbin_image_fits(fatbin_image image, int sm)
{
    if (image.suffix == 'a')
        return image.sm == sm;
    if (image.kind == RT_CUBIN || image.suffix == 'f')
        return rt_cubin_fits_gpu(image.sm, sm);
    return image.sm <= sm;
}
