"""A declaration's expressions, in C."""

from __future__ import annotations

import ast
from typing import Callable

_SIGNS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.And: "&&", ast.Or: "||", ast.Not: "!",
    ast.USub: "-", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">",
    ast.GtE: ">=",
}  # fmt: skip
_FUNCTIONS: dict[type, str] = {ast.FloorDiv: "rt_quotient", ast.Mod: "rt_remainder"}


def in_c(expression: str, value_of: Callable[[str], str]) -> str:
    def operand(node: ast.expr) -> str:
        is_bare = isinstance(node, (ast.Name, ast.Constant, ast.Call, ast.UnaryOp))
        return emit(node) if is_bare else f"({emit(node)})"

    def emit(node: ast.expr) -> str:
        if isinstance(node, ast.Name):
            return value_of(node.id)
        if isinstance(node, ast.Constant):
            return repr(node.value)
        if isinstance(node, ast.Call):
            return f"{ast.unparse(node.func)}({', '.join(map(emit, node.args))})"
        if isinstance(node, ast.UnaryOp):
            return _SIGNS[type(node.op)] + operand(node.operand)
        if isinstance(node, ast.BinOp) and type(node.op) in _FUNCTIONS:
            return f"{_FUNCTIONS[type(node.op)]}({emit(node.left)}, {emit(node.right)})"
        if isinstance(node, ast.BinOp):
            widening = "" if isinstance(node.left, ast.BinOp) else "(int64_t)"
            return f"{widening}{operand(node.left)} {_SIGNS[type(node.op)]} {operand(node.right)}"
        if isinstance(node, ast.BoolOp):
            parts = [operand(v) if isinstance(v, ast.BoolOp) else emit(v) for v in node.values]
            return f" {_SIGNS[type(node.op)]} ".join(parts)
        if isinstance(node, ast.Compare) and len(node.ops) == 1:
            return f"{emit(node.left)} {_SIGNS[type(node.ops[0])]} {emit(node.comparators[0])}"
        raise ValueError(f"a declaration cannot have {ast.unparse(node)}")

    return emit(ast.parse(expression, mode="eval").body)
