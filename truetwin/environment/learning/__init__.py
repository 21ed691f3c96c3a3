"""From recorded calls to a model: find the entities, give each field a history, then search for expressions."""

from collections.abc import Iterator

from msgspec.structs import replace

from truetwin.environment.language.context import Context
from truetwin.environment.language.expressions import Guess, Name, Rows, parts_of
from truetwin.environment.language.store import Row, Store
from truetwin.environment.learning.addresses import Addresses
from truetwin.environment.learning.calls import Recorded, recorded_calls
from truetwin.environment.learning.computed import Computed
from truetwin.environment.learning.histories import NEW, SELF, part_versions
from truetwin.environment.learning.layout import Layouts, main_sites, plain_name
from truetwin.environment.learning.operations import Operations
from truetwin.environment.learning.relations import Relations
from truetwin.environment.learning.replies import learn_views
from truetwin.environment.learning.sites import Kind, find_kinds, name_kinds
from truetwin.environment.learning.timeline import Timeline
from truetwin.environment.learning.world import World
from truetwin.environment.model import Dependence, Model
from truetwin.messages.http import Recording
from truetwin.messages.manifest import Manifest
from truetwin.surface.traffic import cache_busters
from truetwin.values.clocks import SECOND
from truetwin.values.jsonvalue import same
from truetwin.values.pointers import ABSENT

_START_WITHOUT_CLOCKS = 1_700_000_000 * SECOND


def learn(recording: Recording, manifest: Manifest) -> Model:
    ignored = cache_busters([call for call in recording.exchanges if call.request.origin == manifest.origin])
    endpoints, calls = recorded_calls(recording, manifest, ignored)
    kinds = find_kinds(endpoints)
    name_kinds(kinds)
    main = main_sites(kinds)
    addresses = Addresses(endpoints, kinds, main)
    name_kinds(kinds)
    timeline = Timeline(
        calls, Layouts(kinds, main, [call for call in calls if call.endpoint.is_write]), main, addresses
    )
    part_versions(timeline)
    world = World(endpoints, timeline, Relations(timeline, kinds))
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
    rows = _initial_rows(world, computed)
    return Model(
        world.types,
        world.views,
        operations.recorded,
        tuple(_dependences(world)),
        rows,
        _end_of(calls),
        operations.guessed,
        ignored,
    )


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
        if runs[0].cause and runs[0].cause.route == NEW and name not in kind.key
    ]
    shapes = {
        frozenset(name for name, value in entity.latest.items() if value is not ABSENT and name[:1] not in "@^")
        for entity, _ in created
    }
    return kind.is_document or (len(shapes) > 1 and bool(left_out) and 4 * left_out.count(ABSENT) >= 3 * len(left_out))


def _unwatched(world: World, kind: Kind) -> frozenset[str]:
    """The numbers and lists of a document that was never read on both sides of a write: any write may move them."""
    entities = world.relations.entities[kind] if kind.is_document else []
    runs = ((name, found) for entity in entities for name, found in world.histories.of[entity].runs.items())
    return frozenset(
        name
        for name, found in runs
        if type(found[0].value) in (int, float, list)
        and found[0].first.epoch == found[-1].last.epoch
        and not found[0].cause
    )


def _initial_rows(world: World, computed: Computed) -> tuple[Row, ...]:
    """What no answer showed of an entity is guessed from its siblings; what can be computed is left out."""
    entities = {entity.serial: entity for entity in world.timeline.entities}
    usual = {
        (kind, name): world.usual(kind, name) for kind, fields in world.relations.values.items() for name in fields
    }
    rows = []
    for row in world.initial:
        entity, kind = entities[row.serial], world.types[row.type]
        unknown = [name for name in kind.fields if name not in entity.latest and name not in kind.computed]
        if kind.is_open and any(sighting.layout and not sighting.layout.site.outer for sighting in entity.sightings):
            unknown = [name for name in unknown if name[:1] in "@^/"]
        # Only a parent that most entities lie under is guessed.
        known = world.relations.values[entity.kind]
        unknown = [name for name in unknown if name[:1] != "@" or 2 * len(known[name]) >= len(known[kind.key[0]])]
        filled = {name: value for name in unknown if (value := usual[entity.kind, name][0]) is not ABSENT}
        guessed = row.guessed.union(name for name in unknown if not usual[entity.kind, name][1])
        rows.append(replace(row, fields=row.fields | filled | computed.unseen.get(entity, {}), guessed=guessed))
    written = {
        entity.kind
        for entity, history in world.histories.of.items()
        if any(it.route in (NEW, SELF) for it in history.reaches)
    }
    store = Store(rows)
    context = Context(world.types, world.views, store, {})

    def is_computed(row: Row, name: str) -> bool:
        expression = world.types[row.type].computed.get(name)
        if expression is None:
            return False
        if entities[row.serial].kind not in written and any(isinstance(part, Guess) for part in parts_of(expression)):
            return False
        context.doubt = False
        value = context.within("self", row, expression)
        is_moved = any(reach for reach in world.histories.of[entities[row.serial]].reaches)
        is_seen_early = world.histories.of[entities[row.serial]].runs[name][0].first.epoch == 0
        return same(value, row.fields[name]) or (
            not is_seen_early and not context.doubt and value is not ABSENT and is_moved
        )

    kept = [{name: value for name, value in row.fields.items() if not is_computed(row, name)} for row in rows]
    return tuple(
        replace(
            row,
            fields=fields,
            guessed=frozenset(
                name
                for name in row.guessed
                if name in fields or (name not in row.fields and name not in world.types[row.type].computed)
            ),
        )
        for row, fields in zip(rows, kept, strict=True)
    )


def _dependences(world: World) -> Iterator[Dependence]:
    seen = {fate for fates in world.lifetimes.fates.values() for fate in fates}
    for kind, references in world.relations.references.items():
        for name, (parent, key) in references.items():
            fates = world.lifetimes.fates[kind, name]
            shown = next((fate for fate in ("kept", "unlinked", "deleted") if fates[fate]), None)
            is_owned = name[:1] == "@" or world.lifetimes.is_owned(kind, name)
            fate = shown or ("kept" if seen - {"unseen"} == {"kept"} else "deleted" if is_owned else "unlinked")
            if fate == "unlinked" and name in world.types[kind.name].computed:
                continue
            scopes = (it for it in world.types[parent.name].key[1:] if it in world.types[kind.name].fields)
            match = ((name, Name("self", (key,))), *((it, Name("self", (it,))) for it in scopes))
            is_list = any(type(value) is list for value in world.relations.values[kind][name])
            yield Dependence(parent.name, Rows(kind.name, match), fate, is_guess=shown is None and not is_list)  # type: ignore[arg-type]
