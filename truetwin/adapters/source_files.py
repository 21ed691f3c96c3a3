"""The files that make up a user's environment, found without running any of it."""

import ast
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.machinery import all_suffixes
from importlib.util import find_spec
from itertools import product
from pathlib import Path

from truetwin.errors import InputError

_INSTALLED = ("site-packages", "dist-packages")
"""What lies beside an environment in these folders is other people's libraries."""


def environment_files(name: str) -> dict[str, Path]:
    """The package or lone module of `module:object`, and those beside it that it imports, by relative name.

    truetwin itself never counts as something that it imports.
    """
    module, _, attribute = name.partition(":")
    parts = module.split(".")
    if not attribute or not all(parts) or "/" in module:
        raise InputError(f"{name!r} does not name an environment. Write it as module:object.")
    roots = [Path.cwd(), *(Path(entry).absolute() for entry in sys.path)]
    found = _locate(parts, roots) or _locate(parts, _mapped_roots(parts[0]))
    if found is None or not _holds(found[0], parts):
        raise InputError(f"{name}: its source cannot be found. Check the name and the working folder.")
    root, first = found
    files: dict[str, Path] = {}
    waiting, seen = [first], {first}
    while waiting:
        for path in _files_of(waiting.pop()):
            relative = path.relative_to(root)
            files[relative.as_posix()] = path
            for imported in _imports(path, relative.parts[:-1]):
                if imported[0] == "truetwin" or (root.name in _INSTALLED and imported[0] != parts[0]):
                    continue
                if (beside := _locate(imported, [root])) and beside[1] not in seen:
                    seen.add(beside[1])
                    waiting.append(beside[1])
    return dict(sorted(files.items()))


def loaded_files(name: str, files: Mapping[str, Path]) -> set[str]:
    """Those of an environment's files that the import statements reach from its module."""
    loaded: set[str] = set()
    waiting = [tuple(name.partition(":")[0].split("."))]
    while waiting:
        parts = waiting.pop()
        stems = ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1))
        for relative in map("".join, product(stems, (".py", "/__init__.py"))):
            if relative in files and relative not in loaded:
                loaded.add(relative)
                waiting.extend(_imports(files[relative], tuple(relative.split("/")[:-1])))
    return loaded


def _mapped_roots(top: str) -> list[Path]:
    """Where an editable install maps a name to. Finding a name with no dot imports nothing."""
    try:
        spec = find_spec(top)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([spec.origin] if spec.origin and spec.has_location else [])
    return [Path(place).parent for place in places]


def _module_file(folder: Path, name: str) -> Path | None:
    return next((path for suffix in all_suffixes() if (path := folder / f"{name}{suffix}").is_file()), None)


def _locate(parts: Sequence[str], roots: Sequence[Path]) -> tuple[Path, Path] | None:
    """The root, and the first regular package or module along a dotted name. Namespace packages are passed through."""
    for depth, part in enumerate(parts):
        for root in roots:
            folder = root.joinpath(*parts[:depth])
            if _module_file(folder / part, "__init__"):
                return root, folder / part
            if path := _module_file(folder, part):
                return root, path
    return None


def _holds(root: Path, parts: Sequence[str]) -> bool:
    return root.joinpath(*parts).is_dir() or _module_file(root.joinpath(*parts[:-1]), parts[-1]) is not None


def _files_of(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Links are followed, as an import follows them, except round in a circle."""
    if path.is_file():
        yield path
    elif path.is_dir() and (real := path.resolve()) not in above:
        for entry in path.iterdir():
            if not entry.name.startswith(".") and entry.name != "__pycache__" and entry.suffix != ".pyc":
                yield from _files_of(entry, (*above, real))


def _imports(path: Path, package: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Every dotted name that the file's import statements may load. One that does not parse loads nothing."""
    if path.suffix != ".py":
        return
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, RecursionError):
        return
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from error
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package):
            base = package[: len(package) - node.level + 1] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield from ((*base, *module, alias.name) for alias in node.names)
