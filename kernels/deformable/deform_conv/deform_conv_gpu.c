/* Deformable convolution on a GPU: lay out the workspace, choose tiles, launch. */
#include "kernels/deformable/deform_conv/deform_conv_gpu.h"

#include "kernels/parts/cell_lists_call.h"
#include "kernels/parts/packing_call.h"

/* Images go in batches whose scratch fits here, or one at a time. */
#define BATCH_BYTES (512ll << 20)
/* A product with few tiles is cut along its inner dimension. This holds the parts of 144 tiles. */
#define PARTIAL_SUM_BYTES (18ll << 20)
#define CHEAP_PART_BYTES (2ll << 20)
#define LEAST_STEPS_PER_PART 4

static rt_i64 lesser(rt_i64 a, rt_i64 b)
{
    return a < b ? a : b;
}

static int type_of(const conv_params *p)
{
    return p->input.tensor.view.type;
}

static int vector_size(const conv_params *p)
{
    return 16 / (int)rt_type_size(type_of(p));
}

static int slots_of(const conv_params *p)
{
    return p->offset_groups * p->taps.value;
}

static rt_i64 column_bytes(const conv_params *p)
{
    return (rt_i64)p->pixels * p->taps.value * p->input.channels * (rt_i64)rt_type_size(type_of(p));
}

static void keep_images(rt_packing *packing, int first, int count, int alignment)
{
    rt_skip_items(&packing->tensor.view, first);
    packing->tensor.shape[0] = count;
    *packing = rt_plan_padded_packing(packing->tensor, packing->frame, packing->segment, alignment);
}

static conv_params batch_of(const conv_params *whole, rt_direction way, int first, int count)
{
    conv_params p = *whole;
    rt_view *views[] = {&p.offset, &p.mask, &p.grad_input, &p.grad_offset, &p.grad_mask};
    for (size_t i = 0; i < RT_COUNT(views); i++)
        rt_skip_items(views[i], first);
    keep_images(&p.input, first, count, vector_size(&p));
    keep_images(&p.output, first, count, vector_size(&p));

    const int height = p.output.tensor.shape[2], width = p.output.tensor.shape[3];
    const int strip = way == RT_FORWARD ? rt_min(CONV_STRIP, width) : width;
    p.pixels = (int)p.output.places;
    p.is_first_batch = first == 0;
    p.pixel_radix = rt_make_radix(p.pixels);
    p.image_pixels = rt_make_radix(height * width);
    p.strip_pixels = rt_make_radix(height * strip);
    p.strip_width = rt_make_radix(strip);
    p.last_strip_width = rt_make_radix(width % strip);

    const int group_vectors = p.weight.channels / vector_size(&p);
    p.group_radix = rt_make_radix(p.groups);
    p.group_vectors = rt_make_radix(group_vectors);
    p.offset_group_vectors = rt_make_radix(p.input.channels / vector_size(&p) / p.offset_groups);
    while (2 << p.run_shift <= CONV_STEP_VECTORS && group_vectors % (2 << p.run_shift) == 0)
        p.run_shift++;
    return p;
}

/* Offsets in the workspace. */
typedef struct conv_layout {
    int batch_size, most_parts;
    rt_i64 input, weight, points, partial_sums;
    rt_i64 grad_output, columns, input_sums, weight_sums, bias_sums;
    rt_list_layout lists;
    size_t size;
} conv_layout;

static void reserve_for_images(conv_layout *layout, const conv_params *p,
                               const conv_request *request)
{
    const int type = type_of(p);
    const rt_i64 points = (rt_i64)p->pixels * slots_of(p);
    layout->input = rt_reserve(&layout->size, rt_packed_bytes(&p->input, type));
    layout->points = rt_reserve(&layout->size, (points + CONV_ROWS) * RT_POINT_BYTES(type));
    if (request->way == RT_FORWARD)
        return;
    layout->grad_output = rt_reserve(&layout->size, rt_packed_bytes(&p->output, type));
    layout->columns = rt_reserve(&layout->size, column_bytes(p));
    if (request->wants_input) {
        layout->input_sums =
            rt_reserve(&layout->size, rt_packed_bytes(&p->input, rt_real_type(type)));
        layout->lists = rt_reserve_lists(&layout->size, p->input.places * p->offset_groups, points,
                                         type, request->is_deterministic);
    }
}

static int choose_batch_size(const conv_params *whole, const conv_request *request)
{
    const int images = whole->input.tensor.shape[0];
    const conv_params one = batch_of(whole, request->way, 0, 1);
    conv_layout layout = {0};
    reserve_for_images(&layout, &one, request);
    /* Places are numbered by ints, even if they have no channels. */
    const rt_i64 bytes = (rt_i64)layout.size + one.input.places * one.offset_groups;
    const rt_i64 most = BATCH_BYTES / bytes > 1 ? BATCH_BYTES / bytes : 1;
    return images == 0 ? 0 : (int)rt_ceil_div(images, rt_ceil_div(images, most));
}

static conv_layout lay_out(const conv_params *whole, const conv_request *request)
{
    conv_layout layout = {.batch_size = choose_batch_size(whole, request)};
    const conv_params p = batch_of(whole, request->way, 0, layout.batch_size);
    const int real = rt_real_type(type_of(&p));
    const rt_i64 real_size = (rt_i64)rt_type_size(real);
    reserve_for_images(&layout, &p, request);
    layout.weight = rt_reserve(&layout.size, rt_packed_bytes(&p.weight, type_of(&p)));

    const bool is_forward = request->way == RT_FORWARD;
    const rt_i64 part_bytes = is_forward ? (rt_i64)p.pixels * p.output.tensor.shape[1] * real_size
                                         : rt_packed_bytes(&p.weight, real);
    /* Parts that outweigh the columns would cost more to add up than they save, unless they are
     * small. */
    const rt_i64 room = lesser(PARTIAL_SUM_BYTES, column_bytes(&p) * 3 / 4 + CHEAP_PART_BYTES);
    layout.most_parts =
        part_bytes > 0 && room > part_bytes ? (int)lesser(room / part_bytes, 256) : 1;
    if (is_forward ? layout.most_parts > 1 : request->wants_weight)
        layout.partial_sums = rt_reserve(&layout.size, layout.most_parts * part_bytes);
    if (request->wants_weight)
        layout.weight_sums = rt_reserve(&layout.size, part_bytes);
    if (request->wants_bias)
        layout.bias_sums =
            rt_reserve(&layout.size, real_size * p.output.channels * CONV_BIAS_PARTS);
    return layout;
}

static int direct_shares(const conv_params *p)
{
    return (int)rt_ceil_div(p->output.segment, CONV_DIRECT_OUTPUTS);
}

/* Each share of a group's outputs samples the group's channels anew. */
static bool goes_directly(const conv_params *p, const conv_request *request)
{
    enum { MOST_TAPS = 49 };
    /* Where many groups' channels are adjacent, each thread reads from a cache line of its own. */
    const int most_channels = p->groups > 1 && p->input.tensor.view.stride[1] == 1 ? 4 : 8;
    const rt_i64 shares = direct_shares(p);
    return request->way == RT_FORWARD && shares * p->weight.tensor.shape[1] <= most_channels &&
           p->taps.value <= MOST_TAPS && shares * p->groups <= RT_MAX_GRID_Y;
}

static rtdet_status convolve_directly(const rt_check *check, conv_params p)
{
    static const char *const modules[] = RT_MODULE_NAMES("deform_conv_forward_direct");
    const size_t weights =
        (size_t)p.weight.tensor.shape[1] * (size_t)p.taps.value * CONV_DIRECT_OUTPUTS;
    p.column_tiles = rt_make_radix(direct_shares(&p));
    rt_gpu_call call = rt_gpu_begin(check, 0, modules[type_of(&p)]);
    rt_gpu_launch_shared(&call, "convolve", rt_ceil_div(p.output.places, CONV_THREADS),
                         (rt_i64)direct_shares(&p) * p.groups, CONV_THREADS,
                         weights * rt_type_size(rt_real_type(type_of(&p))), &p);
    return rt_gpu_end(&call);
}

size_t conv_workspace_size(const conv_params *p, const conv_request *request)
{
    if (goes_directly(p, request))
        return 0;
    return conv_is_thin(p, request) ? conv_thin_workspace_size(p, request)
                                    : lay_out(p, request).size;
}

/* Of one group. */
typedef struct product {
    const char *kernel;
    rt_i64 rows, columns, depth;
    int tile_columns, most_parts;
    bool samples_rows; /* so that two steps of them lie in shared memory on every tier */
} product;

static rt_i64 tiles_of(const conv_params *p, product job)
{
    return rt_ceil_div(job.rows, CONV_ROWS) * p->groups *
           rt_ceil_div(job.columns, job.tile_columns);
}

static int steps_of(const conv_params *p, product job)
{
    return (int)rt_ceil_div(job.depth, CONV_STEP_VECTORS * vector_size(p));
}

static int most_parts_of(const conv_params *p, product job)
{
    return rt_max(rt_min(job.most_parts, steps_of(p, job) / LEAST_STEPS_PER_PART), 1);
}

/* Into as many parts as leave the last wave of blocks fullest. A part costs a few steps. */
static int choose_parts(int steps, rt_i64 tiles, int resident, int most)
{
    enum { STEPS_TO_START_AND_END = 8 };
    int best = (int)lesser(tiles ? resident / tiles : 1, most);
    if (best > 1)
        return best;
    rt_i64 least = INT64_MAX;
    for (int parts = 1; parts <= rt_min(most, 4); parts++) {
        const rt_i64 time = rt_ceil_div(tiles * parts, resident) *
                            (rt_ceil_div(steps, parts) + STEPS_TO_START_AND_END * (parts > 1));
        best = time < least ? parts : best;
        least = lesser(time, least);
    }
    return best;
}

static void multiply(rt_gpu_call *call, conv_params *p, product job)
{
    const rt_i64 tiles = tiles_of(p, job);
    const int tier = rt_gpu_tier(call);
    const int copies =
        CONV_HAS_WGMMA(tier, job.tile_columns) ? CONV_WGMMA_STEPS : CONV_COPIED_STEPS(tier);
    const bool shares_multiprocessor = tier >= 80 && job.tile_columns != CONV_WIDE;
    const int resident = rt_gpu_multiprocessors(call) * (shares_multiprocessor ? 2 : 1);
    const int lines = (job.samples_rows ? 2 : copies) * CONV_ROWS + copies * job.tile_columns;
    p->column_tiles = rt_make_radix((int)rt_ceil_div(job.columns, job.tile_columns));
    p->steps = steps_of(p, job);
    const int parts = choose_parts(p->steps, tiles, resident, most_parts_of(p, job));
    p->steps_per_part = rt_max((int)rt_ceil_div(p->steps, parts), 1);
    p->parts = rt_max((int)rt_ceil_div(p->steps, p->steps_per_part), 1);
    rt_gpu_launch_shared(call, job.kernel, tiles, p->parts, CONV_THREADS,
                         (size_t)CONV_OPERAND_BYTES(tier, lines), p);
}

static void launch_threads(rt_gpu_call *call, const char *kernel, rt_i64 threads, rt_i64 blocks_y,
                           const conv_params *p)
{
    rt_gpu_launch(call, kernel, rt_ceil_div(threads, CONV_THREADS), blocks_y, CONV_THREADS, p);
}

static rt_i64 weights_per_output(const conv_params *p)
{
    return (rt_i64)p->taps.value * p->weight.channels;
}

static int large_tile(const rt_gpu_call *call, const conv_params *p)
{
    return CONV_LARGE_TILE(rt_gpu_tier(call), type_of(p));
}

static void run_forward(rt_gpu_call *call, conv_params *p, const conv_layout *layout)
{
    const int outputs = p->output.segment;
    product job = {
        "large", p->pixels, outputs, weights_per_output(p), large_tile(call, p), layout->most_parts,
        true};
    /* Narrow tiles sample more often, but on a small map they keep more multiprocessors busy. */
    const bool fills_gpu =
        3 * tiles_of(p, job) * most_parts_of(p, job) >= 2 * (rt_i64)rt_gpu_multiprocessors(call);
    if (job.tile_columns == CONV_NARROW || 2 * outputs <= job.tile_columns || !fills_gpu) {
        job.kernel = "narrow";
        job.tile_columns = CONV_NARROW;
    }
    multiply(call, p, job);
    if (p->parts > 1)
        launch_threads(call, "add_parts",
                       p->pixels * rt_ceil_div(p->output.tensor.shape[1], CONV_SUMMED_CHANNELS), 1,
                       p);
}

/* Writes `target` from sums that are laid out as `packing`. */
static void unpack_sums(rt_gpu_call *call, rt_packing packing, void *sums, rt_view target)
{
    packing.packed = sums;
    packing.tensor.view = target;
    rt_unpack(call, &packing);
}

static void make_input_gradient(rt_gpu_call *call, conv_params *p, const conv_layout *layout)
{
    p->input_sums = call->workspace + layout->input_sums;
    p->lists = rt_start_lists(call, layout->lists, (int)p->input.places * p->offset_groups,
                              p->pixels * slots_of(p));
    launch_threads(call, "count_points", p->lists.points, 1, p);
    rt_place_lists(call, &p->lists);
    launch_threads(call, "list_points", p->lists.points, 1, p);
    rt_finish_lists(call, &p->lists, (rt_i64)p->image_pixels.value * p->taps.value, p);
    p->team_width =
        rt_team_width(rt_ceil_div(p->offset_group_vectors.value, CONV_LANE_VECTORS), RT_WARP);
    /* A warp to a pixel would leave most lanes idle. */
    if (p->offset_group_vectors.value <= 2)
        launch_threads(call, "input_gradient_by_corners", p->input.places * 4,
                       p->input.channels / vector_size(p), p);
    else
        launch_threads(call, "input_gradient", p->input.places * RT_WARP, p->offset_groups, p);
    unpack_sums(call, p->input, p->input_sums, p->grad_input);
}

/* A block that takes many slots of its pixels finds their neighbourhood in the L1 cache. */
static void sample_points(rt_gpu_call *call, conv_params *p)
{
    enum { LINE_VECTORS = 8, BLOCKS_PER_MULTIPROCESSOR = 16 };
    p->team_width = rt_team_width(p->offset_group_vectors.value, LINE_VECTORS);
    const rt_i64 threads = (rt_i64)p->pixels * p->team_width;
    const rt_i64 wanted =
        (rt_i64)BLOCKS_PER_MULTIPROCESSOR * rt_gpu_multiprocessors(call) * CONV_THREADS;
    if (threads > 0)
        launch_threads(call, "sample", threads, lesser(rt_ceil_div(wanted, threads), slots_of(p)),
                       p);
}

static void run_backward(rt_gpu_call *call, conv_params *p, const conv_layout *layout,
                         const conv_request *request)
{
    const int outputs = p->output.segment, large = large_tile(call, p);
    p->columns = call->workspace + layout->columns;
    p->weight_sums = request->wants_weight ? call->workspace + layout->weight_sums : NULL;
    p->bias_sums = call->workspace + layout->bias_sums;
    p->has_column_gradient = request->wants_input || request->wants_points;
    if (request->wants_bias)
        rt_gpu_launch(call, "sum_bias_parts", rt_ceil_div(p->output.channels, RT_WARP),
                      CONV_BIAS_PARTS, CONV_THREADS, p);
    if (p->has_column_gradient)
        multiply(call, p,
                 (product){"column_gradient", p->pixels, weights_per_output(p), outputs,
                           rt_min(large, CONV_MEDIUM), 1, false});
    if (request->wants_input)
        make_input_gradient(call, p, layout);
    if (request->wants_points || request->wants_weight)
        sample_points(call, p);
    if (request->wants_weight) {
        const bool is_large = large > CONV_NARROW && weights_per_output(p) > 3 * CONV_NARROW;
        multiply(call, p,
                 (product){is_large ? "weight_gradient_large" : "weight_gradient_narrow", outputs,
                           weights_per_output(p), p->pixels, is_large ? large : CONV_NARROW,
                           layout->most_parts, false});
        launch_threads(call, "add_parts", rt_packed_elements(&p->weight), 1, p);
    }
}

static void pack(rt_gpu_call *call, const conv_params *p, rt_direction way)
{
    conv_copies job = {.copies = {p->weight, p->input, p->output}};
    const bool is_wanted[] = {p->is_first_batch, true, way == RT_BACKWARD};
    rt_i64 places = 0;
    for (int i = 0; i < CONV_COPIES; i++) {
        const rt_packing *copy = &job.copies[i];
        const int rows = (int)rt_ceil_div(copy->channels, RT_TILE_CHANNELS(type_of(p)));
        job.first_rows[i + 1] = job.first_rows[i] + (is_wanted[i] ? rows : 0);
        places = is_wanted[i] && copy->places > places ? copy->places : places;
    }
    rt_gpu_launch(call, "pack", rt_ceil_div(places, RT_TILE_PLACES), job.first_rows[CONV_COPIES],
                  RT_TILE_THREADS, &job);
}

static void run_batches(rt_gpu_call *call, const conv_params *whole, const conv_layout *layout,
                        const conv_request *request)
{
    const int images = whole->input.tensor.shape[0];
    conv_params p;
    /* Even with no image there is one batch, whose sums are 0. */
    int first = 0;
    do {
        p = batch_of(whole, request->way, first, rt_min(images - first, layout->batch_size));
        p.input.packed = call->workspace + layout->input;
        p.weight.packed = call->workspace + layout->weight;
        p.points = call->workspace + layout->points;
        p.partial_sums = call->workspace + layout->partial_sums;
        p.output.packed = call->workspace + layout->grad_output;
        pack(call, &p, request->way);
        launch_threads(call, "locate", (rt_i64)p.pixels * slots_of(&p), 1, &p);
        if (request->way == RT_FORWARD)
            run_forward(call, &p, layout);
        else
            run_backward(call, &p, layout, request);
        first += p.input.tensor.shape[0];
    } while (first < images);
    if (request->wants_weight)
        unpack_sums(call, p.weight, p.weight_sums, p.grad_weight);
    if (request->wants_bias)
        launch_threads(call, "bias_gradient", (rt_i64)p.output.tensor.shape[1] * RT_WARP, 1, &p);
}

static const char *module_of(const rt_gpu_call *call, const conv_params *p,
                             const conv_request *request)
{
    static const char *const modules[][4] = {RT_MODULE_NAMES("deform_conv_forward"),
                                             RT_MODULE_NAMES("deform_conv_backward")};
    static const char *const rounding[] = {"deform_conv_forward_tf32", "deform_conv_backward_tf32"};
    static const char *const splitting[] = {"deform_conv_forward_split_f32",
                                            "deform_conv_backward_split_f32"};
    static const char *const plain[] = {"deform_conv_forward_plain_f16",
                                        "deform_conv_backward_plain_f16"};
    if (type_of(p) == RT_F16 && call->scope.context->feigns_tensor_cores)
        return plain[request->way];
    if (type_of(p) == RT_F32 && request->allows_tf32)
        return rounding[request->way];
    if (type_of(p) == RT_F32 && call->scope.context->splits_float32)
        return splitting[request->way];
    return modules[request->way][type_of(p)];
}

rtdet_status conv_run_on_gpu(const rt_check *check, const conv_params *p,
                             const conv_request *request)
{
    if (goes_directly(p, request))
        return convolve_directly(check, *p);
    if (conv_is_thin(p, request))
        return conv_run_thin(check, *p, request);
    const conv_layout layout = lay_out(p, request);
    rt_gpu_call call = rt_gpu_enter(check, layout.size);
    if (!call.status)
        rt_gpu_load(&call, module_of(&call, p, request));
    if (!call.status && layout.size > 0)
        run_batches(&call, p, &layout, request);
    return rt_gpu_end(&call);
}
