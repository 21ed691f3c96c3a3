"""The small orchard that most captures start from, and short ways to write their calls."""

from tests.recordings import call

ROWS = [("elm", "wide"), ("ash", "tall"), ("fig", "small"), ("oak", "wide"), ("bay", "small")]
ELM, ASH, FIG, OAK, BAY = ({"id": key, "name": name, "kind": kind} for key, (name, kind) in enumerate(ROWS, 1))
TREES = [ELM, ASH, FIG]
FIR = {"name": "fir", "kind": "tall"}
MISSING = {"error": "not found"}


def only(entity, *names):
    return {name: entity[name] for name in names}


def get(target, answer, **options):
    return call(f"GET {target}", answer, **options)


def post(target, sent, answer, status=201, **options):
    return call(f"POST {target}", answer, sent=sent, status=status, **options)


def gone(target):
    return get(target, MISSING, status=404)


def held(path, entities, key="id"):
    """The whole list, and its first two entities."""
    return [get(path, entities), *(get(f"{path}/{entity[key]}", entity) for entity in entities[:2])]


def planted(*trees):
    return [post("/trees", only(tree, "name", "kind"), tree) for tree in trees]


ORCHARD = [*held("/trees", TREES), gone("/trees/99"), *planted(OAK, BAY), get("/trees", [*TREES, OAK, BAY])]
