/* Other people's libraries. */
#include "runtime/binary_file.h"
#include "tests/fuzz/fuzz.h"
#include "tools/cache/fatbin.h"

static void check(const fatbin_image *images, int count, void *unused)
{
    (void)unused;
    HOLDS(count > 0 && count <= FATBIN_MAX_IMAGES);
    for (int i = 0; i < count; i++)
        HOLDS(fatbin_image_fits(images[i], images[i].sm));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fatbin_scan(data, size, check, NULL);
    HOLDS(!rt_binary_damage(data, size) || size == 0 || rt_is_binary(data, size));
    return 0;
}
