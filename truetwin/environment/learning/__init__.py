"""From a capture to a model: types and entities, then views, then write plans, and last the evidence gate."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from truetwin.environment.following import Relations
from truetwin.environment.learning.aliases import merge_aliases
from truetwin.environment.learning.effects import learn_read_effects
from truetwin.environment.learning.errors import RejectionFinder, missing_answers
from truetwin.environment.learning.extension import extended_views, with_shared_paging
from truetwin.environment.learning.gate import Capture, Gate
from truetwin.environment.learning.hiding import with_hidden
from truetwin.environment.learning.initial import initial_entities
from truetwin.environment.learning.links import LinkFinder, revised
from truetwin.environment.learning.mirrors import learn_mirrors, share_cuts
from truetwin.environment.learning.observations import Observer
from truetwin.environment.learning.restatements import learn_restatements
from truetwin.environment.learning.targets import TargetFinder
from truetwin.environment.learning.timeline import Timeline
from truetwin.environment.learning.types import Reading, TypeDraft, draft_types
from truetwin.environment.learning.views import learn_view
from truetwin.environment.learning.widening import Widener
from truetwin.environment.learning.writes import Planner
from truetwin.environment.model import Model
from truetwin.environment.relations import Link
from truetwin.environment.restating import Restater
from truetwin.environment.state import State
from truetwin.environment.views.base import ReadView, RecordedView
from truetwin.environment.views.single import DocumentView
from truetwin.messages.http import WRITE_METHODS, Recording
from truetwin.messages.manifest import Manifest
from truetwin.messages.state import EntityType


def learn(recording: Recording, manifest: Manifest) -> Model:
    restatements = learn_restatements(recording, manifest)
    plain = Restater(restatements, recording, manifest)
    return replace(_learn_plain(plain.capture, plain.manifest), restatements=restatements)


def _learn_plain(recording: Recording, manifest: Manifest) -> Model:
    timeline = Timeline(recording, manifest)
    responses = {seen.ordinal: seen.exchange.response for seen in timeline.calls if seen.exchange.response}
    drafts = merge_aliases(draft_types(timeline))
    types = sorted((draft for draft in drafts if draft.id_field), key=lambda draft: draft.name)
    initial = State(entity for draft in types for entity in initial_entities(draft))
    if share_cuts(types, initial):
        initial = State(entity for draft in types for entity in initial_entities(draft))
    mirrors = learn_mirrors(types, initial)
    relations = LinkFinder(types, initial).relations(mirrors)
    initial.relations = Relations(relations)
    unread = {subject: flags for draft in types for subject, flags in learn_read_effects(draft).items()}
    views = {it.tool.name: learn_view(draft, it, initial, responses) for draft in drafts for it in draft.readers}
    views = with_shared_paging(views, timeline, responses)
    readings = sorted(_readings(timeline, drafts, views), key=lambda reading: reading.seen.position)
    views = with_hidden(views, readings)

    write_tools = [it for it in manifest.tools if it.method in WRITE_METHODS and it.name not in timeline.reading_posts]
    finder = TargetFinder(types, readings, initial)
    targets = {tool.name: finder.find(tool, timeline.by_tool[tool.name]) for tool in write_tools}
    read = Capture(
        timeline,
        responses,
        views,
        {reading.seen.position: reading for reading in readings},
        {},
        {seen.position for draft in drafts for reader in draft.readers for seen in draft.initial(reader)},
        {draft.name: draft.volatile for draft in types},
    )
    tried: set[Link] = set()
    while True:  # Each round drops a relation that the capture refutes, or tries a delete's one other action.
        observations = Observer(timeline, types, readings, initial).observe(targets)
        capture = dataclasses.replace(read, observations={it.seen.position: it for it in observations})
        planner = Planner(capture, initial)
        proposed = [planner.propose(tool, targets[tool.name]) for tool in write_tools]
        gate = Gate(capture, proposed, initial)
        evidence = gate.run()
        relations = list(revised(relations, gate.relations.verdicts, tried))
        initial.relations = Relations(relations)
        if all(gate.relations.verdicts.values()):
            break
    widener = Widener(capture, proposed, initial)
    reads = {reader.tool.name: draft.initial(reader) for draft in drafts for reader in draft.readers}
    views = extended_views(views, timeline, reads, initial, responses)
    views = {tool: widener.widen_view(view) for tool, view in views.items()}
    errors = RejectionFinder(timeline, proposed, initial, responses)
    missing, missing_inferred = missing_answers(types, proposed, gate.missing, responses)
    return Model(
        timeline="start-time" if timeline.timed else "record-order",
        write_clock=timeline.write_clock,
        types=tuple(
            EntityType(it.name, it.id_field, it.id_basis, it.cut.ordinal if it.cut else None, tuple(it.volatile))
            for it in types
        ),
        entities=tuple(
            replace(it, fields=it.fields | unread.get((it.collection, it.id), {})) for it in initial.entities()
        ),
        documents=tuple(it for it in initial.documents() if isinstance(views[it.tool], DocumentView)),
        views=tuple(
            views.get(tool.name) or RecordedView(tool=tool.name, reason="method-replay")
            for tool in manifest.tools
            if tool.name not in targets
        ),
        writes=tuple(
            replace(widener.widen(planner.decide(plan, evidence)), rejections=errors.rejections(plan))
            for plan in proposed
        ),
        missing=missing,
        missing_inferred=missing_inferred,
        relations=tuple(relations),
    )


def _readings(timeline: Timeline, drafts: Sequence[TypeDraft], views: Mapping[str, ReadView]) -> Iterator[Reading]:
    for draft in drafts:
        for reader in draft.readers:
            reads = [seen for seen in reader.reads if timeline.is_settled(seen)]
            yield from draft.readings(reader, reads)
            view = views[reader.tool.name]
            for seen in reads:
                if isinstance(view, DocumentView) and view.is_for(seen.request) and type(seen.value) is dict:
                    yield Reading(seen, view.tool, "", reader.collection_of(seen), False, {"": seen.value})
