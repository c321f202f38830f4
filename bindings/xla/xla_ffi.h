/* The parts of XLA's foreign function interface that we use, so that a build needs no jaxlib.
 * A test holds them against XLA's own header. */
#ifndef PY_XLA_FFI_H
#define PY_XLA_FFI_H

#include <stddef.h>
#include <stdint.h>

enum { XLA_METADATA_EXTENSION = 1, XLA_EXECUTE = 3, XLA_ARRAY = 1 };
enum { XLA_INVALID_ARGUMENT = 3, XLA_INTERNAL = 13 };
enum {
    XLA_PRED = 1,
    XLA_S8 = 2,
    XLA_S16 = 3,
    XLA_S32 = 4,
    XLA_S64 = 5,
    XLA_U8 = 6,
    XLA_U16 = 7,
    XLA_U32 = 8,
    XLA_U64 = 9,
    XLA_F16 = 10,
    XLA_F32 = 11,
    XLA_F64 = 12,
    XLA_BF16 = 16
};

typedef struct xla_extension {
    size_t struct_size;
    int type;
    struct xla_extension *next;
} xla_extension;

/* How nearly every struct begins. */
typedef struct xla_head {
    size_t struct_size;
    xla_extension *extensions;
} xla_head;

typedef struct xla_version {
    xla_head head;
    int major_version, minor_version;
} xla_version;

typedef struct xla_metadata {
    size_t struct_size;
    xla_version api_version;
    uint32_t traits;
} xla_metadata;

typedef struct xla_metadata_query {
    xla_extension extension_base;
    xla_metadata *metadata;
} xla_metadata_query;

typedef struct xla_buffer {
    xla_head head;
    int dtype;
    void *data;
    int64_t rank;
    int64_t *dims;
} xla_buffer;

typedef struct xla_buffers {
    xla_head head;
    int64_t size;
    int *types;
    xla_buffer **items;
} xla_buffers;

typedef struct xla_array {
    int dtype;
    size_t size;
    void *data;
} xla_array;

/* Sorted by name. */
typedef struct xla_attributes {
    xla_head head;
    int64_t size;
    int *types;
    void **names;
    void **attrs;
} xla_attributes;

typedef struct xla_error_request {
    xla_head head;
    const char *message;
    int errc;
} xla_error_request;

typedef struct xla_stream_request {
    xla_head head;
    void *ctx;
    void *stream;
} xla_stream_request;

typedef struct xla_device_request {
    xla_head head;
    void *ctx;
    int32_t device_ordinal;
} xla_device_request;

typedef struct xla_error_disposal {
    xla_head head;
    void *error;
} xla_error_disposal;

typedef struct xla_schedule_request {
    xla_head head;
    void *ctx;
    void (*task)(void *data);
    void *data;
} xla_schedule_request;

typedef struct xla_threads_request {
    xla_head head;
    void *ctx;
    int64_t *num_threads;
} xla_threads_request;

/* Each function returns an error, or NULL. */
typedef struct xla_api {
    xla_head head;
    xla_version api_version;
    const void *internal_api;
    void *(*create_error)(xla_error_request *);
    void (*get_message)(void);
    void (*destroy_error)(xla_error_disposal *);
    void (*register_handler)(void);
    void *(*get_stream)(xla_stream_request *);
    void (*unused[6])(void);
    void *(*schedule)(xla_schedule_request *);
    void *(*count_threads)(xla_threads_request *);
    void (*more_unused[4])(void);
    void *(*get_device)(xla_device_request *);
} xla_api;

typedef struct xla_call {
    xla_head head;
    const xla_api *api;
    void *ctx;
    int stage;
    xla_buffers args, rets;
    xla_attributes attrs;
} xla_call;

#endif
