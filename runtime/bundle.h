/* Reads bundles. Opening one checks its records; an image is unpacked only when it is used. */
#ifndef RT_BUNDLE_H
#define RT_BUNDLE_H

#include "runtime/bundle_format.h"
#include "runtime/error.h"

typedef struct rtdet_bundle rt_bundle;

typedef struct rt_module {
    const rt_bundle *bundle;
    rt_module_record record;
    const rt_image_record *images;
    rt_mutex loading;           /* held while an image is chosen, so that threads compile once */
    struct rtdet_module *loads; /* one for each context; module.c owns them */
} rt_module;

struct rtdet_bundle {
    const char *frames;
    rt_module *modules; /* sorted by name */
    size_t module_count;
    rt_image_record *images;
    rt_buffer owned; /* the bytes, if they are the bundle's to free */
};

/* The bytes must outlive the bundle. */
rtdet_status rt_bundle_open(const void *bytes, size_t size, rt_bundle **opened);
void rt_bundle_free(rt_bundle *bundle);

rt_module *rt_bundle_find(const rt_bundle *bundle, const char *name);

/* Checks that each item of `list` is a group or a module of the bundle. */
rtdet_status rt_bundle_check_selection(const rt_bundle *bundle, const char *list);
/* Whether `list` names the module or its group. NULL selects all. */
bool rt_module_is_selected(const rt_module *module, const char *list);

/* Replaces `bytes`. False if the blob is damaged, or memory ran out. */
bool rt_bundle_unpack(const rt_bundle *bundle, rt_blob blob, rt_buffer *bytes);

bool rt_is_name(const char *text);

#endif
