#include "tools/cache/output.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tools/cache/commands.h"

enum { LINE_SIZE = 16384 };

static bool wants_json, wants_quiet, needs_comma, progress_is_shown;
static rt_buffer said, first_complaint;

static void clear_progress(void)
{
    if (progress_is_shown)
        fputs("\r\033[K", stderr);
    progress_is_shown = false;
}

void show_progress(int done, int total, const char *what)
{
    if (wants_quiet || wants_json || !rt_stderr_is_terminal())
        return;
    fflush(stdout);
    clear_progress();
    fprintf(stderr, "[%d/%d] %s", done, total, what);
    progress_is_shown = true;
}

void say(const char *format, ...)
{
    char line[LINE_SIZE];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    rt_appendf(&said, "%s", line);
    if (wants_json || wants_quiet)
        return;
    clear_progress();
    fputs(line, stdout);
}

void say_indented(const char *indent, const char *text)
{
    char line[LINE_SIZE / 2];
    while (rt_next_item(&text, "\n", line, sizeof line))
        say("%s%s\n", indent, line);
}

const char *everything_said(void)
{
    return rt_text(&said);
}

int complain(int status, const char *format, ...)
{
    char line[LINE_SIZE];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    clear_progress();
    fflush(stdout);
    fprintf(stderr, "rtdet-cache: %s\n", line);
    if (first_complaint.size == 0)
        rt_appendf(&first_complaint, "%s", line);
    return status;
}

/* The length of the UTF-8 character at `text`; 0 if there is no valid one. */
static size_t character_length(const unsigned char *text)
{
    if (text[0] < 0x80)
        return 1;
    const size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    uint32_t code = text[0] & (0xffu >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fu);
    }
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const bool is_valid = text[0] >= 0xc0 && text[0] < 0xf8 && code >= least[length] &&
                          code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    return is_valid ? length : 0;
}

/* A byte of a path that is not UTF-8 becomes a lone surrogate, as Python writes it. */
static void write_quoted(const char *text)
{
    putchar('"');
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        const size_t length = character_length(at);
        if (length == 0 || *at < ' ')
            printf("\\u%04x", length == 0 ? 0xdc00 + *at : *at);
        else
            printf("%s%.*s", *at == '"' || *at == '\\' ? "\\" : "", (int)length, (const char *)at);
        at += length ? length : 1;
    }
    putchar('"');
}

static bool begin_value(const char *key)
{
    if (!wants_json)
        return false;
    if (needs_comma)
        fputs(", ", stdout);
    if (key)
        printf("\"%s\": ", key);
    needs_comma = true;
    return true;
}

void json_open(const char *key, char bracket)
{
    if (begin_value(key))
        putchar(bracket);
    needs_comma = false;
}

void json_close(char bracket)
{
    if (wants_json)
        putchar(bracket);
    needs_comma = true;
}

void json_string(const char *key, const char *value)
{
    if (!begin_value(key))
        return;
    if (value)
        write_quoted(value);
    else
        fputs("null", stdout);
}

void json_number(const char *key, int64_t value)
{
    if (begin_value(key))
        printf("%" PRId64, value);
}

void json_bool(const char *key, bool value)
{
    if (begin_value(key))
        fputs(value ? "true" : "false", stdout);
}

void json_cuda_version(const char *key, int cuda)
{
    short_text version;
    snprintf(version.text, sizeof version.text, "%d.%d", RT_CUDA_PARTS(cuda));
    json_string(key, cuda ? version.text : NULL);
}

void output_begin(bool json, bool quiet)
{
    wants_json = json;
    wants_quiet = quiet;
    json_open(NULL, '{');
}

int output_end(int status)
{
    clear_progress();
    json_bool("ok", status == DONE);
    if (first_complaint.size > 0)
        json_string("error", rt_text(&first_complaint));
    json_close('}');
    if (wants_json)
        putchar('\n');
    return fflush(stdout) == 0 && !ferror(stdout) ? status
                                                  : complain(FAULT, "cannot write the output");
}

short_text size_in_words(uint64_t bytes)
{
    short_text words;
    const bool is_large = bytes >= 1000000;
    snprintf(words.text, sizeof words.text, "%.1f %s", (double)bytes / (is_large ? 1e6 : 1e3),
             is_large ? "MB" : "kB");
    return words;
}

short_text counted(int64_t count, const char *one, const char *several)
{
    short_text words;
    snprintf(words.text, sizeof words.text, "%" PRId64 " %s", count, count == 1 ? one : several);
    return words;
}
