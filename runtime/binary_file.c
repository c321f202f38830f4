#include "runtime/binary_file.h"

#include <string.h>

#define ELF_MAGIC "\177ELF"
#define PE_MAGIC "MZ"
#define FATBIN_MAGIC "\x50\xed\x55\xba"

/* Notes any reach past the end. */
typedef struct reader {
    const char *bytes;
    size_t size;
    bool is_cut;
} reader;

static bool holds(reader *file, uint64_t offset, uint64_t length)
{
    file->is_cut |= offset > file->size || length > file->size - offset;
    return !file->is_cut;
}

static uint64_t field(reader *file, uint64_t offset, size_t length)
{
    uint64_t value = 0;
    if (holds(file, offset, length))
        memcpy(&value, file->bytes + offset, length);
    return value;
}

static bool begins_with(const reader *file, const char *magic)
{
    const size_t length = strlen(magic);
    return memcmp(file->bytes, magic, length < file->size ? length : file->size) == 0;
}

/* Returns whether the sections' table is blank, as where a download reserved its room first. */
static bool walk_elf(reader *file)
{
    enum { IS_64_BIT = 2, LOADED_SEGMENT = 1 };
    if (field(file, 4, 1) != IS_64_BIT)
        return false;
    const uint64_t segments = field(file, 32, 8), segment_size = field(file, 54, 2);
    for (uint64_t i = field(file, 56, 2); i-- > 0 && holds(file, segments, 0);) {
        const uint64_t at = segments + i * segment_size;
        if (holds(file, at, segment_size) && field(file, at, 4) == LOADED_SEGMENT)
            holds(file, field(file, at + 8, 8), field(file, at + 32, 8));
    }
    const uint64_t sections = field(file, 40, 8), section_size = field(file, 58, 2);
    const uint64_t count = field(file, 60, 2), names = field(file, 62, 2);
    return holds(file, sections, count * section_size) && names > 0 && names < count &&
           field(file, sections + names * section_size + 4, 4) == 0;
}

static void walk_pe(reader *file)
{
    enum { FILE_HEADER = 24, SECTION = 40 };
    const uint64_t header = field(file, 60, 4);
    const uint64_t sections = header + FILE_HEADER + field(file, header + 20, 2);
    for (uint64_t i = field(file, header + 6, 2); i-- > 0;) {
        const uint64_t at = sections + i * SECTION;
        holds(file, field(file, at + 20, 4), field(file, at + 16, 4));
    }
}

bool rt_is_binary(const void *bytes, size_t size)
{
    const reader file = {bytes, size, false};
    return size > 0 && (begins_with(&file, ELF_MAGIC) || begins_with(&file, PE_MAGIC) ||
                        begins_with(&file, FATBIN_MAGIC));
}

const char *rt_binary_damage(const void *bytes, size_t size)
{
    enum { FATBIN_HEADER = 16 };
    reader file = {bytes, size, false};
    bool is_blank = false;
    if (size == 0)
        return "is empty";
    if (begins_with(&file, ELF_MAGIC))
        is_blank = walk_elf(&file);
    else if (begins_with(&file, PE_MAGIC))
        walk_pe(&file);
    else if (begins_with(&file, FATBIN_MAGIC))
        holds(&file, FATBIN_HEADER, field(&file, 8, 8));
    return file.is_cut ? "is cut short" : is_blank ? "ends in zeros" : NULL;
}
