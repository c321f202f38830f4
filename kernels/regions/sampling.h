/* Ends an operator's NAME_samples.c (see sampling_params.h), and makes of it one of its modules, or
 * its host version. */
#if defined(SAMPLING_FORWARD)
#include "kernels/regions/sampling_forward.cuh"
#elif defined(SAMPLING_BACKWARD)
#include "kernels/regions/sampling_backward.cuh"
#elif defined(SAMPLING_SHIFTS)
#include "kernels/regions/sampling_shifts.cuh"
#else
/* In angle brackets, so that the packer leaves it out of the modules' source. */
#include <kernels/regions/sampling_cpu.h>
#endif
