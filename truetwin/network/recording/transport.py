"""An httpx transport that records what passes through it."""

import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

import anyio
import httpx

from truetwin.messages.http import Exchange
from truetwin.network.exchanges import Collected, exchange_of


class _PendingCall:
    """One call, from its start until it is recorded."""

    def __init__(self, request: httpx.Request, add: Callable[[Exchange], None], under_way: set["_PendingCall"]) -> None:
        self._add, self._under_way = add, under_way
        self._started, self._clock = time.time_ns(), time.monotonic_ns()
        self._sent, self.received = Collected(), Collected()
        self._response: httpx.Response | None = None
        self._lock = threading.Lock()
        self.length: int | None = None
        """The size of the answer's body, if that is known before it comes."""
        self.request = request
        if isinstance(request.stream, httpx.ByteStream):
            self._sent.add(b"".join(request.stream))
            self._sent.ended = True
        else:
            stream = _Upload(request.stream, self._sent)
            self.request = httpx.Request(
                request.method, request.url, headers=request.headers, stream=stream, extensions=request.extensions
            )
        under_way.add(self)

    def answered(self, response: httpx.Response) -> httpx.Response:
        self._response, status, headers = response, response.status_code, response.headers
        length = "" if "transfer-encoding" in headers else headers.get("content-length", "")
        if self.request.method == "HEAD" or status in (101, 204, 304):
            length = "0"
        self.length = int(length) if length.isdecimal() else None
        self.received.ended = self.length == 0
        stream = _Download(response.stream, self)
        return httpx.Response(status, headers=headers, stream=stream, extensions=response.extensions)

    def took(self, chunk: bytes) -> bool:
        """Whether it is known to be the last."""
        self.received.add(chunk)
        self.received.ended = self.received.size == self.length
        return self.received.ended

    def finish(self) -> None:
        with self._lock:
            if self not in self._under_way:
                return
            times = {"started": self._started, "elapsed": time.monotonic_ns() - self._clock}
            try:
                self._add(exchange_of(self.request, self._sent.data, self._response, self.received.data, **times))
            finally:
                self._under_way.discard(self)

    async def afinish(self) -> None:
        if self in self._under_way:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self.finish)


class _Upload(httpx.SyncByteStream, httpx.AsyncByteStream):
    def __init__(self, stream: Any, collected: Collected) -> None:
        self._stream, self._collected = stream, collected

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            self._collected.add(chunk)
            yield chunk
        self._collected.ended = True

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self._collected.add(chunk)
            yield chunk
        self._collected.ended = True


class _Download(httpx.SyncByteStream, httpx.AsyncByteStream):
    """Hands on each chunk as it comes. The exchange is recorded before the reader can know that it has them all."""

    def __init__(self, stream: Any, pending: _PendingCall) -> None:
        self._stream, self._pending = stream, pending

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            if self._pending.took(chunk):
                self._pending.finish()
            yield chunk
        self._pending.received.ended = True
        self._pending.finish()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            if self._pending.took(chunk):
                await self._pending.afinish()
            yield chunk
        self._pending.received.ended = True
        await self._pending.afinish()

    def close(self) -> None:
        try:
            self._pending.finish()
        finally:
            self._stream.close()

    async def aclose(self) -> None:
        try:
            await self._pending.afinish()
        finally:
            await self._stream.aclose()


class RecordingTransport(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """A call that fails is recorded with no answer, unless it never reached the application."""

    def __init__(
        self, add: Callable[[Exchange], None], inner: httpx.BaseTransport | httpx.AsyncBaseTransport | None = None
    ) -> None:
        self._add = add
        self._sync: Any = inner
        self._async: Any = inner
        self._under_way: set[_PendingCall] = set()
        self._lock = threading.Lock()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        with self._lock:
            self._sync = self._sync or httpx.HTTPTransport()
        pending = _PendingCall(request, self._add, self._under_way)
        try:
            response = pending.answered(self._sync.handle_request(pending.request))
        except BaseException as error:
            self._forget_unsent(pending, error)
            pending.finish()
            raise
        if pending.length == 0:
            pending.finish()
        return response

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        self._async = self._async or httpx.AsyncHTTPTransport()
        pending = _PendingCall(request, self._add, self._under_way)
        try:
            response = pending.answered(await self._async.handle_async_request(pending.request))
        except BaseException as error:
            self._forget_unsent(pending, error)
            await pending.afinish()
            raise
        if pending.length == 0:
            await pending.afinish()
        return response

    def _forget_unsent(self, pending: _PendingCall, error: BaseException) -> None:
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout | httpx.UnsupportedProtocol):
            self._under_way.discard(pending)

    def finish(self) -> None:
        """Record the calls that are still under way, as far as they have come."""
        for pending in list(self._under_way):
            pending.finish()

    def close(self) -> None:
        if self._sync:
            self._sync.close()

    async def aclose(self) -> None:
        if self._async:
            await self._async.aclose()
