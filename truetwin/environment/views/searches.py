"""The roles that search the text of several fields."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar, Self

from msgspec.structs import replace

from truetwin.environment.views.operators import contains
from truetwin.environment.views.roles import Fields, Role, Selection, Use, plain
from truetwin.values.names import is_identifier_field, is_time_field, noun_of

_TERM = re.compile(r'([-!]?)(?:([A-Za-z][\w-]*):)?("[^"]*"|\S+)')


def _is_prose(name: str, value: object) -> bool:
    return type(value) is str and "://" not in value and not is_identifier_field(name) and not is_time_field(name)


class Search(Role, frozen=True, tag="search"):
    names: ClassVar[tuple[str, ...]] = ("q", "query", "search", "searchterm", "term", "keyword", "keywords")
    exclusive: ClassVar[bool] = False
    narrows: ClassVar[bool] = True

    fields: tuple[str, ...]

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        found: dict[str, None] = {}
        for use in uses if plain(name) in cls.names else ():
            for item in use.listed if use.value else ():
                matched = [key for key, held in item.items() if contains(held, use.value)]
                found |= dict.fromkeys([key for key in matched if not contains(item[key], "://")] or matched)
        if found:
            yield cls(tuple(found))

    def matches(self, fields: Fields, term: str) -> bool:
        return any(contains(fields.get(key), term) for key in self.fields)

    def apply(self, value: str, selection: Selection) -> bool:
        """Entities that have none of the fields are of another kind, and are searched in all their text."""
        search = self
        if value and not any(name in it for it in selection.held for name in self.fields):
            prose = (name for it in selection.held for name, held in it.items() if _is_prose(name, held))
            search = replace(self, fields=tuple(dict.fromkeys(prose)))
            selection.inferred |= bool(selection.held)
        if value:
            selection.tests.append(lambda fields: search.matches(fields, value))
        return True


class Expression(Search, frozen=True, tag="expression"):
    """A search in terms that must all hold: words, `field:text`, `is:flag` and `has:field`, each negated by a `-`."""

    known: tuple[str, ...] = ()

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        known = tuple(dict.fromkeys(key for use in uses for item in use.listed[:1] for key in item))
        terms = [term for use in uses for term in _TERM.findall(use.value)]
        if plain(name) in cls.names and any(key and cls((), known)._test(key, text) for _, key, text in terms):
            words = next(Search.propose(name, [use for use in uses if ":" not in use.value]), None)
            yield cls(words.fields if words else known, known)

    def _test(self, key: str, text: str) -> Callable[[Fields], bool] | None:
        if not key:
            return lambda fields: self.matches(fields, text)
        wanted = noun_of(key if key not in ("is", "has") else text)
        for field_name in self.known:
            noun = noun_of(field_name)
            if key not in ("is", "has") and noun == wanted:
                return lambda fields: contains(fields.get(field_name), text)
            if key in ("is", "has") and re.fullmatch(rf"(un)?{noun}(.?ed)?", wanted):
                absent = wanted.startswith("un") and not noun.startswith("un")
                return lambda fields: bool(fields.get(field_name)) != absent
        return None

    def apply(self, value: str, selection: Selection) -> bool:
        for negated, key, text in _TERM.findall(value):
            test = self._test(key, text.strip('"'))
            if test is None:
                return False
            selection.tests.append(_negation(test) if negated else test)
        return True


def _negation(test: Callable[[Fields], bool]) -> Callable[[Fields], bool]:
    return lambda fields: not test(fields)
