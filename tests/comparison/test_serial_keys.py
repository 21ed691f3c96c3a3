"""What follows from serial keys, and from a server's own clock: each row agrees with its twin, and not with its near miss."""

import pytest

from tests.recordings import call
from tests.twins import FAULTY, TWIN, found_against, row


def places(s, *numbers):
    """Entities that have no names."""
    return call("GET /addresses", [{"id": s.n(number), "city": f"Town {number}"} for number in numbers])


def customer(**members):
    return call("GET /customers/me", {"name": "Ann", **members})


def coded(s, code):
    return call("GET /orders", [{"id": s.n(1), "code": code}, {"id": s.n(2), "code": str(s.n(2))}])


def in_parts(moment, **changed):
    names = ("year", "month", "day", "hour", "minute", "second", "microsecond")
    return {"kind": "datetime", **{name: getattr(moment, name) for name in names}, **changed}


def stamped(s, created, **changed):
    answer = {"id": s.n(1), "create_date": in_parts(s.moment(seconds=created), **changed)}
    return [call("GET /orders/last", answer, headers={"Date": s.mail()})]


ROWS = [
    row("a key that no answer shows moves with the others", "/addresses/0",
        lambda s: [customer(addresses=[s.fault(s.n(30), s.n(31))]), places(s, 10, 20)]),
    row("one between two that moved cannot stay", "/addresses/0",
        lambda s: [customer(addresses=[s.fault(s.n(15), 15)]), places(s, 10, 20)]),
    row("one before them may", "/addresses/0", lambda s: [customer(addresses=[s.fault(1, 2)]), places(s, 10, 20)]),
    row("a code that spells its key", "/0/code", lambda s: [coded(s, str(s.fault(s.n(1), s.n(2))))]),
    row("a code that is counted apart", "/code", lambda s: [customer(id=s.n(12), code=s.fault("12", "13"))]),
    row("one small code may equal its key by chance", "/code", lambda s: [customer(id=s.n(1), code=s.fault("1", str(s.n(1))))]),
    row("so may one among others", "/0/code",
        lambda s: [call("GET /orders", [{"id": s.n(12), "code": s.fault("12", str(s.n(12)))}, {"id": s.n(13), "code": "70"}])]),
    row("so may one that the client chose", "/code",
        lambda s: [call("POST /orders", {"id": s.n(12), "code": s.fault("12", str(s.n(12)))}, sent={"code": "12"})]),
    row("so may any other text", "/copies", lambda s: [customer(id=s.n(12), copies=s.fault("12", str(s.n(12))))]),
    row("a part of a clock that is null", "/create_date/second", lambda s: stamped(s, -60, second=s.fault(0, None))),
    row("a part of a clock that is a text", "/create_date/year", lambda s: stamped(s, -60, year=s.fault(2026, "2026"))),
    row("a stamp after its answer's date", "/create_date", lambda s: stamped(s, s.fault(-20, 40))),
]  # fmt: skip


@pytest.mark.parametrize(("dialogue", "pointer"), ROWS)
def test_a_twin_agrees_and_a_fault_does_not(diff, dialogue, pointer):
    assert not any(found_against(diff, TWIN, dialogue))
    assert pointer in found_against(diff, FAULTY, dialogue)[0]


@pytest.mark.parametrize("label", ["name", "city"])
@pytest.mark.parametrize("wrong", ["reference", "key"])
def test_where_a_reference_and_a_later_key_disagree_the_one_off_the_numbering_differs(diff, label, wrong):
    def dialogue(s):
        second = {"reference": s.n(11), "key": s.n(11), wrong: s.fault(s.n(11), 1)}
        keys = {"Graz": s.n(10), "Linz": second["key"], "Wels": s.n(12), "Wien": s.n(13)}
        listed = [{"id": key, label: town} for town, key in keys.items()]
        return [customer(addresses=[second["reference"]]), call("GET /addresses", listed)]

    assert found_against(diff, TWIN, dialogue) == [[], []]
    assert found_against(diff, FAULTY, dialogue) == {"reference": [["/addresses/0"], []], "key": [[], ["/1/id"]]}[wrong]
