import pytest

import truetwin
from tests.exploring.shop import EVERYDAY, running
from tests.recordings import write_har


@pytest.fixture
def shop():
    with running() as server:
        yield server


@pytest.fixture
def everyday(tmp_path):
    return write_har(tmp_path / "everyday.har", EVERYDAY)


@pytest.fixture
def explore(shop, tmp_path):
    """From the everyday calls and those given, into `capture.har`."""

    def run(*more, **keywords):
        recording = write_har(tmp_path / "from.har", [*EVERYDAY, *more])
        keywords = {"recording": recording, "max_calls": 30, "overwrite": True} | keywords
        return truetwin.explore(shop.url, tmp_path / "capture.har", **keywords)

    return run
