#include "runtime/archs.h"

#include <string.h>

#include "runtime/driver.h"
#include "runtime/nvrtc_search.h"
#include "runtime/settings.h"

enum { WORD_SIZE = 32 };

typedef enum name_kind { EXACTLY, AS_NVRTC_KNOWS, PRESENT } name_kind;

static const struct arch_name {
    const char *name, *gpus;
    name_kind kind;
} names[] = {
    {"Kepler", "35", EXACTLY},
    {"Kepler+Tesla", "37", EXACTLY},
    {"Maxwell", "50 52", EXACTLY},
    {"Maxwell+Tegra", "53", EXACTLY},
    {"Pascal", "60 61", EXACTLY},
    {"Volta", "70", EXACTLY},
    {"Volta+Tegra", "72", EXACTLY},
    {"Turing", "75", EXACTLY},
    {"Ampere", "80 86", EXACTLY},
    {"Ampere+Tegra", "87", EXACTLY},
    {"Ada", "89", EXACTLY},
    {"Hopper", "90", EXACTLY},
    {"Blackwell", "100 103 120 121", EXACTLY},
    {"Blackwell+Tegra", "110", EXACTLY},
    {"Rubin", "107", EXACTLY},
    /* To torch and CMake, these mean what the toolkit at hand can compile. */
    {"all", "50 52 53 60 61 62 70 72 75 80 86 87 89 90 100 101 103 107 110 120 121",
     AS_NVRTC_KNOWS},
    {"all-major", "50 60 70 75 80 90 100 110 120", AS_NVRTC_KNOWS},
    {"Common", "50 52 60 61 70 75 80 86 89 90 100 120", AS_NVRTC_KNOWS},
    {"native", "", PRESENT},
    {"Auto", "", PRESENT},
};

static const struct arch_name *find_name(const char *item)
{
    char word[WORD_SIZE];
    rt_trim(word, sizeof word, item);
    char *suffix = strrchr(word, '+');
    if (suffix && rt_equal_ignoring_case(suffix, "+PTX"))
        *suffix = '\0';
    for (size_t i = 0; i < RT_COUNT(names); i++)
        if (rt_equal_ignoring_case(word, names[i].name))
            return &names[i];
    return NULL;
}

void rt_archs_add(rt_archs *archs, int sm)
{
    for (int i = 0; i < archs->count; i++)
        if (archs->sm[i] == sm)
            return;
    if (archs->count < RT_MAX_LISTED_ARCHS)
        archs->sm[archs->count++] = sm;
}

rtdet_status rt_archs_add_present(rt_archs *archs)
{
    int count;
    rtdet_status status = rt_gpu_count(&count);
    for (int i = 0; i < count && !status; i++) {
        rt_gpu gpu;
        status = rt_gpu_describe(i, &gpu);
        if (!status)
            rt_archs_add(archs, gpu.sm);
    }
    return status;
}

/* With no NVRTC, as where a cache is only checked, every GPU counts. */
static bool is_known_to_nvrtc(rt_nvrtc_search *search, int sm)
{
    const rt_nvrtc *nvrtc;
    for (int i = 0; (nvrtc = rt_nvrtc_at(search, i)); i++)
        if (rt_nvrtc_makes_cubin(nvrtc, sm))
            return true;
    return search->found_count == 0;
}

static rtdet_status add_named(rt_archs *archs, const struct arch_name *name)
{
    rt_nvrtc_search search = {0};
    char item[WORD_SIZE];
    for (const char *rest = name->gpus; rt_next_item(&rest, " ", item, sizeof item);)
        if (name->kind == EXACTLY || is_known_to_nvrtc(&search, rt_parse_arch(item)))
            rt_archs_add(archs, rt_parse_arch(item));
    rt_nvrtc_search_free(&search);
    return name->kind == PRESENT ? rt_archs_add_present(archs) : RTDET_OK;
}

bool rt_is_arch_list(const char *list)
{
    char item[WORD_SIZE];
    int count = 0;
    for (; rt_next_item(&list, RT_WORD_SEPARATORS, item, sizeof item); count++)
        if (!rt_parse_arch(item) && !find_name(item))
            return false;
    return count > 0;
}

rtdet_status rt_archs_read(const char *list, rt_archs *archs)
{
    char item[WORD_SIZE];
    rtdet_status status = RTDET_OK;
    archs->count = 0;
    while (!status && rt_next_item(&list, RT_WORD_SEPARATORS, item, sizeof item)) {
        const struct arch_name *name = find_name(item);
        if (name)
            status = add_named(archs, name);
        else if (rt_parse_arch(item))
            rt_archs_add(archs, rt_parse_arch(item));
        else
            status = rt_fail(RTDET_ERROR_ARGUMENT,
                             "\"%s\" is not a GPU architecture; write sm_86, 8.6 or Ampere", item);
    }
    if (!status && archs->count == 0)
        return rt_fail(RTDET_ERROR_ARGUMENT, "the list of architectures is empty");
    if (!status && archs->count == RT_MAX_LISTED_ARCHS)
        return rt_fail(RTDET_ERROR_ARGUMENT, "there are over %d architectures",
                       RT_MAX_LISTED_ARCHS - 1);
    return status;
}
