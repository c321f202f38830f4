/* Boxes in space that turn about z, for a call that has family.py's BOXES and BOX_OPTIONS. */
#ifndef RT_BOX3D_H
#define RT_BOX3D_H

#include "kernels/parts/angle.h"
#include "kernels/points/xyz.h"

typedef struct RT_ONE_LOAD rt_box3d {
    rt_real x, y, z; /* of the centre */
    rt_real half_x, half_y, half_z;
    rt_rotation turn;
} rt_box3d;

RT_FN rt_box3d rt_load_box3d(const RT_PARAMS *p, rt_i64 cloud, int index)
{
    rt_real at[7];
    const rt_view *boxes = &p->boxes.view;
    rt_load_reals(boxes, rt_offset(boxes, cloud, index, 0, 0), boxes->stride[2], 7, at);
    const rt_real z = p->from_bottom ? at[2] + at[5] / 2 : at[2];
    const rt_rotation turn = rt_rotation_of(at[6], 1.5707963267948966);
    const rt_box3d box = {at[0], at[1], z, at[3] / 2, at[4] / 2, at[5] / 2, turn};
    return box;
}

/* From the box's centre, along its own axes. */
RT_FN rt_xyz rt_seen_from_box(rt_box3d box, rt_xyz point)
{
    const rt_real x = point.x - box.x, y = point.y - box.y;
    const rt_xyz seen = {rt_mul(x, box.turn.cos) + rt_mul(y, box.turn.sin),
                         rt_mul(y, box.turn.cos) - rt_mul(x, box.turn.sin), point.z - box.z, 0};
    return seen;
}

/* The top and the bottom are inside, and the other faces not. False for NaN. */
RT_FN int rt_box_holds(rt_box3d box, rt_xyz point, rt_real margin)
{
    const rt_xyz seen = rt_seen_from_box(box, point);
    return rt_abs(seen.z) <= box.half_z && rt_abs(seen.x) - box.half_x < margin &&
           rt_abs(seen.y) - box.half_y < margin;
}

#endif
