"""A report as one HTML file that loads nothing from anywhere."""

import base64
import hashlib
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from truetwin.messages.report import ProbeReport, Report, StepResult
from truetwin.reports import overview, words
from truetwin.reports.causes import tool_of
from truetwin.reports.page.exhibits import Exhibits
from truetwin.reports.words import named, step_id
from truetwin.values.jsonvalue import Json, dumps

_GLYPHS = {"agrees": "✓", "first": "!", "differs": "×", "follows": "›", "uncompared": "–"}
_LEGEND = {
    "agrees": "agrees",
    "first": "first divergence of its probe",
    "differs": "differs",
    "follows": "follows from an earlier step",
    "uncompared": "not compared",
}


class _Cell(NamedTuple):
    id: str
    state: str
    title: str
    data: Json


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _state(result: StepResult, probe: ProbeReport) -> str:
    if result.equal or result.follows is not None:
        return "agrees" if result.equal else "follows"
    return "first" if result.ordinal == probe.first_divergence else "differs"


def _step(name: str, result: StepResult) -> Json:
    return {
        "tool": tool_of(result),
        "categories": result.categories,
        "statuses": (result.live_status, result.env_status),
        "source": words.source_of(result),
        "cause": result.cause,
        "follows": None if result.follows is None else step_id(name, result.follows),
        "differences": [
            {"words": words.sides_of(found), "confidence": words.confidence_of(result, found), "found": found}
            for found in result.differences
        ],
        "guessed": result.guessed,
        "omitted": result.differences_omitted,
        "accepted": result.accepted,
        "ignored_query": result.ignored_query,
        "nearest": result.nearest_tool,
    }


def _cells(index: int, name: str, probe: ProbeReport, exhibits: Exhibits) -> Iterator[_Cell]:
    results = iter(probe.results)
    for ordinal, uncompared, exhibit in exhibits.of(index):
        if uncompared:
            cell = _Cell(step_id(name, ordinal), "uncompared", uncompared, {"uncompared": uncompared})
        else:
            result = next(results)
            own_id = step_id(name, ordinal, result.only_in_other)
            cell = _Cell(own_id, _state(result, probe), f"{result.method} {result.path}", _step(name, result))
        yield cell._replace(data={"id": cell.id, "state": cell.state, "call": cell.title, **cell.data, **exhibit})


def _as_text(value: object) -> object:
    return words.printable(value) if type(value) is str else value


def html_bytes(report: Report, exhibits: Exhibits) -> bytes:
    rows = [
        (name, probe, list(_cells(index, name, probe, exhibits)))
        for index, (name, probe) in enumerate(named(report.probes))
    ]
    steps = [cell.data for _, _, cells in rows for cell in cells]
    # As escapes inside JSON strings, neither markup nor a control character means anything to the parser of HTML.
    data = words.printable(dumps({"steps": steps, "bodies": exhibits.bodies})).replace("<", "\\u003c")
    style, script = _asset("page.css"), "".join(map(_asset, ("bodies.js", "step.js", "page.js")))
    templates = jinja2.Environment(
        autoescape=True, finalize=_as_text, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    page = templates.from_string(_asset("page.html")).render(
        report=report,
        rows=rows,
        tools=sorted({step["tool"] for step in steps if "tool" in step}),
        sides=("Live", "Second recording" if report.environment.kind == "recording" else "Environment"),
        overview=overview,
        words=words,
        glyphs=_GLYPHS,
        legend=_LEGEND,
        link=lambda step: "#" + quote(step, safe="", errors="replace"),
        policy=f"default-src 'none'; base-uri 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}",
        style=Markup(style),
        script=Markup(script),
        data=Markup(data),
    )
    return page.encode() + b"\n"
