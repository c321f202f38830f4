/* Steps that take the items with the highest keys from each of some lists, without sorting them.
 * Equal keys go by index, and the items come out in the order that they had.
 *
 * A list is cut into parts, with a block for each. A pass counts the keys by their next digit, and
 * then narrows the cut to the digit in which it falls. Passes skip the parts, and the lists, that
 * the cut has left. The file that includes this has a field `best` in its RT_PARAMS, and defines
 * the four functions below. */
#ifndef RT_BEST_ITEMS_STEPS_H
#define RT_BEST_ITEMS_STEPS_H

#include "kernels/base/steps.h"
#include "kernels/parts/best_items.h"

typedef struct list_place {
    rt_i64 number, image;
    int within; /* the image */
} list_place;

RT_FN rt_range items_of(const RT_PARAMS *p, list_place list);
/* 0 for an item that takes no part. */
RT_FN rt_u64 key_of(const RT_PARAMS *p, list_place list, int item);
/* The most to take. The whole block calls this. */
RT_FN int quota_of(const RT_PARAMS *p, list_place list);
RT_FN void take(const RT_PARAMS *p, list_place list, int slot, int item);

/* A thread loads this many items at once. */
#define KEYS_AT_ONCE 8

/* Rises with `value`, and is never 0. */
RT_FN rt_u64 ordered(rt_real value)
{
    const rt_u64 sign = 1ull << 63;
    const rt_u64 bits = RT_BY_REAL((rt_u64)rt_float_bits(value) << 32, rt_double_bits(value));
    return bits > sign ? ~bits + !~bits : bits | sign;
}

RT_FN list_place list_at(const RT_PARAMS *p, rt_i64 number)
{
    list_place list = {number, number, 0};
    list.within = rt_split(&list.image, p->best.lists_per_image);
    return list;
}

RT_FN rt_tally *tallies_of(const RT_PARAMS *p, rt_i64 list)
{
    return p->best.tallies + list * p->best.parts;
}

RT_FN int block_sum(int own)
{
    int sum;
    rt_block_before(own, &sum);
    return sum;
}

/* The items of a list that take part. The whole block calls this. */
RT_FN int total_of(const RT_PARAMS *p, rt_i64 list)
{
    int total = 0;
    RT_SHARE (part, p->best.parts)
        total += tallies_of(p, list)[part].total;
    return block_sum(total);
}

RT_FN rt_range items_of_part(const RT_PARAMS *p, list_place list, int part)
{
    const rt_range all = items_of(p, list);
    const int share = (int)rt_ceil_div(all.count, p->best.parts);
    const rt_range own = {all.first + part * share, rt_min(share, all.count - part * share)};
    return own;
}

RT_FN void load_keys(const RT_PARAMS *p, list_place list, rt_range items, int first, int step,
                     rt_u64 *keys)
{
    RT_UNROLL
    for (int i = 0; i < KEYS_AT_ONCE; i++)
        keys[i] = key_of(p, list, items.first + rt_min(first + i * step, items.count - 1));
    RT_UNROLL
    for (int i = 0; i < KEYS_AT_ONCE; i++)
        keys[i] = first + i * step < items.count ? keys[i] : 0;
}

RT_BLOCK_STEP(count_digits)
{
    rt_tally *tally = p->best.tallies + item;
    const int part = rt_split(&item, p->best.parts), is_first = p->best.pass == 0;
    if (!is_first && (p->best.cuts[item].is_final || tally->level == 0))
        return;
    const list_place list = list_at(p, item);
    const rt_range items = items_of_part(p, list, part);
    const rt_u64 prefix = is_first ? 0 : p->best.cuts[item].prefix;
    const int shift = 64 - RT_DIGIT_BITS * (p->best.pass + 1);
    RT_SHARED int counts[RT_DIGITS];
    RT_SHARE (digit, RT_DIGITS)
        counts[digit] = 0;
    rt_block_wait();
    int total = 0;
    for (int first = rt_member(); first < items.count; first += KEYS_AT_ONCE * RT_MEMBERS) {
        rt_u64 keys[KEYS_AT_ONCE];
        load_keys(p, list, items, first, RT_MEMBERS, keys);
        RT_UNROLL
        for (int i = 0; i < KEYS_AT_ONCE; i++) {
            if (keys[i] && keys[i] >> shift >> RT_DIGIT_BITS == prefix) {
                rt_count_one(&counts[(keys[i] >> shift) % RT_DIGITS]);
                total++;
            }
        }
    }
    total = block_sum(total);
    RT_SHARE (digit, RT_DIGITS)
        tally->by_digit[digit] = counts[digit];
    if (is_first && rt_member() == 0) {
        tally->total = tally->level = total;
        tally->above = 0;
    }
}

/* Finds the digit in which the cut falls. */
RT_FN rt_cut narrowed(rt_cut cut, const int *counts)
{
    int digit = RT_DIGITS - 1;
    for (; digit > 0 && cut.wanted > counts[digit]; digit--)
        cut.wanted -= counts[digit];
    cut.prefix = cut.prefix << RT_DIGIT_BITS | (rt_u64)digit;
    cut.bits += RT_DIGIT_BITS;
    cut.is_final = cut.wanted == counts[digit] || cut.wanted == 0;
    return cut;
}

RT_BLOCK_STEP(narrow)
{
    rt_cut cut = {0, 0, 0, 0, 0};
    if (p->best.pass == 0)
        cut.taken = cut.wanted = rt_min(quota_of(p, list_at(p, item)), total_of(p, item));
    else
        cut = p->best.cuts[item];
    if (cut.is_final)
        return;
    rt_tally *tallies = tallies_of(p, item);
    RT_SHARED int counts[RT_DIGITS];
    RT_SHARE (digit, RT_DIGITS) {
        /* A part that has been skipped has older counts. */
        int count = 0;
        RT_UNROLL_BY(16)
        for (int part = 0; part < p->best.parts; part++)
            count += tallies[part].by_digit[digit] * (tallies[part].level > 0);
        counts[digit] = count;
    }
    rt_block_wait();
    cut = narrowed(cut, counts);
    const int found = (int)(cut.prefix % RT_DIGITS);
    RT_SHARE (part, p->best.parts) {
        rt_tally *tally = &tallies[part];
        if (tally->level == 0)
            continue;
        int above = 0;
        RT_UNROLL_BY(16)
        for (int digit = found + 1; digit < RT_DIGITS; digit++)
            above += tally->by_digit[digit];
        tally->above += above;
        tally->level = tally->by_digit[found];
    }
    if (rt_member() == 0)
        p->best.cuts[item] = cut;
}

RT_BLOCK_STEP(take_best)
{
    const rt_tally *tally = p->best.tallies + item;
    const int part = rt_split(&item, p->best.parts);
    if (tally->above == 0 && tally->level == 0)
        return;
    const rt_cut cut = p->best.cuts[item];
    int above = 0, level = 0; /* so far */
    RT_SHARE (earlier, part) {
        above += tallies_of(p, item)[earlier].above;
        level += tallies_of(p, item)[earlier].level;
    }
    above = block_sum(above);
    level = block_sum(level);
    const int end = above + tally->above + rt_min(level + tally->level, cut.wanted);
    const list_place list = list_at(p, item);
    const rt_range items = items_of_part(p, list, part);
    for (int tile = 0; tile < items.count && above + rt_min(level, cut.wanted) < end;
         tile += KEYS_AT_ONCE * RT_MEMBERS) {
        const int first = tile + rt_member() * KEYS_AT_ONCE;
        rt_u64 keys[KEYS_AT_ONCE];
        load_keys(p, list, items, first, 1, keys);
        /* One sum counts both kinds. */
        enum { ABOVE = 1, LEVEL = 1 << 16 };
        int kinds[KEYS_AT_ONCE], own = 0, of_tile;
        RT_UNROLL
        for (int i = 0; i < KEYS_AT_ONCE; i++) {
            const rt_u64 prefix = keys[i] >> (64 - cut.bits);
            kinds[i] = prefix > cut.prefix ? ABOVE : keys[i] && prefix == cut.prefix ? LEVEL : 0;
            own += kinds[i];
        }
        int before = rt_block_before(own, &of_tile);
        RT_UNROLL
        for (int i = 0; i < KEYS_AT_ONCE; i++) {
            const int rank = level + before / LEVEL;
            if (kinds[i] == ABOVE || (kinds[i] == LEVEL && rank < cut.wanted))
                take(p, list, above + before % LEVEL + rt_min(rank, cut.wanted),
                     items.first + first + i);
            before += kinds[i];
        }
        above += of_tile % LEVEL;
        level += of_tile / LEVEL;
    }
}

#endif
