"""From recorded calls to a model: find the entities, give each field a history, then search for expressions."""

from msgspec.structs import replace

from truetwin.environment.learning.answers.views import learn_views
from truetwin.environment.learning.computed import Computed
from truetwin.environment.learning.declared import with_schema
from truetwin.environment.learning.history.histories import NEW
from truetwin.environment.learning.history.start import dependences, initial_rows
from truetwin.environment.learning.history.timeline import Timeline
from truetwin.environment.learning.history.versions import part_versions
from truetwin.environment.learning.history.world import World
from truetwin.environment.learning.operations import Operations
from truetwin.environment.learning.recording.calls import Recorded
from truetwin.environment.learning.recording.procedures import endpoint_of
from truetwin.environment.learning.recording.reading import recorded_calls
from truetwin.environment.learning.types.addresses import Addresses
from truetwin.environment.learning.types.corrections import KindCorrections, correct_references
from truetwin.environment.learning.types.kinds import find_kinds, name_kinds
from truetwin.environment.learning.types.layout import Layouts, main_sites, plain_name
from truetwin.environment.learning.types.relations import Relations
from truetwin.environment.learning.types.sites import Kind
from truetwin.environment.learning.usage import with_usage
from truetwin.environment.model import Model
from truetwin.messages.http import Recording
from truetwin.messages.manifest import ApiSchema, Manifest
from truetwin.messages.options import NO_CORRECTIONS, Corrections
from truetwin.surface.traffic import cache_busters
from truetwin.values.clocks import SECOND
from truetwin.values.pointers import ABSENT

_START_WITHOUT_CLOCKS = 1_700_000_000 * SECOND
_MIN_STAYING_ABSENT = 0.75
"""Of the members that creates left out, in a type with no fixed members. Even that may default a few."""


def learn(
    recording: Recording, manifest: Manifest, corrections: Corrections = NO_CORRECTIONS, schema: ApiSchema | None = None
) -> Model:
    ignored = cache_busters([call for call in recording.exchanges if call.request.origin == manifest.origin])
    endpoints, calls = recorded_calls(recording, manifest, ignored)
    kinds = find_kinds(endpoints)
    name_kinds(kinds)
    corrected = KindCorrections(corrections)
    corrected.correct_keyed(kinds)
    main = main_sites(kinds)
    addresses = Addresses(endpoints, kinds, main)
    name_kinds(kinds)
    corrected.name_all(kinds)
    timeline = Timeline(
        calls, Layouts(kinds, main, [call for call in calls if call.endpoint.is_write]), main, addresses
    )
    part_versions(timeline)
    relations = Relations(timeline, kinds)
    correct_references(relations, corrections.references)
    world = World(endpoints, timeline, relations)
    computed = Computed(world)
    computed.install()
    for kind in kinds:
        world.types[kind.name] = replace(world.types[kind.name], is_open=_is_open(world, kind))
    learn_views(world)
    operations = Operations(world, endpoints)
    for kind in kinds:
        is_single = kind.is_document and not kind.key
        whole = frozenset({()} if is_single else operations.lists.whole[kind])
        drifting = world.types[kind.name].drifting | _unwatched(world, kind) - computed.fields[kind].keys()
        world.types[kind.name] = replace(
            world.types[kind.name], whole=whole, drifting=drifting - computed.fields[kind].keys()
        )
    rows = initial_rows(world, computed)
    model = Model(
        world.types,
        world.views,
        operations.recorded | {dialect.endpoint: endpoint_of(dialect, manifest) for dialect in manifest.dialects},
        tuple(dependences(world)),
        rows,
        _end_of(calls),
        operations.guessed,
        ignored,
        manifest.dialects,
    )
    model = with_usage(model, endpoints)
    return with_schema(model, recording, endpoints, manifest, schema) if schema else model


def _end_of(calls: list[Recorded]) -> int:
    ends = [
        call.exchange.started + (call.exchange.elapsed or 0)
        for call in calls
        if call.exchange.started and not call.capture
    ]
    return max(ends, default=_START_WITHOUT_CLOCKS)


def _is_open(world: World, kind: Kind) -> bool:
    """Whether a create that left a member out made an entity without it, and none was given a null in its place."""
    created = [(entity, world.histories.of[entity].runs) for entity in world.relations.entities[kind] if entity.creator]
    sent = {name for entity, _ in created if entity.creator for name in entity.creator.sent_names}
    left_out = [
        runs[0].value
        for entity, histories in created
        for name, runs in histories.items()
        if entity.creator and plain_name(name) in sent and plain_name(name) not in entity.creator.sent_names
        if runs[0].cause and runs[0].cause.approach == NEW and name not in kind.key
    ]
    shapes = {
        frozenset(name for name, value in entity.latest.items() if value is not ABSENT and name[:1] not in "@^")
        for entity, _ in created
    }
    stays_absent = bool(left_out) and left_out.count(ABSENT) >= _MIN_STAYING_ABSENT * len(left_out)
    return kind.is_document or (len(shapes) > 1 and stays_absent)


def _unwatched(world: World, kind: Kind) -> frozenset[str]:
    """What any write may move: a document's lists, and its numbers unless they were read on both sides of one."""
    entities = world.relations.entities[kind] if kind.is_document else []
    runs = ((name, found) for entity in entities for name, found in world.histories.of[entity].runs.items())
    return frozenset(
        name
        for name, found in runs
        if type(found[0].value) in (int, float, list) and not any(run.cause for run in found)
        if type(found[0].value) is list or found[0].first.epoch == found[-1].last.epoch
    )
