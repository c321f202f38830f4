// Compiles only if what we declare by hand agrees with NVIDIA's and DLPack's own headers.
#include <cuda.h>
#include <dlpack/dlpack.h>
#include <nvrtc.h>

#include <string_view>
#include <type_traits>

#include "rtdet/core.h"
#include "runtime/nvidia_api.h"

// We write int for their enums.
template <typename T, bool = std::is_enum_v<T>> struct plain {
    using type = T;
};
template <typename T> struct plain<T, true> {
    static_assert(sizeof(T) == sizeof(int));
    using type = int;
};
template <typename T> struct plain<T *, false> {
    using type = typename plain<T>::type *;
};
template <typename Result, typename... Parameters> struct plain<Result(Parameters...), false> {
    using type = typename plain<Result>::type(typename plain<Parameters>::type...);
};

// cuda.h renames a function whose ABI has changed. This one's has not, and only 11.0 has its _v2.
#undef cuDevicePrimaryCtxRelease
extern "C" decltype(cuDevicePrimaryCtxRelease_v2) cuDevicePrimaryCtxRelease;

#define QUOTE(text) #text
#define SAME_FUNCTION(field, symbol, result, parameters)                                      \
    static_assert(std::is_same_v<plain<decltype(symbol)>::type, result parameters>, #symbol); \
    static_assert(std::string_view(#symbol) == QUOTE(symbol), #symbol " is not the exact name");
RT_DRIVER_REQUIRED(SAME_FUNCTION)
RT_DRIVER_OPTIONAL(SAME_FUNCTION)
RT_DRIVER_MEMORY(SAME_FUNCTION)
RT_DRIVER_STREAMS(SAME_FUNCTION)
RT_NVRTC_REQUIRED(SAME_FUNCTION)
RT_NVRTC_OPTIONAL(SAME_FUNCTION)

#define SAME_VALUE(ours, theirs, value) static_assert(int(ours) == int(theirs), #theirs);
RT_NVIDIA_CONSTANTS(SAME_VALUE)
SAME_VALUE(RTDET_DEVICE_HOST, kDLCPU, )
SAME_VALUE(RTDET_DEVICE_CUDA, kDLCUDA, )
SAME_VALUE(RTDET_DEVICE_CUDA_HOST, kDLCUDAHost, )
SAME_VALUE(RTDET_DEVICE_CUDA_MANAGED, kDLCUDAManaged, )
SAME_VALUE(RTDET_INT, kDLInt, )
SAME_VALUE(RTDET_FLOAT, kDLFloat, )
SAME_VALUE(RTDET_BFLOAT, kDLBfloat, )

#define SAME_FIELD(field)                                                       \
    static_assert(offsetof(rtdet_tensor, field) == offsetof(DLTensor, field) && \
                  sizeof(rtdet_tensor::field) == sizeof(DLTensor::field));
SAME_FIELD(data)
SAME_FIELD(device)
SAME_FIELD(ndim)
SAME_FIELD(dtype)
SAME_FIELD(shape)
SAME_FIELD(strides)
SAME_FIELD(byte_offset)
static_assert(sizeof(rtdet_tensor) == sizeof(DLTensor));
