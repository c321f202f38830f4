/* RoIPool on the host. */
#include "kernels/regions/planes_cpu.h"
#include "kernels/regions/roi_pool/roi_pool_windows.h"

typedef struct pool_job {
    planes_job frame;
    const roi_pool_params *p;
    rt_range *windows; /* forward: of each RoI's rows of bins, and then of its columns */
} pool_job;

static rt_range *windows_of(const pool_job *job, int roi, int axis)
{
    const int *shape = job->frame.pooled.shape;
    return job->windows + roi * ((rt_i64)shape[2] + shape[3]) + (axis == RT_X ? shape[2] : 0);
}

static rt_range span_of(const pool_job *job, int roi, int axis)
{
    const rt_range *windows = windows_of(job, roi, axis),
                   last = windows[job->frame.pooled.shape[2 + axis] - 1];
    return (rt_range){windows->first, last.first + last.count - windows->first};
}

static int run(const rt_check *check, const roi_pool_params *p, rt_task *task, rt_direction way)
{
    const int *shape = p->pooled.tensor.shape;
    const size_t windows =
        way == RT_FORWARD ? (size_t)shape[0] * ((size_t)shape[2] + (size_t)shape[3]) : 0;
    pool_job job = {.p = p, .windows = calloc(windows + 1, sizeof *job.windows)};
    int has_memory = begin_planes_job(&job.frame, check, p->map, p->pooled.tensor) && job.windows;
    double visits = 0;
    for (int roi = shape[0] - 1; has_memory && roi >= 0; roi--) {
        const int image = roi_image(&p->rois, roi, p->map.shape[0]);
        list_roi(&job.frame, roi, image);
        for (int axis = RT_Y; way == RT_FORWARD && image >= 0 && axis <= RT_X; axis++)
            for (int bin = 0; bin < shape[2 + axis]; bin++)
                windows_of(&job, roi, axis)[bin] = window_of(p, roi, axis, bin, 1);
        visits += way == RT_BACKWARD
                      ? (double)shape[2] * shape[3]
                      : (double)span_of(&job, roi, RT_Y).count * span_of(&job, roi, RT_X).count;
    }
    has_memory = has_memory && for_each_planes(&job.frame, task, way, visits);
    free(job.frame.first_roi);
    free(job.windows);
    return has_memory;
}

RT_FN void pool_bin(const plane_group *own, rt_range rows, rt_range columns, rt_real *bin,
                    int *argmax)
{
    rt_real values[LANES];
    int pixels[LANES];
    RT_AS_VECTOR
    for (int c = 0; c < LANES; c++) {
        values[c] = no_maximum().value;
        pixels[c] = no_maximum().pixel;
    }
    for (int y = rows.first + rows.count - 1; y >= rows.first; y--) {
        for (int x = columns.first + columns.count - 1; x >= columns.first; x--) {
            const rt_real *pixel = pixel_at(own, y, x);
            const int place = y * own->job->map.shape[3] + x;
            RT_AS_VECTOR
            for (int c = 0; c < LANES; c++) {
                maximum best = {values[c], pixels[c]};
                compete(&best, pixel[c], place);
                values[c] = best.value;
                pixels[c] = best.pixel;
            }
        }
    }
    RT_AS_VECTOR
    for (int c = 0; c < LANES; c++) {
        bin[c] = pooled_value((maximum){values[c], pixels[c]});
        argmax[c] = pixels[c];
    }
}

/* Most rows of a wide window have nothing larger than the best so far, which vectors find quickly.
 */
RT_FN int skips_row(maximum *best, const rt_real *line, int start, int count)
{
    int larger = 0, equals = 0;
    for (int x = 0; x < count; x++) {
        larger |= line[x] > best->value;
        equals |= line[x] == best->value;
    }
    for (int x = 0; !larger && equals; x++) {
        equals = line[x] != best->value;
        *best = (maximum){equals ? best->value : line[x], start + x};
    }
    return !larger;
}

RT_FN void pool_one_bin(const plane_group *own, rt_range rows, rt_range columns, rt_real *bin,
                        int *argmax)
{
    const int width = own->job->map.shape[3],
              is_wide = own->column_stride == 1 && columns.count >= 8;
    maximum best = no_maximum();
    if (!is_wide)
        for (int y = rows.first + rows.count - 1; y >= rows.first; y--)
            for (int x = columns.first + columns.count - 1; x >= columns.first; x--)
                compete(&best, *pixel_at(own, y, x), y * width + x);
    for (int y = rows.first + rows.count - 1; is_wide && y >= rows.first; y--) {
        const rt_real *line = pixel_at(own, y, columns.first);
        if (!skips_row(&best, line, y * width + columns.first, columns.count))
            for (int x = columns.count - 1; x >= 0; x--)
                compete(&best, line[x], y * width + columns.first + x);
    }
    *bin = pooled_value(best);
    *argmax = best.pixel;
}

RT_FN void pool_strip(const pool_job *job, const plane_group *own, int roi, int row, int column,
                      int lanes)
{
    const rt_tensor *pooled = &job->frame.pooled, *argmax = &job->p->argmax.tensor;
    const rt_range rows = windows_of(job, roi, RT_Y)[row],
                   *columns = windows_of(job, roi, RT_X) + column;
    const strip at = strip_at(own, pooled, roi, row, column);
    rt_real bins[STRIP * LANES];
    int pixels[STRIP * LANES];
    for (int x = 0; x < at.columns; x++)
        (lanes == 1 ? pool_one_bin : pool_bin)(own, rows, columns[x], bins + x * lanes,
                                               pixels + x * lanes);
    write_strip(pooled, at, bins, lanes);
    const strip to = strip_at(own, argmax, roi, row, column);
    for (int c = 0; argmax->view.data && c < to.channels; c++)
        for (int x = 0; x < at.columns; x++)
            ((int *)argmax->view.data)[to.first + c * to.channel_stride + x * to.column_stride] =
                pixels[x * lanes + c];
}

RT_FN void pool_rois(const pool_job *job, rt_i64 index, void *scratch, int lanes)
{
    const plane_group own = planes_to_read(&job->frame, index, scratch);
    for (int roi = own.first_roi; own.is_wanted && roi >= 0; roi = job->frame.next_roi[roi]) {
        const rt_range rows = span_of(job, roi, RT_Y);
        for (int row = rows.first; row < rows.first + rows.count; row++)
            want_pixels(&own, row, span_of(job, roi, RT_X));
    }
    load_wanted(&own, lanes);
    for (int roi = own.first_roi; roi >= 0; roi = job->frame.next_roi[roi])
        for (int row = 0; row < job->frame.pooled.shape[2]; row++)
            for (int column = 0; column < job->frame.pooled.shape[3]; column += STRIP)
                pool_strip(job, &own, roi, row, column, lanes);
}

PLANES_TASK(pool, pool_job, pool_rois)

RT_HOST_VERSION(roi_pool_forward_cpu, roi_pool_params)
{
    return !p->pooled.tensor.view.data || run(check, p, pool, RT_FORWARD);
}

RT_FN void scatter_rois(const pool_job *job, rt_i64 index, void *scratch, int lanes)
{
    const plane_group own = planes_to_sum(&job->frame, index, scratch);
    const rt_view grad = job->frame.pooled.view, argmax = job->p->argmax.tensor.view;
    const int rows = job->frame.pooled.shape[2], columns = job->frame.pooled.shape[3];
    const rt_i64 pixels = pixel_count(&job->frame);
    for (int roi = own.first_roi; roi >= 0; roi = job->frame.next_roi[roi]) {
        for (int c = 0; c < own.channels.count; c++) {
            const int channel = own.channels.first + c;
            for (int row = 0; row < rows; row++) {
                for (int column = 0; column < columns; column++) {
                    const rt_i64 pixel =
                        ((const int *)argmax.data)[rt_offset(&argmax, roi, channel, row, column)];
                    if (pixel >= 0 && pixel < pixels)
                        own.pixels[pixel * lanes + c] +=
                            rt_widen(((const rt_scalar *)
                                          grad.data)[rt_offset(&grad, roi, channel, row, column)]);
                }
            }
        }
    }
    store_sums(&own, lanes);
}

PLANES_TASK(scatter, pool_job, scatter_rois)

RT_HOST_VERSION(roi_pool_backward_cpu, roi_pool_params)
{
    return run(check, p, scatter, RT_BACKWARD);
}
