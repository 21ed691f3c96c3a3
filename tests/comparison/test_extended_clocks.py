"""Clocks, cursors and versions under the extended rules. Each row is a rule and its near miss."""

import pytest

from tests.recordings import call
from tests.twins import FAULTY, LIVE, TWIN, found_against, row

DUE = "2026-01-05T08:00:00Z"
"""Near both recordings, so that only its having been sent can pin it."""


def answer(**members):
    return [call("GET /a", members)]


def task(sent, **members):
    return call("POST /tasks", {"id": 1, **members}, sent=sent, status=201)


def revision(s, number):
    return f"{number}-{s.key(number, 32)}"


CLOCKS = [
    row("any name, near its recording", "/seen", lambda s: answer(seen=s.iso(days=s.fault(0, -400)))),
    row("a far clock is data", "/born", lambda s: answer(born=s.fault("1990-05-01T00:00:00Z", "1990-05-01T03:00:00Z"))),
    row("a future clock is data", "/starts", lambda s: answer(starts=s.fault("2027-05-01T00:00:00Z", "2027-05-02T00:00:00Z"))),
    row("epoch seconds", "/created", lambda s: answer(created=s.epoch() * s.fault(1, 1000))),
    row("epoch milliseconds under any name", "/ts", lambda s: answer(ts=s.epoch(days=s.fault(0, 9)) * 1000)),
    row("a large number is no clock", "/bytes", lambda s: answer(bytes=s.fault(1_500_000_000, 1_500_000_001))),
    row("an expiry", "/expires", lambda s: answer(expires=s.iso(days=s.fault(30, 31)))),
    row("an expiry in epoch seconds", "/period_end", lambda s: answer(period_end=s.epoch(days=s.fault(30, 31)))),
    row("an old creation", "/created_at", lambda s: answer(created_at=s.iso(days=s.fault(-30 - s.shift, 30)))),
    row("an HTTP date", "/sent", lambda s: answer(sent=s.mail(days=s.fault(0, -9)))),
    row("an RFC 2822 date", "/sent", lambda s: answer(sent=s.fault(s.mail(gmt=False), s.iso()))),
    row("a space and no T", "/created", lambda s: answer(created=s.iso(".123").replace("T", s.fault(" ", "T")))),
    row("a zone", "/at", lambda s: answer(at=s.iso().replace("Z", s.fault("+00:00", "")))),
    row("inside a string", "/note", lambda s: answer(note=f"Locked at {s.iso(days=s.fault(0, -9))} by Ann")),
    row("the rest of that string", "/note", lambda s: answer(note=f"Locked at {s.mail()} by {s.fault('Ann', 'Bob')}")),
    row("trimmed zeros", "/at", lambda s: answer(at=s.iso(s.pick(".123456", s.fault(".12345", ".123450000"))))),
    row("trimmed zeros inside a string", "/note", lambda s: answer(note=f"at {s.iso(s.pick('.123456', s.fault('.12345', '')))}")),
    row("a lost fraction", "/at", lambda s: answer(at=s.iso(s.fault(".123456", "")))),
    row("a field that pads is not trimmed", "/at", lambda s: [*answer(at=s.iso(".120")), *answer(at=s.iso(s.fault(".123", ".12")))]),
    row("a sent clock comes back", "/due", lambda s: [task({"due": DUE}, due=s.fault(DUE, s.iso()))]),
    row("in later answers too", "/0/due", lambda s: [task({"due": DUE}), call("GET /tasks", [{"id": 1, "due": s.fault(DUE, s.iso())}])]),
    row("under another spelling of its name", "/dueAt", lambda s: [task({"due_at": DUE}, dueAt=s.fault(DUE, s.iso()))]),
    row("under another name", "/deadline", lambda s: [task({"due": DUE}, deadline=s.fault(DUE, s.iso()))]),
    row("as an epoch", "/due", lambda s: [task({"due": DUE}, due=s.fault(LIVE.epoch(hours=-1), s.epoch()))]),
    row("inside a sentence", "/note", lambda s: [task({"due": DUE}, note=f"Due {s.fault(DUE, s.iso())}")]),
    row("from a date alone", "/due", lambda s: [task({"due": "2026-01-05"}, due=s.fault("2026-01-05T00:00:00Z", "2026-01-05T05:00:00Z"))]),
    row("each client's own clock", "/due", lambda s: [task({"due": s.iso(days=2)}, due=s.iso(days=2, hours=s.fault(0, 1)))]),
    row("and not the other client's", "/due", lambda s: [task({"due": s.iso(days=2)}, due=s.fault(s, LIVE).iso(days=2))]),
    row("a clock sent as now does not pin the server's", "/start", lambda s: [
        task({"start": s.iso()}, start=s.iso(seconds=s.fault(0, 5)), stamped=s.iso(seconds=s.pick(0, 1)))]),
]  # fmt: skip

CARRIED = [
    row("a cursor that was sent back", "/more", lambda s: [call("GET /a", {"next_cursor": s.key("c")}),
        call(f"GET /a?cursor={s.key('c')}", {"next_cursor": s.key("d"), "more": s.fault(True, False)})]),
    row("a token that was not", "/label", lambda s: answer(label=s.fault("plain-text-1", "plain-text-2"))),
    row("a cursor in a link", "/next", lambda s: [call("GET /a", {"next": f"{s.origin}/a?cursor={s.key('c')}%3D&size=2"}),
        call(f"GET /a?cursor={s.key('c')}%3D&size=2", {"next": f"{s.origin}/a?cursor={s.key('d')}%3D&size={s.fault(2, 3)}"})]),
    row("a cursor that is an id", "/next_cursor", lambda s: [call("GET /a", {"data": [{"id": s.key(it), "n": it} for it in "ab"], "next_cursor": s.key("b")}),
        call(f"GET /a?cursor={s.key('b')}", {"data": [{"id": s.key("c"), "n": "c"}], "next_cursor": s.key(s.fault("c", "a"))})]),
    row("a revision", "/rev", lambda s: [call("PUT /db/a", {"id": "a", "rev": revision(s, 1)}, status=201),
        call("PUT /db/a", {"id": "a", "rev": revision(s, s.fault(2, 1))}, sent={"_rev": revision(s, 1)}, status=201)]),
    row("a revision is the same when read", "/_rev", lambda s: [call("PUT /db/a", {"id": "a", "rev": revision(s, 1)}, status=201),
        call(f"PUT /db/a?rev={revision(s, 1)}", {"id": "a", "rev": revision(s, 2)}, status=201),
        call("GET /db/a", {"_id": "a", "_rev": revision(s, s.fault(2, 1))})]),
    row("a version that both sides spell alike", "/version", lambda s: [call("GET /a", {"version": "1.2.0"}),
        call("PUT /a", {"version": s.fault("1.3.0", "1.4.0")}, sent={"version": "1.2.0"})]),
    row("a version that the client chose", "/version", lambda s: [task({"version": "v2"}, version=s.fault("v2", "v1"))]),
]  # fmt: skip

ROWS = [*CLOCKS, *CARRIED]


@pytest.mark.parametrize(("dialogue", "pointer"), ROWS)
def test_a_twin_agrees(diff, dialogue, pointer):
    assert found_against(diff, TWIN, dialogue) == [[]] * len(dialogue(TWIN))


@pytest.mark.parametrize(("dialogue", "pointer"), ROWS)
def test_its_near_miss_differs(diff, dialogue, pointer):
    assert pointer in found_against(diff, FAULTY, dialogue)[-1]
