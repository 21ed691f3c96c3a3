"""A cassette that today's VCR.py writes."""

import json
import threading
from urllib.request import urlopen
from wsgiref.simple_server import make_server

import pytest

import truetwin

vcr = pytest.importorskip("vcr")
TREES = [{"id": 1, "name": "Ash é"}, {"id": 2, "name": "Elm"}]


def application(environ, start_response):
    start_response("200 OK", [("Content-Type", "application/json")])
    return [json.dumps(TREES, ensure_ascii=False).encode()]


@pytest.mark.parametrize("serializer", ["yaml", "json"])
def test_a_twin_is_learned_from_it(tmp_path, serializer):
    path = tmp_path / f"trees.{serializer}"
    with make_server("127.0.0.1", 0, application) as server, vcr.use_cassette(str(path), serializer=serializer):
        threading.Thread(target=server.handle_request, daemon=True).start()
        urlopen(f"http://127.0.0.1:{server.server_port}/trees").read()
    with truetwin.learn(path).episode() as episode:
        assert episode.request("GET", "/trees").body == TREES
