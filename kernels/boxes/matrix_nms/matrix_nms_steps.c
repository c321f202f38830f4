/* Matrix NMS: a thread takes a candidate, and goes down its column of the IoUs twice. */
#include "kernels/generated/matrix_nms.h"

#include "kernels/base/functions.h"
#include "kernels/base/steps.h"
#include "kernels/boxes/standing.h"

RT_ITEM_STEP(rank)
{
    standing *own = (standing *)p->standings + item;
    const int index = rt_split(&item, p->n);
    *own = standing_of(&p->scores, &p->labels, (int)item, index);
}

/* The most harm that a better candidate of the same label does. A shield is the harm done to that.
 */
RT_FN rt_real harm_to(const matrix_nms_call *p, rt_i64 image, int index, const rt_real *shields)
{
    const standing *all = (const standing *)p->standings + image * p->n, own = all[index];
    const int count = rt_get_count(&p->counts, image, p->n);
    rt_real most = 0;
    RT_UNROLL_BY(4)
    for (int other = 0; other < count; other++) {
        const rt_real iou = rt_get(&p->ious, image, other, index, 0);
        const rt_real shield = shields ? shields[other] : 0;
        const rt_real harm = p->method == RTDET_MATRIX_NMS_GAUSSIAN ? iou * iou - shield
                             : shield < 1                           ? (iou - shield) / (1 - shield)
                                                                    : 0;
        if (all[other].label == own.label && outranks(all[other], other, own, index) && harm > most)
            most = harm;
    }
    return most;
}

RT_ITEM_STEP(compensate)
{
    rt_real *shield = (rt_real *)p->shields + item;
    const int index = rt_split(&item, p->n);
    *shield = harm_to(p, item, index, 0);
}

RT_ITEM_STEP(lower)
{
    const int index = rt_split(&item, p->n);
    const rt_real harm = harm_to(p, item, index, (const rt_real *)p->shields + item * p->n);
    const rt_real decay =
        p->method == RTDET_MATRIX_NMS_GAUSSIAN ? rt_exp(-(rt_real)p->sigma * harm) : 1 - harm;
    const int is_used = index < rt_get_count(&p->counts, item, p->n);
    rt_set(&p->lowered, item, index, 0, 0,
           is_used ? decay * rt_get(&p->scores, item, index, 0, 0) : 0);
}
