"""Which argument of a call names an entity, where only its values tell: `SecretId` may hold a name or a number."""

from collections import Counter, defaultdict
from typing import NamedTuple

from truetwin.environment.language.syntax import spelling_of
from truetwin.environment.learning.evidence import name_gain
from truetwin.environment.learning.recording.calls import Endpoint, Recorded, members_of
from truetwin.environment.learning.types.layout import QUERY_FIELD
from truetwin.environment.learning.types.sites import (
    Kind,
    Site,
    is_minted,
    key_of,
    key_preference,
)
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, are_scalars, as_list, is_scalar
from truetwin.values.names import id_text, words_of
from truetwin.values.pointers import ABSENT, Place, last_name, value_at

_FIRST_POSITION = "arg1"


class Naming(NamedTuple):
    kind: Kind
    place: Place
    fields: tuple[str, ...]
    """The field that the argument equals, and perhaps a second that it may equal instead."""


class Namings:
    def __init__(self, kinds: list[Kind]) -> None:
        self._kinds = [kind for kind in kinds if not kind.is_document]
        self._shown: defaultdict[tuple[Kind, Json], set[tuple[str, str | None]]] = defaultdict(set)
        """For each entity, the texts of its members in any answer."""
        self._holders: defaultdict[tuple[Kind, str, str | None], set[Json]] = defaultdict(set)
        for kind in self._kinds:
            for _, _, value in (occurrence for site in kind.sites for occurrence in site.occurrences):
                key = key_of(value, kind.key)
                for name, text in ((name, id_text(held)) for name, held in value.items()):
                    self._shown[kind, key].add((name, text))
                    self._holders[kind, name, text].add(key)
        repeated = {(kind, name) for (kind, name, text), keys in self._holders.items() if text and len(keys) > 1}
        shown_anywhere = {
            kind: {name for site in kind.sites for name in (*site.key_like, *site.tokens)} for kind in self._kinds
        }
        self._unique = {
            kind: {name for name in names if (kind, name) not in repeated} for kind, names in shown_anywhere.items()
        }

    def of_shown(self, site: Site) -> Naming | None:
        """An argument that always equals a field of the one entity in the answer, as any answer has that."""
        kind, calls = site.kind, [occurrence.call for occurrence in site.occurrences]
        assert kind is not None
        for place in calls[0].sent:
            given = [id_text(_only(call.sent.get(place))) for call in calls]
            held = (self._shown[kind, key_of(occurrence.value, kind.key)] for occurrence in site.occurrences)
            fields = [
                {name for name, text in shown if sent and text == sent} & self._unique[kind]
                for sent, shown in zip(given, held, strict=True)
            ]
            is_named = any(name_gain(field, last_name(place)) for found in fields for field in found)
            if all(fields) and (is_named or len(set(given)) > 1 or _is_key_argument(place)):
                return _naming(kind, place, fields)
        return None

    def of_sent(self, endpoint: Endpoint) -> Naming | None:
        """An argument that always holds the key of an entity that the capture shows. A number must be of a type
        that the route is named for."""
        calls = endpoint.successes
        for kind in sorted(self._kinds, key=lambda kind: kind.nouns.isdisjoint(endpoint.nouns)):
            sent = calls[0].sent if calls else {}
            for place in [place for place in sent if _is_key_argument(place) or _is_named_for(place, kind)]:
                fields = [self._fields_holding(kind, call, place) for call in calls]
                is_number = any(str(key).isdigit() for call in calls for key in as_list(call.sent.get(place)))
                is_home = not kind.nouns.isdisjoint(endpoint.nouns) or _is_named_for(place, kind)
                if is_number:
                    fields = [found & {kind.key[0]} if is_home else set() for found in fields]
                if sum(map(bool, fields)) > len(fields) / 2:
                    return _naming(kind, place, list(filter(None, fields)))
        return None

    def with_other(self, kind: Kind, key: str, place: Place, calls: list[Recorded]) -> Naming | None:
        """An argument that mostly holds a key, and at times a token that names the entity too."""
        sent = (value for call in calls for value in as_list(call.sent.get(place)) if is_minted(value))
        fields = {name for value in sent for name in self._unique[kind] if (kind, name, value) in self._holders}
        return Naming(kind, place, (key, *sorted(fields - {key})[:1])) if fields - {key} else None

    def _fields_holding(self, kind: Kind, call: Recorded, place: Place) -> set[str]:
        texts = [text for key in as_list(call.sent.get(place)) if (text := id_text(key))]
        return {name for name in self._unique[kind] if any((kind, name, text) in self._holders for text in texts)}

    def texts(self, kind: Kind, field: str) -> frozenset[str]:
        return frozenset(text for of, name, text in self._holders if of is kind and name == field and text)


def _only(value: Json) -> Json:
    return value[0] if type(value) is list and len(value) == 1 else value


def _is_named_for(place: Place, kind: Kind) -> bool:
    """As `channel` and `channel_id` are for channels."""
    words = [word for word in words_of(last_name(place)) if word not in vocabulary.OWN_KEYS]
    return len(place) > 1 and spelling_of(words) in kind.nouns


def _is_key_argument(place: Place) -> bool:
    name = last_name(place)
    last = "".join(words_of(name)[-1:]).removesuffix("s")
    return name == _FIRST_POSITION or last in (*vocabulary.OWN_KEYS, *vocabulary.NATURAL_KEYS, "url", "arn", "uri")


def _naming(kind: Kind, place: Place, fields: list[set[str]]) -> Naming | None:
    """`fields` has, for each call, those that its argument equals."""
    counts = Counter(field for found in fields for field in found)
    first = min(counts, key=lambda field: (-counts[field], key_preference(field), field))
    others = [found for found in fields if first not in found]
    second = sorted(set.intersection(*others), key=key_preference)[:1] if others else []
    return Naming(kind, place, (first, *second)) if second or not others else None


class Address(NamedTuple):
    """An entity that a call names, or several."""

    name: str
    """`self` for the innermost, unless the call lists or makes what lies under it."""
    kind: Kind
    fields: tuple[tuple[str, Place], ...]
    """Each with the argument that it equals. The first tells most."""
    other_key: str | None = None
    """A field that the argument may equal in place of the first."""
    other_texts: frozenset[str] = frozenset()
    """What the capture shows in that field."""
    fixed: tuple[tuple[str, Json], ...] = ()
    """The key of a type's only entity, which a call need not name."""

    def values(self, call: Recorded) -> list[dict[str, Json]]:
        named = {name: value_at(call.arguments, place) for name, place in self.fields if name != QUERY_FIELD}
        first = next(iter(named), None)
        if first is None:
            return [dict(self.fixed)]
        options = (
            {self.other_key: key} if self.other_key and id_text(key) in self.other_texts else named | {first: key}
            for key in as_list(named[first])
        )
        return [option for option in options if all(map(id_text, option.values()))]


def is_unshown(argument: Place, site: Site) -> bool:
    """Whether every call sends the argument, and no listed entity has its value, as one would for a filter."""
    if not all(id_text(call.sent.get(argument)) for call in site.endpoint.successes):
        return False
    shown = ((call, held) for call, _, value in site.occurrences for _, held in members_of(value))
    return not any(id_text(held) == id_text(call.sent[argument]) for call, held in shown)


def holds_keys(call: Recorded, place: Place) -> bool:
    value = call.sent.get(place, ABSENT)
    return value is not ABSENT and (is_scalar(value) or (type(value) is list and are_scalars(value)))
