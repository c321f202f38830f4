/* Deformable convolution with thin offset groups (conv_thin.cuh): choose, launch. */
#include "kernels/deformable/deform_conv/deform_conv_gpu.h"
#include "kernels/parts/float_sums_call.h"

#define BACKWARD_BLOCKS 768

static rt_tensor input_gradient(const conv_params *p)
{
    rt_tensor gradient = p->input.tensor;
    gradient.view = p->grad_input;
    return gradient;
}

/* With the bias's. */
static int rows_of(const conv_params *p)
{
    return p->input.tensor.shape[1] * p->taps.value + 1;
}

static rt_i64 tiles_of(const conv_params *p)
{
    return rt_ceil_div(p->output.places, RT_WARP);
}

static rt_i64 chunks_of(const conv_params *p)
{
    return rt_ceil_div(rows_of(p), CONV_THIN_ROWS);
}

static int parts_of(const conv_params *p)
{
    return rt_min((int)rt_ceil_div(BACKWARD_BLOCKS, chunks_of(p)), (int)tiles_of(p));
}

static bool is_wide(const conv_params *p)
{
    return p->output.segment > CONV_THIN_OUTPUTS;
}

static bool fits_kernels(const conv_params *p)
{
    const bool has_doubles =
        p->input.tensor.view.type == RT_F64 || p->offset.type == RT_F64 || p->mask.type == RT_F64;
    return p->groups == 1 && p->input.segment > 0 && p->input.segment <= 2 &&
           p->output.segment <= CONV_THIN_WIDE_OUTPUTS && !has_doubles &&
           p->output.places <= INT32_MAX / 2;
}

bool conv_is_thin(const conv_params *p, const conv_request *request)
{
    enum { FEW_CHUNKS = 8, TILES_PER_CHUNK = 4 };
    if (!fits_kernels(p))
        return false;
    /* A block takes its chunks in turn, which only many other blocks can hide. */
    if (request->way == RT_FORWARD)
        return chunks_of(p) <= FEW_CHUNKS + tiles_of(p) / TILES_PER_CHUNK;
    const rt_tensor gradient = input_gradient(p);
    return !request->wants_input ||
           (!request->is_deterministic && rt_can_have_float_sums(&gradient));
}

/* The input's sums come first. Returns the offset of the weight's parts. */
static rt_i64 lay_out(const conv_params *p, const conv_request *request, size_t *size)
{
    *size = 0;
    if (request->way == RT_FORWARD)
        return 0;
    if (request->wants_input)
        rt_reserve(size, (rt_i64)rt_float_sums_size(&p->input.tensor));
    const int outputs = is_wide(p) ? CONV_THIN_WIDE_OUTPUTS : CONV_THIN_OUTPUTS;
    return rt_reserve(size, (rt_i64)sizeof(float) * outputs * rows_of(p) * parts_of(p));
}

size_t conv_thin_workspace_size(const conv_params *p, const conv_request *request)
{
    size_t size;
    lay_out(p, request, &size);
    return size;
}

static void run_backward(rt_gpu_call *call, conv_params *p, const conv_request *request,
                         const char *kernel)
{
    const rt_tensor gradient = input_gradient(p);
    const rt_float_sums sums =
        request->wants_input ? rt_clear_sums(call, &gradient) : (rt_float_sums){0};
    p->grad_input = sums.view;
    p->pixels = (int)p->output.places;
    p->parts = parts_of(p);
    rt_gpu_launch(call, kernel, chunks_of(p), p->parts, CONV_THREADS, p);
    if (request->wants_weight || request->wants_bias)
        rt_gpu_launch(call, "add_parts", rows_of(p), 1, CONV_THREADS, p);
    rt_store_sums(call, &sums);
}

rtdet_status conv_run_thin(const rt_check *check, conv_params p, const conv_request *request)
{
    static const char *const modules[][2][4] = {
        {RT_MODULE_NAMES("deform_conv_forward_thin"),
         RT_MODULE_NAMES("deform_conv_forward_thin_wide")},
        {RT_MODULE_NAMES("deform_conv_backward_thin"),
         RT_MODULE_NAMES("deform_conv_backward_thin_wide")}};
    const char *kernel = p.input.segment == 1 ? "singles" : "pairs";
    size_t size;
    const rt_i64 parts = lay_out(&p, request, &size);
    rt_gpu_call call =
        rt_gpu_begin(check, size, modules[request->way][is_wide(&p)][p.input.tensor.view.type]);
    p.partial_sums = !call.status && size > 0 ? call.workspace + parts : NULL;
    if (request->way == RT_FORWARD)
        rt_gpu_launch(&call, kernel, tiles_of(&p), 1, CONV_THREADS, &p);
    else
        run_backward(&call, &p, request, kernel);
    return rt_gpu_end(&call);
}
