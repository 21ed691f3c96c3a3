"""Two strings that differ only in ids, minted tokens, clocks, cursors and the two sides' own origins."""

import re
from typing import NamedTuple

from truetwin.comparison.extended.reading import shapes, words
from truetwin.comparison.extended.reading.entities import Leaf
from truetwin.comparison.extended.reading.slots import SentValues
from truetwin.comparison.extended.rules.clocks import ClockRules
from truetwin.comparison.extended.rules.evidence import Evidence
from truetwin.comparison.extended.rules.knowledge import (
    ANY_TYPE,
    EQUAL,
    Agreement,
    Knowledge,
    accepted,
    is_small_number,
    joined,
)
from truetwin.comparison.extended.rules.references import References
from truetwin.messages.verdicts import IdPair
from truetwin.values.moments import CLOCK_IN_TEXT, moment_of
from truetwin.values.names import id_text, is_number_text, is_paging_name, singular, words_of
from truetwin.values.tokens import is_uuid
from truetwin.values.urls import decode_segment

MAX_TOKEN_LENGTH = 128
"""A longer run of base64 is content, unless its name says that it was issued."""
_MIN_MINTED_DIGITS = 15
"""A number this long under the name of an id counts nothing."""
_MAX_TYPE_WORDS = 3
"""As in `pull request review`."""
_LOOK_BACK = 24
"""Tokens. Enough to reach a sentence's subject from the id at its end."""

_WHOLE = re.compile(rf"(https?://[\w.-]+(?::\d+)?|{CLOCK_IN_TEXT}|%[0-9A-Fa-f]{{2}})")
_WORD_OR_SIGN = re.compile(r"[\w-]+|.", re.DOTALL)
_PIECE = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[^_-]+|.")
_PARAMETER = re.compile(r"([?&])([\w.%\[\]$-]+)=([^&#\s>]*)")
_BASE64 = re.compile(r"\w[\w+/]+=*")
_OPAQUE = re.compile(r"[^\s?]+")
_MAY_HOLD_AN_ID = re.compile(r"[\w-]{5}|[/=]\d")
_CURRENCIES = tuple("$€£¥₹")
_UNITS = frozenset({"left", "more", "remaining", "of", "out", "per", "day", "hour", "minute", "second", "item"})
_VERBS = frozenset({"is", "was", "has", "does", "exists", "belongs", "needs", "requires", "contains"})
_ENTITY_WORDS = frozenset({"id", "pk", "key", "row", "record", "entity", "object", "resource", "find", "found"})


def tokens_of(text: str) -> list[str]:
    """Origins, clocks and escapes whole, then words, then single signs."""
    parts = _WHOLE.split(text)
    return [token for at, part in enumerate(parts) for token in ([part] if at % 2 else _WORD_OR_SIGN.findall(part))]


def pieces_of(token: str) -> list[str]:
    return _PIECE.findall(token)


class TokenPair(NamedTuple):
    """A word of the live text, the environment's in its place, and the live text around it."""

    live: str
    env: str
    before: str = ""
    after: str = ""

    def narrowed(self) -> "TokenPair":
        """Without the pieces that both start and end with, as `comment-7` and `comment-9` do."""
        ours, theirs, before, after = pieces_of(self.live), pieces_of(self.env), self.before, self.after
        while len(ours) > 1 and len(theirs) > 1 and ours[0] == theirs[0]:
            before += ours.pop(0)
            theirs.pop(0)
        while len(ours) > 1 and len(theirs) > 1 and ours[-1] == theirs[-1]:
            after = ours.pop() + after
            theirs.pop()
        return TokenPair("".join(ours), "".join(theirs), before, after)


def types_before(before: str, evidence: Evidence) -> tuple[str, ...]:
    """The types that the nearest words name, as in `/labels/7`, `#issuecomment-7` and `no such label [id: 7]`."""
    found = words_of(before)
    if not found or is_number_text(found[-1]):
        return ()
    # Only a bare `id` reaches back through a sentence.
    is_bare_id = found[-1] == "id" and not re.search(r"(?:[a-z]_id|[a-z]I[dD])\W*$", before)
    ends = range(len(found), 0, -1) if is_bare_id else [len(found)]
    for end in ends:
        name = "_".join(found[:end][-_MAX_TYPE_WORDS:])
        if named := evidence.types_named(name) or evidence.types_ending(singular(found[end - 1])):
            return named
    return ()


def with_known_ids(text: str, known: Knowledge, evidence: Evidence) -> str:
    """The text as the environment would spell it: with its own minted ids, and with its own integers in a link."""
    if whole := known.strings.forward.get(text):
        return whole
    tokens, is_link = tokens_of(text), text.startswith(("/", "http://", "https://"))
    changed = []
    for at, token in enumerate(tokens):
        if is_link and is_small_number(token):
            named = types_before("".join(tokens[max(0, at - _LOOK_BACK) : at]), evidence)
            paired = (known.expected(kind, token) for kind in named if kind not in evidence.numbered)
            changed.append(next(filter(None, paired), token))
        elif token in known.strings.forward and (len(token) >= shapes.MIN_RANDOM_LENGTH or is_link or "," in text):
            changed.append(known.strings.forward[token])
        else:
            pieces = pieces_of(token) if len(token) > shapes.SURELY_RANDOM_LENGTH else [token]
            long = {
                piece: known.strings.forward.get(piece) for piece in pieces if len(piece) >= shapes.SURELY_RANDOM_LENGTH
            }
            changed.append("".join(long.get(piece) or piece for piece in pieces))
    return "".join(changed)


def _is_an_amount(token: TokenPair) -> bool:
    """As in `$3.00`, `total: 3` and `has 3 loans`, and unlike `row 3 is locked`."""
    before, after = token.before, token.after
    if before.rstrip().endswith(_CURRENCIES) or re.search(r"\d[.,:]$", before) or re.match(r"[.,:]\d|%(?!\w\w)", after):
        return True
    lead = "".join(words_of(before)[-1:])
    if words.names_a_quantity(lead) or is_paging_name(lead):
        return not before.endswith("/") or is_paging_name(lead)
    if words.is_plural(lead) and lead not in _VERBS and lead != "ids" and before.endswith(": "):
        return True
    following = "".join(re.findall(r"^ ([A-Za-z]+)", after))
    is_currency = len(following) == 3 and following.isupper()
    following = following.lower()
    return is_currency or following in _UNITS or (following not in _VERBS and words.is_plural(following))


class StringRules:
    """For one step."""

    def __init__(
        self, evidence: Evidence, known: Knowledge, clocks: ClockRules, asked: SentValues, succeeded: bool
    ) -> None:
        self._evidence = evidence
        self._known = known
        self._references = References(evidence, known)
        self._clocks = clocks
        self._asked = asked
        self._succeeded = succeeded

    def explain(self, leaf: Leaf, live: str, env: str) -> Agreement | None:
        """Why the two agree, or None if they do not."""
        if live == env:
            return self._as_equal(leaf, live)
        if settled := self._settled(live):
            rule = "id-in-text" if leaf.live != live else "reference"
            return accepted(rule, live, env) if env in settled else None
        if self._is_cursor(leaf.name, live, env):
            return accepted("cursor", live, env)
        is_key = live in self._evidence.live.keys and shapes.are_keys_alike(live, env)
        is_code = leaf.name in self._evidence.coded and shapes.are_short_codes_alike(live, env)
        if is_key or is_code or (words.names_an_id(leaf.name) and shapes.are_stamped_alike(live, env)):
            return self._paired("reference", TokenPair(live, env))
        if self._are_entity_tags(leaf.name, live, env):
            return self._paired("minted-id", TokenPair(live, env))
        if (ours := shapes.decoded_text(live)) and (theirs := shapes.decoded_text(env)):
            inner = self._by_tokens(leaf, ours, theirs)
            if inner is None or not inner.reasons:
                return None
            return accepted("id-in-text", live, env, *inner.lessons, IdPair(live, env))
        return self._as_link(leaf, live, env) or self._by_tokens(leaf, live, env) or self._as_base64(leaf, live, env)

    def _settled(self, live: str) -> set[str]:
        """What the environment must have for a value that is paired, or that the clients chose."""
        expected = self._known.strings.forward.get(live)
        return {expected} if expected else set(self._known.fact("sent", live))

    def _as_equal(self, leaf: Leaf, text: str) -> Agreement | None:
        """A text that is the same on both sides is wrong if it holds an id that was renamed."""
        if not _MAY_HOLD_AN_ID.search(text):
            return EQUAL
        if self._is_left_as_it_was(text):
            return None
        if "/" in text:
            return self._by_tokens(leaf, text, text)
        return None if any(map(self._is_left_as_it_was, shapes.random_words(text))) else EQUAL

    def _is_left_as_it_was(self, text: str) -> bool:
        settled = self._settled(text)
        if not settled or text in settled:
            return False
        return shapes.is_random(text) or shapes.is_a_short_code(text) or text in self._evidence.live.keys

    def _is_cursor(self, name: str, live: str, env: str) -> bool:
        """A position that the server hands out. An environment may spell its own, but must move on when the live one does."""
        if not (_OPAQUE.fullmatch(live) and _OPAQUE.fullmatch(env)) or is_small_number(live) or moment_of(live):
            return False
        is_returned = name.lstrip("_") in self._evidence.cursors
        if not is_returned and not (words.names_a_cursor(name) and not live.isalpha()):
            return False
        if words.names_a_version(name) or live in self._evidence.live.keys or "://" in live:
            return False
        if instead := self._asked.instead_of(live):
            return env in instead
        return all(sent.env != env for sent in self._asked.values)

    def _as_link(self, leaf: Leaf, live: str, env: str) -> Agreement | None:
        """Each parameter of a query is judged decoded, and under its own name."""
        ours, theirs = _PARAMETER.findall(live), _PARAMETER.findall(env)
        if not ours or "?" not in live or [found[:2] for found in ours] != [found[:2] for found in theirs]:
            return None
        agreement = self._by_tokens(leaf, _PARAMETER.sub(r"\1", live), _PARAMETER.sub(r"\1", env))
        for (_, name, value), (_, _, other) in zip(ours, theirs, strict=True):
            if agreement and value != other:
                inner = self._in_parameter(leaf, name, decode_segment(value), decode_segment(other))
                agreement = agreement.plus(inner) if inner and inner.reasons else None
        return agreement

    def _in_parameter(self, leaf: Leaf, name: str, live: str, env: str) -> Agreement | None:
        if is_small_number(live) or moment_of(live):
            return self._in_token(leaf, TokenPair(live, env, f"?{name}="))
        return self.explain(leaf._replace(name=name), live, env)

    def _by_tokens(self, leaf: Leaf, live: str, env: str) -> Agreement | None:
        ours, theirs = tokens_of(live), tokens_of(env)
        if len(ours) != len(theirs):
            return None
        parts = []
        for at, (word, other) in enumerate(zip(ours, theirs, strict=True)):
            if word == other and not word.isdigit() and word not in self._known.strings.forward:
                continue
            before, after = "".join(ours[max(0, at - _LOOK_BACK) : at]), "".join(ours[at + 1 : at + 3])
            found = self._in_token(leaf, TokenPair(word, other, before, after))
            if found is None:
                return None
            parts.append(found)
        return joined(parts)

    def _as_base64(self, leaf: Leaf, live: str, env: str) -> Agreement | None:
        """Its signs stand at other places in each value, so that the two do not cut into the same tokens."""
        is_encoded = all(_BASE64.fullmatch(side) and shapes.is_random(side) for side in (live, env))
        return self._minted(leaf, TokenPair(live, env)) if is_encoded and not live.islower() else None

    def _are_entity_tags(self, name: str, live: str, env: str) -> bool:
        """A tag may also spell its content's length, so two need not be built alike."""
        are_random = all(_OPAQUE.fullmatch(side) and any(shapes.random_words(side)) for side in (live, env))
        is_weak_alike = live.startswith("W/") == env.startswith("W/")
        return words.last_word(name) == "etag" and are_random and is_weak_alike and not env.startswith(live)

    def _in_token(self, leaf: Leaf, token: TokenPair) -> Agreement | None:
        live, env = token.live, token.env
        if live != env and (live, env) == self._evidence.origins:
            return accepted("origin", live, env)
        if is_small_number(live) and not moment_of(live):
            return self._in_number(leaf, token)
        if live == env:
            return None if self._is_left_as_it_was(live) else EQUAL
        rule = "id-in-text" if token.before or token.after else "reference"
        if settled := self._settled(live):
            return accepted(rule, live, env) if env in settled else None
        if env in self._asked.instead_of(live):
            return accepted(rule, live, env)
        ours, theirs = moment_of(live), moment_of(env)
        if ours and theirs and self._clocks.verdict(leaf.name, ours, theirs) in ("clock", "trimmed-clock"):
            return accepted("clock-in-text", live, env)
        narrow = token.narrowed()
        if narrow != token and (self._settled(narrow.live) or narrow.live.isdigit()):
            return self._in_token(leaf, narrow) or (None if self._settled(narrow.live) else self._minted(leaf, token))
        return self._by_pieces(leaf, token) or self._minted(leaf, token)

    def _by_pieces(self, leaf: Leaf, token: TokenPair) -> Agreement | None:
        """Several ids in one word, as in `7-3` or `run_<uuid>_12`. Nothing new is minted here."""
        ours, theirs = pieces_of(token.live), pieces_of(token.env)
        if len(ours) != len(theirs) or len(ours) == 1:
            return None
        agreement = EQUAL
        for at, (piece, other) in enumerate(zip(ours, theirs, strict=True)):
            if piece != other:
                is_known = piece.isdigit() or self._settled(piece)
                found = is_known and self._in_token(leaf, TokenPair(piece, other, token.before + "".join(ours[:at])))
                if not found:
                    return None
                agreement = agreement.plus(found)
        return agreement

    def _in_number(self, leaf: Leaf, token: TokenPair) -> Agreement | None:
        live, env, before = token.live, token.env, token.before
        in_link = "/" in before.rpartition(" ")[2] or before.startswith("?")
        if _is_an_amount(token) or (live == env and not before.endswith("/")):
            return EQUAL if live == env else None
        named = types_before(before, self._evidence)
        if live == env:
            by_id = [kind for kind in named if kind not in self._evidence.numbered]
            return self._references.follows(by_id, live, env, "id-in-text")
        if named and (found := self._references.follows(named, live, env, "id-in-text")):
            return found
        if any(self._known.expected(kind, live) for kind in named) and in_link:
            return None
        says_id = bool(_ENTITY_WORDS.intersection(words_of(before)[-1:])) or before.endswith(tuple("#'\"`(="))
        says_id = says_id or (not self._succeeded and before.endswith(": "))
        if (in_link or says_id or named) and env in self._asked.instead_of(live):
            return accepted("id-in-text", live, env)
        if not named and before.endswith("/") and token.after in ("", "/") and self._known.types_with(live, env):
            return accepted("id-in-text", live, env)
        is_own_slug = not before and re.match(r"[-_][a-zA-Z]", token.after)
        if (in_link or says_id or is_own_slug) and self._is_held_beside(leaf, live, env):
            return accepted("id-in-text", live, env)
        return None

    def _is_held_beside(self, leaf: Leaf, live: str, env: str) -> bool:
        """Whether the pair is the key of an entity around the text, or a reference in the same object."""
        for holder in leaf.holder.chain():
            if holder.key == live and self._known.expected(self._evidence.type_of(holder.label), live) == env:
                return True
        beside = leaf.parent.items() if type(leaf.parent) is dict else ()
        names = [name for name, value in beside if id_text(value) == live]
        types = (kind for name in names for kind in self._references.targets(leaf.holder.label, name, False).types)
        return any(self._known.expected(kind, live) == env for kind in types)

    def _minted(self, leaf: Leaf, token: TokenPair) -> Agreement | None:
        """Two values that a generator made, of which neither has been seen before."""
        evidence, name, core = self._evidence, leaf.name, token.narrowed()
        lead = "".join(words_of(token.before)[-1:])
        is_issued = name in evidence.returned or words.names_something_issued(name) or words.names_an_id(lead)
        if token.live.isdigit() and token.env.isdigit():
            is_long = len(token.live) == len(token.env) >= _MIN_MINTED_DIGITS
            return self._paired("minted-id", token) if is_long and is_issued else None
        is_tail = is_issued and core != token and shapes.are_tails_alike(core.live, core.env)
        if not (is_tail or shapes.are_random_alike(core.live, core.env)):
            return None
        if moment_of(token.live) or (words.names_a_hash(name) and name not in evidence.returned):
            return None
        if evidence.is_shown_by_both(token.live) or evidence.is_shown_by_both(token.env):
            return None
        if name in evidence.stable and not is_issued and shapes.may_be_a_hash(core.live):
            return None
        prefix = shapes.prefix_of(token.live)
        least = shapes.MIN_PREFIXED_LENGTH if prefix else shapes.SURELY_RANDOM_LENGTH
        is_sure = is_uuid(core.live) or least <= len(core.live) <= MAX_TOKEN_LENGTH
        is_written = name in evidence.issued and len(core.live) <= MAX_TOKEN_LENGTH
        if shapes.is_a_code(core.live):
            is_sure, is_written = False, is_written and core.live.isalnum()
        if not (is_sure or is_issued or is_written):
            return None
        found = self._paired("minted-id", token)
        if found and found.lessons and core != token and len(core.live) >= shapes.SURELY_RANDOM_LENGTH:
            return found.plus(Agreement((), (IdPair(core.live, core.env, guessed=True),)))
        return found

    def _paired(self, rule: str, token: TokenPair) -> Agreement | None:
        """One to one. What an error mints, such as its own id, is never seen again, and so is not kept."""
        live, env, evidence = token.live, token.env, self._evidence
        if env in self._known.strings.backward or self._known.is_renamed(ANY_TYPE, env):
            return None
        if evidence.other_is_judged and live in evidence.live.keys and env not in evidence.other.keys:
            return None
        type_name = evidence.live.keys.get(live)
        if type_name is not None and not self._known.has_own_ids and evidence.has_other_namesake(type_name, live, env):
            return None
        return accepted(rule, live, env, *([IdPair(live, env, guessed=True)] if self._succeeded else []))
