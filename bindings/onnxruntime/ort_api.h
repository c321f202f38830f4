/* The parts of ONNX Runtime's C interface that we use, declared here so that a build needs none of
 * its headers. The release check compares them with those. */
#ifndef ORT_API_H
#define ORT_API_H

#include <stddef.h>
#include <stdint.h>

/* Release 1.18. Earlier ones have no scratch memory that follows a stream. */
enum { ORT_LEAST_VERSION = 18 };

typedef struct OrtAllocator ort_allocator;
typedef struct OrtCustomOp ort_custom_op;
typedef struct OrtCustomOpDomain ort_domain;
typedef struct OrtKernelContext ort_context;
typedef struct OrtKernelInfo ort_info;
typedef struct OrtMemoryInfo ort_memory;
typedef struct OrtOp ort_op;
typedef struct OrtOpAttr ort_attribute;
typedef struct OrtSessionOptions ort_session_options;
typedef struct OrtStatus ort_status;
typedef struct OrtTensorTypeAndShapeInfo ort_shape;
typedef struct OrtTypeInfo ort_type;
typedef struct OrtValue ort_value;

/* X(our name, ONNX Runtime's name, value) */
#define ORT_CONSTANTS(X)                                        \
    X(ORT_FAILURE, ORT_FAIL, 1)                                 \
    X(ORT_BAD_ARGUMENT, ORT_INVALID_ARGUMENT, 2)                \
    X(ORT_ANY_TYPE, ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED, 0) \
    X(ORT_F32, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, 1)          \
    X(ORT_U8, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, 2)           \
    X(ORT_I8, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, 3)            \
    X(ORT_U16, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, 4)         \
    X(ORT_I16, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16, 5)          \
    X(ORT_I32, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, 6)          \
    X(ORT_I64, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, 7)          \
    X(ORT_BOOL, ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, 9)          \
    X(ORT_F16, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, 10)       \
    X(ORT_F64, ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, 11)        \
    X(ORT_U32, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32, 12)        \
    X(ORT_U64, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64, 13)        \
    X(ORT_BF16, ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, 16)     \
    X(ORT_REQUIRED, INPUT_OUTPUT_REQUIRED, 0)                   \
    X(ORT_OPTIONAL, INPUT_OUTPUT_OPTIONAL, 1)                   \
    X(ORT_VARIADIC, INPUT_OUTPUT_VARIADIC, 2)                   \
    X(ORT_ON_HOST, OrtMemTypeCPUInput, -2)                      \
    X(ORT_ON_PROVIDER, OrtMemTypeDefault, 0)                    \
    X(ORT_INTEGER_ATTRIBUTE, ORT_OP_ATTR_INT, 1)                \
    X(ORT_TEXT_ATTRIBUTE, ORT_OP_ATTR_STRING, 5)

#define ORT_DEFINE_CONSTANT(ours, theirs, value) ours = (value),
enum { ORT_CONSTANTS(ORT_DEFINE_CONSTANT) };

/* Its interface is an array of functions: X(field, ONNX Runtime's name, index, result, parameters)
 */
#define ORT_FUNCTIONS(X)                                                                           \
    X(create_status, CreateStatus, 0, ort_status *, (int, const char *))                           \
    X(message_of, GetErrorMessage, 2, const char *, (const ort_status *))                          \
    X(create_domain, CreateCustomOpDomain, 26, ort_status *, (const char *, ort_domain **))        \
    X(add_to_domain, CustomOpDomain_Add, 27, ort_status *, (ort_domain *, const ort_custom_op *))  \
    X(add_domain, AddCustomOpDomain, 28, ort_status *, (ort_session_options *, ort_domain *))      \
    X(data_of, GetTensorMutableData, 51, ort_status *, (ort_value *, void **))                     \
    X(shape_in, CastTypeInfoToTensorInfo, 55, ort_status *,                                        \
      (const ort_type *, const ort_shape **))                                                      \
    X(type_of, GetTensorElementType, 60, ort_status *, (const ort_shape *, int *))                 \
    X(rank_of, GetDimensionsCount, 61, ort_status *, (const ort_shape *, size_t *))                \
    X(sizes_of, GetDimensions, 62, ort_status *, (const ort_shape *, int64_t *, size_t))           \
    X(shape_of, GetTensorTypeAndShape, 65, ort_status *, (const ort_value *, ort_shape **))        \
    X(device_of, MemoryInfoGetId, 72, ort_status *, (const ort_memory *, int *))                   \
    X(free, AllocatorFree, 76, ort_status *, (ort_allocator *, void *))                            \
    X(host_allocator, GetAllocatorWithDefaultOptions, 78, ort_status *, (ort_allocator **))        \
    X(float_attribute, KernelInfoGetAttribute_float, 85, ort_status *,                             \
      (const ort_info *, const char *, float *))                                                   \
    X(integer_attribute, KernelInfoGetAttribute_int64, 86, ort_status *,                           \
      (const ort_info *, const char *, int64_t *))                                                 \
    X(text_attribute, KernelInfoGetAttribute_string, 87, ort_status *,                             \
      (const ort_info *, const char *, char *, size_t *))                                          \
    X(input_count, KernelContext_GetInputCount, 88, ort_status *, (const ort_context *, size_t *)) \
    X(output_count, KernelContext_GetOutputCount, 89, ort_status *,                                \
      (const ort_context *, size_t *))                                                             \
    X(input, KernelContext_GetInput, 90, ort_status *,                                             \
      (const ort_context *, size_t, const ort_value **))                                           \
    X(output, KernelContext_GetOutput, 91, ort_status *,                                           \
      (ort_context *, size_t, const int64_t *, size_t, ort_value **))                              \
    X(release_status, ReleaseStatus, 93, void, (ort_status *))                                     \
    X(release_value, ReleaseValue, 96, void, (ort_value *))                                        \
    X(release_type, ReleaseTypeInfo, 98, void, (ort_type *))                                       \
    X(release_shape, ReleaseTensorTypeAndShapeInfo, 99, void, (ort_shape *))                       \
    X(release_allocator, ReleaseAllocator, 132, void, (ort_allocator *))                           \
    X(floats_attribute, KernelInfoGetAttributeArray_float, 162, ort_status *,                      \
      (const ort_info *, const char *, float *, size_t *))                                         \
    X(integers_attribute, KernelInfoGetAttributeArray_int64, 163, ort_status *,                    \
      (const ort_info *, const char *, int64_t *, size_t *))                                       \
    X(stream, KernelContext_GetGPUComputeStream, 193, ort_status *,                                \
      (const ort_context *, void **))                                                              \
    X(memory_of, GetTensorMemoryInfo, 194, ort_status *, (const ort_value *, const ort_memory **)) \
    X(create_attribute, CreateOpAttr, 211, ort_status *,                                           \
      (const char *, const void *, int, int, ort_attribute **))                                    \
    X(release_attribute, ReleaseOpAttr, 212, void, (ort_attribute *))                              \
    X(create_op, CreateOp, 213, ort_status *,                                                      \
      (const ort_info *, const char *, const char *, int, const char **, const int *, int,         \
       const ort_attribute *const *, int, int, int, ort_op **))                                    \
    X(invoke_op, InvokeOp, 214, ort_status *,                                                      \
      (const ort_context *, const ort_op *, const ort_value *const *, int, ort_value *const *,     \
       int))                                                                                       \
    X(release_op, ReleaseOp, 215, void, (ort_op *))                                                \
    X(declared_inputs, KernelInfo_GetInputCount, 230, ort_status *, (const ort_info *, size_t *))  \
    X(declared_outputs, KernelInfo_GetOutputCount, 231, ort_status *,                              \
      (const ort_info *, size_t *))                                                                \
    X(input_type, KernelInfo_GetInputTypeInfo, 234, ort_status *,                                  \
      (const ort_info *, size_t, ort_type **))                                                     \
    X(output_type, KernelInfo_GetOutputTypeInfo, 235, ort_status *,                                \
      (const ort_info *, size_t, ort_type **))                                                     \
    X(tensor_attribute, KernelInfoGetAttribute_tensor, 236, ort_status *,                          \
      (const ort_info *, const char *, ort_allocator *, ort_value **))                             \
    X(node_name, KernelInfo_GetNodeName, 244, ort_status *, (const ort_info *, char *, size_t *))  \
    X(allocator, KernelContext_GetAllocator, 253, ort_status *,                                    \
      (const ort_context *, const ort_memory *, ort_allocator **))                                 \
    X(parallel_for, KernelContext_ParallelFor, 274, ort_status *,                                  \
      (const ort_context *, void (*)(void *, size_t), size_t, size_t, void *))                     \
    X(scratch, KernelContext_GetScratchBuffer, 277, ort_status *,                                  \
      (const ort_context *, const ort_memory *, size_t, void **))

typedef void (*ort_function)(void);

typedef struct ort_entry {
    const ort_function *(*functions)(uint32_t version); /* NULL for a version that it lacks */
    const char *(*release)(void);
} ort_entry;

/* What it asks about a custom operator. Each `unused` is NULL. */
typedef struct ort_questions ort_questions;
struct ort_questions {
    uint32_t version;
    ort_function unused_create;
    const char *(*name)(const ort_questions *);
    const char *(*provider)(const ort_questions *);
    int (*input_type)(const ort_questions *, size_t);
    size_t (*input_count)(const ort_questions *);
    int (*output_type)(const ort_questions *, size_t);
    size_t (*output_count)(const ort_questions *);
    ort_function unused_compute;
    void (*destroy)(void *kernel);
    int (*input_presence)(const ort_questions *, size_t);
    int (*output_presence)(const ort_questions *, size_t);
    int (*input_memory)(const ort_questions *, size_t);
    int (*least_listed_inputs)(const ort_questions *);
    int (*are_listed_inputs_alike)(const ort_questions *);
    int (*least_listed_outputs)(const ort_questions *);
    int (*are_listed_outputs_alike)(const ort_questions *);
    ort_status *(*create)(const ort_questions *, const ort_function *, const ort_info *,
                          void **kernel);
    ort_status *(*compute)(void *kernel, ort_context *);
    ort_function unused[7];
};

#endif
