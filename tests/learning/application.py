"""A generated application of projects and their tasks, and what people do with it."""

import uuid
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from random import Random
from typing import NamedTuple
from urllib.parse import urlencode

from hypothesis import strategies as st

from tests.recordings import NOTHING, START, call

METHODS = {"list": "GET", "get": "GET", "create": "POST", "update": "PATCH", "delete": "DELETE"}
WRITES = ("create", "update", "delete")
DEFAULTS = {"title": "", "points": 0, "status": "open"}


class Design(NamedTuple):
    project_key: str = "serial"
    task_key: str = "serial"
    parent: str = "id"
    """How a task shows its project."""
    children: str | None = None
    """How a project shows its tasks."""
    depth: int = 0
    naming: str = "snake"
    dialect: str = "rest"
    clock: str | None = None
    validates: bool = False
    terse: bool = False
    """Whether a create answers with its key alone, and an update with nothing, so that only reads show a write."""


def designs(keys=("serial", "uuid", "token", "name"), **fixed):
    choices = {
        "project_key": keys,
        "task_key": (*keys, "composite"),
        "parent": ("id", "copy"),
        "children": (None, "count", "list"),
        "depth": (0, 1, 2),
        "naming": ("snake", "camel"),
        "dialect": ("rest", "verbs"),
        "clock": (None, "iso", "epoch"),
        "validates": (False, True),
        "terse": (False, True),
    } | {name: (value,) for name, value in fixed.items()}
    # A few examples must spread over all the choices, and `sampled_from` would keep them near the first of each.
    drawn = st.integers(0, 2**32).map(Random).map(lambda random: Design(*map(random.choice, choices.values())))
    return drawn.filter(is_within_limits)


def is_within_limits(design):
    """On a verb route, each part of a composite key must be a plain member of the entity."""
    return (design.task_key, design.parent, design.dialect) != ("composite", "copy", "verbs")


class Step(NamedTuple):
    """A call in any design. A handle such as `task-6` stands for whatever key the entity gets."""

    verb: str
    handle: str
    members: dict | None = None
    project: str | None = None


@dataclass
class Entity:
    kind: str
    key: object
    project: "Entity | None"
    fields: dict = field(default_factory=dict)
    deleted: bool = False


class Application:
    """A seeded instance. `seed` decides the random keys of its data, and `start` those of later entities."""

    def __init__(self, design, seed=0, start=START):
        self.design, self.entities, self.counters = design, {}, Counter()
        self.random = Random(seed)
        for index, step in enumerate(SEED):
            self.now = START - timedelta(days=20 - index, minutes=7 * index)
            self.run(step)
        self.random, self.now = Random(f"{seed} {start}"), start

    def record(self, steps):
        """HAR entries, each timed three seconds after the last."""
        return [self.run(step) for step in steps]

    def run(self, step):
        self.now += timedelta(seconds=3)
        kind, project = step.handle.partition("-")[0], self.entities.get(step.project)
        entity, members = self.entities.get(step.handle), dict(step.members or {})
        if step.verb == "create" and self.key_style(kind) == "name":
            members["slug"] = f"{members.get('title', 'untitled').lower()}_{step.handle[0]}"
        line, sent = self.request(step.verb, kind, entity, project, members)
        if entity and entity.deleted:
            status, answer = 404, {self.word("error"): f"no such {self.word(kind)}"}
        elif self.design.validates and step.verb == "create" and "title" not in members:
            status, answer = 422, {self.word("error"): f"{self.word('title')} is required"}
        else:
            status, answer = self.act(step, kind, entity, project, members)
            for name in ("data", "result", "payload", "response")[: self.design.depth * (answer is not NOTHING)]:
                answer = {self.word(name): answer}
        return call(line, answer, sent=sent, status=status, at=self.now.isoformat())

    def act(self, step, kind, entity, project, members):
        if step.verb == "list":
            return 200, [self.shown(found) for found in self.held(kind, project)]
        if step.verb == "create":
            key = members.pop("slug", None) or self.new_key(kind, step.project)
            defaults = DEFAULTS | self.stamp("created_at") | self.stamp("updated_at")
            entity = self.entities[step.handle] = Entity(kind, key, project, defaults | members)
            return 201, self.spelled({self.key_name(kind): key}) if self.design.terse else self.shown(entity)
        if step.verb == "update":
            entity.fields |= members | self.stamp("updated_at")
        entity.deleted = step.verb == "delete"
        silent = entity.deleted or (step.verb == "update" and self.design.terse)
        return (204, NOTHING) if silent else (200, self.shown(entity))

    def request(self, verb, kind, entity, project, members):
        nested = self.key_style(kind) == "composite"
        project = entity.project if entity and nested else project
        owner = {"project_id": project.key} if project else {}
        if self.design.dialect == "verbs":
            method = "POST" if verb in WRITES else "GET"
            path = f"/api/{self.word(kind + 's')}.{self.word(verb)}"
            arguments = owner | ({self.key_name(kind): entity.key} if entity else {}) | members
        else:
            method, parent = METHODS[verb], f"/{self.word('projects')}/{project.key}" if nested else ""
            path = f"/api{parent}/{self.word(kind + 's')}" + (f"/{entity.key}" if entity else "")
            arguments = members if nested else owner | members
        if method in ("POST", "PATCH"):
            return f"{method} {path}", self.spelled(arguments)
        return f"{method} {path}?{urlencode(self.spelled(arguments))}".rstrip("?"), NOTHING

    def held(self, kind, project=None):
        alive = [entity for entity in self.entities.values() if entity.kind == kind and not entity.deleted]
        return [entity for entity in alive if project is None or entity.project is project]

    def shown(self, entity):
        fields, project = {self.key_name(entity.kind): entity.key} | entity.fields, entity.project
        if project and self.design.parent == "copy":
            fields["project"] = self.spelled({self.key_name("project"): project.key, "title": project.fields["title"]})
        elif project:
            fields["project_id"] = project.key
        elif self.design.children == "count":
            fields["task_count"] = len(self.held("task", entity))
        elif self.design.children == "list":
            fields["task_ids"] = [task.key for task in self.held("task", entity)]
        return self.spelled(fields)

    def key_style(self, kind):
        return getattr(self.design, f"{kind}_key")

    def key_name(self, kind):
        return {"name": "slug", "composite": "number"}.get(self.key_style(kind), "id")

    def new_key(self, kind, project_handle):
        style = self.key_style(kind)
        if style == "uuid":
            return str(uuid.UUID(int=self.random.getrandbits(128), version=4))
        if style == "token":
            return f"{kind[:4]}_{self.random.getrandbits(56):014x}"
        sequence = project_handle if style == "composite" else kind
        self.counters[sequence] += 1
        return self.counters[sequence]

    def stamp(self, name):
        spellings = {"iso": self.now.strftime("%Y-%m-%dT%H:%M:%SZ"), "epoch": int(self.now.timestamp())}
        return {name: spellings[self.design.clock]} if self.design.clock else {}

    def spelled(self, members):
        return {self.word(name): value for name, value in members.items()}

    def word(self, name):
        if self.design.naming == "nonsense":
            random = Random(name)
            return "".join(random.choice("bgkvxz") + random.choice("aeiou") for _ in range(3))
        first, *others = name.split("_")
        return first + "".join(map(str.title, others)) if self.design.naming == "camel" else name


def create(handle, title, points=None, project=None):
    return Step("create", handle, {"title": title} | ({} if points is None else {"points": points}), project)


def update(handle, **members):
    return Step("update", handle, members)


def removal(handle):
    return [Step("delete", handle), Step("get", handle)]


def lists(design, *projects):
    """Every project, every task if one route lists them all, and the tasks of some projects."""
    whole = [] if design.task_key == "composite" else [Step("list", "task")]
    return [Step("list", "project"), *whole, *(Step("list", "task", None, f"project-{number}") for number in projects)]


SEED = [
    *(create("project-1", "Roof", 30), create("project-2", "Attic", 12), create("project-3", "Porch", 55)),
    *(create("task-1", "Tile", 18, "project-2"), create("task-2", "Brush", 41, "project-1")),
    *(create("task-3", "Nail", 27, "project-2"), create("task-4", "Glue", 16, "project-3")),
    *(create("task-5", "Sand", 64, "project-2"), update("task-2", status="done"), update("project-2", status="done")),
]


def errands(design):
    """Runs of writes, each independent of the others. They change no seeded entity, so late reads lose nothing."""
    refused = [
        [Step("create", "project-0", {"points": points}), Step("create", "task-0", {"points": points}, "project-1")]
        for points in (33, 71)
    ]
    return [
        [create("project-4", "Shed", 21), create("task-6", "Dig", 35, "project-4"), update("project-4", title="Barn")],
        [create("project-5", "Gate"), update("project-5", status="done", points=48)],
        [create("project-6", "Well", 90), create("project-7", "Lawn")],
        [create("project-8", "Pond", 14), *removal("project-8")],
        [create("project-9", "Wall", 37), *removal("project-9")],
        [create("task-7", "Wax", None, "project-1"), update("task-7", status="done")],
        [create("task-8", "Cut", 23, "project-3"), update("task-8", title="Saw", points=59)],
        [create("task-9", "Oil", 82, "project-1"), create("task-10", "Mop", None, "project-2")],
        [create("task-11", "Rake", 19, "project-2"), *removal("task-11")],
        [create("task-12", "Bolt", 44, "project-3"), *removal("task-12")],
        *(refused if design.validates else []),
    ]


def probes(design):
    """Calls that no capture holds, of the kinds that the errands show."""
    after = [Step("get", "project-1"), *lists(design, 1)]
    reads = [*lists(design, 1, 2, 3), Step("get", "project-3"), Step("get", "task-4")]
    growth = [create("project-20", "Loft", 77), create("task-20", "Paint", 26, "project-20"), Step("get", "task-20")]
    growth += [create("task-21", "Fix", None, "project-1"), Step("get", "project-20"), *after]
    changes = [update("task-3", status="done", points=13), Step("get", "task-3"), update("project-1", title="Dome")]
    refused = [Step("create", "task-0", {"points": 52}, "project-2")] if design.validates else []
    return [reads, growth, [*changes, *after], [*refused, *removal("task-2"), *after]]
