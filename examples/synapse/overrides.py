"""Overrides for Synapse, a Matrix server. A room is a timeline of events, and most answers are views of it."""
import json
from truetwin import overrides

V3, ME, MEMBER, TAKEN = "/_matrix/client/v3", "@ada:garden.example", "m.room.member", "Room alias {alias} already exists"
ROOM, ALIAS, USER = V3 + "/rooms/{room}", V3 + "/directory/room/{alias}", V3 + "/user/{user}"
NO_POWER = "You don't have permission to post that to the room. user_level (0) < send_level (50)"
for route in (ROOM + "/state/{type}", ROOM + "/send/{type}/{txn}", USER + "/rooms/{room}/tags/{tag}", USER + "/account_data/{type}"):
    overrides.route(route)
for learned in ("relations", "event", "members"):
    overrides.rename_type(learned, "events")
overrides.key("events", "event_id")
overrides.new_type("timeline", "event_id")
overrides.new_type("settings")

def require(holds, status, code, text):
    if not holds:
        raise overrides.RejectedError(status, {"errcode": f"M_{code}", "error": text})

def current(state, room):
    return {(e["type"], e["state_key"]): e for e in state["timeline"] if e["room_id"] == room and "state_key" in e}

def joined(state, room):
    return {user: e["content"] for (_, user), e in current(state, room).items() if e["content"].get("membership") == "join"}

def opening(state, name, topic, alias, rule, users):
    power = next(e["content"] for e in state["events"] if "ban" in e.get("content", {}) and (rule == "public") == bool(e["content"]["invite"]))
    said = {"power_levels": power, "canonical_alias": {"alias": alias}, "join_rules": {"join_rule": rule}}
    said |= {"history_visibility": {"history_visibility": "shared"}, "guest_access": {"guest_access": rule != "public" and "can_join"}}
    said |= {"name": {"name": name}, "topic": {"topic": topic, "m.topic": {"m.text": [{"body": topic}]}}}
    events = [(f"m.room.{kind}", "", content) for kind, content in said.items() if content is power or all(content.values())]
    return [("m.room.create", "", {"room_version": "12"}), *((MEMBER, user, member(state, user, "join")) for user in users), *events]

def member(state, user, membership):
    return {"membership": membership} | {k: v for k, v in (state.find("profile", user) or {}).items() if k[0] != "@" and membership != "leave"}

def post(call, room, kind, key, content, **event):
    if old := current(call.state, room).get((kind, key)):
        event |= {"replaces_state": old["event_id"], "prev_content": old["content"]}
    event |= {"event_id": "$" + call.new_id(43), "origin_server_ts": int(call.now.timestamp() * 1000), "user_id": ME, "sender": ME}
    event |= {"unsigned": {"transaction_id": [*call.path.values()][-1]}} if key is None else {"unsigned": {}, "state_key": key}
    stream = max(62, *(e["stream"] for e in call.state["timeline"])) + 1  # The seeded server had 62 events.
    return call.state.add("timeline", event | {"room_id": room, "type": kind, "content": content, "stream": stream})

def shown(event, in_timeline=True):
    event = {name: event[name] for name in event if name != "stream" and (in_timeline or name != "prev_content")} | {"age": 100}
    copied = {name: event[name] for name in ("age", "replaces_state", "prev_content", "redacted_because") if name in event}
    copied |= {"membership": "leave" if event["type"] == "m.room.create" else "join"} if in_timeline else {}
    copied |= {"redacted_by": event["redacted_because"]["event_id"]} if "redacted_because" in event else {}
    return event | {"unsigned": event["unsigned"] | copied | ({"prev_sender": ME} if "prev_content" in event else {})}

@overrides.start
def timelines(state):
    seen = sorted((e for e in state["events"] if "event_id" in e), key=lambda e: ("state_key" not in e, e["origin_server_ts"]))
    for room in state["public_rooms"]:  # Where the capture shows no event of a kind, one is made from the directory's entry.
        id, alias, own = room["room_id"], room["canonical_alias"], [e for e in seen if e["room_id"] == room["room_id"]]
        users = [user for user in room["joined"] if user != ME or id in state.find("joined_rooms")["joined_rooms"]]
        made = opening(state, room["name"], room["topic"], alias, "public", users[: room["num_joined_members"]])
        stub = {"room_id": id, "origin_server_ts": seen[0]["origin_server_ts"], "sender": users[0 if own else -1], "user_id": users[0]}
        for n, e in enumerate([stub | {"type": t, "state_key": k, "content": c} for t, k, c in made if all(e["type"] != t for e in own)] + own):
            event = {"event_id": f"${n:02}{id[3:]}"} | {k: v for k, v in e.items() if k not in ("name", "topic", "m.topic") and k[0] != "@"}
            stream = 0 if "state_key" in e else 51 + [other for other in seen if "state_key" not in other].index(e)
            state.add("timeline", event | {"stream": stream, "unsigned": {k: v for k, v in e.get("unsigned", {}).items() if "transaction" in k}})
        state.add("settings", {"id": id, "value": room["tags"] if own else {}})
        for name in (name for name in (room["aliases"] if own else [alias]) if not state.find("room", name)):
            state.add("room", {"@room": name, "room_id": id})
        state.change("public_rooms", id, {"visibility": "private" if own and alias not in room["aliases"] else "public"})
    state.add("settings", {"id": "example.garden.settings", "value": {"theme": "moss", "plot": 4}})

@overrides.guard(f"* {ROOM}/*")
def only_members(call):
    reason = f"User {ME} not in room {call.path['room']}" + ", and room previews are disabled" * (call.method == "GET")
    require(ME in joined(call.state, call.path["room"]) or "forget" in call.tool, 403, "FORBIDDEN", reason)

@overrides.replace(f"POST {V3}/createRoom")
def create_room(call):
    sent, room, visibility = call.body, "!" + call.new_id(43), call.body.get("visibility", "private")
    if alias := "room_alias_name" in sent and f"#{sent['room_alias_name']}:garden.example":
        require(not call.state.find("room", alias), 400, "ROOM_IN_USE", "Room alias already taken")
        call.state.add("room", {"@room": alias, "room_id": room})
    rule = "public" if "public" in sent.get("preset", visibility) else "invite"
    for event in opening(call.state, sent.get("name"), sent.get("topic"), alias, rule, [ME]):
        post(call, room, *event)
    return {"room_id": call.state.add("public_rooms", {"room_id": room, "visibility": visibility, "join_rule": rule})["room_id"]}

@overrides.replace(f"PUT {ROOM}/*")
def send(call):
    room, kind, target = call.path["room"], call.path.get("type", "m.room.redaction"), call.state.find("timeline", call.path.get("redact_id"))
    for name in ("body", "msgtype") * (kind == "m.room.message"):
        require(name in call.body, 400, "UNKNOWN", f"'{name}' not in content")
    require("state" not in call.tool or current(call.state, room)["m.room.create", ""]["sender"] == ME, 403, "FORBIDDEN", NO_POWER)
    redacts = {"redacts": target["event_id"]} if target else {}
    event = post(call, room, kind, "" if "state" in call.tool else None, call.body | redacts, **redacts)
    if target:
        call.state.change("timeline", target["event_id"], {"content": {}, "redacted_because": shown(event, False)})
    return {"event_id": event["event_id"]}

@overrides.replace(f"POST {ROOM}/*", f"POST {V3}/join/{{room}}")
def membership(call):
    room, user = (call.state.find("room", call.path["room"]) or {}).get("room_id", call.path["room"]), call.body.get("user_id", ME)
    wanted = "join" if "join" in call.tool else "invite" if "invite" in call.tool else "leave"
    post(call, room, MEMBER, user, member(call.state, user, wanted) | {k: v for k, v in call.body.items() if k == "reason"})
    return {"room_id": room} if wanted == "join" else {}

@overrides.replace(f"GET {ROOM}/state*", f"GET {ROOM}/*members", f"GET {ROOM}/aliases", f"GET {ROOM}/event/*")
def room_view(call):
    room, events = call.path["room"], current(call.state, call.path["room"])
    if "type" in call.path or "event_id" in call.path:
        event = events.get((call.path["type"], "")) if "type" in call.path else call.state.find("timeline", call.path["event_id"])
        require(event, 404, "NOT_FOUND", "Event not found.")
        return event["content"] if "type" in call.path else shown(event)
    state, asked = [shown(event, False) for _, event in sorted(events.items())], call.query.get("membership")
    members = {"chunk": [e for e in state if e["type"] == MEMBER and asked in (None, e["content"]["membership"])]}
    people = {u: {"avatar_url": c.get("avatar_url"), "display_name": c.get("displayname")} for u, c in joined(call.state, room).items()}
    aliases = {"aliases": [alias["@room"] for alias in call.state["room"] if alias["room_id"] == room]}
    return {"state": state, "joined": {"joined": people}, "members": members, "aliases": aliases}[call.tool.split("_")[4]]

@overrides.replace(f"GET {ROOM}/messages", "GET /_matrix/client/v1/rooms/{room}/relations/{parent}")
def messages(call):
    wanted, back, timeline = json.loads(call.query.get("filter", "{}")), call.query.get("dir", "b") == "b", call.state["timeline"]
    events = list(enumerate((e for e in timeline if e["room_id"] == call.path["room"]), 1))[:: -1 if back else 1]
    if "parent" in call.path:
        return {"chunk": [shown(e) for _, e in events if e["content"].get("m.relates_to", {}).get("event_id") == call.path["parent"]]}
    start = call.query.get("from") or (f"t{len(events)}-{max(62, timeline[-1]['stream'])}" if back else "s0") + "_0" * 13
    events = [(n, e) for n, e in events if ([n, e["stream"]] <= [int(part) for part in start[1:].replace("-", "_").split("_")[:2]]) == back]
    events = [(n, e) for n, e in events if all(e[k] in wanted.get(f"{k}s", [e[k]]) for k in ("type", "sender"))][: int(call.query.get("limit", 10))]
    return {"chunk": [shown(e) for _, e in events], "start": start} | {"end": f"t{n}-{e['stream'] - back}" + "_0" * 13 for n, e in events[-1:]}

@overrides.replace(f"* {USER}/rooms/{{room}}/tags*", f"* {USER}/account_data/{{type}}")
def settings(call):
    id = call.path.get("room") or call.path["type"]
    held = (call.state.find("settings", id) or call.state.add("settings", {"id": id, "value": {}}))["value"]
    require(call.method != "GET" or "room" in call.path or held, 404, "NOT_FOUND", "Account data not found")
    if call.method != "GET":
        value = held | {call.path["tag"]: call.body} if "room" in call.path else call.body
        call.state.change("settings", id, {"value": {name: part for name, part in value.items() if part is not None}})
    return {} if call.method != "GET" else {"tags": held} if "room" in call.path else held

@overrides.wrap(f"* {V3}/publicRooms")
def directory(call):
    public = [room["room_id"] for room in call.state["public_rooms"] if room["visibility"] == "public"]
    body = call.learned(query=call.query | {"filter": '{"visibility":"public"}'} if call.method == "GET" else None).body
    return body | {"chunk": [room for room in body["chunk"] if room["room_id"] in public], "total_room_count_estimate": len(public)}

overrides.guard(f"PUT {ALIAS}")(lambda call: require(not call.state.find("room", call.path["alias"]), 409, "UNKNOWN", TAKEN.format(**call.path)))
overrides.field("joined_rooms", "joined_rooms")(lambda _, state: [r["room_id"] for r in state["public_rooms"] if ME in joined(state, r["room_id"])])
overrides.field("public_rooms", "num_joined_members")(lambda room, state: len(joined(state, room["room_id"])))
for field, kind, key in (("name", "m.room.name", "name"), ("topic", "m.room.topic", "topic"), ("canonical_alias", "m.room.canonical_alias", "alias")):
    overrides.field("public_rooms", field)(
        lambda room, state, kind=kind, key=key: current(state, room["room_id"]).get((kind, ""), {}).get("content", {}).get(key, overrides.ABSENT))
