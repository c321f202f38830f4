/* The parts of the CUDA driver's and NVRTC's interfaces that we call, declared here so that a
 * build needs no toolkit. A test compares them with NVIDIA's headers.
 *
 * Each list entry is X(field, exact symbol, result, parameters). A bare name would give the
 * oldest ABI of a function. */
#ifndef RT_NVIDIA_API_H
#define RT_NVIDIA_API_H

#include <stddef.h>

typedef int rt_cu_result;
typedef struct CUctx_st *rt_cu_context;
typedef struct CUmod_st *rt_cu_module;
typedef struct CUfunc_st *rt_cu_function;
typedef struct CUstream_st *rt_cu_stream;
typedef struct CUlinkState_st *rt_cu_link;
typedef struct _nvrtcProgram *rt_nvrtc_program; /* NOLINT: NVIDIA's name */

/* X(our name, NVIDIA's name, value) */
#define RT_NVIDIA_CONSTANTS(X)                                                      \
    X(RT_CU_SUCCESS, CUDA_SUCCESS, 0)                                               \
    X(RT_CU_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, 2)                             \
    X(RT_CU_NOT_INITIALIZED, CUDA_ERROR_NOT_INITIALIZED, 3)                         \
    X(RT_CU_DEINITIALIZED, CUDA_ERROR_DEINITIALIZED, 4)                             \
    X(RT_CU_STUB_LIBRARY, CUDA_ERROR_STUB_LIBRARY, 34)                              \
    X(RT_CU_DEVICE_UNAVAILABLE, CUDA_ERROR_DEVICE_UNAVAILABLE, 46)                  \
    X(RT_CU_NO_DEVICE, CUDA_ERROR_NO_DEVICE, 100)                                   \
    X(RT_CU_NOT_LICENSED, CUDA_ERROR_DEVICE_NOT_LICENSED, 102)                      \
    X(RT_CU_INVALID_CONTEXT, CUDA_ERROR_INVALID_CONTEXT, 201)                       \
    X(RT_CU_ECC_UNCORRECTABLE, CUDA_ERROR_ECC_UNCORRECTABLE, 214)                   \
    X(RT_CU_INVALID_PTX, CUDA_ERROR_INVALID_PTX, 218)                               \
    X(RT_CU_NVLINK_UNCORRECTABLE, CUDA_ERROR_NVLINK_UNCORRECTABLE, 220)             \
    X(RT_CU_JIT_NOT_FOUND, CUDA_ERROR_JIT_COMPILER_NOT_FOUND, 221)                  \
    X(RT_CU_UNSUPPORTED_PTX_VERSION, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)       \
    X(RT_CU_JIT_DISABLED, CUDA_ERROR_JIT_COMPILATION_DISABLED, 223)                 \
    X(RT_CU_CONTAINED, CUDA_ERROR_CONTAINED, 226)                                   \
    X(RT_CU_INVALID_HANDLE, CUDA_ERROR_INVALID_HANDLE, 400)                         \
    X(RT_CU_NOT_FOUND, CUDA_ERROR_NOT_FOUND, 500)                                   \
    X(RT_CU_ILLEGAL_ADDRESS, CUDA_ERROR_ILLEGAL_ADDRESS, 700)                       \
    X(RT_CU_LAUNCH_TIMEOUT, CUDA_ERROR_LAUNCH_TIMEOUT, 702)                         \
    X(RT_CU_CONTEXT_IS_DESTROYED, CUDA_ERROR_CONTEXT_IS_DESTROYED, 709)             \
    X(RT_CU_ASSERT, CUDA_ERROR_ASSERT, 710)                                         \
    X(RT_CU_HARDWARE_STACK_ERROR, CUDA_ERROR_HARDWARE_STACK_ERROR, 714)             \
    X(RT_CU_LAUNCH_FAILED, CUDA_ERROR_LAUNCH_FAILED, 719)                           \
    X(RT_CU_TENSOR_MEMORY_LEAK, CUDA_ERROR_TENSOR_MEMORY_LEAK, 721)                 \
    X(RT_CU_SYSTEM_NOT_READY, CUDA_ERROR_SYSTEM_NOT_READY, 802)                     \
    X(RT_CU_DRIVER_MISMATCH, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803)                \
    X(RT_CU_COMPAT_NOT_SUPPORTED, CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, 804)   \
    X(RT_CU_MPS_CONNECTION_FAILED, CUDA_ERROR_MPS_CONNECTION_FAILED, 805)           \
    X(RT_CU_MPS_CLIENT_TERMINATED, CUDA_ERROR_MPS_CLIENT_TERMINATED, 810)           \
    X(RT_CU_CAPTURE_UNSUPPORTED, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900)        \
    X(RT_CU_CAPTURE_INVALIDATED, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901)        \
    X(RT_CU_EXTERNAL_DEVICE, CUDA_ERROR_EXTERNAL_DEVICE, 911)                       \
    X(RT_CU_MULTIPROCESSOR_COUNT, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)     \
    X(RT_CU_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)     \
    X(RT_CU_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)     \
    X(RT_CU_STATIC_SHARED, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                  \
    X(RT_CU_MAX_DYNAMIC_SHARED, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
    X(RT_CU_JIT_ERROR_LOG, CU_JIT_ERROR_LOG_BUFFER, 5)                              \
    X(RT_CU_JIT_ERROR_LOG_SIZE, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)              \
    X(RT_CU_JIT_INPUT_PTX, CU_JIT_INPUT_PTX, 1)                                     \
    X(RT_CU_CAPTURE_MODE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED, 2)

#define RT_DEFINE_CONSTANT(ours, theirs, value) ours = (value),
enum { RT_NVIDIA_CONSTANTS(RT_DEFINE_CONSTANT) };

/* In every driver from CUDA 9.0 on. */
#define RT_DRIVER_REQUIRED(X)                                                                    \
    X(init, cuInit, int, (unsigned))                                                             \
    X(get_version, cuDriverGetVersion, int, (int *))                                             \
    X(error_name, cuGetErrorName, int, (int, const char **))                                     \
    X(error_text, cuGetErrorString, int, (int, const char **))                                   \
    X(device_count, cuDeviceGetCount, int, (int *))                                              \
    X(device_get, cuDeviceGet, int, (int *, int))                                                \
    X(device_name, cuDeviceGetName, int, (char *, int, int))                                     \
    X(device_attribute, cuDeviceGetAttribute, int, (int *, int, int))                            \
    X(primary_retain, cuDevicePrimaryCtxRetain, int, (rt_cu_context *, int))                     \
    X(primary_release, cuDevicePrimaryCtxRelease, int, (int))                                    \
    X(primary_state, cuDevicePrimaryCtxGetState, int, (int, unsigned *, int *))                  \
    X(context_current, cuCtxGetCurrent, int, (rt_cu_context *))                                  \
    X(context_device, cuCtxGetDevice, int, (int *))                                              \
    X(context_push, cuCtxPushCurrent_v2, int, (rt_cu_context))                                   \
    X(context_pop, cuCtxPopCurrent_v2, int, (rt_cu_context *))                                   \
    X(module_load, cuModuleLoadData, int, (rt_cu_module *, const void *))                        \
    X(module_unload, cuModuleUnload, int, (rt_cu_module))                                        \
    X(module_function, cuModuleGetFunction, int, (rt_cu_function *, rt_cu_module, const char *)) \
    X(function_get, cuFuncGetAttribute, int, (int *, int, rt_cu_function))                       \
    X(function_set, cuFuncSetAttribute, int, (rt_cu_function, int, int))                         \
    X(link_create, cuLinkCreate_v2, int, (unsigned, int *, void **, rt_cu_link *))               \
    X(link_add, cuLinkAddData_v2, int,                                                           \
      (rt_cu_link, int, void *, size_t, const char *, unsigned, int *, void **))                 \
    X(link_complete, cuLinkComplete, int, (rt_cu_link, void **, size_t *))                       \
    X(link_destroy, cuLinkDestroy, int, (rt_cu_link))                                            \
    X(launch, cuLaunchKernel, int,                                                               \
      (rt_cu_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,     \
       rt_cu_stream, void **, void **))

/* From CUDA 9.2, 10.1, 12.0 and 12.4. */
#define RT_DRIVER_OPTIONAL(X)                                                                      \
    X(stream_context, cuStreamGetCtx, int, (rt_cu_stream, rt_cu_context *))                        \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, int, (int *))                      \
    X(context_id, cuCtxGetId, int, (rt_cu_context, unsigned long long *))                          \
    X(function_count, cuModuleGetFunctionCount, int, (unsigned *, rt_cu_module))                   \
    X(list_functions, cuModuleEnumerateFunctions, int, (rt_cu_function *, unsigned, rt_cu_module)) \
    X(function_load, cuFuncLoad, int, (rt_cu_function))

/* For `rtdet-cache doctor` and the tests: the library never allocates or waits. */
#define RT_DRIVER_MEMORY(X)                                                  \
    X(allocate, cuMemAlloc_v2, int, (unsigned long long *, size_t))          \
    X(release, cuMemFree_v2, int, (unsigned long long))                      \
    X(copy, cuMemcpy, int, (unsigned long long, unsigned long long, size_t)) \
    X(synchronize, cuCtxSynchronize, int, (void))

/* For ONNX Runtime's nodes whose outputs are as long as a count on the GPU. */
#define RT_DRIVER_STREAMS(X)                                                                    \
    X(copy, cuMemcpyAsync, int, (unsigned long long, unsigned long long, size_t, rt_cu_stream)) \
    X(wait, cuStreamSynchronize, int, (rt_cu_stream))

#define RT_NVRTC_REQUIRED(X)                                                           \
    X(get_version, nvrtcVersion, int, (int *, int *))                                  \
    X(error_text, nvrtcGetErrorString, const char *, (int))                            \
    X(create, nvrtcCreateProgram, int,                                                 \
      (rt_nvrtc_program *, const char *, const char *, int, const char *const *,       \
       const char *const *))                                                           \
    X(destroy, nvrtcDestroyProgram, int, (rt_nvrtc_program *))                         \
    X(compile, nvrtcCompileProgram, int, (rt_nvrtc_program, int, const char *const *)) \
    X(log_size, nvrtcGetProgramLogSize, int, (rt_nvrtc_program, size_t *))             \
    X(log, nvrtcGetProgramLog, int, (rt_nvrtc_program, char *))                        \
    X(ptx_size, nvrtcGetPTXSize, int, (rt_nvrtc_program, size_t *))                    \
    X(ptx, nvrtcGetPTX, int, (rt_nvrtc_program, char *))

/* From NVRTC 11.1 and 11.2. */
#define RT_NVRTC_OPTIONAL(X)                                            \
    X(cubin_size, nvrtcGetCUBINSize, int, (rt_nvrtc_program, size_t *)) \
    X(cubin, nvrtcGetCUBIN, int, (rt_nvrtc_program, char *))            \
    X(arch_count, nvrtcGetNumSupportedArchs, int, (int *))              \
    X(archs, nvrtcGetSupportedArchs, int, (int *))

/* NOLINTBEGIN(bugprone-macro-parentheses): these are declarators */
#define RT_API_FIELD(field, symbol, result, parameters) result(*field) parameters;
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
