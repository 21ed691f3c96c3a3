"""Proposing relations from the initial entities. The evidence gate then holds each against the rest of the capture."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from msgspec.structs import replace

from truetwin.environment.following import Relation
from truetwin.environment.learning.aliases import is_same_entity
from truetwin.environment.learning.types import TypeDraft
from truetwin.environment.relations import Copies, Link, Mirror, OnDelete, Roster, Tally, items_of, key_of
from truetwin.environment.state import Address, State
from truetwin.messages.state import Entity
from truetwin.values.jsonvalue import Json, is_scalar, same
from truetwin.values.names import OWN_ID_NAMES, id_text, is_identifier_field, noun_of, noun_of_path, singular, words_of

_SAMPLE = 200
_FEW_TYPES = 30
_TELLING_ID_LENGTH = 8
_COUNT_WORDS = frozenset({"count", "num", "number", "total", "n"})


def _noun(type_name: str) -> str:
    return noun_of_path("/".join(it for it in type_name.split("/") if "{" not in it))


def _fields_of(entities: Iterable[Entity]) -> list[str]:
    return list(dict.fromkeys(name for entity in islice(entities, _SAMPLE) for name in entity.fields))


def _speak_of(words: Sequence[str], name: str, value: Json) -> bool:
    """Whether the words of a count's name mention a child's text, or the name of its flag."""
    if type(value) is str:
        return value.lower() in words
    return any(last in word for last in words_of(name)[-1:] for word in words)


class LinkFinder:
    def __init__(self, types: Sequence[TypeDraft], state: State) -> None:
        self._state = state
        self._held = {it.name: entities for it in types if (entities := list(state.entities(it.name)))}
        self._id_fields = {it.name: it.id_field for it in types}
        self._keys = {
            name: next((it for it in OWN_ID_NAMES if it in held[0].fields), self._id_fields[name])
            for name, held in self._held.items()
        }
        self._by_key = {
            name: {id_text(it.fields.get(self._keys[name])): it for it in held} for name, held in self._held.items()
        }

        self._holders: defaultdict[str | None, list[str]] = defaultdict(list)
        self._by_noun: defaultdict[str, list[str]] = defaultdict(list)
        for name, by_key in self._by_key.items():
            self._by_noun[_noun(name)].append(name)
            for key in filter(None, by_key):
                self._holders[key].append(name)

    def _links(self) -> Iterator[tuple[Link, bool]]:
        """Each with whether it is sure by itself. A small number may be anything, until a parent's list bears it out."""
        for child, held in self._held.items():
            if above := self._state.find(Address.of(held[0].collection, 2)):
                yield Link(child, above.type), True
            for field in (it for it in _fields_of(held) if it not in (self._keys[child], self._id_fields[child])):
                values = [it for entity in held[:_SAMPLE] for it in items_of(entity.fields.get(field))]
                for parent in self._likely_parents(child, field, values[0]) if values else ():
                    link = Link(child, parent, field, self._keys[parent])
                    if (
                        link.key_in(values[0]) in self._by_key[parent]
                        and (sure := self._fits(link, values)) is not None
                    ):
                        yield link, sure

    def _likely_parents(self, child: str, field: str, value: Json) -> Iterable[str]:
        """Many types have an entity 1. Past a few, only those that the field or the value can tell apart."""
        keys = (value.get(name) for name in OWN_ID_NAMES) if type(value) is dict else (value,)
        holders = next((found for key in keys if (found := self._holders.get(id_text(key)))), [])
        if len(holders) <= _FEW_TYPES:
            return holders
        noun = noun_of(field)
        return dict.fromkeys((*(it for at in range(len(noun)) for it in self._by_noun.get(noun[at:], ())), child))

    def _fits(self, link: Link, values: Sequence[Json]) -> bool | None:
        found = [self._by_key[link.parent].get(link.key_in(it)) for it in values]
        noun, wanted = noun_of(link.field or ""), _noun(link.parent)
        named = bool(wanted) and (noun.endswith(wanted) or (noun == "parent" and link.child == link.parent))
        if type(values[0]) is dict:
            copies = [
                it and type(value) is dict and is_same_entity(value, it.fields)
                for value, it in zip(values, found, strict=True)
            ]
            return True if all(copies) else None
        # A lone number under a plural name, such as `comments`, is a count.
        lone = not any(type(it.fields.get(link.field or "")) is list for it in self._held[link.child][:_SAMPLE])
        last = "".join(words_of(link.field or "")[-1:])
        if None in found or (lone and singular(last) != last):
            return None
        return named or all(
            type(it) is str and len(it) >= _TELLING_ID_LENGTH and it != it.title() and not it.isalpha() for it in values
        )

    def _families(self, link: Link) -> list[tuple[Entity, list[Entity]]]:
        """Each parent whose children are known, with them. Under a path, only a collection that holds any is known."""
        children = defaultdict(list)
        for child in self._held[link.child]:
            if link.field is None:
                parents = link.parents(child, self._state)
            else:
                keys = map(link.key_in, items_of(child.fields.get(link.field)))
                parents = [self._by_key[link.parent][key] for key in keys if key in self._by_key[link.parent]]
            for parent in parents:
                children[parent.collection, parent.id].append(child)
        families = ((it, children[it.collection, it.id]) for it in self._held[link.parent])
        return [(parent, own) for parent, own in families if own or link.field]

    def _rosters(self, link: Link, families: Sequence[tuple[Entity, list[Entity]]]) -> Iterator[Roster]:
        key = self._keys[link.child]
        for field in (
            it for it in _fields_of(self._held[link.parent]) if (link.parent, it) != (link.child, link.field)
        ):
            shown = [(it.fields[field], own) for it, own in families if type(it.fields.get(field)) is list]
            lists = [[key_of(it, key) for it in items] for items, _ in shown]
            if any(lists) and all(
                sorted(map(str, ids)) == sorted(str(it.fields.get(key)) for it in own)
                for ids, (_, own) in zip(lists, shown, strict=True)
            ):
                first = next(items[0] for items, _ in shown if items)
                roster = Roster(link, field, key, tuple(first) if type(first) is dict else ())
                numbered = all(type(it) is int for ids in lists for it in ids)
                rising, falling = (
                    numbered and all(it == sorted(it, reverse=way) for it in lists) for way in (False, True)
                )
                yield replace(roster, order="ascending" if rising else "descending" if falling else "last")

    def _tallies(self, link: Link, families: Sequence[tuple[Entity, list[Entity]]]) -> Iterator[Tally]:
        """Only a field whose name speaks of the children, since small counts are equal by chance."""
        noun = _noun(link.child)
        values = {
            (name, value): None
            for child in self._held[link.child][:_SAMPLE]
            for name, value in child.fields.items()
            if type(value) in (str, bool)
        }
        for field in _fields_of(self._held[link.parent]):
            words = words_of(field)
            counts = [(it.fields[field], own) for it, own in families if type(it.fields.get(field)) is int]
            named = (noun and noun in "".join(map(singular, words))) or _COUNT_WORDS.issuperset(words)
            if not named or is_identifier_field(field) or not any(count for count, _ in counts):
                continue
            wheres = [(name, value) for name, value in values if _speak_of(words, name, value)]
            tallies = (Tally(link, field, where) for where in (*wheres, None))
            yield from islice((it for it in tallies if all(n == sum(map(it.includes, own)) for n, own in counts)), 1)

    def _repeats(self, link: Link, families: Sequence[tuple[Entity, list[Entity]]]) -> Iterator[Copies]:
        """A field such as `author_name`, beside `author_id`."""
        pairs = [(child, parent) for parent, own in families[:_SAMPLE] for child in own[:_SAMPLE]]
        prefix = noun_of(link.field or _noun(link.parent))
        by_noun = defaultdict(list)
        for theirs in _fields_of(parent for _, parent in pairs):
            by_noun[noun_of(f"{prefix}_{theirs}")].append(theirs)
        for ours in (it for it in _fields_of(child for child, _ in pairs) if it != link.field):
            for theirs in by_noun.get(noun_of(ours), ()):
                if all(
                    is_scalar(value := child.fields.get(ours)) and same(value, parent.fields.get(theirs))
                    for child, parent in pairs
                ):
                    yield Copies(link, (ours, theirs))

    def _on_delete(self, link: Link) -> Iterator[OnDelete]:
        """A child that always has a parent is taken to go with it, and any other to lose it."""
        values = [it.fields.get(link.field or "") for it in self._held[link.child]]
        if link.child == link.parent and len({it.collection for it in self._held[link.child]}) > 1:
            return  # A store of any records does not know that one of them names another.
        if link.field is not None and any(it is None or type(it) is list for it in values):
            yield OnDelete(link, "detach")
        elif link.child != link.parent:
            yield OnDelete(link, "cascade")

    def relations(self, mirrors: Sequence[Mirror]) -> list[Relation]:
        """Of several ways to one field, or to its mirror's, the first alone is kept, so that no child counts twice."""
        found: list[Relation] = list(mirrors)
        kept: set[tuple[str, str]] = set()
        for link, sure in sorted(self._links(), key=lambda it: not it[1]):
            families = self._families(link)
            rosters = list(self._rosters(link, families))
            if not sure and not rosters:
                continue
            for relation in (*rosters, *self._tallies(link, families)):
                if relation.maintains not in kept:
                    found.append(relation)
                    kept |= {
                        (link.parent, relation.field),
                        *((it.type, relation.field) for it in mirrors if it.origin == link.parent),
                    }
            embeds = link.field is not None and any(
                type(it) is dict for child in self._held[link.child] for it in items_of(child.fields.get(link.field))
            )
            if embeds:
                found.append(Copies(link))
            found += [*self._repeats(link, families), *self._on_delete(link)]
        return found


def revised(relations: Iterable[Relation], verdicts: Mapping[int, bool], tried: set[Link]) -> Iterator[Relation]:
    """Without those that the capture refuted. `verdicts` is by position; a delete's other action gets one try."""
    for index, relation in enumerate(relations):
        holds = verdicts.get(index)
        if not isinstance(relation, OnDelete):
            if holds is not False:
                yield relation
        elif holds is not False:
            yield replace(relation, shown=bool(holds) or relation.link.field is None)
        elif relation.link not in tried and relation.link.field is not None:
            tried.add(relation.link)
            yield replace(relation, action="cascade" if relation.action == "detach" else "detach")
