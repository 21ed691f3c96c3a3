"""A Python candidate's mutants: every place in its source where an operator applies."""

import ast
from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from truetwin.gate.source_operators import OPERATORS, Edit, Function, Scope

_MAIN_TESTS = ("__name__ == '__main__'", "'__main__' == __name__")
_NOT_BEHAVIOUR = ("annotation", "returns", "type_params", "msg")
"""Fields of a node that hold types, or an assertion's message."""


@dataclass(frozen=True)
class SourceMutant:
    path: Path
    place: str
    """Such as `pkg/app.py:12`."""
    operator: str
    change: str
    function: str
    """Such as `Store.find`, or `<module>`."""
    _tree: ast.Module = field(repr=False, compare=False)
    _edit: Edit = field(repr=False, compare=False)

    def source(self) -> str:
        """The whole file with this one change, though without its comments and layout."""
        # The memo makes `deepcopy` take the new node for its copy of the old one.
        return ast.unparse(deepcopy(self._tree, {id(self._edit.old): self._edit.new})) + "\n"


def source_mutants(files: Mapping[str, Path], loaded: Collection[str] = ()) -> list[SourceMutant]:
    """In the order of file names, then lines. A Python file that does not parse is a `SyntaxError`.

    A file that is named like a test is left alone, unless it is among those that the candidate has `loaded`.
    """
    mutants: list[SourceMutant] = []
    for name, path in sorted(files.items()):
        if not name.endswith(".py"):
            continue
        try:
            tree = ast.parse(path.read_bytes(), name)
            sites = [] if _is_test(PurePosixPath(name)) and name not in loaded else list(_sites(tree, Scope(tree), ()))
        except SyntaxError as error:
            place = f"{name}:{error.lineno}" if error.lineno else name
            raise SyntaxError(f"{place}: {error.msg}") from error
        except (ValueError, RecursionError) as error:
            raise SyntaxError(f"{name}: {error}") from error
        for operator, edit, function in sorted(sites, key=lambda site: site[1].line):
            mutants.append(SourceMutant(path, f"{name}:{edit.line}", operator, edit.change, function, tree, edit))
    return mutants


def _is_test(name: PurePosixPath) -> bool:
    return (
        name.stem.startswith("test_")
        or name.stem.endswith("_test")
        or not {"test", "tests", "conftest"}.isdisjoint((*name.parts[:-1], name.stem))
    )


def _sites(node: ast.AST, scope: Scope, names: tuple[str, ...]) -> Iterator[tuple[str, Edit, str]]:
    for operator, edits in OPERATORS.items():
        for edit in edits(node, scope):
            yield operator, edit, ".".join(names) or "<module>"
    inside = Scope(node, scope) if isinstance(node, Function | ast.ClassDef) else scope
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        names = (*names, node.name)
    for part, child in _children(node):
        yield from _sites(child, inside if part == "body" else scope, names)


def _children(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """The parts of a node that can bear on an answer, each with its field's name."""
    if isinstance(node, ast.Raise):
        return
    is_main = isinstance(node, ast.If) and ast.unparse(node.test) in _MAIN_TESTS
    for part, value in ast.iter_fields(node):
        if part not in _NOT_BEHAVIOUR and (not is_main or part == "orelse"):
            children = value if isinstance(value, list) else [value]
            yield from ((part, child) for child in children if isinstance(child, ast.AST))
