/* Box IoU on the host. */
#include "kernels/boxes/box_iou/box_iou_math.h"

typedef measured_box pair_box;
#define load_pair_box load_measured
#define measure_pair overlap_of
#include "kernels/boxes/pairs_cpu.h"

RT_HOST_VERSION(box_iou_forward_cpu, box_pairs)
{
    return measure_on_host(check, p);
}

enum { GRADIENT_RUN = 16 };

static void differentiate_run(const void *job, rt_i64 index, void *scratch)
{
    (void)scratch;
    const box_pairs *p = job;
    const rt_i64 runs = rt_ceil_div(p->counts[p->side], GRADIENT_RUN), image = index / runs;
    const rt_range boxes = part_of(p->counts[p->side], index % runs, GRADIENT_RUN);
    for (int box = boxes.first; box < boxes.first + boxes.count; box++)
        store_gradient(p, image, box, corner_gradient(p, image, box, 0, 1));
}

RT_HOST_VERSION(box_iou_backward_cpu, box_pairs)
{
    return rt_host_for(check, differentiate_run, p,
                       p->images * rt_ceil_div(p->counts[p->side], GRADIENT_RUN), 0);
}
