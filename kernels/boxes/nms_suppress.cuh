// Greedy NMS without a serial scan, and without an n x n matrix.
//
// A box is dead once a kept box of better rank overlaps it, and kept once all such boxes are dead.
// A block decides one group of 32 ranks, a box to a lane. Its warps share out the earlier groups:
// they skip the boxes known to be dead, and note the overlapping ones that are still undecided.
// The block then waits for those verdicts, publishing its own as they fall.
//
// Blocks take their groups by ticket, so a block waits only for blocks that have started before
// it. That cannot deadlock, however few blocks the GPU holds at once.
#ifndef NMS_SUPPRESS_CUH
#define NMS_SUPPRESS_CUH

#include "kernels/boxes/nms_core.cuh"
#include "kernels/boxes/nms_rank.cuh"

constexpr int WARPS = NMS_SUPPRESS_THREADS / RT_WARP;
// The undecided overlaps that a thread can note before it has to wait for one.
constexpr int MAX_THREATS = sizeof(stored_box) > 48
                                ? 1
                                : (sizeof(stored_box) <= 32 ? 8 : 4) / (RT_IS_TURING ? 2 : 1);

// A group's verdicts are one word, which only ever gains bits: so readers need no fence.
struct verdicts {
    rt_u32 kept, dead;
};

RT_FN verdicts read_verdicts(const image_workspace &space, int group)
{
    const rt_u64 word = *(const volatile rt_u64 *)&space.verdicts[group];
    return {(rt_u32)word, (rt_u32)(word >> 32)};
}

// The driver's linker would keep the unused result of an atomicOr.
RT_FN void publish(const image_workspace &space, int group, verdicts known)
{
    rt_u64 *word = &space.verdicts[group];
    const rt_u64 bits = (rt_u64)known.dead << 32 | known.kept;
#ifdef __CUDACC_RTC__
    asm volatile("{.reg .u64 at; cvta.to.global.u64 at, %0; red.global.or.b64 [at], %1;}"
                 :
                 : "l"(word), "l"(bits)
                 : "memory");
#else
    atomicOr(word, bits);
#endif
}

RT_FN bool is_settled(verdicts known)
{
    return (known.kept | known.dead) == RT_ALL_LANES;
}

RT_FN bool has_lane(rt_u32 lanes, int lane)
{
    return lanes >> lane & 1;
}

struct ranked_box {
    nms_shape box;
    rt_i64 label;
};

RT_FN ranked_box load_ranked(const nms_params &p, const ranked_group &group)
{
    const stored_box stored = group.boxes[rt_lane()];
    return {stored.box, p.labels.data ? group.labels[rt_lane()] : 0};
}

// One thread's view of its lane's box.
struct contender {
    ranked_box own;
    box_core core;
    bool is_dead;
    // The ranks of the undecided boxes that overlap it, NMS_SUPPRESS_THREADS apart.
    int *threats;
    int threat_count;
};

RT_FN void review_threats(const image_workspace &space, contender &me)
{
    constexpr int AT_ONCE = 4;
    int still_open = 0;
    for (int first = 0; first < me.threat_count; first += AT_ONCE) {
        int ranks[AT_ONCE];
        verdicts known[AT_ONCE];
        RT_UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            ranks[i] = me.threats[rt_min(first + i, me.threat_count - 1) * NMS_SUPPRESS_THREADS];
            known[i] = read_verdicts(space, ranks[i] / RT_WARP);
        }
        RT_UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            me.is_dead |= has_lane(known[i].kept, ranks[i] % RT_WARP);
            if (first + i < me.threat_count && !has_lane(known[i].dead, ranks[i] % RT_WARP))
                me.threats[still_open++ * NMS_SUPPRESS_THREADS] = ranks[i];
        }
    }
    me.threat_count = me.is_dead ? 0 : still_open;
}

RT_FN void add_threat(const image_workspace &space, contender &me, int rank)
{
    while (me.threat_count == MAX_THREATS) {
        review_threats(space, me);
        rt_let_others_run();
    }
    if (!me.is_dead)
        me.threats[me.threat_count++ * NMS_SUPPRESS_THREADS] = rank;
}

// A warp's copy of the group that it is comparing with.
struct rival_group {
    box_core cores[RT_WARP];      // the live ones first
    unsigned char lanes[RT_WARP]; // of those
    stored_box boxes[RT_WARP];    // by lane
    rt_i64 labels[RT_WARP];
};

// The live rivals whose cores touch this thread's, as a bit for each one's place in `cores`.
RT_FN rt_u32 find_near(rival_group &rivals, box_core core, bool is_live, const contender &me)
{
    const rt_u32 live = rt_ballot(is_live);
    const int own_slot =
        is_live ? __popc(live & rt_lanes_below()) : RT_WARP - 1 - __popc(~live & rt_lanes_below());
    __syncwarp();
    rivals.cores[own_slot] = core;
    rivals.lanes[own_slot] = (unsigned char)rt_lane();
    __syncwarp();

    constexpr int AT_ONCE = RT_IS_TURING ? 2 : 4;
    const int count = __popc(live);
    rt_u32 near = 0;
    RT_UNROLL
    for (int first = 0; first < RT_WARP; first += AT_ONCE) {
        if (first >= count)
            break;
        RT_UNROLL
        for (int slot = first; slot < first + AT_ONCE; slot++)
            if (cores_touch(me.core, rivals.cores[slot]))
                near |= 1u << slot;
    }
    return me.is_dead ? 0 : near & (rt_u32)((1ull << count) - 1);
}

// Each lane brings a rival. Returns a bit for each live one that overlaps this thread's box.
RT_FN rt_u32 find_overlaps(const nms_params &p, rival_group &rivals, ranked_box rival,
                           box_core core, bool is_live, const contender &me)
{
    rt_u32 near = find_near(rivals, core, is_live, me), overlaps = 0;
    if (!rt_ballot(near != 0))
        return 0;
    rivals.boxes[rt_lane()] = {rival.box};
    rivals.labels[rt_lane()] = rival.label;
    __syncwarp();
    const nms_rule rule = nms_rule_of(&p);
    for (; near; near &= near - 1) {
        const int lane = rivals.lanes[rt_lowest_bit(near)];
        if (rivals.labels[lane] == me.own.label &&
            nms_overlaps(rivals.boxes[lane].box, me.own.box, rule))
            overlaps |= 1u << lane;
    }
    return overlaps;
}

// What a warp reads for one step of its scan, a step ahead of using it.
struct scan_step {
    box_core core;
    verdicts theirs, ours;
};

RT_FN scan_step fetch_step(const image_workspace &space, int other, int group)
{
    return {space.ranked[other].cores[rt_lane()], read_verdicts(space, other),
            read_verdicts(space, group)};
}

RT_FN void scan_earlier_groups(const nms_params &p, const image_workspace &space, int group,
                               rival_group &rivals, contender &me)
{
    if (rt_warp() >= group)
        return;
    scan_step next = fetch_step(space, rt_warp(), group);
    for (int other = rt_warp(); other < group; other += WARPS) {
        const scan_step step = next;
        next = fetch_step(space, other + WARPS < group ? other + WARPS : other, group);
        me.is_dead |= has_lane(step.ours.dead, rt_lane());
        const rt_u32 dead_before = rt_ballot(me.is_dead);
        if (dead_before == RT_ALL_LANES)
            return;

        // The boxes arrive while the cores are compared.
        const bool is_live = !has_lane(step.theirs.dead, rt_lane());
        const ranked_box rival = is_live ? load_ranked(p, space.ranked[other]) : ranked_box{};
        rt_u32 overlaps = find_overlaps(p, rivals, rival, step.core, is_live, me);
        me.is_dead |= (overlaps & step.theirs.kept) != 0;
        for (; overlaps && !me.is_dead; overlaps &= overlaps - 1)
            add_threat(space, me, other * RT_WARP + rt_lowest_bit(overlaps));

        const rt_u32 dead = rt_ballot(me.is_dead);
        if (dead != dead_before && rt_lane() == 0)
            publish(space, group, {0, dead});
    }
}

// Draws every conclusion that the group's own overlaps allow. `within` is the better lanes that
// overlap this one, and `waiting` the lanes that still have a threat in another group.
RT_FN verdicts conclude(verdicts known, rt_u32 waiting, rt_u32 within)
{
    for (;;) {
        const rt_u32 dead = known.dead | rt_ballot(within & known.kept);
        const rt_u32 kept = rt_ballot(!(within & ~dead)) & ~dead & ~waiting;
        if (dead == known.dead && kept == known.kept)
            return known;
        known = {kept, dead};
    }
}

// Every thread returns the same verdicts.
RT_FN verdicts decide(const image_workspace &space, int group, const rt_u32 *within, contender &me)
{
    __shared__ rt_u32 dead_by_warp[WARPS], waiting_by_warp[WARPS];
    verdicts known = {0, 0};
    while (!is_settled(known)) {
        review_threats(space, me);
        const rt_u32 own_dead = rt_ballot(me.is_dead), own_waiting = rt_ballot(me.threat_count > 0);
        if (rt_lane() == 0) {
            dead_by_warp[rt_warp()] = own_dead;
            waiting_by_warp[rt_warp()] = own_waiting;
        }
        __syncthreads();
        rt_u32 dead = known.dead, waiting = 0;
        RT_UNROLL
        for (int warp = 0; warp < WARPS; warp++) {
            dead |= dead_by_warp[warp];
            waiting |= waiting_by_warp[warp];
        }
        const verdicts now = conclude({known.kept, dead}, waiting, within[rt_lane()]);
        if (threadIdx.x == 0 && (now.kept != known.kept || now.dead != known.dead))
            publish(space, group, now);
        known = now;
        me.is_dead = has_lane(known.dead, rt_lane());
        rt_let_others_run();
        __syncthreads();
    }
    return known;
}

// Waits until all the earlier groups are settled. `total` is shared, and 0 at first.
RT_FN int count_kept_before(const image_workspace &space, int group, int *total)
{
    int count = 0;
    for (int other = threadIdx.x; other < group; other += NMS_SUPPRESS_THREADS) {
        verdicts known;
        while (!is_settled(known = read_verdicts(space, other)))
            rt_let_others_run();
        count += __popc(known.kept);
    }
    count = rt_team_sum(count, RT_WARP);
    if (rt_lane() == 0)
        atomicAdd(total, count);
    __syncthreads();
    return *total;
}

RT_FN void write_result(const nms_params &p, int image, int group, int index, rt_u32 kept,
                        int kept_before)
{
    const int slot = kept_before + __popc(kept & rt_lanes_below());
    if (has_lane(kept, rt_lane()) && slot < p.max_output)
        nms_store_kept(&p, image, slot, index);
    if (rt_lane() != 0)
        return;
    const int count = kept_before + __popc(kept);
    if (count >= p.max_output)
        atomicOr(workspace_of(p, image).is_full, 1);
    if (group == p.groups - 1)
        nms_store_count(&p, image, rt_min(count, p.max_output));
}

RT_KERNEL(suppress, NMS_SUPPRESS_THREADS, 2, const nms_params p)
{
    __shared__ rival_group rivals[WARPS];
    __shared__ int threats[MAX_THREATS][NMS_SUPPRESS_THREADS];
    __shared__ rt_u32 within[RT_WARP], ticket;
    __shared__ int is_too_late, kept_before;
    if (threadIdx.x == 0) {
        ticket = atomicAdd(ticket_counter(p), 1u);
        is_too_late = p.max_output < p.boxes_per_image &&
                      *(const volatile int *)workspace_of(p, ticket % p.images).is_full;
        kept_before = 0;
    }
    __syncthreads();
    const int image = ticket % p.images, group = ticket / p.images;
    const image_workspace space = workspace_of(p, image);
    const int rank = group * RT_WARP + rt_lane();
    const bool takes_part = rank < p.boxes_per_image && !is_too_late;

    contender me = {takes_part ? load_ranked(p, space.ranked[group]) : ranked_box{},
                    takes_part ? space.ranked[group].cores[rt_lane()] : box_core{},
                    !takes_part || space.order[rank] < 0, &threats[0][threadIdx.x], 0};

    // The last warp has the fewest earlier groups to scan.
    if (rt_warp() == WARPS - 1)
        within[rt_lane()] = find_overlaps(p, rivals[rt_warp()], me.own, me.core, !me.is_dead, me) &
                            rt_lanes_below();
    scan_earlier_groups(p, space, group, rivals[rt_warp()], me);
    const verdicts known = decide(space, group, within, me);

    if (!known.kept && group < p.groups - 1)
        return;
    // Read again, since the scan has no register to keep it in.
    const int index =
        has_lane(known.kept, rt_lane()) ? space.order[group * RT_WARP + rt_lane()] : -1;
    const int first_slot = count_kept_before(space, group, &kept_before);
    if (rt_warp() == 0)
        write_result(p, image, group, index, known.kept, first_slot);
}

#endif
