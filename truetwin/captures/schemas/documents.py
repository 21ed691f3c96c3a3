"""A schema's files, and the references between them. None leaves the first file's folder, or uses the network."""

import json
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from truetwin.captures.yaml_files import load_yaml
from truetwin.errors import InputError
from truetwin.files import decoded_text, reading
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import tokens_of

MAX_SCHEMA_BYTES = 64 * 1024**2
"""The largest public ones, such as GitHub's, are under a fifth of this."""


class SchemaNode(NamedTuple):
    """A value, and the file against which its references resolve."""

    value: Json
    file: Path

    def __truediv__(self, name: str | int) -> "SchemaNode":
        """A member or an item, whose value is None if there is no such thing."""
        if type(self.value) is list:
            return SchemaNode(
                self.value[int(name)] if str(name).isdecimal() and int(name) < len(self.value) else None, self.file
            )
        return SchemaNode(self.value.get(name) if type(self.value) is dict else None, self.file)

    def members(self) -> list[tuple[str, "SchemaNode"]]:
        return [(name, self / name) for name in self.value] if type(self.value) is dict else []

    def items(self) -> list["SchemaNode"]:
        return [SchemaNode(item, self.file) for item in self.value] if type(self.value) is list else []

    @property
    def text(self) -> str:
        return self.value if type(self.value) is str else ""


class Documents:
    def __init__(self, root: Path, content: Json) -> None:
        self.root = root
        self._loaded = {root: content}
        self._targets: dict[tuple[Path, str], SchemaNode] = {}

    def load(self, path: Path) -> Json:
        if path not in self._loaded:
            self._loaded[path] = parsed(file_text(path), path)
        return self._loaded[path]

    def resolved(self, node: SchemaNode) -> SchemaNode:
        """What the node refers to, or else itself."""
        seen = set()
        while reference := (node / "$ref").text:
            if (node.file, reference) in seen:
                raise InputError(f"{node.file}: the $ref {reference!r} leads only to itself. Mend it.")
            seen.add((node.file, reference))
            node = self.target(node.file, reference)
        return node

    def target(self, file: Path, reference: str) -> SchemaNode:
        if (file, reference) not in self._targets:
            address, _, pointer = reference.partition("#")
            path = self._beside(file, address) if address else file
            node = SchemaNode(self.load(path), path)
            for token in tokens_of(unquote(pointer)):
                node /= token
            if node.value is None or pointer[:1] not in ("", "/"):
                raise InputError(f"{file}: the $ref {reference!r} names nothing. Mend it.")
            self._targets[file, reference] = node
        return self._targets[file, reference]

    def _beside(self, file: Path, address: str) -> Path:
        if ":" in address.partition("/")[0] or address.startswith(("//", "\\\\")):
            raise InputError(f"{file}: a $ref names a URL, and none is fetched. Save that document beside this one.")
        folder = self.root.absolute().parent.resolve()
        path = (file.absolute().parent / unquote(urlsplit(address).path).replace("\0", "")).resolve()
        if not path.is_relative_to(folder):
            raise InputError(f"{file}: the $ref {address!r} leaves the schema's folder. Move that file into {folder}.")
        return self.root if path == self.root.resolve() else path


def file_text(path: Path) -> str:
    with reading(path) as file:
        data = file.read(MAX_SCHEMA_BYTES + 1)
    if len(data) > MAX_SCHEMA_BYTES:
        raise InputError(f"{path}: is larger than the limit of {MAX_SCHEMA_BYTES >> 20} MiB for a schema. Trim it.")
    try:
        return decoded_text(data)
    except UnicodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None


def parsed(text: str, path: Path) -> Json:
    """JSON if it starts as an object does, and otherwise YAML, whose numbers as names become text."""
    try:
        is_json = text.lstrip().startswith("{") and path.suffix.lower() not in (".yaml", ".yml")
        return json.loads(text if is_json else json.dumps(load_yaml(text.encode())), parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}). Export it again."
    except (RecursionError, ValueError):
        cause = "is nested too deeply, or holds a number that is too long. Mend it."
    except TypeError:
        cause = "holds a YAML tag that JSON has no value for. Remove the tag."
    except InputError as error:
        cause = str(error)
    raise InputError(f"{path}: {cause}")
