"""Texts as one template: what they share, around the values that vary."""

from truetwin.environment.language.context import Expression
from truetwin.environment.learning.generated import random_ending


def cover(texts: list[str], parts: list[tuple[list[str], Expression]]) -> list[str | Expression] | None:
    """The texts as one sequence of literals and parts, taking a part wherever one fits between word boundaries."""
    pieces: list[str | Expression] = []
    positions = [0] * len(texts)

    def fits(spelled: list[str]) -> bool:
        is_constant = len(set(spelled)) == 1
        for text, at, part in zip(texts, positions, spelled, strict=True):
            before, after = text[at - 1 : at], text[at + len(part) : at + len(part) + 1]
            is_within = (before.isalnum() and part[0].isalnum()) or (after.isalnum() and part[-1].isalnum())
            is_in_host = is_constant and "://" in text[:at] and text[:at].count("/") < 3
            is_joined = is_constant and part.isdigit() and (before in (".", "-") or after == ".")
            if (
                not text.startswith(part, at)
                or is_in_host
                or is_joined
                or (is_within and (is_constant or before.isdigit()))
            ):
                return False
        return True

    while any(at < len(text) for text, at in zip(texts, positions, strict=True)):
        if found := next((part for part in parts if fits(part[0])), None):
            pieces.append(found[1])
            positions = [at + len(part) for at, part in zip(positions, found[0], strict=True)]
            continue
        letters = {text[at : at + 1] for text, at in zip(texts, positions, strict=True)}
        if len(letters) > 1:
            tails = [text[at:] for text, at in zip(texts, positions, strict=True)]
            fresh = random_ending(tails) if len(pieces) > 1 and str(pieces[-1])[-1:] in "-_." else None
            return [*pieces, fresh] if fresh else None
        literal = pieces.pop() if pieces and type(pieces[-1]) is str else ""
        pieces.append(f"{literal}{letters.pop()}")
        positions = [at + 1 for at in positions]
    return pieces
