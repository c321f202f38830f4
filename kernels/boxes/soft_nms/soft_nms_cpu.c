/* Soft-NMS on the host. A task is an image. */
#include "kernels/boxes/soft_nms/soft_nms_math.h"
#include "ops/host_call.h"

static void emit_in_image(const void *job, rt_i64 task, void *scratch)
{
    const soft_nms_params *p = job;
    const int image = (int)task;
    candidate *list = scratch;
    int end = p->nms.boxes_per_image, count = 0;
    for (int index = 0; index < end; index++)
        list[index] = load_candidate(&p->nms, image, index);
    while (count < end && count < p->nms.max_output) {
        int best = count;
        for (int place = count + 1; place < end; place++)
            best = outranks(list[place].score, list[best].score) ? place : best;
        const candidate emitted = list[best];
        list[best] = list[count];
        store_emitted(p, image, count++, emitted.index, emitted.score);
        for (int place = count; place < end;) {
            if (decay(p, &emitted, &list[place]))
                list[place] = list[--end];
            else
                place++;
        }
    }
    nms_store_count(&p->nms, image, count);
    for (int slot = count; slot < p->nms.max_output; slot++)
        store_emitted(p, image, slot, -1, 0);
}

RT_HOST_VERSION(soft_nms_cpu, soft_nms_params)
{
    return rt_host_for(check, emit_in_image, p, p->nms.images,
                       (size_t)p->nms.boxes_per_image * sizeof(candidate));
}
