/* Rating masks. A block takes a mask, and a thread some columns of the resized one. */
#include "kernels/generated/mask_scores.h"

#include "kernels/base/steps.h"
#include "kernels/masks/mask_taps.h"

RT_FN taps resized_taps(int pixel, int length, int size)
{
    return taps_at(resized_place((rt_real)pixel, (rt_real)length, size), size);
}

RT_BLOCK_STEP(rate)
{
    rt_real sum = 0;
    int area = 0;
    RT_SHARE (column, p->width) {
        const taps x = resized_taps(column, p->width, p->w);
        rt_real of_column = 0;
        RT_UNROLL_BY(4)
        for (int row = 0; row < p->height; row++) {
            const rt_real logit = sample_mask(&p->logits.view, item * p->logits.view.stride[0], 1,
                                              resized_taps(row, p->height, p->h), x);
            /* NaN carries through to the score. */
            if (!(logit <= (rt_real)p->threshold))
                of_column += rt_sigmoid(logit);
            area += logit > (rt_real)p->threshold;
        }
        sum += of_column;
    }
    sum = rt_block_total(sum);
    area = rt_block_total(area);
    if (rt_member() == 0) {
        rt_set(&p->scores, item, 0, 0, 0, sum / (rt_real)rt_max(area, 1));
        rt_set_integer(&p->areas, item, 0, area);
    }
}
