/* Rotated IoU on the host. */
#include <stdlib.h>

#include "kernels/boxes/box_iou_rotated/box_iou_rotated_params.h"
#include "kernels/boxes/pair_values.h"
#include "kernels/boxes/rotated_box.h"

int RT_TYPED(box_iou_rotated_cpu)(const box_pairs *p)
{
    rt_rotated_box *seconds = calloc((size_t)p->counts[1] + 1, sizeof *seconds);
    if (!seconds)
        return 0;
    for (int image = 0; image < p->images; image++) {
        for (int column = 0; column < p->counts[1]; column++)
            seconds[column] = rt_load_rotated_box(&p->boxes[1], image, column, p->quarter_turn);
        for (int row = 0; row < p->counts[0]; row++) {
            const rt_rotated_box first =
                rt_load_rotated_box(&p->boxes[0], image, row, p->quarter_turn);
            const int end = p->is_aligned ? row + 1 : p->counts[1];
            for (int column = p->is_aligned ? row : 0; column < end; column++)
                store_pair(p, pair_offset(p, image, row, column),
                           rt_rotated_iou(first, seconds[column], p->is_over_first));
        }
    }
    free(seconds);
    return 1;
}
