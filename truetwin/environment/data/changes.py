"""What differs between two states of an episode, apart from what the application stamps by itself."""

from collections import defaultdict
from collections.abc import Iterator

from truetwin.environment.data.editor import writes_of
from truetwin.environment.data.shapes import Shapes, plain_json
from truetwin.environment.interpreter import now_of
from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.expressions import Now, parts_of
from truetwin.environment.language.store import Row, Store
from truetwin.environment.learning.writes.examples import is_stamp, is_version
from truetwin.environment.model import Model, Update
from truetwin.messages.episodes import Changes, Entity, FieldChange
from truetwin.values.clocks import SECOND
from truetwin.values.jsonvalue import Json, is_blank, same
from truetwin.values.moments import moment_of
from truetwin.values.pointers import ABSENT


class ChangeFinder:
    """Counts and copies follow from the other fields, so they are no changes either."""

    def __init__(self, model: Model, shapes: Shapes) -> None:
        self._model, self._shapes = model, shapes
        self._offsets: defaultdict[str, set[int]] = defaultdict(set)
        """By field: the seconds from now at which some write stamps it."""
        moved: set[tuple[str | None, str]] = set()
        sent: set[tuple[str | None, str]] = set()
        for type_name, _, _, effect in writes_of(model):
            for field, value in effect.fields.items():
                self._offsets[field].update(part.offset for part in parts_of(value) if isinstance(part, Now))
                if isinstance(effect, Update) and is_version(field):
                    (sent if _reads_arguments(value) else moved).add((type_name, field))
        self._revisions = moved - sent
        """By type: the fields that updates move, and that no call can set."""

    def between(self, before: Store, after: Store, start: int) -> Changes:
        """`start` is the instant at which the episode began."""
        model = self._model
        old, new = (Context(model.types, model.views, store, {}) for store in (before, after))
        span = range(start - SECOND, start + now_of(model, after) - model.start + SECOND)
        created, changed = [], []
        for row in after:
            shape, earlier = self._shapes[row.type], before.current(row)
            if earlier is None:
                stamps = frozenset(field for field, value in row.fields.items() if self._is_now(field, value, span))
                created.append(Entity(row.type, shape.key_of(row, new), shape.plain(row, new, stamps - {*shape.key})))
            elif earlier is not row:
                changed += [
                    FieldChange(row.type, shape.key_of(earlier, old), shape.name_of(field), *plain_json(values))
                    for field, values in self._differences(earlier, row, span)
                ]
        gone = [(row, self._shapes[row.type]) for row in before if after.current(row) is None]
        deleted = (Entity(row.type, shape.key_of(row, old), shape.plain(row, old)) for row, shape in gone)
        return Changes(tuple(created), tuple(changed), tuple(deleted))

    def _differences(self, old: Row, new: Row, span: range) -> Iterator[tuple[str, list[Json]]]:
        shape = self._shapes[new.type]
        for field in old.fields | new.fields | shape.places:
            before, after = (row.fields.get(shape.version_in(row, field)) for row in (old, new))
            is_hidden = field not in shape.places and not shape.is_extra(field)
            # A first stamp, such as `deleted_at`, may be all that a call did, so it counts.
            was_stamped = field not in old.guessed and not is_blank(before)
            is_restamped = self._is_now(field, after, span) and (is_stamp(field) or was_stamped)
            if not (is_hidden or is_restamped or (new.type, field) in self._revisions or same(before, after)):
                yield field, [before, after]

    def _is_now(self, field: str, value: Json, span: range) -> bool:
        """A time that the call itself gave is no stamp, though the field may have one by default."""
        clock = moment_of(value) if value is not ABSENT else None
        return bool(clock and any(clock.instant - offset * SECOND in span for offset in self._offsets.get(field, ())))


def _reads_arguments(value: Expression) -> bool:
    return any(getattr(part, "root", None) in ("args", "item") for part in parts_of(value))
