"""What the gate takes from recordings, and the digests that bind a verdict to them.

A digest shows that something has changed; it is no signature.
"""

import hashlib
import json
from collections.abc import Collection, Iterable
from decimal import Decimal

import msgspec
from msgspec.structs import replace

from truetwin.environment.model import Model
from truetwin.gate.live_calls import calls_of, live_calls
from truetwin.gate.relations import LiveReads, ReadFacts
from truetwin.gate.schemas import AnswerShape, shapes_of
from truetwin.messages.base import Frozen
from truetwin.messages.gate import Verdict
from truetwin.messages.http import Recording
from truetwin.messages.options import Options
from truetwin.surface.router import Router
from truetwin.values.jsonvalue import Json

_CALL_DIGEST_LENGTH = 16
"""64 bits, so that no two of a million calls are likely to share one."""


def digest(value: object) -> str:
    """Of JSON with sorted members and exact numbers."""
    text = json.dumps(msgspec.to_builtins(value), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def recording_digest(recording: Recording) -> str:
    """Of its calls and answers, so that saving the file in another way changes nothing."""
    return digest([(call.request, call.response, call.started) for call in calls_of(recording)])


def configuration_digest(options: Options) -> str:
    return digest([options.comparison_rules, options.relations])


def sealed(verdict: Verdict) -> Verdict:
    return replace(verdict, digest=digest(replace(verdict, digest="")))


class GateFacts(Frozen, frozen=True):
    """All that the gate needs of a capture, so that a twin's file is judged as its capture is."""

    digest: str
    """Of the captures, to which a verdict is bound."""
    calls: frozenset[str]
    """A digest of each call with its answer."""
    shapes: tuple[AnswerShape, ...]
    reads: ReadFacts


def reading_tools(model: Model) -> set[str]:
    return {name for name, operation in model.operations.items() if not operation.is_write}


def gate_facts(capture: Recording, parts: Iterable[Recording], router: Router, reading: Collection[str]) -> GateFacts:
    """`parts` are the recordings that were joined into the capture."""
    calls, digests = list(live_calls(capture, router)), list(map(recording_digest, parts))
    return GateFacts(
        digests[0] if len(digests) == 1 else digest(digests),
        frozenset(_call_digests(capture).values()),
        shapes_of(calls),
        LiveReads([calls], reading, ReadFacts()).facts(),
    )


def _with_plain_numbers(value: Json) -> Json:
    """So that `1` and `1.0` have one digest."""
    if type(value) is dict:
        return {name: _with_plain_numbers(member) for name, member in value.items()}
    if type(value) is list:
        return [_with_plain_numbers(item) for item in value]
    if type(value) is Decimal:
        return _with_plain_numbers(float(value))
    return int(value) if type(value) is float and value.is_integer() else value


def _call_digests(recording: Recording) -> dict[int, str]:
    digests = {}
    for call in calls_of(recording):
        if call.response:
            content = _with_plain_numbers(call.response.body.content)
            said = call.request.method, call.request.target, call.response.status, content
            digests[call.ordinal] = digest(said)[:_CALL_DIGEST_LENGTH]
    return digests


def new_steps(capture: GateFacts, probes: Iterable[Recording], earlier: Iterable[Recording] = ()) -> list[set[int]]:
    """For each probe, the ordinals of the calls that the capture and the `earlier` probes lack, or answer otherwise.

    A repeated probe has none.
    """
    known = capture.calls.union(*(_call_digests(probe).values() for probe in earlier))
    seen, found = set(), []
    for digests in map(_call_digests, probes):
        whole = tuple(digests.values())
        found.append(set() if whole in seen else {ordinal for ordinal, call in digests.items() if call not in known})
        seen.add(whole)
    return found
