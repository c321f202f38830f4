#include "runtime/versions.h"

static const struct release {
    int cuda, isa, linux_driver;
} releases[] = {
    {9000, 60, 384},  {9010, 61, 390},  {9020, 62, 396},  {10000, 63, 410}, {10010, 64, 418},
    {10020, 65, 440}, {11000, 70, 450}, {11010, 71, 455}, {11020, 72, 460}, {11030, 73, 465},
    {11040, 74, 470}, {11050, 75, 495}, {11060, 76, 510}, {11070, 77, 515}, {11080, 78, 520},
    {12000, 80, 525}, {12010, 81, 530}, {12020, 82, 535}, {12030, 83, 545}, {12040, 84, 550},
    {12050, 85, 555}, {12060, 85, 560}, {12080, 87, 570}, {12090, 88, 575}, {13000, 90, 580},
};
#define NEWEST_RELEASE (releases[RT_COUNT(releases) - 1])

/* The ISA that introduced each target. */
static const struct target {
    int sm, isa;
} targets[] = {{50, 40},  {52, 41},  {53, 42},  {60, 50},  {61, 50},  {62, 50}, {70, 60},
               {72, 61},  {75, 63},  {80, 70},  {86, 71},  {87, 74},  {89, 78}, {90, 78},
               {100, 86}, {101, 86}, {103, 88}, {110, 90}, {120, 87}, {121, 88}};

int rt_isa_of_cuda(int cuda)
{
    /* Since 13.0 the ISA has moved in step with the version. */
    if (cuda > NEWEST_RELEASE.cuda) {
        const int minor = cuda % 1000 / 10;
        return (cuda / 1000 - 4) * 10 + (minor < 9 ? minor : 9);
    }
    int isa = 0;
    for (size_t i = 0; i < RT_COUNT(releases) && releases[i].cuda <= cuda; i++)
        isa = releases[i].isa;
    return isa;
}

int rt_cuda_of_isa(int isa)
{
    for (size_t i = 0; i < RT_COUNT(releases); i++)
        if (releases[i].isa >= isa)
            return releases[i].cuda;
    return (isa / 10 + 4) * 1000 + isa % 10 * 10;
}

int rt_driver_of_cuda(int cuda)
{
    for (size_t i = 0; i < RT_COUNT(releases); i++)
        if (releases[i].cuda == cuda)
            return releases[i].linux_driver;
    return 0;
}

int rt_isa_label(rt_tier tier, int sm)
{
    for (size_t i = 0; i < RT_COUNT(targets); i++)
        if (targets[i].sm == sm)
            return targets[i].isa > rt_tier_isa(tier) ? targets[i].isa : rt_tier_isa(tier);
    return 0;
}

bool rt_cubin_fits_gpu(int cubin_sm, int sm)
{
    /* NVIDIA does not support another GPU's cubins on Tegra (Jetson, DRIVE). */
    const bool is_tegra = sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 101 || sm == 110;
    return cubin_sm == 0 || cubin_sm == sm ||
           (cubin_sm / 10 == sm / 10 && cubin_sm < sm && !is_tegra);
}

int rt_oldest_driver_for_cubin(int producer_cuda)
{
    /* From CUDA 11 on, cubins load on every driver of their major version. */
    return producer_cuda >= 11000 ? producer_cuda / 1000 * 1000 : producer_cuda;
}
