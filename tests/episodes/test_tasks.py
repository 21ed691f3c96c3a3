"""Grading. A false pass is the worst fault, so each way to pass has its near misses."""

import json
import pickle

import pytest

import truetwin
from tests.episodes.desk import desk_twin

SALT = {"exists": "books", "where": {"title": "Salt"}}
YEAR = {"changed": "books", "where": {"year": 2019}, "to": {"year": 2020}}
LOAN = {"gone": "loans", "where": {"bookId": 5}}
BY_INES = [
    {"exists": "authors", "where": {"name": "Ines"}},
    {"exists": "books", "where": {"title": "Salt", "author": {"name": "Ines"}}},
]
MOVED = {"changed": "members", "where": {"id": 1}, "to": {"address": {"city": "Westfen"}}}
ADD_SALT = "POST", "/books", {"title": "Salt"}
ADD_INES = "POST", "/authors", {"name": "Ines"}
SET_YEAR = "PATCH", "/books/3", {"year": 2020}
END_LOAN = "DELETE", "/loans/2"


def graded(twin, expect, requests, **options):
    task = truetwin.Task(twin, prompt="Do it.", expect=expect, **options)
    episode = task.episode()
    for request in requests:
        episode.request(*request)
    return task.grade(episode)


GRADES = {
    "made": (SALT, [ADD_SALT], []),
    "not made": (SALT, [], [1]),
    "made twice": (SALT, [ADD_SALT, ADD_SALT], [1]),
    "twice as asked": (SALT | {"count": 2}, [ADD_SALT, ADD_SALT], []),
    "another renamed instead": (SALT, [("PATCH", "/books/1", {"title": "Salt"})], [None]),
    "made beside another": (SALT, [ADD_SALT, ("POST", "/books", {"title": "Pepper"})], [None]),
    "made, and a slip undone": (SALT, [ADD_SALT, ADD_INES, ("DELETE", "/authors/8")], []),
    "changed": (YEAR, [SET_YEAR], []),
    "changed to a text": (YEAR, [("PATCH", "/books/3", {"year": "2020"})], [1]),
    "changed with another field": (YEAR, [("PATCH", "/books/3", {"year": 2020, "pages": 1})], [None]),
    "changed on another too": (YEAR, [SET_YEAR, ("PATCH", "/books/4", {"year": 2020})], [None]),
    "one is not true": (YEAR | {"to": {"available": False}}, [("PATCH", "/books/3", {"available": 0})], [1]),
    "only some of those meant": (YEAR | {"where": {"authorId": 3}}, [SET_YEAR], [1]),
    "a nested field": (MOVED, [("PATCH", "/members/1", {"address": {"city": "Westfen"}})], []),
    "cleared": (YEAR | {"to": {"year": None}}, [("PATCH", "/books/3", {"year": None})], []),
    "deleted": (LOAN, [END_LOAN], []),
    "edited so as not to match": (LOAN, [("PATCH", "/loans/2", {"bookId": 6})], [1, None]),
    "deleted with another": (LOAN, [END_LOAN, ("DELETE", "/loans/3")], [None]),
    "deleted and made again": (LOAN, [END_LOAN, ("POST", "/loans", {"bookId": 5})], [1, None]),
    "replaced under its key": (
        {"changed": "loans", "where": {"id": 8}, "to": {"returned": False}},
        [("DELETE", "/loans/8"), ("POST", "/loans", {"id": 8, "returned": False})],
        [1, None, None],
    ),
    "refers to a new entity": (BY_INES, [ADD_INES, ("POST", "/books", {"title": "Salt", "authorId": 8})], []),
    "refers to another": (BY_INES, [ADD_INES, ("POST", "/books", {"title": "Salt", "authorId": 1})], [2, None]),
    "refers to none": (BY_INES, [ADD_INES, ADD_SALT], [2, None]),
    "a function": (lambda episode: len(episode.state["books"]) == 11, [ADD_SALT], []),
    "a function's message": (lambda episode: "too few", [], [1]),
    "a function beside a table": ([lambda episode: True, SALT], [ADD_SALT, SET_YEAR], [None]),
}


@pytest.mark.parametrize(("expect", "requests", "failed"), GRADES.values(), ids=GRADES)
def test_grades(library, expect, requests, failed):
    grade = graded(library, expect, requests)
    assert [failure.expectation for failure in grade.failures] == failed
    assert (bool(grade), grade.passed, grade.reward) == (not failed,) * 3


@pytest.mark.parametrize(
    ("may_change", "passed"),
    [("*", True), (["books"], True), (["books.year"], True), (["books.pages", "loans"], False)],
)
def test_what_else_may_change(library, may_change, passed):
    assert graded(library, LOAN, [END_LOAN, SET_YEAR], may_change=may_change).passed == passed


def test_stamps_and_counts_follow_but_a_first_stamp_must_be_allowed(tmp_path):
    twin, closed = desk_twin(tmp_path), {"changed": "tickets", "where": {"id": 1}, "to": {"status": "closed"}}
    requests = [("PATCH", "/tickets/1", {"status": "closed"}), ("POST", "/notes", {"ticket_id": 1, "text": "Done"})]
    expect = [closed, {"exists": "notes", "where": {"text": "Done"}}]
    [failure] = graded(twin, expect, requests).failures
    assert failure.message.startswith("tickets 1: closed_at changed from null")
    assert graded(twin, expect, requests, may_change="tickets.closed_at")


def test_a_grade_says_what_failed_and_what_it_rests_on(library):
    grade = graded(library, YEAR, [("GET", "/books?genreId=2"), ("GET", "/publishers"), END_LOAN])
    assert str(grade.failures[0]) == "expectation 1: books 3: year is 2019 and not 2020"
    assert str(grade.failures[1]).startswith("not expected: loans 2 was deleted")
    assert (grade.guesses[0][:18], grade.refusals[0][:24]) == ("call 1 (get_books)", "call 2 (GET /publishers)")
    assert (grade.is_sure, graded(library, LOAN, [END_LOAN]).is_sure) == (False, True)


def test_a_function_must_give_a_verdict_and_cannot_disturb_the_episode(library):
    with pytest.raises(truetwin.InputError, match="returned NoneType"):
        graded(library, lambda episode: None, [])
    assert graded(library, [lambda episode: episode.request(*END_LOAN).status == 200, SALT], [ADD_SALT])


def test_an_episode_from_another_seed_is_not_graded(library):
    task = truetwin.Task(library, prompt="Add Salt.", expect=SALT)
    with pytest.raises(truetwin.InputError, match="another twin or seed"):
        task.grade(library.episode({"add": {"books": [{"title": "Salt"}]}}))


REFUSED = {
    "a type": ({"expect": SALT | {"exists": "boks"}}, "expectation 1: there is no type 'boks'. Did you mean 'books'"),
    "a field": ({"expect": YEAR | {"to": {"yeer": 1}}}, "Did you mean 'year'"),
    "a field behind a reference": ({"expect": SALT | {"where": {"authorId": {"nmae": "A"}}}}, "Did you mean 'name'"),
    "a kind": ({"expect": {"exist": "books", "where": {}}}, "Did you mean 'exists'"),
    "two kinds": ({"expect": SALT | LOAN}, "no member 'gone'"),
    "a member": ({"may_chnage": []}, "Did you mean 'may_change'"),
    "an allowance": ({"may_change": ["books.yeer"]}, "Did you mean 'year'"),
    "a tool": ({"reference": [{"tool": "post_book"}]}, "reference call 1: there is no tool 'post_book'. Did you mean 'post_books'"),
    "a seed": ({"seed": {"add": {"boks": [{}]}}}, "Did you mean 'books'"),
    "no expectation": ({"expect": []}, "expects nothing"),
    "no prompt": ({"prompt": " "}, "needs a prompt"),
    "no where": ({"expect": {"gone": "books"}}, "needs `where`"),
    "nothing to delete": ({"expect": LOAN | {"where": {"id": 99}}}, "the seed has no loans where"),
    "nothing to change": ({"expect": YEAR | {"to": {"year": 2019}}}, "already has"),
}  # fmt: skip


def write_tasks(folder, *tasks, version=1):
    listed = [{"name": "salt", "prompt": "Add Salt.", "expect": SALT} | task for task in tasks]
    (folder / "tasks.json").write_text(json.dumps({"version": version, "task": listed}))
    return folder / "tasks.json"


@pytest.mark.parametrize(("task", "message"), REFUSED.values(), ids=REFUSED)
def test_refused_on_loading(library, tmp_path, task, message):
    with pytest.raises(truetwin.InputError) as refused:
        truetwin.load_tasks(library, write_tasks(tmp_path, task))
    assert "tasks.json: task 'salt': " in str(refused.value) and message in str(refused.value)


@pytest.mark.parametrize(
    ("tasks", "version", "message"), [([{}], 2, "newer"), ([{}, {}], 1, "two tasks"), ([], 1, "no task")]
)
def test_refused_files(library, tmp_path, tasks, version, message):
    with pytest.raises(truetwin.InputError, match=message):
        truetwin.load_tasks(library, write_tasks(tmp_path, *tasks, version=version))


def test_a_seed_s_file_lies_beside_the_tasks(library, tmp_path):
    (tmp_path / "empty.toml").write_text('base = "empty"')
    task = truetwin.load_tasks(library, write_tasks(tmp_path, {"seed": "empty.toml"}))["salt"]
    assert task.episode().state["books"] == []


POST_SALT = "post_books", {"body": {"title": "Salt"}}
CHECKS = {
    "sound": (SALT, [POST_SALT], None),
    "by a function": (SALT, lambda episode: episode.call(*POST_SALT), None),
    "already so": (SALT | {"where": {"id": 1}}, [("get_books", {})], "doing nothing passes"),
    "no reference": (SALT, [], "no reference calls"),
    "an error": (LOAN, [("delete_loans_by_id", {"id": "99"})], "reference call 1 (delete_loans_by_id) answers 404"),
    "a refusal": (SALT, [("get_books_by_id", {}), POST_SALT], "the twin refuses reference call 1"),
    "no such value": (SALT, [POST_SALT, ("get_books_by_id", {"id": "{{1/di}}"})], "has no value at /di"),
}


@pytest.mark.parametrize(("expect", "reference", "problem"), CHECKS.values(), ids=CHECKS)
def test_checks(library, expect, reference, problem):
    check = truetwin.Task(library, prompt="Do it.", expect=expect, reference=reference).check()
    assert check.passed == (problem is None)
    assert problem is None or problem in check.problems[0]


def test_the_example_s_tasks_are_sound_in_another_process_too(library, example):
    tasks = pickle.loads(pickle.dumps(truetwin.load_tasks(library, example / "tasks.toml")))
    assert [task.check().problems for task in tasks.values()] == [()] * 3


def test_the_command(cli, example, tmp_path):
    write_tasks(tmp_path, {"reference": [{"tool": POST_SALT[0], "arguments": POST_SALT[1]}]}, {"name": "unproven"})
    done = cli("tasks", "check", example / "capture.har", "tasks.json", "--json")
    assert (done.returncode, [task["passed"] for task in json.loads(done.stdout)["tasks"]]) == (1, [True, False])
