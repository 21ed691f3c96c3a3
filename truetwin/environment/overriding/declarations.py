"""What a file of overrides declares, gathered while it runs."""

import ast
import hashlib
import sys
import traceback
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

from truetwin.errors import InputError
from truetwin.messages.calls import Override, OverrideKind
from truetwin.messages.options import (
    Corrections,
    KeyCorrection,
    ReferenceCorrection,
    Template,
    ToolCorrection,
    TypeName,
)
from truetwin.values.jsonvalue import Json, well_formed

_LONGEST_ERROR = 300
"""In characters. An exception may quote a whole body."""


class OverrideError(InputError):
    """The user's code raised. The message has its file and line."""


class Hook(NamedTuple):
    kind: OverrideKind
    place: str
    targets: tuple[str, ...]
    """Tools, by name or route; or a type and its field."""
    function: Callable[..., Any]
    name: str
    is_written: bool
    """False while its body is only `...`: its names are checked, and it does nothing."""

    @property
    def label(self) -> Override:
        return Override(self.kind, self.name, self.place)


class NewTool(NamedTuple):
    template: Template
    name: str | None
    description: str
    query: Mapping[str, Json]
    """The schema of each name."""
    body: Json


class NewArguments(NamedTuple):
    """What a learned tool takes beside what was recorded."""

    place: str
    tool: str
    query: Mapping[str, Json]
    body: Json


class NewType(NamedTuple):
    place: str
    name: str
    key: tuple[str, ...]
    fields: tuple[str, ...]


Declaration: TypeAlias = (
    Hook | NewTool | NewArguments | NewType | Template | ToolCorrection | TypeName | KeyCorrection | ReferenceCorrection
)

loading: ContextVar["Overrides | None"] = ContextVar("loading", default=None)
"""The file that is being run. When it is imported in any other way, as by its own tests, it declares nothing."""


class Overrides:
    """Making one runs the source. So does unpickling one, since its functions are in no importable module."""

    def __init__(self, name: str, source: str, path: str) -> None:
        """`name` is what logs and errors call the file, and `path` what a debugger opens."""
        self.name, self.source, self._path = well_formed(name), source, path
        self.sha256 = hashlib.sha256(source.encode()).hexdigest()
        self._declared: list[Declaration] = []
        self._run()
        self.hooks: tuple[Hook, ...] = self._all(Hook)
        self.new_tools: tuple[NewTool, ...] = self._all(NewTool)
        self.new_arguments: tuple[NewArguments, ...] = self._all(NewArguments)
        self.new_types: tuple[NewType, ...] = self._all(NewType)
        self.corrections = Corrections(
            *map(self._all, (Template, ToolCorrection, TypeName, KeyCorrection, ReferenceCorrection))
        )

    def __reduce__(self) -> tuple[type["Overrides"], tuple[str, str, str]]:
        return Overrides, (self.name, self.source, self._path)

    def __repr__(self) -> str:
        return f"<overrides {self.sha256}>"

    def _all(self, kind: type) -> tuple[Any, ...]:
        return tuple(declared for declared in self._declared if isinstance(declared, kind))

    def _run(self) -> None:
        try:
            self.tree = ast.parse(self.source, self._path)
            code = compile(self.tree, self._path, "exec", dont_inherit=True)
        except SyntaxError as error:
            raise InputError(f"{self.name}:{error.lineno or 1}: is not valid Python: {error.msg}.") from None
        except ValueError as error:
            raise InputError(f"{self.name}: is not valid Python: {error}.") from None
        module = ModuleType(f"truetwin_overrides_{self.sha256[:16]}")
        module.__file__ = self._path
        # A dataclass looks its module up while it is made.
        sys.modules[module.__name__] = module
        token = loading.set(self)
        try:
            exec(code, vars(module))
        except (Exception, SystemExit) as error:
            raise self.failure(error, self.name) from error
        finally:
            loading.reset(token)

    def declare(self, declaration: Declaration) -> None:
        self._declared.append(declaration)

    def current_place(self) -> str:
        """The innermost line of the file that is running now."""
        lines = (
            line for frame, line in traceback.walk_stack(sys._getframe()) if frame.f_code.co_filename == self._path
        )
        return f"{self.name}:{next(lines, 1)}"

    def is_written(self, function: Callable[..., Any]) -> bool:
        code = getattr(function, "__code__", None)
        if code is None or code.co_filename != self._path:
            return True
        for node in ast.walk(self.tree):
            if isinstance(node, ast.FunctionDef) and _first_line(node) == code.co_firstlineno:
                statements = node.body[1:] if ast.get_docstring(node) else node.body
                return [ast.unparse(statement) for statement in statements] != ["..."]
        return True

    def failure(self, error: BaseException, place: str) -> OverrideError:
        """With the innermost line of the file that the error passed through, or else `place`."""
        if isinstance(error, OverrideError):
            return error
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == self._path]
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return OverrideError(f"{f'{self.name}:{lines[-1]}' if lines else place}: {well_formed(cause[:_LONGEST_ERROR])}")


def _first_line(function: ast.FunctionDef) -> int:
    return function.decorator_list[0].lineno if function.decorator_list else function.lineno


class Function(NamedTuple):
    """A hook as a model holds it: by its position, so that it can be pickled and has a digest."""

    overrides: Overrides
    position: int

    @property
    def hook(self) -> Hook:
        return self.overrides.hooks[self.position]

    def failure(self, error: BaseException) -> OverrideError:
        return self.overrides.failure(error, self.hook.place)


class Trace:
    """What the overrides did during one call."""

    def __init__(self) -> None:
        self.labels: dict[Override, None] = {}
        self.failure: OverrideError | None = None
        """A field's, which the interpreter would take for a bug of ours."""


tracing: ContextVar[Trace | None] = ContextVar("tracing", default=None)
