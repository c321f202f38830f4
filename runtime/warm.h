/* rtdet_warm, for any bundle. */
#ifndef RT_WARM_H
#define RT_WARM_H

#include "rtdet/cache.h"
#include "runtime/bundle.h"

/* `options` has been through rt_read_struct, and names a bundle. */
rtdet_status rt_warm(const rtdet_warm_options *options);

#endif
