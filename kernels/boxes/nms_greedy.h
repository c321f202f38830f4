/* NMS on the host, for the kind of box whose header came before. A task is an image. */
#ifndef NMS_GREEDY_H
#define NMS_GREEDY_H

#include <stdlib.h>

#include "kernels/boxes/nms_math.h"
#include "ops/host_call.h"

typedef struct candidate {
    rt_u64 key;
    int index;
} candidate;

static int best_first(const void *a, const void *b)
{
    const candidate *first = a, *second = b;
    if (first->key != second->key)
        return first->key > second->key ? -1 : 1;
    return first->index - second->index;
}

/* Where a comparison is cheap, a block of them is made at once, as vectors. */
static int is_suppressed(nms_shape box, const nms_shape *kept, int count, nms_rule rule)
{
    enum { BLOCK = 16 };
    int i = 0, hits = 0;
    for (; NMS_IS_CHEAP && !hits && i + BLOCK <= count; i += BLOCK) {
        RT_AS_VECTOR
        for (int j = 0; j < BLOCK; j++)
            hits |= nms_overlaps(kept[i + j], box, rule);
    }
    for (; !hits && i < count; i++)
        hits = nms_overlaps(kept[i], box, rule);
    return hits;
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

RT_TASK(suppress_in_image, nms_params)
{
    const int image = (int)index;
    candidate *ranked = scratch, *by_label = ranked + job->boxes_per_image;
    nms_shape *kept = (nms_shape *)(by_label + job->boxes_per_image);
    const int candidates = rank_boxes(job, image, ranked);
    for (int rank = 0; rank < candidates; rank++)
        by_label[rank] = (candidate){(rt_u64)nms_load_label(job, image, ranked[rank].index), rank};
    if (job->labels.data)
        qsort(by_label, (size_t)candidates, sizeof *by_label, best_first);
    for (int i = 0, alike = 0; i < candidates; i++) {
        candidate *next = &ranked[by_label[i].index];
        alike = i > 0 && by_label[i].key == by_label[i - 1].key ? alike : 0;
        kept[alike] = nms_load_shape(job, image, next->index);
        if (alike == job->max_output || is_suppressed(kept[alike], kept, alike, nms_rule_of(job)))
            next->key = NMS_DROPPED;
        else
            alike++;
    }
    int count = 0;
    for (int rank = 0; rank < candidates && count < job->max_output; rank++)
        if (ranked[rank].key != NMS_DROPPED)
            nms_store_kept(job, image, count++, ranked[rank].index);
    nms_store_count(job, image, count);
    for (int slot = count; slot < job->max_output; slot++)
        nms_store_kept(job, image, slot, -1);
}

static int suppress_on_host(const rt_check *check, const nms_params *p)
{
    const size_t each = 2 * sizeof(candidate) + sizeof(nms_shape);
    return rt_host_for(check, suppress_in_image, p, p->images, (size_t)p->boxes_per_image * each);
}

#endif
