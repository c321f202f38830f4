/* Cache entries and their names. */
#include "runtime/cache_entry.h"
#include "tests/fuzz/fuzz.h"

static void decode(const uint8_t *data, size_t size, bool reseal)
{
    rt_buffer file = copy_of(data, size), again = {0};
    rt_entry_header header = {0};
    if (size >= sizeof header + sizeof(uint64_t)) {
        memcpy(&header, data, sizeof header);
        const uint64_t checksum = rt_checksum(data, size - sizeof checksum);
        if (reseal)
            memcpy(file.data + size - sizeof checksum, &checksum, sizeof checksum);
    }
    if (rt_entry_decode(&header.id, &file) == RT_ENTRY_SOUND) {
        rt_entry_encode(&header.id, &file, &again);
        HOLDS(again.size == size && memcmp(again.data, data, size - sizeof(uint64_t)) == 0);
    }
    rt_buffer_free(&file);
    rt_buffer_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    decode(data, size, false);
    decode(data, size, true);

    rt_buffer name = copy_of(data, size);
    rt_entry_id id;
    if (rt_entry_parse_name(name.data, &id))
        HOLDS(!strchr(name.data, '/') && rt_ends_with(name.data, RT_ENTRY_SUFFIX));
    rt_buffer_free(&name);
    return 0;
}
