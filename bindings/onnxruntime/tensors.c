/* ONNX Runtime's tensors as rtdet's. */
#include "node.h"

static rtdet_dtype dtype_of(node_outcome *outcome, int type)
{
    static const rtdet_dtype known[] = {
        [ORT_BOOL] = {RTDET_BOOL, 8, 1},   [ORT_I8] = {RTDET_INT, 8, 1},
        [ORT_I16] = {RTDET_INT, 16, 1},    [ORT_I32] = {RTDET_INT, 32, 1},
        [ORT_I64] = {RTDET_INT, 64, 1},    [ORT_U8] = {RTDET_UINT, 8, 1},
        [ORT_U16] = {RTDET_UINT, 16, 1},   [ORT_U32] = {RTDET_UINT, 32, 1},
        [ORT_U64] = {RTDET_UINT, 64, 1},   [ORT_F16] = {RTDET_FLOAT, 16, 1},
        [ORT_F32] = {RTDET_FLOAT, 32, 1},  [ORT_F64] = {RTDET_FLOAT, 64, 1},
        [ORT_BF16] = {RTDET_BFLOAT, 16, 1}};
    const rtdet_dtype dtype = known[type >= 0 && type <= ORT_BF16 ? type : 0];
    if (dtype.bits == 0)
        refuse(outcome, "a tensor has ONNX's element type %d, which no operator takes", type);
    return dtype;
}

static void expect_declared(node_reading *reading,
                            ort_status *(*ask_count)(const ort_info *, size_t *),
                            ort_status *(*ask_type)(const ort_info *, size_t, ort_type **))
{
    node_outcome *outcome = &reading->outcome;
    size_t count = 0;
    ort_succeeded(outcome, ask_count(reading->info, &count));
    for (size_t at = 0; at < count; at++) {
        ort_type *declared = NULL;
        const ort_shape *shape = NULL;
        int type = ORT_ANY_TYPE;
        if (!is_found(ask_type(reading->info, at, &declared)))
            continue; /* it is absent */
        if (ort_succeeded(outcome, ort.shape_in(declared, &shape)) && shape)
            ort_succeeded(outcome, ort.type_of(shape, &type));
        dtype_of(outcome, type);
        ort.release_type(declared);
    }
}

void expect_known_types(node_reading *reading)
{
    expect_declared(reading, ort.declared_inputs, ort.input_type);
    expect_declared(reading, ort.declared_outputs, ort.output_type);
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
                                  .dtype = dtype_of(outcome, type),
                                  .shape = held->shape};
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
