/* Runs a kernel of our own through rtdet. Set RTDET_LOG=info to see which image it gets. */
#include <stdio.h>
#ifdef _WIN32
#include <windows.h>
#define open_driver() LoadLibraryExA("nvcuda.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32)
#define find_call(library, name) ((void *)(uintptr_t)GetProcAddress(library, name))
#else
#include <dlfcn.h>
#define open_driver() dlopen("libcuda.so.1", RTLD_NOW)
#define find_call(library, name) dlsym(library, name)
#endif

#include <rtdet/rtdet.h>

/* Defined by rtdet_embed_bundle. */
extern const void *const my_kernels;
extern const size_t my_kernels_size;

/* rtdet allocates nothing. A real program has its GPU memory from its framework or from cudaMalloc;
 * this one asks the driver, so that it builds with no CUDA toolkit. */
static struct {
    int (*retain)(void **context, int device);
    int (*push)(void *context);
    int (*allocate)(void **memory, size_t size);
    int (*copy)(void *to, const void *from, size_t size);
    int (*release)(void *memory);
} cuda;

static int enter_gpu(void)
{
    void *driver = open_driver(), *context;
    if (!driver)
        return 0;
    *(void **)&cuda.retain = find_call(driver, "cuDevicePrimaryCtxRetain");
    *(void **)&cuda.push = find_call(driver, "cuCtxPushCurrent_v2");
    *(void **)&cuda.allocate = find_call(driver, "cuMemAlloc_v2");
    *(void **)&cuda.copy = find_call(driver, "cuMemcpy");
    *(void **)&cuda.release = find_call(driver, "cuMemFree_v2");
    return cuda.retain(&context, 0) == 0 && cuda.push(context) == 0;
}

static int fail(const char *why)
{
    fprintf(stderr, "%s\n", why);
    return 1;
}

int main(void)
{
    rtdet_bundle *bundle;
    rtdet_module *module;
    if (rtdet_bundle_open(my_kernels, my_kernels_size, &bundle) ||
        rtdet_module_load(bundle, "scale", 0, NULL, &module))
        return fail(rtdet_last_error());

    float box[] = {10, 20, 30, 40}, factor = 0.5f;
    int count = 4;
    void *on_gpu;
    if (!enter_gpu() || cuda.allocate(&on_gpu, sizeof box) || cuda.copy(on_gpu, box, sizeof box))
        return fail("cannot copy the box to the GPU");

    const rtdet_launch launch = {
        .struct_size = sizeof launch, .grid = {1, 1, 1}, .block = {32, 1, 1}};
    void *arguments[] = {(void *)&on_gpu, &count, &factor};
    if (rtdet_module_launch(module, "scale_boxes", &launch, arguments))
        return fail(rtdet_last_error());

    if (cuda.copy(box, on_gpu, sizeof box) || cuda.release(on_gpu))
        return fail("cannot copy the box back");
    printf("%g %g %g %g\n", box[0], box[1], box[2], box[3]);
    rtdet_bundle_close(bundle);
    return 0;
}
