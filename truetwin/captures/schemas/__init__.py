"""A schema file, in any of its languages, as the operations that it declares."""

from pathlib import Path

from truetwin.captures.schemas.documents import Documents
from truetwin.captures.schemas.openapi import openapi_schema
from truetwin.errors import InputError
from truetwin.files import StrPath
from truetwin.messages.schemas import ApiSchema


def read_schema(path: StrPath) -> ApiSchema:
    documents = Documents(Path(path))
    root = documents.load(documents.root)
    if type(root) is not dict or not root.keys() & {"openapi", "swagger"}:
        raise InputError(f"{path}: is no schema. Give OpenAPI 2, 3.0 or 3.1, in JSON or YAML.")
    return openapi_schema(documents)
