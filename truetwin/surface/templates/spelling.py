"""The rules that find parameters which no format gives away.

Each takes the groups of one origin in the order of their earliest records, and keeps that order.
"""

import re
import string
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence, Set
from typing import TypeAlias, TypeGuard

from truetwin.messages.manifest import TEMPLATE_RULES, TemplateRule
from truetwin.surface.formats import is_opaque_token, is_version
from truetwin.surface.groups import Parts, Placeholder, RouteGroup, merged
from truetwin.surface.naming import pair_parameter_names, sibling_parameter_name

MAX_COMPARED_SEGMENTS = 32
COMPARING_RULES = frozenset({"sibling-pair-variance", "sibling-variance", "prefix-variance"})
"""The rules that compare routes with each other, and leave longer ones alone."""

_FIRST_SIBLING_INDEX = 2
"""The segments before it, as in `/api/books`, are the names of collections."""
_MIN_IDENTIFIERS = 2
_MIN_HYPHENATED_NAMES = 3
_MIN_PAIRS = 3
"""Two ids show that a position varies. Names need a third, since route words are spelled as they are."""
_MIN_FIXED_LENGTH = 8
"""Values that all have one length are generated only if it is this long. Shorter words agree in length by chance."""
_IDENTIFIER_MARK = re.compile(r"[0-9:]")
_DIGIT = re.compile(r"[0-9]")
_TO_CLASS = str.maketrans(
    string.digits + string.ascii_lowercase + string.ascii_uppercase, "0" * 10 + "a" * 26 + "A" * 26
)
_STOP_WORDS = frozenset(
    {"search", "settings", "errors", "list", "members", "versions"}
    | {"health", "merged", "usage", "checks", "dto", "markdown"}
)
"""Route words that often stand where an id could, and never become a parameter."""

_Rewrites: TypeAlias = dict[Parts, Parts]
"""Within one set of siblings: the placeholders that replace some literals."""


def apply_rules(groups: list[RouteGroup], rules: Collection[TemplateRule]) -> list[RouteGroup]:
    for rule in TEMPLATE_RULES:
        if rule in rules:
            groups = _RULES[rule](groups)
    return groups


def _after_uid_literal(groups: list[RouteGroup]) -> list[RouteGroup]:
    placeholder = Placeholder("uid", "after-uid-literal")

    def templated(group: RouteGroup) -> RouteGroup:
        parts = list(group.parts)
        for index in range(1, len(parts)):
            if parts[index - 1] == "uid" and _can_vary(parts[index]):
                parts[index] = placeholder
        return group._replace(parts=tuple(parts))

    return merged(templated(group) if "uid" in group.parts else group for group in groups)


def _opaque_token(groups: list[RouteGroup]) -> list[RouteGroup]:
    placeholder = Placeholder("uid", "opaque-token")

    def templated(parts: Parts) -> Parts:
        return tuple(placeholder if isinstance(part, str) and is_opaque_token(part) else part for part in parts)

    return merged(group._replace(parts=templated(group.parts)) for group in groups)


def _sibling_pair_variance(groups: list[RouteGroup]) -> list[RouteGroup]:
    return _merge_siblings(groups, 2, _varying_pairs)


def _varying_pairs(before: Parts, variants: Sequence[Parts], after: Parts) -> _Rewrites:
    collection = before[-1]
    if not (_is_plural(collection) and after and isinstance(after[0], str)):
        return {}
    pairs = [pair for pair in variants if all(map(_can_be_a_name, pair))]
    if len(pairs) < _MIN_PAIRS or any(len(set(column)) == 1 for column in zip(*pairs, strict=True)):
        return {}
    placeholders = tuple(Placeholder(name, "sibling-pair-variance") for name in pair_parameter_names(collection))
    return dict.fromkeys(pairs, placeholders)


def _sibling_variance(groups: list[RouteGroup]) -> list[RouteGroup]:
    return _merge_siblings(groups, 1, _varying_literals)


def _varying_literals(before: Parts, variants: Sequence[Parts], _after: Parts) -> _Rewrites:
    literals = [part for (part,) in variants if _can_vary(part)]
    placeholder = next((part for (part,) in variants if _is_rule_placeholder(part)), None)
    if placeholder is None:
        previous = before[-1] if isinstance(before[-1], str) else None
        placeholder = Placeholder(sibling_parameter_name(previous), "sibling-variance")
        literals = _identifiers(literals, under_plural=_is_plural(previous))
    return {(literal,): (placeholder,) for literal in literals}


def _identifiers(literals: list[str], *, under_plural: bool) -> list[str]:
    """The literals that look like ids, if there are enough of them to show that the position varies."""
    hyphens_count = under_plural and sum("-" in literal for literal in literals) >= _MIN_HYPHENATED_NAMES
    found = [literal for literal in literals if _IDENTIFIER_MARK.search(literal) or (hyphens_count and "-" in literal)]
    return found if len(found) >= _MIN_IDENTIFIERS else []


def _merge_siblings(
    groups: list[RouteGroup], width: int, decide: Callable[[Parts, Sequence[Parts], Parts], _Rewrites]
) -> list[RouteGroup]:
    """Slide a window from left to right, and let `decide` template the routes that differ only inside it."""
    for start in range(_FIRST_SIBLING_INDEX, _longest_compared(groups) - width + 1):
        end = start + width
        families: defaultdict[tuple[str, Parts, Parts], dict[Parts, int]] = defaultdict(dict)
        for number, group in _compared_at(groups, end - 1):
            families[group.method, group.parts[:start], group.parts[end:]][group.parts[start:end]] = number
        rewritten = {
            siblings[literals]: before + placeholders + after
            for (_, before, after), siblings in families.items()
            if len(siblings) > 1
            for literals, placeholders in decide(before, list(siblings), after).items()
        }
        if rewritten:
            groups = merged(_with_parts(groups, rewritten))
    return groups


def _classes(text: str) -> frozenset[str]:
    """Digits, lower case and upper case are a class each, and so is every other character."""
    return frozenset(text.translate(_TO_CLASS))


class _Spellings:
    """The parameters that follow one prefix, indexed by how their values are written. Add the earliest first."""

    def __init__(self) -> None:
        self._placeholders: list[Placeholder] = []
        self._by_value: dict[str, int] = {}
        self._by_pattern: dict[tuple[int, frozenset[str]], int] = {}
        self._by_fixed_length: defaultdict[int, dict[frozenset[str], int]] = defaultdict(dict)

    def add(self, placeholder: Placeholder, values: Set[str]) -> None:
        rank = len(self._placeholders)
        self._placeholders.append(placeholder)
        for value in values:
            self._by_value.setdefault(value, rank)
            self._by_pattern.setdefault((len(value), _classes(value)), rank)
        length, *other_lengths = set(map(len, values))
        if length >= _MIN_FIXED_LENGTH and not other_lengths:
            self._by_fixed_length[length].setdefault(_classes("".join(values)), rank)

    def placeholder_for(self, literal: str) -> Placeholder | None:
        """The parameter that observed the literal, else the earliest whose values it resembles."""
        if literal in self._by_value:
            return self._placeholders[self._by_value[literal]]
        length, classes = len(literal), _classes(literal)
        ranks = [rank for allowed, rank in self._by_fixed_length.get(length, {}).items() if classes <= allowed]
        if _DIGIT.search(literal) and (length, classes) in self._by_pattern:
            ranks.append(self._by_pattern[length, classes])
        return self._placeholders[min(ranks)] if ranks else None


def _prefix_variance(groups: list[RouteGroup]) -> list[RouteGroup]:
    for index in range(_longest_compared(groups)):
        known: defaultdict[Parts, _Spellings] = defaultdict(_Spellings)
        for _, group in _compared_at(groups, index):
            if _is_rule_placeholder(part := group.parts[index]):
                known[group.parts[:index]].add(part, group.observed(index))
        if known:
            groups = _with_parts(groups, dict(_sharing_parameters(groups, index, known)))
    return merged(groups)


def _sharing_parameters(
    groups: list[RouteGroup], index: int, known: dict[Parts, _Spellings]
) -> Iterator[tuple[int, Parts]]:
    for number, group in _compared_at(groups, index):
        prefix, literal = group.parts[:index], group.parts[index]
        if prefix in known and _can_be_a_name(literal) and (placeholder := known[prefix].placeholder_for(literal)):
            yield number, (*prefix, Placeholder(placeholder.name, "prefix-variance"), *group.parts[index + 1 :])


def _can_vary(part: str | Placeholder) -> TypeGuard[str]:
    """An empty segment cannot, since no parameter would match it."""
    return isinstance(part, str) and part != "" and part not in _STOP_WORDS


def _can_be_a_name(part: str | Placeholder) -> TypeGuard[str]:
    return _can_vary(part) and not is_version(part)


def _is_plural(part: str | Placeholder | None) -> TypeGuard[str]:
    return isinstance(part, str) and part.endswith("s")


def _is_rule_placeholder(part: str | Placeholder) -> TypeGuard[Placeholder]:
    return isinstance(part, Placeholder) and not part.is_format


def _longest_compared(groups: list[RouteGroup]) -> int:
    return max((len(group.parts) for _, group in _compared_at(groups, 0)), default=0)


def _compared_at(groups: list[RouteGroup], index: int) -> Iterator[tuple[int, RouteGroup]]:
    return ((number, group) for number, group in enumerate(groups) if index < len(group.parts) <= MAX_COMPARED_SEGMENTS)


def _with_parts(groups: list[RouteGroup], rewritten: dict[int, Parts]) -> list[RouteGroup]:
    return [
        group._replace(parts=rewritten[number]) if number in rewritten else group for number, group in enumerate(groups)
    ]


_RULES: dict[TemplateRule, Callable[[list[RouteGroup]], list[RouteGroup]]] = {
    "after-uid-literal": _after_uid_literal,
    "opaque-token": _opaque_token,
    "sibling-pair-variance": _sibling_pair_variance,
    "sibling-variance": _sibling_variance,
    "prefix-variance": _prefix_variance,
}
