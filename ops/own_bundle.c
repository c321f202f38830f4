#include "ops/own_bundle.h"

#include "runtime/module.h"
#include "runtime/warm.h"

extern const void *const rt_operators;
extern const size_t rt_operators_size;

rtdet_status rt_own_bundle(const rt_bundle **bundle)
{
    static rt_mutex lock = RT_MUTEX_INIT;
    static rt_bundle *opened;
    rt_lock(&lock);
    const rtdet_status status =
        opened ? RTDET_OK : rt_bundle_open(rt_operators, rt_operators_size, &opened);
    *bundle = opened;
    rt_unlock(&lock);
    return status;
}

rtdet_status rtdet_preload(const char *operators, int32_t device_id, void *stream)
{
    const rt_bundle *bundle;
    const rtdet_status status = rt_own_bundle(&bundle);
    return rt_blame("preload",
                    status ? status : rt_bundle_preload(bundle, operators, device_id, stream));
}

rtdet_status rtdet_warm(const rtdet_warm_options *options)
{
    rtdet_warm_options own;
    rtdet_status status = rt_read_struct("options", options, &own, sizeof own,
                                         RT_END_OF(rtdet_warm_options, user_data));
    if (!status && !own.bundle)
        status = rt_own_bundle(&own.bundle);
    return status ? status : rt_warm(&own);
}
