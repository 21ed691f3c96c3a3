"""Twins whose entities have their id under the type's name, and whose clients send clocks."""

import pytest

import truetwin
from tests.recordings import START, call, write_har

NOW = int(START.timestamp()) * 1000


def agree(folder, live, other):
    summary = truetwin.diff(
        write_har(folder / "a.har", live), write_har(folder / "b.har", other), rules="extended"
    ).summary
    return summary.equal == summary.steps


@pytest.mark.parametrize(("linked", "expected"), [(41, True), (42, False)])
def test_a_link_may_hold_the_id_beside_it(tmp_path, linked, expected):
    def listing(key, linked):
        return [call("GET /pets/list", {"pets": [{"pet_id": str(key), "name": "Rex", "photos": f"store:/{linked}"}]})]

    assert agree(tmp_path, listing(11, 11), listing(41, linked)) is expected


@pytest.mark.parametrize(("stored", "expected"), [(700, True), (701, False)])
def test_two_clients_may_send_clocks_of_one_second(tmp_path, stored, expected):
    def create(sent, stored):
        return [call("POST /walks", {"start_time": NOW + stored}, sent={"start_time": NOW + sent})]

    assert agree(tmp_path, create(29, 29), create(700, stored)) is expected
