/* Types that host code and kernels share. NVRTC has no standard headers, so neither has this. */
#ifndef RT_TYPES_H
#define RT_TYPES_H

typedef unsigned short rt_u16;
typedef unsigned int rt_u32;
typedef long long rt_i64;
typedef unsigned long long rt_u64;

/* Macros, because a file that is compiled once for each element type tests RT_TYPE in #if. */
#define RT_F16 0
#define RT_BF16 1
#define RT_F32 2
#define RT_F64 3
#define RT_I32 4
#define RT_I64 5
/* These are for boxes and labels alone. */
#define RT_I8 6
#define RT_I16 7
#define RT_U8 8
#define RT_U16 9
#define RT_U32 10
#define RT_U64 11
#define RT_BOOL 12

#define RT_MAX_DIMS 5
#define RT_WARP 32

/* A checked tensor. Strides count elements. */
typedef struct rt_view {
    void *data; /* NULL for an absent tensor */
    rt_i64 stride[RT_MAX_DIMS];
    int type;
} rt_view;

typedef struct rt_tensor {
    rt_view view;
    int shape[RT_MAX_DIMS];
} rt_tensor;

/* A tensor that has met its declaration. An absent one is all zeros. */
typedef struct rt_operand {
    rt_view view;
    int shape[RT_MAX_DIMS + 1];
    int ndim, is_given;
    rt_i64 elements;
    rt_i64 last_stride; /* a view has no room for a sixth dimension */
} rt_operand;

/* Indexes pairs that hold something for each axis of a map. */
enum { RT_Y, RT_X };

typedef struct rt_range {
    int first, count;
} rt_range;

#ifdef __CUDACC_RTC__
#define RT_FN static __device__ __forceinline__
#define RT_UNROLL _Pragma("unroll")
#define RT_NO_UNROLL _Pragma("unroll 1")
#define RT_PRAGMA(text) _Pragma(#text)
#define RT_UNROLL_BY(count) RT_PRAGMA(unroll count)
#else
#define RT_FN static inline
#define RT_UNROLL
#define RT_NO_UNROLL
#define RT_UNROLL_BY(count)
#endif

RT_FN unsigned rt_type_size(int type)
{
    const rt_u64 sizes = 0x1842121848422; /* a digit for each type, from the right */
    return (unsigned)(sizes >> 4 * type & 15);
}

RT_FN int rt_is_float_type(int type)
{
    return type <= RT_F64;
}

/* A float would round an integer that is far from the origin. */
RT_FN int rt_boxes_need_double(int type)
{
    return type >= RT_F64;
}

RT_FN int rt_min(int a, int b)
{
    return a < b ? a : b;
}

RT_FN int rt_max(int a, int b)
{
    return a > b ? a : b;
}

RT_FN rt_i64 rt_ceil_div(rt_i64 a, rt_i64 b)
{
    return (a + b - 1) / b;
}

RT_FN rt_i64 rt_round_up(rt_i64 a, rt_i64 b)
{
    return rt_ceil_div(a, b) * b;
}

/* Of an element of a tensor [items, channels, rows, columns]. */
RT_FN rt_i64 rt_offset(const rt_view *view, rt_i64 item, int channel, int row, int column)
{
    return item * view->stride[0] + channel * view->stride[1] + row * view->stride[2] +
           column * view->stride[3];
}

#endif
