// What a backward kernel is given: one map, or with ROI_JOINT the levels of a pyramid. In launches
// of their own, the coarser levels leave an H100's multiprocessors idle for 16 to 42% of their
// time.
#ifndef ROI_JOB_CUH
#define ROI_JOB_CUH

#include "kernels/base/device.cuh"
#include "kernels/regions/roi_align/roi_geometry.h"

#ifdef ROI_JOINT
typedef roi_joint_params roi_job;

// `block` becomes this one's place among its level's.
RT_FN const roi_align_params &level_of_block(const roi_job &job, rt_u32 &block)
{
    int level = 0;
    RT_UNROLL
    for (int i = 1; i < ROI_JOINT_LEVELS; i++)
        level += (int)blockIdx.x >= job.first_blocks[i];
    block = blockIdx.x - job.first_blocks[level];
    return job.levels[level];
}
#else
typedef roi_align_params roi_job;

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): a kernel's argument outlives every call
RT_FN const roi_align_params &level_of_block(const roi_job &job, rt_u32 &block)
{
    block = blockIdx.x;
    return job;
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)
#endif

#endif
