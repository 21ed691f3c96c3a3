import pytest

import truetwin

APPLICATIONS = ["directus", "gitea", "json-server", "kinto", "mailpit", "prefect"]


@pytest.mark.parametrize("name", APPLICATIONS)
def test_every_application_runs_through_both_jobs(shared, name):
    folder = shared / "corpus" / name
    compared = truetwin.compare(folder / "capture.har", folder / "probes").summary
    twins = truetwin.diff(folder / "probes", folder / "twins").summary
    assert compared.steps + compared.unobserved == twins.steps
    assert twins.categories["request"] == 0
    assert truetwin.diff(folder / "probes", folder / "probes").summary.agreement == 1
