/* The command line, a word to a line; each word also as a variable's value, and all of it as PTX.
 */
#include "runtime/ptx.h"
#include "runtime/settings.h"
#include "tests/fuzz/fuzz.h"
#include "tools/cache/commands.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rt_buffer text = copy_of(data, size), why = {0};
    rt_ptx_target(&text);
    const int isa = rt_ptx_relabel(&text, RT_FLOOR_ISA);
    HOLDS(isa <= RT_FLOOR_ISA && rt_ptx_relabel(&text, 0) == isa);

    char *words[32] = {"rtdet-cache"};
    int count = 1;
    for (char *word = text.data; word && count < (int)RT_COUNT(words); count++) {
        words[count] = word;
        if ((word = strchr(word, '\n')))
            *word++ = '\0';
        uint64_t bytes;
        rt_parse_size(words[count], &bytes);
        char path[RT_PATH_MAX];
        HOLDS(rt_path_as_meant(path, words[count]) || path[0] != '~');
        HOLDS(rt_parse_arch(words[count]) <= RT_LARGEST_SM);
    }
    arguments parsed;
    const bool is_good = parse_arguments(count, words, &parsed, &why);
    HOLDS(is_good == (why.size == 0) && parsed.file_count < count);
    arguments_free(&parsed);
    rt_buffer_free(&why);
    rt_buffer_free(&text);
    return 0;
}
