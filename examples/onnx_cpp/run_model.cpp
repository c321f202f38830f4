// Runs a model that has rtdet's nodes, with no Python:
//
//   run_model librtdet_onnxruntime.so model.onnx < inputs.txt
//
// A tensor, in and out, is its sizes and then its elements, of float32 or int64.
#include <iostream>
#include <string>
#include <vector>

#include <onnxruntime_cxx_api.h>

template <typename Visit> static void for_each_element(Ort::Value &tensor, Visit visit)
{
    const auto layout = tensor.GetTensorTypeAndShapeInfo();
    for (size_t at = 0, count = layout.GetElementCount(); at < count; at++) {
        if (layout.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT)
            visit(tensor.GetTensorMutableData<float>()[at]);
        else if (layout.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64)
            visit(tensor.GetTensorMutableData<int64_t>()[at]);
        else
            throw std::runtime_error("a tensor is neither float32 nor int64");
    }
}

static Ort::Value read_tensor(const Ort::TypeInfo &type)
{
    const auto declared = type.GetTensorTypeAndShapeInfo();
    std::vector<int64_t> shape = declared.GetShape();
    for (int64_t &size : shape)
        std::cin >> size;
    Ort::Value tensor = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), shape.data(),
                                                 shape.size(), declared.GetElementType());
    for_each_element(tensor, [](auto &element) { std::cin >> element; });
    return tensor;
}

static void run(const char *library, const char *model)
{
    const Ort::Env environment;
    Ort::SessionOptions options;
    options.RegisterCustomOpsLibrary(library);
    // For a GPU, add: options.AppendExecutionProvider_CUDA({});
    Ort::Session session(environment, model, options);

    Ort::IoBinding binding(session);
    const Ort::AllocatorWithDefaultOptions allocator;
    for (size_t at = 0; at < session.GetInputCount(); at++)
        binding.BindInput(session.GetInputNameAllocated(at, allocator).get(),
                          read_tensor(session.GetInputTypeInfo(at)));
    for (size_t at = 0; at < session.GetOutputCount(); at++)
        binding.BindOutput(session.GetOutputNameAllocated(at, allocator).get(),
                           Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault));
    session.Run(Ort::RunOptions(), binding);

    for (Ort::Value &output : binding.GetOutputValues()) {
        for (const int64_t size : output.GetTensorTypeAndShapeInfo().GetShape())
            std::cout << size << ' ';
        for_each_element(output, [](auto element) { std::cout << element << ' '; });
        std::cout << '\n';
    }
}

int main(int argc, char **argv)
try {
    if (argc != 3)
        throw std::runtime_error("usage: run_model LIBRARY MODEL < INPUTS");
    std::cin.exceptions(std::ios::failbit);
    run(argv[1], argv[2]);
    return 0;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
