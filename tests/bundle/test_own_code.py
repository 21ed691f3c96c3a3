"""A user's own environment or overrides: gated, built, and served from the bundle's files alone."""

import json
import shutil
from contextlib import contextmanager

import pytest

import truetwin
from tests.network.servers import EPISODES, episode, mcp_client, rpc, serving
from tests.recordings import call, write_har
from truetwin.api.building import build
from truetwin.errors import CheckError

REX, ADA = {"id": 1, "name": "Rex"}, {"id": 2, "name": "Ada"}
APP = """
import json, pathlib
import msgspec
from . import names

def create():
    pets = json.loads(pathlib.Path(__file__).with_name("pets.json").read_text())

    def handle(request):
        if request.method == "POST":
            pets.append({"id": len(pets) + 1, "name": names.tidy(request.body.value["name"])})
            return 201, pets[-1]
        return pets if request.path == "/pets" else {"pets": f"{request.origin}/pets"}

    return handle

def apart():
    return create()

apart.shared_state = False
"""


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    files = {
        "__init__.py": "",
        "app.py": APP,
        "names.py": "tidy = str.title",
        "pets.json": json.dumps([REX]),
        "test_app.py": "import a_tool_for_tests",
    }
    (tmp_path / "kennel").mkdir()
    for name, text in files.items():
        (tmp_path / "kennel" / name).write_text(text)
    made = call("POST /pets", ADA, sent={"name": "Ada"}, status=201)
    write_har(tmp_path / "pets.har", [call("GET /pets", [REX]), made, call("GET /pets", [REX, ADA])])
    monkeypatch.chdir(tmp_path)


@contextmanager
def deployed(tmp_path):
    """By the Dockerfile's own COPY and CMD."""
    [context], image = tmp_path.glob("bundle/envs/*"), tmp_path / "image"
    image.mkdir()
    for line in (context / "Dockerfile").read_text().splitlines():
        if line.startswith("COPY"):
            *sources, target = json.loads(line[line.index("[") :])
            for source in map(context.joinpath, sources):
                (shutil.copytree if source.is_dir() else shutil.copy)(source, image / target)
        elif line.startswith("CMD"):
            words = json.loads(line.removeprefix("CMD"))
    shutil.rmtree(tmp_path / "kennel")
    with serving(*words[2:], folder=image) as server:
        yield server


@pytest.mark.anyio
async def test_a_bundle_serves_an_own_environment_with_the_learned_tools(cli, tmp_path):
    assert "kennel.app:apart answers" in cli("build", "pets.har", "bundle", "--environment", "kennel.app:apart").stdout
    assert '"msgspec==' in next(tmp_path.glob("bundle/envs/*/Dockerfile")).read_text()
    with deployed(tmp_path) as server, episode(server) as own, episode(server) as other:
        async with mcp_client(own) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            made = await client.call_tool("post_pets", {"body": {"name": "bob"}})
        assert "name" in tools["post_pets"].input_schema["properties"]["body"]["properties"]
        assert made.structured_content["body"] == {"id": 2, "name": "Bob"}
        assert [len(agent.http.get("/pets?unrecorded=1").json()) for agent in (own, other)] == [2, 1]
        assert own.http.get("/unrecorded").json() == {"pets": f"{own.base}/pets"}
        rpc(own, "data/reset")
        assert own.http.get("/pets").json() == [REX]


def test_one_state_has_one_episode_and_a_failure_costs_one_call(tmp_path):
    with serving("pets.har", "--environment", "kennel.app:create", folder=tmp_path) as server, episode(server) as own:
        failed = own.http.post("/pets", json={})
        assert (failed.status_code, "KeyError" in failed.text) == (501, False)
        assert "KeyError" in failed.headers["truetwin-refusal"]
        assert own.http.get("/pets").json() == [REX]
        assert server.http.post(EPISODES).status_code == 503
        assert "only a learned twin" in server.http.get(f"{own.control}/changes").json()["message"]


def test_a_bundle_serves_its_overrides(tmp_path):
    code = "from truetwin import overrides\n@overrides.field('pets', 'name')\ndef loud(pet, state): return 'REX'\n"
    (tmp_path / "kennel" / "mine.py").write_text(code)
    build("pets.har", "bundle", overrides="kennel/mine.py")
    with deployed(tmp_path) as server:
        assert server.http.get("/pets").json() == [{"id": 1, "name": "REX"}]


def test_a_verdict_admits_only_the_code_that_earned_it(tmp_path):
    bob = {"id": 2, "name": "Bob"}
    probe = write_har(tmp_path / "probe.har", [call("POST /pets", bob, sent={"name": "bob"}, status=201)])
    truetwin.judge("pets.har", probe, environment="kennel.app:create", min_kill=0, output="verdict.json")

    def admitted(environment):
        return build("pets.har", "bundle", environment=environment, verdict="verdict.json", dry_run=True)

    assert admitted("kennel.app:create").status == "planned"
    for other in None, "kennel.app:apart":
        with pytest.raises(CheckError, match="another target"):
            admitted(other)
    (tmp_path / "kennel" / "pets.json").write_text("[]")
    with pytest.raises(CheckError, match="the environment has changed"):
        admitted("kennel.app:create")


@pytest.mark.parametrize(
    ("code", "options", "message"),
    [
        pytest.param("open('outside.txt')", {}, "does not run from the bundle's files.*outside.txt", id="outer data"),
        pytest.param("def later(): import elsewhere", {}, "names.py:1: imports elsewhere", id="an outer module"),
        pytest.param("KEY = 'tok-83hd-92kd'", {"sensitive_values": ["tok-83hd-92kd"]}, "names.py:1: holds a", id="a secret"),
        pytest.param("def (", {}, "names.py:1: is not valid Python", id="a syntax error"),
        pytest.param("", {"conservative": True}, "for the learned environment", id="a learner's option"),
    ],
)  # fmt: skip
def test_a_bundle_that_would_not_run_or_would_leak_is_refused(tmp_path, code, options, message):
    (tmp_path / "outside.txt").touch()
    (tmp_path / "kennel" / "names.py").write_text(code)
    with pytest.raises(truetwin.InputError, match=message):
        build("pets.har", "bundle", environment="kennel.app:create", **options)
    assert not (tmp_path / "bundle").exists()


def test_an_environment_that_cannot_open_is_not_served(cli, tmp_path):
    (tmp_path / "kennel" / "pets.json").unlink()
    done = cli("serve", "pets.har", "--environment", "kennel.app:create")
    assert (done.returncode, "cannot be opened (FileNotFoundError" in done.stderr) == (2, True)
