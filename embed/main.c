/* rtdet-pack: kernels in, compressed bundle out. The functions of RtdetEmbed.cmake run it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "embed/commands.h"

static const char usage[] =
    "usage: rtdet-pack compile OUTPUT DEPFILE SOURCE KEY=VALUE...\n"
    "         Compiles one module into a bundle. Keys: name, group, level (zstd's), store;\n"
    "         any number of nvrtc, include, option, tier (SM:ISA, or 90a:ISA) and cubin (SM).\n"
    "       rtdet-pack link BUNDLE C_FILE SYMBOL [level=N] [store=FOLDER] PART...\n"
    "         Joins bundles, and writes the result also as the C array SYMBOL.\n";

int RT_MAIN(int argc, char **argv)
{
    if (argc > 5 && strcmp(argv[1], "compile") == 0)
        return compile_command(argc - 2, argv + 2) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (argc > 5 && strcmp(argv[1], "link") == 0)
        return link_command(argc - 2, argv + 2) ? EXIT_SUCCESS : EXIT_FAILURE;
    fputs(usage, stderr);
    return 2;
}
