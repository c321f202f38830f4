/* What every binding does around rtdet_op_run. */
#ifndef BINDING_CALLS_H
#define BINDING_CALLS_H

#include <string.h>

#include "rtdet/ops.h"

enum { MAX_TENSORS = 24, WORKSPACE_ALIGNMENT = 256 };

/* An options struct, and after it the numbers of its list. These bytes hold no address until
 * link_options, so a compiled graph can keep them. */
typedef union packed_options {
    size_t struct_size;
    double aligned;
    char bytes[384];
} packed_options;

static inline size_t packed_size(const rtdet_op *op)
{
    size_t size = op->options_size;
    for (int i = 0; i < op->option_count; i++)
        if (op->options[i].type == RTDET_OPTION_NUMBER_LIST)
            size += (size_t)op->options[i].count * sizeof(double);
    return size;
}

static inline void link_options(const rtdet_op *op, packed_options *options)
{
    const char *list = options->bytes + op->options_size;
    for (int i = 0; i < op->option_count; i++)
        if (op->options[i].type == RTDET_OPTION_NUMBER_LIST)
            memcpy(options->bytes + op->options[i].offset, (const void *)&list, sizeof list);
}

/* `memory` has WORKSPACE_ALIGNMENT bytes more than `size`. */
static inline void set_workspace(rtdet_queue *queue, char *memory, size_t size)
{
    queue->workspace = memory + -(uintptr_t)memory % WORKSPACE_ALIGNMENT;
    queue->workspace_size = size;
}

#endif
