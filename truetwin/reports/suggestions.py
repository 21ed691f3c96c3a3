"""From the differences between two recordings of one application, to the narrowest rules that explain them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.messages.options import Options
from truetwin.messages.report import Suggestion
from truetwin.messages.steps import Compared
from truetwin.messages.verdicts import Difference
from truetwin.values.jsonvalue import Json, loads
from truetwin.values.moments import moment_of
from truetwin.values.names import is_identifier_field, noun_of
from truetwin.values.pointers import pointer_of, tokens_of
from truetwin.values.tokens import looks_like_an_id
from truetwin.values.urls import path_of, segments_of

_KEYS = {"ids": "id", "clocks": "clock", "literals": "literal", "ignore": "ignore", "unordered": "unordered"}
"""Each option's key in a configuration file."""
_CODE = re.compile(r"\S*[\d_-]\S*")


def _kind(shown: str | None) -> str:
    """The JSON type of a value that may have been cut short."""
    first = (shown or "(")[0]
    return "number" if first in "-0123456789" else "boolean" if first in "tf" else first


def _is_noise(found: Difference) -> bool:
    """A value that keeps its type. A lost field, a status or a length is never noise."""
    changed = found.category in ("value", "clock-format") and _kind(found.live) == _kind(found.env) != "("
    return found.header is None and (changed or found.category == "order")


def _wildcards(pointer: str, body: Json) -> Iterator[str]:
    """Positions in lists, and keys that are ids, differ from run to run."""
    for token in tokens_of(pointer):
        in_list = type(body) is list
        yield "*" if in_list or looks_like_an_id(token) else token
        body = body[int(token)] if in_list else body.get(token) if type(body) is dict else None


class _Noise(NamedTuple):
    probe: int
    path: str
    """It holds for the step's route alone."""
    difference: Difference


class Proposals:
    """Takes the steps of one diff, and proposes for each path that differs the rule that says most about it."""

    def __init__(self) -> None:
        self._by_name: defaultdict[str, list[_Noise]] = defaultdict(list)

    def see(self, step: Compared) -> None:
        exchange, route = step.loaded.exchange, step.matched.route
        if exchange.response is None or {"status", "request"} & set(step.compared.categories):
            return
        parameters = route.parameters if route else ()
        segments = (
            "*" if index in parameters else segment for index, segment in enumerate(segments_of(exchange.request.path))
        )
        scope = f"{exchange.request.method} {path_of(segments).replace(':', '*').replace('~', '~0')}"
        for found in filter(_is_noise, step.compared.differences):
            tokens = list(_wildcards(found.pointer, exchange.response.body.value))
            name = "".join([token for token in tokens if token != "*"][-1:])
            self._by_name[name].append(_Noise(step.probe, f"{scope}:{pointer_of(tokens)}", found))

    def added_to(self, options: Options) -> Options:
        """A path that still differs under a rule that says what it holds is ignored."""
        declared = {*(text.rpartition("=")[0] for text in options.ids), *options.clocks, *options.literals}
        news: defaultdict[str, set[str]] = defaultdict(set)
        for name, noises in self._by_name.items():
            holds_ids = _hold_ids(name, noises)
            for _, path, found in noises:
                if found.category == "order":
                    news["unordered"].add(path)
                elif options.rules == "standard" or path in declared or found.category == "clock-format":
                    news["ignore"].add(path)
                elif found.live == found.env and not (found.live or "").endswith("…"):
                    news["literals"].add(path)
                elif moment_of(_value(found.live)) and moment_of(_value(found.env)):
                    news["clocks"].add(path)
                elif holds_ids:
                    news["ids"].add(f"{path}={noun_of(name) or 'value'}")
                else:
                    news["ignore"].add(path)
        ignored = news["ignore"]
        rules = {kind: dict.fromkeys((*getattr(options, kind), *sorted(news[kind]))) for kind in _KEYS}
        for kind in ("ids", "clocks", "literals"):
            rules[kind] = {text: None for text in rules[kind] if ignored.isdisjoint((text, text.rpartition("=")[0]))}
        return replace(options, **{kind: tuple(texts) for kind, texts in rules.items()})


def _value(shown: str | None) -> Json:
    """None for one that was cut short."""
    try:
        return loads(shown or "")
    except ValueError:
        return None


def _hold_ids(name: str, noises: list[_Noise]) -> bool:
    """Whether the values pair one to one in each probe, and are named, spelled or shifted as ids are."""
    values = [(probe, _value(found.live), _value(found.env)) for probe, _, found in noises if found.category == "value"]
    if not values or any(type(live) not in (int, str) or type(env) is not type(live) for _, live, env in values):
        return False
    pairs = set(values)
    lives, envs = {(probe, live) for probe, live, _ in pairs}, {(probe, env) for probe, _, env in pairs}
    if not len(pairs) == len(lives) == len(envs):
        return False
    if all(type(live) is int for _, live, _ in pairs):
        shifts = {(probe, env - live) for probe, live, env in pairs}
        is_shifted = len(pairs) > len(shifts) == len({probe for probe, _ in shifts})
        return is_shifted or is_identifier_field(name)
    return all(_CODE.fullmatch(str(live)) for _, live, _ in pairs)


def _quoted(text: str) -> str:
    return re.sub(
        r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]",
        lambda found: f"\\u{ord(found[0]):04x}",
        json.dumps(text, ensure_ascii=False),
    )


def as_toml(suggestion: Suggestion) -> str:
    lines = [
        f"# With these rules, {suggestion.equal:,} of {suggestion.steps:,} steps agree. Read them first: a rule can hide a fault."
    ]
    if suggestion.equal < suggestion.steps:
        lines.append("# The rest differ in ways that are not noise; run the diff with these rules to see them.")
    lines += ["version = 1", f"rules = {_quoted(suggestion.rules)}"]
    for kind, key in _KEYS.items():
        paths = getattr(suggestion, kind)
        lines += [f"{key} = [", *(f"    {_quoted(path)}," for path in paths), "]"] if paths else []
    return "\n".join(lines) + "\n"
