#include "embed/output.h"

#include <stdio.h>
#include <string.h>

bool write_output(const char *path, const rt_buffer *contents)
{
    const int error = contents->failed ? -1 : rt_file_publish(path, contents->data, contents->size);
    if (error)
        fprintf(stderr, "cannot write %s: %s\n", path,
                error < 0 ? "out of memory" : strerror(error));
    return !error;
}
