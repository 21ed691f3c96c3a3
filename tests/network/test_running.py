import json
import signal
import socket

import pytest
from typer.testing import CliRunner

from tests.network.servers import client_at, started
from truetwin.cli import app


def refused(*arguments, env=None):
    result = CliRunner().invoke(app, ["serve", *map(str, arguments)], env=env)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


@pytest.mark.parametrize(
    ("command", "number", "status"), [("serve", signal.SIGINT, 130), ("environment-serve", signal.SIGTERM, 143)]
)
def test_a_signal_stops_the_server_though_a_client_is_connected(shop_capture, command, number, status):
    with started(shop_capture, command=command) as (process, url), client_at(url.removesuffix("/mcp")) as http:
        assert url.startswith("http://127.0.0.1:")
        assert http.get("/api/pets").status_code == 200
        process.send_signal(number)
        assert (process.wait(timeout=10), process.stderr.read()) == (status, "")
        summary = json.loads(process.stdout.read())
    assert (summary["status"], summary["url"], summary["state"]["served"]) == ("stopped", url, True)


def test_a_signal_stops_stdio_though_its_input_is_open(shop_capture):
    with started(shop_capture, "--stdio") as (process, _):
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=10) == 143
        assert process.stdout.read() == ""
        assert json.loads(process.stderr.read())["status"] == "stopped"


def test_a_bind_beyond_loopback_is_refused_before_the_capture_is_read(tmp_path):
    """The capture is absent, so nothing can listen even if the check is lost."""
    assert "--allow-host" in refused(tmp_path / "absent.har", "--host", "0.0.0.0")
    assert "MCP_ALLOWED_HOSTS" in refused(tmp_path / "absent.har", env={"MCP_HOST": "::"})


def test_a_port_in_use(shop_capture):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on 127.0.0.1 port {port}" in refused(shop_capture, "--port", port)


def test_a_key_that_could_be_guessed(tmp_path):
    assert "TRUETWIN_KEY must be 16" in refused(tmp_path / "absent.har", env={"TRUETWIN_KEY": "secret"})


def test_a_blank_name(tmp_path):
    assert "name is blank" in refused(tmp_path / "absent.har", env={"ENVIRONMENT_NAME": " "})


def test_without_the_extra_it_says_what_to_install(cli, shop_capture):
    hidden = dict.fromkeys(("anyio", "httpx", "mcp", "starlette", "uvicorn"))
    result = cli("serve", shop_capture, prelude=f"import sys; sys.modules.update({hidden})")
    assert result.returncode == 2
    assert "pip install '.[network]'" in result.stderr
