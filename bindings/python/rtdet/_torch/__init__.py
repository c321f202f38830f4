"""torch as a binding: each form is an operator of torch.ops.rtdet, with a fake kernel and a gradient.

Autocast needs few rules. The kernels compute in at least float32 whatever they are given, and take
float32 coordinates beside narrower features.
"""

import torch

if not hasattr(getattr(torch, "library", None), "register_autograd"):
    raise ImportError(
        f"rtdet.torch needs torch 2.4 or later, not {torch.__version__}. "
        "The functions of `rtdet` itself take tensors of any torch, without gradients."
    )
