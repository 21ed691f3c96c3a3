"""A store and its forks answer as plain dictionaries would, whatever they share."""

import pickle
import random

import pytest

from truetwin.environment.language.store import Row, Store

TAGS = ("a", "b", "c")


def book(serial, rng):
    return Row("books", serial, {"id": rng.choice([serial, str(serial)]), "tags": rng.choices(TAGS, k=2)})


def assert_holds(store, expected):
    rows = list(expected.values())
    assert store.rows("books") == list(store) == rows
    assert store.first("books") == next(iter(rows), None)
    assert store.highest_held("books", "id") == max(expected, default=None)
    for tag in TAGS:
        tagged = [row for row in rows if tag in row.fields["tags"]]
        assert store.holding("books", "tags", tag) == tagged
        assert store.highest_held("books", "id", (("tags", tag),)) == (tagged[-1].serial if tagged else None)
    for serial in range(1, max(expected, default=0) + 2):
        assert store.holding("books", "id", str(serial)) == ([expected[serial]] if serial in expected else [])
        assert store.current(Row("books", serial, {})) == expected.get(serial)


@pytest.mark.parametrize(
    ("size", "writes", "verbs"),
    [
        pytest.param(0, 40, ("create", "update", "delete"), id="from nothing"),
        pytest.param(20, 40, ("delete",), id="down to nothing"),
        pytest.param(200, 900, ("create", "create", "update", "delete"), id="past several merges"),
    ],
)
def test_every_fork_keeps_what_it_held(size, writes, verbs):
    rng = random.Random(size)
    expected = {serial: book(serial, rng) for serial in range(1, size + 1)}
    store, forks = Store(expected.values()), []
    for step in range(writes):
        verb = rng.choice(verbs) if expected else "create"
        serial = store.new_row("books").serial if verb == "create" else rng.choice(list(expected))
        if verb == "delete":
            store.remove(expected.pop(serial))
        else:
            expected[serial] = book(serial, rng)
            store.put(expected[serial])
        if step % (writes // 20) == 1:
            assert_holds(store, expected)
            forks.append((store.fork(), dict(expected)))
    for fork, held in forks:
        for version in (fork, pickle.loads(pickle.dumps(fork))):
            assert_holds(version, held)


def test_deleted_keys_belong_to_one_fork():
    store = Store()
    store.note_deleted("books", "first")
    fork = store.fork()
    for number in range(500):
        fork.note_deleted("books", str(number))
    assert list(store.deleted.merged()) == [("books", "first")]
    assert len(fork.deleted.merged()) == 501
    assert fork.deleted.get(("books", "first"))
