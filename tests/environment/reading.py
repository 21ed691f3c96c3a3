"""A small shop's reads, and a session to ask what was learned from them."""

from tests.recordings import call, write_har
from truetwin.api.learning import Capture
from truetwin.environment.coverage import state_view_of
from truetwin.environment.dispatch import Dispatcher
from truetwin.messages.http import NO_BODY, Body, Request
from truetwin.surface.router import Router

REX = {"id": 1, "name": "Rex", "kind": "dog"}
TOM = {"id": 2, "name": "Tom", "kind": "cat"}
ACE = {"id": 3, "name": "Ace", "kind": "dog"}
PETS = [REX, TOM, ACE]


def get(target, answer, **options):
    """A read of the pets. `target` follows the collection's path."""
    return call(f"GET /api/pets{target}", answer, **options)


def table(**rows):
    """Rows by name, as the arguments of `parametrize`."""
    return {"argvalues": list(rows.values()), "ids": list(rows)}


def deleting_tom(listing):
    """A delete with the list before and after it. `listing` puts the pets in their envelope."""
    return [get("", listing(PETS)), call("DELETE /api/pets/2", status=204), get("", listing([REX, ACE]))]


class Shop:
    """What is learned from some calls, and one session of it."""

    def __init__(self, folder, calls):
        path = write_har(folder / "capture.har", calls)
        capture = Capture(path)
        environment = capture.environment()
        self.state = state_view_of(capture.model)
        self._router = Router(capture.manifest.tools)
        self._dispatcher = Dispatcher(environment)
        self._session = environment.open()

    def ask(self, line, sent=None):
        method, target = line.split(" ", 1)
        path, mark, query = target.partition("?")
        body, media_type = (NO_BODY, None) if sent is None else (Body.of_json(sent), "application/json")
        request = Request(method, path, query if mark else None, content_type=media_type, body=body)
        return self._dispatcher.dispatch(self._session, request, self._router.match(method, path)).outcome

    def read(self, target=""):
        """What the state answers to a read of the pets; the reason if a recording answers."""
        answer = self.ask(f"GET /api/pets{target}")
        return answer.response.body.value if answer.source == "state" else answer.reason

    def view(self, line="GET /api/pets"):
        tool = self._router.match(*line.partition("?")[0].split(" ")).tool
        return next(view for view in self.state.views if view["tool"] == tool)

    def held(self):
        return [entity.fields for entity in self.state.entities]
