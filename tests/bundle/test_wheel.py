import io
import subprocess
import sys
import zipfile

from truetwin.bundle.wheel import PACKAGE, own_wheel


def test_the_wheel_holds_the_whole_package_and_its_extra():
    archive = zipfile.ZipFile(io.BytesIO(own_wheel().data))
    files = (it for it in PACKAGE.rglob("[!.]*") if it.is_file() and "__pycache__" not in it.parts)
    assert {it.relative_to(PACKAGE.parent).as_posix() for it in files} <= set(archive.namelist())
    [metadata] = (archive.read(name) for name in archive.namelist() if name.endswith("/METADATA"))
    assert b"Provides-Extra: network\n" in metadata


def test_an_installed_wheel_makes_itself_again(tmp_path):
    wheel = own_wheel()
    zipfile.ZipFile(io.BytesIO(wheel.data)).extractall(tmp_path)
    code = "import sys; from truetwin.bundle.wheel import own_wheel; sys.stdout.buffer.write(own_wheel().data)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True).stdout == wheel.data
