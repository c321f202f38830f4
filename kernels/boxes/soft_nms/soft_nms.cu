// Soft-NMS. Each box that comes out changes the scores that decide the next, so a block takes a
// list. Few boxes are one list, in shared memory. More are grouped by label in the workspace, where
// the lists run side by side, in as many launches as they need, and are then merged by counting.
#include "kernels/boxes/soft_nms/soft_nms_list.cuh"

RT_KERNEL(emit_few, SOFT_NMS_THREADS, 1, const soft_nms_params p)
{
    const int image = blockIdx.x;
    box_list list = list_in(rt_dynamic_shared(), p.nms.boxes_per_image);
    for (int index = threadIdx.x; index < list.end; index += SOFT_NMS_THREADS)
        list.boxes[index] = load_candidate(&p.nms, image, index);
    while (has_turns(p, list))
        take_turn(p, list, [&](int slot, const candidate &box) {
            store_emitted(&p, image, slot, box.index, box.score);
        });
    if (threadIdx.x == 0)
        nms_store_count(&p.nms, image, list.count);
    for (int slot = list.count + threadIdx.x; slot < p.nms.max_output; slot += SOFT_NMS_THREADS)
        store_emitted(&p, image, slot, -1, 0);
}

// Of the list that a box names, if any. It starts at slot `first`.
struct alignas(8) list_progress {
    int first, count, end;
};

static_assert(SOFT_NMS_BOX_BYTES(RT_TYPE) + sizeof(emission) + sizeof(list_progress) ==
                  SOFT_NMS_WORKSPACE_BYTES(RT_TYPE),
              "as reserved");

struct image_workspace {
    box_list all;
    emission *emissions; // by slot; `list` is -1 where there is none
    list_progress *progress;
};

RT_FN image_workspace workspace_of(const nms_params &p, int image)
{
    const int boxes = p.boxes_per_image;
    const box_list all =
        list_in(p.workspace + (rt_i64)image * boxes * SOFT_NMS_WORKSPACE_BYTES(RT_TYPE), boxes);
    emission *emissions = (emission *)(all.holes + boxes);
    return {all, emissions, (list_progress *)(emissions + boxes)};
}

// The kernels that count have a thread for each box.
RT_FN int blocks_per_image(const nms_params &p)
{
    return ((rt_u32)p.boxes_per_image + SOFT_NMS_THREADS - 1) / SOFT_NMS_THREADS;
}

RT_FN int own_image(const nms_params &p)
{
    return blockIdx.x / blocks_per_image(p);
}

RT_FN int own_box(const nms_params &p)
{
    return blockIdx.x % blocks_per_image(p) * SOFT_NMS_THREADS + threadIdx.x;
}

// Every thread calls visit(i, load(i)) for each box, which only one of them loads.
template <typename Load, typename Visit>
RT_FN void for_all_boxes(const nms_params &p, Load load, Visit visit)
{
    __shared__ decltype(load(0)) loaded[SOFT_NMS_THREADS];
    for (int first = 0; first < p.boxes_per_image; first += SOFT_NMS_THREADS) {
        const int count = rt_min(p.boxes_per_image - first, SOFT_NMS_THREADS);
        __syncthreads();
        if ((int)threadIdx.x < count)
            loaded[threadIdx.x] = load(first + threadIdx.x);
        __syncthreads();
        RT_UNROLL_BY(4)
        for (int i = 0; i < count; i++)
            visit(first + i, loaded[i]);
    }
}

RT_KERNEL(group, SOFT_NMS_THREADS, 1, const soft_nms_params p)
{
    const int image = own_image(p.nms), index = own_box(p.nms), boxes = p.nms.boxes_per_image;
    const candidate own = load_candidate(&p.nms, image, rt_min(index, boxes - 1));
    int first = 0, place = index, size = boxes;
    if (p.goes_by_label) {
        place = size = 0;
        for_all_boxes(
            p.nms, [&](int other) { return nms_load_label(&p.nms, image, other); },
            [&](int other, rt_i64 label) {
                first += label < own.label;
                size += label == own.label;
                place += label == own.label && other < index;
            });
    }
    if (index < SOFT_NMS_THREADS) {
        const int best = place_of_best(
            0, boxes, [&](int other) { return load_candidate(&p.nms, image, other).score; });
        if (index == 0)
            p.leaders[image] = best;
    }
    if (index >= boxes)
        return;
    const image_workspace space = workspace_of(p.nms, image);
    space.all.boxes[first + place] = own;
    space.emissions[index] = {0, 0, -1, -1};
    space.progress[index] = {first, 0, place == 0 ? size : 0};
}

// An image for each x. Its blocks share out the lists.
RT_KERNEL(emit, SOFT_NMS_THREADS, 1, const soft_nms_params p)
{
    const int image = blockIdx.x;
    const image_workspace space = workspace_of(p.nms, image);
    const int names = p.goes_by_label ? p.nms.boxes_per_image : 1;
    rt_i64 work = 0;
    for (int name = blockIdx.y; name < names && work < SOFT_NMS_LAUNCH_WORK; name += gridDim.y) {
        const list_progress before = space.progress[name];
        box_list list = {space.all.boxes + before.first, space.all.removed + before.first,
                         space.all.holes + before.first, before.count, before.end};
        if (!has_turns(p, list))
            continue;
        // The image's first box drops the low scores of every label.
        const candidate first = load_candidate(&p.nms, image, p.leaders[image]);
        const bool is_foreign =
            p.goes_by_label && list.count == 0 && list.boxes[0].label != first.label;
        __syncthreads();
        if (is_foreign)
            decay_list(p, list, first, -1);
        emission *emissions = space.emissions + before.first;
        while (has_turns(p, list) && work < SOFT_NMS_LAUNCH_WORK) {
            work += list.end - list.count + SOFT_NMS_TURN_WORK;
            take_turn(p, list, [&](int slot, const candidate &box) {
                emissions[slot] = emission_after(slot ? &emissions[slot - 1] : nullptr, &box, name);
            });
        }
        if (threadIdx.x == 0)
            space.progress[name] = {before.first, list.count, list.end};
    }
}

RT_KERNEL(merge, SOFT_NMS_THREADS, 1, const soft_nms_params p)
{
    const int image = own_image(p.nms), slot = own_box(p.nms), boxes = p.nms.boxes_per_image;
    const image_workspace space = workspace_of(p.nms, image);
    const emission own = space.emissions[rt_min(slot, boxes - 1)];
    int rank = slot, count = space.progress[0].count;
    if (p.goes_by_label) {
        rank = count = 0;
        for_all_boxes(
            p.nms, [&](int other) { return space.emissions[other]; },
            [&](int other, const emission &theirs) {
                count += theirs.list >= 0;
                rank += theirs.list >= 0 && comes_before(&theirs, &own, other < slot);
            });
    }
    count = rt_min(count, p.nms.max_output);
    if (slot < boxes && own.list >= 0 && rank < count)
        store_emitted(&p, image, rank, own.index, own.score);
    if (slot == 0)
        nms_store_count(&p.nms, image, count);
    for (rt_i64 unused = (rt_i64)count + slot; unused < p.nms.max_output;
         unused += (rt_i64)blocks_per_image(p.nms) * SOFT_NMS_THREADS)
        store_emitted(&p, image, (int)unused, -1, 0);
}
