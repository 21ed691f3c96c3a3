"""Applies a model's effects to a store."""

from collections.abc import Iterable

from msgspec.structs import replace

from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.expressions import Rows
from truetwin.environment.language.store import Row, texts_of
from truetwin.environment.model import Create, Delete, Effect, Model, Update
from truetwin.values.jsonvalue import Json, as_list, list_at
from truetwin.values.pointers import ABSENT


class Writer:
    def __init__(
        self, model: Model, context: Context, subjects: Iterable[Rows] = (), may_be_refused: bool = False
    ) -> None:
        """What a call changes that `may_be_refused` is a guess in every later answer too."""
        self._model, self._context = model, context
        self._subjects, self._may_be_refused = subjects, may_be_refused

    def apply(self, effect: Effect) -> list[Row]:
        """Gives the rows that it made."""
        context = self._context
        if isinstance(effect, Create):
            items = effect.each.evaluate(context) if effect.each else [None]
            # An application may as well refuse a batch of nothing.
            context.doubt |= effect.name == "new" and not list_at(items)
            made = [self._create(effect, item) for item in list_at(items)]
            context.names |= {effect.name: next(iter(made), None), f"{effect.name}_all": made}
            return made
        doubt, found = context.doubt, effect.rows.evaluate(context)
        rows = [row for row in as_list(found) if type(row) is Row]
        is_guess, context.doubt = context.doubt and not doubt, context.doubt
        for row in rows:
            if isinstance(effect, Delete) and not effect.cascades:
                context.store.remove(row)
            elif isinstance(effect, Delete):
                self._delete(row, is_guess)
            elif current := context.store.current(row):
                self._update(effect, current)
        return []

    def _set(self, row: Row, field: str, expression: Expression, self_row: Row) -> Row:
        """The row with one field set. A guess taints the field, and not the call."""
        context = self._context
        doubt, noted, context.doubt = context.doubt, len(context.guessed), False
        value = context.within("self", self_row, expression)
        is_guess, context.doubt = context.doubt, doubt
        if len(context.guessed) > noted:
            is_guess = True
            del context.guessed[noted:]
        if value is ABSENT:
            row.fields.pop(field, None)
        else:
            row.fields[field] = value
        if is_guess == (field in row.guessed):
            return row
        return replace(row, guessed=row.guessed ^ {field})

    def _with_rest(self, row: Row, rest: Expression | None) -> Row:
        members = rest.evaluate(self._context) if rest else None
        known = self._context.types[row.type].field_set
        if type(members) is not dict or known.issuperset(members):
            return row
        others = {name: value for name, value in members.items() if name not in known}
        return replace(row, fields=row.fields | others, guessed=row.guessed.union(others))

    def _create(self, effect: Create, item: Json) -> Row:
        context = self._context
        context.names["item"] = item
        row = context.store.new_row(effect.type)
        for field, expression in effect.fields.items():
            row = self._set(row, field, expression, row)
        row = self._with_rest(row, effect.rest)
        context.store.put(row)
        return row

    def _update(self, effect: Update, old: Row) -> None:
        row = replace(old, fields=dict(old.fields))
        for field, expression in effect.fields.items():
            row = self._set(row, field, expression, old)
        if self._may_be_refused:
            changed = (name for name, value in row.fields.items() if old.fields.get(name) != value)
            row = replace(row, guessed=row.guessed.union(changed))
        self._put(self._with_rest(row, effect.rest))

    def _put(self, row: Row) -> None:
        names = self._context.names
        self._context.store.put(row)
        names.update({name: row for name, bound in names.items() if type(bound) is Row and bound.serial == row.serial})
        names["self_all"] = [row if bound.serial == row.serial else bound for bound in names.get("self_all", ())]

    def _delete(self, row: Row, is_guess: bool) -> None:
        context, store = self._context, self._context.store
        if store.current(row) is None:
            return
        doubt = context.doubt
        dependants = [
            (dependence, context.within("self", row, dependence.rows))
            for dependence in self._model.dependences
            if dependence.parent == row.type and dependence.fate != "kept"
        ]
        store.remove(row)
        for field in self._key_fields(row.type):
            for text in texts_of(row.fields.get(field)):
                store.note_deleted(row.type, text)
        store.doubted |= {row.type} if is_guess else set()
        for dependence, children in dependants:
            field, key = dependence.rows.match[0]
            for child in children:
                if dependence.fate == "deleted":
                    self._delete(child, is_guess or dependence.is_guess)
                else:
                    self._unlink(child, field, texts_of(context.within("self", row, key)), dependence.is_guess)
        # An application may as well refuse to delete what others depend on.
        context.doubt = doubt or any(children and dependence.is_guess for dependence, children in dependants)

    def _key_fields(self, type_name: str) -> set[str]:
        """The type's own key, and the field by which this call named a row of it."""
        named = (rows.match[0][0] for rows in self._subjects if rows.type == type_name and rows.match)
        return {*self._context.types[type_name].key[:1], *named}

    def _unlink(self, child: Row, field: str, keys: list[str], is_guess: bool) -> None:
        if current := self._context.store.current(child):
            held = current.fields.get(field)
            kept = [item for item in held if texts_of(item) != keys] if type(held) is list else None
            guessed = current.guessed | {field} if is_guess else current.guessed
            self._put(replace(current, fields=current.fields | {field: kept}, guessed=guessed))
