/* The focal losses on the host. */
#include "kernels/losses/focal_loss/sigmoid_math.h"
#include "kernels/losses/focal_loss/softmax_math.h"

void RT_TYPED(sigmoid_focal_cpu)(const focal_params *p)
{
    double sum = 0;
    if (p->grad_logits.data)
        for (rt_i64 index = 0; index < p->elements; index++)
            take_element(p, index, 1);
    else
        for (rt_i64 index = 0; index < p->elements; index++)
            sum += take_element(p, index, 0);
    if (p->loss.data && p->is_reduced)
        store_reduced_loss(p, sum);
}

void RT_TYPED(softmax_focal_cpu)(const focal_params *p)
{
    double sum = 0;
    for (rt_i64 index = 0; index < p->rows; index++) {
        softmax_row row = start_row(p, index, 0, 1);
        find_largest(p, &row);
        sum_others(p, &row);
        sum += finish_row(p, &row);
    }
    if (p->loss.data && p->is_reduced)
        store_reduced_loss(p, sum);
}
