"""Which parts of a call name an entity is learned from the data."""

from urllib.parse import quote

from tests.learning.orchard import ASH, BAY, ELM, FIG, FIR, MISSING, OAK, ORCHARD, TREES, get, gone, held, only, post
from tests.learning.twin import Twin, rows
from tests.recordings import NOTHING, call


@rows(
    "keys, suffix",
    a_name=(["order_flour", "bake", "sweep"], ""),
    a_prefixed_id=(["cus_Nf3kQ9", "cus_Zp81xA", "cus_b77TqL"], ""),
    an_escaped_one=(["!kitchen:chat.test", "!a/b c:chat.test", "!café:chat.test"], ""),
    one_before_a_suffix=([11, 12, 13], ".json"),
)
def test_a_value_that_an_entity_shows_is_a_parameter(keys, suffix):
    rooms = [{"ref": key, "topic": topic} for key, topic in zip(keys, ["bread", "cakes", "pies"], strict=True)]
    paths = [f"/rooms/{quote(str(key), safe='')}{suffix}" for key in keys]
    twin = Twin([get(f"/rooms{suffix}", rooms), get(paths[0], rooms[0]), get(paths[1], rooms[1])])
    assert twin(f"GET {paths[2]}") == rooms[2]


def test_a_word_that_no_entity_shows_stays_a_route():
    twin = Twin([*held("/trees", TREES, "name"), get("/trees/summary", {"acres": 12}), get("/health", {"up": True})])
    assert (twin("GET /trees/summary"), twin("GET /trees/fig")) == ({"acres": 12}, FIG)
    assert twin.refuses("GET /wealth")


def test_a_new_entity_is_read_before_a_suffix():
    calls = [get("/trees.json", TREES), get("/trees/1.json", ELM), get("/trees/2.json", ASH)]
    calls += [post("/trees.json", only(tree, "name", "kind"), tree) for tree in (OAK, BAY)]
    twin = Twin([*calls, get("/trees/4.json", OAK)])
    assert twin("POST /trees.json", FIR) == twin("GET /trees/4.json") == {"id": 4} | FIR


def test_a_lookup_by_another_field_follows_writes():
    twin = Twin([get("/trees/by-name/elm", ELM), get("/trees/by-name/ash", ASH), *ORCHARD])
    assert twin("POST /trees", FIR) == twin("GET /trees/by-name/fir")


def test_one_number_under_two_parents_is_two_entities():
    def issues(repo, *titles):
        numbered = [{"number": number, "title": title} for number, title in enumerate(titles, 1)]
        return held(f"/repos/{repo}/issues", numbered, "number")

    calls = [*held("/repos", [{"name": "web"}, {"name": "cli"}], "name"), *issues("web", "Slow", "Dark", "Typo")]
    calls += [*issues("cli", "Crash"), gone("/repos/cli/issues/9")]
    for repo, number, title in ("web", 4, "Logo"), ("cli", 2, "Flag"), ("web", 5, "Font"):
        calls.append(post(f"/repos/{repo}/issues", {"title": title}, {"number": number, "title": title}))
    twin = Twin(calls)
    assert twin.status("GET /repos/cli/issues/3") == 404
    assert twin("POST /repos/cli/issues", {"title": "Help"}) == {"number": 2, "title": "Help"}
    assert [twin(f"GET /repos/{repo}/issues/2")["title"] for repo in ("web", "cli")] == ["Dark", "Help"]


@rows(
    "lines",
    dotted=["GET /trees.list", "GET /trees.info?tree={}", "POST /trees.add", "POST /trees.edit", "POST /trees.remove"],
    a_service=[f"POST /farm.Orchard/{verb}" for verb in ("ListTrees", "GetTree", "CreateTree", "UpdateTree", "DeleteTree")],
    after_the_id=["GET /trees", "GET /trees/{}", "POST /trees/new", "POST /trees/{}/edit", "POST /trees/{}/delete"],
)  # fmt: skip
def test_verb_routes(lines):
    listing, read, create, update, delete = lines

    def spelled(line, key=None, **members):
        named = {} if key is None or "{}" in line else {"tree_id": key}
        return line.format(key), NOTHING if line.startswith("GET") else named | members

    def recorded(line, key, answer, status=200, **members):
        target, sent = spelled(line, key, **members)
        return call(target, answer, sent=sent, status=status)

    yew, box = ELM | {"name": "yew"}, OAK | {"name": "box"}
    calls = [recorded(listing, None, TREES), recorded(read, 1, ELM), recorded(read, 2, ASH)]
    calls += [recorded(create, None, tree, **only(tree, "name", "kind")) for tree in (OAK, BAY)]
    calls += [recorded(update, tree["id"], tree, name=tree["name"]) for tree in (yew, box)]
    calls += [recorded(delete, 2, {}), recorded(delete, 5, {}), recorded(read, 2, MISSING, 404)]
    twin = Twin([*calls, recorded(listing, None, [yew, FIG, box])])
    twin(*spelled(create, **FIR))
    twin(*spelled(update, 3, name="gum"))
    twin(*spelled(delete, 1))
    assert twin(*spelled(listing)) == [ASH, FIG | {"name": "gum"}, {"id": 4} | FIR]
    assert twin.status(*spelled(read, 1)) == 404


def test_a_redirect_is_served_as_one():
    moved = call("GET /trees", status=301, headers={"Location": "/trees/"})
    response = Twin([moved, get("/trees/", TREES)]).response("GET /trees")
    assert (response.status, dict(response.headers)["location"]) == (301, "/trees/")


@rows(
    "recorded, asked, chosen",
    the_same_path=(["/1", "/2"], "/2", 1),
    an_unknown_id_gets_the_earliest=(["/1", "/2"], "/3", 0),
    the_argument_is_decoded=(["/1", "/2"], "/%32", 1),
    nothing_is_decoded_twice=(["/a0", "/a1"], "/a%2531", 0),
    the_path_outweighs_the_query=(["/1?a=1", "/2?a=2"], "/1?a=2", 0),
    more_equal_query_values=(["?a=1&b=1", "?a=2&b=2"], "?b=2", 1),
    the_same_order=(["?a=1&b=1", "?b=1&a=1"], "?b=1&a=1", 1),
    a_bare_call_prefers_a_bare_recording=(["?a=1", ""], "", 1),
    an_unknown_name_is_dropped=(["?a=1", "?a=2"], "?a=2&z=1", 1),
)
def test_replay_only_serves_the_nearest_recording(recorded, asked, chosen):
    twin = Twin([get(f"/api/v1/pets{line}", [index]) for index, line in enumerate(recorded)], replay_only=True)
    assert twin(f"GET /api/v1/pets{asked}") == [chosen]
