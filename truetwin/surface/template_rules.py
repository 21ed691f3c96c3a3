"""The rules that find parameters which no format gives away.

Each takes the groups of one origin in the order of their earliest records, and keeps that order.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TypeAlias, TypeGuard

from truetwin.messages.manifest import TEMPLATE_RULES, TemplateRule
from truetwin.surface.formats import STOP_WORDS, is_opaque_token, is_version
from truetwin.surface.groups import Group, Parts, Slot
from truetwin.surface.naming import pair_parameter_names, sibling_parameter_name
from truetwin.surface.spelling import Spellings

MAX_COMPARED_SEGMENTS = 32
COMPARING_RULES = frozenset({"sibling-pair-variance", "sibling-variance", "prefix-variance"})
"""The rules that compare routes with each other, and leave longer ones alone."""

_FIRST_SIBLING_INDEX = 2
_MIN_IDENTIFIERS = 2
_MIN_HYPHENATED_NAMES = 3
_MIN_PAIRS = 3
_IDENTIFIER_MARK = re.compile(r"[0-9:]")

_Rewrites: TypeAlias = dict[Parts, Parts]
"""Within one set of siblings: the slots that replace some literals."""


def apply_rules(groups: list[Group], rules: Collection[TemplateRule]) -> list[Group]:
    for rule in TEMPLATE_RULES:
        if rule in rules:
            groups = _RULES[rule](groups)
    return groups


def _after_uid_literal(groups: list[Group]) -> list[Group]:
    slot = Slot("uid", "after-uid-literal")

    def templated(group: Group) -> Group:
        parts = list(group.parts)
        for index in range(1, len(parts)):
            if parts[index - 1] == "uid" and _can_vary(parts[index]):
                parts[index] = slot
        return group._replace(parts=tuple(parts))

    return merged(templated(group) if "uid" in group.parts else group for group in groups)


def _opaque_token(groups: list[Group]) -> list[Group]:
    slot = Slot("uid", "opaque-token")

    def templated(parts: Parts) -> Parts:
        return tuple(slot if isinstance(part, str) and is_opaque_token(part) else part for part in parts)

    return merged(group._replace(parts=templated(group.parts)) for group in groups)


def _sibling_pair_variance(groups: list[Group]) -> list[Group]:
    return _merge_siblings(groups, 2, _varying_pairs)


def _varying_pairs(before: Parts, variants: Sequence[Parts], after: Parts) -> _Rewrites:
    collection = before[-1]
    if not (_is_plural(collection) and after and isinstance(after[0], str)):
        return {}
    pairs = [pair for pair in variants if all(map(_can_be_a_name, pair))]
    if len(pairs) < _MIN_PAIRS or any(len(set(column)) == 1 for column in zip(*pairs, strict=True)):
        return {}
    slots = tuple(Slot(name, "sibling-pair-variance") for name in pair_parameter_names(collection))
    return dict.fromkeys(pairs, slots)


def _sibling_variance(groups: list[Group]) -> list[Group]:
    return _merge_siblings(groups, 1, _varying_literals)


def _varying_literals(before: Parts, variants: Sequence[Parts], _after: Parts) -> _Rewrites:
    literals = [part for (part,) in variants if _can_vary(part)]
    slot = next((part for (part,) in variants if _is_rule_slot(part)), None)
    if slot is None:
        previous = before[-1] if isinstance(before[-1], str) else None
        slot = Slot(sibling_parameter_name(previous), "sibling-variance")
        literals = _identifiers(literals, under_plural=_is_plural(previous))
    return {(literal,): (slot,) for literal in literals}


def _identifiers(literals: list[str], *, under_plural: bool) -> list[str]:
    """The literals that look like ids, if there are enough of them to show that the position varies."""
    hyphens_count = under_plural and sum("-" in literal for literal in literals) >= _MIN_HYPHENATED_NAMES
    found = [literal for literal in literals if _IDENTIFIER_MARK.search(literal) or (hyphens_count and "-" in literal)]
    return found if len(found) >= _MIN_IDENTIFIERS else []


def _merge_siblings(
    groups: list[Group], width: int, decide: Callable[[Parts, Sequence[Parts], Parts], _Rewrites]
) -> list[Group]:
    """Slide a window from left to right, and let `decide` template the routes that differ only inside it."""
    for start in range(_FIRST_SIBLING_INDEX, _longest_compared(groups) - width + 1):
        end = start + width
        families: defaultdict[tuple[str, Parts, Parts], dict[Parts, int]] = defaultdict(dict)
        for number, group in _compared_at(groups, end - 1):
            families[group.method, group.parts[:start], group.parts[end:]][group.parts[start:end]] = number
        rewritten = {
            siblings[literals]: before + slots + after
            for (_, before, after), siblings in families.items()
            if len(siblings) > 1
            for literals, slots in decide(before, list(siblings), after).items()
        }
        if rewritten:
            groups = merged(_with_parts(groups, rewritten))
    return groups


def _prefix_variance(groups: list[Group]) -> list[Group]:
    for index in range(_longest_compared(groups)):
        known: defaultdict[Parts, Spellings] = defaultdict(Spellings)
        for _, group in _compared_at(groups, index):
            if _is_rule_slot(part := group.parts[index]):
                known[group.parts[:index]].add(part, group.observed(index))
        if known:
            groups = _with_parts(groups, dict(_sharing_parameters(groups, index, known)))
    return merged(groups)


def _sharing_parameters(groups: list[Group], index: int, known: dict[Parts, Spellings]) -> Iterator[tuple[int, Parts]]:
    for number, group in _compared_at(groups, index):
        prefix, literal = group.parts[:index], group.parts[index]
        if prefix in known and _can_be_a_name(literal) and (slot := known[prefix].slot_for(literal)):
            yield number, (*prefix, Slot(slot.name, "prefix-variance"), *group.parts[index + 1 :])


def _can_vary(part: str | Slot) -> TypeGuard[str]:
    """An empty segment cannot, since no parameter would match it."""
    return isinstance(part, str) and part != "" and part not in STOP_WORDS


def _can_be_a_name(part: str | Slot) -> TypeGuard[str]:
    return _can_vary(part) and not is_version(part)


def _is_plural(part: str | Slot | None) -> TypeGuard[str]:
    return isinstance(part, str) and part.endswith("s")


def _is_rule_slot(part: str | Slot) -> TypeGuard[Slot]:
    return isinstance(part, Slot) and not part.is_format


def _longest_compared(groups: list[Group]) -> int:
    return max((len(group.parts) for _, group in _compared_at(groups, 0)), default=0)


def _compared_at(groups: list[Group], index: int) -> Iterator[tuple[int, Group]]:
    return ((number, group) for number, group in enumerate(groups) if index < len(group.parts) <= MAX_COMPARED_SEGMENTS)


def _with_parts(groups: list[Group], rewritten: dict[int, Parts]) -> list[Group]:
    return [
        group._replace(parts=rewritten[number]) if number in rewritten else group for number, group in enumerate(groups)
    ]


def merged(groups: Iterable[Group]) -> list[Group]:
    alike: defaultdict[tuple[str, Parts], list[Group]] = defaultdict(list)
    for group in groups:
        alike[group.method, group.parts].append(group)
    return [members[0] if len(members) == 1 else _union(members) for members in alike.values()]


def _union(members: list[Group]) -> Group:
    """Each parameter keeps the earliest rule that found it, rather than one that only shared it."""
    columns = zip(*(member.parts for member in members), strict=True)
    return members[0]._replace(
        parts=tuple(min(column, key=_is_shared) for column in columns),
        samples=sorted(sample for member in members for sample in member.samples),
    )


def _is_shared(part: str | Slot) -> bool:
    return isinstance(part, Slot) and part.rule == "prefix-variance"


_RULES: dict[TemplateRule, Callable[[list[Group]], list[Group]]] = {
    "after-uid-literal": _after_uid_literal,
    "opaque-token": _opaque_token,
    "sibling-pair-variance": _sibling_pair_variance,
    "sibling-variance": _sibling_variance,
    "prefix-variance": _prefix_variance,
}
