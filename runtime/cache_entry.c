#include "runtime/cache_entry.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/bundle.h"

static const char hex_digits[] = "0123456789abcdef";

const char *rt_producer_name(int producer)
{
    return producer == RT_BY_NVRTC ? "nvrtc" : "driver";
}

void rt_entry_name(const rt_entry_id *id, char *name)
{
    char key[2 * sizeof id->key + 1] = "";
    for (size_t i = 0; i < sizeof id->key; i++) {
        key[2 * i] = hex_digits[id->key.bytes[i] >> 4];
        key[2 * i + 1] = hex_digits[id->key.bytes[i] & 15];
    }
    snprintf(name, RT_ENTRY_NAME_SIZE, "%s.%s.sm_%d.t%d%s-%d.cuda%u.%s.v%d" RT_ENTRY_SUFFIX,
             id->module, key, id->sm, id->tier.sm, rt_tier_suffix(id->tier), rt_tier_isa(id->tier),
             id->producer_cuda, rt_producer_name(id->producer), RT_ENTRY_VERSION);
}

/* The number after the next `label`, or 0. */
static uint32_t number_after(const char **text, const char *label)
{
    const char *start = strstr(*text, label);
    if (!start)
        return 0;
    char *end;
    const unsigned long number = strtoul(start + strlen(label), &end, 10);
    *text = end;
    return number < 1000000 ? (uint32_t)number : 0;
}

bool rt_entry_parse_name(const char *name, rt_entry_id *id)
{
    /* Read loosely: the comparison at the end rejects whatever we would not have written. */
    *id = (rt_entry_id){0};
    const size_t module_length = strcspn(name, ".");
    if (module_length >= RT_NAME_SIZE || !name[module_length])
        return false;
    memcpy(id->module, name, module_length);
    const char *at = name + module_length + 1;
    for (size_t i = 0; i < 2 * sizeof id->key; i++, at++) {
        const char *digit = *at ? strchr(hex_digits, *at) : NULL;
        if (!digit)
            return false;
        id->key.bytes[i / 2] = (uint8_t)(id->key.bytes[i / 2] << 4 | (digit - hex_digits));
    }
    id->sm = (uint16_t)number_after(&at, ".sm_");
    id->tier.sm = (uint16_t)number_after(&at, ".t");
    id->tier.isa = *at == 'a' ? RT_EXACT_TIER : 0;
    id->tier.isa |= (uint16_t)number_after(&at, "-");
    id->producer_cuda = number_after(&at, ".cuda");
    id->producer = strstr(at, rt_producer_name(RT_BY_NVRTC)) ? RT_BY_NVRTC : RT_BY_DRIVER;

    char canonical[RT_ENTRY_NAME_SIZE];
    rt_entry_name(id, canonical);
    return rt_is_name(id->module) && strcmp(name, canonical) == 0;
}

void rt_entry_encode(const rt_entry_id *id, const rt_buffer *cubin, rt_buffer *file)
{
    rt_entry_header header = {
        .version = RT_ENTRY_VERSION, .cubin_size = (uint32_t)cubin->size, .id = *id};
    memcpy(header.magic, RT_ENTRY_MAGIC, sizeof header.magic);
    rt_append(file, &header, sizeof header);
    rt_append(file, cubin->data, cubin->size);
    const uint64_t checksum = rt_checksum(rt_text(file), file->size);
    rt_append(file, &checksum, sizeof checksum);
}

rt_entry_state rt_entry_decode(const rt_entry_id *id, rt_buffer *file)
{
    rt_entry_header header;
    uint64_t checksum;
    if (file->size <= sizeof header + sizeof checksum)
        return RT_ENTRY_DAMAGED;
    const size_t checked_size = file->size - sizeof checksum;
    memcpy(&header, file->data, sizeof header);
    memcpy(&checksum, file->data + checked_size, sizeof checksum);
    /* The checksum comes first, so that a flipped bit in the version reads as damage. */
    if (memcmp(header.magic, RT_ENTRY_MAGIC, sizeof header.magic) != 0 ||
        rt_checksum(file->data, checked_size) != checksum)
        return RT_ENTRY_DAMAGED;
    if (header.version > RT_ENTRY_VERSION)
        return RT_ENTRY_NEWER;
    if (header.version != RT_ENTRY_VERSION || header.cubin_size != checked_size - sizeof header ||
        memcmp(&header.id, id, sizeof *id) != 0)
        return RT_ENTRY_DAMAGED;
    memmove(file->data, file->data + sizeof header, header.cubin_size);
    file->size = header.cubin_size;
    file->data[file->size] = '\0';
    return RT_ENTRY_SOUND;
}
