/* An operator's work on the host, as tasks on the threads that the caller lends.
 *
 * Tasks are cut by shape, never by the number of threads, and each owns what it writes. So results
 * repeat. A task neither allocates nor fails. */
#ifndef RT_HOST_CALL_H
#define RT_HOST_CALL_H

#include "ops/check.h"

/* `scratch` is 64-byte aligned, has any contents, and is the task's own while it runs. */
typedef void rt_task(const void *job, rt_i64 index, void *scratch);

/* Runs task(job, index, scratch) for each index below `count`. Returns 0 if memory ran out. */
int rt_host_for(const rt_check *check, rt_task *task, const void *job, rt_i64 count,
                size_t scratch_bytes);

/* Defines the rt_task `name` by the body that follows, which takes (const job_type *job, rt_i64
 * index, void *scratch). Where it may, the body and all that it calls are compiled again for AVX2:
 * the same operations in the same order, on longer vectors. Not on Windows, where GCC spills such
 * vectors to a stack that it has not aligned for them. */
#if defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32)
#define RT_FOR_AVX2 __attribute__((flatten, target("avx2,fma")))
#define RT_APART __attribute__((noinline)) /* from the tasks that call it */
#define rt_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#else
#define RT_FOR_AVX2
#define RT_APART
#define rt_has_avx2() 0
#endif

/* Before a short loop over independent lanes, which GCC would unroll and then leave scalar. */
#if defined(__GNUC__) && !defined(__clang__)
#define RT_AS_VECTOR _Pragma("GCC ivdep") _Pragma("GCC unroll 4")
#else
#define RT_AS_VECTOR
#endif

#define RT_TASK(name, job_type)                                                            \
    static inline void name##_body(const job_type *job, rt_i64 index, void *scratch);      \
    RT_FOR_AVX2 static void name##_with_avx2(const void *job, rt_i64 index, void *scratch) \
    {                                                                                      \
        name##_body(job, index, scratch);                                                  \
    }                                                                                      \
    static void name(const void *job, rt_i64 index, void *scratch)                         \
    {                                                                                      \
        if (rt_has_avx2())                                                                 \
            name##_with_avx2(job, index, scratch);                                         \
        else                                                                               \
            name##_body(job, index, scratch);                                              \
    }                                                                                      \
    static inline void name##_body(const job_type *job, rt_i64 index, void *scratch)

/* An operator's host version is compiled once for each type. It returns 0 if memory ran out. */
#define RT_HOST_VERSION(name, params_type) \
    int RT_TYPED(name)(const rt_check *check, const params_type *p)

/* These define the array `name` of its versions: for each element type, or float32 and float64. */
#define RT_HOST_VERSIONS(name, params_type)                         \
    typedef int name##_type(const rt_check *, const params_type *); \
    name##_type name##_f16, name##_bf16, name##_f32, name##_f64;    \
    static name##_type *const name[] = {name##_f16, name##_bf16, name##_f32, name##_f64}
#define RT_REAL_HOST_VERSIONS(name, params_type)                    \
    typedef int name##_type(const rt_check *, const params_type *); \
    name##_type name##_f32, name##_f64;                             \
    static name##_type *const name[] = {name##_f32, name##_f64}

static inline rtdet_status rt_host_status(int had_memory)
{
    return had_memory ? RTDET_OK : rt_out_of_memory();
}

#endif
