"""Reading the many spellings of a filter or a sort: in a parameter's name, in its value, as text or as JSON."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from truetwin.environment.language.conditions import Condition, Junction, Test
from truetwin.environment.language.context import Type
from truetwin.environment.language.primitives import parsed
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json
from truetwin.values.names import singular, words_of
from truetwin.values.pointers import Place
from truetwin.values.vocabulary import ASCENDING, DESCENDING, OPERATORS, QUERY_FILLERS

MAX_CONDITION_LENGTH = 4000
MAX_BRACKETS = 20
_MAX_OPERATOR_WORDS = 3
_MAX_NAME_WORDS = 12
_JOINERS = ("OR", "AND", "|", "&", "!")
_ARRAY_OPERATORS = {"like": "like", "ilike": "like", "=like": "like", "=ilike": "like"}
_SYMBOLS = "|".join(map(re.escape, sorted((word for word in OPERATORS if not word.isalpha()), key=len, reverse=True)))
_VALUE = r"""'[^']*'|"[^"]*"|\[[^\]]*\]|\([^)]*\)|[^\s()&|+,]+"""
_TERM = re.compile(
    rf"(?P<name>[\w.`/]+)(?:\s*(?P<symbol>{_SYMBOLS})\s*|\s+(?P<word>(?i:not\s+in|is\s+not|[a-z]+))\s+)(?P<value>{_VALUE})"
)
_JOINT = re.compile(r"\s*(?:(?P<any>\|\||,|(?i:or)\b)|&&|\+|;|(?i:and)\b)?\s*")
_NEGATION = re.compile(r"[-!]|(?i:not)\s+")
_WORD = re.compile(r""""[^"]*"|[^\s()]+""")


def spelling_of(words: Sequence[str]) -> str:
    """One spelling for `authorIds`, `author_id` and `authors.id`."""
    return "".join(map(singular, words))


def places_named(name: str, kind: Type) -> tuple[Place, ...]:
    """The fields that a name means. Words before the field's own are dropped if they must be."""
    words = [word for word in words_of(name) if not word.isdigit()][-_MAX_NAME_WORDS:]
    if found := kind.names.get(spelling_of(words)):
        return found
    own = {*QUERY_FILLERS, *(singular(word) for word in words_of(kind.name))}
    while words and (words[0] in own or singular(words[0]) in own):
        words = words[1:]
        if found := kind.names.get(spelling_of(words)):
            return found
    return ()


def filter_named(name: str, kind: Type) -> tuple[tuple[Place, ...], str] | None:
    """The field and operator of `year`, `year__gte`, `min_year` or `filter[year][_gte]`."""
    if places := places_named(name, kind):
        return places, "eq"
    words = words_of(name)[-_MAX_NAME_WORDS:]
    for width in range(min(_MAX_OPERATOR_WORDS, len(words) - 1), 0, -1):
        for operator, rest in ((words[-width:], words[:-width]), (words[:width], words[width:])):
            if "".join(operator) in OPERATORS and (places := places_named("_".join(rest), kind)):
                return places, OPERATORS["".join(operator)]
    return None


def prefixed(places: tuple[Place, ...], text: str) -> Condition | None:
    """`gte.5`, `in.(a,b)` or `not.is.null`."""
    word, mark, rest = re.split(r"([.:])", text, maxsplit=1) if re.match(r"[a-z]+[.:]", text) else ("", "", "")
    if word == "not" and not rest.startswith("not") and (inner := prefixed(places, rest)):
        return Junction("none", (inner,))
    if not mark or word not in OPERATORS:
        return None
    operator = "all" if word == "cs" and rest.startswith("{") else OPERATORS[word]
    return Test(places, operator, _literal(rest) if operator in ("in", "nin", "all") else rest)


def condition_of(value: Json, kind: Type, colon: str, searched: tuple[Place, ...]) -> Condition | None:
    """`colon` is the operator of `name:value`. A bare word is looked for in the `searched` fields."""
    if type(value) is str and value.lstrip().startswith(("{", "[")):
        value = parsed(value)
    if type(value) in (dict, list):
        return _json_condition(value, "", kind, colon)
    if type(value) is not str or len(value) > MAX_CONDITION_LENGTH or value.count("(") > MAX_BRACKETS:
        return None
    parser = _Parser(value.strip(), kind, colon, searched)
    condition = parser.alternatives()
    return condition if parser.at == len(parser.text) else None


def _all(parts: Sequence[Condition | None], any_of: bool = False) -> Condition | None:
    known = tuple(part for part in parts if part is not None)
    return Junction("any" if any_of else "all", known) if len(known) == len(parts) else None


def _json_condition(value: Json, name: str, kind: Type, usual: str) -> Condition | None:
    if type(value) is list and all(type(item) is dict for item in value):
        return _all([_json_condition(item, name, kind, usual) for item in value])
    if type(value) is list and not name:
        return _prefixed_lists(value, kind, usual)
    if type(value) is not dict:
        found = filter_named(name, kind)
        return found and Test(found[0], "in" if type(value) is list and found[1] == "eq" else found[1], value)
    if stated := _stated_test(value, kind, usual):
        return stated
    parts = []
    for member, inner in value.items():
        word = "".join(words_of(member))
        if word in ("and", "or") and type(inner) is list:
            parts.append(_all([_json_condition(item, name, kind, usual) for item in inner], word == "or"))
        elif inner not in ("and", []):
            parts.append(_json_condition(inner, name if word == "items" else f"{name}.{member}", kind, usual))
    return _all(parts)


def _stated_test(value: dict[str, Json], kind: Type, usual: str) -> Condition | None:
    """An object that gives the field, the value and perhaps the operator as members."""
    members = {name.lower(): member for name, member in value.items()}
    wanted = [members.pop(name) for name in ("value", "values") if name in members]
    spelled = next((members.pop(name) for name in vocabulary.OPERATOR_NAMES if type(members.get(name)) is str), None)
    operator = usual if spelled is None else OPERATORS.get("".join(words_of(spelled)) or spelled)
    texts = [text for text in members.values() if type(text) is str]
    places = next((found for text in texts if (found := places_named(text, kind))), ())
    if not (places and operator and wanted) or (spelled is None and len(members) > 1):
        return None
    if type(wanted[0]) is list and operator not in ("in", "nin", "all"):
        return Junction("any", tuple(Test(places, operator, item) for item in wanted[0]))
    return Test(places, operator, wanted[0])


def _prefixed_lists(items: list[Json], kind: Type, usual: str) -> Condition | None:
    """`[["age", ">", 3], ["OR", a, b]]`, or with `"|"` and `"!"` before their operands."""
    if len(items) == 3 and type(items[0]) is type(items[1]) is str and items[0] not in _JOINERS:
        operator = _ARRAY_OPERATORS.get(items[1].lower()) or OPERATORS.get("".join(words_of(items[1])) or items[1])
        places = places_named(items[0], kind)
        if items[2] is None and operator in ("eq", "ne"):
            return Test(places, "null" if operator == "eq" else "set", True) if places else None
        return Test(places, operator, items[2]) if places and operator else None
    if items[:1] in (["OR"], ["AND"]):
        return _all([_json_condition(item, "", kind, usual) for item in items[1:]], items[0] == "OR")
    stack: list[Condition | None] = []
    for item in reversed(items):
        if type(item) is not str:
            stack.append(_json_condition(item, "", kind, usual))
        elif item in ("|", "&") and stack[1:]:
            stack.append(_all([stack.pop(), stack.pop()], item == "|"))
        else:
            stack.append(Junction("none", (last,)) if item == "!" and stack and (last := stack.pop()) else None)
    return _all(stack)


def _literal(text: str) -> Json:
    if text[:1] in ("[", "(", "{"):
        return [_literal(item.strip()) for item in text.strip("[](){}").split(",")]
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


class _Parser:
    """`a = 'x' AND (b > 3 OR c ~ y)`, `a:x+b:>3` and `from:ada is:unread invoice`."""

    def __init__(self, text: str, kind: Type, colon: str, searched: tuple[Place, ...]) -> None:
        self.text, self.at, self._kind, self._colon, self._searched = text, 0, kind, colon, searched

    def alternatives(self) -> Condition | None:
        alternatives: list[list[Condition | None]] = [[]]
        while self.at < len(self.text) and self.text[self.at] != ")":
            alternatives[-1].append(self._term())
            if alternatives[-1][-1] is None:
                return None
            joint = self._take(_JOINT)
            if joint and joint["any"]:
                alternatives.append([])
        return _all([_all(terms) for terms in alternatives], any_of=True)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found

    def _term(self) -> Condition | None:
        negated = self._take(_NEGATION)
        if self.text.startswith("(", self.at):
            self.at += 1
            term = self.alternatives()
            term = term if self.text.startswith(")", self.at) else None
            self.at += 1
        else:
            term = self._test()
        return Junction("none", (term,)) if negated and term else term

    def _test(self) -> Condition | None:
        found = _TERM.match(self.text, self.at)
        spelled = found and (found["symbol"] or "".join(found["word"].lower().split()))
        if not found or not spelled or spelled not in OPERATORS:
            word = self._take(_WORD)
            return Test(self._searched, "contains", _literal(word[0])) if word and self._searched else None
        self.at, value = found.end(), _literal(found["value"])
        if found["name"] in ("is", "has") and type(value) is str:
            return self._flag(value)
        operator = {":": self._colon, "like": "like", "ilike": "like"}.get(spelled, OPERATORS[spelled])
        if type(value) is list:
            operator = "nin" if operator in ("ne", "nin") else "in"
        places = places_named(found["name"], self._kind)
        return Test(places, operator, value) if places else None

    def _flag(self, word: str) -> Condition | None:
        for name, truth in ((word, True), (word.removeprefix("un"), False)):
            stems = (name, name.removesuffix("ed"), name[:-3] if name.endswith("ed") else name)
            if places := next((found for stem in stems if (found := places_named(stem, self._kind))), ()):
                return Test(places[:1], "truthy", truth)
        return None


class SortKey(NamedTuple):
    place: Place
    descending: bool = False


def sort_keys(value: Json, kind: Type) -> list[SortKey] | None:
    """`-a,b`, `a:desc`, `A_DESC`, `["a DESC"]`, `[["a", "DESC"]]` or `{"a": -1}`. None if some field is unknown."""
    keys = []
    for term in _sort_terms(value):
        words, descending = words_of(term), term.startswith("-")
        places = places_named(term, kind)
        for index, word in enumerate(words):
            if not places and len(word) >= len("asc") and word in DESCENDING | ASCENDING:
                places = places_named("_".join(words[:index] or words[1:]), kind)
                descending = word in DESCENDING
        if not places:
            return None
        keys.append(SortKey(places[0], descending))
    return keys


def _sort_terms(value: Json) -> Iterator[str]:
    if type(value) is str and value.startswith(("{", "[")):
        value = parsed(value)
    if type(value) is list and value[1:] and str(value[-1]).lower() in DESCENDING | ASCENDING:
        yield from _sort_terms({str(name): value[-1] for name in value[:-1]})
    elif type(value) is list:
        for item in value:
            yield from _sort_terms(item)
    elif type(value) is dict:
        yield from (f"-{name}" if str(way).lower() in DESCENDING else name for name, way in value.items())
    else:
        yield from (term.strip() for term in str(value).split(",") if term.strip())
