/* mmcv's and mmdeploy's kinds of NMS. How long their outputs are depends on the data, so an
 * operator writes into scratch memory, and the host puts the outputs together. */
#include <stdlib.h>

#include "node.h"
#include "rtdet/rtdet.h"

static const rtdet_dtype INT64 = {RTDET_INT, 64, 1}, FLOAT32 = {RTDET_FLOAT, 32, 1};

static rtdet_tensor view_of(const node_run *run, void *data, rtdet_dtype dtype, int rank,
                            const int64_t *shape)
{
    return (rtdet_tensor){data, run->device, rank, dtype, shape, NULL, 0};
}

/* For the caller to free. NULL after a failure. */
static void *host_memory(node_run *run, int64_t count, size_t item_size)
{
    void *memory = run->outcome.status ? NULL : calloc((size_t)count + 1, item_size);
    if (!memory)
        refuse(&run->outcome, "the host has no memory for its results");
    return memory;
}

static void *fetch(node_run *run, const void *data, int64_t count, size_t item_size)
{
    void *copy = host_memory(run, count, item_size);
    copy_and_wait(run, copy, data, (size_t)count * item_size);
    return copy;
}

/* With no columns, the output is a vector. */
static void deliver(node_run *run, int index, const void *data, int64_t rows, int64_t columns)
{
    const int64_t shape[] = {rows, columns};
    const rtdet_tensor *output = make_output(run, index, shape, columns ? 2 : 1);
    if (output)
        copy_and_wait(run, output->data, data,
                      (size_t)element_count(output) * output->dtype.bits / 8);
}

/* Of one image */

static bool expect_one_image(node_run *run)
{
    const rtdet_tensor *boxes = run->inputs[0];
    if (boxes->ndim != 2 || boxes->shape[1] != 4)
        refuse(&run->outcome, "boxes must be [n, 4]");
    return !run->outcome.status;
}

static void read_nms(node_reading *reading, graph_node *node)
{
    rtdet_nms_options *options = OPTIONS_OF(node);
    options->iou_threshold = read_number(reading, "iou_threshold");
    options->offset = read_integer(reading, "offset");
}

static void run_nms(node_run *run, const graph_node *node)
{
    (void)node;
    if (!expect_one_image(run))
        return;
    const int64_t n = run->inputs[0]->shape[0];
    /* The count, then the indices. */
    int64_t *scratch = borrow_memory(run, (size_t)(n + 1) * sizeof *scratch);
    if (!scratch)
        return;
    const rtdet_tensor count = view_of(run, scratch, INT64, 0, NULL),
                       keep = view_of(run, scratch + 1, INT64, 1, &n);
    const rtdet_tensor *const tensors[] = {run->inputs[0], run->inputs[1], NULL, &keep, &count};
    call_function(run, tensors, RT_COUNT(tensors));
    int64_t *found = fetch(run, scratch, n + 1, sizeof *found);
    if (!run->outcome.status)
        deliver(run, 0, found + 1, found[0], 0);
    free(found);
}

static void read_soft_nms(node_reading *reading, graph_node *node)
{
    rtdet_soft_nms_options *options = OPTIONS_OF(node);
    options->iou_threshold = read_number(reading, "iou_threshold");
    options->sigma = read_number(reading, "sigma");
    options->min_score = read_number(reading, "min_score");
    options->method = read_integer(reading, "method");
    options->offset = read_integer(reading, "offset");
}

/* Gives the kept boxes with their lowered scores, and their indices. */
static void run_soft_nms(node_run *run, const graph_node *node)
{
    (void)node;
    if (!expect_one_image(run))
        return;
    const int64_t n = run->inputs[0]->shape[0];
    int64_t *indices = borrow_memory(run, (size_t)(n + 1) * sizeof *indices);
    float *lowered = borrow_memory(run, (size_t)n * sizeof *lowered);
    if (!lowered)
        return;
    const rtdet_tensor count = view_of(run, indices, INT64, 0, NULL),
                       keep = view_of(run, indices + 1, INT64, 1, &n),
                       kept_scores = view_of(run, lowered, FLOAT32, 1, &n);
    const rtdet_tensor *const tensors[] = {run->inputs[0], run->inputs[1], NULL,
                                           &keep,          &kept_scores,   &count};
    call_function(run, tensors, RT_COUNT(tensors));
    int64_t *found = fetch(run, indices, n + 1, sizeof *found);
    float *scores = fetch(run, lowered, n, sizeof *scores);
    float *boxes = fetch(run, run->inputs[0]->data, 4 * n, sizeof *boxes);
    float *rows = host_memory(run, 5 * n, sizeof *rows);
    if (!run->outcome.status) {
        for (int64_t row = 0; row < found[0]; row++) {
            memcpy(rows + 5 * row, boxes + 4 * found[1 + row], 4 * sizeof *rows);
            rows[5 * row + 4] = scores[row];
        }
        deliver(run, 0, rows, found[0], 5);
        deliver(run, 1, found + 1, found[0], 0);
    }
    free(found), free(scores), free(boxes), free(rows);
}

/* Of each class of each image */

typedef struct candidates {
    int64_t images, classes, boxes;
} candidates;

/* All three are 0 if there is no score. */
static candidates expect_classes(node_run *run, int columns)
{
    const rtdet_tensor *boxes = run->inputs[0], *scores = run->inputs[1];
    if (boxes->ndim != 3 || scores->ndim != 3 || boxes->shape[2] != columns ||
        scores->shape[0] != boxes->shape[0] || scores->shape[2] != boxes->shape[1])
        refuse(&run->outcome, "boxes and scores must be [b, n, %d] and [b, classes, n]", columns);
    if (run->outcome.status || element_count(scores) == 0)
        return (candidates){0};
    return (candidates){scores->shape[0], scores->shape[1], scores->shape[2]};
}

static void read_rotated_nms(node_reading *reading, graph_node *node)
{
    rtdet_nms_rotated_options *options = OPTIONS_OF(node);
    options->iou_threshold = read_number(reading, "iou_threshold");
    options->score_threshold = read_number(reading, "score_threshold");
    options->use_score_threshold = 1;
    options->angle = RTDET_RADIANS_CW;
}

/* An image's classes are a batch that shares its boxes. */
static void suppress_image(node_run *run, candidates all, int64_t image, int64_t *counts,
                           int64_t *indices)
{
    const int64_t shape[] = {all.classes, all.boxes, 5}, strides[] = {0, 5, 1};
    const int64_t first = image * all.classes * all.boxes;
    rtdet_tensor boxes =
        view_of(run, (float *)run->inputs[0]->data + image * all.boxes * 5, FLOAT32, 3, shape);
    boxes.strides = strides;
    const rtdet_tensor scores =
                           view_of(run, (float *)run->inputs[1]->data + first, FLOAT32, 2, shape),
                       keep = view_of(run, indices + first, INT64, 2, shape),
                       count = view_of(run, counts + image * all.classes, INT64, 1, shape);
    const rtdet_tensor *const tensors[] = {&boxes, &scores, NULL, &keep, &count};
    call_function(run, tensors, RT_COUNT(tensors));
}

/* Gives an image, a class and an index for each kept box. */
static void run_rotated_nms(node_run *run, const graph_node *node)
{
    (void)node;
    const candidates all = expect_classes(run, 5);
    const int64_t lists = all.images * all.classes, size = lists + lists * all.boxes;
    int64_t *scratch = borrow_memory(run, (size_t)size * sizeof *scratch);
    for (int64_t image = 0; image < all.images && !run->outcome.status; image++)
        suppress_image(run, all, image, scratch, scratch + lists);
    int64_t *found = fetch(run, scratch, size, sizeof *found), total = 0;
    for (int64_t list = 0; list < lists && !run->outcome.status; list++)
        total += found[list];
    int64_t *rows = host_memory(run, 3 * total, sizeof *rows), *next = rows;
    for (int64_t list = 0; list < lists && rows; list++) {
        for (int64_t at = 0; at < found[list]; at++) {
            *next++ = list / all.classes;
            *next++ = list % all.classes;
            *next++ = found[lists + list * all.boxes + at];
        }
    }
    deliver(run, 0, rows, total, 3);
    free(found), free(rows);
}

/* Gives an image, a class, a kept box and one that it suppressed, for each such pair. */
static void run_match(node_run *run, const graph_node *node)
{
    const candidates all = expect_classes(run, 4);
    const int64_t n = all.boxes, shape[] = {n, 4};
    const rtdet_nms_match_options options = {sizeof options, *(const float *)run->inputs[2]->data,
                                             0};
    const float score_threshold = *(const float *)run->inputs[3]->data;
    int64_t *groups = borrow_memory(run, (size_t)(2 * n) * sizeof *groups);
    int64_t *rows = host_memory(run, 4 * all.images * all.classes * n, sizeof *rows), total = 0;
    for (int64_t list = 0; list < all.images * all.classes && !run->outcome.status; list++) {
        const int64_t image = list / all.classes, *sizes = groups + n;
        float *own_scores = (float *)run->inputs[1]->data + list * n;
        const rtdet_tensor boxes = view_of(run, (float *)run->inputs[0]->data + image * n * 4,
                                           FLOAT32, 2, shape),
                           scores = view_of(run, own_scores, FLOAT32, 1, shape),
                           members = view_of(run, groups, INT64, 1, shape),
                           lengths = view_of(run, groups + n, INT64, 1, shape);
        const rtdet_tensor *const tensors[] = {&boxes, &scores, &members, &lengths};
        if (!rtdet_succeeded(&run->outcome,
                             rtdet_op_run(node->op, tensors, RT_COUNT(tensors), &options, NULL)))
            break;
        for (int64_t start = 0; start < n; start += *sizes++) {
            for (int64_t at = 1; at < *sizes && own_scores[groups[start]] > score_threshold; at++) {
                const int64_t row[] = {image, list % all.classes, groups[start],
                                       groups[start + at]};
                memcpy(rows + 4 * total++, row, sizeof row);
            }
        }
    }
    deliver(run, 0, rows, total, 4);
    free(rows);
}

const node_kind mmcv_selections[] = {
    {"NonMaxSuppression", "nms", "FF", "i", read_nms, run_nms, .is_float32_only = true},
    {"SoftNonMaxSuppression", "soft_nms", "FF", "Fi", read_soft_nms, run_soft_nms,
     .is_float32_only = true},
    {"NMSRotated", "nms_rotated", "FF", "i", read_rotated_nms, run_rotated_nms,
     .is_float32_only = true},
    {"NMSMatch", "nms_match", "FFff", "i", NULL, run_match, .is_host_only = true,
     .is_float32_only = true},
    {0}};
