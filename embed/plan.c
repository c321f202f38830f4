#include "embed/plan.h"

#include <stdio.h>

bool compilers_add(compilers *set, const char *path)
{
    rt_buffer why = {0};
    rt_nvrtc nvrtc;
    if (set->count == RT_MAX_NVRTCS) {
        rt_appendf(&why, "a build can use %d at most", RT_MAX_NVRTCS);
    } else if (rt_nvrtc_open(path, false, &nvrtc, &why)) {
        int at = set->count++;
        for (; at > 0 && set->all[at - 1].cuda > nvrtc.cuda; at--)
            set->all[at] = set->all[at - 1];
        set->all[at] = nvrtc;
        return true;
    }
    fprintf(stderr, "cannot use the NVRTC at %s: %s\n", path, rt_text(&why));
    rt_buffer_free(&why);
    return false;
}

image_plan plan_ptx(const compilers *set, rt_tier tier)
{
    image_plan best = {.tier = tier};
    for (int i = 0; i < set->count; i++) {
        const int sm = rt_nvrtc_ptx_target(&set->all[i], tier);
        if (sm && (!best.nvrtc || sm < best.sm))
            best = (image_plan){&set->all[i], sm, tier};
    }
    return best;
}

image_plan plan_cubin(const compilers *set, int sm, const rt_tier *tiers, size_t tier_count)
{
    /* 11.8 knows sm_90, but its code for it is up to 5% slower. */
    const int preferred_cuda = sm >= 90 ? 12000 : 0;
    image_plan best = {0};
    while (!best.nvrtc && tier_count-- > 0)
        for (int i = 0; i < set->count && !(best.nvrtc && best.nvrtc->cuda >= preferred_cuda); i++)
            if (rt_tier_admits(tiers[tier_count], sm) && rt_nvrtc_makes_cubin(&set->all[i], sm) &&
                rt_nvrtc_has_tier(&set->all[i], tiers[tier_count]))
                best = (image_plan){&set->all[i], sm, tiers[tier_count]};
    return best;
}
