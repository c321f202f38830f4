/* Run by CMake while it configures: says which GPUs and drivers the build will cover.
 *
 *   coverage "SM SM..." NVRTC...
 *
 * Exit status: 0 for every GPU and driver from the floor on, 3 for fewer, 1 for a failure. */
#include <stdio.h>
#include <stdlib.h>

#include "embed/plan.h"

enum { BELOW_THE_FLOOR = 3 };

static const rt_tier floor_tier = {RT_FLOOR_SM, RT_FLOOR_ISA};

static void print_driver(int cuda)
{
    if (rt_driver_of_cuda(cuda))
        printf("driver %d (CUDA %d.%d) and later\n", rt_driver_of_cuda(cuda), RT_CUDA_PARTS(cuda));
    else
        printf("drivers for CUDA %d.%d and later\n", RT_CUDA_PARTS(cuda));
}

static bool print_cubins(const compilers *set, const char *list)
{
    char item[16];
    while (rt_next_item(&list, RT_WORD_SEPARATORS, item, sizeof item)) {
        const int sm = (int)strtol(item, NULL, 10);
        const image_plan plan = plan_cubin(set, sm, &floor_tier, 1);
        if (!plan.nvrtc) {
            printf("None of these NVRTCs makes cubins for sm_%d. Add one that does to "
                   "RTDET_BUILD_NVRTC, or take %d out of the list of architectures.\n",
                   sm, sm);
            return false;
        }
        printf("cubin by NVRTC %d.%d: sm_%d to sm_%d, with ", RT_CUDA_PARTS(plan.nvrtc->cuda), sm,
               sm / 10 * 10 + 9);
        print_driver(rt_oldest_driver_for_cubin(plan.nvrtc->cuda));
    }
    return true;
}

int RT_MAIN(int argc, char **argv)
{
    static compilers set;
    for (int i = 2; i < argc; i++)
        if (!compilers_add(&set, argv[i]))
            return EXIT_FAILURE;
    const image_plan ptx = plan_ptx(&set, floor_tier);
    if (!ptx.nvrtc) {
        printf("None of these NVRTCs is from CUDA 9.0 or later.\n");
        return EXIT_FAILURE;
    }
    for (int i = 0; i < set.count; i++)
        printf("NVRTC %d.%d: %s\n", RT_CUDA_PARTS(set.all[i].cuda), set.all[i].path);
    const int label = rt_isa_label(floor_tier, ptx.sm);
    /* CUDA 13 is trusted only with the drivers that it was made for. */
    const int oldest_driver =
        label && ptx.nvrtc->cuda < 13000 ? rt_cuda_of_isa(label) : ptx.nvrtc->cuda / 1000 * 1000;
    printf("PTX by NVRTC %d.%d: every GPU from sm_%d on, with ", RT_CUDA_PARTS(ptx.nvrtc->cuda),
           ptx.sm);
    print_driver(oldest_driver);
    if (!print_cubins(&set, argv[1]))
        return EXIT_FAILURE;
    return ptx.sm > RT_FLOOR_SM || oldest_driver > RT_FLOOR_CUDA ? BELOW_THE_FLOOR : EXIT_SUCCESS;
}
