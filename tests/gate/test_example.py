"""The example environment. `tests/integration` puts it, whole and broken, through every check."""

import truetwin


def test_it_agrees_with_the_example_s_probes(example, monkeypatch):
    monkeypatch.syspath_prepend(example.parent)
    report = truetwin.compare(example / "capture.har", example / "probes", environment="library_environment:create")
    assert report.summary.agreement >= 0.9, "as `gate` asks by default"
