#include "runtime/nvrtc_search.h"

#include <string.h>

enum how { NAMED_BY_USER = 'u', ALREADY_LOADED = 'l', ON_LOADER_PATH = 'p', FILE_PRESENT = 'f' };

/* A folder below a variable's value; with no variable, below /usr/local/cuda. */
typedef struct toolkit {
    const char *variable, *below;
} toolkit;

#ifdef _WIN32
static const char *const sonames[] = {"nvrtc64_140_0.dll", "nvrtc64_130_0.dll", "nvrtc64_120_0.dll",
                                      "nvrtc64_112_0.dll", "nvrtc64_111_0.dll", "nvrtc64_110_0.dll",
                                      "nvrtc64_102_0.dll", "nvrtc64_101_0.dll", "nvrtc64_100_0.dll",
                                      "nvrtc64_92.dll",    "nvrtc64_91.dll",    "nvrtc64_90.dll"};
static const char *const python_packages[] = {"..\\torch\\lib", "..\\nvidia\\cu13\\bin\\x86_64",
                                              "..\\nvidia\\cuda_nvrtc\\bin"};
static const toolkit toolkits[] = {
    {"CONDA_PREFIX", "Library\\bin"}, {"CONDA_PREFIX", "Library\\bin\\x64"},
    {"CONDA_PREFIX", "bin"},          {"CUDA_HOME", "bin"},
    {"CUDA_HOME", "bin\\x64"},        {"CUDA_PATH", "bin"},
    {"CUDA_PATH", "bin\\x64"}};
#else
static const char *const sonames[] = {"libnvrtc.so.14",   "libnvrtc.so.13",   "libnvrtc.so.12",
                                      "libnvrtc.so.11.2", "libnvrtc.so.11.1", "libnvrtc.so.11.0",
                                      "libnvrtc.so.10.2", "libnvrtc.so.10.1", "libnvrtc.so.10.0",
                                      "libnvrtc.so.9.2",  "libnvrtc.so.9.1",  "libnvrtc.so.9.0"};
static const char *const python_packages[] = {"../nvidia/cu13/lib", "../nvidia/cuda_nvrtc/lib"};
static const toolkit toolkits[] = {
    {"CONDA_PREFIX", "lib"}, {"CUDA_HOME", "lib64"}, {"CUDA_PATH", "lib64"}, {NULL, "lib64"}};
#endif

static void add_place(rt_buffer *places, enum how how, const char *name)
{
    rt_appendf(places, "%c%s", how, name);
    rt_append(places, "", 1);
}

static void add_sonames(rt_buffer *places, enum how how)
{
    for (size_t i = 0; i < RT_COUNT(sonames); i++)
        add_place(places, how, sonames[i]);
}

static void add_folder(rt_buffer *places, const char *root, const char *below)
{
    char folder[RT_PATH_MAX], path[RT_PATH_MAX];
    if (!root || !root[0] || !rt_path_join(folder, root, below))
        return;
    rt_file_info info;
    for (size_t i = 0; i < RT_COUNT(sonames); i++)
        if (rt_path_join(path, folder, sonames[i]) && rt_file_stat(path, &info) == 0)
            add_place(places, FILE_PRESENT, path);
}

static void add_named_places(rt_nvrtc_search *search, const char *list)
{
    char item[RT_PATH_MAX], path[RT_PATH_MAX];
    while (rt_next_item(&list, RT_PATH_LIST_SEPARATORS, item, sizeof item)) {
        const char *why = rt_path_as_meant(path, item);
        if (why)
            rt_appendf(&search->problems, "%s: %s\n", item, why);
        else if (path[0])
            add_place(&search->places, NAMED_BY_USER, path);
    }
}

static void list_places(rt_nvrtc_search *search)
{
    rt_buffer *places = &search->places;
    char path[RT_PATH_MAX];
    const char *named = rt_getenv("RTDET_NVRTC");
    if (named) {
        add_named_places(search, named);
        return;
    }
    add_sonames(places, ALREADY_LOADED);
    /* In a Python environment, NVIDIA's packages lie beside ours. */
    if (rt_path_parent(path, rt_library_path((const void *)sonames)))
        for (size_t i = 0; i < RT_COUNT(python_packages); i++)
            add_folder(places, path, python_packages[i]);
    add_sonames(places, ON_LOADER_PATH);
    for (const toolkit *one = toolkits; one < toolkits + RT_COUNT(toolkits); one++)
        add_folder(places, one->variable ? rt_getenv(one->variable) : "/usr/local/cuda",
                   one->below);
}

static bool is_new(const rt_nvrtc_search *search, const rt_nvrtc *nvrtc)
{
    for (int i = 0; i < search->found_count; i++)
        if (search->found[i].library == nvrtc->library)
            return false;
    return true;
}

static void try_next_place(rt_nvrtc_search *search)
{
    const char *place = search->places.data + search->next_place;
    search->next_place += strlen(place) + 1;
    rt_nvrtc *nvrtc = &search->found[search->found_count];
    rt_buffer why = {0};
    if (rt_nvrtc_open(place + 1, place[0] == ALREADY_LOADED, nvrtc, &why))
        search->found_count += is_new(search, nvrtc);
    else if (place[0] == NAMED_BY_USER || place[0] == FILE_PRESENT)
        rt_appendf(&search->problems, "%s\n", rt_text(&why));
    rt_buffer_free(&why);
}

const rt_nvrtc *rt_nvrtc_at(rt_nvrtc_search *search, int index)
{
    if (!search->has_places)
        list_places(search);
    search->has_places = true;
    while (index >= search->found_count && search->found_count < RT_MAX_NVRTCS &&
           search->next_place < search->places.size && !search->places.failed)
        try_next_place(search);
    return index < search->found_count ? &search->found[index] : NULL;
}

void rt_nvrtc_search_free(rt_nvrtc_search *search)
{
    rt_buffer_free(&search->problems);
    rt_buffer_free(&search->places);
}
