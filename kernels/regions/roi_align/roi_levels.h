/* Deals RoIs to the levels of a pyramid, for GPU and host. Each level gets a list of all the RoIs,
 * in which those of other levels have the image index ROI_ELSEWHERE. */
#ifndef ROI_LEVELS_H
#define ROI_LEVELS_H

#include "kernels/regions/roi_align/roi_align_params.h"
#include "kernels/regions/roi_axis.h"

/* In double, so that every logarithm rounds to the same float. */
RT_FN rt_real roi_log2(rt_real value)
{
    return (rt_real)log2((double)value);
}

/* Each code base's formula, in its own order of operations. NaN gives the first level. */
RT_FN int roi_level_of(const roi_level_params *p, rt_real width, rt_real height)
{
    const rt_real area = rt_mul(width + (rt_real)p->offset, height + (rt_real)p->offset);
    const rt_real ratio = RT_BY_REAL(sqrtf, sqrt)(area) / (rt_real)p->canonical_size;
    const rt_real level =
        rt_floor((rt_real)p->canonical_level + roi_log2(ratio + (rt_real)p->inner_margin) +
                 (rt_real)p->outer_margin) -
        (rt_real)p->first_level;
    return level > 0 ? (int)rt_lesser(level, (rt_real)(p->levels - 1)) : 0;
}

RT_FN void roi_deal(const roi_level_params *p, int roi)
{
    rt_real fields[5];
    rt_load_numbers(&p->rois, roi * p->rois.stride[0], p->rois.stride[1], 5, fields);
    const int own = roi_level_of(p, fields[3] - fields[1], fields[4] - fields[2]);
    RT_UNROLL
    for (int start = 1; start <= 2 && p->roi_scale != 1; start++) {
        const rt_real centre = (fields[start] + fields[start + 2]) / 2;
        const rt_real size = rt_mul(fields[start + 2] - fields[start], (rt_real)p->roi_scale);
        fields[start] = centre - size / 2;
        fields[start + 2] = centre + size / 2;
    }
    for (int level = 0; level < p->levels; level++) {
        rt_real *dealt = (rt_real *)p->dealt + ((rt_i64)level * p->roi_count + roi) * 5;
        /* A bad index stays one, and so gets its zeros. */
        dealt[0] = level != own ? ROI_ELSEWHERE : fields[0] > -1 ? fields[0] : -1;
        RT_UNROLL
        for (int field = 1; field < 5; field++)
            dealt[field] = fields[field];
    }
}

#endif
