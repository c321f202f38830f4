/* Passes NMS on to its own copy of rtdet. */
#include <stdlib.h>

#include <rtdet/rtdet.h>

#define EXPORT __attribute__((visibility("default")))

/* Stands for the framework's own zstd, which rtdet must neither collide with nor call. */
EXPORT void ZSTD_decompress(void)
{
    abort();
}

EXPORT const char *framework_last_error(void)
{
    return rtdet_last_error();
}

EXPORT rtdet_status framework_nms_workspace(const rtdet_tensor *boxes,
                                            const rtdet_nms_options *options, size_t *bytes)
{
    return rtdet_nms_workspace(boxes, options, bytes);
}

EXPORT rtdet_status framework_nms(const rtdet_tensor *boxes, const rtdet_tensor *scores,
                                  const rtdet_tensor *labels, const rtdet_tensor *keep,
                                  const rtdet_tensor *count, const rtdet_nms_options *options,
                                  const rtdet_queue *queue)
{
    return rtdet_nms(boxes, scores, labels, keep, count, options, queue);
}
