#include "runtime/tensor_cores.h"

#include <string.h>

/* The A100, H100, B200 and their kin take TF32 products at over 7 times the rate of float32. The
 * others, by NVIDIA's tables, at 1 to 4 times. */
bool rt_has_quick_tf32(const rt_gpu *gpu)
{
    return gpu->sm == 80 || gpu->sm == 90 || gpu->sm / 10 == 10;
}

bool rt_feigns_tensor_cores(const rt_gpu *gpu)
{
    /* The cards with a TU116 or TU117 chip. */
    static const char *const names[] = {"GTX",  "MX",   "30HX",  "T400",  "T500",
                                        "T550", "T600", "T1000", "T1200", "T2000"};
    for (size_t i = 0; gpu->sm == 75 && i < RT_COUNT(names); i++)
        if (strstr(gpu->name, names[i]))
            return true;
    return false;
}
