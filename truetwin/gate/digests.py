"""What a verdict is bound to. A digest shows that something has changed; it is no signature."""

import hashlib
import json

import msgspec
from msgspec.structs import replace

from truetwin.gate.evidence import calls_of
from truetwin.messages.gate import Verdict
from truetwin.messages.http import Recording
from truetwin.messages.options import Options


def digest(value: object) -> str:
    """Of JSON with sorted members and exact numbers."""
    text = json.dumps(msgspec.to_builtins(value), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def recording_digest(recording: Recording) -> str:
    """Of its calls and answers, so that saving the file in another way changes nothing."""
    return digest([(it.request, it.response, it.started) for it in calls_of(recording)])


def configuration_digest(options: Options) -> str:
    return digest([options.comparison_rules, options.relations])


def sealed(verdict: Verdict) -> Verdict:
    return replace(verdict, digest=digest(replace(verdict, digest="")))
