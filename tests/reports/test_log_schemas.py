import json
import runpy
from pathlib import Path

import jsonschema_rs
import pytest

import truetwin
from truetwin.values.jsonvalue import json_bytes

FOLDER = Path(__file__).parents[2] / "docs" / "schemas"


@pytest.mark.parametrize("name", ["event-log.schema.json", "report.schema.json"])
def test_the_schemas_are_current(name):
    generated = runpy.run_path(str(FOLDER / "generate.py"))["schema_text"](name)
    assert json.loads((FOLDER / name).read_text()) == json.loads(generated), "run `make schemas`"


@pytest.mark.parametrize("job", ["compare", "diff"])
def test_a_real_log_and_report_validate(example, tmp_path, job):
    first, second = ("capture.har", "probes/crud.har") if job == "compare" else ("probes", "twins")
    report = getattr(truetwin, job)(example / first, example / second, log=tmp_path / "run.jsonl")
    of_lines, of_reports = (
        jsonschema_rs.validator_for(json.loads((FOLDER / f"{name}.schema.json").read_text()))
        for name in ("event-log", "report")
    )
    for line in (tmp_path / "run.jsonl").read_bytes().splitlines():
        of_lines.validate(json.loads(line))
    of_reports.validate(json.loads(json_bytes(report)))
    assert not of_lines.is_valid({"event": "probe-closed", "probe": 0})
    assert not of_reports.is_valid({"format": "truetwin-report"})
    assert truetwin.check_log(tmp_path / "run.jsonl").passed
