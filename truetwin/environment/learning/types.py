"""Grouping the read tools into entity types, and reading each type's answers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from truetwin.environment.learning.identity import objects_at, prove_item, prove_list
from truetwin.environment.learning.timeline import Seen, Timeline
from truetwin.environment.state import Address
from truetwin.environment.views.base import QueryKey, home_among, selects_fields
from truetwin.messages.manifest import Tool
from truetwin.surface.members import arrays_in, scalars_named
from truetwin.surface.shapes import Shape, shape_of
from truetwin.values.jsonvalue import Json
from truetwin.values.names import OWN_ID_NAMES, id_text
from truetwin.values.pointers import ABSENT, Place, objects_in, value_at
from truetwin.values.urls import path_of, trimmed_segments

_OWN_IDS = frozenset(OWN_ID_NAMES)


class Reading(NamedTuple):
    """The entities that one answer showed. A document is read as one entity with no type and no id."""

    seen: Seen
    tool: str
    type: str
    collection: str
    is_item: bool
    objects: dict[str, Json]
    effects: Mapping[str, Json] = {}


@dataclass(eq=False)
class Reader:
    """A tool that reads."""

    tool: Tool
    is_item: bool
    reads: list[Seen]
    """Its successful calls. An item's `null` says that it is missing, and is not among them."""
    place: Place | None = None
    """Where its answers hold the type's entities; None if they hold none."""
    projections: tuple[QueryKey, ...] = ()
    homes: dict[str, str] = field(default_factory=dict)
    parent: tuple[int, str] | None = None
    key_field: str | None = None

    def collection_of(self, seen: Seen) -> str:
        return home_among(self.homes, Address.of(seen.request.path, self.is_item).collection, self.parent is not None)

    def is_projected(self, seen: Seen) -> bool:
        return any(key.marks(seen.query) for key in self.projections)


@dataclass(eq=False)
class TypeDraft:
    """The read tools of one kind of collection. It is a type once an id field is proved."""

    timeline: Timeline
    readers: list[Reader]
    cut: Seen | None = None
    """The write that ends its initial reads."""
    id_field: str = ""
    id_basis: Literal["path-parameter", "field-name"] = "field-name"
    volatile: dict[str, None] = field(default_factory=dict)

    read_effects: dict[str, Json] = field(default_factory=dict)

    def __post_init__(self) -> None:
        general = max(self.readers, key=lambda reader: len(reader.tool.params) - reader.is_item)
        segments = trimmed_segments(general.tool.path_template)
        self.name = path_of(segments[: len(segments) - general.is_item])
        self.shapes = {collection_shape(reader.tool, reader.is_item) for reader in self.readers}

    def absorb(self, alias: "TypeDraft") -> None:
        self.readers += alias.readers
        self.cut = min(filter(None, (self.cut, alias.cut)), key=lambda seen: seen.position, default=None)

    def initial(self, reader: Reader) -> list[Seen]:
        return [seen for seen in reader.reads if self.cut is None or self.timeline.finished_before(seen, self.cut)]

    def readings(self, reader: Reader, reads: Sequence[Seen]) -> Iterator[Reading]:
        for seen in reads:
            if reader.place is not None and not reader.is_projected(seen):
                objects = objects_at(seen.value, reader.place, self.id_field, reader.is_item)
                if objects is not None:
                    effects = self.read_effects if reader.is_item else {}
                    yield Reading(
                        seen, reader.tool.name, self.name, reader.collection_of(seen), reader.is_item, objects, effects
                    )

    def initial_readings(self) -> list[Reading]:
        readings = (reading for reader in self.readers for reading in self.readings(reader, self.initial(reader)))
        return sorted(readings, key=lambda reading: reading.seen.position)


def collection_shape(tool: Tool, beyond_collection: int) -> Shape:
    shape = shape_of(tool)
    return shape[: len(shape) - beyond_collection]


def draft_types(timeline: Timeline) -> list[TypeDraft]:
    drafts = [TypeDraft(timeline, readers) for readers in _families(timeline)]
    announced: dict[str | None, Seen] = {}
    for seen in (seen for seen in reversed(timeline.writes) if seen.request.method == "POST"):
        announced |= {id_text(it.get(name)): seen for _, it in objects_in(seen.value) for name in OWN_ID_NAMES}
    for draft in drafts:
        roots = {(), *(seen.root for reader in draft.readers for seen in reader.reads[:1])}
        writes = [timeline.first_write_under[root] for root in roots if root in timeline.first_write_under]
        writes += _creates_from_elsewhere(draft, announced)
        draft.cut = min(writes, key=lambda seen: seen.position, default=None)
        _prove_identity(draft)
    return drafts


def _creates_from_elsewhere(draft: TypeDraft, announced: Mapping[str | None, Seen]) -> Iterator[Seen]:
    """The POSTs that answered with an id which the type's reads show only afterwards."""
    reads = sorted((seen for reader in draft.readers for seen in reader.reads), key=lambda seen: seen.position)
    for reader in (reader for reader in draft.readers if reader.is_item):
        for seen in reader.reads:
            key = Address.of(seen.request.path, 1).id
            post = announced.get(key)
            if post and post.position < seen.position and seen.epoch == post.epoch + 1:
                earlier = [it.value for it in reads if it.position < post.position]
                if earlier and key not in map(id_text, scalars_named(earlier, _OWN_IDS)):
                    yield post
                return


def _families(timeline: Timeline) -> list[list[Reader]]:
    """Tools belong together if their collections have one template, or if they ever read the same collection."""
    readers = []
    for tool in timeline.tools:
        if tool.method == "GET" or tool.name in timeline.reading_posts:
            is_item = tool.method == "GET" and shape_of(tool)[-1] is None
            reads = [seen for seen in timeline.by_tool[tool.name] if seen.success]
            readers.append(
                Reader(tool, is_item, [it for it in reads if not (is_item and it.usable and it.value is None)])
            )
    leader = list(range(len(readers)))

    def leader_of(index: int) -> int:
        while leader[index] != index:
            index = leader[index]
        return index

    first_with: dict[Shape | str, int] = {}
    for index, reader in enumerate(readers):
        keys: list[Shape | str] = [
            collection_shape(reader.tool, reader.is_item),
            *map(reader.collection_of, reader.reads),
        ]
        for key in keys:
            ours, theirs = leader_of(index), leader_of(first_with.setdefault(key, index))
            leader[max(ours, theirs)] = min(ours, theirs)
    families = defaultdict(list)
    for index, reader in enumerate(readers):
        families[leader_of(index)].append(reader)
    return list(families.values())


def _plain(reads: Sequence[Seen]) -> list[Seen]:
    """A read that asks for some fields only may leave the id out."""
    usable = [seen for seen in reads if seen.usable]
    return [seen for seen in usable if not any(selects_fields(name) for name, _ in seen.query)] or usable


def _prove_identity(draft: TypeDraft) -> None:
    """Initial reads come first, and items before lists. Later reads can still name the id of a type that starts empty."""
    for late in (False, True):
        for reader in sorted(draft.readers, key=lambda reader: (not reader.is_item, _is_keyed_by_name(reader))):
            reads = _plain(reader.reads if late else draft.initial(reader))
            if reader.place is not None or (late and any(_has_content(seen.value) for seen in draft.initial(reader))):
                continue
            proof = prove_item(reads) if reader.is_item else prove_list(reads, draft.id_field or None)
            if proof and draft.id_field in ("", proof[1]):
                if not draft.id_field and reader.is_item:
                    draft.id_basis = "path-parameter"
                reader.place, draft.id_field = proof
            elif (
                proof
                and reader.is_item
                and all(value_at(it.value, (*proof[0], draft.id_field)) is not ABSENT for it in reads)
            ):
                reader.place, reader.key_field = proof


def _is_keyed_by_name(reader: Reader) -> bool:
    return any(it.rule == "entity-key" for it in reader.tool.params[-1:])


def _has_content(value: Json) -> bool:
    """False for an empty list, bare or in an envelope."""
    arrays = [items for _, items in arrays_in(value)]
    return not arrays or any(arrays)
