/* rtdet: object-detection operators that run on any NVIDIA GPU, and on the host.
 * This header includes all the others. Start with core.h. */
#ifndef RTDET_RTDET_H
#define RTDET_RTDET_H

#include "rtdet/bundle.h"
#include "rtdet/cache.h"
#include "rtdet/core.h"
#include "rtdet/generated/operators.h"
#include "rtdet/ops.h"

#endif
