"""Each application of the corpus, served and measured over MCP."""

import pytest

from tests.network.servers import KEY, ROOT, serving
from tests.network.test_remote import assert_same_verdicts

APPLICATIONS = sorted(file.parent for file in (ROOT / "benchmarks" / "corpus").glob("*/capture.har"))


@pytest.mark.parametrize("folder", APPLICATIONS, ids=lambda folder: folder.name)
def test_the_served_environment_gives_the_verdicts_of_the_one_in_process(folder, monkeypatch):
    monkeypatch.setenv("TRUETWIN_KEY", KEY)
    with serving(folder / "capture.har") as server:
        assert_same_verdicts(folder, server.url)
