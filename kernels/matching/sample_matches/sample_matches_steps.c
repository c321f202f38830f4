/* Balanced sampling: an image has two lists, its positives and its negatives. */
#include "kernels/matching/sample_matches/sample_params.h"

#include "kernels/parts/best_items_steps.h"

RT_FN rt_range items_of(const sample_params *p, list_place list)
{
    (void)list;
    const rt_range all = {0, p->call.n};
    return all;
}

RT_FN rt_u64 key_of(const sample_params *p, list_place list, int item)
{
    const rt_i64 match = rt_get_integer(&p->call.matches, list.image, item, 0);
    const rt_u64 key = ordered(rt_get(&p->call.noise, list.image, item, 0, 0));
    return (list.within ? match == -1 : match >= 0) ? key : 0;
}

RT_FN int quota_of(const sample_params *p, list_place list)
{
    const int most = rt_min(p->call.most_positives, p->call.size);
    return list.within ? p->call.size - rt_min(most, total_of(p, list.number - 1)) : most;
}

RT_FN void take(const sample_params *p, list_place list, int slot, int item)
{
    const int first = list.within ? p->best.cuts[list.number - 1].taken : 0;
    rt_set_integer(&p->call.samples, list.image, first + slot, item);
}

RT_BLOCK_STEP(finish)
{
    const rt_cut *cuts = p->best.cuts + 2 * item;
    const int taken = cuts[0].taken + cuts[1].taken;
    RT_SHARE (kind, 2)
        rt_set_integer(&p->call.counts, item, kind, cuts[kind].taken);
    RT_SHARE (spare, p->call.size - taken)
        rt_set_integer(&p->call.samples, item, taken + spare, -1);
}
