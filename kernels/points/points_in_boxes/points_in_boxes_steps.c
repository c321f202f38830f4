/* Points in boxes. Each box's sine and cosine are taken once. Then a thread takes a pair; or with
 * `first`, a point. */
#include "kernels/generated/points_in_boxes.h"

#include "kernels/points/box3d.h"

RT_ITEM_STEP(prepare)
{
    rt_box3d *own = (rt_box3d *)p->prepared + item;
    const int index = rt_split(&item, p->m);
    *own = rt_load_box3d(p, item, index);
}

RT_ITEM_STEP(decide)
{
    int box = p->first ? 0 : rt_split(&item, p->m);
    const int index = rt_split(&item, p->n);
    const rt_xyz point = rt_load_xyz(&p->points, item, index);
    const rt_box3d *boxes = (const rt_box3d *)p->prepared;
    const rt_real margin = (rt_real)p->margin;
    if (!p->first) {
        ((char *)p->inside.view.data)[rt_offset(&p->inside.view, item, index, box, 0)] =
            (char)rt_box_holds(boxes[item * p->m + box], point, margin);
        return;
    }
    while (box < p->m && !rt_box_holds(boxes[item * p->m + box], point, margin))
        box++;
    rt_set_integer(&p->inside, item, index, box < p->m ? box : -1);
}
