/* RoIAlign on the host. An average is separable, so the pixels and weights of each RoI's rows and
 * columns of bins are listed once, for all channels. */
#include "kernels/regions/planes_cpu.h"
#include "kernels/regions/roi_align/roi_max.h"

typedef struct tap {
    int pixel;
    rt_real weight; /* never 0, so that a pixel which is not sampled stays out even if it is NaN */
} tap;

typedef struct align_job {
    planes_job frame;
    const roi_align_params *p;
    tap *taps;
    /* Where the taps of each RoI's rows of bins start, and then those of its columns. */
    rt_i64 *starts;
} align_job;

static rt_i64 *starts_of(const align_job *job, int roi, int axis)
{
    const int *bins = job->p->pooled.size;
    return job->starts + roi * ((rt_i64)bins[RT_Y] + bins[RT_X]) + (axis == RT_X ? bins[RT_Y] : 0);
}

/* Neighbouring samples share pixels. Returns the new end of the list. */
static rt_i64 add_tap(tap *taps, rt_i64 start, rt_i64 end, tap next)
{
    for (rt_i64 i = end - 1; i >= start && i >= end - 2; i--) {
        if (taps[i].pixel == next.pixel) {
            taps[i].weight += next.weight;
            return end;
        }
    }
    taps[end] = next;
    return end + (next.weight != 0);
}

/* Before there are `taps`, it only leaves room for them. */
static rt_i64 add_bin(tap *taps, rt_i64 start, roi_axis axis, int bin)
{
    const roi_samples near = roi_samples_near(axis, bin, 0, axis.map_size);
    rt_i64 end = start;
    for (int i = 0; taps && i < near.count; i++) {
        const rt_real position = roi_sample_position(axis, bin, near.first + (rt_real)i);
        const rt_pixel_pair pair = rt_clamped_pair(position, axis.map_size, RT_VALUE);
        for (int side = 0; side < 2; side++)
            end = add_tap(taps, start, end,
                          (tap){pair.low + side, pair.weights[side] / axis.samples});
    }
    return taps ? end : start + 2 * (rt_i64)near.count;
}

static rt_i64 list_taps(const align_job *job)
{
    const roi_align_params *p = job->p;
    rt_i64 *start = job->starts;
    *start = 0;
    for (int roi = 0; roi < p->roi_count; roi++) {
        const roi_geometry geometry = roi_geometry_of(p, roi);
        for (int axis = RT_Y; axis <= RT_X; axis++)
            for (int bin = 0; bin < p->pooled.size[axis]; bin++, start++)
                start[1] =
                    geometry.image < 0 || p->is_max
                        ? *start
                        : add_bin(job->taps, *start, axis == RT_Y ? geometry.y : geometry.x, bin);
    }
    return *start;
}

static rt_tensor tensor_of(const roi_align_params *p, const roi_planes *given, int items)
{
    return (rt_tensor){given->view, {items, p->channels, given->size[RT_Y], given->size[RT_X]}};
}

static int run(const rt_check *check, const roi_align_params *p, rt_task *task, rt_direction way)
{
    const size_t lists =
        (size_t)p->roi_count * ((size_t)p->pooled.size[RT_Y] + (size_t)p->pooled.size[RT_X]);
    align_job job = {.p = p, .starts = malloc((lists + 1) * sizeof *job.starts)};
    int has_memory = begin_planes_job(&job.frame, check, tensor_of(p, &p->map, p->images),
                                      tensor_of(p, &p->pooled, p->roi_count));
    if (has_memory && job.starts)
        job.taps = malloc(((size_t)list_taps(&job) + 1) * sizeof *job.taps);
    has_memory = job.taps != NULL;
    if (has_memory) {
        list_taps(&job);
        double visits = 0;
        for (int roi = p->roi_count - 1; roi >= 0; roi--) {
            const rt_i64 *rows = starts_of(&job, roi, RT_Y), *columns = starts_of(&job, roi, RT_X);
            visits += (double)(columns[0] - rows[0]) *
                      (double)(columns[p->pooled.size[RT_X]] - columns[0]);
            if (!roi_is_elsewhere(p, roi))
                list_roi(&job.frame, roi, roi_geometry_of(p, roi).image);
        }
        has_memory = for_each_planes(&job.frame, task, way, visits);
    }
    free(job.frame.first_roi);
    free(job.starts);
    free(job.taps);
    return has_memory;
}

static void want_window(const align_job *job, const plane_group *own, int roi)
{
    const rt_i64 *rows = starts_of(job, roi, RT_Y), *columns = starts_of(job, roi, RT_X);
    int left = job->p->map.size[RT_X], right = 0;
    for (rt_i64 j = columns[0]; j < columns[job->p->pooled.size[RT_X]]; j++) {
        left = rt_min(left, job->taps[j].pixel);
        right = rt_max(right, job->taps[j].pixel + 1);
    }
    for (rt_i64 i = rows[0]; i < columns[0]; i++)
        want_pixels(own, job->taps[i].pixel, (rt_range){left, right - left});
}

RT_FN void average_bin(const tap *taps, const rt_i64 *rows, const rt_i64 *columns,
                       const plane_group *own, rt_real *bin, int lanes)
{
    lane_vector sums[LANE_VECTORS] = {0};
    rt_real sum = 0;
    for (rt_i64 i = rows[0]; i < rows[1]; i++) {
        for (rt_i64 j = columns[0]; j < columns[1]; j++) {
            const rt_real *pixel = pixel_at(own, taps[i].pixel, taps[j].pixel);
            const rt_real weight = taps[i].weight * taps[j].weight;
            sum += weight * *pixel;
            for (int v = 0; lanes > 1 && v < LANE_VECTORS; v++)
                sums[v] += weight * ((const lane_vector *)pixel)[v];
        }
    }
    if (lanes == 1)
        *bin = sum;
    for (int v = 0; lanes > 1 && v < LANE_VECTORS; v++)
        ((lane_vector *)bin)[v] = sums[v];
}

RT_FN void average_rois(const align_job *job, rt_i64 index, void *scratch, int lanes)
{
    const plane_group own = planes_to_read(&job->frame, index, scratch);
    for (int roi = own.first_roi; own.is_wanted && roi >= 0; roi = job->frame.next_roi[roi])
        want_window(job, &own, roi);
    load_wanted(&own, lanes);
    const rt_tensor *pooled = &job->frame.pooled;
    for (int roi = own.first_roi; roi >= 0; roi = job->frame.next_roi[roi]) {
        const rt_i64 *rows = starts_of(job, roi, RT_Y), *columns = starts_of(job, roi, RT_X);
        for (int row = 0; row < pooled->shape[2]; row++) {
            for (int column = 0; column < pooled->shape[3]; column += STRIP) {
                const strip at = strip_at(&own, pooled, roi, row, column);
                rt_real bins[STRIP * LANES];
                for (int x = 0; x < at.columns; x++)
                    average_bin(job->taps, rows + row, columns + column + x, &own, bins + x * lanes,
                                lanes);
                write_strip(pooled, at, bins, lanes);
            }
        }
    }
}

PLANES_TASK(average, align_job, average_rois)

static void take_maxima(const void *job, rt_i64 roi, void *scratch)
{
    (void)scratch;
    const roi_align_params *p = job;
    const roi_geometry geometry = roi_geometry_of(p, roi);
    for (int channel = 0; channel < p->channels; channel += ROI_GROUP)
        for (int row = 0; row < p->pooled.size[RT_Y]; row++)
            for (int column = 0; column < p->pooled.size[RT_X]; column++)
                roi_pool_max(p, geometry, roi, channel, row, column);
}

RT_HOST_VERSION(roi_align_forward_cpu, roi_align_params)
{
    return p->is_max ? rt_host_for(check, take_maxima, p, p->roi_count, 0)
                     : run(check, p, average, RT_FORWARD);
}

RT_FN void scatter_average(const tap *taps, const rt_i64 *rows, const rt_i64 *columns,
                           const plane_group *own, const rt_real *bin, int lanes)
{
    /* Copies, since a vector's store might change anything else, for all the compiler knows. */
    const tap *last_row = taps + rows[1], *first = taps + columns[0], *last = taps + columns[1];
    lane_vector grad[LANE_VECTORS];
    for (int v = 0; lanes > 1 && v < LANE_VECTORS; v++)
        grad[v] = ((const lane_vector *)bin)[v];
    for (const tap *y = taps + rows[0]; y < last_row; y++) {
        rt_real *line = pixel_at(own, y->pixel, 0);
        const rt_real row_weight = y->weight;
        for (const tap *x = first; x < last; x++) {
            rt_real *pixel = line + (rt_i64)x->pixel * lanes;
            const rt_real weight = row_weight * x->weight;
            if (lanes == 1)
                *pixel += weight * *bin;
            for (int v = 0; lanes > 1 && v < LANE_VECTORS; v++)
                ((lane_vector *)pixel)[v] += weight * grad[v];
        }
    }
}

static void scatter_maxima(const roi_align_params *p, const plane_group *own, int roi, int row,
                           int column, const rt_real *grad)
{
    for (int c = 0; c < own->channels.count; c++) {
        const rt_real *argmax = (const rt_real *)p->argmax.data +
                                rt_offset(&p->argmax, roi, own->channels.first + c, row, column);
        const rt_pixel_pair y = rt_clamped_pair(argmax[0], p->map.size[RT_Y], RT_VALUE);
        const rt_pixel_pair x =
            rt_clamped_pair(argmax[p->argmax.stride[4]], p->map.size[RT_X], RT_VALUE);
        for (int corner = 0; corner < 4; corner++) {
            const rt_real weight = y.weights[corner / 2] * x.weights[corner % 2];
            if (weight != 0)
                pixel_at(own, y.low + corner / 2, x.low + corner % 2)[c] += weight * grad[c];
        }
    }
}

RT_FN void scatter_rois(const align_job *job, rt_i64 index, void *scratch, int lanes)
{
    const plane_group own = planes_to_sum(&job->frame, index, scratch);
    const rt_tensor *pooled = &job->frame.pooled;
    for (int roi = own.first_roi; roi >= 0; roi = job->frame.next_roi[roi]) {
        const rt_i64 *rows = starts_of(job, roi, RT_Y), *columns = starts_of(job, roi, RT_X);
        for (int row = 0; row < pooled->shape[2]; row++) {
            for (int column = 0; column < pooled->shape[3]; column += STRIP) {
                const strip at = strip_at(&own, pooled, roi, row, column);
                rt_real bins[STRIP * LANES];
                read_strip(pooled, at, bins, lanes);
                if (job->frame.next_roi[roi] >= 0)
                    prefetch_strip(pooled,
                                   strip_at(&own, pooled, job->frame.next_roi[roi], row, column));
                for (int x = 0; x < at.columns; x++) {
                    if (job->p->is_max)
                        scatter_maxima(job->p, &own, roi, row, column + x, bins + x * lanes);
                    else
                        scatter_average(job->taps, rows + row, columns + column + x, &own,
                                        bins + x * lanes, lanes);
                }
            }
        }
    }
    store_sums(&own, lanes);
}

PLANES_TASK(scatter, align_job, scatter_rois)

RT_HOST_VERSION(roi_align_backward_cpu, roi_align_params)
{
    return run(check, p, scatter, RT_BACKWARD);
}
