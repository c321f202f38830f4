"""What the build compiles, and the manual's reference page."""

from __future__ import annotations

from generate.c_headers import describe, explain
from generate.language import Module, Op
from generate.model import ALL_DECLARATIONS, ROOT, Folder, entries_of, layout_of


def _build_of(folder: Folder) -> str:
    path = folder.path.relative_to("kernels").as_posix()
    host = {name: types for op in folder.ops for name, types in op.host.items()}
    modules = [(op, module) for op in folder.ops for module in op.modules]
    for op in folder.ops:
        if op.each or op.steps is not None:
            body = f"{op.name}_{'each' if op.each else 'steps'}.c"
            host[body] = "f32 f64"
            modules.append((op, Module(op.name, "f32 f64", body)))
    plain = [
        file.name for file in sorted((ROOT / folder.path).glob("*.c")) if file.name not in host
    ]
    lines = [f"operator_source({folder.name} {path}/{name})" for name in plain]
    lines += [
        f"operator_host_source({folder.name} {path}/{n} {types})" for n, types in host.items()
    ]
    for op, module in modules:
        keywords = {"TYPES": module.types, "DEFINES": module.define, "HIGHER_TIERS": module.tiers}
        listed = " ".join(f"{keyword} {value}" for keyword, value in keywords.items() if value)
        source = f"{path}/{module.source or module.name + '.cu'}"
        early = " EARLY_CUBINS" * op.has_early_cubins
        lines.append(f"operator_modules({folder.name} {module.name} {source}\n  {listed}{early})")
    return "".join(f"{line}\n" for line in lines)


def _section(op: Op) -> str:
    def paragraphs(text: str) -> list[str]:
        return [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]

    tensors = [f"| `{t.name}` | `{layout_of(t)}` | {describe(t)} |" for t in op.tensors]
    options = [f"| `{option.name}` | {explain(option)} |" for option in op.options]
    names = ", ".join(f"`rtdet_{entry.name}`" for entry in entries_of(op))
    parts = [f"## {op.name}", *paragraphs(op.doc), f"In C: {names}."]
    parts.append("\n".join(["| Tensor | Shape | |", "|---|---|---|", *tensors]))
    parts += ["\n".join(["| Option | |", "|---|---|", *options])] * bool(options)
    for function in op.functions:
        parts += [
            f"```python\n{function.name}({function.signature})\n```",
            *paragraphs(function.doc),
        ]
    return "\n\n".join(parts) + "\n"


def files(folders: list[Folder]) -> dict[str, str]:
    names = " ".join(folder.name for folder in folders)
    build = f"# {ALL_DECLARATIONS}\nchoose_operators({names})\n\n" + "\n".join(
        map(_build_of, folders)
    )
    page = f"<!-- {ALL_DECLARATIONS} -->\n# Reference of the operators\n\n"
    page += "A shape's `b?` is a batch dimension, which a call has in all of its tensors or in none.\n\n"
    page += "\n".join(_section(op) for folder in folders for op in folder.ops)
    return {"kernels/generated/operators.cmake": build, "docs/generated/reference.md": page}
