"""How each site shows an entity."""

from msgspec.structs import replace

from truetwin.environment.language.context import Expression, View
from truetwin.environment.language.expressions import Name, Object, Show, WithRest
from truetwin.environment.learning.history.timeline import SAMPLED_ENTITIES
from truetwin.environment.learning.history.world import World
from truetwin.environment.learning.types.layout import Column, Layout
from truetwin.values.jsonvalue import Json, is_blank
from truetwin.values.pointers import ABSENT, Place


def learn_views(world: World) -> None:
    """One view for each site. A member that a site never showed filled is shown as its siblings show it."""
    layouts = world.timeline.layouts.of
    for kind in world.relations.values:
        own = [layouts[site] for site in kind.sites if site.place]
        for layout in own:
            start = 0 if layout.is_item else len(layout.site.place) - len(layout.root)
            columns = {name: column for name, column in layout.columns.items() if layout.is_item or name[:1] != "^"}
            tree: dict[Json, Json] = {}
            optional, is_whole = _optional_columns(world, layout, own)
            for name, column in (columns | optional).items():
                branch = tree
                for token in column.place[start:-1]:
                    branch = branch.setdefault(token, {}) if type(branch.get(token, {})) is dict else {}
                branch.setdefault(column.place[-1], column_expression(world, layout, name, column, "self"))
            inner = layout.site.place[len(layout.root) + start :]
            world.views[layout.name] = View(
                kind.name, _object(tree, inner if is_whole and world.types[kind.name].is_open else None)
            )
        plain = [
            other
            for other in own
            if not other.site.is_part
            and not other.site.variant
            and not (other.is_item and other.root != other.site.place)
        ]
        if best := max(
            plain,
            key=lambda other: (not other.site.outer, not other.site.is_list, len(other.site.members)),
            default=None,
        ):
            world.types[kind.name] = replace(world.types[kind.name], view=best.name)


def _object(tree: dict[Json, Json], open_at: Place | None) -> Expression:
    members = {
        name: _object(member, open_at[1:] if open_at and open_at[0] == name else None)
        if type(member) is dict
        else member
        for name, member in tree.items()
    }
    return WithRest(Object(members)) if open_at == () else Object(members)


def _optional_columns(world: World, layout: Layout, layouts: list[Layout]) -> tuple[dict[str, Column], bool]:
    """Fields that only some entities have, and that none had when this site showed it; and whether it hides no other."""
    kind, own = layout.kind, layout.site.place[len(layout.root) :]
    if layout.site.is_part or layout.site.renames or layout.site.occurrences[0].call.is_partial:
        return {}, False
    shown = {column.place for column in layout.columns.values()}
    others = {
        name: column._replace(place=(*own, column.place[-1]))
        for other in layouts
        for name, column in other.columns.items()
        if not other.site.endpoint.deletes
        if name not in layout.columns
        and name == column.place[-1]
        and (*own, name) not in shown
        and not other.site.variant
        and not other.site.is_part
    }
    if not others:
        return {}, True
    hidden: set[str] = set()
    optional: set[str] = set()
    for entity in world.relations.entities[kind][:SAMPLED_ENTITIES]:
        held: dict[str, Json] = {}
        for sighting in entity.sightings:
            held |= sighting.fields
            optional.update(name for name in others if held.get(name) is ABSENT)
            if sighting.layout is layout:
                hidden.update(name for name in others if held.get(name, entity.latest.get(name, ABSENT)) is not ABSENT)
    return {name: column for name, column in others.items() if name in optional and not hidden}, not hidden


def column_expression(world: World, layout: Layout, name: str, column: Column, root: str) -> Expression:
    layouts, embedded = world.timeline.layouts.of, column.embedded
    if embedded is None and name in world.relations.references[layout.kind] and not _shows_keys(world, layout, name):
        others = (layouts[site].columns.get(name) for site in layout.kind.sites)
        embedded = next((other.embedded for other in others if other and other.embedded), None)
    return Show(Name(root, (name,), to_rows=True), layouts[embedded].name) if embedded else Name(root, (name,))


def _shows_keys(world: World, layout: Layout, name: str) -> bool:
    sightings = (
        seen for entity in world.relations.entities[layout.kind] for seen in entity.sightings if seen.layout is layout
    )
    return any(seen.fields.get(name, ABSENT) is not ABSENT and not is_blank(seen.fields[name]) for seen in sightings)
