"""A session of what is learned from some calls."""

import tempfile
from pathlib import Path

import pytest

from tests.recordings import NOTHING, ORIGIN, write_har
from truetwin.api.sources.capture import Capture
from truetwin.environment.dispatch import Dispatcher
from truetwin.messages.calls import Answer, Refusal
from truetwin.messages.http import Body, Request
from truetwin.messages.options import Options
from truetwin.surface.router import Router


def rows(arguments, /, **named):
    """Run a test once for each named row."""
    return pytest.mark.parametrize(arguments, named.values(), ids=list(named))


def is_sure(outcome):
    return isinstance(outcome, Answer) and outcome.source == "state" and not outcome.inferred


class Twin:
    """Each positional argument is a capture's entries, and the keywords are options."""

    def __init__(self, *captures, **options):
        with tempfile.TemporaryDirectory() as folder:
            first, *others = (write_har(Path(folder, f"{index}.har"), calls) for index, calls in enumerate(captures))
            capture = Capture(first, Options(**options), also=others)
            self._environment = capture.environment()
        self._router, self._dispatcher = (
            Router(capture.manifest.tools, capture.manifest.dialects),
            Dispatcher(self._environment),
        )
        self.reset()

    def reset(self):
        self._session = self._environment.open()

    def ask(self, line, sent=NOTHING, headers=None):
        """An answer or a refusal. `sent` is a JSON value or a `Body`, and the target may be a link that was served."""
        method, target = line.split(" ", 1)
        path, _, query = target.removeprefix(ORIGIN).partition("?")
        body = Body() if sent is NOTHING else sent if isinstance(sent, Body) else Body.of_json(sent)
        pairs = tuple((name.lower(), value) for name, value in (headers or {}).items())
        media_type = None if sent is NOTHING else "application/json"
        request = Request(method, path, query or None, ORIGIN, pairs, media_type, body)
        return self._dispatcher.dispatch(self._session, request, self._router.route(request)).outcome

    def refuses(self, *call):
        return isinstance(self.ask(*call), Refusal)

    def response(self, *call):
        outcome = self.ask(*call)
        assert isinstance(outcome, Answer), outcome
        return outcome.response

    def status(self, *call):
        return self.response(*call).status

    def __call__(self, *call):
        """The body of a call that must succeed."""
        response = self.response(*call)
        assert response.ok, response
        return response.body.value

    def column(self, target, name="name"):
        return [entity[name] for entity in self(f"GET {target}")]
