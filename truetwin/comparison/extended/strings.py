"""Two strings that differ only in ids, clocks, cursors and the two sides' own origins."""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from typing import TypeAlias

from truetwin.comparison.extended.clocks import Periods, judge_clocks
from truetwin.comparison.extended.knowledge import ANY_TYPE, Knowledge
from truetwin.comparison.extended.sent import Asked
from truetwin.comparison.extended.sites import Frame, has_only_as_id, is_plural, type_in_text
from truetwin.comparison.text import Mismatch, aligned_tokens, narrowed
from truetwin.messages.verdicts import Lesson
from truetwin.values.clocks import any_clock
from truetwin.values.jsonvalue import well_formed
from truetwin.values.names import (
    PAGING_PARAMETERS,
    id_text,
    is_cursor_name,
    is_identifier_field,
    is_number_text,
    words_of,
)
from truetwin.values.tokens import is_token
from truetwin.values.urls import query_pairs

Reason: TypeAlias = tuple[str, str, str]
"""A rule, and the two pieces of text that it accepts."""

Note: TypeAlias = Callable[[Lesson], None] | None

_LONG = 8
_LONG_WORD = re.compile(rf"[\w-]{{{_LONG},}}")
_VERSION_WORDS = frozenset({"etag", "version", "rev", "revision"})
_VERBS = frozenset({"is", "was", "has", "does", "exists", "belongs", "needs", "requires", "contains"})


class StringJudge:
    def __init__(
        self,
        known: Knowledge,
        periods: Periods,
        origins: tuple[str, str],
        cursors: Container[str],
        asked: Asked,
    ) -> None:
        self._known = known
        self._periods = periods
        self._origins = origins
        self._cursors = cursors
        self.asked = asked

    def is_inert(self, text: str) -> bool:
        """Whether the text can hold no id at all, so that it agrees with itself."""
        ids = self._known.strings
        if "/" in text or text in ids:
            return False
        return not ids or len(text) < _LONG or text.isalpha() or ids.keys().isdisjoint(_LONG_WORD.findall(text))

    def explain(self, name: str, live: str, env: str, frames: Sequence[Frame], note: Note) -> list[Reason] | None:
        """Why the two agree, or None if they do not."""
        if self._keeps_a_renamed_id(live, env, frames):
            return None
        links = self._known.fact("link", name)
        if live == env and not links:
            return []
        if live != env and self._is_cursor(name, live, env, note):
            return [("cursor", live, env)] if self._versions_keep_step(name, live, env, frames, note) else None
        reasons: list[Reason] = []
        if "?" in live and "?" in env:
            live, env, reasons = self._without_cursors(live, env, note)
        tokens = aligned_tokens(live, env, {int(it.partition(" ")[0]) for it in links} if links else ())
        for found in tokens or ():
            if found.live == found.env:
                if self._should_differ(name, found):
                    return None
            elif reason := self._token(name, found, frames, note) or self._token(name, narrowed(found), frames, note):
                reasons.append(reason)
            else:
                return None
        return None if tokens is None else reasons

    def _keeps_a_renamed_id(self, live: str, env: str, frames: Sequence[Frame]) -> bool:
        """Whether the environment's text has a live id: one that is no number, or its entity's own in a link."""
        known = self._known
        for word in _LONG_WORD.findall(env) if known.renamed and known.strings else ():
            if (
                (word in known.strings or word.isdigit())
                and known.is_renamed(ANY_TYPE, word)
                and is_token(word)
                and word not in known.pairs(ANY_TYPE, word).backward
            ):
                return word in live
        if "/" not in live:
            return False
        for frame in reversed(frames):
            if key := frame.key:
                break
        else:
            return False
        if f"/{key}" not in env or not known.is_renamed(frame.type, key):
            return False
        for ours, theirs, before in zip(live.split("/")[1:], env.split("/")[1:], live.split("/"), strict=False):
            if ours == theirs == key and known.type_named(before) == frame.type:
                return has_only_as_id(frame, key)
        return False

    def _versions_keep_step(self, name: str, live: str, env: str, frames: Sequence[Frame], note: Note) -> bool:
        """An entity's version changes on both sides, or on neither."""
        frame = frames[-1] if frames else None
        if not frame or not frame.id_field or _VERSION_WORDS.isdisjoint(words_of(name)):
            return True
        entity = f"{frame.type} {frame.key}"
        for kind, ours, theirs in (("live-version", live, env), ("env-version", env, live)):
            about, value = well_formed(f"{entity} {ours}"), well_formed(theirs)
            if next(iter(self._known.fact(kind, about)), value) != value:
                return False
            if note:
                note(Lesson(kind, about, value))
        return True

    def _is_cursor(self, name: str, live: str, env: str, note: Note) -> bool:
        """A cursor is one that the live client sent back, or that stands where such a one stood."""
        if (
            not is_cursor_name(name)
            or not live
            or not env
            or any(char in live + env for char in " ?")
            or is_number_text(live)
            or env not in (self.asked.instead_of(live) or (env,))
        ):
            return False
        if note and live.strip('"') in self._cursors:
            note(Lesson("cursor", well_formed(name.lstrip("_"))))
        return bool(self._known.fact("cursor", name.lstrip("_")))

    def _without_cursors(self, live: str, env: str, note: Note) -> tuple[str, str, list[Reason]]:
        (head, _, query), (other_head, _, other_query) = live.partition("?"), env.partition("?")
        ours, theirs, reasons = query.split("&"), other_query.split("&"), []
        for index, pairs in enumerate(zip(ours, theirs, strict=False)):
            for (name, value), (other_name, other) in zip(*map(query_pairs, pairs), strict=False):
                if name == other_name and value != other and self._is_cursor(name, value, other, note):
                    ours[index] = theirs[index] = ""
                    reasons.append(("cursor", value, other))
        return f"{head}?{'&'.join(ours)}", f"{other_head}?{'&'.join(theirs)}", reasons

    def _should_differ(self, name: str, found: Mismatch) -> bool:
        """An equal token is wrong where this field has shown that it carries ids which were renamed."""
        for link in self._known.fact("link", name):
            from_end, type_name, lead = link.split(" ", 2)
            if from_end == str(found.from_end) and _lead_of(found) == lead:
                token = found.live.rpartition("-")[2]
                return self._known.is_renamed(type_name, token)
        return False

    def _token(self, name: str, found: Mismatch, frames: Sequence[Frame], note: Note) -> Reason | None:
        live, env = found.live, found.env
        if (live, env) == self._origins:
            return "origin", live, env
        if not is_number_text(live) and self._known.expected(ANY_TYPE, live) == env:
            return "id-in-text", live, env
        for type_name in self._types_for(found, frames) if is_number_text(live) else ():
            if self._known.expected(type_name, live) == env:
                if note and "/" in found.before:
                    note(
                        Lesson(
                            "link",
                            well_formed(name),
                            f"{found.from_end} {type_name.replace(' ', '')} {_lead_of(found)}",
                        )
                    )
                return "id-in-text", live, env
        if env in (self.asked.instead_of(live) or ()) and (
            not is_number_text(live) or self._may_repeat_the_call(found)
        ):
            return "id-in-text", live, env
        ours, theirs = any_clock(live), any_clock(env)
        if (
            ours
            and theirs
            and judge_clocks(ours, theirs, name, self._periods, self._known) in ("clock", "trimmed-clock")
        ):
            return "clock-in-text", live, env
        return None

    def _may_repeat_the_call(self, found: Mismatch) -> bool:
        """Whether two numbers that the calls sent are ids here: not a page, a count or a link to another known entity."""
        known, lead = self._known, re.split(r"[/?&\s]", found.before[:-1])[-1]
        if lead.lower() in PAGING_PARAMETERS or _is_a_count(found):
            return False
        named = known.type_named(lead) if found.before.endswith(("/", "=")) else None
        return not (named and known.expected(named, found.live)) and bool(known.types_with(found.live, found.env))

    def _types_for(self, found: Mismatch, frames: Sequence[Frame]) -> Iterator[str]:
        """The type that the words name. Else, in a link or after `id`, that of an id which the text's holder has."""
        if named := type_in_text(found.before, self._known):
            yield named
        elif "/" in found.before or found.before.rstrip(" :=#").lower().endswith("id"):
            yield from (it.type for it in frames if it.key == found.live)
            held = (name for it in frames[-1:] for name, value in it.live.items() if id_text(value) == found.live)
            yield from filter(None, map(self._known.type_named, filter(is_identifier_field, held)))


def _is_a_count(found: Mismatch) -> bool:
    """As in `has 3 loans`, and unlike `row 3 is locked`."""
    word = found.after[1:].lower()
    return found.after.startswith(" ") and word not in _VERBS and is_plural(word)


def _lead_of(found: Mismatch) -> str:
    """The word before a token, which tells one kind of link from another under the same name."""
    text = found.before + found.live.rpartition("-")[0]
    return well_formed("".join(text.replace("#", "/").rstrip("/-").rpartition("/")[2].split()))
