"""What the arguments of named operations can say, in any dialect."""

import hashlib

import truetwin
from tests.conftest import ROOT
from tests.learning.twin import rows
from tests.recordings import call, write_har


def episode_of(folder, dialogue):
    calls = [
        call("POST /rpc", {"id": 1, "result": result}, sent={"id": 1, "method": method, "params": params})
        for method, params, result in dialogue
    ]
    episode = truetwin.learn(write_har(folder / "capture.har", calls)).episode()

    def ask(method, **params):
        ask.last = episode.request("POST", "/rpc", {"id": 1, "method": method, "params": params})
        return ask.last.body["result"]

    return ask


def digest(text):
    return hashlib.sha1(text.encode()).hexdigest()


ROOMS = [{"id": key, "name": name, "hash": digest(name)} for key, name in enumerate(["lobby", "attic", "cellar"], 1)]


def test_a_list_and_a_create_name_a_parent_that_the_entities_do_not_show(tmp_path):
    notes = [{"id": key, "text": text} for key, text in enumerate(["Wet paint", "Mind the gap", "No exit", "Shh"], 21)]
    ask = episode_of(
        tmp_path,
        [
            ("room.list", {}, ROOMS),
            ("note.list", {"room": 1}, notes[:2]),
            ("note.list", {"room": 2}, notes[2:3]),
            ("note.list", {"room": 3}, []),
            ("note.create", {"room": 3, "text": "Shh"}, notes[3]),
            ("note.list", {"room": 3}, notes[3:]),
        ],
    )
    ask("note.create", room=2, text="Low beam")
    assert [[note["text"] for note in ask("note.list", room=key)] for key in (2, 3)] == [["No exit", "Low beam"], []]


def test_a_list_of_keys_may_mix_two_kinds_and_keeps_its_order(tmp_path):
    ask = episode_of(
        tmp_path,
        [
            ("room.get", {}, {"rooms": ROOMS}),
            ("room.get", {"ids": [3, 1]}, {"rooms": [ROOMS[2], ROOMS[0]]}),
            ("room.remove", {"ids": [1]}, True),
            ("room.remove", {"ids": [digest("attic")]}, True),
            ("room.remove", {"ids": [404]}, True),
            ("room.get", {}, {"rooms": ROOMS[2:]}),
        ],
    )
    assert ask("room.get", ids=[digest("cellar"), 2])["rooms"] == [ROOMS[2], ROOMS[1]]
    ask("room.remove", ids=[2, digest("lobby")])
    assert ask("room.get")["rooms"] == ROOMS[2:]


def test_a_write_with_no_key_is_about_the_only_entity(tmp_path):
    session = {"session-id": digest("one"), "volume": 50, "peers": 50, "muted": False}
    dialogue = [("session.get", {}, session), ("session.set", {"muted": True}, True)]
    ask = episode_of(tmp_path, [*dialogue, ("session.get", {}, session | {"muted": True})])
    ask("session.set", peers=7)
    assert ask("session.get") == session | {"peers": 7}


@rows(
    ("sent", "held"),
    set=({"set": [3]}, [3]),
    add=({"add": [3]}, [1, 3]),
    connect_objects=({"connect": [{"id": 2}], "disconnect": [{"id": 1}]}, [2]),
    a_plain_list=([2, 3], [2, 3]),
)
def test_orders_change_a_list_of_references(sent, held, tmp_path):
    def tour(*keys):
        return {"id": 40, "title": "Ghost walk", "rooms": [ROOMS[key - 1] for key in keys]}

    ask = episode_of(
        tmp_path,
        [
            ("room.list", {}, ROOMS),
            ("tour.get", {"id": 40}, tour(1)),
            ("tour.update", {"id": 40, "rooms": {"add": [2]}}, tour(1, 2)),
            ("tour.update", {"id": 40, "rooms": {"remove": [1]}}, tour(2)),
        ],
    )
    assert ask("tour.update", id=40, rooms=sent) == tour(*held)


@rows(("email", "is_guess"), of_the_recorded_format=("zoe@example.org", False), of_another=("zoe at home", True))
def test_a_text_of_another_format_makes_success_a_guess(email, is_guess, tmp_path):
    guests = [{"id": key, "email": f"{name}@example.com"} for key, name in enumerate(["ada", "bo", "cy"], 1)]
    creates = [("guest.create", {"email": guest["email"]}, guest) for guest in guests[1:]]
    ask = episode_of(tmp_path, [("guest.list", {}, guests[:1]), *creates, ("guest.list", {}, guests)])
    assert ask("guest.create", email=email) == {"id": 2, "email": email}
    assert ask.last.is_guess == is_guess


def test_two_names_for_one_value_are_one_field(tmp_path):
    def listed(room):
        return {"id": room["id"], "name": room["name"], "room_hash": room["hash"]}

    ask = episode_of(tmp_path, [("room.list", {}, list(map(listed, ROOMS))), ("room.get", {"id": 1}, ROOMS[0])])
    assert ask("room.get", id=3) == ROOMS[2]


@rows(("shown", "served"), capped=(10, 10), not_capped=(12, 12))
def test_a_page_is_no_larger_than_the_application_ever_gave(shown, served, tmp_path):
    pegs = [{"id": key, "name": f"peg {key}"} for key in range(1, 13)]
    pages = [("peg.list", {"limit": 50}, pegs[:shown]), ("peg.list", {"limit": 5, "offset": 8}, pegs[8:])]
    assert episode_of(tmp_path, pages)("peg.list", limit=40) == pegs[:served]


def test_a_token_that_follows_from_an_argument_is_remembered(tmp_path):
    def card(key, number):
        return {"id": key, "fingerprint": digest(number)[:16], "brand": "Visa"}

    creates = [("card.create", {"digits": number}, card(key, number)) for key, number in ((2, "4111"), (3, "4222"))]
    ask = episode_of(tmp_path, [("card.list", {}, [card(1, "4111")]), *creates])
    assert ask("card.create", digits="4222")["fingerprint"] == digest("4222")[:16]
    assert ask("card.create", digits="4333")["fingerprint"] not in (digest("4111")[:16], digest("4222")[:16])


def test_a_time_that_is_spelled_as_seconds_with_a_fraction_is_a_clock_and_no_argument_is_kept_unshown():
    with truetwin.learn(ROOT / "benchmarks" / "corpus" / "moto" / "capture.har.gz").episode() as episode:
        url = next(iter(episode.state["queues"]))["QueueUrl"]
        episode.call(
            "amazon_sqs_set_queue_attributes", {"body": {"QueueUrl": url, "Attributes": {"DelaySeconds": "9"}}}
        )
        name = next(iter(episode.state["secrets"]))["Name"]
        episode.call("secretsmanager_update_secret", {"body": {"SecretId": name, "Description": "New"}})
        changed = {change.field for change in episode.changes().changed}
    assert changed - {"SecretVersionsToStages"} == {"Attributes.DelaySeconds", "Description"}
