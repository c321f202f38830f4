"""The steps of SyncBatchNorm, between which mmcv sums over processes. Tensors are [n, c, pixels]."""

from __future__ import annotations

from rtdet.compat._bridge import Tensor, by_name, widened


def sync_bn_forward_mean(input: Tensor, mean: Tensor) -> None:
    mean.copy_(widened(input).mean((0, 2)))


def sync_bn_forward_var(input: Tensor, mean: Tensor, var: Tensor) -> None:
    var.copy_(((widened(input) - mean[:, None]) ** 2).mean((0, 2)))


def sync_bn_forward_output(
    input: Tensor, mean: Tensor, var: Tensor, weight: Tensor, bias: Tensor, running_mean: Tensor,
    running_var: Tensor, norm: Tensor, std: Tensor, output: Tensor, eps: float, momentum: float,
    group_size: int,
) -> None:  # fmt: skip
    std.copy_((var + eps).sqrt())
    norm.copy_((widened(input) - mean[:, None]) / std[:, None])
    output.copy_(norm * weight[:, None] + bias[:, None])
    count = input.shape[0] * input.shape[2] * group_size
    unbiased = var * (count / (count - 1)) if count > 1 else var
    for running, now in ((running_mean, mean), (running_var, unbiased)):
        # mmcv's kernel leaves their version alone, which a saved reference to them relies on.
        running.data.copy_(momentum * now + (1 - momentum) * running)


def sync_bn_backward_param(
    grad_output: Tensor, norm: Tensor, grad_weight: Tensor, grad_bias: Tensor
) -> None:
    grad_weight.copy_((widened(grad_output) * norm).sum((0, 2)))
    grad_bias.copy_(widened(grad_output).sum((0, 2)))


def sync_bn_backward_data(
    grad_output: Tensor, weight: Tensor, grad_weight: Tensor, grad_bias: Tensor, norm: Tensor,
    std: Tensor, grad_input: Tensor,
) -> None:  # fmt: skip
    shared = (grad_weight[:, None] * norm + grad_bias[:, None]) / (norm.shape[0] * norm.shape[2])
    grad_input.copy_((widened(grad_output) - shared) * (weight / std)[:, None])


ENTRIES = by_name(
    sync_bn_backward_data, sync_bn_backward_param, sync_bn_forward_mean, sync_bn_forward_output,
    sync_bn_forward_var,
)  # fmt: skip
