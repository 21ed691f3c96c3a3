"""The table of field rules. To add one, write its class and give it a row."""

from collections.abc import Iterable, Mapping, Sequence

from truetwin.environment.rules.base import FieldRule, Write, chain_of
from truetwin.environment.rules.fixed import Cleared, Constant, Derived, Increment, Removed, Set, Shared, Stamp, Toggle
from truetwin.environment.rules.generated import Clock, Count, Identity, Since, Unique
from truetwin.environment.rules.objects import MadeObject, NestedClock
from truetwin.environment.rules.related import Located, LookedUp, ParentCopy, Reference
from truetwin.environment.rules.sent import Copy, Echo, Entry, Inner, PathValue, Reshaped, Slug, StoredAs, Trimmed
from truetwin.environment.rules.strings import Composed, Template
from truetwin.environment.state import RefusedError

FIELD_RULES: tuple[type[FieldRule], ...] = (
    Echo,
    Copy,
    Slug,
    Trimmed,
    Identity,
    PathValue,
    Since,
    Clock,
    Count,
    Unique,
    Reference,
    LookedUp,
    Reshaped,
    Inner,
    Entry,
    ParentCopy,
    MadeObject,
    NestedClock,
    Located,
    Composed,
    Template,
    Cleared,
    Increment,
    Stamp,
    StoredAs,
    Set,
    Toggle,
    Derived,
    Constant,
    Shared,
    Removed,
)
"""In order of preference: a field gets the first rule that explains it in every recorded write."""


def explains(rule: FieldRule, name: str, write: Write) -> bool:
    try:
        return rule.explains(name, write)
    except RefusedError:
        return False


class TableSearch:
    def __init__(self, table: Iterable[type[FieldRule]], ruled: Mapping[str, FieldRule]) -> None:
        self._table = tuple(table)
        self.ruled = ruled

    def __call__(self, name: str, writes: Sequence[Write]) -> FieldRule | None:
        for unit in self._table:
            for rule in unit.propose(name, writes, self) if writes[0].kind in unit.kinds else ():
                if all(explains(rule, name, write) for write in writes):
                    return rule
        return None


def _is_built(rule: FieldRule | None) -> bool:
    return any(link.reads_fields or isinstance(link, Since) for link in chain_of(rule))


def find_rules(writes_by_field: Mapping[str, Sequence[Write]]) -> dict[str, FieldRule | None]:
    """A rule for each field, in the order in which they apply; None where nothing explains a field."""
    direct = TableSearch((unit for unit in FIELD_RULES if not unit.reads_fields), {})
    found = {name: direct(name, writes) for name, writes in writes_by_field.items()}
    # Rules that read other fields are tried once those are known, wherever the table prefers them.
    weaker = FIELD_RULES[next(index for index, unit in enumerate(FIELD_RULES) if unit.reads_fields) :]
    ruled = {name: rule for name, rule in found.items() if rule and not isinstance(rule, weaker)}
    for name, rule in found.items():
        if rule is None or any(isinstance(link, weaker) for link in chain_of(rule)):
            others = {other: it for other, it in ruled.items() if other != name}
            found[name] = TableSearch(FIELD_RULES, others)(name, writes_by_field[name])
    return dict(sorted(found.items(), key=lambda item: _is_built(item[1])))
