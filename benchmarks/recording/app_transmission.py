"""Transmission 3: the daemon that shares a town archive's collections. Every call is a POST to one URL.

Install Debian's `transmission-daemon`. The torrents are made here and name no tracker. DHT, local peer discovery, peer
exchange, uTP and port forwarding are off, and every port is on loopback, so the daemon contacts nothing.

    python kit.py app_transmission OUT_DIR [SEQUENCE ...]
"""

import base64
import contextlib
import hashlib
import json
import shutil
import time
from pathlib import Path

import kit

PORT = 23210
URL = "/transmission/rpc"
SESSION = "X-Transmission-Session-Id"
STORE = Path("/tmp/town-archive")  # answers show it, so it is the same on every instance
PIECE = 16384
SETTLE = 1.2  # seconds: the daemon checks, starts and stops a torrent after it has answered

SETTINGS = {
    "rpc-port": PORT,
    "rpc-bind-address": "127.0.0.1",
    "peer-port": PORT + 2,
    "bind-address-ipv4": "127.0.0.1",
    "bind-address-ipv6": "::1",
    "dht-enabled": False,
    "lpd-enabled": False,
    "pex-enabled": False,
    "utp-enabled": False,
    "port-forwarding-enabled": False,
    "blocklist-enabled": False,
    "download-dir": str(STORE / "incoming"),
    "incomplete-dir": str(STORE / "partial"),
}
TORRENTS = [  # name, files and their sizes, labels, whether the data is there, whether it runs
    ("parish-maps-1890", {"north.tif": 70000, "south.tif": 52000, "index.txt": 900}, ["maps"], True, True),
    ("harbour-photographs", {"quay.jpg": 41000, "cranes.jpg": 38000}, ["photos", "public"], True, True),
    ("council-minutes", {"1951.pdf": 23000, "1952.pdf": 26000, "1953.pdf": 21000}, ["text"], True, False),
    ("oral-history", {"baker.ogg": 96000, "pilot.ogg": 88000}, ["audio", "public"], False, False),
    ("tram-timetables", {"summer.csv": 6000, "winter.csv": 5000}, [], False, False),
    ("flood-newsreel", {"reel.ogv": 150000, "notes.txt": 1200}, ["film"], False, False),
]
ROW = ["id", "name", "status", "percentDone", "totalSize", "labels", "queuePosition"]
LIMITS = ["id", "downloadLimit", "downloadLimited", "uploadLimit", "uploadLimited", "bandwidthPriority", "peer-limit"]
RATIO = ["id", "seedRatioLimit", "seedRatioMode"]
FILES = ["id", "name", "files", "wanted", "priorities", "sizeWhenDone"]
DETAIL = [*ROW, "hashString", "addedDate", "comment", "downloadDir", "isPrivate", "pieceCount", "error", "errorString"]
SPEEDS = ["speed-limit-down", "speed-limit-down-enabled", "speed-limit-up", "alt-speed-enabled", "download-queue-size"]


def bencode(value):
    if isinstance(value, int):
        return b"i%de" % value
    if isinstance(value, list):
        return b"l" + b"".join(map(bencode, value)) + b"e"
    if isinstance(value, dict):
        return b"d" + b"".join(bencode(key) + bencode(value[key]) for key in sorted(value)) + b"e"
    data = value.encode() if isinstance(value, str) else value
    return b"%d:%s" % (len(data), data)


def content(file, size):
    return hashlib.shake_128(file.encode()).digest(size)


def metainfo(name, files):
    data = b"".join(content(file, size) for file, size in files.items())
    info = {
        "name": name,
        "private": 1,
        "piece length": PIECE,
        "pieces": b"".join(hashlib.sha1(data[at : at + PIECE]).digest() for at in range(0, len(data), PIECE)),
        "files": [{"path": [file], "length": size} for file, size in files.items()],
    }
    return base64.b64encode(bencode({"info": info, "comment": f"Town archive: {name}"})).decode()


@contextlib.contextmanager
def running(data_dir):
    (data_dir / "settings.json").write_text(json.dumps(SETTINGS))
    STORE.mkdir()
    try:
        for name, files, _, present, _ in TORRENTS:
            if present:
                (STORE / "incoming" / name).mkdir(parents=True)
                for file, size in files.items():
                    (STORE / "incoming" / name / file).write_bytes(content(file, size))
        with kit.process(["transmission-daemon", "--foreground", "--config-dir", data_dir], PORT):
            yield
    finally:
        shutil.rmtree(STORE)


class Api:
    def __init__(self, client):
        self.client = client
        self.tag = 0

    def call(self, method, arguments=None):
        self.tag += 1
        body = {"method": method, "arguments": arguments or {}, "tag": self.tag}
        return self.client.post(URL, json=body).json()["arguments"]

    def get(self, ids=None, fields=ROW, **more):
        chosen = {} if ids is None else {"ids": ids}
        return self.call("torrent-get", {"fields": fields, **chosen, **more})["torrents"]

    def ids(self):
        return {row["name"]: row["id"] for row in self.get()}

    def add(self, name, files, **more):
        answer = self.call("torrent-add", {"metainfo": metainfo(name, files), "paused": True, **more})
        time.sleep(SETTLE)
        return answer.get("torrent-added", {}).get("id")

    def set(self, ids, **values):
        self.call("torrent-set", {"ids": ids, **values})

    def act(self, method, ids, **more):
        self.call(method, {"ids": ids, **more})
        time.sleep(SETTLE)

    def settings(self, fields=SPEEDS):
        return self.call("session-get", {"fields": fields})

    def stale_session(self):
        self.client.post(URL, json={"method": "session-stats"}, headers={SESSION: "expired"})


def seed(client, seeding):
    """Ids are serial, so each seeding first spends some."""
    headers = {SESSION: client.post(URL).headers[SESSION]}
    client.headers.update(headers)
    api = Api(client)

    def add(name, files):
        return api.call("torrent-add", {"metainfo": metainfo(name, files), "paused": True})["torrent-added"]["id"]

    for number in range(11 * seeding):
        api.call("torrent-remove", {"ids": [add(f"spent-{number}", {"a": 1})]})
    ids = {name: add(name, files) for name, files, *_ in TORRENTS}
    while any(row["status"] for row in api.get()):
        time.sleep(0.2)
    for name, _, labels, _, _ in TORRENTS:
        api.set([ids[name]], labels=labels)
    api.set([ids["harbour-photographs"]], uploadLimit=250, uploadLimited=True)
    api.set([ids["oral-history"]], bandwidthPriority=1)
    api.act("torrent-start", [ids[name] for name, *_, runs in TORRENTS if runs])
    return headers


def capture(client):
    api = Api(client)
    api.stale_session()
    api.call("session-get")
    api.call("session-stats")
    ids = api.ids()
    hashes = [row["hashString"] for row in api.get(fields=DETAIL)]
    for fields in (LIMITS, RATIO, FILES, ["id", "name"]):
        api.get(fields=fields)
    maps, photos, minutes, voices, trams, _ = ids.values()
    for torrent in (maps, photos, voices):
        api.get([torrent], DETAIL)
    api.get([minutes], FILES)
    api.get([maps, trams])
    api.get([photos, minutes, voices], LIMITS)
    api.get(trams)
    api.get([hashes[1]])
    api.get([hashes[4]], DETAIL)
    api.get(fields=["id", "name", "status"], format="table")

    posters = api.add("theatre-posters", {"1920.png": 30000, "1921.png": 34000})
    api.get([posters], DETAIL)
    census = api.add("census-1901", {"east.csv": 18000, "west.csv": 17000}, **{"download-dir": str(STORE / "tables")})
    api.get([census], DETAIL)
    songs = api.add("choir-songs", {"spring.ogg": 60000}, bandwidthPriority=-1)
    api.get([songs], LIMITS)
    api.get()
    api.call("session-stats")
    for torrent, values, fields in (
        (posters, {"labels": ["print", "public"]}, ROW),
        (census, {"labels": ["text"]}, ROW),
        (posters, {"downloadLimit": 400, "downloadLimited": True}, LIMITS),
        (maps, {"uploadLimit": 80, "uploadLimited": True}, LIMITS),
        (census, {"bandwidthPriority": 1, "peer-limit": 20}, LIMITS),
        (songs, {"seedRatioLimit": 1.5, "seedRatioMode": 1}, RATIO),
        (posters, {"files-unwanted": [1]}, FILES),
        (census, {"priority-high": [0]}, FILES),
    ):
        api.set([torrent], **values)
        api.get([torrent], fields)
    api.set([songs, trams], labels=["review"])
    api.get()
    for method, torrent in (
        ("torrent-start", posters),
        ("torrent-start", census),
        ("torrent-stop", posters),
        ("torrent-stop", maps),
        ("torrent-start", maps),
        ("torrent-verify", minutes),
    ):
        api.act(method, [torrent])
        api.get([torrent])
    for method, torrent in (("queue-move-top", songs), ("queue-move-down", songs), ("queue-move-bottom", photos)):
        api.call(method, {"ids": [torrent]})
        api.get()
    for torrent, folder in ((posters, "print"), (minutes, "council")):
        api.act("torrent-set-location", [torrent], location=str(STORE / folder), move=True)
        api.get([torrent], DETAIL)
    api.act("torrent-rename-path", [songs], path="choir-songs", name="choir-1974")
    api.get([songs], FILES)
    api.settings()
    api.call("session-set", {"speed-limit-down": 900, "speed-limit-down-enabled": True})
    api.settings()
    api.call("session-set", {"alt-speed-enabled": True, "download-queue-size": 3})
    api.settings()

    api.act("torrent-remove", [posters])
    api.get([posters])
    api.act("torrent-remove", [census, songs], **{"delete-local-data": True})
    api.get()
    api.call("session-stats")

    api.add(*TORRENTS[0][:2])
    api.call("torrent-add", {"metainfo": base64.b64encode(b"not a torrent").decode()})
    api.call("torrent-add")
    api.call("torrent-get", {"ids": [maps]})
    api.get([9000])
    api.set([9000], labels=["lost"])
    api.set([maps], labels=["a,b"])
    api.call("torrent-set-location", {"ids": [maps]})
    api.call("torrent-polish")


def everyday(client):
    """An archivist takes in a donation, makes room for it, and throttles the daemon for opening hours."""
    api = Api(client)
    api.call("session-get")
    ids = api.ids()
    letters = api.add("mill-letters", {"1911.pdf": 22000, "1912.pdf": 19000, "scans.zip": 90000})
    plans = api.add("mill-plans", {"ground.tif": 48000, "roof.tif": 33000})
    api.set([letters, plans], labels=["donation"])
    api.get([letters], FILES)
    api.set([letters], **{"files-unwanted": [2]})
    api.call("queue-move-top", {"ids": [plans]})
    api.act("torrent-start", [letters, plans])
    api.get()
    api.call("session-stats")
    api.get([ids["tram-timetables"]], DETAIL)
    api.act("torrent-remove", [ids["tram-timetables"]], **{"delete-local-data": True})
    api.act("torrent-set-location", [ids["council-minutes"]], location=str(STORE / "council"), move=True)
    api.act("torrent-start", [ids["council-minutes"]])
    seeding = [row["id"] for row in api.get() if row["percentDone"] == 1]
    api.set(seeding, uploadLimit=120, uploadLimited=True)
    api.call("session-set", {"alt-speed-enabled": True})
    api.add("mill-plans", {"ground.tif": 48000, "roof.tif": 33000})
    api.act("torrent-stop", [letters])
    api.set([plans], bandwidthPriority=1)
    api.get(fields=LIMITS)
    api.act("torrent-rename-path", [letters], path="mill-letters", name="cotton-mill-letters")
    api.set([ids["flood-newsreel"]], labels=["film", "public"])
    api.get([plans], DETAIL)
    api.get()
    api.call("session-stats")


def reads(client):
    api = Api(client)
    for torrent in list(api.ids().values())[2:]:
        api.get([torrent], DETAIL)
        api.get([torrent], FILES)
    api.get(fields=LIMITS)
    api.get(fields=RATIO)
    api.settings()
    api.call("session-get")
    api.call("session-stats")


def queries(client):
    api = Api(client)
    rows = api.get(fields=["id", "hashString", "name"])
    ids, hashes = [row["id"] for row in rows], [row["hashString"] for row in rows]
    for chosen in (ids[3:], [ids[5], ids[0]], ids[2], hashes[:2], hashes[5], [ids[1], hashes[3]], [ids[4], 7000], []):
        api.get(chosen)
    api.get(fields=["name", "totalSize"])
    api.get(fields=["id", "labels", "uploadLimit"])
    api.get(ids[:2], ["name", "downloadDir", "leftUntilDone"])
    api.get(ids[1:4], ["id", "name", "totalSize"], format="table")
    api.settings(["version", "download-dir"])
    api.settings(["peer-limit-global"])


def crud(client):
    api = Api(client)
    diaries = api.add("keepers-diaries", {"1930.pdf": 27000, "1931.pdf": 29000})
    api.get([diaries], DETAIL)
    api.set([diaries], labels=["text", "Küste"])
    api.set([diaries], downloadLimit=64, downloadLimited=True, bandwidthPriority=-1)
    api.get([diaries])
    api.get([diaries], LIMITS)
    charts = api.add("sea-charts", {"bay.tif": 81000}, **{"download-dir": str(STORE / "maps")})
    api.act("torrent-start", [charts])
    api.get([charts], DETAIL)
    api.act("torrent-stop", [charts])
    api.get()
    api.act("torrent-remove", [diaries])
    api.get([diaries, charts])
    api.act("torrent-remove", [charts], **{"delete-local-data": True})
    api.get()


def edit_seeded(client):
    api = Api(client)
    _, photos, minutes, voices, trams, reel = api.ids().values()
    api.set([photos], uploadLimited=False, labels=["photos"])
    api.get([photos], LIMITS)
    api.set([voices, reel], seedRatioLimit=3.5, seedRatioMode=1)
    api.get(fields=RATIO)
    api.act("torrent-stop", [photos])
    api.act("torrent-start", [minutes])
    api.get([photos, minutes])
    api.act("torrent-set-location", [reel], location=str(STORE / "film"), move=True)
    api.act("torrent-rename-path", [trams], path="tram-timetables", name="tramways")
    api.get([trams, reel], DETAIL)
    api.act("torrent-remove", [voices])
    api.get()
    api.call("session-set", {"speed-limit-up": 35, "download-queue-size": 8})
    api.settings()


def relations(client):
    """A torrent's files, its place in the queue, and the session's counts."""
    api = Api(client)
    maps, _, _, voices, trams, reel = api.ids().values()
    api.set([voices], **{"files-unwanted": [0], "priority-low": [1]})
    api.get([voices], FILES)
    api.act("torrent-rename-path", [trams], path="tram-timetables/winter.csv", name="snow.csv")
    api.get([trams], FILES)
    api.call("queue-move-top", {"ids": [reel]})
    api.call("queue-move-up", {"ids": [trams]})
    api.get()
    api.call("session-set", {"download-dir": str(STORE / "new")})
    menus = api.add("hotel-menus", {"lunch.png": 12000, "dinner.png": 14000})
    api.get([menus], DETAIL)
    api.call("session-stats")
    api.act("torrent-remove", [maps, reel])
    api.get()
    api.call("session-stats")


def errors(client):
    api = Api(client)
    _, photos, _, voices, *_ = api.ids().values()
    api.stale_session()
    api.get([4242], DETAIL)
    api.get(["0" * 40])
    api.act("torrent-start", [4242])
    api.act("torrent-remove", [4242])
    api.add(*TORRENTS[3][:2])
    api.call("torrent-add", {"metainfo": base64.b64encode(b"<html>").decode(), "paused": True})
    api.call("torrent-add", {"paused": True})
    api.call("torrent-get")
    api.set([photos], labels=["old,new"])
    api.set([voices], **{"files-wanted": [9]})
    api.call("torrent-set-location", {"ids": [voices], "move": True})
    api.call("torrent-rename-path", {"ids": [photos, voices], "path": "a", "name": "b"})
    api.call("torrent-list")
    api.get()


PROBES = {
    "reads": reads,
    "queries": queries,
    "crud": crud,
    "edit-seeded": edit_seeded,
    "relations": relations,
    "errors": errors,
}
