"""Values that a served write made up, and when the application's may be taken for them."""

from truetwin.comparison.one_to_one import OneToOne
from truetwin.messages.hints import Generated, compose
from truetwin.values.jsonvalue import Json
from truetwin.values.tokens import character_classes, is_long_integer, is_uuid

MIN_TOKEN_LENGTH = 8


def _look_alike(kind: str, live: Json, env: Json) -> bool:
    if kind == "uuid":
        return is_uuid(live) and is_uuid(env)
    if type(live) is not type(env) or len(str(live)) != len(str(env)):
        return False
    if kind == "long-integer":
        return is_long_integer(live) and is_long_integer(env)
    if kind != "token" or type(live) is not str or len(live) < MIN_TOKEN_LENGTH:
        return False
    return "0" in character_classes(live) and character_classes(live) == character_classes(env)


class Renaming:
    """The made-up values of one answer. Each of the application's stands for exactly one of the environment's."""

    def __init__(self) -> None:
        self._pairs = OneToOne()

    def accepts(self, hint: Generated, live: Json, env: Json) -> bool:
        if not _look_alike(hint.kind, live, env) or self._pairs.contradicts(str(live), str(env)):
            return False
        self._pairs.add(str(live), str(env))
        return True


def is_coherent(hint: Generated, entity: Json) -> bool:
    """Whether a composed string spells what its own entity's fields give."""
    return type(entity) is dict and compose(hint.parts, entity) == entity.get(hint.place[0])
