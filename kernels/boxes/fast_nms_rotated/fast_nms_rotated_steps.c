/* Fast NMS. No decision waits for another, so a thread takes a box and goes through all the rest:
 * once to see if it is kept, and once to count the kept ones before it. */
#include "kernels/generated/fast_nms_rotated.h"

#include "kernels/base/functions.h"
#include "kernels/base/steps.h"
#include "kernels/boxes/standing.h"
#include "kernels/parts/angle.h"

#define EPS ((rt_real)1e-7)

typedef struct gaussian {
    standing place;
    rt_real x, y, xx, yy, xy;
    rt_real determinant;
} gaussian;

RT_ITEM_STEP(describe)
{
    gaussian *own = (gaussian *)p->gaussians + item;
    const int index = rt_split(&item, p->n);
    rt_real box[5];
    rt_load_numbers(&p->boxes.view, rt_offset(&p->boxes.view, item, index, 0, 0),
                    p->boxes.view.stride[2], 5, box);
    const double quarter = p->angle >= RTDET_DEGREES_CW ? 90 : 1.5707963267948966;
    const int is_clockwise = p->angle == RTDET_RADIANS_CW || p->angle == RTDET_DEGREES_CW;
    const rt_rotation turn = rt_rotation_of(box[4], is_clockwise ? -quarter : quarter);
    const rt_real along = box[2] * box[2] / 12, across = box[3] * box[3] / 12;
    own->place = standing_of(&p->scores, &p->labels, (int)item, index);
    own->x = box[0];
    own->y = box[1];
    own->xx = along * turn.cos * turn.cos + across * turn.sin * turn.sin;
    own->yy = along * turn.sin * turn.sin + across * turn.cos * turn.cos;
    own->xy = (across - along) * turn.cos * turn.sin;
    own->determinant = along * across;
}

RT_FN int overlaps(const gaussian *a, const gaussian *b, rt_real threshold)
{
    const rt_real dx = a->x - b->x, dy = a->y - b->y;
    const rt_real xx = a->xx + b->xx, yy = a->yy + b->yy, xy = a->xy + b->xy;
    const rt_real determinant = xx * yy - xy * xy;
    const rt_real apart = (xx * dy * dy + yy * dx * dx - 2 * xy * dx * dy) / 4;
    /* So far apart, the ProbIoU is not above 0. */
    if (apart > 30 * (determinant + EPS) && determinant >= 0 && threshold >= 0)
        return 0;
    const rt_real unlike =
        rt_logarithm(determinant / (4 * rt_sqrt(a->determinant * b->determinant) + EPS) + EPS) / 2;
    const rt_real bhattacharyya = rt_at_least(apart / (determinant + EPS) + unlike, EPS);
    return 1 - rt_sqrt(1 - rt_exp(-bhattacharyya) + EPS) > threshold;
}

RT_ITEM_STEP(decide)
{
    char *is_kept = (char *)p->verdicts + item;
    const int index = rt_split(&item, p->n), count = rt_get_count(&p->counts, item, p->n);
    const gaussian *all = (const gaussian *)p->gaussians + item * p->n, own = all[index];
    int survives = index < count;
    for (int other = 0; survives && other < count; other++)
        survives = !(all[other].place.label == own.place.label &&
                     outranks(all[other].place, other, own.place, index) &&
                     overlaps(&all[other], &own, (rt_real)p->iou_threshold));
    *is_kept = (char)survives;
}

RT_ITEM_STEP(list)
{
    const int index = rt_split(&item, p->n);
    const gaussian *all = (const gaussian *)p->gaussians + item * p->n;
    const char *is_kept = (const char *)p->verdicts + item * p->n;
    if (!is_kept[index])
        return;
    const standing own = all[index].place;
    int rank = 0;
    RT_UNROLL_BY(8)
    for (int other = 0; other < p->n; other++)
        rank += is_kept[other] & outranks(all[other].place, other, own, index);
    if (rank < p->max_output)
        rt_set_integer(&p->keep, item, rank, index);
}

RT_BLOCK_STEP(finish)
{
    int kept = 0;
    RT_SHARE (index, p->n)
        kept += ((const char *)p->verdicts)[item * p->n + index];
    kept = rt_block_total(kept);
    RT_SHARE (spare, p->max_output - kept)
        rt_set_integer(&p->keep, item, kept + spare, -1);
    if (rt_member() == 0)
        rt_set_integer(&p->count, item, 0, rt_min(kept, p->max_output));
}
