/* NMS on GPU 0, with memory from the driver so that it needs no CUDA toolkit. C99, and C++ too. */
#include <stdio.h>
#ifdef _WIN32
#include <windows.h>
#define open_driver() LoadLibraryExA("nvcuda.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32)
#define find_call(library, name) ((void *)(uintptr_t)GetProcAddress((HMODULE)(library), name))
#else
#include <dlfcn.h>
#define open_driver() dlopen("libcuda.so.1", RTLD_NOW)
#define find_call(library, name) dlsym(library, name)
#endif

#include <rtdet/rtdet.h>

typedef struct problem {
    float boxes[3][4], scores[3];
    int32_t keep[3], count;
} problem;

static struct {
    int (*init)(unsigned flags);
    int (*retain)(void **context, int device);
    int (*push)(void *context);
    int (*allocate)(void **memory, size_t size);
    int (*copy)(void *to, const void *from, size_t size);
} cuda;

static int enter_gpu(void)
{
    void *driver = open_driver(), *context;
    if (!driver)
        return 0;
    *(void **)&cuda.init = find_call(driver, "cuInit");
    *(void **)&cuda.retain = find_call(driver, "cuDevicePrimaryCtxRetain");
    *(void **)&cuda.push = find_call(driver, "cuCtxPushCurrent_v2");
    *(void **)&cuda.allocate = find_call(driver, "cuMemAlloc_v2");
    *(void **)&cuda.copy = find_call(driver, "cuMemcpy");
    return cuda.init(0) == 0 && cuda.retain(&context, 0) == 0 && cuda.push(context) == 0;
}

static int fail(const char *why)
{
    fprintf(stderr, "%s\n", why);
    return 1;
}

int main(void)
{
    problem here = {
        {{10, 10, 60, 60}, {12, 11, 61, 62}, {100, 40, 150, 90}}, {0.8f, 0.9f, 0.7f}, {0}, 0};
    problem *there;
    if (!enter_gpu() || cuda.allocate((void **)&there, sizeof here) ||
        cuda.copy(there, &here, sizeof here))
        return fail("cannot copy the boxes to the GPU");

    const rtdet_device gpu = {RTDET_DEVICE_CUDA, 0};
    const rtdet_dtype float32 = {RTDET_FLOAT, 32, 1}, int32 = {RTDET_INT, 32, 1};
    const int64_t shape[] = {3, 4};
    const rtdet_tensor boxes = {there->boxes, gpu, 2, float32, shape, NULL, 0};
    const rtdet_tensor scores = {there->scores, gpu, 1, float32, shape, NULL, 0};
    const rtdet_tensor keep = {there->keep, gpu, 1, int32, shape, NULL, 0};
    const rtdet_tensor count = {&there->count, gpu, 0, int32, NULL, NULL, 0};
    static rtdet_nms_options options;
    options.struct_size = sizeof options;
    options.iou_threshold = 0.5;
    static rtdet_queue queue;
    queue.struct_size = sizeof queue;

    if (rtdet_nms_workspace(&boxes, &options, &queue.workspace_size))
        return fail(rtdet_last_error());
    if (cuda.allocate(&queue.workspace, queue.workspace_size))
        return fail("cannot allocate the workspace");
    if (rtdet_nms(&boxes, &scores, NULL, &keep, &count, &options, &queue))
        return fail(rtdet_last_error());
    if (cuda.copy(&here, there, sizeof here))
        return fail("cannot copy the result back");
    for (int i = 0; i < here.count; i++)
        printf("kept box %d\n", here.keep[i]);
    return 0;
}
