/* Lists of GPUs, as TORCH_CUDA_ARCH_LIST and CMAKE_CUDA_ARCHITECTURES take them. */
#ifndef RT_ARCHS_H
#define RT_ARCHS_H

#include "runtime/error.h"

enum { RT_MAX_LISTED_ARCHS = 256 };

/* Each once, in the order given. */
typedef struct rt_archs {
    int sm[RT_MAX_LISTED_ARCHS];
    int count;
} rt_archs;

void rt_archs_add(rt_archs *archs, int sm);

/* Whether the list has items, and each names GPUs. This asks neither the driver nor NVRTC. */
bool rt_is_arch_list(const char *list);

rtdet_status rt_archs_read(const char *list, rt_archs *archs);
rtdet_status rt_archs_add_present(rt_archs *archs);

#endif
