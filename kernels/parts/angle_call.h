/* The host's side of angle.h. */
#ifndef RT_ANGLE_CALL_H
#define RT_ANGLE_CALL_H

#include "rtdet/rtdet.h"

/* Counter-clockwise, by one of RTDET_RADIANS_* and RTDET_DEGREES_*. */
static inline double rt_quarter_turn(int angle)
{
    const double size = angle >= RTDET_DEGREES_CW ? 90 : 1.5707963267948966;
    return angle == RTDET_RADIANS_CW || angle == RTDET_DEGREES_CW ? -size : size;
}

#endif
