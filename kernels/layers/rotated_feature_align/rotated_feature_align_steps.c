/* Rotated feature align. A thread gathers a run of channels for one pixel, in both directions.
 * Backward, the samples are first listed by their upper left pixels, once for all the channels. */
#include "kernels/generated/rotated_feature_align.h"

#include "kernels/base/atomics.h"
#include "kernels/base/steps.h"
#include "kernels/parts/channel_runs.h"
#include "kernels/parts/sampler.h"

typedef struct sample {
    int is_on_map;
    rt_taps down, across;
} sample;

RT_FN int samples_of_box(const rotated_feature_align_call *p)
{
    return p->corners ? 5 : 1;
}

/* The centre is sample 0. */
RT_FN sample sample_of(const rotated_feature_align_call *p, rt_i64 image, int y, int x, int nth)
{
    const rt_view *boxes = &p->boxes.view;
    const rt_real scale = (rt_real)p->spatial_scale;
    rt_real at[2], shape[3];
    rt_load_numbers(boxes, rt_offset(boxes, image, y, x, 0), boxes->stride[3], 2, at);
    at[RT_Y] = rt_mul(at[RT_Y], scale);
    at[RT_X] = rt_mul(at[RT_X], scale);
    if (nth > 0) {
        rt_load_numbers(boxes, rt_offset(boxes, image, y, x, 2), boxes->stride[3], 3, shape);
        const rt_real along = shape[0] * (nth == 1 || nth == 4 ? scale : -scale) / 2,
                      across = shape[1] * (nth < 3 ? scale : -scale) / 2;
        const rt_real cosine = RT_BY_REAL(cosf, cos)(shape[2]),
                      sine = RT_BY_REAL(sinf, sin)(shape[2]);
        at[RT_Y] += rt_mul(along, sine) + rt_mul(across, cosine);
        at[RT_X] += rt_mul(along, cosine) - rt_mul(across, sine);
    }
    const int is_on_map = rt_is_on_map(at[RT_Y], p->h) && rt_is_on_map(at[RT_X], p->w);
    const sample own = {is_on_map, rt_clamped_taps(is_on_map ? at[RT_Y] : 0, p->h),
                        rt_clamped_taps(is_on_map ? at[RT_X] : 0, p->w)};
    return own;
}

RT_ITEM_STEP(add_samples)
{
    const int x = rt_split(&item, p->w), y = rt_split(&item, p->h);
    const rt_range run = rt_run_at(rt_split(&item, rt_runs_of(p->c)), p->c);
    rt_real sums[RT_RUN];
    rt_load_run(&p->input.view, item, run, y, x, sums);
    RT_NO_UNROLL
    for (int nth = 0; nth < samples_of_box(p); nth++) {
        const sample own = sample_of(p, item, y, x, nth);
        const rt_taps down = own.down, across = own.across;
        RT_UNROLL
        for (int corner = 0; corner < 4 && own.is_on_map; corner++)
            rt_add_run(&p->input.view, item, run, corner / 2 ? down.high : down.low,
                       corner % 2 ? across.high : across.low,
                       (corner / 2 ? down.high_weight : down.low_weight) *
                           (corner % 2 ? across.high_weight : across.low_weight),
                       sums);
    }
    rt_store_run(&p->output.view, item, run, y, x, sums);
}

typedef struct entry {
    int y, x; /* of the pixel that takes the sample */
    rt_real down, right;
} entry;

typedef struct listed_sample {
    entry is;
    rt_i64 list; /* -1 if it is off the map */
    int number;  /* within its image */
    rt_i64 first_of_image;
} listed_sample;

RT_FN rt_i64 list_at(const rotated_feature_align_call *p, rt_i64 image, int y, int x)
{
    return (image * p->h + y) * p->w + x;
}

RT_FN listed_sample listed(const rotated_feature_align_call *p, rt_i64 item)
{
    rt_i64 image = item;
    const int nth = rt_split(&image, samples_of_box(p));
    const int x = rt_split(&image, p->w), y = rt_split(&image, p->h);
    const sample own = sample_of(p, image, y, x, nth);
    const int number = (y * p->w + x) * samples_of_box(p) + nth;
    const listed_sample found = {{y, x, own.down.high_weight, own.across.high_weight},
                                 own.is_on_map ? list_at(p, image, own.down.low, own.across.low)
                                               : -1,
                                 number,
                                 item - number};
    return found;
}

RT_ITEM_STEP(clear_lists)
{
    rt_poke((rt_atomic *)p->counts + item, 0);
    if (rt_split(&item, p->h * p->w) == 0)
        rt_poke((rt_atomic *)p->totals + item, 0);
}

RT_ITEM_STEP(count_samples)
{
    const listed_sample own = listed(p, item);
    if (own.list >= 0)
        ((int *)p->ranks)[item] = rt_increase((rt_atomic *)p->counts + own.list, 1);
}

RT_ITEM_STEP(place_lists)
{
    rt_range *list = (rt_range *)p->lists + item; /* among its image's entries */
    const int count = rt_peek((rt_atomic *)p->counts + item);
    rt_split(&item, p->h * p->w);
    list->first = count > 0 ? rt_increase((rt_atomic *)p->totals + item, count) : 0;
    list->count = count;
}

RT_ITEM_STEP(fill_lists)
{
    const listed_sample own = listed(p, item);
    if (own.list < 0)
        return;
    const int place = ((const rt_range *)p->lists)[own.list].first + ((const int *)p->ranks)[item];
    ((int *)p->unsorted)[own.first_of_image + place] = own.number;
}

RT_ITEM_STEP(sort_lists)
{
    const listed_sample own = listed(p, item);
    if (own.list < 0)
        return;
    const rt_range list = ((const rt_range *)p->lists)[own.list];
    const rt_i64 first = own.first_of_image + list.first;
    int before = 0;
    RT_UNROLL_BY(4)
    for (int i = 0; i < list.count; i++)
        before += ((const int *)p->unsorted)[first + i] < own.number;
    ((entry *)p->entries)[first + before] = own.is;
}

RT_ITEM_STEP(pull_input)
{
    const int x = rt_split(&item, p->w), y = rt_split(&item, p->h);
    const rt_range run = rt_run_at(rt_split(&item, rt_runs_of(p->c)), p->c);
    const entry *entries = (const entry *)p->entries + item * p->h * p->w * samples_of_box(p);
    rt_real sums[RT_RUN];
    rt_load_run(&p->grad_output.view, item, run, y, x, sums);
    RT_NO_UNROLL
    for (int corner = 0; corner < 4; corner++) {
        const int is_lower = corner / 2, is_right = corner % 2;
        if (y < is_lower || x < is_right)
            continue;
        const rt_range list =
            ((const rt_range *)p->lists)[list_at(p, item, y - is_lower, x - is_right)];
        RT_NO_UNROLL
        for (int at = list.first; at < list.first + list.count; at++) {
            const entry own = entries[at];
            rt_add_run(&p->grad_output.view, item, run, own.y, own.x,
                       (is_lower ? own.down : 1 - own.down) *
                           (is_right ? own.right : 1 - own.right),
                       sums);
        }
    }
    rt_store_run(&p->grad_input.view, item, run, y, x, sums);
}
