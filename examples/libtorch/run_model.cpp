// Runs a model that uses rtdet's operators, with no Python:
//
//   run_model MODEL DEVICE INPUTS OUTPUTS
//
// MODEL is an AOTInductor package (.pt2) or a TorchScript file, and DEVICE is cpu or cuda. INPUTS
// is a tuple of tensors from torch.save, and so will OUTPUTS be. Nothing here names rtdet: it is
// enough that the program is linked with librtdet_torch.
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <fstream>
#include <iostream>
#include <iterator>

using tensors = std::vector<at::Tensor>;

static tensors moved_to(at::Device device, const c10::IValue &tensor_or_tuple)
{
    if (tensor_or_tuple.isTensor())
        return {tensor_or_tuple.toTensor().to(device)};
    tensors moved;
    for (const c10::IValue &item : tensor_or_tuple.toTupleRef().elements())
        moved.push_back(item.toTensor().to(device));
    return moved;
}

static c10::IValue as_tuple(const tensors &items)
{
    return c10::ivalue::Tuple::create(std::vector<c10::IValue>(items.begin(), items.end()));
}

static c10::IValue load(const std::string &path)
{
    std::ifstream file(path, std::ios::binary);
    TORCH_CHECK(file, "cannot read ", path);
    return torch::jit::pickle_load({std::istreambuf_iterator<char>(file), {}});
}

static void save(const tensors &items, const std::string &path)
{
    const std::vector<char> bytes = torch::jit::pickle_save(as_tuple(items));
    std::ofstream file(path, std::ios::binary);
    file.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    TORCH_CHECK(file.flush(), "cannot write ", path);
}

static tensors run(const std::string &path, at::Device device, const c10::IValue &given)
{
    const c10::InferenceMode no_gradients;
    // A server would give each request a stream. The operators follow the current one.
    c10::OptionalStreamGuard stream;
    if (device.is_cuda())
        stream.reset_stream(c10::impl::VirtualGuardImpl(at::kCUDA).getStreamFromGlobalPool(device));

    const tensors inputs = moved_to(device, given);
    if (path.size() > 4 && path.substr(path.size() - 4) == ".pt2") {
        torch::inductor::AOTIModelPackageLoader package(path);
        return moved_to(at::kCPU, as_tuple(package.run(inputs)));
    }
    torch::jit::Module module = torch::jit::load(path, device);
    return moved_to(at::kCPU, module.forward({inputs.begin(), inputs.end()}));
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        std::cerr << "usage: run_model MODEL DEVICE INPUTS OUTPUTS\n";
        return 2;
    }
    try {
        save(run(argv[1], at::Device(argv[2]), load(argv[3])), argv[4]);
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
    return 0;
}
