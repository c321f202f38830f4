"""What every registered operator has in common."""

from __future__ import annotations

import functools
from typing import Any, Callable, Sequence

import torch
from torch import Tensor
from torch._library.autograd import Info, make_autograd_impl

from rtdet import _derivatives
from rtdet._libraries import Torch

TORCH = Torch(torch)
_registry = torch.library.Library("rtdet", "DEF")

is_deterministic = TORCH.is_deterministic

_PLAIN_TYPES = (Tensor, torch.nn.Parameter, type(None))
_plain_nodes: set[type] = set()
# These are private. Should a torch lack one of the first three, every call takes the dispatcher.
_has_dispatch_mode = getattr(torch._C, "_len_torch_dispatch_stack", lambda: True)
_has_function_mode = getattr(torch._C, "_is_torch_function_mode_enabled", lambda: True)
_has_transform = getattr(torch._C, "_are_functorch_transforms_active", lambda: True)
_is_jit_tracing = getattr(torch._C, "_get_tracing_state", lambda: False)


def require_tensors(name: str, **values: object) -> None:
    for argument, value in values.items():
        # A tracer's stand-in for a tensor is no Tensor, but has __torch_function__.
        if not isinstance(value, Tensor) and not hasattr(value, "__torch_function__"):
            raise TypeError(f"{name}: {argument} is a {type(value).__name__}, but must be a tensor")


def is_autocasting(tensor: Tensor) -> bool:
    return tensor.device.type in ("cuda", "cpu") and torch.is_autocast_enabled(tensor.device.type)


def _is_intercepted() -> object:
    return (
        _has_dispatch_mode()
        or _has_function_mode()
        or _has_transform()
        or _is_jit_tracing()
        or _derivatives.is_in_forward_mode()
    )


def is_batched(grad: Tensor) -> bool:
    """As in a vectorized Jacobian, which no mode or transform gives away."""
    return torch._C._functorch.is_legacy_batchedtensor(grad)


def is_plain_call(tensors: Sequence[Any]) -> bool:
    for tensor in tensors:
        if type(tensor) not in _PLAIN_TYPES:
            return False
    return (tensors[0].is_cuda or tensors[0].is_cpu) and not _is_intercepted()


def is_plain_backward(ctx: Any, grad: Tensor) -> bool:
    """Whether the forward call was plain, and nothing records or intercepts its gradient."""
    return (
        type(ctx) in _plain_nodes
        and type(grad) is Tensor
        and not (torch.is_grad_enabled() or _is_intercepted() or is_batched(grad))
    )


class Operator:
    """A registered operator. Its tensors come first. `kernel` and `fake` also take the library.

    A trip through the dispatcher and back into Python costs more than the kernel's launch. So a
    call that nothing traces or intercepts goes straight to the kernel.
    """

    def __init__(self, schema: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> None:
        self.name, _, rest = schema.partition("(")
        self.parameters = rest.partition(")")[0]
        self.tensors = self.parameters.count("Tensor")
        self.kernel = functools.partial(kernel, TORCH)
        # For a plain call that records no gradient, which may leave out what only that needs.
        self.infer: Callable[..., Any] = self.kernel
        self.record: Callable[..., Any] | None = None
        self.trainable = 0
        _registry.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
        for device in ("CPU", "CUDA"):
            # After a graph break, torch.compile would otherwise trace into the kernel.
            _registry.impl(self.name, torch.compiler.disable(lambda *a: kernel(TORCH, *a)), device)
        torch.library.register_fake(
            f"rtdet::{self.name}", lambda *a: fake(TORCH, *a), lib=_registry
        )
        self.registered = getattr(torch.ops.rtdet, self.name).default

    def set_gradient(
        self,
        gradient: Callable[..., Sequence[Any]],
        remember: Callable[..., None],
        trainable: int = 1,
    ) -> None:
        """As for torch.library.register_autograd, but of the first `trainable` arguments alone."""
        rest = (None,) * (self.parameters.count(",") + 1 - trainable)
        name = self.name
        in_reverse = make_autograd_impl(
            self.registered, Info(lambda *a: (*gradient(*a), *rest), remember)
        )

        # register_autograd alone would drop tangents.
        def differentiate(keys: Any, *arguments: Any) -> Any:
            _derivatives.refuse_tangents(name, arguments)
            return in_reverse(keys, *arguments)

        _registry.impl(name, differentiate, "Autograd", with_keyset=True)
        kernel = self.kernel

        # As one tuple, the other arguments cost autograd nothing.
        def forward(ctx: Any, *tensors_and_arguments: Any) -> Any:
            arguments = tensors_and_arguments[-1]
            output = kernel(*arguments)
            remember(ctx, arguments, output)
            return output

        def backward(ctx: Any, *grads: Any) -> tuple[Any, ...]:
            return (*gradient(ctx, *grads), None)

        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        function: Any = type(f"rtdet_{self.name}", (torch.autograd.Function,), methods)
        # The node's own `apply` would look `backward` up on every call.
        function._backward_cls.apply = backward
        _plain_nodes.add(function._backward_cls)
        # Function.apply itself only adds the handling of torch.func, which never comes this way.
        self.record = super(torch.autograd.Function, function).apply  # type: ignore[misc]
        self.trainable = trainable

    def refuse_gradient(self, trainable: int, message: str) -> None:
        """So that a gradient that we lack does not pass for 0."""

        def refuse(*_: object) -> tuple[Any, ...]:
            raise NotImplementedError(message)

        self.set_gradient(refuse, lambda ctx, inputs, output: None, trainable)

    def add_backward(self, trainable: int, fill: Callable[..., None]) -> None:
        """Registers NAME_backward, for an operator whose gradients need all its arguments.

        fill(grad, gradients, *arguments) writes those of the gradients that are not None.
        """
        tensors = self.tensors

        def new_gradients(_: object, grad: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
            return tuple(
                torch.empty_like(tensor) if is_wanted else grad.new_empty(0)
                for tensor, is_wanted in zip(arguments, arguments[-1])
            )

        def kernel(library: object, grad: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
            gradients = new_gradients(library, grad, *arguments)
            fill(grad, _wanted_only(gradients, arguments[-1]), *arguments[:-1])
            return gradients

        results = ", ".join(["Tensor"] * trainable)
        schema = (
            f"{self.name}_backward(Tensor grad, {self.parameters}, bool[] wanted) -> ({results})"
        )
        backward = Operator(schema, kernel, new_gradients)
        backward.refuse_gradient(1 + tensors, f"{self.name} has no second derivative")

        def remember(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
            ctx.save_for_backward(*inputs[:tensors])
            ctx.options = inputs[tensors:]

        def gradient(ctx: Any, grad: Tensor) -> Sequence[Tensor | None]:
            wanted, saved = ctx.needs_input_grad[:trainable], ctx.saved_tensors
            if not is_plain_backward(ctx, grad):
                return _wanted_only(backward(grad, *saved, *ctx.options, list(wanted)), wanted)
            gradients = [torch.empty_like(t) if w else None for t, w in zip(saved, wanted)]
            fill(grad, gradients, *saved, *ctx.options)
            return gradients

        self.set_gradient(gradient, remember, trainable)

    def __call__(self, *arguments: Any) -> Any:
        if torch.compiler.is_compiling() or not is_plain_call(arguments[: self.tensors]):
            return self.registered(*arguments)
        if self.record and torch.is_grad_enabled():
            trainable = arguments[: self.trainable]
            for tensor in trainable:
                if tensor is not None and tensor.requires_grad:
                    return self.record(*trainable, arguments)
        return self.infer(*arguments)


def _wanted_only(gradients: Sequence[Tensor], wanted: Sequence[bool]) -> tuple[Tensor | None, ...]:
    return tuple(gradient if is_wanted else None for gradient, is_wanted in zip(gradients, wanted))
