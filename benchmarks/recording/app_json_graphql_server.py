"""json-graphql-server 3: the programme of a small conference.

Install `json-graphql-server@3.3.2` from npm in a folder, and name that in JSON_GRAPHQL_PREFIX. It has no telemetry and
sends no mail. Its schema comes from its data file, so the file holds one first row of each type.

    python kit.py app_json_graphql_server OUT_DIR [SEQUENCE ...]
"""

import contextlib
import json
import os
from pathlib import Path

import kit

PORT = 23240

SPEAKERS = [
    ("Nadia Farouk", "Egypt", True),
    ("Piet de Wit", "Netherlands", True),
    ("Hana Sato", "Japan", False),
    ("Luis Prado", "Chile", True),
    ("Marit Smit", "Netherlands", False),
]
ROOMS = [("Main Hall", 300), ("Library", 60), ("Workshop", 24)]
TALKS = [  # title, track, minutes, speaker, room
    ("Maps that lie", "design", 45, 0, 0),
    ("Soil sensors on a budget", "hardware", 30, 1, 1),
    ("Type for small screens", "design", 20, 2, 1),
    ("Open rainfall data", "data", 40, 3, 0),
    ("Solder your first sensor", "hardware", 90, 1, 2),
    ("Cleaning census data", "data", 35, 4, 1),
    ("Colour in maps", "design", 25, 0, 2),
    ("Counting bicycles", "data", 15, 3, 1),
]
REVIEWS = [(0, 5, "Eye-opening"), (0, 4, "Good pace"), (1, 3, "Too quick"), (3, 5, "Useful"), (4, 2, "Crowded")]
FIELDS = {
    "Speaker": "id name country confirmed",
    "Room": "id name seats",
    "Talk": "id title track minutes speaker_id room_id",
    "Review": "id talk_id stars remark",
}
TYPES = {"id": "ID", "confirmed": "Boolean", "seats": "Int", "minutes": "Int", "stars": "Int"}
BILLING = "id title Speaker { id name } Room { id name }"
SCHEDULE = "id name Talks { id title }"
FEEDBACK = "id title Reviews { id stars }"


@contextlib.contextmanager
def running(data_dir):
    first = {
        "speakers": [{"id": 1, "name": "The Committee", "country": "Ireland", "confirmed": True}],
        "rooms": [{"id": 1, "name": "Foyer", "seats": 120}],
        "talks": [{"id": 1, "title": "Welcome", "track": "plenary", "minutes": 10, "speaker_id": 1, "room_id": 1}],
        "reviews": [{"id": 1, "talk_id": 1, "stars": 4, "remark": "Short and warm"}],
    }
    (data_dir / "data.json").write_text(json.dumps(first))
    program = Path(os.environ["JSON_GRAPHQL_PREFIX"]).resolve() / "node_modules/.bin/json-graphql-server"
    with kit.process([program, data_dir / "data.json", "--port", str(PORT), "--host", "127.0.0.1"], PORT):
        yield


class Api:
    def __init__(self, client):
        self.client = client

    def send(self, query, **variables):
        """The value of the document's first field."""
        answer = self.client.post("/", json={"query": query, "variables": variables}).json()
        return next(iter((answer.get("data") or {}).values()), None)

    def get(self, kind, key, fields=None):
        return self.send(f"query {kind}($id: ID!) {{ {kind}(id: $id) {{ {fields or FIELDS[kind]} }} }}", id=key)

    def list(self, kind, **variables):
        declared = f"$page: Int, $perPage: Int, $sortField: String, $sortOrder: String, $filter: {kind}Filter"
        given = "page: $page, perPage: $perPage, sortField: $sortField, sortOrder: $sortOrder, filter: $filter"
        items = f"items: all{kind}s({given}) {{ {FIELDS[kind]} }}"
        total = f"total: _all{kind}sMeta(filter: $filter) {{ count }}"
        return self.send(f"query all{kind}s({declared}) {{ {items} {total} }}", **variables)

    def ids(self, kind, **variables):
        return [row["id"] for row in self.list(kind, **variables)]

    def write(self, verb, kind, values):
        types = {name: "ID" if name.endswith("_id") else TYPES.get(name, "String") for name in values}
        declared = ", ".join(f"${name}: {types[name]}!" for name in values)
        given = ", ".join(f"{name}: ${name}" for name in values)
        query = f"mutation {verb}{kind}({declared}) {{ {verb}{kind}({given}) {{ {FIELDS[kind]} }} }}"
        return (self.send(query, **values) or {}).get("id")

    def create(self, kind, *values):
        return self.write("create", kind, dict(zip(FIELDS[kind].split()[1:], values, strict=False)))

    def update(self, kind, key, **values):
        self.write("update", kind, {"id": key, **values})

    def delete(self, kind, key):
        self.write("delete", kind, {"id": key})


def seed(client, seeding):
    """An id follows the last row's, so each seeding spends some, and deletes those rows at the end."""
    api = Api(client)
    fillers = {"Speaker": ("-", "-", False), "Room": ("-", 0), "Talk": ("-", "-", 0, 1, 1), "Review": (1, 0, "-")}
    spent = [(kind, api.create(kind, *row)) for kind, row in fillers.items() for _ in range(11 * seeding)]
    speakers = [api.create("Speaker", *row) for row in SPEAKERS]
    rooms = [api.create("Room", *row) for row in ROOMS]
    talks = [api.create("Talk", *row, speakers[speaker], rooms[room]) for *row, speaker, room in TALKS]
    for talk, *row in REVIEWS:
        api.create("Review", talks[talk], *row)
    for kind, key in spent:
        api.delete(kind, key)


def capture(client):
    api = Api(client)
    ids = {kind: api.ids(kind) for kind in FIELDS}
    for kind, keys in ids.items():
        for key in keys[:3]:
            api.get(kind, key)
    speakers, rooms, talks, _ = ids.values()
    api.get("Talk", talks[1], BILLING)
    api.get("Talk", talks[4], BILLING)
    api.get("Talk", talks[1], FEEDBACK)
    api.get("Speaker", speakers[1], SCHEDULE)
    api.get("Room", rooms[2], SCHEDULE)

    api.list("Talk", filter={"track": "design"})
    api.list("Talk", filter={"speaker_id": speakers[2]})
    api.list("Talk", filter={"minutes_gte": 40})
    api.list("Talk", filter={"q": "sensor"})
    api.list("Talk", filter={"ids": talks[2:4]})
    api.list("Talk", sortField="minutes", sortOrder="desc")
    api.list("Talk", sortField="title", sortOrder="asc")
    api.list("Talk", page=0, perPage=4)
    api.list("Talk", page=1, perPage=4)
    api.list("Speaker", filter={"country": "Netherlands"})
    api.list("Speaker", filter={"confirmed": False})
    api.list("Speaker", sortField="name", sortOrder="asc", page=0, perPage=3)
    api.list("Room", filter={"seats_lt": 100})
    api.list("Review", filter={"talk_id": talks[1]})
    api.list("Review", sortField="stars", sortOrder="desc")

    speaker = api.create("Speaker", "Omar Diallo", "Senegal", False)
    api.create("Speaker", "Eva Kral", "Czechia", True)
    room = api.create("Room", "Terrace", 40)
    api.create("Room", "Cellar", 18)
    talk = api.create("Talk", "Radio for farmers", "hardware", 30, speaker, room)
    other = api.create("Talk", "Tide tables", "data", 20, speakers[3], rooms[1])
    review = api.create("Review", talk, 4, "Clear")
    api.create("Review", other, 3, "Dense")
    made = {"Review": review, "Talk": talk, "Room": room, "Speaker": speaker}
    for kind, key in made.items():
        api.get(kind, key)
        api.list(kind)
    for kind, key, values in (
        ("Speaker", speaker, {"confirmed": True}),
        ("Speaker", speakers[2], {"name": "Pieter de Wit", "country": "Belgium"}),
        ("Room", room, {"seats": 55}),
        ("Talk", talk, {"title": "Radio for growers", "minutes": 35}),
        ("Talk", other, {"room_id": room}),
        ("Review", review, {"stars": 5, "remark": "Very clear"}),
    ):
        api.update(kind, key, **values)
        api.get(kind, key)
    api.get("Room", room, SCHEDULE)
    for kind, key in made.items():
        api.delete(kind, key)
        api.get(kind, key)
        api.list(kind)
    api.get("Talk", other, BILLING)

    api.get("Talk", "9000")
    api.update("Talk", "9000", title="Nothing")
    api.delete("Room", "9000")
    api.create("Speaker", "No Country")
    api.create("Room", "Attic", "many")
    api.send("{ allTalks { abstract } }")


def everyday(client):
    """The programme chair handles a day's mail."""
    api = Api(client)
    rooms = api.ids("Room")
    waiting = api.ids("Speaker", filter={"confirmed": False})
    api.update("Speaker", waiting[0], confirmed=True)
    for talk in api.get("Speaker", waiting[1], SCHEDULE)["Talks"]:
        api.delete("Talk", talk["id"])
    api.delete("Speaker", waiting[1])
    api.list("Speaker", filter={"q": "Bell"})
    speaker = api.create("Speaker", "Ada Bell", "Canada", True)
    api.create("Talk", "Snow depth by phone", "data", 35, speaker, rooms[2])
    api.create("Talk", "Ask me anything", "plenary", 15, speaker, rooms[0])
    api.list("Talk", sortField="title", sortOrder="asc", page=0, perPage=5)
    api.list("Talk", sortField="title", sortOrder="asc", page=1, perPage=5)
    (poor,) = api.list("Review", filter={"stars_lte": 2})
    api.get("Talk", poor["talk_id"], BILLING)
    api.update("Talk", poor["talk_id"], room_id=api.create("Room", "Garage", 50))
    api.update("Room", rooms[3], name="Studio")
    for talk in api.ids("Talk", filter={"track": "design"})[:2]:
        api.update("Talk", talk, minutes=30)
        api.create("Review", talk, 4, "Fine in rehearsal")
    api.get("Talk", talk, FEEDBACK)
    api.delete("Review", poor["id"])
    api.get("Room", rooms[2], SCHEDULE)
    api.list("Speaker", sortField="name", sortOrder="asc")


def reads(client):
    api = Api(client)
    ids = {kind: api.ids(kind) for kind in FIELDS}
    for kind, keys in ids.items():
        api.get(kind, keys[-1])
        api.get(kind, keys[-2])
    api.get("Talk", ids["Talk"][6], BILLING)
    api.get("Talk", ids["Talk"][4], FEEDBACK)
    api.get("Speaker", ids["Speaker"][4], SCHEDULE)
    api.get("Review", ids["Review"][3], "stars Talk { title Speaker { name } }")
    api.send("{ allRooms { name } _allTalksMeta { count } }")


def queries(client):
    api = Api(client)
    (library,) = api.ids("Room", filter={"name": "Library"})
    api.list("Talk", filter={"room_id": library})
    api.list("Talk", filter={"track": "data"}, sortField="minutes", sortOrder="asc")
    api.list("Talk", filter={"track": "music"})
    api.list("Talk", filter={"track_neq": "design"}, page=1, perPage=2)
    api.list("Talk", filter={"minutes_gte": 20, "minutes_lt": 40})
    api.list("Talk", filter={"q": "maps"})
    api.list("Talk", page=2, perPage=4)
    api.list("Talk", sortField="title", sortOrder="desc", page=0, perPage=3)
    api.list("Speaker", filter={"confirmed": True}, sortField="country", sortOrder="asc")
    api.list("Speaker", filter={"country": "Japan"})
    api.list("Speaker", page=5, perPage=5)
    api.list("Room", sortField="seats", sortOrder="desc")
    api.list("Review", filter={"stars": 5})
    api.send('{ allTalks(filter: {track: "hardware"}) { title minutes } }')


def crud(client):
    api = Api(client)
    speaker = api.create("Speaker", "Søren Ærø", "Denmark", False)
    room = api.create("Room", "Boathouse", 32)
    talk = api.create("Talk", "Wind & waves", "data", 50, speaker, room)
    review = api.create("Review", talk, 3, "Breezy")
    api.get("Talk", talk)
    api.update("Speaker", speaker, confirmed=True)
    api.update("Talk", talk, track="hardware", minutes=55)
    api.update("Review", review, stars=4)
    for kind, key in (("Review", review), ("Talk", talk), ("Speaker", speaker)):
        api.get(kind, key)
        api.delete(kind, key)
    api.get("Talk", talk)
    api.list("Speaker")
    api.list("Room")


def edit_seeded(client):
    api = Api(client)
    speakers, rooms, talks, reviews = (api.ids(kind) for kind in FIELDS)
    api.update("Speaker", speakers[5], confirmed=True)
    api.list("Speaker", filter={"confirmed": False})
    api.update("Room", rooms[1], name="Great Hall", seats=280)
    api.get("Talk", talks[4], BILLING)
    api.update("Talk", talks[8], track="design")
    api.delete("Talk", talks[3])
    api.list("Talk", filter={"track": "design"})
    api.update("Review", reviews[3], remark="Quick, but good")
    api.get("Review", reviews[3])
    api.delete("Review", reviews[2])
    api.list("Review")


def relations(client):
    api = Api(client)
    speakers, rooms, talks = (api.ids(kind) for kind in ("Speaker", "Room", "Talk"))
    talk = api.create("Talk", "Paper prototypes", "design", 60, speakers[3], rooms[3])
    api.get("Speaker", speakers[3], SCHEDULE)
    api.update("Talk", talks[2], room_id=rooms[3], speaker_id=speakers[5])
    api.get("Room", rooms[3], SCHEDULE)
    api.get("Talk", talks[2], BILLING)
    api.create("Review", talk, 5, "Hands-on")
    api.get("Talk", talk, FEEDBACK)
    api.list("Review", filter={"talk_id": talk})
    api.delete("Talk", talks[1])  # its reviews stay
    api.list("Review")
    api.get("Speaker", speakers[1], SCHEDULE)
    api.delete("Speaker", speakers[3])
    api.get("Talk", talk, BILLING)


def errors(client):
    api = Api(client)
    rooms = api.ids("Room")
    for kind in ("Speaker", "Room", "Review"):
        api.get(kind, "4242")
    api.update("Speaker", "4242", confirmed=True)
    api.delete("Talk", "4242")
    api.create("Talk", "Untimed", "data")
    api.create("Speaker", "Maybe Later", "Peru", "perhaps")
    api.update("Room", rooms[1], seats="lots")
    api.create("Review", "4242", 1, "Of no talk")
    api.list("Talk", filter={"colour": "red"})
    api.send("{ allSpeakers { email } }")
    api.send("{ allRooms { name ")
    api.list("Room")
    api.list("Speaker")


PROBES = {
    "reads": reads,
    "queries": queries,
    "crud": crud,
    "edit-seeded": edit_seeded,
    "relations": relations,
    "errors": errors,
}
