"""A write is served only on evidence, and otherwise says what was lacking."""

import pytest

from tests.environment.writing import ADA, BOB, CAL, LAST_CALL, PETS, REX, Twin, created, held, listed, read, updated
from tests.recordings import NOTHING, UNRECORDED, Text, call

CREATE, UPDATE, DELETE = f"POST {PETS}", f"PATCH {PETS}/3", f"DELETE {PETS}/3"
MAX, SAM = REX | {"name": "Max"}, REX | {"name": "Sam"}
RENAME = call(UPDATE, MAX, sent={"name": "Max"})
REMOVE = call(DELETE, status=204)


def create(answer=BOB, sent=None, status=201):
    return call(CREATE, answer, sent={"name": "Bob"} if sent is None else sent, status=status)


CASES = {
    "a create, then its item": (CREATE, [create(), *read(BOB)], None),
    "a create, then its list": (CREATE, [create(), *listed(REX, ADA, BOB)], None),
    "a delete, then a list without it": (DELETE, [REMOVE, *listed(ADA)], None),
    "a delete, then a 410": (DELETE, [REMOVE, call(f"GET {PETS}/3", {}, status=410)], None),
    "a delete, then null": (DELETE, [REMOVE, call(f"GET {PETS}/3", None)], None),
    "one read after two updates": (UPDATE, [RENAME, *updated({"name": "Sam"}, SAM)], None),
    "a failure before a success": (CREATE, [create({"error": "no"}, {}, 422), create(), *read(BOB)], None),
    "a route that nothing reads": (
        "POST /api/mail",
        [call("POST /api/mail", {"ok": True}, sent={"to": "Ann"})],
        "no-state-target",
    ),
    "only a failure": (CREATE, [create({"error": "no"}, status=422), *listed(REX, ADA)], "no-call"),
    "only a redirect": (CREATE, [create(NOTHING, status=302), *listed(REX, ADA, BOB)], "no-call"),
    "no answer": (CREATE, [create(NOTHING, status=0), *listed(REX, ADA, BOB)], "no-call"),
    "a body that is not JSON": (CREATE, [create(sent=Text("name=Bob")), *read(BOB)], "body-unusable"),
    "a body that is no object": (CREATE, [create(sent="Bob"), *read(BOB)], "body-unusable"),
    "no body": (CREATE, [create(sent=NOTHING), *read(BOB)], "body-unusable"),
    "a create that nothing shows": (CREATE, [create(UNRECORDED)], "no-observation"),
    "an update that nothing shows": (UPDATE, [call(UPDATE, sent={"name": "Max"}, status=204)], "no-observation"),
    "a field that changes unasked": (UPDATE, updated({"name": "Max"}, MAX | {"mood": "sad"}), "unexplained-change"),
    "creates that store different constants": (
        CREATE,
        created({"name": "Bob"}, BOB | {"mood": "sad"}) + created({"name": "Cal"}, CAL | {"mood": "glad"}),
        "unexplained-change",
    ),
    "a create that the list lacks": (CREATE, [create(), *listed(REX, ADA)], "contradicted"),
    "a create that reads otherwise": (CREATE, [create(), *read(BOB | {"name": "Rob"})], "contradicted"),
    "an update that did not last": (UPDATE, [RENAME, *read(REX)], "contradicted"),
    "a delete that did not last": (DELETE, [REMOVE, *read(REX)], "contradicted"),
    "confirmed once and contradicted once": (
        UPDATE,
        [RENAME, *read(MAX), call(UPDATE, SAM, sent={"name": "Sam"}), *read(MAX)],
        "contradicted",
    ),
    "another entity changes": (UPDATE, [RENAME, *read(MAX), *read(ADA | {"name": "Eve"})], "side-effect"),
    "another entity changes by a write of its own": (
        UPDATE,
        [RENAME, *read(MAX), call(f"POST {PETS}/5/x/y", status=302), *read(ADA | {"name": "Eve"})],
        None,
    ),
    "no read": (CREATE, [create()], "unconfirmed"),
    "a read of another entity": (UPDATE, [RENAME, *read(ADA)], "unconfirmed"),
    "a read that the plan learned from": (CREATE, [create(), *read(BOB | {"mood": "sad"})], "unconfirmed"),
    "an entity deleted before any read": (
        CREATE,
        [create(), call(f"DELETE {PETS}/6", status=204), *listed(REX, ADA)],
        "unconfirmed",
    ),
}


@pytest.mark.parametrize(("line", "calls", "reason"), CASES.values(), ids=CASES)
def test_why_a_write_is_withheld(tmp_path, line, calls, reason):
    twin = Twin(tmp_path, held(REX, ADA) + calls)
    assert twin.plan(line).reason == reason
    outcome = twin.outcome(line, NOTHING if line == DELETE else {"name": "Zoe"})
    assert outcome.category == "not-served" if reason else outcome.response.ok


def test_a_plan_names_the_reads_that_judged_it(tmp_path):
    calls = [*listed(REX, ADA), RENAME, *listed(MAX, ADA), call(UPDATE, SAM, sent={"name": "Sam"}), *listed(MAX, ADA)]
    plan = Twin(tmp_path, calls).plan(UPDATE)
    assert (plan.exemplar_ordinal, plan.checked_record_ordinals, plan.contradicted_by) == (1, (2,), 4)


@pytest.mark.parametrize(("known", "reason"), [({}, "incomplete-entities"), ({"mood": "sad"}, None)])
def test_an_answer_needs_fields_that_some_initial_entity_has(tmp_path, known, reason):
    bob, line = BOB | {"mood": "sad"}, f"PATCH {PETS}/6"
    rename = call(line, bob | {"name": "Rob"}, sent={"name": "Rob"})
    calls = [
        *listed(REX | known, ADA | known),
        create(bob),
        rename,
        *listed(REX | known, ADA | known, BOB | known | {"name": "Rob"}),
    ]
    assert Twin(tmp_path, calls).plan(line).reason == reason


@pytest.mark.parametrize(("at", "reason"), [("2026-01-05T09:00:03Z", "unknown-clock"), ("2025-03-01T10:00:00Z", None)])
def test_a_write_that_stamps_a_clock_needs_to_know_when_the_capture_ended(tmp_path, at, reason):
    rex, ada = (pet | {"at": "2025-03-01T10:00:00Z"} for pet in (REX, ADA))
    twin = Twin(tmp_path, held(rex, ada) + created({"name": "Bob"}, BOB | {"at": at}), last=LAST_CALL | {"time": -1})
    assert (twin.plan(CREATE).reason, twin.plan(CREATE).checked_record_ordinals) == (reason, (4,))
