"""The manual's files of overrides."""

import truetwin
from tests.conftest import ROOT

SYNAPSE = ROOT / "benchmarks" / "corpus" / "synapse"


def test_the_tutorials_overrides_agree_as_it_says():
    overrides = ROOT / "examples" / "synapse" / "overrides.py"
    report = truetwin.compare(SYNAPSE / "capture.har.gz", SYNAPSE / "probes", overrides=overrides)
    equal = {probe.label.partition(".")[0]: probe.equal for probe in report.probes}
    assert len(overrides.read_text().splitlines()) <= 150
    assert equal["crud"] + equal["edit-seeded"] + equal["errors"] >= 59
    assert equal["queries"] + equal["reads"] + equal["relations"] >= 42
