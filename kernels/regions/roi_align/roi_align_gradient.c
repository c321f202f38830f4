/* RoIAlign's backward pass: choose, lay out the workspace, and launch. */
#include <stdlib.h>

#include "kernels/parts/float_sums_call.h"
#include "kernels/regions/roi_align/roi_align_steps.h"

RT_HOST_VERSIONS(roi_align_backward_cpu, roi_align_params);

#define CACHE_LINE 128
/* A tile's blocks run side by side, and so find its RoIs in the cache. */
#define ADJACENT_GROUPS 16

static int64_t index_rows(const roi_align_params *p)
{
    return (int64_t)p->images + p->tiles[RT_Y] + p->tiles[RT_X];
}

static int channel_groups(const roi_align_params *p)
{
    return (int)rt_ceil_div(p->channels, ROI_BLEND_GROUP(p->map.view.type));
}

static rt_tensor map_tensor(const roi_align_params *p)
{
    return (rt_tensor){p->map.view, {p->images, p->channels, p->map.size[RT_Y], p->map.size[RT_X]}};
}

static int channel_quads(const roi_align_params *p)
{
    return (int)rt_ceil_div(p->channels, ROI_ATOMIC_CHANNELS);
}

/* A tile visits all the pieces of an enlarged box in turn, and few channels make few tiles. */
static bool adds_atomically(const roi_align_params *p)
{
    enum { MANY_PIECES = 9, SOME_CHANNELS = 32 };
    const bool is_fine = (int64_t)p->pieces[RT_Y] * p->pieces[RT_X] >= MANY_PIECES;
    if (p->channels > (is_fine ? SOME_CHANNELS : ROI_ATOMIC_CHANNELS) || p->is_max ||
        p->is_deterministic)
        return false;
    const rt_tensor map = map_tensor(p);
    return rt_can_have_float_sums(&map) && piece_count(p) * channel_quads(p) <= INT32_MAX;
}

static rtdet_status add_atomically(const rt_check *check, roi_align_params *p)
{
    enum { BLOCKS_PER_MULTIPROCESSOR = 24, MOST_BLOCKS_PER_PIECE = 32 };
    static const char *const modules[] = RT_MODULE_NAMES("roi_align_backward_by_atomics");
    const rt_tensor map = map_tensor(p);
    const int64_t jobs = piece_count(p) * channel_quads(p);
    rt_gpu_call call = rt_gpu_begin(check, rt_float_sums_size(&map), modules[map.view.type]);
    const rt_float_sums sums = rt_clear_sums(&call, &map);
    p->sums = sums.view;
    p->channel_quads = rt_make_radix(channel_quads(p));
    if (!call.status && jobs > 0) {
        const int blocks_per_piece = (int)rt_ceil_div(
            BLOCKS_PER_MULTIPROCESSOR * (int64_t)rt_gpu_multiprocessors(&call), jobs);
        rt_gpu_launch(&call, "scatter", jobs, rt_min(blocks_per_piece, MOST_BLOCKS_PER_PIECE),
                      ROI_FEW_THREADS, p);
    }
    rt_store_sums(&call, &sums);
    return rt_gpu_end(&call);
}

static int64_t tile_count(const roi_align_params *p)
{
    return (int64_t)p->images * p->tiles[RT_Y] * p->tiles[RT_X];
}

/* Levels that share a launch share the helpers' memory too. */
static int helper_count(const roi_align_params *p, int levels)
{
    enum { FEW_WORDS = 8 };
    const int helpers = ROI_HELPING_BLOCKS / levels / rt_max(channel_groups(p), 1);
    return p->words_per_row > FEW_WORDS && helpers >= 2 ? helpers : 0;
}

/* In a small job, every block tests every piece for less than a launch and a workspace cost. But
 * it has no helpers, without which a few blocks would take long over many pieces. */
static bool is_small_job(const roi_align_params *p)
{
    const double cheap_words = 1 << 15, few_blocks = 128;
    const double blocks = (double)tile_count(p) * channel_groups(p);
    return !p->is_max && p->words_per_row <= ROI_SMALL_JOB_WORDS &&
           blocks * p->words_per_row <= cheap_words &&
           !(helper_count(p, 1) > 0 && blocks < few_blocks);
}

/* Offsets in a level's part of the workspace, which starts with the index. */
typedef struct tile_layout {
    int helpers;
    rt_i64 word_visits, teams, tiles, finished, partial_sums;
    size_t size;
} tile_layout;

static tile_layout lay_out_tiles(const roi_align_params *p, int levels)
{
    tile_layout layout = {0};
    if (levels == 1 && is_small_job(p))
        return layout;
    rt_reserve(&layout.size, index_rows(p) * p->words_per_row * (rt_i64)sizeof(rt_u32));
    layout.helpers = helper_count(p, levels);
    if (layout.helpers == 0)
        return layout;
    const int type = p->map.view.type, blocks = ROI_HELPING_BLOCKS / levels;
    const rt_i64 tile_bytes =
        (rt_i64)ROI_TILE_THREADS * ROI_BLEND_GROUP(type) * (rt_i64)rt_type_size(rt_real_type(type));
    layout.word_visits = rt_reserve(&layout.size, p->words_per_row * (rt_i64)sizeof(rt_i64));
    layout.teams = rt_reserve(&layout.size, tile_count(p) * (rt_i64)sizeof(rt_range));
    layout.tiles = rt_reserve(&layout.size, (layout.helpers + 1) * (rt_i64)sizeof(int));
    layout.finished = rt_reserve(&layout.size, blocks * (rt_i64)sizeof(int));
    layout.partial_sums = rt_reserve(&layout.size, blocks * tile_bytes);
    return layout;
}

static bool gathers_jointly(const roi_align_params *levels, int count)
{
    /* float64 is for checking gradients, and not worth more modules. */
    bool all_gather = count > 1 && count <= ROI_JOINT_LEVELS && levels->map.view.type != RT_F64 &&
                      levels->roi_count > 0;
    for (int level = 0; level < count && all_gather; level++)
        all_gather = tile_count(&levels[level]) > 0 && !adds_atomically(&levels[level]);
    return all_gather;
}

static size_t room_to_gather(const roi_align_params *levels, int count)
{
    size_t room = 0;
    for (int level = 0; level < count; level++)
        room += lay_out_tiles(&levels[level], count).size;
    return room;
}

size_t roi_align_backward_room(const roi_align_params *levels, int count)
{
    if (gathers_jointly(levels, count))
        return room_to_gather(levels, count);
    size_t room = 0; /* the levels take turns with it */
    for (const roi_align_params *p = levels; p < levels + count; p++) {
        const rt_tensor map = map_tensor(p);
        const size_t own = adds_atomically(p) ? rt_float_sums_size(&map) : room_to_gather(p, 1);
        room = own > room ? own : room;
    }
    return room;
}

/* A block can keep its plans of a tile's visits for more channels. That leaves fewer blocks, so it
 * is done only where they are plenty. */
static int light_groups(const roi_align_params *p, int multiprocessors)
{
    enum { BLOCKS_PER_MULTIPROCESSOR = 32 };
    const bool are_plenty =
        tile_count(p) * channel_groups(p) >= (int64_t)BLOCKS_PER_MULTIPROCESSOR * multiprocessors;
    return are_plenty && p->words_per_row <= RT_WARP ? 2 : 1;
}

static void divide_gathering(roi_align_params *p)
{
    const rt_i64 row_bytes =
        llabs(p->pooled.view.stride[2]) * (rt_i64)rt_type_size(p->map.view.type);
    p->rows_per_cache_line = row_bytes > CACHE_LINE ? 1 : CACHE_LINE / rt_max((int)row_bytes, 1);
    p->adjacent_groups = rt_make_radix(rt_min(channel_groups(p), ADJACENT_GROUPS));
    split_indices_by(p, p->tiles);
}

static void place_index(roi_align_params *p, const tile_layout *layout, char *start)
{
    p->touches = (rt_u32 *)start;
    p->crowds = (roi_crowds){layout->helpers,
                             (rt_i64 *)(start + layout->word_visits),
                             (rt_range *)(start + layout->teams),
                             (int *)(start + layout->tiles),
                             (int *)(start + layout->finished),
                             start + layout->partial_sums};
}

typedef struct grid {
    int64_t x, y;
} grid;

static grid index_grid(const roi_align_params *p)
{
    return (grid){p->touches ? p->words_per_row : 0, rt_ceil_div(index_rows(p), RT_WARP)};
}

static grid team_grid(const roi_align_params *p)
{
    return (grid){p->crowds.helpers ? rt_ceil_div(tile_count(p) * RT_WARP, ROI_TILE_THREADS) : 0,
                  1};
}

static grid tile_grid(const roi_align_params *p)
{
    return (grid){(p->crowds.helpers + tile_count(p)) * p->adjacent_groups.value,
                  rt_ceil_div(channel_groups(p), p->adjacent_groups.value)};
}

/* The levels' grids follow each other in x. A kernel for one map reads only the first level. */
static void launch(rt_gpu_call *call, const char *kernel, grid (*grid_of)(const roi_align_params *),
                   int threads, roi_joint_params *job)
{
    grid all = {0, 0};
    for (int level = 0; level < ROI_JOINT_LEVELS; level++) {
        const grid own = level < job->count ? grid_of(&job->levels[level]) : (grid){0, 0};
        job->first_blocks[level] = (int)all.x;
        all = (grid){all.x + own.x, own.y > all.y ? own.y : all.y};
    }
    rt_gpu_launch(call, kernel, all.x, all.y, threads, job);
}

static rtdet_status gather(const rt_check *check, const roi_align_params *levels, int count)
{
    static const char *const modules[][4] = {
        RT_MODULE_NAMES("roi_align_backward"), RT_MODULE_NAMES("roi_align_max_backward"),
        RT_MODULE_NAMES("roi_align_backward_small"), RT_MODULE_NAMES("roi_joint_backward")};
    const int kind = count > 1 ? 3 : is_small_job(levels) ? 2 : levels->is_max;
    rt_gpu_call call =
        rt_gpu_begin(check, room_to_gather(levels, count), modules[kind][levels->map.view.type]);
    if (call.status)
        return rt_gpu_end(&call);

    /* The coarsest level comes first: its few tiles have the most visits. */
    roi_joint_params job = {.count = count};
    size_t taken = 0;
    for (int place = 0; place < count; place++) {
        roi_align_params *p = &job.levels[place];
        *p = levels[count - 1 - place];
        divide_gathering(p);
        p->light_groups = light_groups(p, rt_gpu_multiprocessors(&call));
        const tile_layout layout = lay_out_tiles(p, count);
        if (layout.size > 0)
            place_index(p, &layout, call.workspace + taken);
        taken += layout.size;
    }
    launch(&call, "index", index_grid, RT_WARP, &job);
    launch(&call, "form_teams", team_grid, ROI_TILE_THREADS, &job);
    launch(&call, "gather", tile_grid, ROI_TILE_THREADS, &job);
    return rt_gpu_end(&call);
}

static rtdet_status differentiate_one_map(const rt_check *check, roi_align_params *p)
{
    if (!p->map.view.data)
        return RTDET_OK;
    if (rt_on_host(check))
        return rt_host_status(roi_align_backward_cpu[p->map.view.type](check, p));
    return adds_atomically(p) ? add_atomically(check, p) : gather(check, p, 1);
}

rtdet_status roi_align_run_backward(const rt_check *check, roi_align_params *levels, int count)
{
    if (!rt_on_host(check) && gathers_jointly(levels, count))
        return gather(check, levels, count);
    rtdet_status status = RTDET_OK;
    for (int level = 0; level < count && !status; level++)
        status = differentiate_one_map(check, &levels[level]);
    return status;
}
