#include "runtime/driver.h"

#include <stdlib.h>

#include "runtime/symbols.h"
#include "runtime/versions.h"

rt_driver rt_cu;

#define SYMBOL(field, symbol, result, parameters) {#symbol, offsetof(rt_driver, field)},
static const rt_symbol required_symbols[] = {RT_DRIVER_REQUIRED(SYMBOL)};
static const rt_symbol optional_symbols[] = {RT_DRIVER_OPTIONAL(SYMBOL)};

/* Results that no choice of image can cure. */
static const struct diagnosis {
    rt_cu_result first, last;
    rtdet_status status;
    const char *advice;
} diagnoses[] = {
#define ONLY(result) result, result
#define EARLIER_CRASH                                                   \
    "An earlier kernel crashed in this context, which stays unusable. " \
    "Run with CUDA_LAUNCH_BLOCKING=1 to find it."
    {ONLY(RT_CU_OUT_OF_MEMORY), RTDET_ERROR_MEMORY, "Free some GPU memory."},
    {ONLY(RT_CU_NOT_INITIALIZED), RTDET_ERROR_NO_DRIVER,
     "CUDA cannot be used in a child that was forked after its parent used CUDA. "
     "Fork earlier, or start workers with \"spawn\"."},
    {ONLY(RT_CU_DEINITIALIZED), RTDET_ERROR_NO_DRIVER, "The process is exiting."},
    {ONLY(RT_CU_STUB_LIBRARY), RTDET_ERROR_NO_DRIVER,
     "This is the toolkit's stub, not a driver. Take its folder off LD_LIBRARY_PATH."},
    {ONLY(RT_CU_DEVICE_UNAVAILABLE), RTDET_ERROR_NO_DRIVER,
     "Another process holds the GPU in exclusive mode, or its compute mode forbids use."},
    {ONLY(RT_CU_NO_DEVICE), RTDET_ERROR_NO_DRIVER,
     "Check nvidia-smi and CUDA_VISIBLE_DEVICES; a container must be given the GPUs."},
    {ONLY(RT_CU_NOT_LICENSED), RTDET_ERROR_NO_DRIVER, "This virtual GPU has no licence."},
    {RT_CU_MPS_CONNECTION_FAILED, RT_CU_MPS_CLIENT_TERMINATED, RTDET_ERROR_NO_DRIVER,
     "The MPS server is out of reach or full, or has ended this client. See its log, and restart "
     "the process."},
    {ONLY(RT_CU_SYSTEM_NOT_READY), RTDET_ERROR_NO_DRIVER,
     "On a machine with NVSwitch, start nvidia-fabricmanager."},
    {ONLY(RT_CU_DRIVER_MISMATCH), RTDET_ERROR_NO_DRIVER,
     "This library and the kernel module are from different drivers. Reboot after an upgrade."},
    {ONLY(RT_CU_COMPAT_NOT_SUPPORTED), RTDET_ERROR_NO_DRIVER,
     "This GPU cannot use the cuda-compat package. Remove it, or upgrade the host's driver."},
    {ONLY(RT_CU_INVALID_CONTEXT), RTDET_ERROR_DRIVER, "The stream's context no longer exists."},
    {ONLY(RT_CU_CONTEXT_IS_DESTROYED), RTDET_ERROR_DRIVER, "The context no longer exists."},
    {ONLY(RT_CU_ECC_UNCORRECTABLE), RTDET_ERROR_DRIVER, "The GPU's memory has a fault."},
    {ONLY(RT_CU_NVLINK_UNCORRECTABLE), RTDET_ERROR_DRIVER, "A link between GPUs has a fault."},
    {ONLY(RT_CU_CONTAINED), RTDET_ERROR_DRIVER,
     "The GPU has shut this process out after a fault. Restart the process."},
    {ONLY(RT_CU_EXTERNAL_DEVICE), RTDET_ERROR_DRIVER,
     "Another device that this process waits for has failed. Restart the process."},
    {ONLY(RT_CU_TENSOR_MEMORY_LEAK), RTDET_ERROR_DRIVER, EARLIER_CRASH},
    {ONLY(RT_CU_ILLEGAL_ADDRESS), RTDET_ERROR_DRIVER, EARLIER_CRASH},
    {ONLY(RT_CU_LAUNCH_TIMEOUT), RTDET_ERROR_DRIVER, EARLIER_CRASH},
    {ONLY(RT_CU_ASSERT), RTDET_ERROR_DRIVER, EARLIER_CRASH},
    {RT_CU_HARDWARE_STACK_ERROR, RT_CU_LAUNCH_FAILED, RTDET_ERROR_DRIVER, EARLIER_CRASH},
    {RT_CU_CAPTURE_UNSUPPORTED, RT_CU_CAPTURE_INVALIDATED, RTDET_ERROR_DRIVER,
     "Call the operator once, or rtdet_preload, before capturing a graph."},
};

static const struct diagnosis *diagnose(rt_cu_result result)
{
    for (size_t i = 0; i < RT_COUNT(diagnoses); i++)
        if (result >= diagnoses[i].first && result <= diagnoses[i].last)
            return &diagnoses[i];
    return NULL;
}

bool rt_cu_is_fatal(rt_cu_result result)
{
    return diagnose(result) != NULL;
}

void rt_describe_result(rt_buffer *text, rt_cu_result result)
{
    const char *name = NULL, *meaning = NULL;
    if (rt_cu.error_name(result, &name) == RT_CU_SUCCESS && name &&
        rt_cu.error_text(result, &meaning) == RT_CU_SUCCESS && meaning)
        rt_appendf(text, "%s (%d: %s)", name, result, meaning);
    else
        rt_appendf(text, "CUDA error %d", result);
}

rtdet_status rt_cu_check(rt_cu_result result, const char *doing)
{
    if (result == RT_CU_SUCCESS)
        return RTDET_OK;
    const struct diagnosis *known = diagnose(result);
    rt_buffer text = {0};
    rt_describe_result(&text, result);
    if (known && known->status == RTDET_ERROR_NO_DRIVER)
        rt_appendf(&text, " from %s", rt_cu.path);
    rt_set_error("%s failed with %s.%s%s", doing, rt_text(&text), known ? " " : "",
                 known ? known->advice : "");
    rt_buffer_free(&text);
    return known ? known->status : RTDET_ERROR_DRIVER;
}

static rtdet_status open_library(void)
{
    static const char *const names[] = RT_DRIVER_LIBRARIES;
    void *library = rt_system_library_open(names[0]);
    if (!library)
        rt_set_error("no NVIDIA driver was found (%s). Install one; a container must be given "
                     "the GPUs. Host tensors work without it.",
                     rt_library_error());
    for (size_t i = 1; !library && i < RT_COUNT(names); i++)
        library = rt_system_library_open(names[i]);
    if (!library)
        return RTDET_ERROR_NO_DRIVER;

    rt_cu.path = rt_library_path(rt_library_symbol(library, "cuInit"));
    const char *missing =
        rt_bind_symbols(library, &rt_cu, required_symbols, RT_COUNT(required_symbols));
    if (missing)
        return rt_fail(
            RTDET_ERROR_NO_DRIVER,
            "the NVIDIA driver (%s) lacks %s. rtdet needs driver %d (CUDA %d.%d) or newer.",
            rt_cu.path, missing, rt_driver_of_cuda(RT_FLOOR_CUDA), RT_CUDA_PARTS(RT_FLOOR_CUDA));
    rt_bind_symbols(library, &rt_cu, optional_symbols, RT_COUNT(optional_symbols));

    const rt_cu_result started = rt_cu.init(0);
    if (rt_cu_check(started ? started : rt_cu.get_version(&rt_cu.cuda), "starting CUDA"))
        return RTDET_ERROR_NO_DRIVER;
    return RTDET_OK;
}

rtdet_status rt_driver_open(void)
{
    static rt_mutex lock = RT_MUTEX_INIT;
    static bool is_open;
    rt_lock(&lock);
    const rtdet_status status = is_open ? RTDET_OK : open_library();
    is_open = status == RTDET_OK;
    rt_unlock(&lock);
    return status;
}

rtdet_status rt_gpu_count(int *count)
{
    *count = 0;
    const rtdet_status status = rt_driver_open();
    return status ? status : rt_cu_check(rt_cu.device_count(count), "counting the GPUs");
}

rtdet_status rt_gpu_describe(int ordinal, rt_gpu *gpu)
{
    int count;
    const rtdet_status status = rt_gpu_count(&count);
    if (status)
        return status;
    if (ordinal < 0 || ordinal >= count)
        return rt_fail(RTDET_ERROR_ARGUMENT, "there is no GPU %d: the driver sees %d", ordinal,
                       count);
    *gpu = (rt_gpu){.ordinal = ordinal};
    int major = 0, minor = 0;
    rt_cu_result result = rt_cu.device_get(&gpu->handle, ordinal);
    if (!result)
        result = rt_cu.device_attribute(&major, RT_CU_CAPABILITY_MAJOR, gpu->handle);
    if (!result)
        result = rt_cu.device_attribute(&minor, RT_CU_CAPABILITY_MINOR, gpu->handle);
    if (!result)
        result =
            rt_cu.device_attribute(&gpu->multiprocessors, RT_CU_MULTIPROCESSOR_COUNT, gpu->handle);
    if (!result)
        result = rt_cu.device_name(gpu->name, (int)sizeof gpu->name - 1, gpu->handle);
    gpu->sm = major * 10 + minor;
    return rt_cu_check(result, "asking about the GPU");
}

static rt_cu_result load_kernels(rt_cu_module module)
{
    unsigned count = 0;
    if (!rt_cu.function_count || !rt_cu.list_functions || !rt_cu.function_load ||
        rt_cu.function_count(&count, module) != RT_CU_SUCCESS || count == 0)
        return RT_CU_SUCCESS;
    rt_cu_function *kernels = (rt_cu_function *)calloc(count, sizeof *kernels);
    rt_cu_result result =
        kernels ? rt_cu.list_functions(kernels, count, module) : RT_CU_OUT_OF_MEMORY;
    for (unsigned i = 0; i < count && !result; i++)
        result = rt_cu.function_load(kernels[i]);
    free((void *)kernels);
    return result;
}

rt_cu_result rt_driver_load(const void *image, rt_cu_module *module)
{
    rt_cu_result result = rt_cu.module_load(module, image);
    if (result)
        return result;
    result = load_kernels(*module);
    if (result)
        rt_cu.module_unload(*module);
    return result;
}

rt_cu_result rt_driver_compile(const rt_buffer *ptx, rt_buffer *cubin, rt_buffer *log)
{
    char errors[1024] = "";
    int options[] = {RT_CU_JIT_ERROR_LOG, RT_CU_JIT_ERROR_LOG_SIZE};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers as pointers */
    void *values[] = {errors, (void *)(sizeof errors - 1)};
    rt_cu_link link;
    rt_cu_result result = rt_cu.link_create(2, options, values, &link);
    if (result)
        return result;
    void *linked = NULL;
    size_t size = 0;
    result =
        rt_cu.link_add(link, RT_CU_JIT_INPUT_PTX, ptx->data, ptx->size + 1, "ptx", 0, NULL, NULL);
    if (!result)
        result = rt_cu.link_complete(link, &linked, &size);
    if (!result)
        rt_append(cubin, linked, size);
    rt_cu.link_destroy(link);
    rt_appendf(log, "%s", errors);
    return cubin->failed ? RT_CU_OUT_OF_MEMORY : result;
}
