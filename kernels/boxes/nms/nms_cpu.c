/* NMS and nms_match of upright boxes, on the host. */
#include "kernels/boxes/nms_upright.h"

#define NMS_IS_CHEAP 1 /* enough to compare boxes in vain */
#include "kernels/boxes/nms_greedy.h"

RT_HOST_VERSION(nms_cpu, nms_params)
{
    return suppress_on_host(check, p);
}

/* Lists the best box left and those that it suppresses. Returns how many are left after them. */
static int take_group(const nms_params *p, candidate *ranked, int left)
{
    const rt_box leader = rt_load_box(&p->boxes, 0, ranked[0].index);
    int listed = p->boxes_per_image - left, spared = 0;
    for (int rank = 0; rank < left; rank++) {
        const rt_box box = rt_load_box(&p->boxes, 0, ranked[rank].index);
        if (rank == 0 || rt_box_iou(leader, box, (rt_real)p->offset) >= (rt_real)p->iou_threshold)
            nms_store_kept(p, 0, listed++, ranked[rank].index);
        else
            ranked[spared++] = ranked[rank];
    }
    return spared;
}

RT_HOST_VERSION(nms_match_cpu, nms_params)
{
    (void)check;
    candidate *ranked = malloc(((size_t)p->boxes_per_image + 1) * sizeof *ranked);
    if (!ranked)
        return 0;
    int left = rank_boxes(p, 0, ranked);
    for (int group = 0; group < p->boxes_per_image; group++) {
        const int spared = left > 0 ? take_group(p, ranked, left) : 0;
        rt_store_integer(&p->count, group * p->count.stride[0], left - spared);
        left = spared;
    }
    free(ranked);
    return 1;
}
