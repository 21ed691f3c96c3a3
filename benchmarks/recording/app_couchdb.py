"""Apache CouchDB 3: one node, for a tool library's stock and loans.

Install conda-forge's `couchdb=3.3.1`, then put `couchdb` on PATH or name it in COUCHDB_BIN. The node runs without
Erlang distribution, so only its HTTP port is open. CouchDB has no telemetry and sends no mail.

    python kit.py app_couchdb OUT_DIR [SEQUENCE ...]
"""

import base64
import contextlib
import json
import os
import shutil
import time
from pathlib import Path

import kit

PORT = 23120
USER, PASSWORD = "admin", "not-a-secret-1"
STALE = "1-" + "0" * 32

CONFIG = """
[couchdb]
database_dir = {home}/data
view_index_dir = {home}/data
[cluster]
n = 1
q = 1
[chttpd]
bind_address = 127.0.0.1
port = {port}
[admins]
{user} = {password}
"""
TOOLS = [  # id, name, category, deposit, available, tags
    ("drill-01", "Cordless drill", "power", 20, False, ["battery", "indoor"]),
    ("drill-02", "Hammer drill", "power", 30, True, ["mains"]),
    ("ladder-01", "Step ladder", "access", 10, True, ["indoor"]),
    ("ladder-02", "Extension ladder", "access", 25, False, ["outdoor"]),
    ("mower-01", "Push mower", "garden", 15, True, ["outdoor"]),
    ("saw-01", "Jigsaw", "power", 18, False, ["mains", "indoor"]),
    ("shears-01", "Hedge shears", "garden", 5, True, ["outdoor"]),
    ("spade-01", "Spade", "garden", 4, True, []),
]
MEMBERS = [
    ("Anouk Peeters", "north", 2021),
    ("Björn Ek", "south", 2023),
    ("Chidi Obi", "north", 2024),
    ("Dora Lang", "east", 2022),
    ("Emil Rossi", "south", 2025),
]
LOANS = [  # tool, member, due, status
    ("drill-01", 0, "2025-05-10", "out"),
    ("ladder-02", 1, "2025-05-03", "out"),
    ("saw-01", 0, "2025-05-17", "out"),
    ("mower-01", 2, "2025-04-20", "returned"),
    ("drill-02", 3, "2025-04-12", "returned"),
]


@contextlib.contextmanager
def running(data_dir):
    couchdb = Path(shutil.which(os.environ.get("COUCHDB_BIN", "couchdb"))).resolve()
    (data_dir / "local.ini").write_text(CONFIG.format(home=data_dir, port=PORT, user=USER, password=PASSWORD))
    (data_dir / "vm.args").write_text("+Bd -noinput\n+sbwt none\n")
    settings = {
        "HOME": str(data_dir),
        "COUCHDB_ARGS_FILE": str(data_dir / "vm.args"),
        "COUCHDB_INI_FILES": f"{couchdb.parent.parent / 'etc/default.ini'} {data_dir / 'local.ini'}",
    }
    with kit.process([couchdb], PORT, env={**os.environ, **settings}):
        yield


class Database:
    def __init__(self, client, name):
        self.client, self.path = client, f"/{name}"

    def create(self):
        return self.client.put(self.path)

    def info(self):
        self.client.get(self.path)

    def drop(self):
        self.client.delete(self.path)

    def rows(self, **params):
        """The parameters of `_all_docs` are JSON values."""
        params = {name: json.dumps(value) for name, value in params.items()}
        return self.client.get(f"{self.path}/_all_docs", params=params).json().get("rows")

    def docs(self, **params):
        return [row["doc"] for row in self.rows(include_docs=True, **params)]

    def find(self, selector, **more):
        return self.client.post(f"{self.path}/_find", json={"selector": selector, **more}).json().get("docs")

    def get(self, key, **params):
        return self.client.get(f"{self.path}/{key}", params=params).json()

    def post(self, **doc):
        return self.client.post(self.path, json=doc).json()

    def put(self, key, **doc):
        return self.client.put(f"{self.path}/{key}", json=doc).json()

    def save(self, doc, **changes):
        """Write a document back whole, with the revision that it was read at."""
        doc = {**doc, **changes}
        return {**doc, "_rev": self.put(doc["_id"], **doc)["rev"]}

    def delete(self, key, rev=None):
        self.client.delete(f"{self.path}/{key}", params={"rev": rev} if rev else None)

    def remove(self, doc):
        self.delete(doc["_id"], doc["_rev"])

    def bulk(self, docs):
        return self.client.post(f"{self.path}/_bulk_docs", json={"docs": docs}).json()


def api(client):
    return (Database(client, name) for name in ("tools", "members", "loans"))


def tool(name, category, deposit, available=True, tags=()):
    return {"name": name, "category": category, "deposit": deposit, "available": available, "tags": list(tags)}


def member(name, district, since):
    return {"name": name, "email": f"{name.split()[-1].lower()}@example.com", "district": district, "since": since}


def seed(client, seeding):
    """Tools go by chosen ids. Members and loans get the server's, whose prefix is random at every start."""
    headers = {
        "Authorization": "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode(),
        "Accept": "application/json",
    }
    client.headers.update(headers)
    for _ in range(100):  # the port opens before the node is ready
        if client.get("/_up").is_success:
            break
        time.sleep(0.2)
    tools, members, loans = api(client)
    for database in (tools, members, loans):
        database.create().raise_for_status()
    for key, *fields in TOOLS:
        assert tools.put(key, **tool(*fields))["ok"]
    people = [members.post(**member(*fields))["id"] for fields in MEMBERS]
    for key, person, due, status in LOANS:
        assert loans.post(tool_id=key, member_id=people[person], due=due, status=status)["ok"]
    index = {"index": {"fields": ["deposit"]}, "ddoc": "by-deposit", "name": "by-deposit"}
    client.post("/tools/_index", json=index).raise_for_status()
    return headers


def capture(client):
    tools, members, loans = api(client)
    client.get("/_all_dbs")
    for database in (tools, members, loans):
        database.info()
        for row in [row for row in database.rows() if not row["id"].startswith("_")][:3]:
            database.get(row["id"])
    tools.docs()
    people = members.docs()
    loans.docs()
    client.get("/tools/_index")

    tools.rows(limit=3)
    tools.rows(limit=3, skip=3)
    tools.rows(descending=True, limit=2)
    tools.docs(startkey="drill", endkey="drill-99")
    tools.docs(keys=["saw-01", "spade-01"])
    members.docs(limit=2)
    tools.find({"category": "power"})
    tools.find({"available": True})
    tools.find({"category": "garden"}, fields=["_id", "name"])
    tools.find({"deposit": {"$gt": 15}}, sort=[{"deposit": "asc"}])
    tools.find({"deposit": {"$lte": 15}}, sort=[{"deposit": "desc"}], limit=2)
    tools.find({"category": {"$in": ["access", "garden"]}}, limit=2, skip=1)
    members.find({"district": "north"})
    members.find({"since": {"$gte": 2024}})
    loans.find({"status": "out"})
    loans.find({"member_id": people[0]["_id"]})
    loans.find({"tool_id": "mower-01"})

    tools.put("sander-01", **tool("Orbital sander", "power", 12, tags=["mains"]))
    sander = tools.get("sander-01")
    tools.put("rake-01", **tool("Leaf rake", "garden", 3))
    rake = tools.get("rake-01")
    tools.rows()
    sander = tools.save(sander, deposit=14, available=False)
    tools.get("sander-01")
    tools.save(tools.get("ladder-01"), tags=["indoor", "aluminium"])
    tools.get("ladder-01")
    fay = members.get(members.post(**member("Fay Whitlock", "east", 2025))["id"])
    guest = members.get(members.post(**member("Gil Santos", "north", 2025))["id"])
    members.save(fay, district="south")
    members.get(fay["_id"])
    members.docs()
    loan = loans.get(loans.post(tool_id="sander-01", member_id=fay["_id"], due="2025-05-24", status="out")["id"])
    loans.find({"member_id": fay["_id"]})
    loan = loans.save(loan, status="returned")
    loans.get(loan["_id"])
    loans.docs()
    tools.bulk([{"_id": f"clamp-0{n}", **tool("Bar clamp", "hand", 2)} for n in (1, 2)])
    tools.get("clamp-02")
    tools.find({"category": "hand"})
    tools.info()
    repairs = Database(client, "repairs")
    repairs.create()
    repairs.info()
    repairs.get(repairs.post(tool_id="saw-01", fault="Blade wobbles")["id"])
    repairs.docs()
    client.get("/_all_dbs")

    for database, doc in ((tools, rake), (members, guest), (loans, loan)):
        database.remove(doc)
        database.get(doc["_id"])
        database.rows()
    repairs.drop()
    repairs.info()
    client.get("/_all_dbs")

    tools.get("anvil-01")
    tools.put("drill-01", **tool("Another drill", "power", 20))
    tools.put("sander-01", **{**sander, "_rev": STALE})
    tools.delete("saw-01")
    tools.create()
    Database(client, "Repairs").create()
    client.post("/tools/_find", json={"limit": 1})


def everyday(client):
    """A Saturday at the counter: returns, loans, new members, a donation and the end-of-day check."""
    tools, members, loans = api(client)
    for loan in loans.find({"status": "out", "due": {"$lte": "2025-05-10"}}):
        loans.save(loan, status="returned")
        tools.save(tools.get(loan["tool_id"]), available=True)
    opened = []
    for name, district, category in (
        ("Dora Lang", "east", "garden"),
        ("Hester Quill", "west", "power"),
        ("Ilya Brod", "north", "access"),
        ("Chidi Obi", "north", "garden"),
    ):
        known = members.find({"name": name}, limit=1)
        person = known[0]["_id"] if known else members.post(**member(name, district, 2025))["id"]
        chosen = tools.find({"category": category, "available": True})[0]
        opened.append(loans.post(tool_id=chosen["_id"], member_id=person, due="2025-05-24", status="out"))
        tools.save(chosen, available=False)
    mistake = loans.get(opened[-1]["id"])
    loans.remove(mistake)
    shears = tools.get(mistake["tool_id"])
    tools.save(shears, available=True)
    tools.put(shears["_id"], **{**shears, "note": "Sharpened"})  # from an old tab: a conflict
    tools.save(tools.get(shears["_id"]), note="Sharpened")
    loans.save(loans.get(opened[0]["id"]), due="2025-05-31")

    tools.rows(startkey="saw", endkey="saw-99")
    tools.put("saw-02", **tool("Mitre saw", "power", 35, tags=["mains"]))
    tools.bulk([{"_id": f"trowel-0{n}", **tool("Trowel", "garden", 1)} for n in (1, 2, 3)])
    tools.remove(tools.get("spade-01"))
    members.save(members.find({"email": "ek@example.com"})[0], email="bjorn.ek@example.org")
    members.remove(members.find({"name": "Emil Rossi"})[0])
    archive = Database(client, "loans-april")
    archive.info()
    archive.create()
    for loan in loans.find({"status": "returned", "due": {"$lt": "2025-05-01"}}):
        archive.put(loan["_id"], **{name: value for name, value in loan.items() if not name.startswith("_")})
        loans.remove(loan)
    out = loans.find({"status": "out"})
    tools.docs(keys=[loan["tool_id"] for loan in out])
    members.docs(limit=50)
    for database in (tools, loans, archive):
        database.info()


def reads(client):
    tools, members, loans = api(client)
    client.get("/_all_dbs")
    for database in (loans, members, tools):
        for row in database.rows()[:-4:-1]:
            doc = database.get(row["id"])
        database.info()
    tools.get(doc["_id"], rev=doc["_rev"])
    tools.get("mower-01")
    loans.docs()


def queries(client):
    tools, members, loans = api(client)
    tools.rows(limit=2, skip=6)
    tools.docs(descending=True, limit=3)
    tools.rows(startkey="ladder", endkey="mower-99")
    tools.docs(keys=["mower-01", "drill-02"])
    people = members.docs(skip=1, limit=3)
    members.rows(startkey=people[-1]["_id"])
    loans.rows(skip=20)
    tools.find({"category": "access"})
    tools.find({"category": "power", "available": False}, fields=["name", "deposit"])
    tools.find({"deposit": {"$gte": 10, "$lt": 25}}, sort=[{"deposit": "desc"}])
    tools.find({"deposit": {"$gt": 0}}, sort=[{"deposit": "asc"}], limit=3, skip=2)
    tools.find({"tags": {"$all": ["outdoor"]}})
    tools.find({"category": "kitchen"})
    members.find({"district": {"$in": ["south", "east"]}})
    members.find({"since": {"$lt": 2023}}, fields=["name"])
    members.find({"name": {"$regex": "^Ch"}})
    loans.find({"status": "returned"}, limit=1)
    loans.find({"member_id": people[0]["_id"], "status": "out"})
    loans.find({"due": {"$gt": "2025-05-05"}})


def crud(client):
    tools, members, _ = api(client)
    tools.put("washer-01", **tool("Hochdruckreiniger & hose", "garden", 40, tags=["mains", "outdoor"]))
    key = members.post(**member("Jo Marchetti", "west", 2025))["id"]
    washer, person = tools.get("washer-01"), members.get(key)
    washer = tools.save(washer, deposit=45, name="Pressure washer")
    person = members.save(person, email="jo@example.org", phone="555-0142")
    tools.get("washer-01")
    members.docs()
    tools.find({"category": "garden"})
    tools.remove(washer)
    members.remove(person)
    tools.get("washer-01")
    members.get(key)
    members.rows()
    wishes = Database(client, "wishes")
    wishes.create()
    wishes.put("tile-cutter", name="Tile cutter", votes=3)
    wishes.save(wishes.get("tile-cutter"), votes=4)
    wishes.docs()
    wishes.drop()
    client.get("/_all_dbs")


def edit_seeded(client):
    tools, members, loans = api(client)
    tools.save(tools.get("mower-01"), deposit=22, available=False)
    tools.get("mower-01")
    tools.remove(tools.get("shears-01"))
    tools.find({"category": "garden"})
    tools.info()
    people = members.docs()
    person = members.save(people[3], district="north")
    members.save(person, since=2020)
    members.remove(people[4])
    members.get(person["_id"])
    members.find({"district": "north"})
    members.rows()
    out = loans.find({"status": "out"})
    loans.bulk([{**loan, "due": "2025-06-01"} for loan in out[:2]])
    loans.save(out[2], status="returned")
    loans.get(out[0]["_id"])
    loans.find({"status": "returned"})
    loans.docs()


def relations(client):
    tools, members, loans = api(client)
    loan = loans.find({"tool_id": "ladder-02"})[0]
    borrower = members.get(loan["member_id"])
    tools.get(loan["tool_id"])
    person = members.post(**member("Kai Lindqvist", "east", 2025))["id"]
    first = loans.post(tool_id="spade-01", member_id=person, due="2025-06-07", status="out")["id"]
    loans.post(tool_id="ladder-01", member_id=person, due="2025-06-14", status="out")
    tools.save(tools.get("spade-01"), available=False)
    held = loans.find({"member_id": person})
    tools.docs(keys=[row["tool_id"] for row in held])
    loans.save(loan, member_id=person)
    loans.find({"member_id": borrower["_id"]})
    loans.find({"member_id": person, "status": "out"})
    members.get(first)  # it belongs to another database
    members.remove(members.get(person))  # the loans stay
    members.get(loans.get(first)["member_id"])
    loans.drop()
    loans.get(first)


def errors(client):
    tools, members, loans = api(client)
    person = members.docs(limit=1)[0]
    tools.get("lathe-01")
    loans.get("f" * 32)
    nowhere = Database(client, "invoices")
    nowhere.info()
    nowhere.rows()
    nowhere.post(total=5)
    nowhere.drop()
    tools.delete("lathe-01", STALE)
    members.create()
    Database(client, "2025-loans").create()
    tools.put("spade-01", **tool("Second spade", "garden", 4))
    members.put(person["_id"], **{**person, "_rev": STALE})
    members.delete(person["_id"])
    members.delete(person["_id"], "latest")
    tools.put("vice-01", name="Vice", _colour="blue")
    tools.rows(limit="many")
    members.find({"since": {"$after": 2022}})
    members.find({"district": "north"}, sort=["name"])
    members.get(person["_id"])
    tools.get("spade-01")


PROBES = {
    "reads": reads,
    "queries": queries,
    "crud": crud,
    "edit-seeded": edit_seeded,
    "relations": relations,
    "errors": errors,
}
