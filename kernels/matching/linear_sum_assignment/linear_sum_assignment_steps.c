/* Linear sum assignment by shortest augmenting paths, with prices in double.
 *
 * A block takes a problem, and its threads share out the columns. Rows first grab their cheapest
 * columns all at once, which settles most. Each row that lost then searches, as in Dijkstra's
 * method, for the cheapest way to a free column. A row can also go unmatched, at a cost above any
 * other. */
#include "kernels/generated/linear_sum_assignment.h"

#include "kernels/base/functions.h"
#include "kernels/base/steps.h"

#define NO_INDEX 0xffffffffu
/* Among equals a free column comes first, since it ends the search. */
#define TAKEN 0x80000000u

typedef struct line {
    double price;
    double distance; /* of a column, in the present search */
    int partner;     /* or -1 */
    int reached_by;  /* the row before a column; its complement once the distance is final */
} line;

/* Turned, if need be, so that it has no more rows than columns. */
typedef struct problem {
    rt_view costs;
    int row_count, column_count, is_turned;
    line *rows, *columns;
    double scale;                 /* keeps sums finite */
    double irresistible, leaving; /* the costs of minus infinity, and of no match */
} problem;

RT_FN problem problem_of(const linear_sum_assignment_call *p, rt_i64 index)
{
    const int used = rt_get_count(&p->counts, index, p->n);
    problem own;
    own.is_turned = used > p->m;
    own.row_count = rt_min(used, p->m);
    own.column_count = rt_max(used, p->m);
    own.costs = p->cost.view;
    own.costs.data = (char *)own.costs.data + (p->cost.elements ? index * own.costs.stride[0] : 0) *
                                                  rt_type_size(own.costs.type);
    own.costs.stride[0] = p->cost.view.stride[own.is_turned ? 2 : 1];
    own.costs.stride[1] = p->cost.view.stride[own.is_turned ? 1 : 2];
    own.rows = (line *)p->lines + index * ((rt_i64)p->n + p->m);
    own.columns = own.rows + own.row_count;
    own.scale = 1;
    own.irresistible = own.leaving = 0;
    return own;
}

RT_FN rt_real given_cost(const problem *own, int row, int column)
{
    return rt_load_real(&own->costs, row * own->costs.stride[0] + column * own->costs.stride[1]);
}

/* Infinite or NaN for a pair that is forbidden. */
RT_FN double cost_of(const problem *own, int row, int column)
{
    const rt_real cost = given_cost(own, row, column);
    return cost < -RT_REAL_MAX ? own->irresistible : cost * own->scale;
}

/* Gives each row its cheapest column for a partner, and finds costs that outweigh all finite ones.
 */
RT_FN void survey(problem *own)
{
    rt_real largest = 0;
    int has_minus_infinity = 0;
    RT_SHARE (row, own->row_count) {
        rt_real least = RT_INFINITY;
        int cheapest = -1;
        RT_UNROLL_BY(8)
        for (int column = 0; column < own->column_count; column++) {
            const rt_real cost = given_cost(own, row, column);
            largest = rt_is_finite(cost) ? rt_greater(largest, rt_abs(cost)) : largest;
            cheapest = cost < least ? column : cheapest;
            least = cost < least ? cost : least;
        }
        own->rows[row].partner = cheapest;
        has_minus_infinity |= least < -RT_REAL_MAX;
    }
    double bound = rt_block_greatest(largest);
    own->scale = bound > 1e250 ? 1.0 / (1ull << 60) / (1ull << 60) : 1;
    const double margin = 2.0 * own->row_count + 1;
    bound = bound > 0 ? bound * own->scale : 1;
    own->irresistible = -bound * margin;
    own->leaving = (rt_block_total(has_minus_infinity) ? bound * margin : bound) * margin;
}

RT_FN void grab_cheapest(const problem *own)
{
    const line untouched = {0, RT_INFINITY, -1, 0};
    RT_SHARE (column, own->column_count)
        own->columns[column] = untouched;
    rt_block_wait();
    RT_SHARE (row, own->row_count) {
        const int column = own->rows[row].partner;
        own->rows[row].price = column < 0 ? 0 : cost_of(own, row, column);
        if (column >= 0)
            rt_raise_to(&own->columns[column].partner, row);
    }
    rt_block_wait();
    RT_SHARE (row, own->row_count) {
        const int column = own->rows[row].partner;
        if (column >= 0 && own->columns[column].partner != row)
            own->rows[row].partner = -1;
    }
    rt_block_wait();
}

/* Tries the paths through `row`, and returns the nearest column that is still open. */
RT_FN rt_choice explore(const problem *own, int row, double offset, int closed)
{
    rt_choice nearest = {RT_INFINITY, NO_INDEX};
    RT_SHARE (index, own->column_count) {
        line *column = &own->columns[index];
        const double distance = offset + cost_of(own, row, index) - column->price;
        if (index == closed)
            column->reached_by = ~column->reached_by;
        if (column->reached_by < 0)
            continue;
        if (distance < column->distance) {
            column->distance = distance;
            column->reached_by = row;
        }
        const rt_choice open = {column->distance,
                                (rt_u32)index | (column->partner < 0 ? 0 : TAKEN)};
        nearest = rt_precedes(open, nearest) ? open : nearest;
    }
    return rt_block_least(nearest);
}

/* Each row on the path to `column` moves on to the column after it. */
RT_FN void shift_partners(const problem *own, int column)
{
    while (column >= 0) {
        const int row = own->columns[column].reached_by;
        const int former = own->rows[row].partner;
        own->rows[row].partner = column;
        own->columns[column].partner = row;
        column = former;
    }
}

RT_FN void add_row(const problem *own, int start)
{
    /* The index is the row that is cheapest to leave out. */
    rt_choice leave = {RT_INFINITY, 0}, nearest = {0, NO_INDEX};
    int column = -1;
    for (int row = start; row >= 0; row = column < 0 ? -1 : own->columns[column].partner) {
        const double offset = nearest.value - own->rows[row].price;
        const rt_choice without = {offset + own->leaving, (rt_u32)row};
        leave = without.value < leave.value ? without : leave;
        nearest = explore(own, row, offset, column);
        column = nearest.value <= leave.value ? (int)(nearest.index & ~TAKEN) : -1;
    }
    const double length = column < 0 ? leave.value : nearest.value;
    RT_SHARE (index, own->column_count) {
        line *passed = &own->columns[index];
        if (passed->reached_by < 0) {
            passed->price -= length - passed->distance;
            own->rows[passed->partner].price += length - passed->distance;
            passed->reached_by = ~passed->reached_by;
        }
        passed->distance = RT_INFINITY;
    }
    rt_block_wait();
    if (rt_member() == 0) {
        own->rows[start].price += length;
        if (column < 0) {
            column = own->rows[leave.index].partner;
            own->rows[leave.index].partner = -1;
        }
        shift_partners(own, column);
    }
    rt_block_wait();
}

RT_BLOCK_STEP(solve)
{
    problem own = problem_of(p, item);
    survey(&own);
    grab_cheapest(&own);
    for (int row = 0; row < own.row_count; row++)
        if (own.rows[row].partner < 0)
            add_row(&own, row);
    const int gives_columns = own.is_turned != p->by_column;
    const line *lines = gives_columns ? own.columns : own.rows;
    const int used = gives_columns ? own.column_count : own.row_count;
    RT_SHARE (index, p->by_column ? p->m : p->n)
        rt_set_integer(&p->matches, item, index, index < used ? lines[index].partner : -1);
}
