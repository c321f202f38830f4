/* Integers that the items of a step change at the same time, on the GPU and the host. */
#ifndef RT_ATOMICS_H
#define RT_ATOMICS_H

#include "kernels/base/types.h"

/* rt_replace stores `value` if `expected` is there, and returns whether it was. */
#ifdef __cplusplus
typedef int rt_atomic;
#define rt_peek(at) (*(const volatile int *)(at))
#define rt_poke(at, value) (*(volatile int *)(at) = (value))
#define rt_increase atomicAdd

RT_FN int rt_replace(rt_atomic *at, int expected, int value)
{
    return atomicCAS(at, expected, value) == expected;
}

#elif defined(_WIN32) /* MSVC lacks C11's atomics */
#include <intrin.h>

/* Not the intrinsics' long, since other steps read the same memory as ints. */
typedef int rt_atomic;
#define rt_peek(at) (*(const volatile int *)(at))
#define rt_poke(at, value) (*(volatile int *)(at) = (value))

RT_FN int rt_increase(rt_atomic *at, int amount)
{
    return _InterlockedExchangeAdd((volatile long *)at, amount);
}

RT_FN int rt_replace(rt_atomic *at, int expected, int value)
{
    return _InterlockedCompareExchange((volatile long *)at, value, expected) == expected;
}

#else
#include <stdatomic.h>

typedef atomic_int rt_atomic;
#define rt_peek(at) atomic_load_explicit(at, memory_order_relaxed)
#define rt_poke(at, value) atomic_store_explicit(at, value, memory_order_relaxed)
#define rt_increase(at, amount) atomic_fetch_add_explicit(at, amount, memory_order_relaxed)

RT_FN int rt_replace(rt_atomic *at, int expected, int value)
{
    return atomic_compare_exchange_strong(at, &expected, value);
}
#endif

#endif
