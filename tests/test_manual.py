"""The manual is true: its examples print what it shows, and its links and flags exist."""

import re

import pytest

from tests.manual import ON_THE_CORPUS, PAGES, ROOT, WITH_EXAMPLES, blocks, check, name_of, shows
from tests.test_public_api import commands


@pytest.mark.parametrize("page", [page for page in WITH_EXAMPLES if page not in ON_THE_CORPUS], ids=name_of)
def test_the_examples_print_what_the_page_shows(page, tmp_path):
    check(page, tmp_path)


@pytest.mark.parametrize(
    ("printed", "is_shown"),
    [
        pytest.param("title\nAgreement   88.2% of 127\nmore\nok one", True, id="other lines and spacing"),
        pytest.param("Agreement 90.6% of 127\nok two", True, id="a score that moved a little"),
        pytest.param("Agreement 50.0% of 127\nok one", False, id="a score that fell"),
        pytest.param("ok one\nAgreement 88.2% of 127", False, id="another order"),
        pytest.param("Agrees 88.2% of 127\nok one", False, id="another word"),
    ],
)
def test_shown_output_is_matched_loosely(printed, is_shown):
    assert shows("Agreement 88.2% of 127\n…\nok …\n", printed) is is_shown


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    found = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text())
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def test_each_link_leads_somewhere():
    pages = [*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("[be]*/README.md")]
    broken = [
        f"{name_of(page)}: {target}#{anchor}"
        for page in pages
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


@pytest.mark.parametrize("page", ["architecture.md", "contributing.md"])
def test_each_source_file_that_is_named_exists(page):
    paths = [path for folder in ("truetwin", "tests", "docs", "benchmarks") for path in (ROOT / folder).rglob("*")]
    ends = {"/".join(path.parts[-length:]) for path in paths for length in range(1, 5)}
    named = re.findall(r"`([\w/]+\.py|[\w/]+(?=/`))", (ROOT / "docs" / page).read_text())
    assert set(named) - ends - {path.name for path in ROOT.iterdir()} == set()


def test_the_index_has_each_page():
    index = ROOT / "docs" / "README.md"
    assert set(PAGES[1:]) - {index} - {target for target, _ in links(index)} == set()


def test_a_command_that_is_not_run_has_flags_that_exist():
    flags = {name: {flag for parameter in command.params for flag in parameter.opts} for name, command in commands()}
    templates = "".join(text for page in PAGES for language, text in blocks(page.read_text()) if language == "sh")
    lines = re.findall(r"(?m)^truetwin ((?:log |tasks )?[a-z][\w-]*)(.*?)(?: -- | #|$)", templates.replace("\\\n", ""))
    assert lines
    assert [
        (name, flag)
        for name, rest in lines
        for flag in re.findall(r" (--?[a-z][\w-]*)", rest)
        if flag not in flags[name]
    ] == []
