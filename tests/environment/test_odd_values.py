"""Names and values that few applications have, and that learning must take in its stride."""

import truetwin
from tests.environment.writing import ADA, BOB, CAL, PETS, REX, Twin, created, held, listed, read
from tests.recordings import call

OWNERS = "/api/owners"
ANN, BEN = {"id": 1, "name": "Ann"}, {"id": 2, "name": "Ben"}
KIT = {"id": 6, "name": "Kit", "owner": 2}


def test_a_flag_whose_name_has_no_latin_letter(tmp_path):
    flag = {"完了": True}
    pets = [{"id": key, "name": f"Pet {key}", "owner": owner} | flag for key, owner in ((3, 1), (4, 1), (5, 2))]
    owners = held(ANN | {"pet_count": 2}, BEN | {"pet_count": 1}, path=OWNERS)
    twin = Twin(tmp_path, [*owners, *held(*pets), *created({"name": "Kit", "owner": 2}, KIT | flag)])
    twin(f"POST {PETS}", {"name": "Max", "owner": 2})
    assert twin(f"GET {OWNERS}/2")["pet_count"] == 2


def test_an_empty_string_beside_one_that_loses_its_sign(tmp_path):
    calls = held(REX | {"colour": "ffffff"}, ADA | {"colour": "000000"})
    calls += created({"name": "Bob", "colour": ""}, BOB | {"colour": ""})
    calls += created({"name": "Cal", "colour": "#ff0000"}, CAL | {"colour": "ff0000"})
    assert Twin(tmp_path, calls)(f"POST {PETS}", {"name": "Zoe", "colour": "#00ff00"})["colour"] == "00ff00"


def test_a_member_with_no_name_is_no_id(tmp_path):
    twin = Twin(tmp_path, [call(f"GET {PETS}/{key}", {"": key, "age": 2}) for key in (3, 5)])
    assert twin.outcome(f"GET {PETS}/5").response.body.value == {"": 5, "age": 2}


def test_a_member_with_no_name_is_no_copy_of_the_parent(tmp_path):
    renamed = ANN | {"name": "Di"}
    calls = held(ANN, BEN, path=OWNERS) + listed(REX | {"": {"a": 1}}, ADA, path=f"{OWNERS}/1/pets")
    calls += [call(f"PATCH {OWNERS}/1", renamed, sent={"name": "Di"}), *read(renamed, OWNERS)]
    assert Twin(tmp_path, calls)(f"PATCH {OWNERS}/1", {"name": "Eve"})["name"] == "Eve"


def test_a_list_of_ids_that_is_null_on_an_empty_page(tmp_path):
    whole = call(f"GET {PETS}", {"ids": [3, 5], "result": [REX, ADA]})
    twin = Twin(tmp_path, [whole, call(f"GET {PETS}?mood=odd", {"ids": None, "result": []})])
    assert twin.outcome(f"GET {PETS}?mood=odd").response.body.value == {"ids": None, "result": []}


def test_a_clock_whose_instant_lies_past_the_last_year(tmp_path):
    never = {"expires_at": "9999-12-31T23:59:59-08:00"}
    calls = held(REX | never | {"tag": "rex-9999"}, ADA | never | {"tag": "ada-9999"})
    calls += created({"name": "Bob"} | never, BOB | never | {"tag": "bob-9999"})
    calls += created({"name": "Cal"} | never, CAL | never | {"tag": "cal-9999"})
    assert Twin(tmp_path, calls)(f"POST {PETS}", {"name": "Zoe"} | never)["tag"] == "zoe-9999"


def test_an_envelope_whose_name_is_a_lone_surrogate_is_logged(compare, tmp_path):
    calls = [call(f"GET {PETS}", {"\ud800": [REX, ADA]})]
    report = compare(calls, calls, log=tmp_path / "run.jsonl")
    assert report.summary.agreement == 1 and truetwin.replay(tmp_path / "run.jsonl") == report
