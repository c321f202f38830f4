/* rtdet-cache: fills, inspects and tidies the kernel cache, and diagnoses missing kernels. */
#include <stdio.h>
#include <string.h>

#include "rtdet/core.h"
#include "tools/cache/commands.h"
#include "tools/cache/output.h"

static const struct command_info {
    const char *name;
    command *run;
    const char *letters; /* of the options that it takes; F for files */
    const char *usage, *summary, *details;
} commands[] = {
    {"warm", warm_command, "adobfc",
     "[--arch LIST] [--driver VERSION] [--op LIST] [--bundle FILE] [--force] [--check]",
     "compile now what would be compiled at first use",
     "Without --arch it serves the GPUs present, and loads each module as proof.\n\n"
     "  --arch LIST       GPUs to serve, such as sm_86, \"8.6;9.0+PTX\", Ampere or all. Needs\n"
     "                    NVRTC, but no GPU or driver.\n"
     "  --driver VERSION  with --arch: the oldest driver to serve, as a CUDA version (12.2)\n"
     "  --op LIST         only these operators or modules, such as nms,roi_align\n"
     "  --bundle FILE     your own kernels, instead of rtdet's\n"
     "  --force           compile even where a cubin is embedded\n"
     "  --check           change nothing, and fail if first use would compile\n\n"
     "Examples:\n"
     "  rtdet-cache warm                                              # on the machine itself\n"
     "  rtdet-cache warm --arch 8.6,9.0 --cache-dir /opt/rtdet-cache  # in an image build\n"
     "  rtdet-cache warm --check -q                                   # at start-up\n"},
    {"list", list_command, "", "", "show the entries",
     "It includes the read-only caches of RTDET_CACHE_PATH.\n\n"
     "Example:\n  rtdet-cache list --json\n"},
    {"verify", verify_command, "", "", "check every entry's checksum",
     "It changes nothing. A damaged entry is never used, and is replaced when it is compiled "
     "again.\n\n"
     "Example:\n  rtdet-cache verify || rtdet-cache warm\n"},
    {"prune", prune_command, "st", "[--max-size SIZE] [--older-than AGE]",
     "remove the least recently used entries",
     "  --max-size SIZE   keep at most this much, such as 200M. Default: RTDET_CACHE_SIZE, or "
     "1Gi.\n"
     "  --older-than AGE  remove entries unused for this long, such as 12h, 30d or 2w\n\n"
     "Example:\n  rtdet-cache prune --older-than 30d\n"},
    {"clean", clean_command, "", "", "remove every entry",
     "Other files, entries of a newer rtdet's format and read-only caches stay.\n\n"
     "Example:\n  rtdet-cache clean --cache-dir /opt/rtdet-cache\n"},
    {"dir", dir_command, "", "", "print the cache's folder",
     "Example:\n  du -sh \"$(rtdet-cache dir)\"\n"},
    {"doctor", doctor_command, "aF", "[--arch LIST] [FILE...]", "explain why a kernel is missing",
     "It shows the driver, the GPUs, NVRTC and the cache, and runs a small kernel on each GPU.\n"
     "For each FILE (a .so, .pyd or .dll, or a folder of them) it says which GPUs the CUDA code\n"
     "inside cannot serve.\n\n"
     "  --arch LIST  ask about these GPUs, instead of this machine's\n\n"
     "Examples:\n"
     "  rtdet-cache doctor\n"
     "  rtdet-cache doctor --arch 8.6 mmcv/_ext.cpython-38-x86_64-linux-gnu.so\n"},
};

static const char common_help[] =
    "\nFor every command:\n"
    "  --cache-dir DIR  the cache, in place of RTDET_CACHE_DIR or the default\n"
    "  --json           print one JSON object\n"
    "  -q, --quiet      print only errors\n\n"
    "Exit status: 0 done, 1 failed or found a fault, 2 wrong usage.\n";

static int print_help(const struct command_info *only)
{
    if (only) {
        printf("usage: rtdet-cache %s %s\n\n%c%s.\n%s", only->name, only->usage,
               only->summary[0] - 'a' + 'A', only->summary + 1, only->details);
    } else {
        printf("usage: rtdet-cache COMMAND [OPTION...]\n\n");
        for (size_t i = 0; i < RT_COUNT(commands); i++)
            printf("  %-7s %s\n", commands[i].name, commands[i].summary);
        printf("\n`rtdet-cache COMMAND --help` has a command's options and examples.\n");
    }
    fputs(common_help, stdout);
    return DONE;
}

/* NULL, with the reason in `why`, if the command is unknown or does not take these arguments. */
static const struct command_info *find_command(const arguments *given, rt_buffer *why)
{
    const struct command_info *found = NULL;
    for (size_t i = 0; given->command && i < RT_COUNT(commands); i++)
        found = strcmp(given->command, commands[i].name) == 0 ? &commands[i] : found;
    if (!found && given->command)
        rt_appendf(why, "there is no command \"%s\"", given->command);
    else if (!found)
        rt_appendf(why, "a command is needed");
    if (!found)
        return NULL;
    const char *letters = rt_text(&given->given),
               *stray = letters + strspn(letters, found->letters);
    if (*stray)
        rt_appendf(why, "%s does not take %s", found->name, option_name(*stray));
    else if (given->file_count > 0 && !strchr(found->letters, 'F'))
        rt_appendf(why, "%s does not take \"%s\"", found->name, given->files[0]);
    return why->size ? NULL : found;
}

static int run(const arguments *given, rt_buffer *why)
{
    const bool parsed = why->size == 0;
    const struct command_info *chosen = parsed ? find_command(given, why) : NULL;
    if (given->help)
        return print_help(chosen);
    if (parsed && given->version)
        return printf("rtdet-cache %s\n", rtdet_version()) < 0;

    output_begin(given->json, given->quiet);
    if (!chosen)
        return output_end(complain(WRONG_USAGE, "%s. See rtdet-cache --help.", rt_text(why)));
    rt_cache cache;
    rt_cache_locate(&cache, given->cache_dir);
    /* doctor warns, and goes on to the rest of the machine. */
    if (cache.bad_path[0] && chosen->run != doctor_command)
        return output_end(complain(WRONG_USAGE, "%s", cache.bad_path));
    return output_end(chosen->run(given, &cache));
}

int RT_MAIN(int argc, char **argv)
{
    arguments given;
    rt_buffer why = {0};
    parse_arguments(argc, argv, &given, &why);
    const int status = run(&given, &why);
    arguments_free(&given);
    rt_buffer_free(&why);
    return status;
}
