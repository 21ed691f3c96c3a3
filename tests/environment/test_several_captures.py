"""Several captures are separate timelines from one initial state."""

import json

import pytest

import truetwin
from tests.environment.reading import table
from tests.environment.writing import ADA, BOB, PETS, REX, created, deleted, held, listed, read, updated
from tests.recordings import call, write_har
from truetwin.api.building import build
from truetwin.api.gating import judge
from truetwin.api.learning import Capture
from truetwin.environment.coverage import coverage_of
from truetwin.errors import InputError

MAX = REX | {"name": "Max"}
FIRST = [*held(REX, ADA), *created({"name": "Bob"}, BOB), *deleted(REX), *listed(ADA, BOB)]
SECOND = [
    *read(ADA),
    call("GET /api/toys", [{"id": 1, "name": "Ball"}]),
    *updated({"name": "Max"}, MAX),
    *created({"name": "Eve"}, BOB | {"name": "Eve"}),
    *listed(MAX, ADA, BOB | {"name": "Eve"}),
]


def files(folder, *captures):
    return [write_har(folder / f"{number}.har", calls) for number, calls in enumerate(captures)]


def served(capture):
    return sorted(write.effect for write in coverage_of(capture.model).writes.served)


def test_each_capture_starts_from_the_initial_state(tmp_path):
    first, second = files(tmp_path, FIRST, SECOND)
    capture = Capture(first, also=[second])
    assert served(capture) == ["create", "delete", "update"]
    assert [it.fields["name"] for it in capture.model.entities] == ["Rex", "Ada", "Ball"]
    summary = truetwin.compare(first, [first, second], also=second).summary
    assert summary.equal == summary.steps


def test_the_same_calls_in_one_capture_are_one_timeline(tmp_path):
    assert served(Capture(*files(tmp_path, FIRST + SECOND))) != ["create", "delete", "update"]


def test_another_capture_does_not_confirm_a_write(tmp_path):
    first, second = files(
        tmp_path, [*held(REX, ADA), deleted(REX)[0]], [*held(REX, ADA), *updated({"name": "Max"}, MAX)]
    )
    assert served(Capture(first, also=[second])) == ["update"]


def test_the_port_may_differ(tmp_path):
    first, second = files(tmp_path, FIRST, SECOND)
    second.write_text(second.read_text().replace("shop.test", "shop.test:81"))
    assert "update" in served(Capture(first, also=[second]))


@pytest.mark.parametrize(
    ("opening", "place"),
    **table(
        a_value=(listed(MAX, ADA), "/0/name"),
        a_list=(listed(REX), "its answer"),
        another_route=(read(ADA | {"name": "Eve"}), "/name"),
        a_status=([call(f"GET {PETS}/3", {}, status=404)], "its status"),
    ),
)
def test_other_initial_data_is_refused(tmp_path, opening, place):
    first, second = files(tmp_path, listed(REX, ADA) + read(REX), opening)
    with pytest.raises(InputError, match=rf"1\.har: .*0\.har: its record 0 \(GET /api/pets.* differs in {place} from"):
        Capture(first, also=[second])


def test_noise_is_no_contradiction(tmp_path):
    one, two, three = (call(f"GET {PETS}", {"took": took, "pets": [REX]}) for took in (1, 2, 3))
    first, second = files(tmp_path, [one, two], [three])
    assert len(Capture(first, also=[second]).model.entities) == 1


def test_a_read_with_an_effect_may_open_both(tmp_path):
    unread, opened = ({**REX, "read": flag} for flag in (False, True))
    opening = [*listed(unread, ADA | {"read": False}), *read(opened), *listed(opened, ADA | {"read": False})]
    first, second = files(tmp_path, opening, opening)
    alone, both = Capture(first).model, Capture(first, also=[second]).model
    assert (both.types, both.entities) == (alone.types, alone.entities)


def test_a_bundle_serves_all_the_captures(tmp_path):
    first, second = files(tmp_path, FIRST, SECOND)
    result = build(first, tmp_path / "bundle", also=[second], name="shop")
    assert result.coverage == coverage_of(Capture(first, also=[second]).model)
    command = json.loads((tmp_path / "bundle/envs/shop/Dockerfile").read_text().rpartition("CMD ")[2])
    assert command[2:5] == ["capture.har", "--also", "capture-2.har"]


def test_a_verdict_is_bound_to_every_capture(tmp_path):
    first, *others = files(tmp_path, listed(REX), read(REX), read(REX) * 2)
    assert len({judge(first, also=also).digests.capture for also in ([], *others)}) == 3
