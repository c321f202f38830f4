/* Provides a module's cubin for a GPU that is not here. With no driver to ask, the version rules
 * decide. */
#ifndef RT_OFFLINE_H
#define RT_OFFLINE_H

#include "runtime/choice.h"

/* Finds an embedded or cached cubin that `driver` (a CUDA version; 0 for any) would load, or else
 * compiles and stores one. The choice gets no handle. */
rtdet_status rt_provide_offline(const rt_request *request, int driver, rt_choice *choice);

#endif
