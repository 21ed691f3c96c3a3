"""What a call does by its name, where no model says; and the routes that the known ones suggest."""

from collections import Counter
from collections.abc import Iterator, Sequence

from truetwin.exploring.patterns import PARAMETER, CallPattern, KeyOf, Signature, name_at, names_of, noun
from truetwin.messages.exploring import CallEffect
from truetwin.messages.http import READ_METHODS
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json
from truetwin.values.names import id_text, is_cursor_name, singular, words_of
from truetwin.values.pointers import Place

_ID_WORDS = (*vocabulary.OWN_KEYS, "arn")


def effect_by_name(signature: Signature) -> CallEffect:
    """A GET whose name says that it writes is a write, and a POST is a read only if its name says so."""
    verb, words = signature.verb, signature.last_words
    if signature.method == "DELETE" or verb in vocabulary.DELETE_VERBS:
        return "delete"
    if signature.method in READ_METHODS:
        is_noun = bool(words[1:]) and words[-1] != singular(words[-1]) and not signature.operation
        return "read" if verb is None or verb in vocabulary.READ_VERBS or is_noun else "update"
    if signature.method == "POST" and verb in vocabulary.READ_VERBS and words[-1] != "read":
        return "update" if {"or", "and"} & set(words) or signature.ends_in_key else "read"
    return "create" if verb == "create" and not signature.ends_in_key else "update"


def key_fields(name: str, kind: str) -> tuple[str, ...]:
    """The fields that an argument of this name may hold: `pool_name` is a pool's `pool_name`, its `name`, or its id."""
    words = words_of(name)
    last = singular(words[-1]) if words else ""
    if last in vocabulary.NATURAL_KEYS:
        return name, last, last.title(), "id"
    return tuple(dict.fromkeys(("id", name, "Id", "_id", *vocabulary.OWN_KEYS, *vocabulary.NATURAL_KEYS)))


def complete(patterns: Sequence[CallPattern], shown: dict[str, str]) -> None:
    """Gives each pattern the keys and the target that it lacks. `shown` has the field of each recorded key."""
    kinds = {pattern.kind for pattern in patterns if pattern.view == "list" or pattern.effect == "create"}
    kinds |= {wanted.kind for pattern in patterns for wanted in pattern.keys.values()}
    for pattern in patterns:
        for place, value in pattern.members.items():
            if place not in pattern.keys and place not in pattern.new_keys:
                _note_key(pattern, place, value, kinds, shown)
        in_path = [place for place in pattern.keys if place[0] == "path"]
        if pattern.effect == "create":
            continue
        if in_path:
            pattern.target = max(in_path)
            pattern.keys = {place: key for place, key in pattern.keys.items() if not pattern.repeats_target(place)}
        elif pattern.target is None and pattern.view == "item":
            outer = (place for place in pattern.keys if set(names_of(place)[:-1]) <= {"input", "where"})
            pattern.target = next(
                (place for place in outer if pattern.keys[place].kind == pattern.kind and int not in map(type, place)),
                None,
            )
        if pattern.effect == "delete" and pattern.target and not _ends_at_target(pattern):
            pattern.effect = "update"


def _ends_at_target(pattern: CallPattern) -> bool:
    """`DELETE /posts/{}/star` leaves the post."""
    assert pattern.target is not None
    if pattern.target[0] != "path":
        return True
    rest = pattern.signature.path.split(PARAMETER, int(pattern.target[1]) + 1)[-1]
    return PARAMETER not in rest and set(words_of(rest)) <= vocabulary.DELETE_VERBS | {"json"}


def _note_key(pattern: CallPattern, place: Place, value: Json, kinds: set[str], shown: dict[str, str]) -> None:
    text, is_recorded = id_text(value) or "", pattern.source == "recorded"
    if place[0] == "path":
        kind = pattern.signature.before(int(place[1])).noun
        if text in shown or text.isdecimal() or kind in kinds or not is_recorded:
            fields = (shown[text],) if text in shown and is_recorded else key_fields("" if is_recorded else text, kind)
            pattern.keys[place] = KeyOf(kind, fields)
        return
    name, words = name_at(place), words_of(name_at(place))
    if not text or not words or (is_cursor_name(name) and pattern.effect == "read"):
        return
    is_id, is_natural = singular(words[-1]) in _ID_WORDS, words[-1] in vocabulary.NATURAL_KEYS
    kind = _kind_named(pattern, place, words[:-1] if is_id or is_natural else words, kinds)
    is_declared = not is_recorded or place in pattern.optional
    if pattern.effect == "create" and kind == pattern.kind and (is_id or is_natural) and "parent" not in words:
        pattern.new_keys[place] = KeyOf(kind, (name,))
    elif (is_id and (kind in kinds or text in shown or text.isdecimal()) and place not in pattern.choices) or (
        kind in kinds
        and kind != pattern.kind
        and (text in shown or text.isdecimal() or is_declared)
        and place not in pattern.choices
    ):
        pattern.keys[place] = KeyOf(
            kind, (shown[text],) if text in shown and not text.isdecimal() else key_fields(name, kind)
        )
    elif (
        kind == pattern.kind
        and is_natural
        and pattern.signature.operation
        and pattern.view == "item"
        and names_of(place)[:-1] in ((), ("input",))
    ):
        pattern.keys[place] = KeyOf(kind, (name,))


def _kind_named(pattern: CallPattern, place: Place, words: tuple[str, ...], kinds: set[str]) -> str:
    """The kind that an argument is about, from the words of its name that are no `id` or `name`."""
    if not words:
        outer = noun("".join(names_of(place)[-2:-1]))
        is_wrapper = not outer or outer.removesuffix("patch") in {pattern.kind, *vocabulary.BODY_WRAPPERS, ""}
        return pattern.kind if is_wrapper else outer
    nouns = (noun("_".join(words[start:])) for start in range(len(words)))
    if kind := next((name for name in nouns if name in kinds), None):
        return kind
    if words[-1] in vocabulary.PERSON_ROLES | {"lead"}:
        return min(kinds & vocabulary.PEOPLE, default=words[-1])
    return pattern.kind if words[-1] == "parent" else noun("_".join(words))


def guessed_patterns(known: Sequence[CallPattern]) -> Iterator[CallPattern]:
    """For each collection, the list, read, update and delete that it lacks, if others are spelled so."""
    routes = [pattern for pattern in known if pattern.examples and not pattern.signature.operation]
    items = [pattern for pattern in routes if pattern.signature.ends_in_key and pattern.target]
    taken = {(pattern.signature.method, pattern.signature.path.rstrip("/")) for pattern in known}
    updates = Counter(pattern.signature.method for pattern in items if pattern.effect == "update")
    keys = {pattern.kind: pattern.keys[pattern.target] for pattern in items if pattern.target}
    if not items:
        return
    for pattern in sorted(routes, key=lambda pattern: pattern.effect != "create"):
        signature, values = pattern.signature, pattern.base["path"]
        if signature.ends_in_key:
            collection, values = signature.before(len(values) - 1), values[:-1]
        elif pattern.effect == "create" or pattern.view == "list":
            collection = Signature("GET", signature.path.rstrip("/"))
        else:
            continue
        if pattern.source != "recorded" or collection.verb or collection.ends_in_key or not collection.steps:
            continue
        item = f"{collection.path}/{PARAMETER}"
        wanted: list[tuple[str, str, CallEffect]] = [("GET", collection.path, "read"), ("GET", item, "read")]
        if pattern.effect == "create":
            has_update = any((method, item) in taken for method in ("PUT", "PATCH", "POST"))
            wanted += [("DELETE", item, "delete")]
            wanted += [] if has_update else [(max(updates, key=updates.__getitem__, default="PATCH"), item, "update")]
        for method, path, effect in wanted:
            if (method, path) not in taken:
                taken.add((method, path))
                spelled = Signature(method, path + "/" * signature.path.endswith("/"))
                yield _guessed(pattern, spelled, effect, values, keys.get(pattern.kind))


def _guessed(
    like: CallPattern, signature: Signature, effect: CallEffect, values: list[Json], key: KeyOf | None
) -> CallPattern:
    keys = {place: wanted for place, wanted in like.keys.items() if place[0] == "path" and int(place[1]) < len(values)}
    arguments: dict[str, Json] = {"path": [*values, *[""] * signature.ends_in_key], "query": {}}
    if signature.ends_in_key:
        keys["path", len(values)] = key or KeyOf(like.kind, key_fields("", like.kind))
    return CallPattern(
        signature,
        "guessed",
        [arguments | {"body": {}} if effect == "update" else arguments],
        effect=effect,
        kind=like.kind,
        view="item" if signature.ends_in_key else "list",
        headers=like.headers,
        content_type=like.content_type,
        keys=keys,
        target=max(keys, default=None),
    )
