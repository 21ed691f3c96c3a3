"""What an episode starts from."""

import json

import pytest
from msgspec.structs import replace

from tests.episodes.desk import TITLES, desk_twin
from tests.learning.twin import rows
from truetwin import InputError
from truetwin.environment.data.seeds import seeded
from truetwin.messages.episodes import SeedDocument

SEED = {
    "base": "empty",
    "add": {"notes": [{"ticket_id": 40, "text": "Seen"}], "tickets": [{"id": 40, "title": "Door sticks"}]},
    "start": "2030-01-31T09:00:00Z",
}


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return desk_twin(tmp_path_factory.mktemp("desk"))


def test_left_out_fields_are_a_create_s_and_counts_follow(desk):
    episode = desk.episode(SEED)
    [ticket] = episode.request("GET", "/tickets").body
    assert (ticket["slug"], ticket["status"], ticket["notes"]) == ("door-sticks", "open", 1)
    assert ticket["updated_at"].startswith("2030-01-31T09:00:0")
    assert episode.request("POST", "/tickets", {"title": "Next"}).body["id"] == 41


def test_a_key_that_an_empty_base_lacks_is_surely_missing(desk):
    result = desk.episode(SEED).request("GET", "/tickets/1")
    assert (result.status, result.is_guess) == (404, False)


def test_a_reset_returns_to_the_seed(desk):
    episode = desk.episode(SEED)
    before = dict(episode.state)
    episode.request("PATCH", "/tickets/40", {"status": "closed"})
    assert episode.changes()
    episode.reset()
    assert (dict(episode.state), episode.calls, bool(episode.changes())) == (before, [], False)


def test_the_capture_s_data_is_edited(desk):
    seed = {"change": {"tickets": [{"id": 2, "status": "closed"}]}, "remove": {"notes": [1]}}
    episode, plain = desk.episode(seed), desk.episode()
    assert episode.request("GET", "/tickets/2").body["status"] == "closed"
    assert episode.state.find("tickets", 1)["notes"] == plain.state.find("tickets", 1)["notes"] - 1
    assert not episode.changes()


def test_nothing_of_the_replaced_data_shows_through(desk):
    def shown(episode):
        return json.dumps([episode.request("GET", path).body for path in ("/tickets", "/notes", "/summary")])

    assert TITLES[0] in json.dumps(desk.episode().request("GET", "/summary").body)
    assert not [title for title in TITLES if title in shown(desk.episode(SEED))]
    summary = desk.episode(SEED).request("GET", "/summary")
    assert (summary.body["product"], summary.is_guess) == ("Desk Server", True)


def test_equal_inputs_give_equal_episodes(desk):
    def made(**given):
        return desk.episode(SEED, **given).request("POST", "/tickets", {"title": "Next"}).body

    assert made(random_seed=1) == made(random_seed=1)
    assert made(random_seed=1)["uuid"] != made(random_seed=2)["uuid"]
    assert made(start="2032-03-04")["updated_at"].startswith("2032-03-04T00:00:0")


@rows(
    "seed, message",
    a_field=(
        {"add": {"tickets": [{"titel": "A"}]}},
        r"add.tickets\[0\]: tickets has no field 'titel'. Did you mean 'title'",
    ),
    a_type=({"add": {"ticket": [{}]}}, "no type 'ticket'. Did you mean 'tickets'"),
    a_dangling_reference=({"add": {"notes": [{"ticket_id": 77, "text": "A"}]}}, "ticket_id names tickets '77'"),
    a_removal_that_leaves_one=({"remove": {"tickets": "all"}}, "Change or remove it too"),
    a_missing_entity=({"change": {"tickets": [{"id": 77, "title": "A"}]}}, "tickets has no entity"),
    a_reference_without_its_key=(
        {"add": {"notes": [{"ticket_id": {"title": "A"}}]}},
        "takes the 'id' of one of tickets",
    ),
    a_key_that_is_an_object=({"add": {"tickets": [{"id": {"a": 1}, "title": "A"}]}}, "as a text or a number"),
    two_keys_as_one=({"remove": {"notes": [[1, 3]]}}, "is no key of notes"),
    no_key=({"change": {"tickets": [{"title": "A"}]}}, "by its 'id'"),
    a_taken_key=({"add": {"tickets": [{"id": 1, "title": "A"}]}}, "already has"),
    entities_at_the_top=({"tickets": [{"title": "A"}]}, "go under add"),
    a_newer_version=({"version": 2}, "newer truetwin"),
    a_start=({"start": "soon"}, "is no time"),
    a_base=({"base": "nothing"}, "base"),
)
def test_a_fault_is_refused_on_loading(desk, seed, message):
    with pytest.raises(InputError, match=message):
        desk.seed(seed)


@rows("title, is_refused", a_misspelling=("titel", True), another_member=("shelf", False))
def test_a_type_that_keeps_any_member_still_refuses_a_misspelling(library, title, is_refused):
    seed = {"add": {"books": [{title: "Salt"}]}}
    if is_refused:
        with pytest.raises(InputError, match="Did you mean 'title'"):
            library.seed(seed)
    else:
        assert library.episode(seed).request("GET", "/books/11").body[title] == "Salt"


@rows(
    "name, text",
    toml=("seed.toml", '\ufeffbase = "empty"\r\nstart = 2030-01-31T09:00:00Z\r\n[[add.tickets]]\r\ntitle = "Tür"\r\n'),
    json=("seed.json", '\ufeff{"base": "empty", "add": {"tickets": [{"title": "Tür"}]}}'),
)
def test_a_seed_is_read_from_a_file(desk, tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert [ticket["title"] for ticket in desk.episode(tmp_path / name).state["tickets"]] == ["Tür"]
    (tmp_path / name).write_bytes(text.encode()[:-4])
    with pytest.raises(InputError, match=f"{name}: is not valid"):
        desk.seed(tmp_path / name)


def test_a_count_that_a_new_entity_states_follows_all_the_same(desk):
    copy = desk.episode().state.find("tickets", 1) | {"id": 40}
    episode = desk.episode({"add": {"tickets": [copy]}})
    episode.request("POST", "/notes", {"ticket_id": 40, "text": "First"})
    assert (copy["notes"], episode.state.find("tickets", 40)["notes"]) == (2, 1)


@rows("stated, after", the_count_that_it_has=(2, 3), another_count=(9, 9))
def test_a_count_that_a_change_states_stays_only_if_it_differs(desk, stated, after):
    episode = desk.episode({"change": {"tickets": [{"id": 1, "notes": stated}]}})
    episode.request("POST", "/notes", {"ticket_id": 1, "text": "More"})
    assert episode.state.find("tickets", 1)["notes"] == after


@rows("ticket, kept", its_notes_change=(1, None), other_notes_change=(2, 9))
def test_a_recorded_count_that_breaks_the_rule_follows_it_once_the_seed_moves_it(desk, ticket, kept):
    model = desk.learned.model
    odd = next(row for row in model.rows if row.type == "tickets" and row.fields["id"] == 1)
    rows = tuple(replace(row, fields=row.fields | {"notes": 9}) if row is odd else row for row in model.rows)
    seed = SeedDocument(add={"notes": [{"ticket_id": ticket, "text": "More"}]})
    [row] = (row for row in seeded(replace(model, rows=rows), desk.shapes, seed).rows if row.serial == odd.serial)
    assert row.fields.get("notes") == kept
