// The gradients of deformable attention. Those of the locations and weights come as the output
// does. That of the values is gathered from lists of the points by cell (cell_lists.h): it needs no
// atomic additions, no zeros beforehand, and no wider copy.
#include "kernels/ms_deform_attn/attention_teams.cuh"

using list_params = attention_params;

RT_FN rt_point point_to_list(const attention_params &p, int number)
{
    return ((const rt_point *)p.points)[number];
}

#include "kernels/common/cell_lists.cuh"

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

struct alignas(16) point_rows {
    int at[4];
};

// What each lane tells its team, and gets back.
struct round_table {
    point_rows rows[TABLE_SLOTS];
    corner_reals dots[TABLE_SLOTS];
};

template <bool VECTORIZED>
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

// The team's sum of dots.at[lane % 4]. Lanes first trade halves, which saves most of the shuffles.
RT_FN rt_real sum_of_own_corner(corner_reals dots, int lane, int width)
{
    const bool is_right = lane & 1, is_lower = lane & 2;
    const rt_real upper = (is_right ? dots.at[1] : dots.at[0]) +
                          __shfl_xor_sync(RT_ALL_LANES, is_right ? dots.at[0] : dots.at[1], 1);
    const rt_real lower = (is_right ? dots.at[3] : dots.at[2]) +
                          __shfl_xor_sync(RT_ALL_LANES, is_right ? dots.at[2] : dots.at[3], 1);
    rt_real sum =
        (is_lower ? lower : upper) + __shfl_xor_sync(RT_ALL_LANES, is_lower ? upper : lower, 2);
    RT_NO_UNROLL
    for (int distance = ATTENTION_LEAST_TEAM; distance < width; distance *= 2)
        sum += __shfl_xor_sync(RT_ALL_LANES, sum, distance);
    return sum;
}

// Adds each point's products with the gradient to the table, for one vector of each lane.
template <bool VECTORIZED>
RT_FN void add_round_dots(const attention_params &p, const team &us, int vector, round_table &table)
{
    const auto values = rows_of<VECTORIZED>(p, p.value, us.who, vector);
    const rt_reals grad = rt_widen_vector(
        values.count > 0 ? load_row(rows_of<VECTORIZED>(p, p.output, us.who, vector), us.who.query)
                         : rt_vector{});
    RT_NO_UNROLL
    for (int lane = 0; lane < p.team_width; lane++) {
        const int slot = slot_of(threadIdx.x - us.lane + lane);
        const point_rows rows = table.rows[slot];
        corner_reals dots = {};
        if (rows.at[0] >= 0 && values.count > 0)
            add_dots(values, rows, grad, dots);
        const rt_real sum = sum_of_own_corner(dots, us.lane, p.team_width);
        if (us.lane < 4)
            table.dots[slot].at[us.lane] += sum;
    }
}

template <bool VECTORIZED> RT_FN void differentiate(const attention_params &p)
{
    __shared__ round_table table;
    const attention_level *levels = stage_levels(p);
    const team us = team_of_thread(p, levels);
    if (p.points && blockIdx.x == 0 && (int)threadIdx.x < p.level_count)
        p.levels[threadIdx.x] = levels[threadIdx.x];
    const int channels = p.grad_locations.view.data || p.grad_weights.view.data ? p.channels : 0;
    const int query =
        p.points ? (us.who.image * p.heads.value + us.who.head) * p.queries + us.who.query : 0;
    RT_NO_UNROLL
    for (int first = 0; first < p.query_points; first += p.team_width) {
        const own_point own = locate_own_point(p, us, levels, first);
        const bool is_there = us.is_there && first + us.lane < p.query_points;
        const int number = query * p.query_points + first + us.lane, *rows = own.located.rows;
        int rank = 0;
        if (is_there && p.points) {
            const rt_point listed = as_listed(p, us.who, own.located);
            ((rt_point *)p.points)[number] = listed;
            rank = count_point(p.lists, listed.index);
        }
        table.rows[slot_of(threadIdx.x)] = {{rows[0], rows[1], rows[2], rows[3]}};
        table.dots[slot_of(threadIdx.x)] = {};
        __syncwarp();
        for (int vector = 0; vector * RT_VECTOR < channels; vector += p.team_width)
            add_round_dots<VECTORIZED>(p, us, vector + us.lane, table);
        __syncwarp();
        const corner_reals dots = table.dots[slot_of(threadIdx.x)];
        if (is_there)
            store_point_gradient(&p, us.who, own.level, own.within, levels[own.level], &own.located,
                                 dots.at);
        if (is_there && p.points)
            p.lists.ranks[number] = rank;
    }
}

RT_KERNEL(differentiate, ATTENTION_THREADS, RT_TYPE == RT_F64 ? 1 : 2, const attention_params p)
{
    differentiate<true>(p);
}

RT_KERNEL(differentiate_by_elements, ATTENTION_THREADS, 1, const attention_params p)
{
    differentiate<false>(p);
}

RT_FN pixel_lists lists_around(const attention_params &p, int first_cell, int row)
{
    pixel_lists around = {};
    for (int i = 0; p.lists.points > 0 && i < p.level_count; i++) {
        const attention_level level = p.levels[i];
        if (row < level.start || row >= end_of_level(level))
            continue;
        // The last cell of the line before, in this level, gives nothing to its right.
        const rt_range *own = p.lists.lists + first_cell + row;
        const int before = row - level.start;
        around = {{own[0], before > 0 ? own[-1] : rt_range{},
                   before >= level.width ? own[-level.width] : rt_range{},
                   before > level.width ? own[-level.width - 1] : rt_range{}}};
        break;
    }
    return around;
}

// A group of lanes to a row of one head. The last rows go first: coarse levels have the most
// points.
template <bool VECTORIZED> RT_FN void gather(const attention_params &p)
{
    int plane = blockIdx.x;
    const int shift = rt_lowest_bit(p.pixel_lanes), lane = threadIdx.x & (p.pixel_lanes - 1);
    const int tile = rt_take_small_digit(&plane, p.row_tiles);
    const int row = p.rows - 1 - (tile * (RT_LIST_THREADS >> shift) + (int)(threadIdx.x >> shift));
    query_head who = {plane, 0, 0};
    who.head = rt_take_small_digit(&who.image, p.heads);
    const pixel_lists around = lists_around(p, plane * p.rows + 1, row);
    const auto query_of = [&](int number) {
        rt_take_small_digit(&number, p.point_radix);
        return number - plane * p.queries;
    };
    const int width = p.team_width;
    for (int first = 0; first * RT_VECTOR < p.channels; first += RT_LANE_VECTORS * width) {
        const int own = first + (lane & (width - 1));
        lane_rows<VECTORIZED> grads[RT_LANE_VECTORS];
        RT_UNROLL
        for (int v = 0; v < RT_LANE_VECTORS; v++)
            grads[v] = rows_of<VECTORIZED>(p, p.output, who,
                                           rt_min(own + v * width, (p.channels - 1) / RT_VECTOR));
        const pixel_sums sums =
            sum_for_pixel(p.lists, around, p.pixel_lanes, width, query_of,
                          [&](int query, int v) { return load_row(grads[v], query); });
        RT_UNROLL
        for (int v = 0; v < RT_LANE_VECTORS; v++)
            if (row >= 0 && lane < width)
                store_row(rows_of<VECTORIZED>(p, p.grad_value, who, own + v * width), row,
                          sums.at[v]);
    }
}

RT_KERNEL(gather, RT_LIST_THREADS, sizeof(rt_scalar) == 2 ? 3 : 4, const attention_params p)
{
    gather<true>(p);
}

RT_KERNEL(gather_by_elements, RT_LIST_THREADS, 2, const attention_params p)
{
    gather<false>(p);
}
