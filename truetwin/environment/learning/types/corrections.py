"""A user's word on types' names, keys and references, put in place of the learner's guesses before anything rests on them."""

from collections.abc import Iterable

from truetwin.environment.learning.types.relations import Relations
from truetwin.environment.learning.types.sites import Kind
from truetwin.errors import InputError
from truetwin.messages.options import Corrections, KeyCorrection, ReferenceCorrection, TypeName
from truetwin.surface.corrections import unknown


def _named(place: str, name: str, kinds: Iterable[Kind]) -> Kind:
    by_name = {kind.name: kind for kind in kinds}
    if name not in by_name:
        raise unknown(place, "type", name, by_name)
    return by_name[name]


class KindCorrections:
    """Documents are found after the types that show a key, so each are corrected in their turn."""

    def __init__(self, corrections: Corrections) -> None:
        self._corrections = corrections
        self._names: dict[Kind, str] = {}
        self._pending: list[TypeName] = []

    def correct_keyed(self, kinds: list[Kind]) -> None:
        """Types that are given one name become one type."""
        learned = {kind.name: kind for kind in kinds}
        self._pending = [entry for entry in self._corrections.type_names if entry.learned not in learned]
        renames = [entry for entry in self._corrections.type_names if entry.learned in learned]
        for entry in renames:
            kind = learned[entry.learned]
            # Routes go on calling it by its old name, and the new one may be what they call another type.
            kind.nouns, kind.name = set(kind.nouns), entry.name
        keys = {key.type: key for key in self._corrections.keys}
        for entry in renames:
            first, *others = (kind for kind in kinds if kind.name == entry.name)
            for other in others:
                if other.key != first.key and entry.name not in keys:
                    raise InputError(
                        f"{entry.place}: this joins types with different keys. Give {entry.name!r} a `key`."
                    )
                _join(first, other)
                kinds.remove(other)
        for kind in kinds:
            if kind.name in keys:
                _set_key(kind, keys[kind.name])
        self._names = {kind: kind.name for kind in kinds}

    def name_all(self, kinds: list[Kind]) -> None:
        """After the learner has named every type anew."""
        if self._corrections.type_names:
            documents = [(entry, _named(entry.place, entry.learned, kinds)) for entry in self._pending]
            for kind, name in self._names.items():
                kind.name = name
            for entry, kind in documents:
                kind.name = entry.name
            self._refuse_shared_names(kinds)
        for key in self._corrections.keys:
            if _named(key.place, key.type, kinds).is_document:
                raise InputError(f"{key.place}: the answers of {key.type!r} show no key: its route names it.")

    def _refuse_shared_names(self, kinds: list[Kind]) -> None:
        for entry in self._corrections.type_names:
            if sum(kind.name == entry.name for kind in kinds) > 1:
                raise InputError(
                    f"{entry.place}: another type is called {entry.name!r}. Only types that show a key can be joined."
                )


def _join(kind: Kind, other: Kind) -> None:
    kind.nouns |= other.nouns
    kind.sites += other.sites
    kind.sites.sort(key=lambda site: (bool(site.outer), site.rank, not site.is_list))
    for site in other.sites:
        site.kind = kind


def _set_key(kind: Kind, key: KeyCorrection) -> None:
    members = sorted({member for site in kind.sites for member in site.members})
    for field in key.fields:
        if field not in members:
            raise unknown(key.place, f"member of {kind.name} called", field, members)
    showing = [site for site in kind.sites if site.members.issuperset(key.fields)]
    if not showing or not all(site.is_unique(key.fields) for site in showing):
        raise InputError(f"{key.place}: {', '.join(key.fields)} does not tell the recorded {kind.name} apart.")
    kind.key = key.fields
    for site in showing:
        site.key = key.fields


def correct_references(relations: Relations, corrections: Iterable[ReferenceCorrection]) -> None:
    for entry in corrections:
        kind = _named(entry.place, entry.type, relations.values)
        _check_field(entry.place, entry.field, kind, relations)
        if entry.target is None:
            relations.references[kind].pop(entry.field, None)
            continue
        target = _named(entry.place, entry.target, relations.values)
        field = entry.target_field or next(iter(target.key), "")
        _check_field(entry.place, field, target, relations)
        relations.references[kind][entry.field] = target, field


def _check_field(place: str, field: str, kind: Kind, relations: Relations) -> None:
    if field not in relations.values[kind]:
        raise unknown(place, f"field of {kind.name} called", field, relations.values[kind])
