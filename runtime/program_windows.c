/* The entry point of our own programs on Windows. It is no part of the library. */
#include "runtime/platform_windows.h"

#include <stdio.h>
#include <stdlib.h>

int wmain(int argc, wchar_t **wide_arguments)
{
    char **arguments = (char **)calloc((size_t)argc + 1, sizeof *arguments);
    int count = 0;
    while (arguments && count < argc && (arguments[count] = rt_utf8(wide_arguments[count])))
        count++;

    /* The console outlives us, so its code page is put back. */
    const UINT code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    const int status = count == argc ? RT_MAIN(argc, arguments) : EXIT_FAILURE;
    fflush(NULL);
    SetConsoleOutputCP(code_page);

    while (count > 0)
        free(arguments[--count]);
    free((void *)arguments);
    return status;
}
