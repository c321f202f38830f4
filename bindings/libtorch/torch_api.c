/* NOLINTNEXTLINE(bugprone-reserved-identifier): for RTLD_DEFAULT */
#define _GNU_SOURCE
#include "torch_api.h"

#include <dlfcn.h>
#include <string.h>

torch_api torch;

void *find_function(const char *library, const char *name)
{
    /* This also runs the library's constructors, which may not have had their turn before ours. */
    void *loaded = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    /* As the loader would bind it: a sanitizer or an allocator may have replaced the function. */
    void *first = dlsym(RTLD_DEFAULT, name);
    return first || !loaded ? first : dlsym(loaded, name);
}

static bool find(void *field, const char *name)
{
    void *address = find_function("libtorch_cpu.so", name);
    memcpy(field, (const void *)&address, sizeof address);
    return address != NULL;
}

static torch_failure (*delete_value)(torch_value *);

static void free_by_torch(torch_value *optional)
{
    delete_value(optional);
}

const char *find_torch(void)
{
#define FIND(ours, theirs, result, parameters) \
    if (!find((void *)&torch.ours, #theirs))   \
        return #theirs;
    TORCH_FUNCTIONS(FIND)
    if (!find((void *)&torch.parallel_for, "torch_parallel_for"))
        return "torch_parallel_for";
    /* Until torch had a function for it, an optional was freed by C++'s operator delete. */
    torch.free_optional = free_by_torch;
    if (!find((void *)&delete_value, "torch_delete_stable_ivalue") &&
        !find((void *)&torch.free_optional, "_ZdlPv"))
        return "operator delete";
    return NULL;
}
