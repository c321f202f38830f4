/* The part of torch's stable C interface that we use, as of torch 2.10. It is looked up in the
 * process, so that neither the build nor the binary depends on one torch. */
#ifndef LIBTORCH_API_H
#define LIBTORCH_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The version whose conventions torch is to keep for us. */
#define TORCH_2_10 ((uint64_t)2 << 56 | (uint64_t)10 << 48)

typedef struct torch_tensor torch_tensor; /* one reference */
typedef struct torch_list torch_list;
typedef struct torch_library torch_library;
typedef int32_t torch_failure; /* 0 for none */

/* An argument or a result. Whoever is handed one frees what it points to. */
typedef union torch_value {
    int64_t integer; /* a flag too */
    double number;
    torch_tensor *tensor;
    torch_list *list;
    union torch_value *optional; /* NULL for None */
} torch_value;

/* It takes its arguments from the stack, and leaves its results there. */
typedef void torch_kernel(torch_value *stack, uint64_t argument_count, uint64_t result_count);

/* Each has our name, torch's, its result and its parameters. */
#define TORCH_FUNCTIONS(X)                                                                         \
    X(begin_definitions, aoti_torch_library_init_def, torch_failure,                               \
      (const char *space, const char *file, uint32_t line, torch_library **))                      \
    X(begin_kernels, aoti_torch_library_init_impl, torch_failure,                                  \
      (const char *space, const char *key, const char *file, uint32_t line, torch_library **))     \
    X(define, aoti_torch_library_def, torch_failure, (torch_library *, const char *schema))        \
    X(implement, torch_library_impl, torch_failure,                                                \
      (torch_library *, const char *name, torch_kernel *, uint64_t version))                       \
    X(dispatch, torch_call_dispatcher, torch_failure,                                              \
      (const char *name, const char *overload, torch_value *stack, uint64_t version))              \
    X(throw_unless, aoti_torch_check, void,                                                        \
      (bool holds, const char *function, const char *file, uint32_t line, const char *message))    \
    X(list_length, torch_list_size, torch_failure, (torch_list *, size_t *))                       \
    X(list_item, torch_list_get_item, torch_failure, (torch_list *, size_t at, torch_value *))     \
    X(free_list, torch_delete_list, torch_failure, (torch_list *))                                 \
    X(host_type, aoti_torch_device_type_cpu, int32_t, (void))                                      \
    X(cuda_type, aoti_torch_device_type_cuda, int32_t, (void))                                     \
    X(is_defined, aoti_torch_is_defined, torch_failure, (torch_tensor *, bool *))                  \
    X(device_type, aoti_torch_get_device_type, torch_failure, (torch_tensor *, int32_t *))         \
    X(device_index, aoti_torch_get_device_index, torch_failure, (torch_tensor *, int32_t *))       \
    X(dtype, aoti_torch_get_dtype, torch_failure, (torch_tensor *, int32_t *))                     \
    X(ndim, aoti_torch_get_dim, torch_failure, (torch_tensor *, int64_t *))                        \
    X(shape, aoti_torch_get_sizes, torch_failure, (torch_tensor *, int64_t **))                    \
    X(strides, aoti_torch_get_strides, torch_failure, (torch_tensor *, int64_t **))                \
    X(data, torch_get_const_data_ptr, torch_failure, (torch_tensor *, const void **))              \
    X(read_int64, aoti_torch_item_int64, torch_failure, (torch_tensor *, int64_t *))               \
    X(empty, aoti_torch_empty_strided, torch_failure,                                              \
      (int64_t ndim, const int64_t *shape, const int64_t *strides, int32_t dtype,                  \
       int32_t device_type, int32_t device_index, torch_tensor **))                                \
    X(view, aoti_torch__reinterpret_tensor, torch_failure,                                         \
      (torch_tensor *, int64_t ndim, const int64_t *shape, const int64_t *strides, int64_t offset, \
       torch_tensor **))                                                                           \
    X(share, aoti_torch_new_tensor_handle, torch_failure, (torch_tensor *, torch_tensor **))       \
    X(release, aoti_torch_delete_tensor_object, torch_failure, (torch_tensor *))

typedef struct torch_api {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares */
#define DECLARE(ours, theirs, result, parameters) result(*ours) parameters;
    TORCH_FUNCTIONS(DECLARE)
#undef DECLARE
    void (*free_optional)(torch_value *);
    void *parallel_for;
} torch_api;

extern torch_api torch;

/* Fills `torch`. Returns NULL, or the name of a function that the process lacks. */
const char *find_torch(void);

/* NULL if the process has no such function, or has not loaded `library`. */
void *find_function(const char *library, const char *name);

#endif
