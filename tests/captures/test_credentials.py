import pytest

import truetwin
from tests.recordings import call, write_har


@pytest.mark.parametrize(
    ("entry", "kept"),
    [
        pytest.param(
            call("GET /api/a", {}, sent_headers={"Authorization": "Bearer hunter2"}), False, id="authorization"
        ),
        pytest.param(call("GET /api/a", {}, sent_headers={"PROXY-AUTHORIZATION": "hunter2"}), False, id="proxy"),
        pytest.param(call("GET /api/a", {}, sent_headers={"Cookie": "s=hunter2"}), False, id="cookie"),
        pytest.param(call("GET /api/a", {}, sent_headers={"X-API-Key": "hunter2"}), False, id="key header"),
        pytest.param(call("GET /api/a", {}, headers={"Set-Cookie": "s=hunter2"}), False, id="set-cookie"),
        pytest.param(call("GET http://me:hunter2@shop.test/api/a", {}), False, id="userinfo"),
        pytest.param(
            call("GET /api/a", {}, headers={"Location": "http://me:hunter2@shop.test/"}), False, id="location"
        ),
        pytest.param(call("GET /api/a", {}, headers={"X-Next-Page-Token": "hunter2"}), True, id="a cursor stays"),
        pytest.param(call("GET /api/a/hunter2@b", {}), True, id="an @ in the path stays"),
    ],
)
def test_credentials_never_pass_the_loader(tmp_path, entry, kept):
    file = write_har(tmp_path / "probe.har", [entry])
    assert truetwin.diff(file, file, log=tmp_path / "run.jsonl").summary.equal == 1
    assert ("hunter2" in (tmp_path / "run.jsonl").read_text()) == kept
