"""OpenAPI 2, 3.0 and 3.1 as declared operations."""

import re
from collections.abc import Iterator

from truetwin.captures.schemas.documents import Documents, SchemaNode
from truetwin.captures.schemas.json_schemas import standalone
from truetwin.errors import InputError
from truetwin.messages.http import JSON_TYPE, MULTIPART, URLENCODED, declares_json, essence_of
from truetwin.messages.manifest import ApiSchema, DeclaredOperation
from truetwin.values.jsonvalue import Json
from truetwin.values.names import words_of

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_PARTS = {"path": "path", "query": "query", "header": "headers", "formData": "body"}
"""Where each kind of parameter stands in a call's arguments. Cookies are credentials, and are left out."""
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_WORDED = ("operationId", "summary", "description")
_STATUS = re.compile(r"[1-5][0-9X]{2}", re.IGNORECASE)
_MAX_NAME_LENGTH = 50
"""Of a parameter, which leaves room for a number within the 64 characters that models' APIs take."""
_FORMS = (URLENCODED, MULTIPART)


def openapi_schema(documents: Documents) -> ApiSchema:
    root = SchemaNode(documents.load(documents.root), documents.root)
    version = str(root.value.get("openapi", root.value.get("swagger")))
    if version.partition(".")[0] not in ("2", "3"):
        raise InputError(f"{root.file}: is OpenAPI {version[:20]}. Give version 2, 3.0 or 3.1.")
    operations = [
        _OperationReader(documents, root, item, item / method).operation(method.upper(), path)
        for path, given in (root / "paths").members()
        if path.startswith("/")
        for item in [documents.resolved(given)]
        for method in _METHODS
        if type((item / method).value) is dict
    ]
    if not operations:
        raise InputError(f"{root.file}: declares no operation under `paths`. Give the file that does.")
    bases = tuple(dict.fromkeys(_base_paths(root))) or ("",)
    return ApiSchema(root.file.name, "openapi", tuple(operations), bases, (root / "info" / "title").text)


def _base_paths(root: SchemaNode) -> Iterator[str]:
    if base := (root / "basePath").text.strip("/"):
        yield f"/{base}"
    for server in (root / "servers").items():
        url = (server / "url").text
        for name, variable in (server / "variables").members():
            url = url.replace(f"{{{name}}}", str((variable / "default").value or ""))
        path = re.sub(r"^[^/]*//[^/]*|[?#].*", "", url).strip("/.")
        yield f"/{path}" if path and "{" not in path else ""


class _OperationReader:
    """Of one operation."""

    def __init__(self, documents: Documents, root: SchemaNode, item: SchemaNode, operation: SchemaNode) -> None:
        self._documents, self._root, self._operation = documents, root, operation
        given = map(documents.resolved, (item / "parameters").items() + (operation / "parameters").items())
        self._parameters = {((node / "in").text, (node / "name").text): node for node in given}

    def operation(self, method: str, path: str) -> DeclaredOperation:
        parts: dict[str, Json] = {}
        for (location, name), parameter in self._parameters.items():
            if location in _PARTS:
                part = parts.setdefault(_PARTS[location], {"type": "object", "properties": {}})
                name = name.lower() if location == "header" else name
                part["properties"][name] = self._parameter(parameter)
                if (parameter / "required").value is True:
                    part.setdefault("required", []).append(name)
        template, parts["path"] = _template(path, parts.get("path", {}).get("properties", {}))
        content_type, body, is_required = self._body(parts.get("body"))
        parts = {name: part for name, part in (parts | {"body": body}).items() if part is not None}
        required = [name for name, part in parts.items() if (is_required if name == "body" else "required" in part)]
        arguments = {"type": "object", "properties": parts} | ({"required": required} if required else {})
        # FastAPI ends an id with the route, unless it is given one.
        name = (self._operation / "operationId").text.removesuffix(re.sub(r"\W", "_", f"{path}_{method.lower()}"))
        return DeclaredOperation(name, method, template, arguments, self._description(), content_type, self._answers())

    def _description(self) -> str:
        """A summary that only spells out the operation's id is left out, if there is more to say."""
        name, summary, more = ((self._operation / member).text.strip() for member in _WORDED)
        if not summary or (more and (set(words_of(summary)) <= set(words_of(name)) or more.startswith(summary))):
            return more
        return f"{summary}{'' if summary[-1] in '.!?' else '.'} {more}".rstrip()

    def _parameter(self, parameter: SchemaNode) -> dict[str, Json]:
        """In OpenAPI 2 a parameter is its own schema."""
        holder = next((media for _, media in (parameter / "content").members()), parameter)
        schema = standalone(holder / "schema" if (holder / "schema").value else parameter, self._documents)
        return schema | {name: text for name in ("description", "example") if (text := (parameter / name).text)}

    def _body(self, form: Json) -> tuple[str, Json, bool]:
        """Its content type, its schema or None, and whether it is required."""
        consumed = [node.text for node in (self._operation / "consumes").items() or (self._root / "consumes").items()]
        if form:
            return next((kind for kind in consumed if kind in _FORMS), _FORMS[0]), form, "required" in form
        body = next((node for (location, _), node in self._parameters.items() if location == "body"), None)
        if body:
            return _preferred(consumed), self._parameter(body), (body / "required").value is True
        body = self._documents.resolved(self._operation / "requestBody")
        if not (offered := dict((body / "content").members())):
            return JSON_TYPE, None, False
        content_type = _preferred(list(offered))
        schema = standalone((offered.get(content_type) or next(iter(offered.values()))) / "schema", self._documents)
        described = {"description": text} if (text := (body / "description").text) else {}
        return content_type, schema | described, (body / "required").value is True

    def _answers(self) -> dict[int, Json]:
        """A range such as `4XX` stands for its first status. `default` is the success if no other is declared."""
        answers: dict[int, Json] = {}
        for code, given in sorted((self._operation / "responses").members(), key=lambda member: member[0]):
            if _STATUS.fullmatch(code):
                status = int(code.upper().replace("X", "0"))
            elif code == "default":
                status = 400 if any(known < 400 for known in answers) else 200
            else:
                continue
            answers.setdefault(status, self._answer(self._documents.resolved(given)))
        return answers

    def _answer(self, response: SchemaNode) -> Json:
        offered = dict((response / "content").members())
        media = offered.get(_preferred(list(offered))) or next(iter(offered.values()), response)
        if not offered and (response / "schema").value is None:
            return None
        return standalone(media / "schema", self._documents)


def _preferred(content_types: list[str]) -> str:
    def rank(kind: str) -> tuple[bool, ...]:
        return essence_of(kind) != JSON_TYPE, not declares_json(kind), kind not in _FORMS

    printable = (kind for kind in content_types if kind.isascii() and kind.isprintable())
    return min((kind for kind in printable if essence_of(kind) and "*" not in kind), key=rank, default=JSON_TYPE)


def _template(path: str, declared: dict[str, Json]) -> tuple[str, Json]:
    """With the schema of its parameters, or None. A segment such as `{a}.{b}` or `v{n}` becomes one parameter."""
    segments, properties = [], dict[str, Json]()
    for segment in re.split(r"[?#]", path)[0].split("/"):
        if names := _PLACEHOLDER.findall(segment):
            is_plain = len(names) == 1 and segment.startswith("{")
            name = re.sub(r"[^A-Za-z0-9_-]+", "_", "_".join(names)).strip("_-")[:_MAX_NAME_LENGTH] or "key"
            name += f"_{len(properties) + 1}" * (name in properties)
            properties[name] = declared.get(names[0], {}) if is_plain else {"type": "string"}
            segment = f"{{{name}}}{segment.rpartition('}')[2]}"
        segments.append(segment)
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return "/".join(segments), schema if properties else None
