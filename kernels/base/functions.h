/* Elementary functions of an rt_real. A GPU and the host may round them differently. */
#ifndef RT_FUNCTIONS_H
#define RT_FUNCTIONS_H

#include "kernels/base/real.h"

#define rt_exp RT_BY_REAL(expf, exp)
#define rt_logarithm RT_BY_REAL(logf, log)
#define rt_pow RT_BY_REAL(powf, pow)
#define rt_sqrt RT_BY_REAL(sqrtf, sqrt)
#define rt_atan RT_BY_REAL(atanf, atan)
#define RT_INFINITY ((rt_real)rt_bits_float(0x7f800000))
#define RT_NAN ((rt_real)rt_bits_float(0x7fc00000))

/* Unlike rt_greater and rt_lesser, these keep a NaN `value`. */

RT_FN rt_real rt_at_least(rt_real value, rt_real least)
{
    return value < least ? least : value;
}

RT_FN rt_real rt_at_most(rt_real value, rt_real most)
{
    return value > most ? most : value;
}

RT_FN rt_real rt_sigmoid(rt_real x)
{
    return 1 / (1 + rt_exp(-x));
}

/* log(1 + e^x), which is -log(sigmoid(-x)). */
RT_FN rt_real rt_softplus(rt_real x)
{
    return rt_at_least(x, 0) + RT_BY_REAL(log1pf, log1p)(rt_exp(-rt_abs(x)));
}

#endif
