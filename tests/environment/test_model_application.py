"""An environment learned from one recording of an application follows it through calls that were never recorded."""

from copy import deepcopy
from datetime import timedelta

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.environment.writing import Twin
from tests.recordings import NOTHING, START, call

NOTES = "/api/notes"


class Notebook:
    """The application. It lists notes by title, and each write takes a second."""

    def __init__(self):
        self.notes, self.last_id, self.now = {}, 0, START - timedelta(days=30)
        for title in ("Milk run", "Apple pie", "Tax forms"):
            self.answer("POST", NOTES, {"title": title})

    def answer(self, method, path, sent):
        key, _, action = path.removeprefix(NOTES).strip("/").partition("/")
        if not key and method == "GET":
            return 200, {"notes": sorted(self.notes.values(), key=lambda it: it["title"]), "total": len(self.notes)}
        if not key:
            self.last_id += 1
            new = {"id": self.last_id, "colour": "white", "pinned": False, "version": 0}
            return 201, self._save(new | sent)
        note = self.notes.get(int(key))
        if note is None:
            return 404, {"error": "not found"}
        if method == "GET":
            return 200, note
        if method == "DELETE":
            self.now += timedelta(seconds=1)
            del self.notes[note["id"]]
            return 204, NOTHING
        return 200, self._save(note | ({"pinned": not note["pinned"]} if action else sent))

    def _save(self, note):
        self.now += timedelta(seconds=1)
        slug = note["title"].lower().replace(" ", "-")
        self.notes[note["id"]] = note | {
            "slug": slug,
            "link": f"/n/{note['id']}/{slug}",
            "version": note["version"] + 1,
            "updated_at": f"{self.now:%Y-%m-%dT%H:%M:%SZ}",
        }
        return self.notes[note["id"]]


WRITES = [
    ("POST", "", {"title": "Bike repair", "colour": "red"}),
    ("POST", "", {"title": "Road trip"}),
    ("PATCH", "/1", {"title": "Zoo visit"}),
    ("PATCH", "/4", {"colour": "blue"}),
    ("POST", "/2/pin", NOTHING),
    ("POST", "/2/pin", NOTHING),
    ("DELETE", "/3", NOTHING),
]


def record(application):
    """Each write is followed by a read of its note and of the list."""
    script = [("GET", "", NOTHING), ("GET", "/1", NOTHING)]
    for write in WRITES:
        script += [write, ("GET", write[1].removesuffix("/pin") or "/4", NOTHING), ("GET", "", NOTHING)]
    for index, (method, path, sent) in enumerate(script):
        application.now = START + timedelta(seconds=index - 1)
        status, body = application.answer(method, NOTES + path, sent)
        yield call(f"{method} {NOTES}{path}", body, sent=sent, status=status)


def test_new_calls_are_answered_as_the_application_answers_them(tmp_path):
    seeded = Notebook()
    twin = Twin(tmp_path, list(record(deepcopy(seeded))))
    seeded.now = START + timedelta(minutes=5)
    ids = st.integers(1, 7)
    titles = st.from_regex(r"[A-Z][a-z]{1,4} [a-z]{1,4}", fullmatch=True)
    colours = st.sampled_from(["red", "green", ""])

    class Both(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.application, self.titles = deepcopy(seeded), 0
            twin.reset()

        def agree(self, method, path, sent=NOTHING):
            if sent is not NOTHING and "title" in sent:
                self.titles += 1  # The recording does not show how equal titles are listed.
                sent = sent | {"title": f"{sent['title']} {self.titles}"}
            response = twin.response(f"{method} {path}", sent)
            body = response.body.value if response.body.text else NOTHING
            assert (response.status, body) == self.application.answer(method, path, sent)

        @rule(sent=st.fixed_dictionaries({"title": titles}, optional={"colour": colours}))
        def create(self, sent):
            self.agree("POST", NOTES, sent)

        @rule(key=ids, sent=st.fixed_dictionaries({}, optional={"title": titles, "colour": colours}))
        def update(self, key, sent):
            self.agree("PATCH", f"{NOTES}/{key}", sent)

        @rule(key=ids)
        def pin(self, key):
            self.agree("POST", f"{NOTES}/{key}/pin")

        @rule(key=ids, method=st.sampled_from(["GET", "DELETE"]))
        def read_or_delete(self, key, method):
            self.agree(method, f"{NOTES}/{key}")

        @rule()
        def be_refused(self):
            assert twin.refusal(f"POST {NOTES}", {"title": 7})

        @invariant()
        def lists_agree(self):
            self.agree("GET", NOTES)

    run_state_machine_as_test(Both, settings=settings(max_examples=25, stateful_step_count=20))
