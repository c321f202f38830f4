/* A sample of a framed map (packing.h), for GPU and host. */
#ifndef RT_POINT_H
#define RT_POINT_H

#include "kernels/parts/sampler.h"

#ifdef __cplusplus
#define RT_POINT_ALIGNMENT alignas(16)
#else
#define RT_POINT_ALIGNMENT
#endif

typedef struct RT_POINT_ALIGNMENT rt_point {
    int index;           /* the place of its upper left pixel; 0 if it is off the map */
    rt_real down, right; /* from there */
    rt_real scale;
} rt_point;

/* Of its four pixels, by rows. */
RT_FN rt_real rt_corner_weight(rt_point point, int corner)
{
    return point.scale * (corner / 2 ? point.down : 1 - point.down) *
           (corner % 2 ? point.right : 1 - point.right);
}

typedef struct rt_point_gradient {
    rt_real by_y, by_x, by_scale;
} rt_point_gradient;

/* `dots` are the products of the sample's gradient with its four pixels. */
RT_FN rt_point_gradient rt_differentiate_point(rt_point point, const rt_real *dots)
{
    const rt_real upper = dots[1] - dots[0], lower = dots[3] - dots[2];
    const rt_real top = dots[0] + point.right * upper, bottom = dots[2] + point.right * lower;
    const rt_point_gradient gradient = {point.scale * (bottom - top),
                                        point.scale * (upper + point.down * (lower - upper)),
                                        top + point.down * (bottom - top)};
    return gradient;
}

#endif
