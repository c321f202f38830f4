"""The public C headers."""

from __future__ import annotations

import textwrap

from generate.language import A_NUMBER, Enum, In, Op, Option
from generate.model import (
    ALL_DECLARATIONS,
    Entry,
    Folder,
    entries_of,
    enums_of,
    layout_of,
    options_type,
)

_FIELDS = {"number": "double {}", "threshold": "double {}", "pair": "int32_t {}[2]",
           "three": "double {}[3]", "four": "double {}[4]", "numbers": "const double *{}"}  # fmt: skip


def field_of(option: Option, integer: str = "int32_t") -> str:
    kind = option.kind if isinstance(option.kind, str) else "integer"
    return _FIELDS.get(kind, "int32_t {}").replace("int32_t", integer).format(option.name)


def comment(*paragraphs: str) -> str:
    """A paragraph that is indented is a table, and keeps its lines."""
    texts = [p if p[0] == " " else textwrap.fill(" ".join(p.split()), 94) for p in paragraphs if p]
    return "/* " + "\n\n".join(texts).replace("\n", "\n * ").replace("* \n", "*\n") + " */\n"


def guarded(notice: str, guard: str, text: str) -> str:
    return f"{comment(notice)}#ifndef {guard}\n#define {guard}\n\n{text}\n#endif\n"


def describe(tensor: In) -> str:
    words = [tensor.types.words + (", or NULL" if tensor.optional else "")]
    if tensor.length:
        words.append(f"a list of `{tensor.length}` such tensors")
    if tensor.other:
        types = f", of {tensor.other.types.words}" * (tensor.other.types != tensor.types)
        words.append(f"with `{tensor.condition}`, {layout_of(tensor.other)}{types}")
    return "; ".join(words) + (f". {tensor.doc}" if tensor.doc else "")


def _table(tensors: list[In]) -> str:
    names, layouts = max(len(t.name) for t in tensors), max(len(layout_of(t)) for t in tensors)
    heads = [f"  {t.name:{names}}  {layout_of(t):{layouts}}  " for t in tensors]
    return "\n".join(
        textwrap.fill(describe(tensor), 94, initial_indent=head, subsequent_indent=" " * len(head))
        for head, tensor in zip(heads, tensors)
    )


def prototypes(entry: Entry) -> tuple[str, str]:
    """Of the function, and of its workspace query."""

    def listed(tensors: list[In]) -> str:
        items = [f"const rtdet_tensor *{'const *' * bool(t.length)}{t.name}" for t in tensors]
        return ", ".join([*items, f"const {options_type(entry.op)} *options"])

    queried = [t for t in entry.tensors if t.name not in entry.op.queries_omit.split()]
    return (
        f"rtdet_status rtdet_{entry.name}({listed(entry.tensors)}, const rtdet_queue *queue)",
        f"rtdet_status rtdet_{entry.name}_workspace({listed(queried)}, size_t *bytes)",
    )


def enumeration(enum: Enum) -> str:
    """Each header that needs it has it."""
    members = "".join(
        f"{comment(doc) if doc else ''}RTDET_{name} = {enum.first + at},\n"
        for at, (name, _, doc) in enumerate(enum.members)
    )
    guard = f"RTDET_HAS_{enum.name.upper()}"
    return f"#ifndef {guard}\n#define {guard}\nenum {{\n{members[:-2]}\n}};\n#endif\n\n"


def range_of(enum: Enum) -> str:
    return f"from RTDET_{enum.members[0][0]} to RTDET_{enum.members[-1][0]}"


def explain(option: Option) -> str:
    limit = range_of(option.kind) if isinstance(option.kind, Enum) else option.limit.words
    limit = limit if option.limit != A_NUMBER else ""
    return "; ".join(filter(None, [limit, option.doc]))


def _options(op: Op) -> str:
    fields = "".join(
        f"{comment(explain(option)) if explain(option) else ''}{field_of(option)};\n"
        for option in op.options
    )
    name = options_type(op)
    return f"typedef struct {name} {{\nsize_t struct_size;\n{fields}}} {name};\n\n"


def _functions(entry: Entry) -> str:
    if entry.is_backward:
        text = comment(
            "Overwrites the gradients. It takes the options of the forward call.",
            _table([t for t in entry.tensors if t.name.startswith("grad_") or t.optional]),
        )
    else:
        has_batch = any("b?" in tensor.shape for tensor in entry.tensors)
        batch = "A call has the batch dimension b in all of its tensors, or in none." * has_batch
        text = comment(*entry.op.doc.split("\n\n"), _table(entry.tensors), batch)
    return text + "".join(f"RTDET_API {prototype};\n" for prototype in prototypes(entry)) + "\n"


def _header(folder: Folder) -> str:
    text = '#include "rtdet/core.h"\n\n#ifdef __cplusplus\nextern "C" {\n#endif\n\n'
    text += "".join(map(enumeration, enums_of(folder.ops)))
    for op in folder.ops:
        text += "".join(f"#define {name} {value}\n\n" for name, value in op.constants.items())
        text += _options(op) if _options(op) not in text else ""
        text += "".join(map(_functions, entries_of(op)))
    text += "#ifdef __cplusplus\n}\n#endif"
    return guarded(folder.notice, f"RTDET_{folder.name.upper()}_H", text)


def files(folders: list[Folder]) -> dict[str, str]:
    headers = {f"rtdet/generated/{folder.name}.h": _header(folder) for folder in folders}
    includes = "".join(f'#include "{name}"\n' for name in headers)
    headers["rtdet/generated/operators.h"] = comment(ALL_DECLARATIONS) + includes
    return {f"include/{name}": text for name, text in headers.items()}
