"""The HTML report, in headless Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.recordings import call, write_har
from tests.reports.hostile import write_hostile
from tests.reports.test_diagnosis import GUESSING, planting


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser, cli, tmp_path):
    """Runs a command and opens its page, which must load nothing else and raise no error."""
    page, complaints = browser.new_page(), []
    page.on("pageerror", complaints.append)
    page.on("console", complaints.append)
    page.on("request", lambda it: it.url.startswith((tmp_path.as_uri(), "data:")) or complaints.append(it.url))

    def run(*arguments, link=""):
        assert cli(*arguments, "--html", "report.html").returncode == 0
        page.goto((tmp_path / "report.html").as_uri() + link)
        return page

    yield run
    page.close()
    assert complaints == []


def texts(page, selector):
    return [" ".join(it.split()) for it in page.locator(selector).all_text_contents()]


def test_a_linked_step_shows_both_answers_with_their_marks(opened, tmp_path):
    live = [{"name": "a", "id": 1}, {"name": "b", "id": 2, "big": 12345678901234567891}]
    other = [{"name": "b", "id": 7, "big": 12345678901234567892}]
    files = [
        write_har(tmp_path / f"{name}.har", [call("GET /ok", 1), call("GET /pets", body), call("GET /x", status=0)])
        for name, body in (("live", live), ("other", other))
    ]
    page = opened("diff", *files, link="#live.har%231")
    assert texts(page, "#grid .cell") == ["✓", "!", "–"]
    assert texts(page, "#step h3") == ["live.har#1 get_pets"]
    assert texts(page, ".sides td.differs:first-child") == [
        "[length",
        "{only here",
        '"name": "a",',
        '"id": 1',
        "},",
        '"big": 12345678901234567891value',
    ]
    assert texts(page, ".sides td.differs:last-child") == ["[length", '"big": 12345678901234567892value']
    assert texts(page, ".sides td.accepted") == ['"id": 2,id', '"id": 7,id']
    page.click("#grid .uncompared")
    page.wait_for_selector("#step >> text=no-response")


def test_a_body_can_be_copied_as_json(opened, tmp_path):
    live = {"a": [1, {"b": []}], "only": None, "many": list(range(40)), "kind": [1]}
    other = {"kind": {"c": 1}, "a": [1], "many": list(range(40)), "extra": "\u202e"}
    page = opened(
        "diff", *(write_har(tmp_path / f"{n}.har", [call("GET /a", body)]) for n, body in enumerate((live, other)))
    )
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click(".fold button")
    for side, body in enumerate((live, other)):
        cells = page.locator(".sides").last.locator(f"td:nth-child({side + 1})")
        shown = cells.evaluate_all("cells => cells.map(cell => cell.firstChild?.data ?? '')")
        page.locator(".copy").nth(side).click()
        assert json.loads("".join(shown[1:])) == json.loads(page.evaluate("navigator.clipboard.readText()")) == body


def test_a_translated_request_and_the_filters(opened, example):
    page = opened("compare", example / "capture.har", "--probe", example / "probes")
    differing = page.locator("#grid .cell:not(.agrees):not(.uncompared)").count()
    page.select_option("#category", "*")
    assert page.locator("#list a").count() == page.locator("#grid .cell:not(.out)").count() == differing > 0
    page.click("#causes .link >> nth=0")
    assert page.locator("#list a").count() == int(texts(page, ".cost")[0])
    page.click("#tools button >> nth=0")
    assert page.locator("#list a").count() == int(texts(page, "#tools .share")[0].split("/")[1])
    page.click("#clear")
    page.fill("#text", "no step says (this")
    assert texts(page, "#step") == ["No step to show."]
    page.fill("#text", "delete /books/")
    assert all(it[1:].strip().startswith("DELETE /books/") for it in texts(page, "#list a"))
    assert texts(page, ".sides th span")[:2] == ["As recorded", "As translated"]


def test_recorded_text_does_nothing(opened, tmp_path):
    page = opened("diff", *write_hostile(tmp_path))
    for index in range(2):
        page.click(f"#grid .cell >> nth={index}")
        page.wait_for_selector(f"#step h3 >> text=x.har#{index}")
        assert "</script><img src=x" in page.inner_text("#step .sides >> nth=1")
    assert (page.evaluate("window.hit"), page.locator("img").count()) == (None, 0)
    assert not {"\x1b", "\x00", "\u202e"} & set(page.inner_text("body"))


def test_many_steps_are_listed_in_parts_and_can_be_searched(opened, tmp_path):
    file = write_har(tmp_path / "a.har", [call("GET /a", {"word": f"w{index}w"}) for index in range(450)])
    page = opened("diff", file, file)
    assert (page.locator("#grid .cell").count(), page.locator("#list a").count()) == (450, 200)
    page.fill("#text", "w432w")
    assert texts(page, "#step h3") == ["a.har#432 get_a"]


def test_a_step_shows_its_guesses_and_a_cause_its_expression(opened, tmp_path):
    capture, probe = write_har(tmp_path / "c.har", GUESSING), write_har(tmp_path / "p.har", [planting(score=3)])
    page = opened("compare", capture, "--probe", probe, link="#p.har%230")
    assert "Guessed: /score" in texts(page, "#step p")
    assert "live 3, env 88 (a guess)" in texts(page, ".findings td")
    assert texts(page, "#causes .example code")[0].startswith("post_trees sets trees.score = ")
