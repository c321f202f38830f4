"""For each operator, the struct of a checked call, its checks, its functions and its descriptors."""

from __future__ import annotations

import re

from generate import c_steps
from generate.c_expressions import in_c
from generate.c_headers import comment, enumeration, field_of, guarded, prototypes, range_of
from generate.language import LENGTHS, Enum, In, Op, Option, Out, Rule, Types, between
from generate.model import (
    ALL_DECLARATIONS,
    MOST_LISTED,
    Entry,
    Folder,
    dims_of,
    entries_of,
    enums_of,
    options_type,
    sizes_of,
)  # fmt: skip


def _of_call(expression: str) -> str:
    return in_c(expression, "call.{}".format)


def _call_struct(op: Op) -> str:
    tensors = {tensor.name: tensor for entry in entries_of(op) for tensor in entry.tensors}
    operands = [name + f"[{MOST_LISTED}]" * bool(t.length) for name, t in tensors.items()]
    fields = ["rt_items items"] * bool(op.each) + ["rt_i64 items"] * (op.steps is not None)
    fields += [f"void *{name}" for name in op.workspace]
    fields += [f"int {', '.join(sizes_of(op))}"] * bool(sizes_of(op))
    fields += [f"rt_operand {', '.join(operands)}", *(field_of(o, "int") for o in op.options)]
    text = f"typedef struct {op.name}_call {{\n{'; '.join(fields)};\n}} {op.name}_call;\n\n"
    if op.steps is not None:
        return text + c_steps.declarations(op)
    for entry in [] if op.each else entries_of(op):
        text += f"rtdet_status rt_{entry.name}(rt_check *check, const {op.name}_call *call);\n"
    return text + "\n"


def _call_header(folder: Folder) -> str:
    text = f'#include "ops/check.h"\n#include "rtdet/generated/{folder.name}.h"\n\n'
    if folder.ops[0].each or folder.ops[0].steps is not None:
        # Kernels see this struct, and NVRTC has no standard headers.
        text = '#include "kernels/base/items.h"\n\n'
        text += "".join(map(enumeration, enums_of(folder.ops)))
    text += "".join(map(_call_struct, folder.ops))
    return guarded(folder.notice, f"GENERATED_{folder.name.upper()}_H", text)


def _option_check(option: Option) -> str:
    name, value, limit = option.name, f"call.{option.name}", option.limit
    if option.kind == "numbers":
        return f'{value} = options.{name};\nrt_expect(check, {value}, "{name} is NULL");\n'
    length = LENGTHS.get(str(option.kind))
    if length:
        return (
            f"for (int i = 0; i < {length}; i++) {{\n{value}[i] = options.{name}[i];\n"
            f"if (!({in_c(limit.holds, f'{value}[i]'.format)}))\n"
            f'rt_refuse_number(check, "one of {name}", {value}[i], "{limit.words}");\n}}\n'
        )
    if option.kind == "pair":
        holds = [in_c(limit.holds, f"{value}[{at}]".format) for at in (0, 1)]
        return (
            f"{value}[0] = options.{name}[0];\n{value}[1] = options.{name}[1];\n"
            f'rt_expect(check, ({holds[0]}) && ({holds[1]}), "{name} is (%d, %d), but must be '
            f'{limit.words}", {value}[0], {value}[1]);\n'
        )
    text = f"{value} = options.{name}{' != 0' * (option.kind == 'flag')};\n"
    words = limit.words
    if isinstance(option.kind, Enum):
        limit = between(option.kind.first, option.kind.first + len(option.kind.members) - 1)
        words = range_of(option.kind)
    if limit.holds:
        text += f"if (!({in_c(limit.holds, value.format)}))\n"
        text += f'rt_refuse_number(check, "{name}", {value}, "{words}");\n'
    return text


def _rule(entry: Entry, tensor: In, symbol: str) -> str:
    op, dims = entry.op, dims_of(tensor)
    flags = {
        "RT_OUTPUT": tensor.name in [output.name for output in entry.outputs],
        "RT_OPTIONAL": tensor.optional,
        "RT_BATCHED": "b?" in tensor.shape,
        "RT_ANY_SHAPE": tensor.shape == "...",
        "RT_OWN_SHAPE": tensor.shape == "?",
    }
    layout = f"that of {op.inputs[0].name}" if tensor.shape == "..." else ", ".join(dims)
    sizes = [
        f"{{RT_FIXED, {dim}}}"
        if dim.isdigit()
        else f"{{offsetof({op.name}_call, {dim}), {op.limits.get(dim, 'RT_MAX_SIZE')}}}"
        for dim in dims
    ]
    listed = " | ".join(flag for flag, is_set in flags.items() if is_set) or "0"
    fields = f'"{tensor.name}", "{layout}", {listed}, {len(dims)}, {{{", ".join(sizes) or "{0}"}}}'
    return f"static const rt_rule {symbol} = {{{fields}}};\n"


def _types(entry: Entry, types: Types) -> str:
    present = [tensor.name for tensor in entry.tensors]
    of = [f"call.{name if name in present else f'grad_{name}'}.view.type" for name in types.of]
    if types.kind == "real":
        return f"RT_ONLY({' || '.join(f'{t} == RT_F64' for t in of)} ? RT_F64 : RT_F32)"
    return f"RT_ONLY({of[0]})" if of else types.kind


def _tensor_check(entry: Entry, tensor: In) -> tuple[str, str]:
    """Its static rules, and the statement."""
    symbols = [f"{tensor.name}_rule", f"other_{tensor.name}_rule"]
    rules = "".join(_rule(entry, each, name) for each, name in zip(tensor.variants, symbols))
    calls = []
    for each, symbol in zip(tensor.variants, symbols):
        types = _types(entry, each.types)
        if isinstance(each, Out) and each.made and not entry.is_backward:
            types = f"check->results ? {_types(entry, each.made)} : {types}"
        given = f"check, &call, &{symbol}, {types}, tensors[{entry.tensors.index(tensor)}]"
        calls.append(
            f"rt_expect_list({given}, call.{each.name}, call.{each.length}, {each.own});\n"
            if each.length
            else f"rt_expect_tensor({given}, &call.{each.name});\n"
        )
    if tensor.other:
        return rules, f"if ({_of_call(tensor.condition)})\n{calls[1]}else\n{calls[0]}"
    return rules, calls[0]


def _rule_check(rule: Rule) -> str:
    values = [f", (long long)({_of_call(v)})" for v in re.findall(r"{(.*?)}", rule.message)]
    message = re.sub(r"{.*?}", "%lld", rule.message)
    return f'rt_expect(check, {_of_call(rule.holds)}, "{message}"{"".join(values)});\n'


def _derived_rule(op: Op, name: str, expression: str) -> Rule:
    message = f"{op.outputs[0].name} has {name} = {{{name}}}, but must have {expression}"
    return Rule(f"{name} == {expression}", f"{message}, which is {{{expression}}}")


def _settling(op: Op) -> str:
    values = {name: f"check->sizes[{at}]" for at, name in enumerate(op.sizes.split())}
    values.update({name: _of_call(expression) for name, expression in op.derived.items()})
    lines = [
        f'rt_settle_size(check, &call, offsetof({op.name}_call, {name}), "{name}", {value});\n'
        for name, value in values.items()
    ]
    return f"if (check->results) {{\n{''.join(lines)}}}\n" if lines else ""


def _body_call(entry: Entry) -> str:
    op = entry.op
    if op.steps:
        return f"steps_of_{entry.name}(check, &call)"
    if not op.each:
        return f"rt_{entry.name}(check, &call)"
    tensors = f"&call.{op.each}, NULL, false"
    if entry.is_backward:
        tensors = f"&call.grad_{op.each}, &call.{entry.outputs[0].name}, call.deterministic"
    return f"rt_run_each(check, &{entry.direction}_body, &call.items, {tensors})"


def _checks(entry: Entry) -> str:
    op = entry.op
    # A gradient takes its tensor's turn, so that both directions blame the same tensor.
    order = [name for tensor in op.tensors for name in (tensor.name, f"grad_{tensor.name}")]
    tensors = sorted(entry.tensors, key=lambda tensor: order.index(tensor.name))
    rules, checks = map(list, zip(*(_tensor_check(entry, tensor) for tensor in tensors)))
    if not entry.is_backward:
        checks.insert(len(entry.inputs), _settling(op))
    last = ["struct_size", *(option.name for option in op.options if not option.is_added)][-1]
    derived = [_derived_rule(op, *item) for item in op.derived.items()]
    body = f"RT_EACH_BODY({op.name}, {entry.direction});\n" * bool(op.each)
    return f"""{"".join(rules)}{body}{options_type(op)} options;
        {op.name}_call call = {{0}};
        rt_expect_options(check, given, &options, sizeof options, RT_END_OF({options_type(op)}, {last}));
        {"".join([*map(_option_check, op.options), *checks, *map(_rule_check, [*op.rules, *derived])])}
        const bool is_over = check->status || check->results;
        return rt_blame("{op.name}{" backward" * entry.is_backward}", is_over ? check->status : {_body_call(entry)});
    """


def _descriptor(entry: Entry) -> str:
    op, tensors = entry.op, []
    for tensor in entry.tensors:
        flags = {
            "OUTPUT": tensor in entry.outputs,
            "OPTIONAL": tensor.optional,
            "LIST": tensor.length,
        }
        listed = " | ".join(f"RTDET_TENSOR_{flag}" for flag, is_set in flags.items() if is_set)
        tensors.append(f'{{"{tensor.name}", {listed or 0}}}')
    sizes = [] if entry.is_backward else op.sizes.split()
    fields = f"{op.name}_fields" if op.options else "NULL"
    return f"""static const rtdet_op_tensor {entry.name}_tensors[] = {{{", ".join(tensors)}}};
        const rt_op rt_{entry.name}_op = {{{{"{entry.name}", {entry.name}_tensors, {fields},
            {f"{op.name}_sizes" if sizes else "NULL"}, {len(tensors)}, {len(op.options)}, {len(sizes)},
            sizeof({options_type(op)})}}, {str(not entry.is_backward).lower()}, run_{entry.name}}};\n\n"""


def _entry(folder: Folder, entry: Entry) -> str:
    text = c_steps.runner(entry) if entry.op.steps else ""
    text += f"""static rtdet_status run_{entry.name}(rt_check *check, const void *const *tensors, const void *given)
        {{
        #ifdef RT_IS_ABSENT
        (void)check, (void)tensors, (void)given;
        return rt_fail_as_absent("{entry.name}", "{folder.name}");
        #else
        {_checks(entry).rstrip()}
        #endif
        }}\n\n"""
    omitted = [[], entry.op.queries_omit.split()]
    starts = ["RT_CALL(queue)", "RT_QUERY(bytes)"]
    for prototype, start, absent in zip(prototypes(entry), starts, omitted):
        tensors = ["&rt_omitted" if t.name in absent else f"{'(const void *)' * bool(t.length)}{t.name}"
                   for t in entry.tensors]  # fmt: skip
        text += f"""{prototype} {{
            const void *const tensors[] = {{{", ".join(tensors)}}};
            return run_{entry.name}({start}, tensors, options);
            }}\n\n"""
    return text + _descriptor(entry)


_OPTION_TYPES = {"number": "NUMBER, 1", "threshold": "NUMBER, 1", "flag": "FLAG, 1",
                 "pair": "INTEGER, 2", "three": "NUMBER, 3", "four": "NUMBER, 4",
                 "numbers": f"NUMBER_LIST, {MOST_LISTED}"}  # fmt: skip


def _operator(folder: Folder, op: Op) -> str:
    fields = [
        f'{{"{o.name}", RTDET_OPTION_{_OPTION_TYPES.get(str(o.kind), "INTEGER, 1")}, '
        f"offsetof({options_type(op)}, {o.name})}}"
        for o in op.options
    ]
    text = f"static const rtdet_op_option {op.name}_fields[] = {{{', '.join(fields)}}};\n"
    text = text if fields else ""
    if op.sizes:
        names = ", ".join(f'"{name}"' for name in op.sizes.split())
        text += f"static const char *const {op.name}_sizes[] = {{{names}}};\n"
    return text + "\n" + "".join(_entry(folder, entry) for entry in entries_of(op))


def _source(folder: Folder) -> str:
    includes = [
        f"kernels/generated/{folder.name}.h",
        "ops/table.h",
        f"rtdet/generated/{folder.name}.h",
    ]
    includes += ["ops/each_call.h"] * bool(folder.ops[0].each)
    includes += ["ops/steps_call.h"] * bool(folder.ops[0].steps)
    text = comment(folder.notice) + "#include <math.h>\n\n"
    text += "".join(f'#include "{name}"\n' for name in includes) + "\n"
    return text + "".join(_operator(folder, op) for op in folder.ops)


def files(folders: list[Folder]) -> dict[str, str]:
    names = [f"rt_{e.name}_op" for folder in folders for op in folder.ops for e in entries_of(op)]
    table = f"""{comment(ALL_DECLARATIONS)}#include "ops/table.h"\n
        extern const rt_op {", ".join(names)};\n
        const rt_op *const rt_ops[] = {{{"".join(f"&{name}, " for name in names)}NULL}};\n"""
    texts = {"table.c": table}
    for folder in folders:
        texts.update(
            {f"{folder.name}.h": _call_header(folder), f"{folder.name}.c": _source(folder)}
        )
    return {f"kernels/generated/{name}": text for name, text in texts.items()}
