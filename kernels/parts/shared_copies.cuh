// Inline PTX that names shared memory, and sm_80's copies into it, each beside a plain twin.
#ifndef RT_SHARED_COPIES_CUH
#define RT_SHARED_COPIES_CUH

#include "kernels/base/vector.cuh"

#if defined(__CUDACC_RTC__) && RTDET_TIER >= 70
RT_FN rt_u32 rt_shared_address(const void *pointer)
{
    return (rt_u32)__cvta_generic_to_shared(pointer);
}
#endif

// Starts a copy from global to shared memory, or if `is_there` is false of zeros, from nowhere.
RT_FN void rt_start_copy(rt_vector *target, const rt_vector *source, bool is_there)
{
#if defined(__CUDACC_RTC__) && RTDET_TIER >= 80
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(rt_shared_address(target)), "l"(source), "r"(is_there ? 16 : 0)
                 : "memory");
#else
    *target = is_there ? *source : rt_vector{};
#endif
}

// Waits for this thread's copies, but for those since the last PENDING calls before this one.
template <int PENDING> RT_FN void rt_finish_copies()
{
#if defined(__CUDACC_RTC__) && RTDET_TIER >= 80
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" : : "n"(PENDING) : "memory");
#endif
}

#endif
