/* What the steps that select detections are given. */
#ifndef SELECTION_PARAMS_H
#define SELECTION_PARAMS_H

#include "kernels/generated/select_detections.h"
#include "kernels/parts/best_items.h"

/* Each level of each image has `slots` for its candidates. */
typedef struct selection_params {
    select_detections_call call;
    rt_best_items best;
    rt_radix classes; /* that a box has as candidates */
    int slots;
    double threshold; /* for the scores as they are given */
    int *items;       /* of each slot: its box times `classes`, plus its class */
    void *best_classes, *boxes, *scores;
    int *rivals;       /* NMS's labels */
    int *keep, *count; /* and its results */
} selection_params;

#define RT_PARAMS selection_params

#endif
