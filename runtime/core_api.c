/* The parts of rtdet/core.h that know no operator. */
#include "runtime/context.h"

const char *rtdet_last_error(void)
{
    return rt_last_error();
}

const char *rtdet_version(void)
{
    return RT_VERSION;
}

void rtdet_forget_context(void *context)
{
    rt_context_forget(context);
}
