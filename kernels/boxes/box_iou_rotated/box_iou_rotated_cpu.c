/* Rotated IoU on the host. */
#include "kernels/boxes/rotated_box.h"

typedef rt_rotated_box pair_box;
#define load_pair_box(p, side, image, index) \
    rt_load_rotated_box(&(p)->boxes[side], image, index, (p)->quarter_turn)
#define measure_pair(p, first, second) rt_rotated_iou(first, second, (p)->is_over_first)
#include "kernels/boxes/pairs_cpu.h"

RT_HOST_VERSION(box_iou_rotated_cpu, box_pairs)
{
    return measure_on_host(check, p);
}
