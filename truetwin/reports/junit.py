"""A report as JUnit XML: a suite for each probe and a case for each step."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from truetwin.messages.report import Report, StepResult
from truetwin.reports.overview import NOTHING_COMPARED
from truetwin.reports.words import described, named, printable, step_id, verdict_of

_COUNTS = {"tests": ".//testcase", "failures": ".//failure", "errors": ".//error", "skipped": ".//skipped"}


def _add(parent: Element, tag: str, **attributes: str) -> Element:
    """XML cannot hold control characters, even as references."""
    return SubElement(parent, tag, {name: printable(value) for name, value in attributes.items()})


def _explanation(result: StepResult, name: str) -> Iterator[str]:
    yield from (f"{described(found)} ({found.category})" for found in result.differences)
    if result.differences_omitted:
        yield f"and {result.differences_omitted:,} more"
    follows = "" if result.follows is None else f", at {step_id(name, result.follows)}"
    yield f"Cause: {result.cause}{follows}"


def _add_checks(root: Element, report: Report) -> None:
    suite = _add(root, "testsuite", name="checks")
    if not report.summary.steps:
        _add(_add(suite, "testcase", classname="checks", name="comparison"), "error", message=NOTHING_COMPARED)
    for check in report.checks:
        case = _add(suite, "testcase", classname="checks", name=check.name)
        if not check.passed:
            lines = (printable(f"{change.id} {change.call}: {change.detail}") for change in check.regressed)
            _add(case, "failure", message=check.message, type=check.name).text = "\n".join(lines)


def junit_bytes(report: Report) -> bytes:
    root = Element("testsuites", name=printable(f"truetwin: {report.environment.name}"))
    for name, probe in named(report.probes):
        suite = _add(root, "testsuite", name=name)
        for result in probe.results:
            title = f"{step_id('', result.ordinal, result.only_in_other)} {result.method} {result.path}"
            case = _add(suite, "testcase", classname=name, name=title)
            if not result.equal:
                failure = _add(case, "failure", message=verdict_of(result), type=result.categories[0])
                failure.text = "\n".join(map(printable, _explanation(result, name)))
        for record in probe.unobserved:
            _add(_add(suite, "testcase", classname=name, name=f"#{record.ordinal}"), "skipped", message=record.reason)
    if report.checks or not report.summary.steps:
        _add_checks(root, report)
    for holder in (root, *root):
        holder.attrib |= {count: str(len(holder.findall(path))) for count, path in _COUNTS.items()}
    del root.attrib["skipped"]  # Jenkins' schema has it on a suite only.
    indent(root)
    data: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return data + b"\n"
