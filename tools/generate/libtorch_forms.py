"""The table behind librtdet_torch: each forward form, as bindings/libtorch/form.h describes one."""

from __future__ import annotations

import re

from generate.c_headers import comment
from generate.language import Form, Op, Option
from generate.model import ALL_DECLARATIONS, Folder, dims_of, entries_of
from generate.python_forms import Parameter, forms_of, parameters_of, schema_of

_TYPES = {"Tensor": "TENSOR", "int": "INTEGER", "SymInt": "INTEGER", "bool": "FLAG",
          "float": "NUMBER"}  # fmt: skip
_MOST_PARAMETERS = 24
# What a form may say of a parameter, and the kind of form_source that says it in C.
_EXPRESSIONS = {
    r"(?P<name>\w+)": "ITEMS",
    r"(?P<name>\w+)\[(?P<begin>\d*):(?P<end>\d*)\]": "ITEMS",
    r"(?P<name>\w+) or 0\.0": "ITEMS",
    r"(?P<otherwise>.+) if (?P<name>\w+) is None else (?P=name)": "ITEMS",
    r"len\((?P<name>\w+)\)": "LENGTH",
    r"(?P<name>\w+) is not None": "IS_GIVEN",
}


def _parameter(parameter: Parameter) -> str:
    more = {"?": " | OPTIONAL", "]": " | LIST"}.get(parameter.type[-1], "")
    return f'{{"{parameter.name}", {_TYPES[parameter.type.rstrip("?[]")]}{more}}}'


def _number(text: str) -> str:
    words = {"False": "0", "True": "1", 'float("-inf")': "-INFINITY", 'float("inf")': "INFINITY"}
    return words.get(text) or repr(float(text))


def _source(op: Op, form: Form, expression: str) -> str:
    """`expression` is Python's, as in Form.given."""
    numbers = {parameter.name: at for at, parameter in enumerate(parameters_of(op, form))}
    dims = dims_of(op.inputs[0])
    if expression in dims and expression not in numbers:
        return f"{{DIMENSION, {numbers[op.inputs[0].name]}, {len(dims) - dims.index(expression)}, 0, 0}}"
    for pattern, kind in _EXPRESSIONS.items():
        match = re.fullmatch(pattern, expression)
        parts = match.groupdict() if match else {}
        if parts.get("name") in numbers:
            items = f"{parts.get('begin') or 0}, {parts.get('end') or 'MAX_ITEMS'}"
            otherwise = _number(parts.get("otherwise", "0"))
            return f"{{{kind}, {numbers[parts['name']]}, {items}, {otherwise}}}"
        if kind == "IS_GIVEN" and match:  # of an output
            expression = str(parts["name"] in form.results.split())
    try:
        return f"{{CONSTANT, NONE, 0, 0, {_number(expression)}}}"
    except ValueError:
        raise ValueError(f"{form.name}: {__name__} cannot say {expression!r} in C yet") from None


def _default(option: Option) -> str:
    """torch's stable interface does not tell its settings, so they are off."""
    return "False" if option.setting else repr(option.default)


def _array(name: str, type: str, items: list[str]) -> str:
    return f".{name} = (const {type}[]){{{', '.join(items)}}}, " if items else ""


def _form(op: Op, form: Form) -> str:
    parameters, results = parameters_of(op, form), form.results.split()
    numbers = {parameter.means: str(at) for at, parameter in enumerate(parameters)}
    values = {**{p.means: p.name for p in parameters}, **form.given}
    outputs = [tensor.name for tensor in op.outputs]
    if len(parameters) > _MOST_PARAMETERS:
        raise ValueError(f"{form.name} has more parameters than bindings/libtorch has room for")

    made = []
    for tensor in op.outputs:
        types = tensor.made or tensor.types
        like = types.of[0] if types.kind == "like" else op.inputs[0].name
        is_made = str(tensor.name in [*results, form.trimmed_by]).lower()
        made.append(f"{{{is_made}, {numbers[like] if tensor.shape == '...' else 'NONE'}}}")
    options = [values.get(option.name) or _default(option) for option in op.options]
    arrays = [
        _array("parameters", "form_parameter", list(map(_parameter, parameters))),
        _array("inputs", "int", [numbers.get(tensor.name, "NONE") for tensor in op.inputs]),
        _array("sizes", "form_source", [_source(op, form, values[s]) for s in op.sizes.split()]),
        _array("options", "form_source", [_source(op, form, each) for each in options]),
        _array("outputs", "form_output", made),
        _array("results", "int", [str(outputs.index(name)) for name in results]),
    ]
    schema = schema_of(form.name, parameters, ["Tensor"] * len(results))
    return f"""DEFINE_KERNEL({form.name})
        static const form {form.name}_form = {{.name = "{form.name}", .schema = "{schema}",
        .function = "{entries_of(op)[0].name}", .kernel = {form.name}_kernel, {"".join(arrays)}
        .parameter_count = {len(parameters)}, .option_count = {len(options)},
        .result_count = {len(results)},
        .count = {outputs.index(form.trimmed_by) if form.trimmed_by else "NONE"}}};\n\n"""


def files(folders: list[Folder]) -> dict[str, str]:
    forms = [(op, form) for folder in folders for op in folder.ops for form in forms_of(op)]
    text = (
        comment(ALL_DECLARATIONS) + '#include <math.h>\n\n#include "bindings/libtorch/form.h"\n\n'
    )
    text += "".join(_form(op, form) for op, form in forms)
    listed = "".join(f"&{form.name}_form, " for _, form in forms)
    return {
        "bindings/libtorch/generated/forms.c": f"{text}const form *const forms[] = {{{listed}NULL}};\n"
    }
