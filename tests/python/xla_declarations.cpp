// Compiles only if what we declare by hand agrees with XLA's own header.
#include <xla/ffi/api/c_api.h>

#include "bindings/xla/xla_ffi.h"

// Its own name differs between releases.
using XLA_FFI_AnyExtension = decltype(XLA_FFI_Metadata_Extension::extension_base);

#define SAME_PLACE(ours, field, theirs, their_field)                                  \
    static_assert(offsetof(ours, field) == offsetof(XLA_FFI_##theirs, their_field) && \
                  sizeof(ours::field) == sizeof(XLA_FFI_##theirs::their_field));
#define SAME_FIELD(ours, theirs, field) SAME_PLACE(ours, field, theirs, field)
SAME_FIELD(xla_extension, AnyExtension, type)
SAME_PLACE(xla_head, extensions, CallFrame, extension_start)
SAME_FIELD(xla_version, Api_Version, minor_version)
SAME_FIELD(xla_metadata, Metadata, api_version)
SAME_FIELD(xla_metadata, Metadata, traits)
SAME_FIELD(xla_metadata_query, Metadata_Extension, metadata)
SAME_FIELD(xla_buffer, Buffer, dtype)
SAME_FIELD(xla_buffer, Buffer, data)
SAME_FIELD(xla_buffer, Buffer, rank)
SAME_FIELD(xla_buffer, Buffer, dims)
SAME_FIELD(xla_buffers, Args, size)
SAME_PLACE(xla_buffers, items, Args, args)
SAME_PLACE(xla_buffers, items, Rets, rets)
SAME_FIELD(xla_array, Array, size)
SAME_FIELD(xla_array, Array, data)
SAME_FIELD(xla_attributes, Attrs, types)
SAME_FIELD(xla_attributes, Attrs, attrs)
SAME_FIELD(xla_error_request, Error_Create_Args, message)
SAME_FIELD(xla_error_request, Error_Create_Args, errc)
SAME_FIELD(xla_stream_request, Stream_Get_Args, stream)
SAME_FIELD(xla_device_request, DeviceOrdinal_Get_Args, device_ordinal)
SAME_FIELD(xla_error_disposal, Error_Destroy_Args, error)
SAME_FIELD(xla_schedule_request, ThreadPool_Schedule_Args, task)
SAME_FIELD(xla_schedule_request, ThreadPool_Schedule_Args, data)
SAME_FIELD(xla_threads_request, ThreadPool_NumThreads_Args, num_threads)
SAME_PLACE(xla_api, destroy_error, Api, XLA_FFI_Error_Destroy)
SAME_PLACE(xla_api, schedule, Api, XLA_FFI_ThreadPool_Schedule)
SAME_PLACE(xla_api, count_threads, Api, XLA_FFI_ThreadPool_NumThreads)
SAME_PLACE(xla_api, create_error, Api, XLA_FFI_Error_Create)
SAME_PLACE(xla_api, get_stream, Api, XLA_FFI_Stream_Get)
SAME_PLACE(xla_api, get_device, Api, XLA_FFI_DeviceOrdinal_Get)
SAME_FIELD(xla_call, CallFrame, api)
SAME_FIELD(xla_call, CallFrame, ctx)
SAME_FIELD(xla_call, CallFrame, stage)
SAME_FIELD(xla_call, CallFrame, args)
SAME_FIELD(xla_call, CallFrame, rets)
SAME_FIELD(xla_call, CallFrame, attrs)

#define SAME_VALUE(ours, theirs) static_assert(int(XLA_##ours) == int(XLA_FFI_##theirs));
SAME_VALUE(METADATA_EXTENSION, Extension_Metadata)
SAME_VALUE(EXECUTE, ExecutionStage_EXECUTE)
SAME_VALUE(ARRAY, AttrType_ARRAY)
SAME_VALUE(INVALID_ARGUMENT, Error_Code_INVALID_ARGUMENT)
SAME_VALUE(INTERNAL, Error_Code_INTERNAL)
SAME_VALUE(S32, DataType_S32)
SAME_VALUE(S64, DataType_S64)
SAME_VALUE(U8, DataType_U8)
SAME_VALUE(F16, DataType_F16)
SAME_VALUE(F32, DataType_F32)
SAME_VALUE(F64, DataType_F64)
SAME_VALUE(BF16, DataType_BF16)
SAME_VALUE(PRED, DataType_PRED)
SAME_VALUE(S8, DataType_S8)
SAME_VALUE(S16, DataType_S16)
SAME_VALUE(U16, DataType_U16)
SAME_VALUE(U32, DataType_U32)
SAME_VALUE(U64, DataType_U64)
