/* Fills the disk cache ahead of time: what `rtdet-cache warm` does. */
#ifndef RTDET_CACHE_H
#define RTDET_CACHE_H

#include "rtdet/bundle.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What became of one module on one GPU or target. The strings last until the callback returns. */
typedef struct rtdet_warm_report {
    size_t struct_size;
    const char *module;
    const char *source;      /* "cubin", "cache", "nvrtc" or "ptx"; NULL if nothing was found */
    const char *description; /* the kernel image in words, or the error */
    const char *passed_over; /* the other candidates and why, one a line */
    rtdet_status status;
    int32_t device_id;     /* -1 for a target from `archs` */
    int32_t arch;          /* 86 for sm_86 */
    int32_t tier;          /* by its least GPU; 50 is the floor */
    int32_t oldest_driver; /* that loads it, as a CUDA version: 12000 for 12.0 */
    int32_t done, total;   /* reports so far, this one included, and in all */
} rtdet_warm_report;

enum {
    RTDET_WARM_FORCE = 1,  /* compile even where a cubin is embedded */
    RTDET_WARM_CHECK = 2,  /* compile and write nothing; fail where first use would compile */
    RTDET_WARM_DRY_RUN = 4 /* choose just as first use would, but write nothing */
};

typedef struct rtdet_warm_options {
    size_t struct_size;
    const rtdet_bundle *bundle; /* NULL: rtdet's own operators */
    const char *cache_dir;      /* NULL: the usual one */
    const char *operators; /* operators, groups or modules, such as "nms,roi_align"; NULL: all */
    const char *archs;     /* such as "sm_86,9.0"; NULL: the GPUs present */
    int32_t driver;        /* with archs: the oldest driver to serve, as a CUDA version; or 0 */
    uint32_t flags;        /* RTDET_WARM_* */
    /* May be NULL. Called from several threads, but by one at a time. */
    void (*report)(const rtdet_warm_report *report, void *user_data);
    void *user_data;
} rtdet_warm_options;

/* Sees to it that no module needs compiling at first use. For the GPUs present it loads each
 * module as proof. With `archs` it needs NVRTC, but no GPU or driver.
 * It goes on past a module that fails, or that it cannot store, and returns the first failure. */
RTDET_API rtdet_status rtdet_warm(const rtdet_warm_options *options);

#ifdef __cplusplus
}
#endif
#endif
