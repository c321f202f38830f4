/* Connected components. A thread packs 32 pixels of a row into a word, and then works on the word's
 * runs of ones. Each run is a node of a forest, known by its first pixel. A later root always goes
 * under an earlier one, so the labels do not depend on the order of the threads. */
#include "kernels/generated/connected_components.h"

#include "kernels/base/atomics.h"
#include "kernels/base/steps.h"

enum { BITS = 32 };

typedef struct word {
    rt_u32 *bits;
    rt_atomic *parents, *sizes; /* of its image */
    rt_i64 image;
    int y, x, pixel; /* of its lowest bit */
} word;

RT_FN int words_of_row(const connected_components_call *p)
{
    return (p->w - 1) / BITS + 1;
}

RT_FN word word_at(const connected_components_call *p, rt_i64 item)
{
    word own;
    own.bits = (rt_u32 *)p->words + item;
    own.x = rt_split(&item, words_of_row(p)) * BITS;
    own.y = rt_split(&item, p->h);
    own.image = item;
    own.pixel = own.y * p->w + own.x;
    own.parents = (rt_atomic *)p->parents + item * p->h * p->w;
    own.sizes = (rt_atomic *)p->sizes + item * p->h * p->w;
    return own;
}

RT_FN int highest_bit(rt_u32 bits)
{
#ifdef __cplusplus
    return BITS - 1 - __clz((int)bits);
#else
    return (int)(rt_double_bits(bits) >> 52) - 1023;
#endif
}

/* Takes the lowest run out of *bits. */
RT_FN rt_u32 take_run(rt_u32 *bits)
{
    const rt_u32 run = *bits & ~(*bits + (*bits & (0 - *bits)));
    *bits ^= run;
    return run;
}

/* Of the run that has the bit `place`. */
RT_FN int start_of(rt_u32 bits, int place)
{
    const rt_u32 gaps = ~bits & ((1u << (place & (BITS - 1))) - 1);
    return gaps ? highest_bit(gaps) + 1 : 0;
}

RT_FN int start_of_run(rt_u32 run)
{
    return highest_bit(run & (0 - run));
}

/* Halves the path on its way. A node that is no root stays none, and any ancestor may be its
 * parent: so these stores need no order. */
RT_FN int root_of(rt_atomic *parents, int node)
{
    for (int parent = rt_peek(parents + node); parent != node; parent = rt_peek(parents + node)) {
        const int next = rt_peek(parents + parent);
        if (next != parent)
            rt_poke(parents + node, next);
        node = next;
    }
    return node;
}

RT_FN void unite(rt_atomic *parents, int a, int b)
{
    do {
        a = root_of(parents, a);
        b = root_of(parents, b);
    } while (a != b && !rt_replace(parents + rt_max(a, b), rt_max(a, b), rt_min(a, b)));
}

RT_ITEM_STEP(pack)
{
    const word own = word_at(p, item);
    const rt_view *masks = &p->masks.view;
    const rt_i64 first = rt_offset(masks, own.image, own.y, own.x, 0);
    const int count = rt_min(p->w - own.x, BITS), is_bytes = rt_type_size(masks->type) == 1;
    rt_u32 bits = 0;
    RT_UNROLL_BY(8)
    for (int i = 0; is_bytes && i < count; i++)
        bits |= (rt_u32)(((const char *)masks->data)[first + i * masks->stride[2]] != 0) << i;
    RT_NO_UNROLL
    for (int i = 0; !is_bytes && i < count; i++)
        bits |= (rt_u32)(rt_load_number(masks, first + i * masks->stride[2]) != 0) << i;
    *own.bits = bits;
    while (bits) {
        const int node = own.pixel + start_of_run(take_run(&bits));
        rt_poke(own.parents + node, node);
        rt_poke(own.sizes + node, 0);
    }
}

/* Unites `node` with the runs that have any of the bits `reach`, in a word that starts at `pixel`.
 */
RT_FN void unite_with(rt_atomic *parents, int node, rt_u32 reach, rt_u32 bits, int pixel)
{
    for (reach &= bits; reach;)
        unite(parents, node, pixel + start_of(bits, start_of_run(take_run(&reach))));
}

RT_ITEM_STEP(join)
{
    const word own = word_at(p, item);
    const int up = -words_of_row(p), above = own.pixel - p->w;
    const int has_corners = own.y > 0 && p->diagonal;
    const rt_u32 last = 1u << (BITS - 1);
    for (rt_u32 rest = *own.bits; rest;) {
        const rt_u32 run = take_run(&rest), reach = p->diagonal ? run | run << 1 | run >> 1 : run;
        const int node = own.pixel + start_of_run(run), meets_left = run & 1 && own.x > 0;
        if (own.y > 0)
            unite_with(own.parents, node, reach, own.bits[up], above);
        if (meets_left)
            unite_with(own.parents, node, last, own.bits[-1], own.pixel - BITS);
        if (meets_left && has_corners)
            unite_with(own.parents, node, last, own.bits[up - 1], above - BITS);
        if (run & last && p->w - own.x > BITS && has_corners)
            unite_with(own.parents, node, 1, own.bits[up + 1], above + BITS);
    }
}

RT_ITEM_STEP(measure)
{
    const word own = word_at(p, item);
    for (rt_u32 rest = *own.bits; rest;) {
        const rt_u32 run = take_run(&rest);
        const int start = start_of_run(run), root = root_of(own.parents, own.pixel + start);
        rt_increase(own.sizes + root, highest_bit(run) + 1 - start);
    }
}

RT_ITEM_STEP(paint)
{
    const int x = rt_split(&item, p->w), place = x % BITS;
    const word own = word_at(p, item * words_of_row(p) + x / BITS);
    const int root =
        *own.bits >> place & 1 ? root_of(own.parents, own.pixel + start_of(*own.bits, place)) : -1;
    ((int *)p->labels.view.data)[rt_offset(&p->labels.view, own.image, own.y, x, 0)] = root + 1;
    ((int *)p->areas.view.data)[rt_offset(&p->areas.view, own.image, own.y, x, 0)] =
        root < 0 ? 0 : rt_peek(own.sizes + root);
}
