// The softmax focal loss, in either direction. A team of lanes takes a row at a time.
#include "kernels/losses/focal_loss/focal_reduce.cuh"
#include "kernels/losses/focal_loss/softmax_math.h"

RT_KERNEL(rows, FOCAL_THREADS, 4, const focal_params p)
{
    const int width = p.team_width, teams = FOCAL_THREADS / width;
    rt_real sum = 0;
    for (rt_i64 first = (rt_i64)blockIdx.x * teams; first < p.rows;
         first += (rt_i64)gridDim.x * teams) {
        const rt_i64 index = first + threadIdx.x / width;
        softmax_row row = start_row(&p, index < p.rows ? index : first, threadIdx.x % width, width);
        find_largest(&p, &row);
        for (int distance = width / 2; distance > 0; distance /= 2)
            row.largest =
                rt_greater(row.largest, __shfl_xor_sync(RT_ALL_LANES, row.largest, distance));
        sum_others(&p, &row);
        row.others = rt_team_sum(row.others, width);
        if (index < p.rows)
            sum += finish_row(&p, &row);
    }
    publish_block_sum(p, sum);
}
