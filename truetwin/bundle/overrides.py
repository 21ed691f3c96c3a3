"""A user's overrides in a bundle: the file, and the packages that it imports."""

import ast
import sys
from importlib import metadata

from truetwin.bundle.payload import CONFIG, Payload
from truetwin.environment.overriding.declarations import Overrides
from truetwin.errors import InputError

OVERRIDES = "overrides.py"


def with_overrides(payload: Payload, overrides: Overrides) -> Payload:
    """The server's command names the configuration, and that names the file."""
    config = payload.files[CONFIG] + f'overrides = "{OVERRIDES}"\n'.encode()
    files = payload.files | {OVERRIDES: overrides.source.encode(), CONFIG: config}
    return payload._replace(files=files, requirements=_requirements(overrides))


def _requirements(overrides: Overrides) -> tuple[str, ...]:
    """Each at the version that is installed here, since that is the one that was measured."""
    imported = {name.partition(".")[0]: line for name, line in _imports(overrides.tree)}
    foreign = {name: line for name, line in imported.items() if name not in (*sys.stdlib_module_names, "truetwin")}
    providers = metadata.packages_distributions() if foreign else {}
    for name, line in foreign.items():
        if name not in providers:
            raise InputError(
                f"{overrides.name}:{line}: imports {name}, which is no installed package, and a bundle carries only "
                "this file. Move what it needs into it."
            )
    return tuple(sorted({f"{package}=={metadata.version(package)}" for name in foreign for package in providers[name]}))


def _imports(tree: ast.AST) -> list[tuple[str, int]]:
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found += [(alias.name, node.lineno) for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            found.append((node.module, node.lineno))
    return found
