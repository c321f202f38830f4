/* Finds the machine's NVRTC libraries, best first. Each is over 50 MB, so they are opened one by
 * one, only as far as somebody asks. */
#ifndef RT_NVRTC_SEARCH_H
#define RT_NVRTC_SEARCH_H

#include "runtime/nvrtc.h"

enum { RT_MAX_NVRTCS = 8 };

/* Starts as {0}. */
typedef struct rt_nvrtc_search {
    rt_nvrtc found[RT_MAX_NVRTCS];
    int found_count;
    rt_buffer problems; /* a line for each library that is there, or was named, but is unusable */
    rt_buffer places;   /* NUL-ended: a letter that says how to look, and a name */
    size_t next_place;
    bool has_places;
} rt_nvrtc_search;

/* NULL past the last one. */
const rt_nvrtc *rt_nvrtc_at(rt_nvrtc_search *search, int index);
void rt_nvrtc_search_free(rt_nvrtc_search *search);

#endif
