/* The commands of rtdet-cache, and what the command line gives them. */
#ifndef CACHE_COMMANDS_H
#define CACHE_COMMANDS_H

#include "runtime/cache.h"

enum { DONE = 0, FAULT = 1, WRONG_USAGE = 2 };

typedef struct arguments {
    bool json, quiet, help, version;
    const char *cache_dir;
    rt_buffer archs, operators; /* the values of every --arch, and of every --op */
    const char *bundle;
    int driver;
    bool force, check;
    bool has_max_size, has_max_age;
    uint64_t max_size;
    int64_t max_age; /* seconds */
    const char *command;
    const char **files;
    int file_count;
    rt_buffer given; /* a letter for each option that not every command takes */
} arguments;

/* On wrong usage, appends the reason to `why`. `parsed` is to be freed either way. */
bool parse_arguments(int argc, char **argv, arguments *parsed, rt_buffer *why);
void arguments_free(arguments *parsed);
const char *option_name(char letter);

/* Each returns the exit status. */
typedef int command(const arguments *given, const rt_cache *cache);
command warm_command, list_command, verify_command, prune_command, clean_command, dir_command,
    doctor_command;

#endif
