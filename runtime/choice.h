/* Chooses a module's image for the current context: the first candidate that the driver accepts.
 *
 * Embedded cubins come first. Then, for each tier from the highest down: the cache, NVRTC, and
 * embedded PTX. Candidates that look too new for the driver get a second round. */
#ifndef RT_CHOICE_H
#define RT_CHOICE_H

#include "runtime/bundle.h"
#include "runtime/cache.h"
#include "runtime/nvrtc.h"
#include "runtime/settings.h"

typedef struct rt_request {
    const rt_module *module;
    int sm;
    rt_settings settings;
    const rt_cache *cache;
    bool read_only; /* leave the cache as it is */
} rt_request;

/* Starts as {0}. */
typedef struct rt_choice {
    bool found;
    rt_cu_module handle;
    rt_step step;
    rt_tier tier;
    int oldest_driver;
    rt_buffer description;
    rt_buffer passed_over;  /* a line for each candidate: "  what: why\n" */
    rt_buffer why_unstored; /* set if a compiled cubin did not reach the cache */
} rt_choice;

rtdet_status rt_choose(const rt_request *request, rt_choice *choice);
void rt_choice_free(rt_choice *choice);

bool rt_tier_is_allowed(const rt_request *request, rt_tier tier);
/* NULL if some tier admits the GPU; else the words after "needs a GPU of" the first tier's. */
const char *rt_unmet_need(const rt_request *request);

/* The embedded cubins that fit the GPU, best first. `fitting` has room for all of a module's. */
size_t rt_fitting_cubins(const rt_request *request, const rt_image_record **fitting);

/* Adds a line to passed_over. Of `why`, which may be a compiler's log, it keeps the start. */
void rt_pass_over(rt_choice *choice, const char *what, const char *why);

/* Each appends a candidate's name, as logs and errors give it. */
void rt_describe_embedded(rt_buffer *text, const rt_image_record *image);
void rt_describe_entry(rt_buffer *text, const rt_entry *entry);
void rt_describe_compile(rt_buffer *text, const rt_nvrtc *nvrtc, rt_image_kind kind, int sm,
                         rt_tier tier);

#endif
