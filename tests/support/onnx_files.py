"""Writes ONNX models, by an exporter or node by node, and runs them in ONNX Runtime."""

import io
import warnings

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper

import rtdet

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


def session_of(model, provider=CPU, with_library=True, threads=1, cuda_graph=False, **settings):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    for name, value in settings.items():
        options.add_session_config_entry(f"session.{name}", value)
    if with_library:
        options.register_custom_ops_library(rtdet.onnxruntime_library())
    providers = (
        [(CUDA, {"use_tf32": 0, "enable_cuda_graph": int(cuda_graph)})]
        if provider == CUDA
        else [CPU]
    )
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=providers)
    assert session.get_providers()[0] == provider
    session.disable_fallback()
    return session


def results_of(session, tensors):
    """An exporter drops the inputs that a model does not use."""
    feed = {
        each.name: tensors[int(each.name[1:])].detach().numpy() for each in session.get_inputs()
    }
    return [torch.from_numpy(np.asarray(array)) for array in session.run(None, feed)]


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *tensors):
        return self.function(*tensors)


def exported(model, tensors, exporter, varying=(), opset=18):
    """`varying` has the axes of each tensor that may have other sizes."""
    names = [f"x{at}" for at in range(len(tensors))]
    axes = dict(zip(names, varying))
    shapes = tuple(dict.fromkeys(each, torch.export.Dim.DYNAMIC) for each in varying)
    if not isinstance(model, (torch.nn.Module, torch.export.ExportedProgram)):
        model, shapes = Function(model).eval(), (shapes,)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        shared = {"input_names": names, "opset_version": opset}
        if exporter == "dynamo":
            shapes = shapes if varying else None
            program = torch.onnx.export(
                model, tuple(tensors), dynamic_shapes=shapes, dynamo=True, verbose=False, **shared
            )
            result = program.model_proto
        else:
            file = io.BytesIO()
            axes = {name: {axis: f"{name}_{axis}" for axis in own} for name, own in axes.items()}
            torch.onnx.export(
                model, tuple(tensors), file, dynamic_axes=axes, dynamo=False, **shared
            )
            result = onnx.load_from_string(file.getvalue())
    onnx.checker.check_model(result)
    return result


def kinds_in(model, domain):
    return {node.op_type for node in model.graph.node if node.domain == domain}


def model_of_node(kind, inputs, output_types, **attributes):
    """With the one node "DOMAIN::NAME", called "ours". An input is an array, or None."""
    domain, _, name = kind.partition("::")
    given = {f"x{at}": np.asarray(each) for at, each in enumerate(inputs) if each is not None}
    names = [f"x{at}" if f"x{at}" in given else "" for at in range(len(inputs))]
    outputs = {f"y{at}": dtype for at, dtype in enumerate(output_types)}

    def declared(name, dtype):
        element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, element_type, None)

    attributes = {
        key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
        for key, value in attributes.items()
        if value is not None
    }
    graph = helper.make_graph(
        [helper.make_node(name, names, list(outputs), "ours", domain=domain, **attributes)],
        "graph",
        [declared(key, array.dtype) for key, array in given.items()],
        [declared(*item) for item in outputs.items()],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid(domain, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8), given


def run_node(provider, kind, inputs, output_types=(np.float32,), **attributes):
    """On a GPU, the node may not fall back on the host unless it has no kernel there."""
    model, feed = model_of_node(kind, inputs, output_types, **attributes)
    is_strict = provider == CUDA and not kind.endswith(("NMSMatch", "nms_match"))
    return session_of(model, provider, disable_cpu_ep_fallback=str(int(is_strict))).run(None, feed)
