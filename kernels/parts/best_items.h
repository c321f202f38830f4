/* What the steps of best_items_steps.h keep between them. */
#ifndef RT_BEST_ITEMS_H
#define RT_BEST_ITEMS_H

#include "kernels/base/types.h"

#define RT_DIGIT_BITS 8
#define RT_DIGITS (1 << RT_DIGIT_BITS)

/* Keys whose first `bits` are above `prefix` are taken, and the first `wanted` that have it. */
typedef struct rt_cut {
    rt_u64 prefix;
    int bits, wanted;
    int is_final, taken;
} rt_cut;

/* The keys of one part of a list. */
typedef struct rt_tally {
    int total, above, level; /* the last two, against the cut */
    int by_digit[RT_DIGITS]; /* of those that are level, by their next digit */
} rt_tally;

typedef struct rt_best_items {
    rt_cut *cuts;
    rt_tally *tallies;
    int lists_per_image;
    int parts; /* of each list */
    int pass;
} rt_best_items;

#endif
