"""An episode behind an httpx client. It stands apart because httpx is an extra."""

import threading
from typing import TYPE_CHECKING

import httpx

from truetwin.episodes.http import MAX_REQUEST, TOO_LARGE, json_reply, reply_to, request_of

if TYPE_CHECKING:
    from truetwin.episodes.episode import Episode


class EpisodeTransport(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """For `httpx.Client` and `httpx.AsyncClient`. The episode answers whatever host a request names."""

    def __init__(self, episode: "Episode") -> None:
        self._episode = episode
        self._turn = threading.Lock()
        """Threads may share a client, and an episode takes one call at a time."""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url, data = request.url, request.read()
        if len(data) > MAX_REQUEST:
            reply = json_reply(413, TOO_LARGE)
        else:
            sent = request_of(request.method, url.raw_path.partition(b"?")[0], url.query, request.headers.raw, data)
            with self._turn:
                reply = reply_to(self._episode, sent, f"{url.scheme or 'http'}://{url.netloc.decode() or 'localhost'}")
        return httpx.Response(reply.status, headers=reply.raw_headers, stream=httpx.ByteStream(reply.body))

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        await request.aread()
        return self.handle_request(request)
