/* The host frame of RoIAlign and RoIPool. A task takes all the RoIs of one image, in a group of
 * channels. It holds their planes with the channels innermost, as the lanes of a vector. */
#ifndef PLANES_CPU_H
#define PLANES_CPU_H

#include <stdlib.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "kernels/base/real.h"
#include "ops/host_call.h"

/* A group has this many channels, or one. */
enum { LANES = 16 };
/* Pixels are copied in strips of a row. */
enum { STRIP = 16 };

/* GCC finds vectors in short loops only now and then. */
#ifdef __GNUC__
typedef rt_real lane_vector __attribute__((vector_size(32), aligned(sizeof(rt_real)), may_alias));
#define RT_PREFETCH __builtin_prefetch
#else
typedef rt_real lane_vector;
#define RT_PREFETCH(address) (void)(address)
#endif
enum { LANE_VECTORS = LANES * sizeof(rt_real) / sizeof(lane_vector) };

typedef struct planes_job {
    const rt_check *check;
    rt_tensor map, pooled; /* or their gradients */
    int lanes;
    /* Lists that end with -1: of each image's RoIs, and then of those that have no image. */
    int *first_roi, *next_roi;
} planes_job;

/* Returns 0 if memory ran out. Free first_roi afterwards. */
RT_FN int begin_planes_job(planes_job *job, const rt_check *check, rt_tensor map, rt_tensor pooled)
{
    const size_t lists = (size_t)map.shape[0] + 1,
                 size = (lists + (size_t)pooled.shape[0]) * sizeof(int);
    *job = (planes_job){check, map, pooled, LANES, malloc(size), NULL};
    if (!job->first_roi)
        return 0;
    memset(job->first_roi, -1, size);
    job->next_roi = job->first_roi + lists;
    return 1;
}

/* From the last RoI to the first. */
RT_FN void list_roi(planes_job *job, int roi, int image)
{
    int *first = &job->first_roi[image < 0 ? job->map.shape[0] : image];
    job->next_roi[roi] = *first;
    *first = roi;
}

typedef struct plane_group {
    const planes_job *job;
    int image, first_roi;
    rt_range channels;
    rt_real *pixels;
    rt_i64 row_stride, column_stride;
    unsigned char *is_wanted; /* for each strip; NULL if `pixels` is the map itself */
} plane_group;

RT_FN rt_i64 pixel_count(const planes_job *job)
{
    return (rt_i64)job->map.shape[2] * job->map.shape[3];
}

RT_FN rt_i64 strips_in_row(const planes_job *job)
{
    return rt_ceil_div(job->map.shape[3], STRIP);
}

RT_FN rt_i64 group_count(const planes_job *job)
{
    return rt_ceil_div(job->map.shape[1], job->lanes);
}

RT_FN int is_read_in_place(const planes_job *job)
{
    return sizeof(rt_scalar) == sizeof(rt_real) &&
           (job->lanes == 1 || (job->map.view.stride[1] == 1 && job->map.shape[1] % LANES == 0));
}

RT_FN int is_summed_in_place(const planes_job *job)
{
    const rt_i64 *stride = job->map.view.stride;
    return sizeof(rt_scalar) == sizeof(rt_real) && job->lanes == 1 && stride[3] == 1 &&
           stride[2] == job->map.shape[3];
}

/* Runs a task whose job starts with `job`. Forward, the last tasks take the RoIs of no image.
 * `visits` counts the pixels that all RoIs take in one channel. */
RT_FN int for_each_planes(planes_job *job, rt_task *task, rt_direction way, double visits)
{
    /* Lanes pay if enough are used, and often enough. Reading a small map costs little anyway. */
    const int used = rt_min(job->map.shape[1], LANES), is_small = pixel_count(job) <= 1 << 17;
    const double price = !is_small ? 2 * LANES : way == RT_BACKWARD;
    if (used < LANES / 4 || visits * used < price * job->map.shape[0] * (double)pixel_count(job))
        job->lanes = 1;
    const rt_i64 bytes = pixel_count(job) * job->lanes * (rt_i64)sizeof(rt_real) +
                         job->map.shape[2] * strips_in_row(job);
    const int is_forward = way == RT_FORWARD;
    return rt_host_for(
        job->check, task, job, (job->map.shape[0] + is_forward) * group_count(job),
        (is_forward ? is_read_in_place(job) : is_summed_in_place(job)) ? 0 : (size_t)bytes);
}

RT_FN plane_group planes_of_task(const planes_job *job, rt_i64 index, void *scratch)
{
    const int image = (int)(index / group_count(job));
    const int channel = (int)(index % group_count(job)) * job->lanes;
    return (plane_group){job,
                         image < job->map.shape[0] ? image : -1,
                         job->first_roi[image],
                         {channel, rt_min(job->map.shape[1] - channel, job->lanes)},
                         scratch,
                         (rt_i64)job->map.shape[3] * job->lanes,
                         job->lanes,
                         NULL};
}

RT_FN plane_group planes_to_read(const planes_job *job, rt_i64 index, void *scratch)
{
    plane_group own = planes_of_task(job, index, scratch);
    const rt_view *map = &job->map.view;
    if (own.image < 0 || own.first_roi < 0 || pixel_count(job) == 0)
        return own;
    if (is_read_in_place(job)) {
        own.pixels = (rt_real *)map->data + rt_offset(map, own.image, own.channels.first, 0, 0);
        own.row_stride = map->stride[2];
        own.column_stride = map->stride[3];
    } else {
        own.is_wanted = (unsigned char *)(own.pixels + pixel_count(job) * job->lanes);
        memset(own.is_wanted, 0, (size_t)(job->map.shape[2] * strips_in_row(job)));
    }
    return own;
}

RT_FN plane_group planes_to_sum(const planes_job *job, rt_i64 index, void *scratch)
{
    plane_group own = planes_of_task(job, index, scratch);
    if (is_summed_in_place(job))
        own.pixels = (rt_real *)job->map.view.data +
                     rt_offset(&job->map.view, own.image, own.channels.first, 0, 0);
    memset(own.pixels, 0, (size_t)(pixel_count(job) * job->lanes) * sizeof(rt_real));
    return own;
}

RT_FN rt_real *pixel_at(const plane_group *own, int row, int column)
{
    return own->pixels + row * own->row_stride + column * own->column_stride;
}

/* A strip of the task's channels in a tensor [items, channels, rows, columns]. */
typedef struct strip {
    rt_i64 first, channel_stride, column_stride;
    int channels, columns;
} strip;

RT_FN strip strip_at(const plane_group *own, const rt_tensor *tensor, int item, int row, int column)
{
    const rt_view *view = &tensor->view;
    return (strip){rt_offset(view, item, own->channels.first, row, column), view->stride[1],
                   view->stride[3], own->channels.count, rt_min(tensor->shape[3] - column, STRIP)};
}

/* to[column][row] = from[row][column], if that is quicker than a plain loop, which GCC leaves
 * scalar. The last blocks overlap the ones before. */
RT_FN int transposes(void *to, rt_i64 to_stride, const void *from, rt_i64 from_stride, int rows,
                     int columns)
{
#if defined(__SSE__) && RT_TYPE == RT_F32
    if (rows < 4 || columns < 4)
        return 0;
    for (int j = 0; j < columns; j += 4) {
        for (int i = 0; i < rows; i += 4) {
            const int row = rt_min(i, rows - 4), column = rt_min(j, columns - 4);
            __m128 block[4];
            for (int k = 0; k < 4; k++)
                block[k] = _mm_loadu_ps((const float *)from + (row + k) * from_stride + column);
            _MM_TRANSPOSE4_PS(block[0], block[1], block[2], block[3]);
            for (int k = 0; k < 4; k++)
                _mm_storeu_ps((float *)to + (column + k) * to_stride + row, block[k]);
        }
    }
    return 1;
#else
    (void)to, (void)to_stride, (void)from, (void)from_stride, (void)rows, (void)columns;
    return 0;
#endif
}

/* `lanes` is a constant here, and wherever it is a parameter. */
RT_FN void read_strip(const rt_tensor *tensor, strip at, rt_real *pixels, int lanes)
{
    const rt_scalar *from = (const rt_scalar *)tensor->view.data + at.first;
    if (at.channels < lanes)
        memset(pixels, 0, (size_t)(at.columns * lanes) * sizeof *pixels);
    if (at.column_stride == 1 &&
        transposes(pixels, lanes, from, at.channel_stride, at.channels, at.columns))
        return;
    for (int x = 0; x < at.columns; x++)
        for (int c = 0; c < rt_min(at.channels, lanes); c++)
            pixels[x * lanes + c] = rt_widen(from[c * at.channel_stride + x * at.column_stride]);
}

RT_FN void prefetch_strip(const rt_tensor *tensor, strip at)
{
    for (int c = 0; c < at.channels; c++)
        RT_PREFETCH((const rt_scalar *)tensor->view.data + at.first + c * at.channel_stride);
}

RT_FN void write_strip(const rt_tensor *tensor, strip at, const rt_real *pixels, int lanes)
{
    rt_scalar *to = (rt_scalar *)tensor->view.data + at.first;
    if (at.column_stride == 1 &&
        transposes(to, at.channel_stride, pixels, lanes, at.columns, at.channels))
        return;
    for (int x = 0; x < at.columns; x++)
        for (int c = 0; c < rt_min(at.channels, lanes); c++)
            to[c * at.channel_stride + x * at.column_stride] = rt_narrow(pixels[x * lanes + c]);
}

/* Only the strips that are wanted are copied, so that a few RoIs do not pay for a large map. */
RT_FN void want_pixels(const plane_group *own, int row, rt_range columns)
{
    for (int i = columns.first / STRIP; i * STRIP < columns.first + columns.count; i++)
        own->is_wanted[row * strips_in_row(own->job) + i] = 1;
}

RT_FN void load_wanted(const plane_group *own, int lanes)
{
    const rt_tensor *map = &own->job->map;
    const unsigned char *is_wanted = own->is_wanted;
    for (int row = 0; is_wanted && row < map->shape[2]; row++)
        for (int column = 0; column < map->shape[3]; column += STRIP)
            if (*is_wanted++)
                read_strip(map, strip_at(own, map, own->image, row, column),
                           pixel_at(own, row, column), lanes);
}

RT_FN void store_sums(const plane_group *own, int lanes)
{
    enum { LONG_STRIP = 16 * STRIP };
    const rt_tensor *map = &own->job->map;
    for (int row = 0; !is_summed_in_place(own->job) && row < map->shape[2]; row++) {
        for (int column = 0; column < map->shape[3]; column += LONG_STRIP) {
            strip at = strip_at(own, map, own->image, row, column);
            at.columns = rt_min(map->shape[3] - column, LONG_STRIP);
            write_strip(map, at, pixel_at(own, row, column), lanes);
        }
    }
}

/* Defines the task `name` from body(job, index, scratch, lanes), with each number of lanes. */
#define PLANES_TASK(name, job_type, body)     \
    RT_TASK(name, job_type)                   \
    {                                         \
        if (job->frame.lanes == 1)            \
            body(job, index, scratch, 1);     \
        else                                  \
            body(job, index, scratch, LANES); \
    }

#endif
