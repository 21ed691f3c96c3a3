"""What is learned of a generated application survives how it is spelled and how it was recorded."""

import tempfile
from datetime import timedelta
from itertools import chain
from pathlib import Path
from random import Random

from hypothesis import Phase, example, given, note, settings, strategies as st

import truetwin
from tests.learning.application import WRITES, Application, Design, Step, create, designs, errands, lists, probes
from tests.recordings import START, write_har

# Each example learns an application, which is too slow to shrink, and a design is small enough to read as it is.
quick = settings(max_examples=settings().max_examples // 8, phases=[Phase.explicit, Phase.generate])
randoms = st.integers(0, 2**32).map(Random)
LATER = START + timedelta(hours=1)
PREDICTABLE_KEYS = ("serial", "name")
"""The judge pairs random keys by their field's name, so it cannot pair them under a name that is nonsense."""


def survey(design, projects=3):
    items = [Step("get", handle) for handle in ("project-1", "project-2", "task-1", "task-2")]
    return lists(design, *range(1, projects + 1)) + items


def writes(design):
    return list(chain.from_iterable(errands(design)))


def everyday(design):
    return [*survey(design), *writes(design), *survey(design, 7)]


def judged(design, steps):
    """The results of each probe, against what is learned from a recording of the steps."""
    note(design)
    with tempfile.TemporaryDirectory() as folder:
        capture = write_har(Path(folder, "capture.har"), Application(design).record(steps))
        recorded = [Application(design, start=LATER).record(probe) for probe in probes(design)]
        files = [write_har(Path(folder, f"probe-{index}.har"), calls) for index, calls in enumerate(recorded)]
        results = [probe.results for probe in truetwin.compare(capture, files, rules="extended").probes]
    assert list(map(len, results)) == list(map(len, recorded))
    return results


def described(step):
    return f"{step.method} {step.path}: {step.cause}: {step.differences[:2]}"


def differing(design, steps=None):
    results = enumerate(judged(design, steps or everyday(design)))
    return {(index, step.ordinal): described(step) for index, probe in results for step in probe if not step.equal}


def assert_no_worse(changed, design, steps=None):
    """Each step that differs after the change also differs for this design and recording."""
    before = differing(design, steps) if changed else {}
    assert {place: text for place, text in changed.items() if place not in before} == {}


def read_back(design, delay):
    """The everyday recording, with each written entity read `delay` calls after its write."""
    steps = list(enumerate(writes(design)))
    written = [(place, step) for place, step in steps if step.verb in WRITES and not step.handle.endswith("-0")]
    reads = [(place + delay, Step("get", step.handle)) for place, step in written]
    return [*survey(design), *(step for _, step in sorted(steps + reads, key=lambda pair: pair[0])), *survey(design, 7)]


@quick
@given(designs())
def test_the_application_agrees_with_its_reseeded_twin(design):
    with tempfile.TemporaryDirectory() as folder:
        live = write_har(Path(folder, "live.har"), Application(design).record(everyday(design)))
        twin = write_har(Path(folder, "twin.har"), Application(design, 1, LATER).record(everyday(design)))
        assert truetwin.diff(live, twin, rules="extended").summary.agreement == 1


@quick
@example(Design())
@example(Design("uuid", "token", "copy", "count", 1, "camel", "rest", "iso", validates=True))
@example(Design("name", "composite", "id", "list", 2, "snake", "rest", "epoch", terse=True))
@given(designs())
def test_an_everyday_recording_teaches_the_whole_application(design):
    assert differing(design) == {}


@quick
@given(designs(), st.integers(1, 30))
def test_deferred_reads(design, delay):
    assert_no_worse(differing(design, read_back(design, delay)), design, read_back(design, 0))


@quick
@given(designs())
def test_no_read_before_the_writes(design):
    assert_no_worse(differing(design, [*writes(design), *survey(design, 7)]), design)


@quick
@given(designs(), randoms)
def test_shuffled_independent_calls(design, random):
    first, runs, last = survey(design), errands(design), survey(design, 7)
    turns = [run for run in runs for _ in run]
    for calls in first, turns, last:
        random.shuffle(calls)
    assert_no_worse(differing(design, [*first, *(run.pop(0) for run in turns), *last]), design)


@quick
@given(designs(), st.integers(3, 4))
def test_a_deeper_envelope(design, depth):
    assert_no_worse(differing(design._replace(depth=depth)), design)


@quick
@given(designs(PREDICTABLE_KEYS))
def test_every_field_and_route_renamed_to_nonsense(design):
    assert_no_worse(differing(design._replace(naming="nonsense")), design)


@quick
@given(designs(dialect="rest"))
def test_verb_routes_teach_as_much_as_rest(design):
    assert_no_worse(differing(design._replace(dialect="verbs")), design)


@quick
@given(designs(), randoms)
def test_more_calls_never_make_it_worse(design, random):
    more = []
    for number in range(30, 30 + random.randint(4, 10)):
        handle = random.choice(["project-1", "project-3", "project-6", "task-1", "task-4", "task-9"])
        new = create(f"task-{number}", f"Job{number}", random.randint(10, 99), f"project-{random.randint(1, 7)}")
        change = Step("update", handle, random.choice([{"points": number}, {"title": f"New{number}"}]))
        more += random.sample([new, change, Step("get", handle), random.choice(lists(design, 1, 4))], 2)
    assert_no_worse(differing(design, everyday(design) + more), design)


@settings(quick, max_examples=2 * quick.max_examples)
@given(designs(), randoms)
def test_whatever_is_sure_agrees_however_thin_the_recording(design, random):
    some_writes = list(chain.from_iterable(random.sample(errands(design), random.randint(1, 5))))
    steps = random.choice([survey(design) + some_writes, some_writes + survey(design)])
    # After a probe's first difference the two states have parted, and a later answer may be right for its own.
    firsts = [next((step for step in probe if not step.equal), None) for probe in judged(design, steps)]
    assert [described(step) for step in firsts if step and step.source == "state" and not step.inferred] == []
