"""What a model still holds of the entities that a seed removed or changed."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from truetwin.environment.data.editor import writes_of
from truetwin.environment.data.shapes import is_document
from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import Constant, Guess, guess, parts_of
from truetwin.environment.language.store import Row, Store, texts_of
from truetwin.environment.model import Create, Guard, Model, Operation
from truetwin.values.jsonvalue import Json, same
from truetwin.values.pointers import leaves

Part = TypeVar("Part")

_MIN_TELLING_TEXT = 4
"""A shorter text, such as a country's code, is as likely a part of any other."""
_MAX_PIECES = 24
"""The words of the longest text that is looked for inside another. A longer one is found only whole."""
_PIECE = re.compile(r"\w+")


class Traces:
    """They stand in guesses, in recorded errors, in answers that have no key, and in copies that were not learned as such."""

    def __init__(self, model: Model, captured: Store, state: Store) -> None:
        self._types, self._captured = model.types, captured
        entities = [row for row in captured if not is_document(model.types[row.type])]
        gone = [row for row in entities if state.current(row) is not row]
        staying = {text for row in state if not is_document(model.types[row.type]) for _, text in _own_texts(row)}
        # A value that a field has again and again, such as a status, is the application's and no entity's own.
        uses = Counter((row.type, *use) for row in entities for use in _own_texts(row))
        texts = {text for row in gone for field, text in _own_texts(row) if uses[row.type, field, text] == 1}
        self._texts = {text for text in texts - staying if len(text) >= _MIN_TELLING_TEXT}
        self._defaults = _defaults_of(model)
        self._gone_by_key = {
            text: row.serial
            for row in gone
            for text in _texts(row.fields.get(model.types[row.type].key[0]))
            if len(text) >= _MIN_TELLING_TEXT
        }
        self._keys = {
            (row.type, field, text)
            for row in gone
            for field, value in row.fields.items()
            for text in texts_of(value)
            if not state.holding(row.type, field, text)
        }
        self._has_lost = any(state.current(row) is None for row in gone)
        self._differs = self._has_lost or any(captured.current(row) is not row for row in state)

    def _found(self, text: str) -> Iterator[str]:
        """The telling texts that stand in this one as whole words."""
        pieces = list(_PIECE.finditer(text))
        for at, first in enumerate(pieces):
            for last in pieces[at : at + _MAX_PIECES]:
                for start in (first.start(), max(first.start() - 1, 0)):  # A sign, as in `@ann`, may be a part.
                    if text[start : last.end()] in self._texts:
                        yield text[start : last.end()]
        if text in self._texts:
            yield text

    def _is_traced(self, value: Json) -> bool:
        return any(next(self._found(text), None) for text in _texts(value))

    def _cleaned(self, value: Json) -> Json:
        if type(value) is list:
            return [item for item in value if not self._is_traced(item)]
        if type(value) is dict:
            return {name: self._cleaned(member) for name, member in value.items() if name not in self._texts}
        if type(value) is str:
            for text in sorted(self._found(value), key=len, reverse=True):
                value = value.replace(text, "")
        return value

    def row(self, row: Row) -> Row | None:
        """None for a document about an entity that is gone."""
        if not self._differs:
            return row
        if not is_document(self._types[row.type]):
            return self._entity(row)
        return self._document(row) if row is self._captured.current(row) else row

    def _entity(self, row: Row) -> Row:
        """Its guesses were taken from other entities, and an object that holds another's key may be a stale copy."""
        captured = self._captured.current(row)
        cleaned = {
            field: self._cleaned(row.fields[field])
            for field in row.guessed & row.fields.keys()
            if captured or row.fields[field] in self._defaults.get((row.type, field), ())
        }
        stale = {
            field
            for field, value in (captured.fields if captured else {}).items()
            if field not in self._types[row.type].references and row.fields.get(field) is value
            if type(value) in (dict, list)
            and any(self._gone_by_key.get(text, row.serial) != row.serial for text in _texts(value))
        }
        return replace(row, fields=row.fields | cleaned, guessed=row.guessed | stale) if cleaned or stale else row

    def _document(self, row: Row) -> Row | None:
        """Its totals and lists were taken of the capture's data, so they are guesses of any other."""
        kind = self._types[row.type]
        if any(
            self._is_traced(row.fields.get(field)) or self._names_gone(row.type, field, row.fields.get(field))
            for field in kind.key
        ):
            return None
        fields = {name: self._cleaned(value) for name, value in row.fields.items()}
        doubted = (
            name for name, value in row.fields.items() if type(value) in (int, float, list) or fields[name] != value
        )
        return replace(row, fields=fields, guessed=row.guessed.union(doubted))

    def _names_gone(self, type_name: str, field: str, value: Json) -> bool:
        reference = self._types[type_name].references.get(field)
        return bool(reference and any((*reference, text) in self._keys for text in texts_of(value)))

    def without(self, part: Part) -> Part:
        return self._rewritten(part) if self._texts or self._has_lost else part

    def _rewritten(self, part: Json) -> Json:
        match part:
            case Constant(value):
                cleaned = self._cleaned(value)
                return part if same(cleaned, value) else Guess(Constant(cleaned))
            case Guard():
                # A test is never shown, and a blank in its place would match other calls.
                return replace(part, reply=self._rewritten(part.reply))
            case Operation():
                return replace(part, guards=self._rewritten(part.guards), cases=self._rewritten(part.cases))
            case Create():
                fields = {name: self._unless_gone(part.type, name, value) for name, value in part.fields.items()}
                return replace(part, fields=self._rewritten(fields))
            case msgspec.Struct():
                members = {name: getattr(part, name) for name in part.__struct_fields__ if name not in ("test", "when")}
                return replace(part, **{name: self._rewritten(member) for name, member in members.items()})
            case dict():
                return {name: self._rewritten(member) for name, member in part.items()}
        return tuple(map(self._rewritten, part)) if type(part) is tuple else part

    def _unless_gone(self, type_name: str, field: str, value: Expression) -> Expression:
        """A default that names a removed entity, such as the caller, is a guess."""
        constants = (part.value for part in parts_of(value) if isinstance(part, Constant))
        return guess(value, any(self._names_gone(type_name, field, key) for key in constants))


def _defaults_of(model: Model) -> dict[tuple[str, str], list[Json]]:
    """By type and field, the constants that a create may give. Whatever else it gives comes of the seed's own values."""
    defaults: dict[tuple[str, str], list[Json]] = {}
    for *_, effect in writes_of(model):
        if isinstance(effect, Create):
            for field, value in effect.fields.items():
                constants = (part.value for part in parts_of(value) if isinstance(part, Constant))
                defaults.setdefault((effect.type, field), []).extend(constants)
    return defaults


def _own_texts(row: Row) -> Iterator[tuple[str, str]]:
    """Each with its field. A guess may be a copy of another entity's value."""
    for field, value in row.fields.items():
        if field not in row.guessed:
            yield from ((field, text) for text in _texts(value))


def _texts(value: Json) -> Iterable[str]:
    return {leaf for _, leaf in leaves(value) if type(leaf) is str}
