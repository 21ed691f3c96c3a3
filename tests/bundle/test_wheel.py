import io
import shutil
import subprocess
import sys
import zipfile

import pytest

from truetwin.bundle.wheel import PACKAGE, own_wheel

DATA_FILES = {f"truetwin/pages/{name}" for name in ("page.html", "page.css", "scripts/page.js")}
LEFTOVERS = {f"truetwin/pages/{name}" for name in ("page.html~", ".page.swp", ".cache/a.js", "__pycache__/a.pyc.1")}


def opened(wheel):
    return zipfile.ZipFile(io.BytesIO(wheel))


def wheel_made_in(folder):
    code = "import sys; from truetwin.bundle.wheel import own_wheel; sys.stdout.buffer.write(own_wheel().data)"
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, check=True).stdout


@pytest.fixture(scope="module")
def from_source(tmp_path_factory):
    """The wheel of a source tree, which is what an editable install runs from."""
    tree = tmp_path_factory.mktemp("source")
    shutil.copytree(PACKAGE, tree / "truetwin")
    for name in ("pyproject.toml", "LICENSE"):
        shutil.copy(PACKAGE.parent / name, tree)
    for name in DATA_FILES | LEFTOVERS:
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(name)
    return wheel_made_in(tree)


def test_the_wheel_holds_every_module_and_the_extra():
    archive = opened(own_wheel().data)
    assert {it.relative_to(PACKAGE.parent).as_posix() for it in PACKAGE.rglob("[!.]*.py")} <= set(archive.namelist())
    [metadata] = (archive.read(name) for name in archive.namelist() if name.endswith("/METADATA"))
    assert b"Provides-Extra: network\n" in metadata


def test_the_wheel_holds_data_files_and_no_leftovers(from_source):
    names = set(opened(from_source).namelist())
    assert DATA_FILES | {"truetwin/py.typed"} <= names
    assert not [name for name in names if name in LEFTOVERS or name.endswith(".pyc")]


def test_an_installed_wheel_makes_itself_again(from_source, tmp_path):
    opened(from_source).extractall(tmp_path)
    assert wheel_made_in(tmp_path) == from_source
