/* The sine and cosine of a box's angle, for GPU and host. */
#ifndef RT_ANGLE_H
#define RT_ANGLE_H

#include "kernels/base/real.h"

/* Counter-clockwise, with y pointing down: a point (u, v) of the box lies at
 * (u cos + v sin, v cos - u sin) from its centre. */
typedef struct rt_rotation {
    rt_real cos, sin;
} rt_rotation;

/* `quarter_turn` is the angle of one, counter-clockwise. Whole ones are taken off in double, so
 * that right angles in degrees are exact and large angles lose nothing. Both are NaN unless the
 * angle is finite. */
RT_FN rt_rotation rt_rotation_of(rt_real angle, double quarter_turn)
{
    const double quarters = angle / quarter_turn, whole = floor(quarters + 0.5);
    const rt_real x = (rt_real)((quarters - whole) * 1.5707963267948966);
    /* Taylor's series, which within an eighth of a turn is soon exact. */
    rt_real cos = 1, sin = 1;
    RT_UNROLL
    for (int n = RT_BY_REAL(10, 18); n > 0; n -= 2) {
        cos = 1 - cos * (x * x) * (rt_real)(1.0 / (n * (n - 1)));
        sin = 1 - sin * (x * x) * (rt_real)(1.0 / (n * (n + 1)));
    }
    sin *= x;
    const double quadrant = whole - 4 * floor(whole / 4);
    const int is_odd = quadrant == 1 || quadrant == 3;
    const rt_real sign = quadrant >= 2 ? -1 : 1;
    const rt_rotation rotation = {sign * (is_odd ? -sin : cos), sign * (is_odd ? cos : sin)};
    return rotation;
}

#endif
