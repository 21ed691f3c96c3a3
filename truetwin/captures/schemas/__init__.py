"""A schema file, in any of its languages, as the operations that it declares."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from truetwin.captures.loading import CaptureFile
from truetwin.captures.schemas.documents import Documents, file_text, parsed
from truetwin.captures.schemas.openapi import openapi_schema
from truetwin.captures.secrets.scrubbing import map_strings
from truetwin.errors import InputError
from truetwin.files import StrPath
from truetwin.messages.http import NO_BODY, Exchange, Recording
from truetwin.messages.manifest import ApiSchema
from truetwin.messages.options import Options
from truetwin.surface.dialects import operation_of
from truetwin.surface.groups import primary_origin
from truetwin.surface.templates.declared import placed
from truetwin.values.jsonvalue import Json, member

_FREE_TEXTS = ("description", "default", "example", "enum")
_OPENAPI_IN_YAML = re.compile(r"""^["']?(openapi|swagger)["']?\s*:""", re.MULTILINE)
_URL = re.compile(r"(^|/)https?:/")
"""As a path spells it, perhaps after the configuration's folder."""
_TEXT_IN_SDL = re.compile(r'''("""|")((?:\\.|(?!\1)[^\\])*)\1''', re.DOTALL)


def read_schema(path: StrPath) -> ApiSchema:
    file = Path(path)
    if _URL.search(file.as_posix()):
        raise InputError("The schema is a URL, and none is fetched. Save it as a file, and give that.")
    text = file_text(file)
    if not text.lstrip().startswith(("{", "[")) and not _OPENAPI_IN_YAML.search(text):
        return _graphql(text, file)
    root = parsed(text, file)
    if introspection := _introspection_in(root):
        return _graphql(introspection, file)
    if type(root) is not dict or not root.keys() & {"openapi", "swagger"}:
        raise InputError(f"{path}: is no schema. Give OpenAPI in JSON or YAML, or GraphQL as SDL or an introspection.")
    return openapi_schema(Documents(file, root))


def _graphql(source: Json, path: Path) -> ApiSchema:
    from truetwin.captures.schemas.graph import graphql_schema  # graphql-core is slow to import.

    return graphql_schema(source, path)


def _introspection_in(value: Json) -> Json:
    return next((data for data in (value, member(value, "data")) if member(data, "__schema", "types")), None)


def _introspected(exchanges: Sequence[Exchange]) -> ApiSchema | None:
    """From the last whole introspection, if one of its root fields was called too."""
    for exchange in reversed(exchanges):
        body = exchange.response.body if exchange.response else NO_BODY
        if '"__schema"' in body.text and (introspection := _introspection_in(body.value)):
            with suppress(InputError):
                schema = _graphql(introspection, Path(f"the introspection in record {exchange.ordinal}"))
                calls = (call.request for call in exchanges if call.request.path == exchange.request.path)
                if not {operation.name for operation in schema.operations}.isdisjoint(map(operation_of, calls)):
                    return schema
    return None


def schema_of(recording: Recording, files: Sequence[CaptureFile], options: Options) -> ApiSchema | None:
    """The one that the options name, or else that the recording holds. It loses the secrets that the files have lost."""
    if options.schema and options.replay_only:
        raise InputError("A schema informs the learned environment, and not a replay. Add `--schema none`.")
    origin = primary_origin(recording.exchanges)
    exchanges = [exchange for exchange in recording.exchanges if exchange.request.origin == origin]
    if not options.schema:
        has_dialects = options.template_rules is None and not recording.evidence_id
        return _introspected(exchanges) if has_dialects and not options.replay_only else None

    def scrubbed(text: str) -> str:
        for file in files:
            text = file.scrubber.text(file.redactor.text(text))
        return text

    with files[0].explained(named=False):
        schema = read_schema(options.schema)
    schema = placed(schema, exchanges) if schema.language == "openapi" else schema
    operations = (
        replace(
            operation,
            description=scrubbed(operation.description),
            arguments=_with_texts(operation.arguments, scrubbed),
            answers={status: _with_texts(answer, scrubbed) for status, answer in operation.answers.items()},
        )
        for operation in schema.operations
    )
    sdl = _TEXT_IN_SDL.sub(lambda found: found[1] + scrubbed(found[2]) + found[1], schema.sdl)
    return replace(schema, operations=tuple(operations), sdl=sdl)


def _with_texts(schema: Json, change: Callable[[str], str]) -> Json:
    """Names and types stay, even if some password is `string`."""
    if type(schema) is not dict:
        return schema
    changed = {name: map_strings(value, change) if name in _FREE_TEXTS else value for name, value in schema.items()}
    if "properties" in schema:
        changed["properties"] = {name: _with_texts(inner, change) for name, inner in schema["properties"].items()}
    if "items" in schema:
        changed["items"] = _with_texts(schema["items"], change)
    if "anyOf" in schema:
        changed["anyOf"] = [_with_texts(choice, change) for choice in schema["anyOf"]]
    return changed
