"""A twin's tools, as a model reads them."""

import json

from truetwin.environment.descriptions.fields import Fields
from truetwin.environment.descriptions.schemas import schema_for, strict_schema
from truetwin.environment.descriptions.sentences import description_of, only_adds, plain_description
from truetwin.environment.model import Operation
from truetwin.environment.overriding.parts import hooks_of
from truetwin.episodes.links import NOWHERE
from truetwin.episodes.service import Service
from truetwin.messages.base import Frozen
from truetwin.messages.calls import ToolInputs
from truetwin.surface.inputs import encodable
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.urls import segments_of
from truetwin.values.vocabulary import QUERY_SEGMENTS

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE")


class ToolDescription(Frozen, frozen=True):
    name: str
    description: str
    schema: Json
    """JSON Schema, of one object of arguments. A call that breaks it gets the application's own answer."""
    is_read_only: bool
    is_idempotent: bool
    is_destructive: bool
    """Whether a call may overwrite or remove something."""


def tools_of(service: Service) -> tuple[ToolDescription, ...]:
    if (model := service.model) is None:
        return tuple(_replayed(service, inputs) for inputs in service.tools.values())
    fields = Fields(model)
    return tuple(_learned(service, inputs, model.operations[name], fields) for name, inputs in service.tools.items())


def _learned(service: Service, inputs: ToolInputs, operation: Operation, fields: Fields) -> ToolDescription:
    return ToolDescription(
        inputs.name,
        _served(service, description_of(operation, inputs, fields)),
        _served(service, schema_for(operation, inputs, fields)),
        is_read_only=not operation.is_write,
        is_idempotent=not operation.is_write or inputs.method in ("PUT", "DELETE"),
        is_destructive=operation.is_write and (bool(hooks_of(operation)) or not only_adds(operation)),
    )


def _replayed(service: Service, inputs: ToolInputs) -> ToolDescription:
    """With no model, only the method and the route tell what a tool does."""
    asks = inputs.method == "POST" and not QUERY_SEGMENTS.isdisjoint(segments_of(inputs.path_template.lower()))
    is_read = asks or inputs.method in _SAFE_METHODS
    return ToolDescription(
        inputs.name,
        _served(service, plain_description(inputs)),
        _served(service, strict_schema(inputs)),
        is_read_only=is_read,
        is_idempotent=is_read or inputs.method in ("PUT", "DELETE"),
        is_destructive=not is_read,
    )


def _served(service: Service, value: Json) -> Json:
    """With no link to the recorded application, and in values that any client's library can write."""
    return encodable(json.loads(service.links.outward(NOWHERE).text(dumps(value))))
