"""The running truetwin as a wheel, made without a build tool or a network."""

import base64
import hashlib
import io
import re
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from truetwin.errors import InputError

PACKAGE = Path(__file__).parent.parent

_EXTRA = re.compile(r"""extra\s*==\s*['"]([\w.-]+)""")
_LEFTOVER = re.compile(r"__pycache__|[.#].*|.*(~|\.py[co]|\.orig|\.rej|\.bak)")
_WHEEL = b"Wheel-Version: 1.0\nGenerator: truetwin\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_ENTRY_POINTS = b"[console_scripts]\ntruetwin = truetwin.cli:main\n"


class Wheel(NamedTuple):
    file_name: str
    version: str
    data: bytes


class _Project(NamedTuple):
    version: str
    python: str
    requirements: list[str]
    """Those of an extra carry its marker."""
    license: str


def own_wheel() -> Wheel:
    project = _source_project() or _installed_project()
    stem = f"truetwin-{project.version}"
    sources = filter(_is_shipped, PACKAGE.rglob("*"))
    members = dict(sorted((f"truetwin/{path.relative_to(PACKAGE).as_posix()}", path.read_bytes()) for path in sources))
    members |= {
        f"{stem}.dist-info/METADATA": _metadata(project),
        f"{stem}.dist-info/WHEEL": _WHEEL,
        f"{stem}.dist-info/entry_points.txt": _ENTRY_POINTS,
        f"{stem}.dist-info/licenses/LICENSE": project.license.encode(),
    }
    record = f"{stem}.dist-info/RECORD"
    rows = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in members.items()]
    members[record] = "".join([*rows, f"{record},,\n"]).encode()
    return Wheel(f"{stem}-py3-none-any.whl", project.version, _zipped(members))


def _is_shipped(path: Path) -> bool:
    """Every file of the package, of whatever kind, but not what Python or an editor leaves beside them."""
    return path.is_file() and not any(map(_LEFTOVER.fullmatch, path.relative_to(PACKAGE).parts))


def _source_project() -> _Project | None:
    """In a source tree, since the metadata of an editable install is only as new as the install."""
    try:
        table = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text("utf-8")).get("project", {})
        license_text = (PACKAGE.parent / "LICENSE").read_text("utf-8")
    except (OSError, ValueError):
        return None
    if table.get("name") != "truetwin":
        return None
    optional = table["optional-dependencies"]
    extras = [f"{requirement}; extra == '{extra}'" for extra in optional for requirement in optional[extra]]
    return _Project(table["version"], table["requires-python"], [*table["dependencies"], *extras], license_text)


def _installed_project() -> _Project:
    try:
        found = metadata.distribution("truetwin")
    except metadata.PackageNotFoundError:
        raise InputError("truetwin is not installed, so it cannot be put in a bundle. Install it with pip.") from None
    license_text = found.read_text("licenses/LICENSE") or ""
    return _Project(found.version, found.metadata["Requires-Python"], found.requires or [], license_text)


def _metadata(project: _Project) -> bytes:
    extras = sorted(set(_EXTRA.findall(" ".join(project.requirements))))
    lines = [
        "Metadata-Version: 2.4",
        "Name: truetwin",
        f"Version: {project.version}",
        "License-File: LICENSE",
        f"Requires-Python: {project.python}",
        *(f"Provides-Extra: {extra}" for extra in extras),
        *(f"Requires-Dist: {requirement}" for requirement in project.requirements),
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def _zipped(members: dict[str, bytes]) -> bytes:
    """Undated and uncompressed, so that neither the clock nor the zlib at hand changes the bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            info = zipfile.ZipInfo(name)
            info.create_system, info.external_attr = 3, 0o100644 << 16
            archive.writestr(info, data)
    return buffer.getvalue()
