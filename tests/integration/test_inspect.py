"""The real Inspect, with a scripted model."""

import json
import math
from pathlib import Path

import pytest

import truetwin

inspect_ai = pytest.importorskip("inspect_ai")

from inspect_ai.agent import react  # noqa: E402
from inspect_ai.model import ModelOutput, ModelUsage, get_model  # noqa: E402

from truetwin.trainers import inspect as adapter  # noqa: E402

EXAMPLES = Path(__file__).parents[2] / "examples"
AUTHOR = "post_authors", {"body": {"name": "Ines Marrow", "country": "PT"}}
BOOK = "post_books", {"body": {"title": "Low Tide", "year": 2025, "authorId": 8}}


@pytest.fixture(scope="module")
def tasks():
    twin = truetwin.learn(EXAMPLES / "library" / "capture.har")
    return truetwin.load_tasks(twin, EXAMPLES / "library" / "tasks.toml")


@pytest.fixture
def evaluate(tmp_path):
    """The samples of an evaluation, by a model that makes the same calls whatever it is asked."""

    def run(task, *calls, **options):
        def policy(messages, tools, tool_choice, config):
            made = sum(message.role == "tool" for message in messages)
            assert "body" in next(tool for tool in tools if tool.name == "post_books").parameters.properties
            if made < len(calls):
                output = ModelOutput.for_tool_call("mockllm", *calls[made])
            else:
                output = ModelOutput.from_content("mockllm", "Done.")
            output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
            return output

        model = get_model("mockllm/model", custom_outputs=policy, memoize=False)
        [log] = inspect_ai.eval(task, model=model, log_dir=str(tmp_path), display="none", **options)
        assert log.status == "success", log.error
        assert adapter._episodes == {}
        return log.samples

    return run


def score_of(sample):
    return sample.scores["truetwin_grade"]


def test_the_example_grades_each_sample_and_epoch_in_an_episode_of_its_own(evaluate, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    samples = evaluate("inspect_eval.py", AUTHOR, BOOK, epochs=2)
    expected = {"double-entry": "I", "new-author": "C", "return-a-book": "I"}
    assert sorted((sample.id, score_of(sample).value) for sample in samples) == sorted([*expected.items()] * 2)
    assert "expectation 1: loans 21 is still there" in score_of(samples[0]).explanation
    answers = [json.loads(message.text) for sample in samples for message in sample.messages if message.role == "tool"]
    assert {(answer["status"], answer["body"]["id"]) for answer in answers} == {(201, 8), (201, 11)}


def test_an_agent_takes_the_tools(evaluate, tasks):
    task = adapter.inspect_task([tasks["new-author"]], solver=react(tools=[adapter.EpisodeTools()]))
    [sample] = evaluate(task, AUTHOR, BOOK, ("submit", {"answer": "Added."}))
    assert score_of(sample).value == "C"


def test_a_reward_that_rests_on_a_guess_can_be_dropped(evaluate, tasks):
    task = adapter.inspect_task([tasks["new-author"]], drop_unsure=True)
    [sample] = evaluate(task, AUTHOR, BOOK, ("get_authors_books_by_id", {"id": "99"}))
    assert math.isnan(score_of(sample).value)
    assert (score_of(sample).metadata["passed"], score_of(sample).metadata["is_sure"]) == (True, False)
