"""without_python_kernels.py LIBRARY CALLS OUTCOMES: calls operators that only LIBRARY has registered.

At the end it imports rtdet.torch as well.
"""

import sys
import warnings

import torch
from torch.utils._pytree import tree_leaves, tree_map_only


def outcome_of(name, arguments):
    """The results or the error; and whether the call let go of its inputs."""
    tensors = [leaf for leaf in tree_leaves(arguments) if torch.is_tensor(leaf)]
    before = [tensor._use_count() for tensor in tensors]
    try:
        results = tree_leaves(getattr(torch.ops.rtdet, name)(*arguments))
    except RuntimeError as error:
        results = str(error)
    return results, before == [tensor._use_count() for tensor in tensors]


def behind_a_slow_kernel(name, arguments):
    """On any stream but the current one, the operator would read the zeros."""
    late = tree_map_only(torch.Tensor, torch.zeros_like, arguments)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(20_000_000)
        for tensor, values in zip(tree_leaves(late), tree_leaves(arguments)):
            if torch.is_tensor(tensor):
                tensor.copy_(values)
        outcome = outcome_of(name, late)
    torch.cuda.synchronize()
    return outcome


def gradient():
    features = torch.ones(1, 1, 4, 4, requires_grad=True)
    rois = torch.tensor([[0.0, 0, 0, 3, 3]])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.ops.rtdet.roi_align(features, rois, 2, 2, 1.0, 1, 0).sum().backward()
    return features.grad, [str(each.message) for each in caught if "rtdet" in str(each.message)]


def main(library, calls_file, outcomes_file):
    torch.ops.load_library(library)
    calls = torch.load(calls_file)
    found = {"calls": [outcome_of(*call) for call in calls], "gradient": gradient()}
    if any(torch.is_tensor(leaf) and leaf.is_cuda for leaf in tree_leaves(calls)):
        found["streamed"] = [
            behind_a_slow_kernel(*call)
            for call, (results, _) in zip(calls, found["calls"])
            if not isinstance(results, str)
        ]
    assert "rtdet" not in sys.modules

    import rtdet.torch as ops

    found["gradient after import"] = gradient()
    with torch._subclasses.FakeTensorMode():
        found["fake shape"] = list(ops.roi_align(torch.ones(1, 2, 4, 4), torch.ones(3, 5), 7).shape)
    torch.save(found, outcomes_file)


if __name__ == "__main__":
    main(*sys.argv[1:])
