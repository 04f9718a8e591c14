"""Runs a user's PyTorch file with other sizes. An exported extension gets a copy of this module.

The sizes are the numbers that the file assigns at its top level. Each is replaced in the syntax
tree, so that whatever the file works out from it follows."""

from __future__ import annotations

import ast
import os
import sys
import types


def constant_value(node: ast.expr) -> float | None:
    allowed = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop)
    if not all(isinstance(each, allowed) for each in ast.walk(node)):
        return None
    value = eval(compile(ast.Expression(node), "", "eval"))
    return value if type(value) in (int, float) and abs(value) < 2**53 else None


def like(example: float, value: float) -> float:
    return int(value) if isinstance(example, int) and value == int(value) else value


def unchained(statement: ast.stmt) -> list[ast.stmt]:
    """Makes two sizes of "height = width = 16"."""
    if not isinstance(statement, ast.Assign) or constant_value(statement.value) is None:
        return [statement]
    parts = (ast.Assign([target], statement.value) for target in statement.targets)
    return [ast.copy_location(each, statement) for each in parts]


def replace_sizes(tree: ast.Module, wanted: dict[str, float]) -> dict[str, float]:
    """Changes the tree, and returns every size that it then has."""
    sizes: dict[str, float] = {}

    def replace(target: ast.expr, node: ast.expr) -> ast.expr:
        if isinstance(target, ast.Tuple) and isinstance(node, ast.Tuple):
            if len(target.elts) == len(node.elts):
                node.elts = [replace(*pair) for pair in zip(target.elts, node.elts)]
            return node
        value = constant_value(node)
        if value is None or not isinstance(target, ast.Name):
            return node
        sizes[target.id] = like(value, wanted.get(target.id, value))
        return ast.copy_location(ast.Constant(sizes[target.id]), node)

    tree.body = [each for statement in tree.body for each in unchained(statement)]
    for statement in tree.body:
        if isinstance(statement, ast.AnnAssign) and statement.value:
            statement.value = replace(statement.target, statement.value)
        elif isinstance(statement, ast.Assign):
            statement.value = replace(statement.targets[0], statement.value)
    return sizes


def run_with_sizes(source: str, path: str, sizes: dict[str, float], name: str) -> types.ModuleType:
    """The file becomes the module of this name, and may import those beside `path`."""
    tree = ast.parse(source, path)
    replace_sizes(tree, sizes)
    file = sys.modules[name] = types.ModuleType(name)
    file.__file__ = path
    if os.path.dirname(path) not in sys.path:
        sys.path.append(os.path.dirname(path))
    exec(compile(tree, path, "exec", dont_inherit=True), vars(file))
    return file
