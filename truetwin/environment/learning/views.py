"""Proposing a view for each read tool, and keeping it only if it reproduces the tool's initial recordings."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from truetwin.environment.learning import envelopes
from truetwin.environment.learning.envelopes import envelope_of, without
from truetwin.environment.learning.identity import objects_at
from truetwin.environment.learning.initial import respellings
from truetwin.environment.learning.lists import complete_list_view
from truetwin.environment.learning.timeline import Seen
from truetwin.environment.learning.types import Reader, Reading, TypeDraft
from truetwin.environment.state import RefusedError, State
from truetwin.environment.views.base import EntityView, ReadView, RecordedView, Responses, selects_fields
from truetwin.environment.views.listing import ListView
from truetwin.environment.views.single import DocumentView, ItemView
from truetwin.messages.calls import Answer
from truetwin.messages.http import Body
from truetwin.messages.state import Document, RecordedReason
from truetwin.values.jsonvalue import Json, same
from truetwin.values.pointers import Place, value_at

DELETED_FLAGS = ("deleted", "isDeleted", "is_deleted")


def deleted_flag(entity: Json) -> str | None:
    return next((name for name in DELETED_FLAGS if entity.get(name) is True), None)


def learn_view(draft: TypeDraft, reader: Reader, state: State, responses: Responses) -> ReadView:
    """A document's value is put into the state."""
    reads = draft.initial(reader)
    result: ReadView | RecordedReason
    if not reads:
        result = "no-init-recording"
    elif not all(seen.usable for seen in reads if not reader.is_projected(seen)):
        result = "body-unusable"
    elif reader.place is None:
        result = (
            "no-identity" if reader.is_item or reader.tool.method == "POST" else _document_view(reader, reads, state)
        )
    else:
        result = _entity_view(draft, reader, reader.place, state, responses)
    explained = isinstance(result, ListView) and any(line.membership != "recorded" for line in result.lines)
    if reader.tool.method == "POST" and not explained:
        result = "query-body"
    return RecordedView(tool=reader.tool.name, reason=result) if isinstance(result, str) else result


def _document_view(reader: Reader, reads: Sequence[Seen], state: State) -> DocumentView | RecordedReason:
    if len(set(map(reader.collection_of, reads))) > 1:
        return "path-varies"
    if len({seen.query for seen in reads}) > 1:
        return "query-varies"
    minted, volatile = envelopes.changing_members(reader.reads)
    for earlier, later in pairwise(reads):
        if earlier.epoch < later.epoch and not same(without(earlier.value, minted), without(later.value, minted)):
            return "fields-differ"
    last = reads[-1]
    if Body.of_json(last.value).is_large:
        return "rendered-oversize"
    state.put_document(Document(reader.tool.name, last.request.path, last.value, last.ordinal))
    return DocumentView(
        tool=reader.tool.name,
        checked_record_ordinals=(last.ordinal,),
        path=last.request.path,
        query=last.query,
        record_ordinal=last.ordinal,
        per_response_members=minted,
        volatile_members=volatile,
    )


def _latest(reads: Iterable[Seen]) -> list[Seen]:
    return list({(seen.request.path.removesuffix("/"), seen.query): seen for seen in reads}.values())


def _entity_view(
    draft: TypeDraft, reader: Reader, place: Place, state: State, responses: Responses
) -> ReadView | RecordedReason:
    latest = _latest(draft.initial(reader))
    checked = [seen for seen in latest if not reader.is_projected(seen)]
    readings = list(draft.readings(reader, checked))
    if not checked or len(readings) < len(checked):
        return "envelope-varies"
    common = _common_members(draft, reader, place, readings)
    common["respelled"] = respellings(reader.tool.name, state.entities(draft.name))
    common["projected_record_ordinals"] = tuple(seen.ordinal for seen in latest if reader.is_projected(seen))
    minted, volatile = (
        tuple(it for it in names if place and it != place[0]) for names in envelopes.changing_members(reader.reads)
    )
    view: EntityView
    if reader.is_item:
        shown = (value_at(seen.value, place) for seen in reader.reads)
        flag = next(filter(None, (deleted_flag(entity) for entity in shown if type(entity) is dict)), None)
        view = ItemView(
            **common,
            per_response_members=minted,
            envelope_ordinal=checked[-1].ordinal,
            repeats_id=bool(place)
            and same(*(value_at(checked[-1].value, (*it, draft.id_field)) for it in ((), place))),
            deleted_flag=flag,
            key_field=reader.key_field,
            effects=draft.read_effects,
        )
    elif _lists_change_by_themselves(draft, reader):
        return "list-differs"
    else:
        bare = ListView(**common, per_response_members=minted, volatile_members=volatile, parent=reader.parent)
        view = complete_list_view(bare, readings, draft.initial(reader), state)
    for reading in readings:
        if fault := _fault(view, reading, draft, state, responses):
            return fault
    return view


def _common_members(draft: TypeDraft, reader: Reader, place: Place, checked: Sequence[Reading]) -> dict[str, Any]:
    """Later reads can add a field to the view, or show that one is optional, but make none required."""
    initial = [entity for reading in checked for entity in reading.objects.values()]
    selectors = {pair for reading in checked for pair in reading.seen.query if selects_fields(pair[0])}
    plain = [
        seen for seen in reader.reads if all(pair in selectors or not selects_fields(pair[0]) for pair in seen.query)
    ]
    every = [it for reading in draft.readings(reader, plain) for it in reading.objects.values() if not deleted_flag(it)]
    outlines = dict.fromkeys(map(tuple, (*initial, *every)))
    fields = dict.fromkeys(name for outline in outlines for name in outline)
    required = set(fields).intersection(*outlines) if initial else set()
    return {
        "tool": reader.tool.name,
        "checked_record_ordinals": tuple(sorted(reading.seen.ordinal for reading in checked)),
        "type": draft.name,
        "id_field": draft.id_field,
        "place": place,
        "fields": tuple(fields),
        "required_fields": tuple(name for name in fields if name in required),
        "projected_query_keys": reader.projections,
        "homes": reader.homes,
        "checked_selectors": tuple(sorted(selectors)),
    }


def _lists_change_by_themselves(draft: TypeDraft, reader: Reader) -> bool:
    members: dict[object, set[str]] = {}
    for reading in draft.readings(reader, draft.initial(reader)):
        if members.setdefault((reading.seen.request.path, reading.seen.query), set(reading.objects)) != set(
            reading.objects
        ):
            return True
    return False


def _fault(
    view: EntityView, reading: Reading, draft: TypeDraft, state: State, responses: Responses
) -> RecordedReason | None:
    """Why the view, as it would be served, does not give this recording."""
    try:
        answer = view.answer(reading.seen.request, state.fork(), responses)
    except RefusedError:
        return "fields-differ"
    if not isinstance(answer, Answer):
        return "list-differs"
    served = objects_at(answer.response.body.value, view.place, view.id_field, reading.is_item) or {}
    if list(served) != list(reading.objects):
        return "list-differs"
    if not all(
        same(without(it, draft.volatile), without(reading.objects[key], draft.volatile)) for key, it in served.items()
    ):
        return "fields-differ"
    ours, theirs = (
        envelope_of(it, view.place, view.per_response_members)
        for it in (answer.response.body.value, reading.seen.value)
    )
    return None if same(ours, theirs) else "envelope-varies"
