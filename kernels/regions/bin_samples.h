/* What an operator's plan of a bin tells the frame. */
#ifndef SAMPLING_BIN_SAMPLES_H
#define SAMPLING_BIN_SAMPLES_H

#include "kernels/regions/roi_axis.h"
#include "kernels/regions/sampling_params.h"

typedef struct bin_samples {
    int image; /* -1 if the bin has no samples */
    int channel;
    int count[2];
    rt_real share;         /* of each sample in the bin's value */
    rt_real shift_gain[2]; /* how many pixels a shift of 1 moves the bin */
} bin_samples;

RT_FN bin_samples one_sample_in(int image)
{
    const bin_samples samples = {image, 0, {1, 1}, 1, {0, 0}};
    return samples;
}

RT_FN int map_size(const sampling_params *p, int axis)
{
    return p->input.shape[2 + axis];
}

RT_FN int pooled_size(const sampling_params *p, int axis)
{
    return p->pooled.tensor.shape[2 + axis];
}

/* Of a cell in the shifts, or in their gradient. */
RT_FN rt_i64 shift_offset(const rt_view *view, bin_place cell, int axis)
{
    return cell.roi * view->stride[0] + cell.section * view->stride[1] + axis * view->stride[2] +
           cell.at[RT_Y] * view->stride[3] + cell.at[RT_X] * view->stride[4];
}

#endif
