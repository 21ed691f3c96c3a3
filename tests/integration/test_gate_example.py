"""The example environment, whole and subtly broken, on the example's real recordings. Each mutant is a process."""

import pytest

import truetwin


@pytest.fixture
def judge(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "library").symlink_to(example)

    def run(old="", new="", probes="", **options):
        source = (example.parent / "library_environment.py").read_text()
        assert old in source
        (tmp_path / "candidate.py").write_text(source.replace(old, new, 1))
        return truetwin.judge(
            example / "capture.har", example / "probes" / probes, environment="candidate:create", **options
        )

    return run


def failed(verdict):
    return next(it.name for it in verdict.checks if it.status == "failed")


def test_it_earns_a_verified_pass_on_the_six_probes(judge):
    verdict = judge()
    assert (verdict.result, [it.verified for it in verdict.checks]) == ("verified-pass", [True] * 4)


BROKEN = {
    "replay": ("    return rows[start :", "    return rows[start + 1 :"),
    "schema": (
        "return row | parents | children",
        'return row | parents | children | {"id": str(row["id"])} if name == "genres" else row | parents | children',
    ),
    "relations": ('reverse=option.get("_order") == "desc")', "reverse=False)"),
}


@pytest.mark.parametrize("check", BROKEN)
def test_a_broken_copy_fails_at_its_check(judge, check):
    assert failed(judge(*BROKEN[check])) == check


def test_it_fails_on_mutation_with_a_thin_probe(judge):
    assert failed(judge(probes="crud.har")) == "mutation"
