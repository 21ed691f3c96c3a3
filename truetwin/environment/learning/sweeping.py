"""Proposing a sweep for a write that names no entity. The evidence gate decides whether it is served."""

from collections.abc import Iterable, Iterator

from truetwin.environment.learning.timeline import Seen
from truetwin.environment.learning.types import Reading
from truetwin.environment.plans import Target
from truetwin.environment.state import Address
from truetwin.environment.sweeps import ChangeValue, DeleteMatches, Sweep
from truetwin.environment.views.base import ReadView
from truetwin.environment.views.listing import ListView


def sweeps_for(example: Seen, views: Iterable[ReadView], readings: Iterable[Reading]) -> Iterator[tuple[Target, Sweep]]:
    request, body = example.request, example.request.body.value
    deletes, path = request.method == "DELETE", Address.of(request.path, 0).collection
    for view in views if deletes and request.query else ():
        if isinstance(view, ListView) and any(line.path == path for line in view.lines):
            yield Target("delete", view.type, view.id_field), DeleteMatches(view)
    members = [name for name, it in body.items() if type(it) is str] if type(body) is dict and len(body) == 1 else []
    if request.query or not (deletes or members) or not example.tool or not example.tool.params:
        return
    value = Address.of(request.path, 1).id
    shown = [(it.type, entity) for it in readings if it.type for entity in it.objects.values()]
    for type_name, entity in shown:
        for field in (name for name, held in entity.items() if type(held) is list and value in held):
            lists = [it[field] for name, it in shown if name == type_name and type(it.get(field)) is list]
            ordered = all(it == sorted(it, key=str) for it in lists)
            yield Target("update", type_name), ChangeValue(type_name, field, None if deletes else members[0], ordered)
