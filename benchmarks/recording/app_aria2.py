"""aria2: a school's download queue, by JSON-RPC 2.0 with positional parameters.

Install Debian's `aria2`. Every download comes from a file server that this script runs on loopback. BitTorrent is not
used, and DHT and peer discovery are off.

    python kit.py app_aria2 OUT_DIR [SEQUENCE ...]
"""

import contextlib
import shutil
import sys
import time
from pathlib import Path

import kit

PORT = 23250
FILES_PORT = PORT + 2
SECRET = "not-a-secret-1"
STORE = Path("/tmp/school-downloads")  # answers show it, so it is the same on every instance
SETTLE = 1.5  # seconds: a download starts and ends after the call's answer

FINISHED = ["atlas.pdf", "times-tables.pdf", "anthem.ogg"]
MISSING = "old-syllabus.pdf"
PAUSED = ["volcanoes.mp4", "fractions.zip", "grammar.epub", "planets.png", "recorder-tunes.ogg"]
OTHERS = ["rivers.mp4", "poems.epub", "fossils.zip", "chess.pdf", "insects.png", "choir.ogg"]
ROW = ["gid", "status", "totalLength", "completedLength", "dir"]


def url(name, mirror="main"):
    return f"http://127.0.0.1:{FILES_PORT}/{mirror}/{name}"


@contextlib.contextmanager
def running(data_dir):
    for mirror in ("main", "spare"):
        (data_dir / mirror).mkdir()
        for name in FINISHED + PAUSED + OTHERS:
            (data_dir / mirror / name).write_text(name * 300 * len(name))
    files = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "--directory", data_dir, str(FILES_PORT)]
    aria2 = ["aria2c", "--no-conf", "--no-netrc", "--enable-rpc", f"--rpc-listen-port={PORT}", f"--rpc-secret={SECRET}"]
    aria2 += [f"--dir={STORE}", "--enable-dht=false", "--bt-enable-lpd=false", "--disable-ipv6"]
    STORE.mkdir()
    try:
        with kit.process(files, FILES_PORT), kit.process(aria2, PORT, env={"PATH": "/usr/bin", "HOME": str(data_dir)}):
            yield
    finally:
        shutil.rmtree(STORE)


class Api:
    def __init__(self, client):
        self.client = client
        self.number = 0

    def call(self, method, *params, secret=SECRET):
        self.number += 1
        body = {
            "jsonrpc": "2.0",
            "id": self.number,
            "method": f"aria2.{method}",
            "params": [f"token:{secret}", *params],
        }
        return self.client.post("/jsonrpc", json=body).json().get("result")

    def queue(self, name, **options):
        return self.call("addUri", [url(name)], {"pause": "true", **options})

    def fetch(self, name):
        gid = self.call("addUri", [url(name)], {})
        time.sleep(SETTLE)
        return gid

    def resume(self, gid):
        self.call("unpause", gid)
        time.sleep(SETTLE)

    def status(self, gid):
        return self.call("tellStatus", gid)

    def waiting(self, offset=0, count=100, keys=ROW):
        return [row.get("gid") for row in self.call("tellWaiting", offset, count, keys)]

    def stopped(self, offset=0, count=100, keys=ROW):
        return [row.get("gid") for row in self.call("tellStopped", offset, count, keys)]

    def limit(self, gid, speed):
        self.call("changeOption", gid, {"max-download-limit": speed})


def seed(client, seeding):
    """Ids are random, so every seeding has others."""
    api = Api(client)
    for name in [*FINISHED, MISSING]:
        gid = api.call("addUri", [url(name)])
        while api.status(gid)["status"] in ("waiting", "active"):
            time.sleep(0.1)
    for name in PAUSED:
        api.queue(name)


def capture(client):
    api = Api(client)
    for method in ("getVersion", "getGlobalStat", "getGlobalOption", "tellActive"):
        api.call(method)
    waiting, stopped = api.waiting(), api.stopped()
    api.call("tellWaiting", 0, 100)
    api.call("tellStopped", 0, 100)
    for gid in (*waiting[:3], stopped[0], stopped[1], stopped[3]):
        api.status(gid)
    for gid in waiting[:2]:
        for method in ("getFiles", "getUris", "getOption"):
            api.call(method, gid)
    api.call("getFiles", stopped[0])
    api.call("tellStatus", stopped[2], ROW)
    api.call("tellStatus", waiting[3], ["gid", "status"])
    api.waiting(0, 2)
    api.waiting(2, 2)
    api.waiting(-1, 2)
    api.waiting(keys=["gid", "files"])
    api.stopped(1, 2)
    api.stopped(keys=["gid", "status", "errorCode"])

    rivers = api.queue("rivers.mp4")
    api.status(rivers)
    poems = api.queue("poems.epub", dir=str(STORE / "english"))
    api.status(poems)
    fossils = api.queue("fossils.zip", out="year-4.zip")
    api.status(fossils)
    api.waiting()
    chess = api.fetch("chess.pdf")
    api.status(chess)
    api.stopped()
    api.call("getGlobalStat")
    for gid, speed in ((rivers, "200000"), (waiting[0], "500000")):
        api.limit(gid, speed)
        api.call("getOption", gid)
    api.call("changeOption", fossils, {"dir": str(STORE / "science")})
    api.status(fossils)
    for gid, position, origin in ((poems, 0, "POS_SET"), (waiting[1], 2, "POS_CUR"), (waiting[0], 0, "POS_END")):
        api.call("changePosition", gid, position, origin)
        api.waiting()
    api.call("changeUri", rivers, 1, [], [url("rivers.mp4", "spare")])
    api.call("getUris", rivers)
    for gid in (poems, waiting[2]):
        api.resume(gid)
        api.status(gid)
    api.waiting()
    api.stopped()
    api.call("changeGlobalOption", {"max-concurrent-downloads": "2"})
    api.call("getGlobalOption")

    for gid in (rivers, fossils):
        api.call("remove", gid)
        api.status(gid)
        api.waiting()
    for gid in (chess, stopped[3]):
        api.call("removeDownloadResult", gid)
        api.status(gid)
        api.stopped()
    api.call("getGlobalStat")

    api.status("00000000000000aa")
    api.call("remove", "00000000000000aa")
    api.call("pause", waiting[0])
    api.call("unpause", stopped[0])
    api.call("removeDownloadResult", waiting[0])
    api.call("addUri", [])
    api.limit(waiting[0], "fast")
    api.call("tellEverything")
    api.call("getVersion", secret="mistyped")
    api.call("purgeDownloadResult")
    api.stopped()


def everyday(client):
    """A teacher queues next week's material, fetches what is urgent, and clears the list."""
    api = Api(client)
    api.call("getGlobalStat")
    waiting = api.waiting(keys=["gid", "status", "files"])
    for row in api.call("tellStopped", 0, 100):
        if row["status"] == "error":
            api.call("removeDownloadResult", row["gid"])
    insects, choir, rivers = (api.queue(name) for name in ("insects.png", "choir.ogg", "rivers.mp4"))
    api.limit(rivers, "300000")
    api.call("changePosition", choir, 0, "POS_SET")
    api.call("changeOption", insects, {"dir": str(STORE / "biology")})
    api.resume(choir)
    api.call("tellActive")
    api.call("tellStatus", choir, ROW)
    api.call("getFiles", api.fetch("poems.epub"))
    api.call("remove", waiting[4])
    api.call("changeUri", waiting[0], 1, [url(PAUSED[0])], [url(PAUSED[0], "spare")])
    api.resume(waiting[1])
    api.call("pause", insects)
    api.call("changeGlobalOption", {"max-overall-download-limit": "1000000"})
    api.status(rivers)
    api.waiting()
    api.call("removeDownloadResult", api.stopped()[0])
    api.call("getGlobalStat")


def reads(client):
    api = Api(client)
    waiting, stopped = api.waiting(), api.stopped()
    for gid in (*waiting[3:], *stopped[2:]):
        api.status(gid)
        api.call("getFiles", gid)
    api.call("getUris", waiting[4])
    api.call("getOption", waiting[2])
    for method in ("getGlobalStat", "getVersion", "tellActive"):
        api.call(method)


def queries(client):
    api = Api(client)
    for offset, count in ((1, 3), (3, 10), (0, 1), (9, 5), (-2, 3)):
        api.waiting(offset, count)
    for offset, count in ((0, 3), (2, 5), (-1, 1)):
        gids = api.stopped(offset, count)
    api.waiting(keys=["gid"])
    api.waiting(2, 2, ["status", "files"])
    api.stopped(keys=["gid", "totalLength", "errorCode"])
    api.call("tellStopped", 1, 1)
    api.call("tellStatus", gids[0], ["status", "errorCode", "errorMessage"])
    api.call("tellActive", ROW)


def crud(client):
    api = Api(client)
    insects = api.queue("insects.png", dir=str(STORE / "year-2"))
    api.status(insects)
    api.limit(insects, "64000")
    api.call("getOption", insects)
    choir = api.queue("choir.ogg")
    api.call("getUris", choir)
    api.waiting()
    api.resume(choir)
    api.status(choir)
    api.call("remove", insects)
    api.waiting()
    api.call("removeDownloadResult", choir)
    api.status(choir)
    api.stopped()


def edit_seeded(client):
    api = Api(client)
    waiting, stopped = api.waiting(), api.stopped()
    api.call("changeOption", waiting[3], {"dir": str(STORE / "space")})
    api.call("tellStatus", waiting[3], ROW)
    api.limit(waiting[4], "90000")
    api.call("getOption", waiting[4])
    api.call("remove", waiting[1])
    api.resume(waiting[0])
    api.call("tellStatus", waiting[0], ROW)
    api.waiting()
    api.call("removeDownloadResult", stopped[1])
    api.stopped()
    api.call("changeGlobalOption", {"max-concurrent-downloads": "7"})
    api.call("getGlobalOption")


def relations(client):
    """A download's addresses, its place in the queue, and the global counts."""
    api = Api(client)
    waiting = api.waiting()
    api.call("changeUri", waiting[2], 1, [], [url(PAUSED[2], "spare")])
    api.call("getUris", waiting[2])
    api.call("getFiles", waiting[2])
    api.call("changePosition", waiting[4], 1, "POS_SET")
    api.waiting()
    api.queue("chess.pdf")
    api.call("getGlobalStat")
    api.call("getFiles", api.fetch("fossils.zip"))
    api.call("remove", waiting[0])
    api.call("getGlobalStat")
    api.call("purgeDownloadResult")
    api.stopped()
    api.waiting()
    api.call("getGlobalStat")


def errors(client):
    api = Api(client)
    waiting, stopped = api.waiting(), api.stopped()
    for method in ("tellStatus", "getFiles", "remove", "unpause"):
        api.call(method, "0123456789abcdef")
    api.call("pause", waiting[3])
    api.call("unpause", stopped[1])
    api.call("removeDownloadResult", waiting[2])
    api.call("addUri", ["not an address"])
    api.limit(waiting[1], "slow")
    api.call("changePosition", waiting[1], 0, "POS_MIDDLE")
    api.call("listDownloads")
    api.call("getGlobalStat", secret="forgotten")
    api.waiting()


PROBES = {
    "reads": reads,
    "queries": queries,
    "crud": crud,
    "edit-seeded": edit_seeded,
    "relations": relations,
    "errors": errors,
}
