"""A Python candidate's mutants: the operators that change one node of its source, and every place where one applies."""

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from copy import copy, deepcopy
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

AstNode = TypeVar("AstNode", bound=ast.AST)
FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_OPPOSITES = ((ast.Eq, ast.NotEq), (ast.Lt, ast.GtE), (ast.Gt, ast.LtE), (ast.In, ast.NotIn), (ast.Is, ast.IsNot))
_NEIGHBOURS = ((ast.Lt, ast.LtE), (ast.Gt, ast.GtE))
_TEXT_FUNCTIONS = ("str", "repr", "chr", "bytes", "format", "dumps")
_TEXT_METHODS = ("join", "strip", "lstrip", "rstrip", "lower", "upper", "encode", "decode", "isoformat", "strftime")
_LIST_CALLS = ("list", "sorted")
_KEY_METHODS = ("get", "pop", "setdefault")
_LONGEST_QUOTE = 60
_LEAST_QUOTED_CHANGE = 10
"""The characters that a quotation shows from the first one that differs."""
_MAIN_TESTS = ("__name__ == '__main__'", "'__main__' == __name__")
_NOT_BEHAVIOUR = ("annotation", "returns", "type_params", "msg")
"""Fields of a node that hold types, or an assertion's message."""


class Edit(NamedTuple):
    old: ast.AST
    new: ast.AST
    change: str
    line: int


class NameScope:
    """What the assignments and annotations of a module, class or function show about its names."""

    def __init__(self, node: ast.AST, outer: "NameScope | None" = None) -> None:
        self.in_function: bool = isinstance(node, FunctionNode) or bool(outer and outer.in_function)
        self.returns_list = _type_name(getattr(node, "returns", None)) == "list"
        values: defaultdict[str, list[ast.expr]] = defaultdict(list)
        types: dict[str, str] = {}
        for inner in _own_nodes(node):
            match inner:
                case ast.arg(arg=name, annotation=annotation):
                    types[name] = _type_name(annotation)
                case ast.AnnAssign(target=target, annotation=annotation):
                    types[ast.unparse(target)] = _type_name(annotation)
                case ast.Assign(targets=targets, value=value):
                    for each in targets:
                        values[ast.unparse(each)].append(value)
                case ast.AugAssign(target=target, op=ast.Add(), value=value):
                    values[ast.unparse(target)].append(value)
        self._texts: set[str] = (outer._texts if outer else set()) - types.keys() - values.keys()
        self._texts |= {name for name, kind in types.items() if kind in ("str", "bytes")}
        self._lists = {name for name, kind in types.items() if kind == "list"}
        for name, assigned in values.items():
            if any(map(self.is_text, assigned)):
                self._texts.add(name)
            if any(map(self.is_list, assigned)):
                self._lists.add(name)

    def is_text(self, node: ast.expr) -> bool:
        match node:
            case ast.Constant(value=str() | bytes()) | ast.JoinedStr():
                return True
            case ast.BinOp(one, ast.Add() | ast.Mult(), other) | ast.IfExp(_, one, other):
                return self.is_text(other) or self.is_text(one)
            case ast.BinOp(whole, ast.Mod()) | ast.Subscript(whole, ast.Slice()):
                return self.is_text(whole)
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
                return name in _TEXT_FUNCTIONS or name in _TEXT_METHODS
        return isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in self._texts

    def is_list(self, node: ast.expr) -> bool:
        match node:
            case ast.List() | ast.ListComp():
                return True
            case ast.Call(ast.Name(name)):
                return name in _LIST_CALLS
            case ast.BinOp(one, ast.Add(), other) | ast.IfExp(_, one, other):
                return self.is_list(other) or self.is_list(one)
            case ast.Subscript(whole, ast.Slice()):
                return self.is_list(whole)
        return isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in self._lists


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(scope):
        yield node
        if not isinstance(node, FunctionNode | ast.ClassDef):
            yield from _own_nodes(node)


def _type_name(annotation: ast.expr | None) -> str:
    """`list` for `list[int]`, `typing.List` and `"list"` alike."""
    return ast.unparse(annotation).strip("'").partition("[")[0].rpartition(".")[2].lower() if annotation else ""


def _with(node: AstNode, **fields: object) -> AstNode:
    changed = copy(node)
    vars(changed).update(fields)
    return changed


def _quote(node: ast.AST, skip: int = 0) -> str:
    text = ("…" if skip else "") + ast.unparse(node)[skip:]
    return f"`{text}`" if len(text) <= _LONGEST_QUOTE else f"`{text[: _LONGEST_QUOTE - 1]}…`"


def _became(old: ast.expr | ast.stmt, new: ast.AST) -> Edit:
    """A long quotation starts late enough to show the difference."""
    same = next((at for at, (a, b) in enumerate(zip(ast.unparse(old), ast.unparse(new), strict=False)) if a != b), 0)
    skip = same - _LONGEST_QUOTE // 2 if same > _LONGEST_QUOTE - _LEAST_QUOTED_CHANGE else 0
    return Edit(old, new, f"{_quote(old, skip)} became {_quote(new, skip)}", old.lineno)


def _exchanged(node: ast.AST, pairs: tuple[tuple[type[ast.cmpop], type[ast.cmpop]], ...]) -> Iterator[Edit]:
    if isinstance(node, ast.Compare):
        partners = dict(pairs) | {second: first for first, second in pairs}
        for at, operator in enumerate(node.ops):
            if partner := partners.get(type(operator)):
                yield _became(node, _with(node, ops=[*node.ops[:at], partner(), *node.ops[at + 1 :]]))


def _negate_comparison(node: ast.AST, scope: NameScope) -> Iterator[Edit]:
    return _exchanged(node, _OPPOSITES)


def _nudge_comparison(node: ast.AST, scope: NameScope) -> Iterator[Edit]:
    return _exchanged(node, _NEIGHBOURS)


def _swap_sign(node: ast.AST, scope: NameScope) -> Iterator[Edit]:
    if isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, ast.Add | ast.Sub):
        operands = (node.left, node.right) if isinstance(node, ast.BinOp) else (node.target, node.value)
        if isinstance(node.op, ast.Sub):
            yield _became(node, _with(node, op=ast.Add()))
        elif not any(map(scope.is_text, operands)):
            yield _became(node, _with(node, op=ast.Sub()))


def _drop_filter(node: ast.AST, scope: NameScope) -> Iterator[Edit]:
    match node:
        case ast.comprehension(ifs=tests):
            for test in tests:
                rest = [other for other in tests if other is not test]
                yield Edit(node, _with(node, ifs=rest), f"the filter {_quote(test)} was dropped", test.lineno)
        case ast.Call(ast.Name("filter"), [_, items]):
            yield _became(node, ast.Call(ast.Name("iter", ast.Load()), [items], []))


def _empty_list(node: ast.AST, scope: NameScope) -> Iterator[Edit]:
    """Also a list in a returned tuple, such as `(status, rows)`."""
    if isinstance(node, ast.Return) and node.value:
        values = node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]
        for value in values:
            declared = scope.returns_list and value is node.value
            if (declared or scope.is_list(value)) and ast.unparse(value) != "[]":
                yield Edit(value, ast.List([], ast.Load()), f"the returned {_quote(value)} became `[]`", value.lineno)


def _rename_key(node: ast.AST, scope: NameScope) -> Iterator[Edit]:
    """Only inside functions, so that seed data does not swamp the other sites."""
    if not scope.in_function:
        return
    keys: list[ast.expr | None] = []
    match node:
        case ast.Dict():
            keys = node.keys
        case ast.Subscript(slice=only):
            keys = [only]
        case ast.Call(ast.Attribute(attr=method), [first, *_]) if method in _KEY_METHODS:
            keys = [first]
    for key in keys:
        if isinstance(key, ast.Constant) and isinstance(key.value, str):
            renamed = ast.Constant(f"{key.value}_renamed")
            yield Edit(key, renamed, f"the key {_quote(key)} became {_quote(renamed)}", key.lineno)


_OPERATORS: dict[str, Callable[[ast.AST, NameScope], Iterator[Edit]]] = {
    "negate-comparison": _negate_comparison,
    "nudge-comparison": _nudge_comparison,
    "swap-sign": _swap_sign,
    "drop-filter": _drop_filter,
    "empty-list": _empty_list,
    "rename-key": _rename_key,
}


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
            sites = (
                [] if _is_test(PurePosixPath(name)) and name not in loaded else list(_sites(tree, NameScope(tree), ()))
            )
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


def _sites(node: ast.AST, scope: NameScope, names: tuple[str, ...]) -> Iterator[tuple[str, Edit, str]]:
    for operator, edits in _OPERATORS.items():
        for edit in edits(node, scope):
            yield operator, edit, ".".join(names) or "<module>"
    inside = NameScope(node, scope) if isinstance(node, FunctionNode | ast.ClassDef) else scope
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
