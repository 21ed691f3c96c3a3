"""A difference is accepted only on evidence that the value was minted. Each row is a rule and its near miss."""

import base64
import json
import random
import string
from urllib.parse import quote

import pytest

from tests.recordings import Text, call
from tests.twins import FAULTY, LIVE, TWIN, found_against, row


def token(s, name, length=14, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(f"{s.shift} {name}").choices(alphabet, k=length))


def users(s):
    return call("GET /users", [{"id": s.n(1), "name": "Ann"}, {"id": s.n(2), "name": "Bob"}])


def order(s, **members):
    return call(f"GET /orders/{s.n(1)}", {"id": s.n(1), "name": "first", **members})


def answer(**members):
    return [call("GET /a", members)]


def form(line, sent, answer):
    entry = call(line, answer, sent=Text(sent), status=201)
    entry["request"]["postData"]["mimeType"] = "application/x-www-form-urlencoded"
    return entry


def folders(s, name, last):
    rows = [{"id": s.n(key), "name": f"f{key}", name: parent} for key, parent in ((1, None), (2, s.n(1)), (3, last))]
    return [call("GET /folders", rows)]


def relay(*parts):
    return base64.b64encode(json.dumps(parts).encode()).decode()


REFERENCES = [
    row("two roles of one type", "/sender_id", lambda s: [users(s),
        call("GET /transfers/9", {"id": 9, "sender_id": s.n(s.fault(1, 2)), "recipient_id": s.n(s.fault(2, 1))})]),
    row("the same, before the entities are shown", None, lambda s: [
        call("GET /transfers/9", {"id": 9, "sender_id": s.n(s.fault(1, 2)), "recipient_id": s.n(s.fault(2, 1))}), users(s)]),
    row("a role that was left as it was", "/owner", lambda s: [users(s), call("GET /a", {"owner": s.fault(s.n(2), 2)})]),
    row("a parent is of its holder's type", "/2/parent", lambda s: folders(s, "parent", s.n(s.fault(1, 2)))),
    row("any name whose values are keys", "/2/inside", lambda s: folders(s, "inside", s.n(s.fault(2, 1)))),
    row("one number that equals a key is no reference", "/shelf", lambda s: [users(s), call("GET /a", {"shelf": s.fault(2, s.n(2))})]),
    row("nor are counts that all do", "/0/quantity", lambda s: [users(s),
        call("GET /lines", [{"sku": sku, "quantity": s.fault(key, s.n(key))} for sku, key in (("a", 1), ("b", 2))])]),
    row("nor a place that equals its own entity's key", "/0/slot", lambda s: [
        call("GET /lines", [{"id": s.n(key), "name": str(key), "slot": s.fault(key, s.n(key))} for key in (1, 2)])]),
    row("a category's id is data", "/status_id", lambda s: [users(s), order(s, status_id=s.fault(1, s.n(1)))]),
    row("in an object too", "/status/id", lambda s: [users(s), order(s, status={"id": s.fault(1, s.n(1))})]),
    row("unless its entities are shown", "/status_id", lambda s: [
        call("GET /statuses", [{"id": s.n(1), "name": "new"}, {"id": s.n(2), "name": "paid"}]), order(s, status_id=s.n(s.fault(1, 2)))]),
    row("an id that names nothing shown is data", "/warehouse_id", lambda s: [order(s, warehouse_id=s.fault(7, 8))]),
    row("a code is data", "/currency_id", lambda s: [order(s, currency_id=s.fault("USD", "JPY"))]),
    row("a word is no key", "/id", lambda s: answer(id=s.fault("monthly", "quarter"))),
    row("an object that only refers", "/assignee/id", lambda s: [users(s), order(s, assignee={"id": s.n(s.fault(2, 1))})]),
    row("a type that stands beside the id", "/1/target_id", lambda s: [users(s), call("GET /teams", [{"id": s.pick(1, 9), "name": "Red"}]),
        call("GET /log", [{"target_type": "User", "target_id": s.n(1)}, {"target_type": "Team", "target_id": s.fault(s.pick(1, 9), s.n(1))}])]),
    row("ids in one string", "/user_ids", lambda s: [users(s), *answer(user_ids=f"{s.n(1)},{s.n(s.fault(2, 3))}")]),
    row("the parent that the path named", "/0/user_id", lambda s: [call(f"GET /users/{s.n(1)}/posts", [{"id": 5, "user_id": s.n(s.fault(1, 2))}])]),
    row("the one that the query named", "/0/user_id", lambda s: [users(s), call(f"GET /posts?user_id={s.n(1)}", [{"id": 5, "user_id": s.n(s.fault(1, 2))}])]),
    row("what a form sent", "/plan_id", lambda s: [form("POST /orders", f"plan_id={s.n(2)}", {"id": 1, "plan_id": s.n(s.fault(2, 1))})]),
    row("and embedded under a role", "/0/author/id", lambda s: [call(f"GET /users/{s.n(1)}/posts", [{"id": 5, "author": {"id": s.n(s.fault(1, 2)), "rank": 1}}])]),
    row("the two ends of something", "/from", lambda s: [users(s), *answer(**{"from": s.n(s.fault(1, 2)), "to": s.n(s.fault(2, 1))})]),
    row("a link's last segment", "/boss", lambda s: [users(s), *answer(boss=f"/staff/{s.n(s.fault(2, 1))}")]),
    row("unless it is a page", "/more", lambda s: [users(s), *answer(more=f"/news/page/{s.fault(2, s.n(2))}")]),
    row("a path with a suffix", "/id", lambda s: [call(f"GET /trees/{s.n(5)}.json", {"id": s.n(s.fault(5, 6)), "name": "Oak"})]),
    row("an action answers with its entity", "/id", lambda s: [call("POST /orders", {"id": s.n(1)}, status=201),
        call(f"POST /orders/{s.n(1)}/cancel", {"id": s.n(s.fault(1, 2))})]),
    row("a bare new id", "", lambda s: [call("POST /pets", s.n(1)), call(f"GET /pets/{s.n(1)}", {"id": s.n(1)}),
        call("POST /pets/count", s.fault(1, s.n(1)))]),
    row("a number that each write is given", "/jobId", lambda s: [call("POST /import", {"jobId": s.n(key)}, status=202) for key in (1, s.fault(2, 1))]),
    row("an id that is given out again", "/id", lambda s: [call("POST /pets", {"id": 1, "name": "a"}, status=201), call("DELETE /pets/1", status=204),
        call("POST /pets", {"id": s.pick(1, 2), "name": "b"}, status=201), call("GET /pets/last", {"id": s.pick(1, s.fault(2, 1)), "name": "b"})]),
]  # fmt: skip

SENTENCES = [
    *(row(text, "/message", lambda s, text=text: [order(s), call(f"GET /orders/{s.n(1)}/bill", {"message": text.format(s.fault(1, s.n(1)))})])
        for text in ("You owe ${}.00", "Total: {}", "Only {} left", "Ships in {} days", "Save {}%", "Version 2.{}", "You scored {}", "Refund ({} EUR)", "Orders: {}")),
    *(row(text, "/message", lambda s, text=text: [order(s), call(f"PUT /orders/{s.n(1)}", {"message": text.format(s.n(s.fault(1, 2)))}, status=409)])
        for text in ("Order {} is closed", "Couldn't find Order with 'id'={}", "Cannot PUT /orders/{}", "#{} is closed", "Locked: {}")),
    row("a slug that starts with its id", "/slug", lambda s: [order(s, slug=f"{s.n(s.fault(1, 2))}-first")]),
]  # fmt: skip

SHAPES = [
    row("a prefix with a random tail", "/latest_invoice", lambda s: answer(latest_invoice=s.fault("in_", "ch_") + token(s, "a"))),
    row("one stands for one", "/b", lambda s: answer(a="in_" + token(s, "a"), b="in_" + token(s, s.fault("b", "a")))),
    row("and always the same one", "/b", lambda s: answer(a="in_" + token(s, "a"), b="in_" + token(s, s.fault("a", "b")))),
    row("a tail inside a longer name", "/ARN", lambda s: answer(ARN=f"arn:x:secret:{s.fault('db', 'web')}-{token(s, 'a', 6)}")),
    row("a short code under a plain name is data", "/color", lambda s: answer(color=s.fault("a1f09c", "07be3d"))),
    row("so is a long one in capitals", "/vin", lambda s: answer(vin=s.fault("1HGCM82633A004352", "2T1BURHE0JC074532"))),
    row("a version that the whole server counts", "/resourceVersion", lambda s: [call("GET /p", {"resourceVersion": str(s.n(100))}),
        call("PUT /p", {"resourceVersion": str(s.n(s.fault(105, 100)))}, sent={"resourceVersion": str(s.n(100))})]),
    row("a short code that a path names", "/code", lambda s: [call("GET /orders", [{"code": s.pick("XAXGZ", "TEV3K"), "total": 1}]),
        call(f"GET /orders/{s.pick('XAXGZ', 'TEV3K')}", {"code": s.pick("XAXGZ", s.fault("TEV3K", "Q7HBM"))})]),
    row("not one that two instances share", "/1/code", lambda s: [call("GET /funds/", [{"code": "VTSAX"}]), call("GET /funds/VTSAX", {}),
        call("GET /all", [{"code": "VTSAX"}, {"code": s.fault("FXAIX", "SWPPX")}])]),
    row("a short token that a write issued", "/share", lambda s: [call("POST /notes", {"share": token(s, "a", s.fault(8, 9))}, sent={}, status=201)]),
    row("a sigil, and its escape in a path", "/room", lambda s: [call("POST /rooms", {"room_id": "!" + token(s, "a", 24)}),
        call(f"GET /rooms/{quote('!' + token(s, 'a', 24))}/state", {"room": s.fault("!", "$") + token(s, "a", 24)})]),
    row("a UUID and a word", "/owner_id", lambda s: answer(owner_id=s.fault(s.uuid("a"), "undefined"))),
    row("a token and a word of its length", "/ref", lambda s: answer(ref=s.fault(token(s, "a", 9), "undefined"))),
    row("a token with one slip", "/ref", lambda s: answer(ref=token(LIVE, "a", 24) + s.fault("a", "b"))),
    row("a hash follows from the content", "/sha256", lambda s: answer(sha256=s.fault(LIVE, s).key("a", 64))),
    row("so does a value that two instances share", "/1/avatar", lambda s: [call("GET /users",
        [{"name": "a", "avatar": LIVE.key("a", 32)}, {"name": "b", "avatar": s.fault(LIVE, s).key("b", 32)}])]),
    row("text in base64 is text", "/content", lambda s: answer(content=relay(s.fault("some long words", "more long words")))),
    row("an id in base64", "/nodeId", lambda s: [order(s, nodeId=relay("orders", s.n(s.fault(1, 2))))]),
    row("a token that the client chose comes back", "/version", lambda s: [
        call("POST /a", {"version": s.uuid(s.fault("a", "b"))}, sent={"ClientToken": s.uuid("a")})]),
    row("minted keys", f"/stages/{LIVE.uuid('a')}", lambda s: answer(stages={s.uuid("a"): s.fault("new", "old"), s.uuid("b"): "old"})),
    row("an entity tag changes with its entity", "/etag", lambda s: [call("GET /a", {"etag": f'W/"1f-{token(s, "a", 27)}"'}),
        call("PUT /a", {"etag": f'W/"{s.fault(s.pick("2a", "a"), "1f")}-{token(s, s.fault("b", "a"), 27)}"'})]),
    row("a long number under an id's name", "/guild_id", lambda s: answer(guild_id=str(s.fault(s.n(1) * 7919 + 10**18, 7)))),
    row("a cursor of another spelling moves on", "/next_cursor", lambda s: [call("GET /a", {"next_cursor": s.pick(s.key("a"), "o2")}),
        call(f"GET /a?cursor={s.pick(s.key('a'), 'o2')}", {"next_cursor": s.pick(s.key("b"), s.fault("o4", "o2"))})]),
]  # fmt: skip


def patched(before, after, name="updated_at", **same):
    return [
        call("GET /a/1", {"id": 1, name: before, **same}),
        call("PATCH /a/1", {"id": 1, name: after, **same}, sent={}),
    ]


def parts(moment):
    return {name: getattr(moment, name) for name in ("year", "month", "day", "hour", "minute", "second")}


CLOCKS = [
    row("it moves when the live one does", "/updated_at", lambda s: patched(s.iso(seconds=-9), s.iso(seconds=s.fault(1, -9)))),
    row("a second after its creation too", "/updated_at", lambda s: patched(s.iso(), s.iso(seconds=s.fault(1, 0)))),
    row("in the same direction", "/updated_at", lambda s: patched(s.iso(seconds=-9), s.iso(seconds=s.fault(1, -20)))),
    row("and only then", "/created_at", lambda s: patched(s.iso(seconds=-9), s.iso(seconds=s.fault(-9, 1)), "created_at")),
    row("a stamp of this call is fresh", "/created_at", lambda s: [*answer(), call("POST /a", {"created_at": s.iso(".5", seconds=s.fault(1, -600))})]),
    row("an expiry lies ahead", "/expires_at", lambda s: answer(expires_at=s.iso(seconds=s.fault(20, -20)))),
    row("and as far", "/expires_at", lambda s: answer(expires_at=s.iso(seconds=s.fault(300, 3600)))),
    row("a past clock does not lie ahead", "/created_at", lambda s: answer(created_at=s.iso(seconds=s.fault(-s.n(30), 600)))),
    row("a time that a person chose is data", "/starts", lambda s: answer(starts=LIVE.iso(hours=s.fault(-5, -6)))),
    row("an old stamp is data", "/created_at", lambda s: answer(created_at=s.fault("2019-05-01T10:11:12Z", "2019-05-02T10:11:12Z"))),
    row("an amount is no epoch", "/balance_cents", lambda s: answer(balance_cents=s.fault(LIVE, s).epoch())),
    row("an epoch as text with a fraction", "/Created", lambda s: answer(Created=f"{s.epoch(days=s.fault(0, 2))}.{s.n(25)}")),
    row("an object of parts", "/at", lambda s: answer(at=parts(s.moment(days=s.fault(0, 2))))),
    row("whose zone is data", "/at/zone", lambda s: answer(at=parts(s.moment()) | {"zone": s.fault("UTC", "CET")})),
    row("a list of parts", "/at", lambda s: answer(at=list(parts(s.moment(days=s.fault(0, 2))).values()))),
    row("seconds and nanoseconds", "/at", lambda s: answer(at={"_seconds": s.epoch(days=s.fault(0, 2)), "_nanoseconds": s.n(5)})),
    *(row(spelling, "/at", lambda s, spelling=spelling: answer(at=s.moment(days=s.fault(0, 2), seconds=1).strftime(spelling)))
        for spelling in ("%Y-%m-%d %H:%M:%S UTC", "%Y/%m/%d %H:%M:%S +0000", "%Y-%m-%d %H:%M:%S+00", "%Y%m%dT%H%M%SZ", "%Y-%m-%dT%H:%M",
            "%d.%m.%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p", "%a %b %d %H:%M:%S %Y")),
    row("local time, by the zone that a write shows", "/expires", lambda s: [call("POST /a",
        {"created": s.iso(hours=-5)[:-1], "expires": s.iso(hours=-5, seconds=s.fault(30, -30))[:-1]})]),
    row("local time ahead of UTC, with no write", "/created", lambda s: answer(created=s.iso(hours=s.fault(9, 30), seconds=-s.n(1) * 99)[:-1])),
]  # fmt: skip


def stats(s, *between, **last):
    return [
        call("GET /stats", {"load": s.pick(0.5, 0.7), "users": 2}),
        *between,
        call("GET /stats", {"load": s.pick(0.6, 0.9), "users": 2} | last),
    ]


NOISE = [
    row("it changes between two equal reads", "/users", lambda s: stats(s, users=s.fault(2, 3))),
    row("with another read between", "/users", lambda s: stats(s, call("GET /b", {}), users=s.fault(2, 3))),
    row("not with a write between", "/n", lambda s: [*answer(n=1), call("POST /b", {}), *answer(n=s.fault(5, 6))]),
    row("nor a count of the reads between", "/unread", lambda s: [*answer(unread=2), call("GET /mail/1", {}), *answer(unread=s.fault(1, 2))]),
    row("an age follows the clock", "/size", lambda s: answer(ts=s.epoch(seconds=-s.n(7)) * 1000, age=s.n(7) * 1000, size=s.fault(7000, s.n(7) * 1000))),
    row("a time that is left follows its own expiry", "/expires_in", lambda s: answer(expires_at=s.iso(seconds=s.n(3600)), expires_in=s.fault(s.n(3600), 60))),
    row("an uptime runs", "/cores", lambda s: [*answer(uptime=s.n(100)), call("POST /b", {}), *answer(uptime=s.n(102), cores=s.fault(1, 2))]),
    row("small numbers beside a fresh clock are no ages", "/2/age", lambda s: [call("GET /people",
        [{"name": str(age), "created": s.iso(), "age": s.fault(age, age + 1), "stock": age} for age in (30, 31, 40)])]),
    row("nor are numbers that all lie near one age", "/1/year", lambda s: [call("GET /books",
        [{"name": str(year), "created": s.iso(seconds=-2), "year": s.fault(year, year + 1)} for year in (1815, 1871, 1922)])]),
    row("ages that lie apart follow the clock, under any name", "/0/size", lambda s: [call("GET /jobs",
        [{"name": str(n), "created": s.iso(seconds=-s.n(n)), "lag": s.n(n) * 1000, "size": s.fault(1, 2)} for n in (5, 9, 14)])]),
    row("a duration that does not is data", "/duration", lambda s: answer(created=s.iso(seconds=-9), duration=s.fault(200, 201))),
    row("a span between two clocks", "/run_time", lambda s: answer(
        started=s.iso(seconds=-50), ended=s.iso(".25", seconds=s.n(1) - 50), run_time=s.fault(s.n(1), 9) + 0.25)),
    row("an age in words", "/changed", lambda s: answer(changed=s.pick("now", s.fault("2 seconds ago", "3 years ago")))),
]  # fmt: skip

ROWS = [*REFERENCES, *SENTENCES, *SHAPES, *CLOCKS, *NOISE]


@pytest.mark.parametrize(("dialogue", "pointer"), ROWS)
def test_a_twin_agrees(diff, dialogue, pointer):
    assert found_against(diff, TWIN, dialogue) == [[]] * len(dialogue(TWIN))


@pytest.mark.parametrize(("dialogue", "pointer"), ROWS)
def test_its_near_miss_differs(diff, dialogue, pointer):
    """With no pointer, the fault is in the first step."""
    found = found_against(diff, FAULTY, dialogue)
    assert found[0] if pointer is None else pointer in found[-1]


@pytest.mark.parametrize(("named", "agrees"), [(7, True), (3, False), (8, False)])
@pytest.mark.parametrize("has_body", [True, False])
def test_a_location_names_the_new_entity(diff, named, agrees, has_body):
    def calls(key, named):
        created = call(
            "POST /orders", {"id": key} if has_body else {}, status=201, headers={"Location": f"/orders/{named}"}
        )
        return [created, call(f"GET /orders/{key}", {"id": key})]

    report = diff(calls(3, 3), calls(7, named), rules="extended", compare_headers=["Location"])
    assert (report.summary.agreement == 1) == agrees


def test_noise_is_counted_as_such(diff):
    assert diff(LIVE.record(stats), TWIN.record(stats), rules="extended").summary.accepted == {"noise": 2}


def test_the_judged_recording_cannot_make_a_value_noise(diff):
    assert diff(answer(n=1) * 2, answer(n=1) + answer(n=9), rules="extended").summary.equal == 1
