"""A small application on loopback, for the recorder to record."""

import gzip
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from truetwin.api.inspecting import Inspection
from truetwin.captures.loading import CaptureFile
from truetwin.messages.options import Options
from truetwin.network.exchanges import BODY_LIMIT

ZIPPED = gzip.compress(b'{"zipped": true}')


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def body(self):
        if "transfer-encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        data = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            data += chunk
        return data

    def reply(self, data, *headers, status=200, length=None):
        self.send_response(status)
        for pair in (*headers, ("Content-Length", length or len(data)), ("Connection", "close")):
            self.send_header(*pair)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    def answer(self):
        body, as_json = self.body(), ("Content-Type", "application/json")
        self.server.seen = self.headers
        match self.path:
            case "/zip":
                self.reply(ZIPPED, as_json, ("Content-Encoding", "gzip"))
            case "/moved":
                cookies = ("Set-Cookie", "a=HIDE; Domain=shop.test"), ("Set-Cookie", "b=HIDE")
                self.reply(b"", ("Location", f"{self.server.url}/zip"), *cookies, status=302)
            case "/large":
                self.reply(b"x" * (BODY_LIMIT + 1))
            case "/broken":
                self.reply(b"half", length=100)
            case "/silent":
                self.close_connection = True
            case "/stream":
                self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\none\n\r\n")
                self.server.go_on.acquire(timeout=10)
                self.wfile.write(b"4\r\ntwo\n\r\n0\r\n\r\n")
            case _:
                self.reply(json.dumps({"target": self.path, "body": body.decode()}).encode(), as_json)

    do_GET = do_HEAD = do_POST = do_DELETE = answer


@contextmanager
def application():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.go_on = f"http://127.0.0.1:{server.server_port}", threading.Semaphore(0)
        server.handle_error = lambda *arguments: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def recorded(har):
    Inspection(har, Options(), strict=True)
    return CaptureFile(har, Options()).recording().exchanges
