from typing import get_args

import pytest
from hypothesis import assume, given, strategies as st

from tests.recordings import call, differences
from truetwin.messages.events import RuleSet
from truetwin.values.pointers import pointer_of, replaced

pytestmark = pytest.mark.parametrize("rules", get_args(RuleSet))

words = st.text("abc", min_size=1, max_size=2)
scalars = st.none() | st.booleans() | st.integers(-2, 4) | st.floats(allow_nan=False, allow_infinity=False) | words


def values(names, leaves=scalars):
    return st.recursive(
        leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3), max_leaves=12
    )


any_values = values(st.sampled_from(["id", "pet_id", "ids", "name", "at", "1", "2"]) | st.text(), scalars | st.text())
dialogues = st.lists(st.builds(call, st.sampled_from(["GET /a", "GET /a/1", "POST /b?id=2"]), any_values), max_size=4)


def leaves_of(value, place=()):
    if not isinstance(value, (dict, list)):
        return [(place, value)]
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return [leaf for key, member in members for leaf in leaves_of(member, (*place, key))]


@given(calls=dialogues)
def test_a_recording_agrees_with_itself(diff, rules, calls):
    assert differences(diff(calls, calls, rules=rules)) == [[]] * len(calls)


@given(value=values(st.sampled_from(["name", "size", "a/b", "tags"])), data=st.data())
def test_a_changed_literal_is_reported_at_its_pointer(diff, rules, value, data):
    assume(leaves_of(value))
    place, old = data.draw(st.sampled_from(leaves_of(value)))
    assume(place)
    changed = replaced(value, place, f"{old}!")
    [found] = differences(diff([call("GET /a", value)], [call("GET /a", changed)], rules=rules))
    # An item whose natural key changed is no longer paired, which shows at its array.
    assert ("value", pointer_of(place)) in found or ("length", pointer_of(place[:-2])) in found


@given(
    ages=st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), min_size=1, max_size=5),
    ids=st.permutations(range(100, 105)),
    spell=st.sampled_from([int, "{:08}-0000-4000-8000-000000000000".format]),
)
def test_renaming_ids_changes_no_verdict(diff, rules, ages, ids, spell):
    def calls(keys, side):
        pets = [
            {"id": spell(keys[n]), "name": f"pet {n}", "age": age[side], "parent_id": spell(keys[0])}
            for n, age in enumerate(ages)
        ]
        return [call("GET /pets", pets), *(call(f"GET /pets/{pet['id']}", pet) for pet in pets)]

    plain = range(10, 15)
    assert differences(diff(calls(plain, 0), calls(ids, 1), rules=rules)) == differences(
        diff(calls(plain, 0), calls(plain, 1), rules=rules)
    )


@given(capture=dialogues, probe=dialogues, others=st.lists(dialogues, min_size=1, max_size=2))
def test_a_probe_does_not_depend_on_the_others(compare, rules, capture, probe, others):
    capture = [call("GET /a", []), *capture]
    [alone] = compare(capture, probe, rules=rules).probes
    among = compare(capture, *others, probe, rules=rules).probes[-1]
    assert (among.results, among.ids_mapped, among.normalised) == (alone.results, alone.ids_mapped, alone.normalised)
