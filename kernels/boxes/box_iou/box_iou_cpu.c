/* Box IoU on the host. */
#include <stdlib.h>

#include "kernels/boxes/box_iou/box_iou_math.h"

int RT_TYPED(box_iou_forward_cpu)(const box_pairs *p)
{
    measured_box *seconds = malloc(((size_t)p->counts[1] + 1) * sizeof *seconds);
    if (!seconds)
        return 0;
    for (int image = 0; image < p->images; image++) {
        for (int column = 0; column < p->counts[1]; column++)
            seconds[column] = load_measured(p, 1, image, column);
        for (int row = 0; row < p->counts[0]; row++) {
            const measured_box first = load_measured(p, 0, image, row);
            const int end = p->is_aligned ? rt_min(row + 1, p->counts[1]) : p->counts[1];
            for (int column = p->is_aligned ? row : 0; column < end; column++)
                store_pair(p, pair_offset(p, image, row, column),
                           overlap_of(p, first, seconds[column]));
        }
    }
    free(seconds);
    return 1;
}

int RT_TYPED(box_iou_backward_cpu)(const box_pairs *p)
{
    for (int image = 0; image < p->images; image++)
        for (int index = 0; index < p->counts[p->side]; index++)
            store_gradient(p, image, index, corner_gradient(p, image, index, 0, 1));
    return 1;
}
