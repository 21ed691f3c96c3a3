from pathlib import Path

import pytest

import truetwin

LIBRARY = Path(__file__).parents[2] / "examples" / "library"


@pytest.fixture(scope="session")
def library():
    return truetwin.learn(LIBRARY / "capture.har")
