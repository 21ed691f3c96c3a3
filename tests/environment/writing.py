"""Captures of a pet shop that is written to, and a way to make new calls to what is learned from them."""

from tests.recordings import NOTHING, call, write_har
from truetwin.api.learning import Capture
from truetwin.environment.dispatch import Dispatcher
from truetwin.messages.calls import Refusal
from truetwin.messages.http import Body, Request
from truetwin.surface.router import Router

PETS = "/api/pets"
REX = {"id": 3, "name": "Rex"}
ADA = {"id": 5, "name": "Ada"}
BOB = {"id": 6, "name": "Bob"}
CAL = {"id": 7, "name": "Cal"}

LAST_CALL = call("GET /health", {"up": True}, at="2026-01-05T09:04:59+00:00")
"""Ends every capture, so that new writes happen at 09:05:01, 09:05:02 and so on."""


def listed(*entities, path=PETS):
    return [call(f"GET {path}", list(entities))]


def read(entity, path=PETS):
    return [call(f"GET {path}/{entity['id']}", entity)]


def held(*entities, path=PETS):
    """The reads that open a capture: the list, then each entity."""
    return listed(*entities, path=path) + [it for entity in entities for it in read(entity, path)]


def created(sent, stored, *, answer=None, path=PETS):
    """A create, and the read that shows what it stored."""
    return [call(f"POST {path}", stored if answer is None else answer, sent=sent, status=201), *read(stored, path)]


def updated(sent, stored, *, answer=None, method="PATCH"):
    return [call(f"{method} {PETS}/{stored['id']}", stored if answer is None else answer, sent=sent), *read(stored)]


def acted(action, stored):
    return [call(f"POST {PETS}/{stored['id']}/{action}", stored), *read(stored)]


def deleted(entity):
    path = f"{PETS}/{entity['id']}"
    return [call(f"DELETE {path}", status=204), call(f"GET {path}", {"error": "no such pet"}, status=404)]


class Twin:
    """A session of the environment that is learned from some calls."""

    def __init__(self, folder, calls, last=LAST_CALL):
        capture = Capture(write_har(folder / "capture.har", [*calls, last]))
        self._plans = {plan.tool: plan for plan in capture.model.writes}
        self._environment = capture.environment()
        self._router = Router(capture.manifest.tools)
        self._dispatcher = Dispatcher(self._environment)
        self.reset()

    def reset(self):
        self._session = self._environment.open()

    def plan(self, line):
        return self._plans[self._router.match(*line.split(" ")).tool]

    def outcome(self, line, sent=NOTHING):
        method, target = line.split(" ")
        path, _, query = target.partition("?")
        request = Request(method, path, query or None, body=Body() if sent is NOTHING else Body.of_json(sent))
        return self._dispatcher.dispatch(self._session, request, self._router.match(method, path)).outcome

    def response(self, line, sent=NOTHING):
        outcome = self.outcome(line, sent)
        assert not isinstance(outcome, Refusal), (
            outcome,
            [(it.reason, it.unexplained_fields) for it in self._plans.values()],
        )
        assert outcome.source == "state"
        return outcome.response

    def __call__(self, line, sent=NOTHING):
        """The body of a call that the state must answer with success."""
        response = self.response(line, sent)
        assert response.ok
        return response.body.value

    def refusal(self, line, sent=NOTHING):
        """Why a tool that is served refuses this call."""
        outcome = self.outcome(line, sent)
        assert isinstance(outcome, Refusal) and outcome.category == "refused", outcome
        return outcome.message

    def names(self):
        return [pet["name"] for pet in self(f"GET {PETS}")]
