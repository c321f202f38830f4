/* Small jobs with known answers, for the probe. A wrong answer ends the program with status 3. */
#ifndef PROBE_JOBS_H
#define PROBE_JOBS_H

#include "rtdet/rtdet.h"
#include "runtime/driver.h"

#define PROBE_DRIVER(X)                                                                           \
    RT_DRIVER_MEMORY(X)                                                                           \
    X(context_create, cuCtxCreate_v2, int, (rt_cu_context *, unsigned, int))                      \
    X(context_destroy, cuCtxDestroy_v2, int, (rt_cu_context))                                     \
    X(primary_reset, cuDevicePrimaryCtxReset, int, (int))                                         \
    X(stream_create, cuStreamCreate, int, (rt_cu_stream *, unsigned))                             \
    X(begin_capture, cuStreamBeginCapture_v2, int, (rt_cu_stream, int))                           \
    X(end_capture, cuStreamEndCapture, int, (rt_cu_stream, void **))                              \
    X(graph_instantiate, cuGraphInstantiateWithFlags, int, (void **, void *, unsigned long long)) \
    X(graph_launch, cuGraphLaunch, int, (void *, rt_cu_stream))

typedef struct probe_driver {
    PROBE_DRIVER(RT_API_FIELD)
} probe_driver;

/* Opens the driver at first use. */
const probe_driver *driver(void);

#define REQUIRE(condition) ((condition) ? (void)0 : wrong(#condition, __LINE__))
_Noreturn void wrong(const char *condition, int line);

typedef struct job_place {
    int device, managed_ranks;
    rt_cu_context context; /* that owns the memory; NULL for the device's primary one */
    rt_cu_stream stream;
    bool in_capture;
    bool leave_in_flight; /* neither wait nor check */
} job_place;

rtdet_status run_nms(job_place place);
/* RoIAlign in bfloat16, whose module has two tiers. */
rtdet_status run_pooling(job_place place);
/* The kernel of sample.cu, from the module "sample". Prints the tier. */
rtdet_status run_sample(job_place place, const rtdet_bundle *bundle);

#endif
