/* A box's place in NMS's order, for the forms of NMS that never sort. */
#ifndef STANDING_H
#define STANDING_H

#include "kernels/boxes/nms_math.h"

typedef struct standing {
    rt_u64 key;
    rt_i64 label;
} standing;

RT_FN standing standing_of(const rt_operand *scores, const rt_operand *labels, int image, int index)
{
    nms_params p;
    p.scores = scores->view;
    p.labels = labels->view;
    p.use_score_threshold = 0;
    p.score_threshold = 0;
    const standing own = {nms_load_key(&p, image, index), nms_load_label(&p, image, index)};
    return own;
}

RT_FN int outranks(standing a, int a_index, standing b, int b_index)
{
    return a.key > b.key || (a.key == b.key && a_index < b_index);
}

#endif
