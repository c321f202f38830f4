#include "runtime/ptx.h"

#include <stdlib.h>
#include <string.h>

/* What follows the first `directive` that begins a line, or NULL. */
static char *after_directive(char *text, const char *directive)
{
    const size_t length = strlen(directive);
    for (char *line = text; line; line = strchr(line, '\n')) {
        line += strspn(line, " \t\r\n");
        if (strncmp(line, directive, length) == 0)
            return line + length + strspn(line + length, " \t");
    }
    return NULL;
}

int rt_ptx_target(const rt_buffer *ptx)
{
    const char *target = after_directive(ptx->data, ".target");
    const long sm = target && strncmp(target, "sm_", 3) == 0 ? strtol(target + 3, NULL, 10) : 0;
    return sm > 0 && sm <= RT_LARGEST_SM ? (int)sm : 0;
}

void rt_ptx_drop_hints(rt_buffer *ptx)
{
    static const char pragma[] = ".pragma", kept[] = "\"nounroll\";";
    for (char *hint = ptx->data; (hint = after_directive(hint, pragma));) {
        char *start = hint, *end = hint + strcspn(hint, ";\n");
        while (*--start != '.')
            continue;
        if (*end == ';' && strncmp(hint, kept, strlen(kept)) != 0)
            memset(start, ' ', (size_t)(end + 1 - start));
        hint = end;
    }
}

int rt_ptx_relabel(rt_buffer *ptx, int isa)
{
    char *number = after_directive(ptx->data, ".version");
    if (!number)
        return 0;
    char *dot, *end;
    const long major = strtol(number, &dot, 10);
    if (dot == number || *dot != '.' || major < 1 || major > 99)
        return 0;
    const long minor = strtol(dot + 1, &end, 10);
    if (end != dot + 2 || minor < 0)
        return 0;
    const int own = (int)(major * 10 + minor);
    if (isa < 10 || isa >= own)
        return own;
    /* Right-aligned in the old label's place, so that nothing moves. */
    memset(number, ' ', (size_t)(end - number));
    end[-1] = (char)('0' + isa % 10);
    end[-2] = '.';
    end[-3] = (char)('0' + isa / 10 % 10);
    if (isa >= 100)
        end[-4] = (char)('0' + isa / 100);
    rt_ptx_drop_hints(ptx);
    return isa;
}
