// Splits crowded tiles. One block would visit all of a tile's pieces in turn, long after the others
// have finished. So a tile with twice a fair share of the visits is left to a team of helpers.
// Each takes every so many words of the index, and the last to finish adds up their sums. The
// teams follow from the RoIs alone, and sums join in the helpers' order, so gradients still repeat.
#ifndef ROI_CROWDS_CUH
#define ROI_CROWDS_CUH

#include "kernels/regions/roi_align/roi_blend.cuh"
#include "kernels/regions/roi_align/roi_index.cuh"

// Pieces that are planned at a time, by a warp each.
constexpr int MAX_VISITS = sizeof(rt_real) == 8 ? 4 : RT_IS_TURING ? 6 : 8;

RT_FN bool has_helpers(const roi_align_params &p)
{
    return !IS_SMALL_JOB && p.crowds.helpers > 0;
}

RT_FN int group_count(const roi_align_params &p)
{
    return ((rt_u32)p.channels + GROUP - 1) / GROUP;
}

#ifndef ROI_SMALL_JOB
// A warp to a tile.
RT_KERNEL(form_teams, ROI_TILE_THREADS, 4, const roi_job job)
{
    rt_u32 block;
    const roi_align_params &p = level_of_block(job, block);
    const rt_i64 number = (rt_i64)block * (ROI_TILE_THREADS / RT_WARP) + rt_warp();
    if (number >= (rt_i64)p.images * p.tiles[RT_Y] * p.tiles[RT_X])
        return;
    const tile here = tile_at(p, (int)number);
    rt_i64 all_visits = 0;
    int visits = 0;
    RT_UNROLL_BY(4)
    for (int word = rt_lane(); word < p.words_per_row; word += RT_WARP) {
        all_visits += p.crowds.word_visits[word];
        visits += __popc(pieces_touching(p, here, word));
    }
    // Rounded up, so that the helpers suffice.
    const rt_i64 share = rt_ceil_div(rt_team_sum(all_visits, RT_WARP), p.crowds.helpers);
    const int shares =
        (int)(rt_team_sum(visits, RT_WARP) / (share > ROI_LEAST_SHARE ? share : ROI_LEAST_SHARE));
    rt_range team = {0, shares >= 2 ? shares : 0};
    if (rt_lane() == 0) {
        team.first = team.count ? atomicAdd(&p.crowds.tiles[p.crowds.helpers], team.count) : 0;
        p.crowds.teams[number] = team;
    }
    team.first = __shfl_sync(RT_ALL_LANES, team.first, 0);
    for (int i = rt_lane(); i < team.count; i += RT_WARP)
        p.crowds.tiles[team.first + i] = (int)number;
    for (int group = rt_lane(); team.count && group < group_count(p); group += RT_WARP)
        p.crowds.finished[team.first * group_count(p) + group] = 0;
}
#endif

// The helpers' blocks come first. Returns whether this one has a tile.
RT_FN bool find_own_tile(const roi_align_params &p, rt_u32 block, tile &here)
{
    int index = (int)block;
    const int group = rt_take_small_digit(&index, p.adjacent_groups);
    const int helpers = IS_SMALL_JOB ? 0 : p.crowds.helpers;
    const bool is_helper = !IS_SMALL_JOB && index < helpers;
    if (is_helper && index >= p.crowds.tiles[helpers])
        return false;
    here = tile_at(p, is_helper ? p.crowds.tiles[index] : index - helpers);
    here.group = group;
    here.helper = is_helper ? index : -1;
    if (is_helper || IS_SMALL_JOB)
        return true;
    const bool is_left_to_helpers = has_helpers(p) && p.crowds.teams[here.number].count > 0;
    const rt_u32 touching = rt_lane() < p.words_per_row ? pieces_touching(p, here, rt_lane()) : 0;
    // A vote tells the compiler that a whole warp has the same answer.
    here.groups =
        rt_ballot(rt_team_sum(__popc(touching), RT_WARP) > MAX_VISITS) ? 1 : p.light_groups;
    return !is_left_to_helpers && (group & (here.groups - 1)) == 0;
}

struct word_share {
    int first, spacing;
};

RT_FN word_share own_words(const roi_align_params &p, tile here)
{
    if (here.helper < 0)
        return {0, 1};
    const rt_range team = p.crowds.teams[here.number];
    return {here.helper - team.first, team.count};
}

// Returns whether this block is the last of its team, and then has the whole tile's sums. It starts
// and ends with a barrier, and `scratch` is shared.
RT_FN bool join_team(const roi_align_params &p, tile here, int group, quad (&sums)[QUADS],
                     int &scratch)
{
    const auto partial_sum = [&](int helper, int q) -> quad & {
        return ((quad *)p.crowds.partial_sums)[((helper * group_count(p) + group) * QUADS + q) *
                                                   ROI_TILE_THREADS +
                                               threadIdx.x];
    };
    const rt_range team = p.crowds.teams[here.number];
    RT_UNROLL
    for (int q = 0; q < QUADS; q++)
        partial_sum(here.helper, q) = sums[q];
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0)
        scratch = atomicAdd(&p.crowds.finished[team.first * group_count(p) + group], 1);
    __syncthreads();
    const bool is_last = scratch == team.count - 1;
    __syncthreads();
    if (!is_last)
        return false;
    __threadfence();
    RT_UNROLL
    for (int q = 0; q < QUADS; q++)
        sums[q] = {};
    RT_NO_UNROLL
    for (int helper = team.first; helper < team.first + team.count; helper++) {
        quad terms[QUADS];
        RT_UNROLL
        for (int q = 0; q < QUADS; q++)
            terms[q] = partial_sum(helper, q);
        add_scaled(sums, 1, terms);
    }
    return true;
}

#endif
