"""Unpacking compressed data and archives, within a budget that the whole capture shares."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial

from truetwin.errors import InputError
from truetwin.messages.options import DEFAULT_MAX_SIZE

MAX_WRAPPINGS = 3
MAX_MEMBERS = 200_000
ZSTD_MARK = b"\x28\xb5\x2f\xfd"
_ZSTD_PIECE = 256
"""zstd cannot be told to stop, so it is fed little: a piece of this size unpacks to 8 MiB at most."""
_DAMAGED = "a compressed body is damaged"
_CHUNK = 1024**2
_KEPT_UNMEASURED = 32 * 1024**2
"""Past this, a stream is measured before any more of it is held, so that a bomb is refused in little memory."""


class UnreadableMemberError(InputError):
    """One member of an archive cannot be read. The others may be."""


class DamagedMemberError(UnreadableMemberError):
    """The cause is damage, and not a password or a way of packing."""


class DamagedStreamError(ValueError):
    """The bytes are not in the coding that is named, or that coding is not read."""


class Budget:
    """How many more bytes a capture may unpack to."""

    def __init__(self, limit: int = DEFAULT_MAX_SIZE) -> None:
        self.limit = self.left = limit

    def check(self, size: int) -> None:
        if size > self.left:
            raise InputError(
                f"is larger than the limit of {self.limit:,} bytes once unpacked. Split it, or raise --max-size."
            )

    def spend(self, size: int) -> None:
        self.check(size)
        self.left -= size


def _zlib_chunks(data: bytes, window: int) -> Iterator[bytes]:
    """A gzip stream may have several members."""
    rest = data
    while True:
        stream, source = zlib.decompressobj(window), io.BytesIO(rest)
        while not stream.eof:
            piece = stream.unconsumed_tail or source.read(_CHUNK // 16)
            chunk = stream.decompress(piece, _CHUNK)
            if not piece and not chunk:
                raise zlib.error("the stream is cut off")
            yield chunk
        rest = stream.unused_data + source.read()
        if not rest.startswith(b"\x1f\x8b"):
            return


def _brotli_chunks(data: bytes) -> Iterator[bytes]:
    import brotli

    stream, piece = brotli.Decompressor(), data
    while not stream.is_finished():
        try:
            chunk = stream.process(piece, output_buffer_limit=_CHUNK)
        except brotli.error:
            raise DamagedStreamError(_DAMAGED) from None
        if not chunk and not stream.is_finished():
            raise DamagedStreamError(_DAMAGED)
        piece = b""
        yield chunk


def _zstd_chunks(data: bytes) -> Iterator[bytes]:
    """A stream may have several frames."""
    import zstandard

    decompressor, source = zstandard.ZstdDecompressor(), io.BytesIO(data)
    while source.tell() < len(data):
        frame = decompressor.decompressobj()
        while not frame.eof:
            if not (piece := source.read(_ZSTD_PIECE)):
                raise DamagedStreamError(_DAMAGED)
            try:
                yield frame.decompress(piece)
            except zstandard.ZstdError:
                raise DamagedStreamError(_DAMAGED) from None
        source.seek(-len(frame.unused_data), io.SEEK_CUR)


def _joined(chunks: Callable[[], Iterator[bytes]], budget: Budget) -> bytes:
    kept, size = [], 0
    for chunk in chunks():
        size += len(chunk)
        budget.check(size)
        if size <= _KEPT_UNMEASURED:
            kept.append(chunk)
    budget.spend(size)
    whole = io.BytesIO()
    whole.writelines(kept if size <= _KEPT_UNMEASURED else chunks())
    return whole.getvalue()


def inflate(data: bytes, budget: Budget, raw: bool = False) -> bytes:
    """A gzip or zlib stream, or with `raw` a bare deflate one. Raises zlib.error if it is damaged."""
    return _joined(partial(_zlib_chunks, data, -zlib.MAX_WBITS if raw else zlib.MAX_WBITS | 32), budget)


def decompress(data: bytes, coding: str, budget: Budget) -> bytes:
    """Undo one of HTTP's content codings, named in lower case. Raises DamagedStreamError."""
    if coding in ("br", "zstd"):
        return _joined(partial(_brotli_chunks if coding == "br" else _zstd_chunks, data), budget)
    if coding not in ("gzip", "x-gzip", "deflate"):
        raise DamagedStreamError("a body may still be compressed in a way that is not read")
    try:
        return inflate(data, budget, raw=coding == "deflate" and not is_compressed(data))
    except zlib.error:
        raise DamagedStreamError(_DAMAGED) from None


def is_compressed(data: bytes) -> bool:
    """Whether it starts as gzip or zlib does."""
    return data[:2] in (b"\x1f\x8b", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")


class Archive:
    """A zip file. Its members are read into memory, and never written to disk."""

    def __init__(self, data: bytes, budget: Budget) -> None:
        self._budget = budget
        too_many = InputError(f"has more than the limit of {MAX_MEMBERS:,} archive members. Split it.")
        if data.count(b"PK\x01\x02") > 2 * MAX_MEMBERS:
            raise too_many
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except Exception as error:  # zipfile lets many kinds through on damaged input.
            raise InputError(
                f"is a zip archive that is damaged or cut off ({error}). Export or copy it again."
            ) from None
        members = [member for member in self._zip.infolist() if not member.filename.endswith("/")]
        if len(members) > MAX_MEMBERS:
            raise too_many
        budget.check(sum(member.file_size for member in members))
        self._members = {member.filename.replace("\\", "/"): member for member in members}
        self.names = list(self._members)
        """In the order of the archive's directory."""

    def read(self, name: str) -> bytes | None:
        """None if there is no such member."""
        member = self._members.get(name)
        if member is None:
            return None
        if member.flag_bits & 1:
            raise UnreadableMemberError("is an encrypted archive. Save it again without a password.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UnreadableMemberError(
                f"has a member, {name!r}, that is not stored or deflated. Pack it again as a plain zip."
            )
        self._budget.spend(member.file_size)
        try:
            with self._zip.open(member) as file:
                return file.read(member.file_size)
        except Exception as error:
            raise DamagedMemberError(f"has a damaged member, {name!r} ({error}). Export or copy it again.") from None
