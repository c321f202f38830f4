/* Soft-NMS on the host. A task is an image. */
#include <stdlib.h>

#include "kernels/boxes/soft_nms/soft_nms_math.h"
#include "ops/host_call.h"

typedef struct numbered_emission {
    emission box;
    int number;
} numbered_emission;

static int place_of_best(const candidate *list, int first, int end)
{
    int best = first;
    for (int place = first + 1; place < end; place++)
        best = outranks(list[place].score, list[best].score) ? place : best;
    return best;
}

/* Returns the list's new end. */
static int decay_list(const soft_nms_params *p, candidate *list, int place, int end,
                      const candidate *emitted)
{
    while (place < end) {
        if (decay(p, emitted, &list[place]))
            list[place] = list[--end];
        else
            place++;
    }
    return end;
}

/* Returns how many it emitted. `first` is the image's best box. */
static int emit_list(const soft_nms_params *p, candidate *list, int end, const candidate *first,
                     numbered_emission *emissions)
{
    const int name = list[0].index;
    if (p->goes_by_label && list[0].label != first->label)
        end = decay_list(p, list, 0, end, first);
    int count = 0;
    for (; count < end && count < p->nms.max_output; count++) {
        const int best = place_of_best(list, count, end);
        const candidate emitted = list[best];
        list[best] = list[count];
        emissions[count] = (numbered_emission){
            emission_after(count ? &emissions[count - 1].box : NULL, &emitted, name), count};
        end = decay_list(p, list, count + 1, end, &emitted);
    }
    return count;
}

static int by_label(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    return a->label == b->label ? a->index - b->index : a->label < b->label ? -1 : 1;
}

static int by_rank(const void *left, const void *right)
{
    const numbered_emission *a = left, *b = right;
    return comes_before(&b->box, &a->box, b->number < a->number) -
           comes_before(&a->box, &b->box, a->number < b->number);
}

static void emit_in_image(const void *job, rt_i64 task, void *scratch)
{
    const soft_nms_params *p = job;
    const int image = (int)task, boxes = p->nms.boxes_per_image;
    candidate *all = scratch;
    numbered_emission *emissions = (numbered_emission *)(all + boxes);
    for (int index = 0; index < boxes; index++)
        all[index] = load_candidate(&p->nms, image, index);
    const candidate first = boxes > 0 ? all[place_of_best(all, 0, boxes)] : (candidate){0};
    if (p->goes_by_label)
        qsort(all, (size_t)boxes, sizeof *all, by_label);
    int count = 0;
    for (int start = 0, end = 0; start < boxes; start = end) {
        while (end < boxes && (!p->goes_by_label || all[end].label == all[start].label))
            end++;
        count += emit_list(p, all + start, end - start, &first, emissions + count);
    }
    if (p->goes_by_label)
        qsort(emissions, (size_t)count, sizeof *emissions, by_rank);
    count = rt_min(count, p->nms.max_output);
    nms_store_count(&p->nms, image, count);
    for (int slot = 0; slot < p->nms.max_output; slot++)
        store_emitted(p, image, slot, slot < count ? emissions[slot].box.index : -1,
                      slot < count ? emissions[slot].box.score : 0);
}

RT_HOST_VERSION(soft_nms_cpu, soft_nms_params)
{
    return rt_host_for(check, emit_in_image, p, p->nms.images,
                       (size_t)p->nms.boxes_per_image *
                           (sizeof(candidate) + sizeof(numbered_emission)));
}
