"""A form as an operator of torch: registered, differentiable, and quick when nothing is watching."""

from __future__ import annotations

import functools
from typing import Any, Callable, Sequence

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._pytree import tree_flatten, tree_unflatten

from rtdet import _autograd, _derivatives
from rtdet._generated.forms import FORMS
from rtdet._library import Form, Library
from rtdet._torch import traced_sizes
from rtdet._torch.fake import FAKE
from rtdet._torch.formulas import FORMULAS
from rtdet._torch.registry import REGISTRY, define
from rtdet._torch_library import Torch

_REAL = Torch()

_PLAIN_TYPES = (Tensor, torch.nn.Parameter, type(None))
# These are private. Should a torch lack one of the first two, every call takes the dispatcher.
_has_dispatch_mode = getattr(torch._C, "_len_torch_dispatch_stack", lambda: True)
_has_function_mode = getattr(torch._C, "_is_torch_function_mode_enabled", lambda: True)
_is_jit_tracing = getattr(torch._C, "_get_tracing_state", lambda: False)
_has_transform = torch._C._are_functorch_transforms_active
_is_profiling = torch.autograd._profiler_enabled  # type: ignore[attr-defined]
# As in a vectorized Jacobian, which no mode or transform gives away.
_is_batched = torch._C._functorch.is_legacy_batchedtensor
# The public one imports the compiler at once, which takes a second.
_hidden_from_compiler = getattr(torch, "_disable_dynamo", torch.compiler.disable)


def _is_transformed() -> bool:
    return _has_transform()


# torch 2.4's compiler cannot trace that call. assume_constant_result would import it to set this.
vars(_is_transformed)["_dynamo_marked_constant"] = True


def _is_plain(tensors: Sequence[Any]) -> bool:
    for tensor in tensors:
        if type(tensor) not in _PLAIN_TYPES:
            return False
    return (tensors[0].is_cuda or tensors[0].is_cpu) and not (
        _has_dispatch_mode()
        or _has_function_mode()
        or _has_transform()
        or _is_jit_tracing()
        or _is_profiling()
        or forward_ad._current_level >= 0
    )


def _register(schema: str, run: Callable[..., Any]) -> Any:
    """run(library, *arguments) is both the kernel and the fake one."""
    name = schema.partition("(")[0]
    define(schema)
    for device in ("CPU", "CUDA"):
        # After a graph break, torch.compile would otherwise trace into the kernel.
        REGISTRY.impl(name, _hidden_from_compiler(lambda *a: run(_REAL, *a)), device)
    torch.library.register_fake(f"rtdet::{name}", lambda *a: run(FAKE, *a), lib=REGISTRY)
    return getattr(torch.ops.rtdet, name).default


class Operator:
    """A trip through the dispatcher and back into Python costs more than the kernel's launch. So a
    call that nothing traces, profiles or intercepts goes straight to the kernel.
    """

    def __init__(self, name: str, form: Form) -> None:
        self.name, self.form, self.formula = name, form, FORMULAS.get(name)
        self.tensors, self.tracked = form.tensors, form.tracked
        self.takes_list, self.gives_list = "(Tensor[]" in form.schema, form.schema.endswith("[]")
        spare = {"for_backward": False} if form.has_spare_results else {}
        self.infer = functools.partial(form.run, _REAL, **spare)
        self.registered = _register(form.schema, self._run_whole)
        if self.gives_list:
            # torch can loop over a batch of gradients only for an operator that returns no list.
            self.one_of_list = _register(
                "_" + form.schema.replace(") -> Tensor[]", ", int item) -> Tensor"),
                lambda *arguments: form.run(*arguments[:-1])[arguments[-1]],
            )
        if form.tracked:
            self._add_gradient()

    def call(self, arguments: tuple[Any, ...]) -> Any:
        tensors = arguments[: self.tensors]
        if self.takes_list:
            tensors = (*tensors[0], *tensors[1:])
        if torch.compiler.is_compiling() or not _is_plain(tensors):
            return self._call_watched(tensors, arguments)
        if self.tracked and torch.is_grad_enabled():
            leaves = arguments[0] if self.takes_list else arguments[: self.tracked]
            for leaf in leaves:
                if leaf is not None and leaf.requires_grad:
                    return self.record(*leaves, arguments)
        return self.infer(*arguments)

    def _call_watched(self, tensors: Sequence[Any], arguments: tuple[Any, ...]) -> Any:
        if self.formula and (_is_transformed() or _derivatives.is_in_forward_mode()):
            return self.compose(*arguments)
        if self.tracked and not torch.compiler.is_compiling() and _has_transform():
            return self.transformable.apply(*tensors, arguments)
        if not torch.compiler.is_compiling() and _is_jit_tracing():
            return traced_sizes.call(self.registered, arguments)
        return self.registered(*arguments)

    def compose(self, *arguments: Any) -> Any:
        assert self.formula
        if not torch.compiler.is_compiling():
            # Any number will do in place of a learned option.
            options = [0.0 if isinstance(a, Tensor) else a for a in arguments[self.tensors :]]
            self.form.run(FAKE, *arguments[: self.tensors], *options)
        return self.formula(*arguments)

    def _run_whole(self, library: Library, *arguments: Any) -> Any:
        """A registered operator returns tensors only."""
        results = self.form.run(library, *arguments)
        if not self.form.takes_wanted:
            return results
        grad, wanted = arguments[0], arguments[-1]
        return tuple(
            r if w and r is not None else grad.new_empty(0) for r, w in zip(results, wanted)
        )

    def _add_gradient(self) -> None:
        form, name = self.form, self.name
        refusal = f"{name} has no gradient; detach its inputs"
        if name.endswith("_backward"):
            refusal = f"{name[: -len('_backward')]} has no second derivative"
        keep: Any = functools.partial(form.keep, _REAL) if form.keep else lambda *_: None
        gradient = _autograd.Gradient(name, keep, self._pull_back, refusal, form.has_spare_results)

        def returning_no_list(run: Callable[..., Any]) -> Callable[..., Any]:
            return (lambda *arguments: tuple(run(*arguments))) if self.gives_list else run

        quick = _autograd.recording(gradient, returning_no_list(functools.partial(form.run, _REAL)))
        # The engine calls this, and compiled autograd traces `backward`.
        quick._backward_cls.apply = self._with_shortcut(quick.backward)
        # Function.apply itself only adds the handling of torch.func, which never comes this way.
        self.record = super(torch.autograd.Function, quick).apply  # type: ignore[misc]
        self.transformable = _autograd.recording_for_transforms(
            gradient._replace(pull_back=self._pull_back_for_all),
            returning_no_list(self.registered),
            self._map,
        )

        def below_autograd(keys: Any, *arguments: Any) -> Any:
            with torch._C._AutoDispatchBelowAutograd():
                return self.registered.redispatch(
                    keys & torch._C._after_autograd_keyset, *arguments
                )

        dispatched = _autograd.recording(
            gradient._replace(keep=lambda results, keys, *arguments: keep(results, *arguments)),
            returning_no_list(below_autograd),
        )

        def differentiate(keys: Any, *arguments: Any) -> Any:
            _derivatives.refuse_tangents(name, arguments)
            leaves = arguments[0] if self.takes_list else arguments[: self.tracked]
            if not _derivatives.needs_gradient(leaves):
                return below_autograd(keys, *arguments)
            results = dispatched.apply(*leaves, (keys, *arguments))
            return list(results) if self.gives_list else results

        REGISTRY.impl(name, differentiate, "Autograd", with_keyset=True)

    def _with_shortcut(self, general: Callable[..., Any]) -> Callable[..., Any]:
        """A short backward pass is bound by the host. A plain one goes straight to the kernel."""
        form, backward = self.form, FORMS.get(self.form.backward)
        if not backward or self.name.endswith("_backward"):
            return general
        run, gives_one = backward.run, not (backward.takes_wanted or self.takes_list)
        takes_wanted, rest = backward.takes_wanted, (None,) * (form.tracked - form.trainable + 1)

        def apply(ctx: Any, grad: Tensor, *spare: Any) -> Any:
            if (
                grad is None
                or torch.is_grad_enabled()
                or not _is_plain((grad,))
                or _is_batched(grad)
            ):
                return general(ctx, grad, *spare)
            if not takes_wanted:
                found = run(_REAL, grad, *ctx.saved_tensors, *ctx.constants)
                return (found, *rest) if gives_one else (*found, *rest)
            wanted = ctx.needs_input_grad
            if True in wanted[form.trainable :]:
                return general(ctx, grad)
            return run(_REAL, grad, *ctx.saved_tensors, *ctx.constants, wanted) + rest

        return apply

    def _pull_back(self, wanted: Sequence[bool], grads: Sequence[Tensor], *kept: Any) -> Any:
        form, backward = self.form, OPERATORS[self.form.backward]
        if self.formula and (torch.is_grad_enabled() or any(wanted[form.trainable :])):
            return self._differentiate_formula(wanted, grads[0], kept)
        if backward.form.takes_wanted and any(wanted[form.trainable :]):
            raise NotImplementedError(f"{self.name}: targets are constants; detach them")
        arguments = [list(grads) if self.gives_list else grads[0], *kept]
        if backward.form.takes_wanted:
            arguments.append(list(wanted[: form.trainable]))
        if not _is_batched(grads[0]):
            found = backward.call(tuple(arguments))
        elif backward.gives_list:
            found = [backward.one_of_list(*arguments, item) for item in range(len(wanted))]
            message = f"{self.name} has no vectorized second derivative"
            found = [_derivatives.refusing_gradient(each, grads, message) for each in found]
        else:
            found = backward.registered(*arguments)
        if not backward.form.takes_wanted:
            return found if backward.gives_list else (found,)
        return [found[at] if is_wanted else None for at, is_wanted in enumerate(wanted)]

    def _differentiate_formula(self, wanted: Sequence[bool], grad: Tensor, kept: Any) -> Any:
        assert self.formula
        is_recorded = torch.is_grad_enabled()
        with torch.enable_grad():
            # Views keep apart what two arguments have in common.
            own = [t.view_as(t) if is_wanted else t for t, is_wanted in zip(kept, wanted)]
            result = self.formula(*own, *kept[len(own) :])
        leaves = [tensor for tensor, is_wanted in zip(own, wanted) if is_wanted]
        found = iter(
            torch.autograd.grad(result, leaves, grad, create_graph=is_recorded, allow_unused=True)
        )
        return [next(found) if is_wanted else None for is_wanted in wanted]

    def _pull_back_for_all(self, wanted: Sequence[bool], *rest: Any) -> Any:
        """torch.func would take a gradient that is left out for 0, even if it is the only one."""
        count = len(wanted) - (self.tensors - self.tracked)
        if not any(wanted[:count]):
            raise NotImplementedError(f"{self.name}: boxes are constants; detach them")
        return (*self._pull_back(wanted[:count], *rest), *[None] * (len(wanted) - count))

    def _map(self, info: Any, dims: Any, *inputs: Any) -> tuple[Any, Any]:
        """vmap, as a call for each item."""
        (values, structure), dims = tree_flatten(inputs[-1]), tree_flatten(dims[-1])[0]
        if info.batch_size == 0:
            raise ValueError(f"{self.name} cannot be mapped over an empty batch")
        calls = [
            tree_unflatten(
                [v if dim is None else v.select(dim, item) for v, dim in zip(values, dims)],
                structure,
            )
            for item in range(info.batch_size)
        ]
        results = [
            self.call(each) if _has_transform() else self.registered(*each) for each in calls
        ]
        if isinstance(results[0], Tensor):
            return torch.stack(results), 0
        return tuple(map(torch.stack, zip(*results))), (0,) * len(results[0])


OPERATORS = {name: Operator(name, form) for name, form in FORMS.items()}
