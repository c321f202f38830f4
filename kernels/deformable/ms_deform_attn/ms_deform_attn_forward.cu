// Multi-scale deformable attention. A team of lanes takes one head of one query, with its lanes
// across the channels. It is bound by the L1 cache, which also serves shared memory: so lanes pass
// their points on in the fewest bytes. blockIdx.y counts a team's worth of channels.
#include "kernels/deformable/ms_deform_attn/attention_teams.cuh"

struct alignas(8) point_rows {
    int upper;    // the left one; -1 if the point is off the map
    rt_u32 lower; // twice the left one, plus how far the right ones lie from the left
};

struct round_table {
    point_rows rows[TABLE_SLOTS];
    corner_reals weights[TABLE_SLOTS];
};

RT_FN void publish_point(round_table &table, const attention_point &located)
{
    const int *rows = located.rows, slot = slot_of(threadIdx.x);
    table.rows[slot] = {rows[0], 2u * rows[2] + (rows[3] - rows[2])};
    table.weights[slot] = {{weight_of_corner(&located, 0), weight_of_corner(&located, 1),
                            weight_of_corner(&located, 2), weight_of_corner(&located, 3)}};
}

template <bool VECTORIZED>
RT_FN void add_point(const lane_rows<VECTORIZED> &values, const round_table &table, int slot,
                     rt_reals &sums)
{
    const point_rows rows = table.rows[slot];
    if (rows.upper < 0)
        return;
    const int lower = rows.lower / 2, right = rows.lower % 2;
    const rt_vector pixels[] = {load_row(values, rows.upper), load_row(values, rows.upper + right),
                                load_row(values, lower), load_row(values, lower + right)};
    const corner_reals weights = table.weights[slot];
    RT_UNROLL
    for (int corner = 0; corner < 4; corner++)
        rt_add_scaled(sums, weights.at[corner], rt_widen_vector(pixels[corner]));
}

template <bool VECTORIZED> RT_FN void attend(const attention_params &p)
{
    __shared__ round_table table;
    const attention_level *levels = stage_levels(p);
    const team us = team_of_thread(p, levels);
    const int vector = blockIdx.y * p.team_width + us.lane;
    const auto values =
        rows_of<VECTORIZED>(p, p.value, us.who, rt_min(vector, (p.channels - 1) / RT_VECTOR));
    rt_reals sums = {};
    RT_NO_UNROLL
    for (int first = 0; first < p.query_points; first += p.team_width) {
        const own_point own = locate_own_point(p, us, levels, first);
        __syncwarp();
        publish_point(table, own.located);
        __syncwarp();
        RT_NO_UNROLL
        for (int lane = 0; lane < p.team_width; lane += ATTENTION_LEAST_TEAM) {
            const int slot = slot_of(threadIdx.x - us.lane + lane);
            RT_UNROLL_BY((VECTORIZED ? ATTENTION_LEAST_TEAM : 1))
            for (int i = 0; i < ATTENTION_LEAST_TEAM; i++)
                add_point(values, table, slot + i, sums);
        }
    }
    if (us.is_there)
        store_row(rows_of<VECTORIZED>(p, p.output, us.who, vector), us.who.query, sums);
}

RT_KERNEL(attend, ATTENTION_THREADS, RT_TYPE == RT_F64 ? 2 : RT_BLOCKS(3, 2),
          const attention_params p)
{
    attend<true>(p);
}

RT_KERNEL(attend_by_elements, ATTENTION_THREADS, 1, const attention_params p)
{
    attend<false>(p);
}

#if defined(ATTENTION_ON_GRID) && RT_TYPE != RT_F64
#include "kernels/deformable/ms_deform_attn/window_taps.cuh"
#endif
