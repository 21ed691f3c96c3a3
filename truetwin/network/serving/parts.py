"""The JSON that an AgentEnv part carries: in line, as base64, in a file, or behind an https address."""

import asyncio
import base64
import os
import ssl
import stat
from dataclasses import dataclass
from urllib.parse import SplitResult, urlsplit
from urllib.request import url2pathname

import httpx

from truetwin.errors import InputError
from truetwin.values.jsonvalue import Json, loads

MAX_PART_BYTES = 64 * 1024 * 1024
DOWNLOAD_SECONDS = 30

_URI = "/file/uri"


class PartError(InputError):
    """A part cannot be used. The message never quotes its address, which may be signed."""

    def __init__(self, pointer: str, message: str, reason: str | None = None) -> None:
        super().__init__(message)
        self.pointer = pointer
        """Within the part."""
        self.reason = reason


class DownloadError(PartError):
    """The part is in order, and fetching it failed."""

    def __init__(self, cause: str, reason: str) -> None:
        super().__init__(_URI, f"The download failed: {cause}.", reason)


@dataclass(frozen=True)
class PartReader:
    allow_files: bool
    allow_downloads: bool

    async def read(self, part: Json) -> Json:
        if type(part) is not dict:
            raise PartError("", "A part must be an object.")
        if part.get("kind") == "data":
            if "data" not in part:
                raise PartError("/data", "A data part needs `data`.")
            return part["data"]
        if part.get("kind") != "file":
            raise PartError("/kind", "A part must be of kind `data` or `file`.")
        content = await self._content(part.get("file"))
        try:
            return loads(content.decode("utf-8-sig"))
        except ValueError:
            raise PartError("/file", "The file is not JSON in UTF-8.") from None

    async def _content(self, file: Json) -> bytes:
        given = [name for name in ("bytes", "uri") if file.get(name) is not None] if type(file) is dict else []
        if len(given) != 1:
            raise PartError("/file", "A file must be an object with either `bytes` or `uri`.")
        name = given[0]
        if type(file[name]) is not str:
            raise PartError(f"/file/{name}", f"`{name}` must be a string.")
        return _decoded(file[name]) if name == "bytes" else await self._fetch(file[name])

    async def _fetch(self, uri: str) -> bytes:
        try:
            address = urlsplit(uri)
        except ValueError:
            raise PartError(_URI, "The uri is malformed.") from None
        if address.scheme == "file":
            if not self.allow_files:
                raise PartError(_URI, "This server reads no file:// part unless started with --allow-file-parts.")
            return await asyncio.to_thread(_read_file, _path_of(address))
        if address.scheme == "https":
            if not self.allow_downloads:
                raise PartError(_URI, "This server fetches no https:// part unless started with --allow-https-parts.")
            return await _download(uri)
        raise PartError(_URI, "The uri must start with file:// or https://.")


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise PartError("/file/bytes", "`bytes` is not base64.") from None


def _path_of(address: SplitResult) -> str:
    if address.netloc.lower() not in ("", "localhost") or not address.path.startswith("/"):
        raise PartError(_URI, "A file:// uri must give an absolute path, and no host but localhost.")
    return url2pathname(address.path)


def _read_file(path: str) -> bytes:
    try:
        return _read_regular_file(path)
    except (FileNotFoundError, NotADirectoryError):
        raise PartError(_URI, "The file does not exist.", "not-found") from None
    except PermissionError:
        raise PartError(_URI, "The server may not read the file.", "permission") from None
    except (OSError, ValueError):
        raise PartError(_URI, "The file could not be read.", "read-failed") from None


def _read_regular_file(path: str) -> bytes:
    before = os.stat(path)  # noqa: PTH116 - compared with the open file's own status
    if not stat.S_ISREG(before.st_mode):
        raise PartError(_URI, "The uri does not name a regular file.", "not-regular-file")
    _check_size(before.st_size)
    # Without blocking, in case a pipe has taken the file's place meanwhile.
    with os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0)), "rb") as file:
        content = file.read(before.st_size + 1)
        after = os.fstat(file.fileno())
    if not os.path.samestat(before, after) or before.st_mtime_ns != after.st_mtime_ns or len(content) != before.st_size:
        raise PartError(_URI, "The file changed while it was read.", "changed")
    return content


async def _download(uri: str) -> bytes:
    try:
        async with asyncio.timeout(DOWNLOAD_SECONDS):
            return await _get(uri)
    except TimeoutError:
        raise DownloadError(f"it took more than {DOWNLOAD_SECONDS} s", "timeout") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError, OverflowError):
        raise PartError(_URI, "The uri is malformed.") from None
    except (httpx.HTTPError, OSError) as error:
        raise DownloadError(f"the connection broke or was not made ({type(error).__name__})", "network") from None


async def _get(uri: str) -> bytes:
    """Uncompressed, so that the bound on what is received also bounds what is held."""
    content = bytearray()
    async with (
        httpx.AsyncClient(trust_env=False, verify=ssl.create_default_context(), timeout=None) as client,
        client.stream("GET", uri, headers={"accept-encoding": "identity"}) as response,
    ):
        if not response.is_success:
            raise DownloadError(f"the status was {response.status_code}", "http-status")
        async for chunk in response.aiter_raw():
            content += chunk
            _check_size(len(content))
    return bytes(content)


def _check_size(size: int) -> None:
    if size > MAX_PART_BYTES:
        raise PartError(_URI, f"The file is larger than {MAX_PART_BYTES >> 20} MiB.")
