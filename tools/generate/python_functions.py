"""The public Python functions of each binding, and their forms for TorchScript."""

from __future__ import annotations

import ast
import inspect
from dataclasses import dataclass

from generate.language import Enum, Form, Function, Op
from generate.model import Folder, dims_of
from generate.python_forms import forms_of, listed, module, parameters_of, type_of_option


@dataclass(frozen=True)
class Binding:
    doc: str
    imports: str
    takes: str
    gives: str
    settings: tuple[str, ...] = ()  # that are keywords, since the framework has no such switch


_BINDINGS = {
    "arrays": Binding("For any DLPack array.", "from rtdet._libraries import library_of",
                      "Array", "Array", ("allow_tf32",)),
    "torch": Binding("For torch.", "from torch import Tensor\nfrom torch.fx import Proxy\n"
                     "from rtdet._torch.binding import BINDING, as_node", "Tensor", "Tensor"),
    "jax": Binding("For JAX.", "import jax\nfrom jax.typing import ArrayLike\n"
                   "from rtdet._jax import BINDING", "ArrayLike", "jax.Array",
                   ("allow_tf32", "deterministic")),
}  # fmt: skip
_READERS = {"number": "as_number", "threshold": "as_threshold", "integer": "as_integer",
            "pair": "as_pair", "numbers": "as_numbers", "three": "as_three", "four": "as_four"}  # fmt: skip
_SIZE_PAIRS = {"output_size", "image_size"}  # each a height and a width


@dataclass(frozen=True)
class Argument:
    name: str
    default: str  # "" if it has none
    is_keyword: bool
    means: str
    annotation: str  # with {} for an array
    reading: str
    scripted: str  # the reading in TorchScript


def _read(op: Op, label: str, name: str, means: str, default: str) -> tuple[str, str, str]:
    """The last three fields of an Argument."""
    tensor, option, first = op.tensor(means), op.option(means), op.inputs[0]
    like = first.name + "[0]" * bool(first.length)
    if tensor and tensor.reader == "rois":
        columns = int(dims_of(tensor)[-1]) - 1
        reading = f"as_rois(library, {label}, {name}, {like}, {columns})"
        return "{0} | Sequence[{0}]", reading, f"joined_rois({name}, {like}, {columns})"
    if tensor and tensor.reader == "table":
        return "{} | Sequence[Any]", f"as_table(library, {label}, {name}, {like})", name
    if tensor and tensor.length:
        return "Sequence[{}]", f"as_arrays(library, {label}, {name})", name
    if tensor:
        return "{}", f"library.array({label}, {name})", name
    if name in _SIZE_PAIRS:
        return "int | Sequence[int]", f"*as_pair({label}, {name})", f"{name}[0], {name}[1]"
    if means in op.sizes.split():
        return "int", f"as_count({label}, {name})", name
    if option and isinstance(option.kind, Enum):
        words, start = (
            [word for _, word, _ in option.kind.members],
            f"{option.kind.first} + " * bool(option.kind.first),
        )
        return (
            "str",
            f"{start}as_choice({label}, {name}, {tuple(words)})",
            f"{start}{words}.index({name})",
        )
    if option:
        numbers = "tuple[float, float, float]" if option.kind == "three" else "Sequence[float]"
        annotation = {"int[]": "int | Sequence[int]", "float[]": numbers}
        reading = (
            f"bool({name})"
            if option.kind == "flag"
            else f"{_READERS[str(option.kind)]}({label}, {name})"
        )
        scripted = f"list({name})" if option.kind in ("three", "four", "pair") else name
        return annotation.get(type_of_option(option), type_of_option(option)), reading, scripted
    return type(ast.literal_eval(default)).__name__, name, name


def _arguments(op: Op, function: Function) -> list[Argument]:
    scope: dict[str, object] = {}
    exec(f"def function({function.signature}): pass", scope)
    arguments = []
    for name, parameter in inspect.signature(scope["function"]).parameters.items():  # type: ignore[arg-type]
        default = "" if parameter.default is parameter.empty else repr(parameter.default)
        means = function.means.get(name, name)
        annotation, reading, scripted = _read(
            op, f'"{function.name}: {name}"', name, means, default
        )
        if default == "None" or getattr(op.tensor(means), "optional", False):
            annotation, reading = f"{annotation} | None", f"None if {name} is None else {reading}"
        is_keyword = parameter.kind is parameter.KEYWORD_ONLY
        arguments.append(Argument(name, default, is_keyword, means, annotation, reading, scripted))
    return arguments


def _form_of(op: Op, function: Function) -> Form:
    return next(form for form in forms_of(op) if form.name == (function.form or function.name))


def _form_arguments(op: Op, function: Function, readings: dict[str, str]) -> str:
    values = {**readings, **function.given}
    for name in values.keys() & _SIZE_PAIRS:
        values.update(height=values[name], width="")
    names = [parameter.means for parameter in parameters_of(op, _form_of(op, function))]
    return ", ".join(filter(None, (values.get(name, "None") for name in names)))


def _results(op: Op, function: Function) -> tuple[str, str]:
    """Their annotation, and what picks them from the form's."""
    if function.wrapper:
        return function.returns or "{0}", ""
    names = _form_of(op, function).results.split()
    shown = [t for t in op.outputs if t.name in names and not t.only_for_backward]
    annotation = "{0}" if len(shown) == 1 else f"tuple[{', '.join(['{0}'] * len(shown))}]"
    return annotation, "[0]" * (len(shown) < len(names))


def _function(op: Op, function: Function, name: str, binding: Binding) -> str:
    arguments, (returns, pick) = _arguments(op, function), _results(op, function)
    texts = [
        f"{a.name}: {a.annotation.format(binding.takes)}" + f" = {a.default}" * bool(a.default)
        for a in arguments
    ]
    settings = [setting for setting in binding.settings if op.option(setting)]
    positional = sum(not argument.is_keyword for argument in arguments)
    keywords = texts[positional:] + [f"{setting}: bool = False" for setting in settings]
    signature = ", ".join([*texts[:positional], *["*"] * bool(keywords), *keywords])

    first = arguments[0].name
    given = f"{first}[0] if isinstance({first}, (list, tuple)) and {first} else {first}"
    given = given if op.inputs[0].length else first
    library = f'library_of("{function.name}: {first}", {given})' if name == "arrays" else "BINDING"
    if settings:
        library += f".with_settings({', '.join(f'{s}=bool({s})' for s in settings)})"
    body = f"library = {library}\n    "
    if name == "torch":
        traced = " or ".join(
            f"isinstance({a.name}, Proxy)" for a in arguments if op.tensor(a.means)
        )
        body = f"if {traced}:\n        return as_node({function.name}, locals())\n    {body}"
    if function.wrapper:
        body += (
            f"return _wrappers.{function.name}(library, {', '.join(a.reading for a in arguments)})"
        )
    else:
        values = _form_arguments(op, function, {a.means: a.reading for a in arguments})
        body += f'return library.run("{_form_of(op, function).name}", {values}){pick}'
    doc = inspect.cleandoc(function.doc).replace("\n", "\n    ")
    doc += "\n    " * ("\n" in doc)
    return f'def {function.name}({signature}) -> {returns.format(binding.gives)}:\n    """{doc}"""\n    {body}\n\n'


_SCRIPTED_TYPES = {"{0} | Sequence[{0}]": "Union[Tensor, List[Tensor]]", "{} | Sequence[Any]": "Tensor",
                   "int | Sequence[int]": "BroadcastingList2[int]",
                   "tuple[float, float, float]": "Tuple[float, float, float]",
                   "Sequence[float]": "Tuple[float, float, float, float]"}  # fmt: skip


def _scripted(op: Op, function: Function) -> str:
    """TorchScript has no keyword-only defaults, and forgets a `*` when it saves."""
    arguments, (returns, pick) = _arguments(op, function), _results(op, function)
    texts: list[str] = []
    for argument in arguments:
        plain = argument.annotation.removesuffix(" | None")
        annotation = _SCRIPTED_TYPES.get(plain, plain.format("Tensor"))
        if annotation.startswith("Broadcasting") and argument.default:
            annotation = "Tuple[int, int]"  # its default would not be broadcast
        annotation = annotation if plain == argument.annotation else f"Optional[{annotation}]"
        # A choice that is required stays in its place, with a default that is refused.
        default = argument.default or '""' * any("=" in text for text in texts)
        texts.append(f"{argument.name}: {annotation}" + f" = {default}" * bool(default))
    values = _form_arguments(op, function, {a.means: a.scripted for a in arguments})
    returns = returns.format("Tensor").replace("tuple", "Tuple")
    call = f"torch.ops.rtdet.{_form_of(op, function).name}({values}){pick}"
    return f"def {function.name}({', '.join(texts)}) -> {returns}:\n    return {call}\n\n"


def files(folders: list[Folder]) -> dict[str, str]:
    functions = [(op, f) for folder in folders for op in folder.ops for f in op.functions]
    functions.sort(key=lambda pair: pair[1].name)
    readers = ["as_arrays", "as_choice", "as_count", "as_rois", "as_table", *_READERS.values()]
    shared = ["from rtdet import _wrappers", "from rtdet._library import Array",
              f"from rtdet._arguments import {listed(readers)}"]  # fmt: skip
    texts = {}
    for name, binding in _BINDINGS.items():
        text = module(binding.doc, binding.imports, *shared)
        text += f"__all__ = {[function.name for _, function in functions]}\n\n"
        texts[f"{name}.py"] = text + "".join(_function(op, f, name, binding) for op, f in functions)
    scripted = module(
        "What TorchScript compiles in place of the functions that have no wrapper.",
        "from typing import List, Optional, Tuple, Union\nimport torch\nfrom torch import Tensor",
        "from torch.jit.annotations import BroadcastingList2",
        "from rtdet._torch.script_parts import joined_rois",
    ).replace("from __future__ import annotations\n", "")
    texts["scripted.py"] = scripted + "".join(
        _scripted(*pair) for pair in functions if not pair[1].wrapper
    )
    return texts
