/* Bundles, and code from memory. */
#include "rtdet/bundle.h"
#include "runtime/bundle.h"
#include "tests/fuzz/fuzz.h"

/* A fuzzer cannot guess a checksum, and whoever crafts a file need not. */
static void reseal(rt_buffer *bytes)
{
    rt_bundle_header header;
    if (bytes->size < sizeof header)
        return;
    memcpy(&header, bytes->data, sizeof header);
    const size_t records = header.module_count * sizeof(rt_module_record) +
                           header.image_count * sizeof(rt_image_record);
    if (records > bytes->size - sizeof header)
        return;
    header.frames_size = (uint32_t)(bytes->size - sizeof header - records);
    header.records_checksum = rt_checksum(bytes->data + sizeof header, records);
    memcpy(bytes->data, &header, sizeof header);
}

static void use_and_close(rtdet_bundle *bundle)
{
    rt_buffer contents = {0};
    for (size_t i = 0; i < bundle->module_count; i++) {
        const rt_module *module = &bundle->modules[i];
        HOLDS(rt_bundle_find(bundle, module->record.name) == module);
        rt_bundle_unpack(bundle, module->record.source, &contents);
        for (size_t j = 0; j < module->record.image_count; j++)
            if (rt_bundle_unpack(bundle, module->images[j].blob, &contents))
                HOLDS(contents.size == module->images[j].blob.size);
    }
    rt_buffer_free(&contents);
    rtdet_bundle_close(bundle);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rtdet_bundle *bundle;
    if (rtdet_bundle_open(data, size, &bundle) == RTDET_OK)
        use_and_close(bundle);
    rt_buffer sealed = copy_of(data, size);
    reseal(&sealed);
    if (rtdet_bundle_open(sealed.data, sealed.size, &bundle) == RTDET_OK)
        use_and_close(bundle);
    rt_buffer_free(&sealed);

    for (int kind = RTDET_CODE_SOURCE; kind <= RTDET_CODE_CUBIN; kind++)
        if (!rtdet_bundle_create(&(rtdet_code){sizeof(rtdet_code), "m", data, size, NULL, kind},
                                 &bundle))
            use_and_close(bundle);
    return 0;
}
