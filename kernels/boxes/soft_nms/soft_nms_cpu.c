/* Soft-NMS on the host. */
#include <stdlib.h>

#include "kernels/boxes/soft_nms/soft_nms_math.h"

static void emit_in_image(const soft_nms_params *p, int image, candidate *list)
{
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

int RT_TYPED(soft_nms_cpu)(const soft_nms_params *p)
{
    candidate *list = malloc(((size_t)p->nms.boxes_per_image + 1) * sizeof *list);
    if (!list)
        return 0;
    for (int image = 0; image < p->nms.images; image++)
        emit_in_image(p, image, list);
    free(list);
    return 1;
}
