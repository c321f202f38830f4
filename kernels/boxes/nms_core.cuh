// A quick test that rules out most pairs of boxes. Each has a core: an upright box such that two
// boxes overlap by more than the threshold only if their cores touch. Each kind of box defines
// core_of(box, rule).
#ifndef NMS_CORE_CUH
#define NMS_CORE_CUH

#include "kernels/base/device.cuh"

struct alignas(16) box_core {
    float x1, y1, x2, y2;
};

RT_FN box_core core_that_touches_all()
{
    const float infinity = rt_bits_float(0x7f800000);
    return {-infinity, -infinity, infinity, infinity};
}

// Every comparison with NaN fails.
RT_FN box_core core_that_touches_none()
{
    const float nan = rt_bits_float(0x7fc00000);
    return {nan, nan, nan, nan};
}

RT_FN bool cores_touch(box_core a, box_core b)
{
    return (a.x1 <= b.x2) & (b.x1 <= a.x2) & (a.y1 <= b.y2) & (b.y1 <= a.y2);
}

#endif
