"""Each check, on a Python candidate with one fault."""

import json
from pathlib import Path

import pytest

import truetwin
from tests.gate import shop
from tests.recordings import call, write_har
from truetwin.gate import checks
from truetwin.values.secrets import MASK

SOURCE = Path(shop.__file__).read_text()
CAPTURE = ["/items", "/items/1", "/items", "/items?sort=size", "/items?size_gte=10"]
PROBE = ["/items/2", "/items?size_gte=25", "/items?sort=size", "/items/7", "/items"]


def recorded(path, targets):
    handle, calls = shop.create(), []
    for target in targets:
        route, _, query = target.partition("?")
        answer = handle(truetwin.Request("GET", route, query or None))
        status, body = answer if isinstance(answer, tuple) else (200, answer)
        calls.append(call(f"GET {target}", body, status=status))
    return write_har(path, calls)


@pytest.fixture
def judge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(old="", new="", probes=(PROBE,), capture=CAPTURE, source=SOURCE, mutants=1, **options):
        """Each mutant is a process, so only tests of mutation ask for more than a sample."""
        monkeypatch.setattr(checks, "MAX_MUTANTS", mutants)
        assert old in source
        (tmp_path / "candidate.py").write_text(source.replace(old, new, 1))
        files = [recorded(tmp_path / f"probe-{index}.har", it) for index, it in enumerate(probes)]
        return truetwin.judge(
            recorded(tmp_path / "capture.har", capture), files, environment="candidate:create", **options
        )

    return run


def failed(verdict):
    return next(
        ((it.name, " ".join((it.summary, *it.findings))) for it in verdict.checks if it.status == "failed"), None
    )


def test_a_faithful_candidate_earns_a_verified_pass_and_leaves_a_log(judge, tmp_path):
    verdict = judge(output="verdict.json", log="log", mutants=100)
    assert (verdict.result, [it.verified for it in verdict.checks]) == ("verified-pass", [True] * 4)
    assert json.loads((tmp_path / "verdict.json").read_text())["digest"] == verdict.digest
    assert truetwin.replay("log").summary.equal == len(PROBE)


ITEM = "                return item\n"
LISTED = "return list(found)"
FAULTS = {
    "a wrong answer": (">= int", "> int", "replay", "lists other items"),
    "an exit": (LISTED, "raise SystemExit", "replay", "breaks the environment"),
    "no import": ("SIZES =", "import nothing_there\nSIZES =", "replay", "does not start"),
    "a type that only a derived call shows": (
        ITEM,
        ITEM[:-1] + ' | ({"size": "25"} if item["id"] == 4 else {})\n',
        "schema",
        "/size: is string",
    ),
    "a lost member": (ITEM, ITEM[:-1] + ' if item["id"] != 4 else {"id": 4}\n', "schema", "required"),
    "an entity that is not there": (
        "for item in items:",
        "for item in items[:3]:",
        "relations",
        "/items/4 does not find",
    ),
    "a looser bound that lists less": (
        ">= int(",
        '>= {"9": 99}.get(query["size_gte"], 0) + int(',
        "relations",
        "lists what",
    ),
    "a crash on a derived call": (LISTED, "return [found][len(query) // 2]", "relations", "IndexError"),
    "a 500 on a derived call": (LISTED, "return [found, (500, {})][len(query) // 2]", "schema", "answers 500"),
    "a crash that quotes a credential": (
        LISTED,
        "return [found][len(query) // 2 and int('a?password=hunter2')]",
        "relations",
        "password=" + MASK,
    ),
    "a sort that a filter undoes": (
        'if "sort" in query:',
        'if "sort" in query and len(query) < 2:',
        "relations",
        "is not sorted by size",
    ),
}


@pytest.mark.parametrize(("old", "new", "check", "words"), FAULTS.values(), ids=FAULTS)
def test_a_fault_fails_at_its_check_and_stops_the_rest(judge, old, new, check, words):
    verdict = judge(old, new)
    assert (verdict.result, failed(verdict)[0]) == ("fail", check)
    assert words in failed(verdict)[1]
    assert verdict.checks[-1].status == "skipped"


def test_an_answer_that_changes_by_itself_and_a_repeated_element(judge):
    restless = judge(LISTED, "found = list(found)\n        items.reverse()\n        return found", min_agreement=0)
    assert "answers otherwise the second time" in failed(restless)[1]
    assert "repeats an element" in failed(judge(LISTED, "return found * 2", min_agreement=0))[1]


def test_a_tool_that_always_fails_fails_the_schema_check(judge):
    verdict = judge("for item in items:", "for item in []:", min_agreement=0.5)
    assert (failed(verdict)[0], verdict.checks[1].findings) == ("schema", ("get_items_by_id fails on every call",))


def test_a_relation_is_asked_only_if_shown_or_declared(judge, tmp_path):
    thin = {"capture": ["/items?size_gte=100", "/items/1"], "probes": [["/items"]], "min_kill": 0}
    assert judge("for item in items:", "for item in items[:3]:", **thin).passed
    (tmp_path / "c.toml").write_text('[[relation]]\nkind = "present"\ntool = "get_items"\n')
    assert failed(judge("for item in items:", "for item in items[:3]:", config="c.toml", **thin))[0] == "relations"
    (tmp_path / "c.toml").write_text('[[relation]]\nkind = "present"\ntool = "get_toys"\n')
    with pytest.raises(truetwin.InputError, match="get_toys"):
        judge(config="c.toml")


def test_thin_probes_fail_on_mutation_and_the_survivors_say_where(judge):
    name, words = failed(judge(probes=[["/items/2"]], mutants=4))
    assert (name, "too weak" in words, "candidate.py:" in words) == ("mutation", True, True)


@pytest.mark.parametrize(
    ("probes", "statuses"),
    [
        pytest.param([], ["passed"] * 3 + ["skipped"], id="no probe"),
        pytest.param([CAPTURE[1:]], ["passed"] * 4, id="a stretch of the capture"),
        pytest.param([[CAPTURE[3], CAPTURE[1]]], ["passed"] * 4, id="pieces of the capture"),
    ],
)
def test_without_independent_probes_a_pass_is_unverified(judge, probes, statuses):
    verdict = judge(probes=probes, min_kill=0)
    assert (verdict.result, [it.status for it in verdict.checks]) == ("unverified-pass", statuses)
    assert not any(it.independent for it in verdict.probes)


def test_a_probe_whose_only_new_step_differs_verifies_nothing(judge):
    verdict = judge(">= int", "> int", probes=[[*CAPTURE[:4] * 3, "/items?size_gte=25"]])
    assert (verdict.checks[0].status, verdict.verified) == ("passed", False)


def test_require_verified(judge):
    assert judge(probes=[], require_verified=True).result == "fail"


def test_copies_of_the_capture_do_not_lift_the_agreement(judge):
    verdict = judge(">= int", "> int", probes=[["/items?size_gte=25"], *[CAPTURE[:4]] * 5])
    assert (failed(verdict)[0], verdict.checks[0].checked) == ("replay", 1)


def test_source_that_cannot_be_parsed_fails_and_source_with_no_sites_is_unverified(judge, tmp_path):
    plain = "def create():\n    return lambda request: ITEM\n\nITEM = {'id': 2, 'name': 'pot', 'size': 10}\n"
    verdict = judge(source=plain, probes=[["/items/2"]])
    assert (verdict.passed, verdict.checks[3].status, verdict.checks[3].verified) == (True, "passed", False)
    (tmp_path / "broken.py").write_text("def (")
    unparsed = judge(source=plain + "def never():\n    import broken\n", probes=[["/items/2"]])
    assert (failed(unparsed)[0], "cannot be parsed" in failed(unparsed)[1]) == ("mutation", True)
    assert unparsed.digests.candidate != verdict.digests.candidate
    assert unparsed.digests.capture == verdict.digests.capture


@pytest.mark.parametrize("flag", ["output", "log"])
def test_no_output_replaces_the_source(judge, flag):
    with pytest.raises(truetwin.InputError, match="is also an input"):
        judge(**{flag: "candidate.py"})


def test_a_failure_that_quotes_the_call_is_masked(judge):
    verdict = judge(
        "return listed(query)", "raise ValueError(request.target)", probes=[["/items?access_token=hunter2"]]
    )
    assert f"access_token={MASK}" in failed(verdict)[1]


@pytest.mark.parametrize(("page", "asks_for_more"), [(10, False), (10, True), (3, True)])
def test_a_list_that_the_default_page_cuts_need_not_hold_every_match(tmp_path, page, asks_for_more):
    items = [{"id": index, "kind": "old" if index in (1, 12) else f"k{index % 2}"} for index in range(1, 13)]
    first, old = call("GET /items", items[:page]), call("GET /items?kind=old", [items[0], items[-1]])
    whole = [call("GET /items?limit=99", items)] * asks_for_more
    (tmp_path / "c.toml").write_text('[[relation]]\nkind = "subset"\ntool = "get_items"\nparameter = "kind"\n')
    rest = call(f"GET /items?offset={page}", items[page : 2 * page])
    capture = write_har(tmp_path / "capture.har", [first, rest, *whole, old])
    verdict = truetwin.judge(capture, write_har(tmp_path / "p.har", [old]), config=tmp_path / "c.toml", min_kill=0)
    assert (verdict.checks[0].held, failed(verdict)) == (1, None)


@pytest.mark.parametrize(("flags", "title"), [((), "stall"), (("--name", "shop"), "shop")])
def test_a_local_application_is_headed_as_in_a_report(cli, tmp_path, flags, title):
    write_har(tmp_path / "stall.har", [call("GET http://127.0.0.1:8000/items", [{"id": 1}])])
    assert cli("gate", "stall.har", *flags).stdout.startswith(f"{title}: ")
