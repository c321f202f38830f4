/* Points in space. An operator first packs them, so that its loops need one load for each. */
#ifndef RT_XYZ_H
#define RT_XYZ_H

#include "kernels/base/functions.h"
#include "kernels/points/lanes.h"

#ifdef __cplusplus
#define RT_ONE_LOAD alignas(16)
#else
#define RT_ONE_LOAD
#endif

typedef struct RT_ONE_LOAD rt_xyz {
    rt_real x, y, z;
    rt_real gap; /* to the nearest sample, in furthest-point sampling */
} rt_xyz;

/* From a tensor [clouds, points, 3]. */
RT_FN rt_xyz rt_load_xyz(const rt_operand *points, rt_i64 cloud, int index)
{
    rt_real at[3];
    rt_load_reals(&points->view, rt_offset(&points->view, cloud, index, 0, 0),
                  points->view.stride[2], 3, at);
    const rt_xyz point = {at[0], at[1], at[2], 0};
    return point;
}

/* `item` counts through the clouds' points. */
RT_FN void rt_pack_xyz(const rt_operand *points, int count, rt_i64 item, void *packed)
{
    rt_xyz *own = (rt_xyz *)packed + item;
    const int index = rt_split(&item, count);
    *own = rt_load_xyz(points, item, index);
}

/* The same on every GPU and on the host. */
RT_FN rt_real rt_squared_distance(rt_xyz a, rt_xyz b)
{
    const rt_real x = a.x - b.x, y = a.y - b.y, z = a.z - b.z;
    return rt_mul(x, x) + rt_mul(y, y) + rt_mul(z, z);
}

/* A warp looks at a stretch of points at a time, and each lane has its loads in flight together. */
enum { RT_POINTS_OF_LANE = 4, RT_STRETCH = RT_POINTS_OF_LANE * RT_LANES };

/* Past the end, it is the last point again. */
RT_FN void rt_load_stretch(const rt_xyz *cloud, int start, int end, rt_xyz *points)
{
    RT_UNROLL
    for (int i = 0; i < RT_POINTS_OF_LANE; i++)
        points[i] = cloud[rt_min(start + i * RT_LANES + rt_lane(), end - 1)];
}

#endif
