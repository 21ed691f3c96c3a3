import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import truetwin
from tests.commands import forked
from tests.recordings import write_har

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=24, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=100)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The collector would search the modules and the collected tests again and again."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


@pytest.fixture
def example():
    """A real application's capture, probes and twins."""
    return ROOT / "examples" / "library"


@pytest.fixture
def shared():
    """The folder of other people's files, which are read in place."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the shared folder beside the project")
    return folder


@pytest.fixture
def diff(tmp_path):
    """Diff two lists of calls."""

    def run(live, other, **options):
        return truetwin.diff(
            write_har(tmp_path / "live.har", live), write_har(tmp_path / "other.har", other), **options
        )

    return run


@pytest.fixture
def compare(tmp_path):
    """Compare a capture with probes, each a list of calls."""

    def run(capture, *probes, **options):
        files = [write_har(tmp_path / f"probe-{index}.har", probe) for index, probe in enumerate(probes)]
        return truetwin.compare(write_har(tmp_path / "capture.har", capture), files, **options)

    return run


@pytest.fixture
def cli(tmp_path):
    """Run the command in a process of its own. `prelude` is Python that runs in it first.

    The process is forked with its imports done, unless `env` is given: that starts a new interpreter.
    """

    def run(*arguments, prelude="", cwd=tmp_path, env=None):
        if env is None:
            return forked(list(map(str, arguments)), cwd, prelude)
        command = [sys.executable, "-c", f"{prelude}\nfrom truetwin.cli import main\nmain()", *map(str, arguments)]
        environment = {**os.environ, "PYTHONPATH": str(ROOT), **env}
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=120)

    return run
