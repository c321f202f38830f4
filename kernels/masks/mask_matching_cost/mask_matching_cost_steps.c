/* Mask2Former's matching cost. A block for each mask samples it at the points. What is left for a
 * pair is two dot products, which a block takes too. */
#include "kernels/generated/mask_matching_cost.h"

#include "kernels/base/steps.h"
#include "kernels/masks/mask_taps.h"

typedef mask_matching_cost_call call_type;

/* Over the points. A query's area is that of its sigmoids. */
typedef struct mask_sums {
    rt_real area, entropy_as_background;
} mask_sums;

/* An image has the rows of its queries' logits, of its targets, and of the queries' sigmoids. */
RT_FN rt_real *samples_of(const call_type *p, rt_i64 image, int row)
{
    return (rt_real *)p->samples + (image * (2 * p->q + p->t) + row) * p->p;
}

RT_FN taps point_taps(const call_type *p, rt_i64 image, int point, int coordinate, int size)
{
    const rt_real share = rt_get(&p->points, image, point, coordinate, 0);
    return taps_at(rt_mul(share, (rt_real)size) - (rt_real)0.5, size);
}

RT_BLOCK_STEP(sample)
{
    mask_sums *stored = (mask_sums *)p->sums + item, sums = {0, 0};
    const int row = rt_split(&item, p->q + p->t), is_query = row < p->q;
    if (!is_query && row - p->q >= rt_get_count(&p->counts, item, p->t))
        return;
    const rt_view masks = is_query ? p->logits.view : p->target_masks.view;
    const rt_i64 first = rt_offset(&masks, item, is_query ? row : row - p->q, 0, 0);
    RT_SHARE (point, p->p) {
        rt_real value =
            sample_mask(&masks, first, 2, point_taps(p, item, point, 1, is_query ? p->h : p->rows),
                        point_taps(p, item, point, 0, is_query ? p->w : p->columns));
        samples_of(p, item, row)[point] = value;
        if (is_query) {
            sums.entropy_as_background += rt_softplus(value);
            value = rt_sigmoid(value);
            samples_of(p, item, p->q + p->t + row)[point] = value;
        }
        sums.area += value;
    }
    sums.area = rt_block_total(sums.area);
    sums.entropy_as_background = rt_block_total(sums.entropy_as_background);
    if (rt_member() == 0)
        *stored = sums;
}

RT_FN rt_real cost_of(const call_type *p, rt_i64 image, int target, int query)
{
    const rt_real *logits = samples_of(p, image, query),
                  *wanted = samples_of(p, image, p->q + target);
    const rt_real *sigmoids = samples_of(p, image, p->q + p->t + query);
    rt_real relief = 0, shared = 0;
    RT_SHARE (point, p->p) {
        relief += logits[point] * wanted[point];
        shared += sigmoids[point] * wanted[point];
    }
    const mask_sums *sums = (const mask_sums *)p->sums + image * (p->q + p->t);
    const rt_real entropy =
        (sums[query].entropy_as_background - rt_block_total(relief)) / (rt_real)rt_max(p->p, 1);
    const rt_real dice =
        1 - (2 * rt_block_total(shared) + 1) / (sums[query].area + sums[p->q + target].area + 1);
    return (rt_real)p->entropy_weight * entropy + (rt_real)p->dice_weight * dice;
}

RT_BLOCK_STEP(compare)
{
    const int query = rt_split(&item, p->q), target = rt_split(&item, p->t);
    const int is_used = target < rt_get_count(&p->counts, item, p->t);
    const rt_real cost = is_used ? cost_of(p, item, target, query) : 0;
    if (rt_member() == 0)
        rt_set(&p->cost, item, target, query, 0, cost);
}
