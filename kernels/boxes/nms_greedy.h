/* NMS on the host, for the kind of box whose header came before. */
#ifndef NMS_GREEDY_H
#define NMS_GREEDY_H

#include <stdlib.h>

#include "kernels/boxes/nms_math.h"

typedef struct candidate {
    rt_u64 key;
    int index;
} candidate;

typedef struct survivor {
    nms_shape box;
    rt_i64 label;
} survivor;

static int best_first(const void *a, const void *b)
{
    const candidate *first = a, *second = b;
    if (first->key != second->key)
        return first->key > second->key ? -1 : 1;
    return first->index - second->index;
}

static int is_suppressed(const nms_params *p, survivor next, const survivor *kept, int count)
{
    const nms_rule rule = nms_rule_of(p);
    for (int i = 0; i < count; i++)
        if (kept[i].label == next.label && nms_overlaps(kept[i].box, next.box, rule))
            return 1;
    return 0;
}

/* Returns how many take part. */
static int rank_boxes(const nms_params *p, int image, candidate *ranked)
{
    int candidates = 0;
    for (int index = 0; index < p->boxes_per_image; index++) {
        ranked[candidates] = (candidate){nms_load_key(p, image, index), index};
        candidates += ranked[candidates].key != NMS_DROPPED;
    }
    qsort(ranked, (size_t)candidates, sizeof *ranked, best_first);
    return candidates;
}

static void suppress_in_image(const nms_params *p, int image, candidate *ranked, survivor *kept)
{
    const int candidates = rank_boxes(p, image, ranked);
    int count = 0;
    for (int rank = 0; rank < candidates && count < p->max_output; rank++) {
        const int index = ranked[rank].index;
        const survivor next = {nms_load_shape(p, image, index), nms_load_label(p, image, index)};
        if (is_suppressed(p, next, kept, count))
            continue;
        nms_store_kept(p, image, count, index);
        kept[count++] = next;
    }
    nms_store_count(p, image, count);
    for (int slot = count; slot < p->max_output; slot++)
        nms_store_kept(p, image, slot, -1);
}

static int suppress_on_host(const nms_params *p)
{
    const size_t room = (size_t)p->boxes_per_image + 1;
    candidate *ranked = malloc(room * sizeof *ranked);
    survivor *kept = malloc(room * sizeof *kept);
    const int has_memory = ranked && kept;
    for (int image = 0; has_memory && image < p->images; image++)
        suppress_in_image(p, image, ranked, kept);
    free(ranked);
    free(kept);
    return has_memory;
}

#endif
