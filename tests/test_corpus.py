"""What must hold on any real application. `tests/integration` asks it of the whole corpus; `benchmarks/` has the scores."""

from pathlib import Path

import pytest

import truetwin
from truetwin.api.sources.capture import Capture
from truetwin.environment.inspection.coverage import coverage_of
from truetwin.environment.inspection.explanations import explanation_of
from truetwin.values.pointers import objects_in
from truetwin.values.urls import query_pairs

CORPUS = Path(__file__).parent.parent / "benchmarks" / "corpus"


@pytest.fixture
def folder():
    return CORPUS / "kinto"


@pytest.fixture
def capture_file(folder):
    [path] = folder.glob("capture.har*")
    return path


def test_twins_make_the_same_requests(folder):
    assert truetwin.diff(folder / "probes", folder / "twins").summary.categories["request"] == 0
    assert truetwin.diff(folder / "probes", folder / "probes").summary.agreement == 1


def test_every_recorded_call_is_served_from_the_state_and_needs_no_further_call(capture_file):
    report = truetwin.compare(capture_file, capture_file, rules="extended")
    assert {result.source for result in report.probes[0].results} == {"state"}
    assert [cause.advice for cause in report.causes if cause.remedy == "record" and cause.kind != "skipped"] == []


def names_sent(exchange):
    members = (name for _, found in objects_in(exchange.request.body.value) for name in found)
    return {*members, *(name for name, _ in query_pairs(exchange.request.query))}


def test_every_tool_is_explained_and_no_advice_asks_for_what_the_capture_has(capture_file):
    capture = Capture(capture_file)
    exchanges = {exchange.ordinal: exchange for exchange in capture.recording.exchanges}
    for covered in coverage_of(capture.model).tools:
        operation = capture.model.operations[covered.tool]
        assert all(set(line.records) <= exchanges.keys() for line in explanation_of(capture.model, operation).lines)
        calls = [exchanges[ordinal] for ordinal in operation.tool.record_ordinals]
        successes = [call for call in calls if call.response and call.response.ok]
        for gap in (gap for gap in covered.guesses if gap.advice):
            if gap.kind == "unsent" or "borrowed from other lists" in gap.text:
                assert all(names_sent(call).isdisjoint(gap.names) for call in successes), (covered.tool, gap)
            elif gap.kind == "default":
                sent = [names_sent(call) for call in calls if call.request.body.kind == "json"]
                assert not any(name in sent[0] - names for names in sent for name in gap.names), (covered.tool, gap)
            elif "one call" in gap.text:
                assert len({(call.request.target, call.request.body) for call in successes}) == 1, (covered.tool, gap)
            elif gap.kind == "no-success":
                assert successes == [], covered.tool


def test_suggested_rules_make_twins_agree(folder):
    twins = folder / "probes", folder / "twins"
    found = truetwin.suggest(*twins, rules="extended")
    rules = {kind: getattr(found, kind) for kind in ("ids", "clocks", "literals", "ignore", "unordered")}
    summary = truetwin.diff(*twins, **rules).summary
    assert (summary.agreement, summary.unmatched_rules) == (1, ())
    assert len(found.ignore) < 10
