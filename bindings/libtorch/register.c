/* Loading the library registers the operators, as with any of torch's extensions. */
#include <dlfcn.h>
#include <stdio.h>

#include "form.h"

/* torch has no quiet way to ask whether an operator exists, so rtdet.torch leaves a mark. */
static bool are_defined_in_python(void)
{
    return dlopen("librtdet_torch_mark.so", RTLD_LAZY | RTLD_NOLOAD) != NULL;
}

/* The kernels are for every device, so that those of a later `import rtdet.torch`, which are for
 * the host and CUDA, win over them without a warning. torch logs its own failures. */
static void add_operators(void)
{
    torch_library *definitions, *kernels;
    if (torch.begin_definitions("rtdet", "librtdet_torch", 0, &definitions) ||
        torch.begin_kernels("rtdet", "CompositeExplicitAutograd", "librtdet_torch", 0, &kernels))
        return;
    for (const form *const *each = forms; *each; each++)
        if (torch.define(definitions, (*each)->schema) == 0)
            torch.implement(kernels, (*each)->name, (*each)->kernel, TORCH_2_10);
}

__attribute__((constructor)) static void on_loading(void)
{
    if (are_defined_in_python())
        return;
    const char *missing = find_torch();
    if (missing)
        fprintf(stderr,
                "librtdet_torch registers no operator: this process lacks %s. Load torch 2.10 or "
                "later first.\n",
                missing);
    else
        add_operators();
}
