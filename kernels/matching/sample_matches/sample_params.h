/* What the steps of balanced sampling are given. */
#ifndef SAMPLE_PARAMS_H
#define SAMPLE_PARAMS_H

#include "kernels/generated/sample_matches.h"
#include "kernels/parts/best_items.h"

typedef struct sample_params {
    sample_matches_call call;
    rt_best_items best;
} sample_params;

#define RT_PARAMS sample_params

#endif
