/* NVIDIA's rules on which image runs where. They order the candidates; the driver decides.
 *
 * A GPU is its compute capability without the dot (sm_86 is 86), and so is a PTX ISA (7.1 is 71).
 * A CUDA version is as the driver reports it (12.9 is 12090). */
#ifndef RT_VERSIONS_H
#define RT_VERSIONS_H

#include "runtime/text.h"

/* What the source may use: a least GPU and a least PTX ISA. */
typedef struct rt_tier {
    uint16_t sm;
    uint16_t isa; /* with RT_EXACT_TIER, if it is for that GPU and no later one, as sm_90a is */
} rt_tier;

enum { RT_FLOOR_SM = 50, RT_FLOOR_ISA = 60, RT_FLOOR_CUDA = 9000, RT_LARGEST_SM = 999 };
enum { RT_EXACT_TIER = 0x8000, RT_FIRST_EXACT_SM = 90, RT_FIRST_EXACT_ISA = 80 };

/* Arguments for "%d.%d". */
#define RT_CUDA_PARTS(cuda) (int)((cuda) / 1000), (int)((cuda) % 1000 / 10)
#define RT_ISA_PARTS(isa) ((isa) / 10), ((isa) % 10)

static inline bool rt_same_tier(rt_tier a, rt_tier b)
{
    return a.sm == b.sm && a.isa == b.isa;
}

static inline bool rt_tier_is_exact(rt_tier tier)
{
    return tier.isa & RT_EXACT_TIER;
}

static inline int rt_tier_isa(rt_tier tier)
{
    return tier.isa & ~RT_EXACT_TIER;
}

/* What follows the GPU's number, in NVIDIA's names and ours. */
static inline const char *rt_tier_suffix(rt_tier tier)
{
    return rt_tier_is_exact(tier) ? "a" : "";
}

static inline int rt_tier_rank(rt_tier tier)
{
    return 2 * tier.sm + rt_tier_is_exact(tier);
}

static inline bool rt_tier_admits(rt_tier tier, int sm)
{
    return rt_tier_is_exact(tier) ? sm == tier.sm : sm >= tier.sm;
}

/* The newest ISA that a driver or an NVRTC of this version knows. */
int rt_isa_of_cuda(int cuda);
/* The oldest CUDA version that knows this ISA. */
int rt_cuda_of_isa(int isa);
/* The first Linux driver of this CUDA version, such as 384; 0 if we do not know it. */
int rt_driver_of_cuda(int cuda);
/* The ISA that PTX of this tier is labelled with when it targets `sm`; 0 if we do not know. */
int rt_isa_label(rt_tier tier, int sm);

bool rt_cubin_fits_gpu(int cubin_sm, int sm);
/* The oldest driver, as a CUDA version, that loads a cubin from this producer. */
int rt_oldest_driver_for_cubin(int producer_cuda);

#endif
