"""`truetwin.record`."""

import gzip

import httpx
import pytest

import truetwin
from tests.network.recorded_app import application, recorded
from truetwin.network.exchanges import BODY_LIMIT


def test_a_client_is_recorded(tmp_path):
    har = tmp_path / "out.har"
    with application() as app, truetwin.record(har) as transport:
        with httpx.Client(transport=transport, base_url=app.url, auth=("me", "HIDE"), trust_env=False) as client:
            assert client.get("/moved", follow_redirects=True).json() == {"zipped": True}
            client.request("DELETE", "/a", content=iter([b"one", b"two"]))
            client.post("/form", files={"file": ("a.txt", b"content")})
            with pytest.raises(httpx.RemoteProtocolError):
                client.get("/silent")
            unread = client.send(client.build_request("GET", "/stream"), stream=True)
        app.go_on.release()
    moved, zipped, deleted, form, silent, stream = recorded(har)
    unread.close()
    assert (moved.response.status, zipped.response.body.value) == (302, {"zipped": True})
    assert (deleted.request.body.text, silent.response, stream.response.body.kind) == ("onetwo", None, "cut")
    assert "content" in form.request.body.text
    assert "HIDE" not in har.read_text()


@pytest.mark.anyio
async def test_an_async_client_is_recorded(tmp_path):
    with application() as app, truetwin.record(tmp_path / "out.har") as transport:
        async with httpx.AsyncClient(transport=transport, trust_env=False) as client:
            await client.post(f"{app.url}/a", json={"a": 1})
            assert recorded(tmp_path / "out.har")[0].request.body.value == {"a": 1}


@pytest.mark.parametrize(
    ("size", "coding", "kind"), [(9, "gzip", "text"), (BODY_LIMIT + 1, "gzip", "cut"), (9, "other", "unrecorded")]
)
def test_a_given_transport_is_wrapped(tmp_path, size, coding, kind):
    data = gzip.compress(b"x" * size, 1)
    inner = httpx.MockTransport(lambda _: httpx.Response(200, headers={"content-encoding": coding}, content=data))
    with truetwin.record(tmp_path / "out.har", inner, sensitive_values=["HIDE"]) as transport:
        httpx.Client(transport=transport, trust_env=False).get("http://shop.test/")
    assert recorded(tmp_path / "out.har")[0].response.body.kind == kind
