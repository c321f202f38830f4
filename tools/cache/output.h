/* A command states each result twice, in words and as JSON fields. The one that was asked for goes
 * to stdout. */
#ifndef CACHE_OUTPUT_H
#define CACHE_OUTPUT_H

#include "runtime/platform.h"

void output_begin(bool json, bool quiet);
/* Adds "ok", and "error" if there was a complaint. Returns `status`, or FAULT if stdout failed. */
int output_end(int status);

void say(const char *format, ...) RT_PRINTF(1, 2);
/* Says each line of `text` after `indent`. */
void say_indented(const char *indent, const char *text);
/* All that was said, also under --json. */
const char *everything_said(void);

/* To stderr. Returns `status`. */
int complain(int status, const char *format, ...) RT_PRINTF(2, 3);
/* One line on stderr that is rewritten, if that is a terminal. */
void show_progress(int done, int total, const char *what);

/* `key` is NULL within an array. `bracket` is one of {[ to open, and of ]} to close. */
void json_open(const char *key, char bracket);
void json_close(char bracket);
void json_string(const char *key, const char *value); /* NULL gives null */
void json_number(const char *key, int64_t value);
void json_bool(const char *key, bool value);
void json_cuda_version(const char *key, int cuda); /* "12.4"; 0 gives null */

typedef struct short_text {
    char text[32];
} short_text;

short_text size_in_words(uint64_t bytes);
/* "1 entry", "2 entries" */
short_text counted(int64_t count, const char *one, const char *several);

#endif
