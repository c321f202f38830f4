// Compiles only if what we declare by hand agrees with ONNX Runtime's own header.
#include <onnxruntime_c_api.h>

#include <type_traits>

#include "bindings/onnxruntime/ort_api.h"

// We write int for their enums, and have types of our own for two of their structs.
template <typename T, bool = std::is_enum_v<T>> struct plain {
    using type = T;
};
template <typename T> struct plain<T, true> {
    static_assert(sizeof(T) == sizeof(int));
    using type = std::conditional_t<std::is_const_v<T>, const int, int>;
};
template <typename T> struct plain<T *, false> {
    using type = typename plain<T>::type *;
};
template <typename Result, typename... Parameters, bool never_throws>
struct plain<Result(Parameters...) noexcept(never_throws), false> {
    using type = typename plain<Result>::type(typename plain<Parameters>::type...);
};
template <> struct plain<const OrtApi, false> {
    using type = const ort_function;
};
template <> struct plain<const OrtCustomOp, false> {
    using type = const ort_questions;
};
template <typename Ours, typename Theirs>
constexpr bool is_alike = std::is_same_v<typename plain<Ours>::type, typename plain<Theirs>::type>;

#define SAME_FUNCTION(field, name, index, result, parameters)               \
    static_assert(offsetof(OrtApi, name) == index * sizeof(void *), #name); \
    static_assert(is_alike<result(*) parameters, decltype(OrtApi::name)>, #name);
ORT_FUNCTIONS(SAME_FUNCTION)

#define SAME_VALUE(ours, theirs, value) static_assert(int(ours) == int(theirs), #theirs);
ORT_CONSTANTS(SAME_VALUE)

#define SAME_FIELD(ours, field, theirs, name)                              \
    static_assert(offsetof(ours, field) == offsetof(theirs, name), #name); \
    static_assert(is_alike<decltype(ours::field), decltype(theirs::name)>, #name);
SAME_FIELD(ort_entry, functions, OrtApiBase, GetApi)
SAME_FIELD(ort_entry, release, OrtApiBase, GetVersionString)

#define SAME_QUESTION(field, name) SAME_FIELD(ort_questions, field, OrtCustomOp, name)
SAME_QUESTION(version, version)
SAME_QUESTION(name, GetName)
SAME_QUESTION(provider, GetExecutionProviderType)
SAME_QUESTION(input_type, GetInputType)
SAME_QUESTION(input_count, GetInputTypeCount)
SAME_QUESTION(output_type, GetOutputType)
SAME_QUESTION(output_count, GetOutputTypeCount)
SAME_QUESTION(destroy, KernelDestroy)
SAME_QUESTION(input_presence, GetInputCharacteristic)
SAME_QUESTION(output_presence, GetOutputCharacteristic)
SAME_QUESTION(input_memory, GetInputMemoryType)
SAME_QUESTION(least_listed_inputs, GetVariadicInputMinArity)
SAME_QUESTION(are_listed_inputs_alike, GetVariadicInputHomogeneity)
SAME_QUESTION(least_listed_outputs, GetVariadicOutputMinArity)
SAME_QUESTION(are_listed_outputs_alike, GetVariadicOutputHomogeneity)
SAME_QUESTION(create, CreateKernelV2)
SAME_QUESTION(compute, KernelComputeV2)
// The last field that our version of the interface has.
static_assert(sizeof(ort_questions) == offsetof(OrtCustomOp, ReleaseAliasMap) + sizeof(void *));
