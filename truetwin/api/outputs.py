"""What is done with a report once it is there: the checks, and the files."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from truetwin.api.logs import load_report
from truetwin.errors import InputError
from truetwin.files import OutputFile, OutputKind, StrPath, refuse_to_overwrite
from truetwin.messages.events import Event
from truetwin.messages.report import Report
from truetwin.messages.steps import segment_collector
from truetwin.reports.checks import agreement_check, baseline_check


class Checks:
    """Bad arguments are refused here, before any run."""

    def __init__(self, min_agreement: float | None = None, baseline: StrPath | Report | None = None) -> None:
        if min_agreement is not None and not 0 <= min_agreement <= 1:
            raise InputError(f"The least agreement is a share from 0 to 1, such as 0.9, and not {min_agreement}.")
        self._minimum = min_agreement
        self._baseline = baseline if baseline is None or isinstance(baseline, Report) else load_report(baseline)

    def applied(self, report: Report) -> Report:
        checks = [] if self._minimum is None else [agreement_check(report, self._minimum)]
        checks += [] if self._baseline is None else [baseline_check(report, self._baseline)]
        return replace(report, checks=tuple(checks))


class ReportFiles:
    """Opened before the run, so that a bad path costs no run, and left alone unless `write` is reached."""

    def __init__(self, paths: dict[str, StrPath], others: Iterable[StrPath]) -> None:
        """`paths` is by format: html, junit or markdown. `others` are the rest of the command's files."""
        self._paths, self._files = paths, dict[str, OutputFile]()
        taken = list(others) if paths else []
        for path in paths.values():
            refuse_to_overwrite(path, taken)
            taken.append(Path(path))
        self.on_event: Callable[[Event], None] | None = None
        if "html" in paths:
            from truetwin.reports.page.exhibits import Exhibits

            self._exhibits = Exhibits()
            self.on_event = segment_collector(self._exhibits.take)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for name, path in self._paths.items():
                self._files[name] = OutputFile(path, OutputKind[name.upper()], private=False)
                stack.callback(self._files[name].discard)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def write(self, report: Report) -> None:
        for name, file in self._files.items():
            file.write(self._rendered(name, report))
        for file in self._files.values():
            file.commit()

    def _rendered(self, name: str, report: Report) -> bytes:
        from truetwin.reports.junit import junit_bytes
        from truetwin.reports.markdown import markdown_bytes

        if name != "html":
            return junit_bytes(report) if name == "junit" else markdown_bytes(report)
        from truetwin.reports.page import html_bytes

        return html_bytes(report, self._exhibits)
