// The gradients of deformable attention. Those of the locations and weights come as the output
// does. That of the values is gathered from lists of the points by cell (cell_lists.h): it needs no
// atomic additions, no zeros beforehand, and no wider copy.
#include "kernels/deformable/ms_deform_attn/attention_teams.cuh"
#include "kernels/deformable/ms_deform_attn/run_sums.cuh"

// Tensors whose channels do not lie in whole vectors have a module of their own.
#ifdef RT_BY_ELEMENTS
constexpr bool VECTORIZED = false;
#else
constexpr bool VECTORIZED = true;
#endif

// The levels have no frame. So a point that hangs over an edge becomes one that lies on it, with
// less weight. The cell of row r is r + 1, counted through the heads and images.
RT_FN rt_point as_listed(const attention_params &p, query_head who, const attention_point &located)
{
    if (located.rows[0] < 0)
        return {};
    rt_point point = located.point;
    point.index = (who.image * p.heads.value + who.head) * p.rows + located.rows[0] + 1;
    if (!located.is_there[RT_Y][0] || !located.is_there[RT_Y][1]) {
        point.scale *= located.is_there[RT_Y][0] ? 1 - point.down : point.down;
        point.down = 0;
    }
    if (!located.is_there[RT_X][0] || !located.is_there[RT_X][1]) {
        point.scale *= located.is_there[RT_X][0] ? 1 - point.right : point.right;
        point.right = 0;
    }
    return point;
}

// Points are numbered as the inputs have them.
RT_FN rt_point listed_point(const attention_params &p, const attention_level *levels, int number)
{
    int level = rt_take_small_digit(&number, p.point_radix);
    const int within = rt_take_small_digit(&level, p.level_points);
    query_head who = {number, 0, 0};
    who.head = rt_take_small_digit(&who.image, p.heads);
    who.query = rt_take_small_digit(&who.image, p.query_radix);
    const point_inputs inputs = load_point(&p, points_of_head(&p, who), level, within);
    return as_listed(p, who, locate_point(&p, inputs, level_of_point(&p, levels, level, within)));
}

using list_params = attention_params;

RT_FN rt_point point_to_list(const attention_params &p, int number)
{
    return listed_point(p, p.levels, number);
}

#include "kernels/parts/cell_lists.cuh"

// Locating each point twice costs less than keeping it. The scattered stores of the lists can then
// hide behind the arithmetic of `differentiate`.
RT_KERNEL(count_points, RT_LIST_THREADS, 4, const attention_params p)
{
    const attention_level *levels = stage_levels(p);
    if (blockIdx.x == 0 && (int)threadIdx.x < p.level_count)
        p.levels[threadIdx.x] = levels[threadIdx.x];
    for (rt_i64 number = rt_thread_index(); number < p.lists.points;
         number += (rt_i64)gridDim.x * RT_LIST_THREADS)
        count_point(p.lists, listed_point(p, levels, (int)number).index);
}

struct alignas(16) point_rows {
    int at[4];
};

// What each lane tells its team, and gets back.
struct round_table {
    point_rows rows[TABLE_SLOTS];
    corner_reals dots[TABLE_SLOTS];
};

RT_FN void add_dots(const lane_rows<VECTORIZED> &values, point_rows rows, const rt_reals &grad,
                    corner_reals &dots)
{
    rt_vector pixels[4];
    RT_UNROLL
    for (int corner = 0; corner < 4; corner++)
        pixels[corner] = load_row(values, rows.at[corner]);
    RT_UNROLL
    for (int corner = 0; corner < 4; corner++)
        dots.at[corner] += rt_dot(grad, rt_widen_vector(pixels[corner]));
}

// Adds each point's products with the gradient to the table, for one vector of each lane.
RT_FN void add_round_dots(const attention_params &p, const team &us, int vector, round_table &table)
{
    const auto values = rows_of<VECTORIZED>(p, p.value, us.who, vector);
    const rt_reals grad = rt_widen_vector(
        values.count > 0 ? load_row(rows_of<VECTORIZED>(p, p.output, us.who, vector), us.who.query)
                         : rt_vector{});
    constexpr int AT_ONCE = VECTORIZED ? ATTENTION_LEAST_TEAM : 1;
    RT_NO_UNROLL
    for (int lane = 0; lane < p.team_width; lane += AT_ONCE) {
        const int slot = slot_of(threadIdx.x - us.lane + lane);
        rt_real sums[AT_ONCE];
        RT_UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const point_rows rows = table.rows[slot + i];
            corner_reals dots = {};
            if (rows.at[0] >= 0 && values.count > 0)
                add_dots(values, rows, grad, dots);
            sums[i] = sum_of_own_corner(dots, us.lane);
        }
        RT_NO_UNROLL
        for (int distance = ATTENTION_LEAST_TEAM; distance < p.team_width; distance *= 2) {
            RT_UNROLL
            for (int i = 0; i < AT_ONCE; i++)
                sums[i] += __shfl_xor_sync(RT_ALL_LANES, sums[i], distance);
        }
        RT_UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            if (us.lane < 4)
                table.dots[slot + i].at[us.lane] += sums[i];
    }
}

RT_KERNEL(differentiate, ATTENTION_THREADS, VECTORIZED &&RT_TYPE != RT_F64 ? 2 : 1,
          const attention_params p)
{
    __shared__ round_table table;
    const attention_level *levels = stage_levels(p);
    const team us = team_of_thread(p, levels);
    const int channels = p.grad_locations.view.data || p.grad_weights.view.data ? p.channels : 0;
    const bool has_lists = p.lists.points > 0;
    const int head =
        has_lists ? (us.who.image * p.queries + us.who.query) * p.heads.value + us.who.head : 0;
    RT_NO_UNROLL
    for (int first = 0; first < p.query_points; first += p.team_width) {
        const own_point own = locate_own_point(p, us, levels, first);
        const bool is_there = us.is_there && first + us.lane < p.query_points;
        const int *rows = own.located.rows;
        const bool is_listed = has_lists && is_there && rows[0] >= 0;
        const int slot =
            is_listed ? claim_slot(p.lists, as_listed(p, us.who, own.located).index) : 0;
        table.rows[slot_of(threadIdx.x)] = {{rows[0], rows[1], rows[2], rows[3]}};
        table.dots[slot_of(threadIdx.x)] = {};
        __syncwarp();
        for (int vector = 0; vector * RT_VECTOR < channels; vector += p.team_width)
            add_round_dots(p, us, vector + us.lane, table);
        __syncwarp();
        const corner_reals dots = table.dots[slot_of(threadIdx.x)];
        // A shuffle that changes nothing keeps the stores' addresses from being made ahead, and
        // spilled.
        query_head who = us.who;
        if (RT_IS_TURING)
            who.query = __shfl_sync(RT_ALL_LANES, who.query, rt_lane());
        if (is_there)
            store_point_gradient(&p, who, own.level, own.within,
                                 level_of_point(&p, levels, own.level, own.within), &own.located,
                                 dots.at);
        if (is_listed)
            fill_slot(p.lists, slot, head * p.query_points + first + us.lane,
                      as_listed(p, us.who, own.located));
    }
}

RT_FN pixel_lists lists_around(const attention_params &p, int first_cell, int row)
{
    RT_NO_UNROLL
    for (int i = 0; p.lists.points > 0 && i < p.level_count; i++) {
        const attention_level level = p.levels[i];
        if (row < level.start || row >= end_of_level(level))
            continue;
        const rt_range *own = p.lists.lists + first_cell + row;
        return {own[0], row - level.start >= level.width ? own[-level.width] : rt_range{}};
    }
    return {};
}

// A group of lanes to a run of one head's rows. The last rows of all heads go early, since coarse
// levels take longest. The rest go head by head, so that a head's gradient stays in the L2 cache.
RT_KERNEL(gather, RT_LIST_THREADS, VECTORIZED ? 4 : 2, const attention_params p)
{
    const int later = blockIdx.x - p.images * p.heads.value * p.early_tiles.value;
    int plane = later < 0 ? blockIdx.x : later;
    const int tile = later < 0 ? rt_take_small_digit(&plane, p.early_tiles)
                               : rt_take_small_digit(&plane, p.late_tiles) + p.early_tiles.value;
    const int shift = rt_lowest_bit(p.run_lanes);
    const int run = tile * (RT_LIST_THREADS >> shift) + (int)(threadIdx.x >> shift);
    const int first_row = p.rows - (run + 1) * ATTENTION_RUN;
    query_head who = {plane, 0, 0};
    who.head = rt_take_small_digit(&who.image, p.heads);
    for (int first = 0; first * RT_VECTOR < p.channels; first += p.team_width) {
        const int vector = first + (threadIdx.x & (p.team_width - 1));
        const auto grads =
            rows_of<VECTORIZED>(p, p.output, who, rt_min(vector, (p.channels - 1) / RT_VECTOR));
        const auto sums = rows_of<VECTORIZED>(p, p.grad_value, who, vector);
        sum_for_run<VECTORIZED ? 2 : 1>(
            p.lists, p.run_lanes, p.team_width,
            [&](int i) { return lists_around(p, plane * p.rows + 1, first_row + i); },
            [&](int number) {
                rt_take_small_digit(&number, p.query_stride);
                return number - who.image * p.queries;
            },
            [&](int query) { return load_row(grads, query); },
            [&](int i, const rt_reals &reals) {
                if (first_row + i >= 0)
                    store_row(sums, first_row + i, reals);
            });
    }
}
