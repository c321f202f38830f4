/* The bundle of our operators, which the build embeds in the library. */
#ifndef RT_OWN_BUNDLE_H
#define RT_OWN_BUNDLE_H

#include "runtime/bundle.h"

rtdet_status rt_own_bundle(const rt_bundle **bundle);

#endif
