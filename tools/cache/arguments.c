/* Reads the command line. Options may stand anywhere, as --name VALUE or --name=VALUE. */
#include <stdlib.h>
#include <string.h>

#include "runtime/archs.h"
#include "runtime/settings.h"
#include "tools/cache/commands.h"

static const struct option {
    const char *name;
    char letter;
    bool takes_value, is_for_all;
} options[] = {
    {"--json", 'j', false, true},       {"--quiet", 'q', false, true},
    {"-q", 'q', false, true},           {"--help", 'h', false, true},
    {"-h", 'h', false, true},           {"--version", 'v', false, true},
    {"--cache-dir", 'C', true, true},   {"--arch", 'a', true, false},
    {"--driver", 'd', true, false},     {"--op", 'o', true, false},
    {"--bundle", 'b', true, false},     {"--force", 'f', false, false},
    {"--check", 'c', false, false},     {"--max-size", 's', true, false},
    {"--older-than", 't', true, false},
};

const char *option_name(char letter)
{
    size_t i = 0;
    while (options[i].letter != letter)
        i++;
    return options[i].name;
}

/* "12", "12.4" or "12.4.1"; 0 for anything else. */
static int parse_cuda_version(const char *text)
{
    if (!*text || text[strspn(text, "0123456789.")])
        return 0;
    char *end;
    const long major = strtol(text, &end, 10);
    const long minor = *end == '.' ? strtol(end + 1, &end, 10) : 0;
    return major >= 9 && major <= 99 && minor <= 99 ? (int)(major * 1000 + minor * 10) : 0;
}

/* "90s", "15m", "12h", "30d" or "2w". */
static bool parse_age(const char *text, int64_t *seconds)
{
    static const char units[] = "smhdw";
    static const int64_t lengths[] = {1, 60, 3600, 86400, 604800};
    const size_t digits = strspn(text, "0123456789");
    const char *unit = text[digits] ? strchr(units, text[digits]) : NULL;
    if (digits < 1 || digits > 9 || !unit || text[digits + 1])
        return false;
    *seconds = strtol(text, NULL, 10) * lengths[unit - units];
    return true;
}

static bool add_archs(arguments *parsed, const char *list)
{
    const bool is_list = rt_is_arch_list(list);
    if (is_list)
        rt_appendf(&parsed->archs, "%s ", list);
    return is_list;
}

/* So that --arch 8.0 8.6 needs no quotes. A folder called "common" is still one for doctor. */
static bool continues_archs(arguments *parsed, const char *word)
{
    rt_file_info info;
    return (rt_parse_arch(word) || rt_file_stat(word, &info) != 0) && add_archs(parsed, word);
}

/* Returns NULL, or what the value should have been. */
static const char *set_option(arguments *parsed, char letter, const char *value)
{
    parsed->json |= letter == 'j';
    parsed->quiet |= letter == 'q';
    parsed->help |= letter == 'h';
    parsed->version |= letter == 'v';
    parsed->force |= letter == 'f';
    parsed->check |= letter == 'c';
    char word[32];
    rt_trim(word, sizeof word, value);
    switch (letter) {
    case 'C':
        parsed->cache_dir = value;
        return *word ? NULL : "a folder";
    case 'b':
        parsed->bundle = value;
        return *value ? NULL : "a file";
    case 'o':
        rt_appendf(&parsed->operators, "%s ", value);
        return NULL;
    case 'a':
        return add_archs(parsed, value) ? NULL
                                        : "GPU architectures, such as sm_86, \"8.6;9.0\" or Ampere";
    case 'd':
        parsed->driver = parse_cuda_version(word);
        return parsed->driver ? NULL
                              : "a CUDA version from 9.0 on, as nvidia-smi shows it, such as 12.2";
    case 's':
        parsed->has_max_size = rt_parse_size(value, &parsed->max_size);
        return parsed->has_max_size ? NULL : "a size, such as 500M";
    case 't':
        parsed->has_max_age = parse_age(word, &parsed->max_age);
        return parsed->has_max_age ? NULL : "an age, such as 12h, 30d or 2w";
    default:
        return NULL;
    }
}

static const struct option *find_option(const char *word)
{
    const size_t length = strcspn(word, "=");
    for (size_t i = 0; i < RT_COUNT(options); i++)
        if (strlen(options[i].name) == length && strncmp(options[i].name, word, length) == 0 &&
            (options[i].takes_value || !word[length]))
            return &options[i];
    return NULL;
}

/* Reads the option at argv[*at], and moves *at to the last word that belongs to it. */
static void read_option(int argc, char **argv, int *at, arguments *parsed, rt_buffer *why)
{
    const struct option *option = find_option(argv[*at]);
    if (!option) {
        rt_appendf(why, "there is no option %s", argv[*at]);
        return;
    }
    const char *equals = strchr(argv[*at], '=');
    if (option->takes_value && !equals && (*at + 1 == argc || find_option(argv[*at + 1]))) {
        rt_appendf(why, "%s needs a value", option->name);
        return;
    }
    const char *value = equals ? equals + 1 : option->takes_value ? argv[++*at] : "";
    const char *wanted = set_option(parsed, option->letter, value);
    while (!wanted && option->letter == 'a' && *at + 1 < argc &&
           continues_archs(parsed, argv[*at + 1]))
        ++*at;
    if (wanted)
        rt_appendf(why, "%s is \"%s\", but must be %s", option->name, value, wanted);
    if (!option->is_for_all)
        rt_appendf(&parsed->given, "%c", option->letter);
}

bool parse_arguments(int argc, char **argv, arguments *parsed, rt_buffer *why)
{
    *parsed = (arguments){.files = (const char **)calloc((size_t)argc + 1, sizeof(char *))};
    if (!parsed->files) {
        rt_appendf(why, "out of memory");
        return false;
    }
    bool options_ended = false;
    for (int at = 1; at < argc && why->size == 0; at++) {
        if (!options_ended && strcmp(argv[at], "--") == 0)
            options_ended = true;
        else if (!options_ended && argv[at][0] == '-')
            read_option(argc, argv, &at, parsed, why);
        else if (!parsed->command)
            parsed->command = argv[at];
        else
            parsed->files[parsed->file_count++] = argv[at];
    }
    return why->size == 0;
}

void arguments_free(arguments *parsed)
{
    rt_buffer_free(&parsed->archs);
    rt_buffer_free(&parsed->operators);
    rt_buffer_free(&parsed->given);
    free((void *)parsed->files);
}
