"""The C that runs an operator which is written in steps."""

from __future__ import annotations

from generate.c_expressions import in_c
from generate.language import FLOATS, NUMBERS, Op
from generate.model import Entry, entries_of


def declarations(op: Op) -> str:
    """What kernels/base/steps.h needs, after the struct of the call."""
    text = f"#define RT_STEP_SYMBOL(name) {op.name}_##name\n"
    if op.steps:
        return f"{text}#define RT_PARAMS {op.name}_call\n"
    bodies = "\n".join(
        f"rtdet_status rt_{entry.name}(rt_check *check, const {op.name}_call *call);"
        for entry in entries_of(op)
    )
    return f"""{text}
        #ifndef __cplusplus
        #include <ops/check.h>

        {bodies}
        #endif
        """


def _needs_double(op: Op) -> str:
    tests = [
        f"rt_boxes_need_double(call->{tensor.name}.view.type)"
        if tensor.types == NUMBERS and "masks" not in tensor.name
        else f"call->{tensor.name}.view.type == RT_F64"
        for tensor in op.inputs
        if tensor.types in (FLOATS, NUMBERS) and tensor.name != "labels"
    ]
    return " || ".join(tests)


def runner(entry: Entry) -> str:
    op, of_call = entry.op, "call->{}".format
    steps = (op.backward_steps if entry.is_backward else op.steps) or {}
    lines = [f"RT_USE_STEP({op.name}, {name});" for name in steps]
    lines += [f"const bool is_double = {_needs_double(op)};", "size_t size = 0;"]
    lines += [
        f"const rt_i64 {name} = rt_reserve(&size, {in_c(size, of_call)});"
        for name, size in op.workspace.items()
    ]
    lines += [
        "if (!rt_is_ready(check, size)) return check->status;",
        f"rt_steps steps = RT_BEGIN_STEPS({op.name}, check, size, is_double);",
        *(f"call->{name} = rt_in_workspace(&steps, {name});" for name in op.workspace),
        *(
            f"rt_run_step(&steps, {name}_step, {in_c(items, of_call)}, &call->items);"
            for name, items in steps.items()
        ),
        "return rt_end_steps(&steps);",
    ]
    head = f"static rtdet_status steps_of_{entry.name}(rt_check *check, {op.name}_call *call)"
    return "\n".join(["#ifndef RT_IS_ABSENT", head, "{", *lines, "}", "#endif\n\n"])
