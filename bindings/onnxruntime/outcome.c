/* Failures, as statuses that name their node. */
#include <stdarg.h>
#include <stdio.h>

#include "node.h"

static void fail(node_outcome *outcome, int code, const char *reason)
{
    if (outcome->status)
        return;
    char message[4096];
    snprintf(message, sizeof message, "%s: %s", outcome->node->label, reason);
    outcome->status = ort.create_status(code, message);
}

void refuse(node_outcome *outcome, const char *format, ...)
{
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    fail(outcome, ORT_BAD_ARGUMENT, reason);
}

bool ort_succeeded(node_outcome *outcome, ort_status *status)
{
    if (status) {
        fail(outcome, ORT_FAILURE, ort.message_of(status));
        ort.release_status(status);
    }
    return !outcome->status;
}

bool rtdet_succeeded(node_outcome *outcome, rtdet_status status)
{
    const bool is_callers = status == RTDET_ERROR_ARGUMENT || status == RTDET_ERROR_DTYPE;
    if (status != RTDET_OK)
        fail(outcome, is_callers ? ORT_BAD_ARGUMENT : ORT_FAILURE, rtdet_last_error());
    return !outcome->status;
}

bool is_found(ort_status *status)
{
    if (status)
        ort.release_status(status);
    return !status;
}
