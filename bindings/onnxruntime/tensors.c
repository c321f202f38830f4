/* ONNX Runtime's tensors as rtdet's. */
#include "node.h"

static rtdet_dtype dtype_of(int type)
{
    static const rtdet_dtype known[] = {
        [ORT_BOOL] = {RTDET_BOOL, 8, 1},   [ORT_I8] = {RTDET_INT, 8, 1},
        [ORT_I16] = {RTDET_INT, 16, 1},    [ORT_I32] = {RTDET_INT, 32, 1},
        [ORT_I64] = {RTDET_INT, 64, 1},    [ORT_U8] = {RTDET_UINT, 8, 1},
        [ORT_U16] = {RTDET_UINT, 16, 1},   [ORT_U32] = {RTDET_UINT, 32, 1},
        [ORT_U64] = {RTDET_UINT, 64, 1},   [ORT_F16] = {RTDET_FLOAT, 16, 1},
        [ORT_F32] = {RTDET_FLOAT, 32, 1},  [ORT_F64] = {RTDET_FLOAT, 64, 1},
        [ORT_BF16] = {RTDET_BFLOAT, 16, 1}};
    return known[type >= 0 && type <= ORT_BF16 ? type : 0];
}

bool hold_tensor(node_outcome *outcome, const ort_value *value, held_tensor *held)
{
    ort_shape *shape = NULL;
    size_t rank = 0;
    int type = ORT_ANY_TYPE;
    if (!ort_succeeded(outcome, ort.shape_of(value, &shape)))
        return false;
    ort_succeeded(outcome, ort.type_of(shape, &type));
    ort_succeeded(outcome, ort.rank_of(shape, &rank));
    if (rank > MAX_RANK)
        refuse(outcome, "a tensor has %zu dimensions, but must have at most %d", rank, MAX_RANK);
    else
        ort_succeeded(outcome, ort.sizes_of(shape, held->shape, rank));
    ort.release_shape(shape);

    held->value = (ort_value *)value;
    held->tensor = (rtdet_tensor){.device = {RTDET_DEVICE_HOST, 0},
                                  .ndim = (int32_t)rank,
                                  .dtype = dtype_of(type),
                                  .shape = held->shape};
    if (held->tensor.dtype.bits == 0)
        refuse(outcome, "a tensor has ONNX's element type %d, which no operator takes", type);
    return !outcome->status && ort_succeeded(outcome, ort.data_of(held->value, &held->tensor.data));
}

int64_t element_count(const rtdet_tensor *tensor)
{
    /* Unsigned, since sizes beside a 0 may be of any magnitude. */
    uint64_t count = 1;
    for (int dim = 0; dim < tensor->ndim; dim++)
        count *= (uint64_t)tensor->shape[dim];
    return (int64_t)count;
}
