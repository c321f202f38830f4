/* What the focal losses' kernels and host versions are given. */
#ifndef FOCAL_PARAMS_H
#define FOCAL_PARAMS_H

#include "kernels/base/radix.h"

#define FOCAL_THREADS 256
/* Of the sigmoid loss, a block takes a chunk of this many bytes of logits at a time. */
#define FOCAL_CHUNK_BYTES (FOCAL_THREADS * 64)

/* Forward has a loss, and backward a grad_logits. A reduced loss and its gradient have strides of
 * 0, and labels have a stride of 0 for the classes. */
typedef struct focal_params {
    rt_view logits, targets, weight, loss;
    rt_view grad_loss, grad_logits, grad_targets;
    int ndim;
    rt_radix sizes[RT_MAX_DIMS], classes;
    rt_i64 elements, rows;

    int is_dense, first_label, ignores_negative, is_normalized, is_reduced;
    double positive_weight, negative_weight, gamma;
    double scale; /* of a reduced loss */

    int is_flat;       /* an element's index, or for labels its row's, is its offset */
    int has_one_grad;  /* grad_loss is the same for all */
    int is_vectorized; /* flat and aligned, and a vector spans two rows at most */
    int team_width;    /* the lanes that share a row of the softmax loss */
    double *block_sums;
    int blocks;
} focal_params;

#endif
