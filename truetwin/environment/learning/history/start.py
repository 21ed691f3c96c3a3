"""The rows that an episode starts with, and what a delete does to the rows that name the deleted one."""

from collections.abc import Iterator

from msgspec.structs import replace

from truetwin.environment.language.context import Context
from truetwin.environment.language.expressions import Fresh, Guess, Name, Rows, parts_of
from truetwin.environment.language.store import Row, Store
from truetwin.environment.learning.computed import Computed
from truetwin.environment.learning.history.histories import NEW, SELF
from truetwin.environment.learning.history.world import World
from truetwin.environment.model import Dependence, Fate
from truetwin.values.jsonvalue import same
from truetwin.values.pointers import ABSENT

_FATES: tuple[Fate, ...] = ("kept", "unlinked", "deleted")


def _with_unseen_recounted(world: World, rows: list[Row]) -> list[Row]:
    """What a count seemed to miss while it was learned may be among the rows, now that their parents are computed."""
    context = Context(world.types, world.views, Store(rows), {})

    def recounted(row: Row) -> Row:
        unseen = {}
        for name, count in world.types[row.type].computed.items():
            if row.fields.get(f"+{name}") and type(row.fields.get(name)) is int:
                excess = context.within("self", row, count) - row.fields[name]
                unseen[f"+{name}"] = max(row.fields[f"+{name}"] - excess, 0)
        return replace(row, fields=row.fields | unseen)

    return list(map(recounted, rows))


def initial_rows(world: World, computed: Computed) -> tuple[Row, ...]:
    """What no answer showed of an entity is guessed from its siblings; what can be computed is left out."""
    entities = {entity.serial: entity for entity in world.timeline.entities}
    usual = {
        (kind, name): world.usual(kind, name) for kind, fields in world.relations.values.items() for name in fields
    }
    rows = []
    for row in world.initial:
        entity, kind = entities[row.serial], world.types[row.type]
        unknown = [name for name in kind.fields if name not in entity.latest and name not in kind.computed]
        unsure: list[str] = []
        if kind.is_open and any(sighting.layout and not sighting.layout.site.outer for sighting in entity.sightings):
            # It lacks what it did not show, unless every entity has that which could have shown it.
            unsure = [name for name in unknown if ABSENT not in world.relations.values[entity.kind][name]]
            unknown = [name for name in unknown if name[:1] in "@^/"]
        # Only a parent that most entities lie under is guessed.
        known = world.relations.values[entity.kind]
        unknown = [name for name in unknown if name[:1] != "@" or len(known[name]) >= len(known[kind.key[0]]) / 2]
        filled = {name: value for name in unknown if (value := usual[entity.kind, name][0]) is not ABSENT}
        guessed = row.guessed.union(
            set(unsure) - set(unknown), (name for name in unknown if not usual[entity.kind, name][1])
        )
        # A fraction beside an entity is most likely how long the call took.
        guessed |= {name for name, value in row.fields.items() if name[:1] == "^" and type(value) is float}
        rows.append(replace(row, fields=row.fields | filled | computed.unseen.get(entity, {}), guessed=guessed))
    written = {
        entity.kind
        for entity, history in world.histories.of.items()
        if any(reach.approach in (NEW, SELF) for reach in history.reaches)
    }
    rows = _with_unseen_recounted(world, rows)
    store = Store(rows)
    context = Context(world.types, world.views, store, {})

    def is_computed(row: Row, name: str) -> bool:
        expression = world.types[row.type].computed.get(name)
        if expression is None:
            return False
        if any(isinstance(part, Fresh) for part in parts_of(expression)):
            return True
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


def dependences(world: World) -> Iterator[Dependence]:
    seen = {fate for fates in world.lifetimes.fates.values() for fate in fates}
    for kind, references in world.relations.references.items():
        for name, (parent, key) in references.items():
            fates = world.lifetimes.fates[kind, name]
            shown = next((fate for fate in _FATES if fates[fate]), None)
            is_owned = name[:1] == "@" or world.lifetimes.is_owned(kind, name)
            fate = shown or ("kept" if seen - {"unseen"} == {"kept"} else "deleted" if is_owned else "unlinked")
            if fate == "unlinked" and name in world.types[kind.name].computed:
                continue
            scopes = (scope for scope in world.types[parent.name].key[1:] if scope in world.types[kind.name].fields)
            match = ((name, Name("self", (key,))), *((scope, Name("self", (scope,))) for scope in scopes))
            is_list = any(type(value) is list for value in world.relations.values[kind][name])
            yield Dependence(parent.name, Rows(kind.name, match), fate, is_guess=shown is None and not is_list)
