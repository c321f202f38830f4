/* Box encoding: an item is an anchor. */
#include "kernels/generated/encode_boxes.h"

#include "kernels/base/steps.h"
#include "kernels/boxes/box_deltas.h"

RT_ITEM_STEP(encode)
{
    const int anchor = rt_split(&item, p->n);
    const rt_i64 target = rt_get_integer(&p->matches, item, anchor, 0);
    rt_box deltas = {0, 0, 0, 0};
    if (target >= 0 && target < p->t)
        deltas = encoded(rt_load_box(&p->targets.view, item, (int)target),
                         rt_load_box(&p->anchors.view, item, anchor), p->weights);
    rt_store_box(&p->deltas.view, item, anchor, deltas);
}
