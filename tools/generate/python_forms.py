"""Python's calls of the C functions: forms, which allocate their results, and the stand-ins' entries."""

from __future__ import annotations

import re
from dataclasses import dataclass

from generate.language import (
    BOOL,
    FLOATS,
    INDICES,
    INT32,
    NUMBERS,
    SAME,
    Enum,
    Form,
    In,
    Op,
    Option,
    Out,
)
from generate.model import ALL_DECLARATIONS, Entry, Folder, dims_of, entries_of, enums_of

_SCHEMA_TYPES = {
    "number": "float",
    "threshold": "float",
    "flag": "bool",
    "numbers": "float[]",
    "three": "float[]",
    "four": "float[]",
}
_ANNOTATIONS = {"Tensor": "Array", "SymInt": "int"}


@dataclass(frozen=True)
class Parameter:
    type: str  # as in torch's schemas
    name: str
    means: str = ""  # the operator's name for it

    def annotated(self) -> str:
        base = self.type.rstrip("?[]")
        base = _ANNOTATIONS.get(base, base)
        form = {"?": "{} | None", "]": "Sequence[{}]"}.get(self.type[-1], "{}")
        return f"{self.name}: {form.format(base)}"


def type_of_option(option: Option) -> str:
    return "int[]" if option.kind == "pair" else _SCHEMA_TYPES.get(str(option.kind), "int")


def _parameter(op: Op, word: str) -> Parameter:
    type, _, names = word.rpartition(":")
    name, _, means = names.partition("=")
    means = means or name
    tensor, option = op.tensor(means), op.option(means)
    if tensor:
        type = "Tensor[]" if tensor.length else "Tensor?" if tensor.optional else "Tensor"
    return Parameter(type or (type_of_option(option) if option else "SymInt"), name, means)


def forms_of(op: Op) -> list[Form]:
    options = [option.name for option in op.options if not option.setting]
    parameters = [*(tensor.name for tensor in op.inputs), op.sizes, *options]
    results = " ".join(tensor.name for tensor in op.outputs)
    return list(op.forms) or [Form(op.name, " ".join(parameters), results)]


def parameters_of(op: Op, form: Form) -> list[Parameter]:
    return [_parameter(op, word) for word in form.parameters.split()]


def listed(items: list[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


def _call(entry: Entry, values: dict[str, str]) -> str:
    """The arguments of Library.call."""

    def option_value(option: Option) -> str:
        if option.name == "deterministic" and not entry.is_backward:
            return "False"
        return values.get(option.name) or option.setting or repr(option.default)

    inputs, outputs = (
        listed([f"{'*' * bool(t.length)}{values.get(t.name, t.name)}" for t in tensors])
        for tensors in (entry.inputs, entry.outputs)
    )
    options = listed(list(map(option_value, entry.op.options)))
    return f"_native.{entry.name}, {inputs}, {outputs}, {options}"


def _first(tensor: In) -> str:
    return tensor.name + "[0]" * bool(tensor.length)


def _size_reading(op: Op, needed: str) -> str:
    """Takes from the inputs the sizes that the text `needed` names."""
    sources = {}
    for tensor in reversed(op.inputs):
        for dims in map(dims_of, [] if tensor.optional else tensor.variants):
            for at, dim in enumerate(dims):
                index = at - len(dims) if "b?" in tensor.shape else at
                is_batch = dim == "b" and "b?" in tensor.shape
                sources[dim] = f"{_first(tensor)}.shape[{f':{index + 1}' if is_batch else index}]"
    names = [n for n in dict.fromkeys(re.findall(r"[a-z_]+", needed)) if n in sources]
    names = [name for name in names if name not in op.sizes.split()]
    if not names:
        return ""
    blanks = ["()" if ":" in sources[name] else "0" for name in names]
    return f"""try:
        {", ".join(names)} = {", ".join(sources[name] for name in names)}
    except IndexError:  # C says what is wrong
        {", ".join(names)} = {", ".join(blanks)}
    """


def _allocation(op: Op, tensor: In, given: dict[str, str]) -> str:
    made = (tensor.made if isinstance(tensor, Out) else None) or tensor.types
    like = made.of[0] if made.kind == "like" else _first(op.inputs[0])
    dtype = {INDICES: ", library.index_type", INT32: ', "int32"', BOOL: ', "bool"'}.get(made, "")
    dtype = f", library.real_type({', '.join(made.of)})" if made.kind == "real" else dtype
    shape = listed(tensor.shape.replace("b?", "*b").split())
    own = (
        f"library.empty_like({like})"
        if tensor.shape == "..."
        else f"library.empty({like}, {shape}{dtype})"
    )
    condition = given.get(tensor.condition, tensor.condition)
    return (
        f"{_allocation(op, tensor.other, given)} if {condition} else {own}" if tensor.other else own
    )


def _define(name: str, parameters: list[Parameter], body: str, last: str = "") -> str:
    annotated = ", ".join(parameter.annotated() for parameter in parameters)
    return f"def {name}(library: Library, {annotated}{last}) -> Any:\n    {body}\n\n"


def _forward(op: Op, form: Form) -> str:
    parameters, results = parameters_of(op, form), form.results.split()
    made = [t for t in op.outputs if t.name in [*results, form.trimmed_by]]
    own_sizes = {name: form.given[name] for name in op.sizes.split() if name in form.given}
    derived = {n: re.sub(r"// (.*)", r"// max(\1, 1)", e) for n, e in op.derived.items()}
    sizes = {**own_sizes, **derived}
    shapes = " ".join(each.shape for tensor in made for each in tensor.variants)
    body = _size_reading(op, " ".join([shapes, *sizes.values()]))
    if form.trimmed_by:
        first = op.inputs[0]
        layout = ", ".join(dims_of(first)[1:])
        body = f'require_one_image("{form.name}", {first.name}, "[{layout}]")\n    {body}'
    body += "".join(f"{name} = {value}\n    " for name, value in sizes.items())
    for tensor in op.outputs:
        spared = " if for_backward else None" * tensor.only_for_backward
        value = _allocation(op, tensor, form.given) + spared if tensor in made else None
        if form.is_count_final and tensor.name == form.trimmed_by:
            value = f"library.awaited_count({op.inputs[0].name})"
        body += f"{tensor.name} = {value}\n    "
    values = {**{p.means: p.name for p in parameters}, **form.given}
    outputs = listed([tensor.name for tensor in op.outputs])
    body += f"{outputs} = library.call({_call(entries_of(op)[0], values)})\n    return "
    if form.trimmed_by:
        body += f"library.trimmed({form.trimmed_by}, {', '.join(results)})" + "[0]" * (
            len(results) == 1
        )
    else:
        body += ", ".join(results)
    last = ", for_backward: bool = True" * any(tensor.only_for_backward for tensor in made)
    return _define(form.name, parameters, body, last)


def schema_of(name: str, parameters: list[Parameter], results: list[str]) -> str:
    returned = results[0] if len(results) == 1 else f"({', '.join(results)})"
    return f"{name}({', '.join(f'{p.type} {p.name}' for p in parameters)}) -> {returned}"


def _record(name: str, parameters: list[Parameter], results: list[str], **fields: object) -> str:
    schema = schema_of(name, parameters, results)
    fields = {"tensors": sum(p.type.startswith("Tensor") for p in parameters), **fields}
    pieces = " ".join(f'"{piece}"' for piece in re.findall(r".{1,80}(?: |$)", schema))
    rest = ", ".join(f"{key}={value}" for key, value in fields.items() if value)
    return f'FORMS["{name}"] = Form({pieces}, {name}, {rest})\n\n'


def _keep(name: str, parameters: list[Parameter], kept: str) -> str:
    return _define(f"_keep_{name}", [Parameter("Any", "results"), *parameters], f"return {kept}")


def _backward_by_arguments(op: Op, form: Form) -> tuple[str, str, int]:
    """The backward form, what the forward one keeps for it, and the number of gradients."""
    entry, own = entries_of(op)[1], parameters_of(op, form)
    gradients = [f"grad_{parameter.means}" for parameter in own]
    outputs = [tensor.name for tensor in entry.outputs]
    count = form.gradients or max(map(gradients.index, outputs)) + 1
    body = ""
    for tensor in entry.outputs:
        at = gradients.index(tensor.name)
        wanted = f" if wanted[{at}] else None" * tensor.optional
        body += f"{tensor.name} = library.empty_like({own[at].name}){wanted}\n    "
    values = {**{p.means: p.name for p in own}, **form.given, entry.inputs[0].name: "grad"}
    body += f"{listed(outputs)} = library.call({_call(entry, values)})\n    "
    body += f"return {listed([name if name in outputs else 'None' for name in gradients[:count]])}"
    parameters = [Parameter("Tensor", "grad"), *own, Parameter("bool[]", "wanted")]
    name, tensors = f"{form.name}_backward", [p.name for p in own if p.type.startswith("Tensor")]
    text = _define(name, parameters, body)
    text += _record(
        name, parameters, ["Tensor"] * count, tracked=1 + len(tensors), takes_wanted=True
    )
    return text, f"{listed(tensors)}, {listed([p.name for p in own[len(tensors) :]])}", count


def _backward_by_shape(op: Op, form: Form) -> tuple[str, str, int]:
    """As the last, for a gradient that needs only the shape of its tensor."""
    entry, own, first = entries_of(op)[1], parameters_of(op, form), op.inputs[0]
    inputs, results = [tensor.name for tensor in op.inputs], form.results.split()
    saved = form.saved.split() or [tensor.name for tensor in entry.inputs[1:]]
    options = [p for p in own if p.means not in [*inputs, *op.sizes.split()]]
    names = [option.name for option in options]
    layout = [Parameter("SymInt[]", "input_shape"), Parameter("bool", "channels_last")]
    if first.length:
        layout = [Parameter("SymInt[]", "shapes"), Parameter("bool[]", "channels_last")]
    tensors = [Parameter("Tensor" if name in inputs else "Tensor?", name) for name in saved]
    parameters = [Parameter("Tensor", "grad"), *tensors, *layout, *options]
    plural, name, gradient = (
        "s" * bool(first.length),
        f"{form.name}_backward",
        entry.outputs[0].name,
    )
    values = {**{p.means: p.name for p in own}, **form.given, entry.inputs[0].name: "grad"}
    body = f"""{gradient} = library.empty_map{plural}(grad, {layout[0].name}, channels_last)
    return {"list" * len(plural)}(library.call({_call(entry, values)})){"[0]" * (not plural)}"""
    kept = [
        n if n in inputs else f"results[{results.index(n)}]" if n in results else "None"
        for n in saved
    ]
    forward_kept = (
        f"{listed(kept)}, {listed([f'*library.layout{plural}_of({first.name})', *names])}"
    )

    # A mean is linear, so the gradient of its gradient is the operator itself.
    sizes = [f"grad.shape[{dims_of(op.outputs[0]).index(size)}]" for size in op.sizes.split()]
    again = f"{listed([n for n in saved if n in inputs])}, {listed([*sizes, *names])}"
    again = (
        "".join(f"None if {n} is not None else " for n in saved if n not in inputs) + f"({again})"
    )
    text = _define(name, parameters, body) + _keep(name, parameters, again)
    text += _record(name, parameters, ["Tensor" + "[]" * len(plural)], tracked=1, trainable=1,
                    backward=repr(form.name), keep=f"_keep_{name}")  # fmt: skip
    return "" if form.backward else text, forward_kept, 1


def _form(op: Op, form: Form) -> str:
    parameters, results = parameters_of(op, form), form.results.split()
    tensors = [op.tensor(parameter.means) for parameter in parameters]
    outputs = [tensor for tensor in op.outputs if tensor.name in results]
    fields: dict[str, object] = {"has_spare_results": any(t.only_for_backward for t in outputs)}
    if any(tensor.types not in (INDICES, INT32, BOOL) for tensor in outputs):
        floats = [t for t in tensors if t and t.types in (SAME, FLOATS, NUMBERS)]
        floats = [t for t in floats if t.reader != "rois" or f"grad_{t.name}" in op.backward]
        fields["tracked"] = len([tensor for tensor in floats if tensor.name != "labels"])
    text = _forward(op, form)
    if op.backward:
        needs_input = op.inputs[0].name in [tensor.name for tensor in entries_of(op)[1].inputs]
        backward, kept, count = (_backward_by_arguments if needs_input else _backward_by_shape)(
            op, form
        )
        text += backward + _keep(form.name, parameters, kept)
        name = f"{form.backward or form.name}_backward"
        fields.update(trainable=count, backward=repr(name), keep=f"_keep_{form.name}")
    return text + _record(form.name, parameters, ["Tensor"] * len(results), **fields)


def _entry(entry: Entry) -> str:
    op = entry.op
    required = max(at for at, tensor in enumerate(entry.tensors) if not tensor.optional)
    tensors = [
        f"{t.name}: {'Sequence[Array]' if t.length else 'Array'}{' = None' * (at > required)}"
        for at, t in enumerate(entry.tensors)
    ]
    options = [option for option in op.options if not option.setting]
    keywords = [
        Parameter(type_of_option(o), o.name).annotated()
        + f" = {o.default!r}" * (o.default is not None)
        for o in options
    ]
    call = _call(entry, {option.name: option.name for option in options}).replace(
        "library.", "library()."
    )
    signature = ", ".join([*tensors, *["*"] * bool(keywords), *keywords])
    return f"def {entry.name}({signature}) -> None:\n    call({call})\n\n"


def _constants(enum: Enum) -> str:
    return "".join(f"{name} = {enum.first + at}\n" for at, (name, _, _) in enumerate(enum.members))


def module(doc: str, *imports: str) -> str:
    """The formatter drops the imports that are not used."""
    lines = ["from __future__ import annotations", "from typing import Any, Sequence", *imports]
    return f'"""{doc}\n\n{ALL_DECLARATIONS}\n"""\n\n' + "\n".join(lines) + "\n\n"


def files(folders: list[Folder]) -> dict[str, str]:
    ops = [op for folder in folders for op in folder.ops]
    shared = ["from rtdet import _native", "from rtdet._library import Array, Form, Library"]
    forms = module("Calls that allocate their results, in any array library.", *shared,
                   "from rtdet._arguments import require_one_image")  # fmt: skip
    forms += "FORMS: dict[str, Form] = {}\n\n"
    forms += "".join(_form(op, form) for op in ops for form in forms_of(op))
    entries = module("The C functions, for stand-ins that are given their results' tensors.", *shared,
                     "from rtdet.compat._bridge import call, library")  # fmt: skip
    entries += "".join(_entry(entry) for op in ops for entry in entries_of(op))
    constants = module("The C API's constants.") + "".join(map(_constants, enums_of(ops)))
    constants += "".join(
        f"{n[len('RTDET_') :]} = {v}\n" for op in ops for n, v in op.constants.items()
    )
    return {"__init__.py": f'"""{ALL_DECLARATIONS}"""\n', "forms.py": forms, "entries.py": entries,
            "constants.py": constants}  # fmt: skip
