"""The object types of a GraphQL application, worked out from what its documents select and its answers show."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from truetwin.messages.dialects import GraphType
from truetwin.surface.dialects.documents import TYPE_NAME, Selection
from truetwin.surface.naming import distinct_names
from truetwin.values import vocabulary
from truetwin.values.clocks import any_clock
from truetwin.values.jsonvalue import Json
from truetwin.values.names import id_text, singular, words_of
from truetwin.values.tokens import is_token

_MAX_OBJECTS = 300
"""Of one place, that are compared with those of another."""
_MIN_UNMISTAKABLE_KEY = 12
"""Characters. Entities of two types do not share a random token of this length."""
_UNNAMED = frozenset({"nodes", "node", "edges", "items", "results", "data", "returning", "record", "entity"})


class _ObjectType:
    """A type. Each place in an answer starts as one, and two that prove to be the same are joined."""

    def __init__(self, field: str = "") -> None:
        self._joined: _ObjectType | None = None
        self.fields: dict[str, _ObjectType | None] = {}
        self.plain: set[str] = set()
        """The fields that were selected without arguments."""
        self.name = ""
        self.nouns: Counter[str] = Counter(filter(None, [_noun_of(field)]))
        self.objects: list[dict[str, Json]] = []
        """Their scalars."""
        self.variants: dict[str, _ObjectType] = {}

    @property
    def root(self) -> "_ObjectType":
        return self._joined.root if self._joined else self

    @property
    def key(self) -> str | None:
        spelled = {"".join(words_of(name)): name for name, inner in self.fields.items() if inner is None}
        own = (*vocabulary.OWN_KEYS, "nodeid", "documentid")
        return next((spelled[name] for name in own if name in spelled), None)

    @property
    def items(self) -> "_ObjectType | None":
        edges = self.fields.get("edges")
        found = (edges and edges.root.fields.get("node")) or self.fields.get("nodes")
        return found.root if found and not self.key else None

    def inner(self, field: str) -> "_ObjectType":
        node = self.fields.get(field) or _ObjectType(field)
        if field in _UNNAMED:
            node.nouns |= self.nouns
        self.fields[field] = node
        return node.root

    def join(self, other: "_ObjectType") -> None:
        ours, theirs = self.root, other.root
        if ours is theirs or (ours.name and theirs.name):
            return
        theirs._joined = ours
        ours.name, ours.plain = ours.name or theirs.name, ours.plain | theirs.plain
        ours.nouns += theirs.nouns
        ours.objects += theirs.objects
        for name, inner in theirs.fields.items():
            known = ours.root.fields.get(name)
            if known and inner:
                known.join(inner)
            else:
                ours.root.fields[name] = known or inner


def _noun_of(field: str) -> str:
    """`allIssues`, `issueById` and `createIssue` all give `issue`."""
    words = words_of(field)
    words = words[: words.index("by")] if "by" in words else words
    kept = [word for word in words if word not in vocabulary.ROUTE_FILLERS | {"one", "many", "connection"}]
    return "" if field in _UNNAMED or not kept else "_".join([*kept[:-1], singular(kept[-1])])


class TypeFinder:
    def __init__(self) -> None:
        self._roots = _ObjectType()
        self._named: defaultdict[str, _ObjectType] = defaultdict(_ObjectType)

    def see(self, root: Selection, value: Json) -> None:
        self._see_object(self._roots, [root], {root.key: value})

    def _see(self, node: _ObjectType, selections: Sequence[Selection], value: Json) -> None:
        objects = list(objects_of(value))
        for shown in objects:
            name = type_name_of(selections, shown)
            if name:
                self._named[name].name = name
                node.variants[name] = self._named[name]
            self._see_object(self._named[name] if name else node, selections, shown)
        if not objects and not any(selection.condition for selection in selections):
            self._see_object(node, selections, dict.fromkeys(selection.key for selection in selections))

    def _see_object(self, node: _ObjectType, selections: Sequence[Selection], shown: dict[str, Json]) -> None:
        scalars = {}
        for selection in selections:
            if selection.key not in shown or selection.name == TYPE_NAME:
                continue
            node.plain.update([] if selection.arguments else [selection.name])
            if selection.inner:
                self._see(node.inner(selection.name), selection.inner, shown[selection.key])
            else:
                node.fields.setdefault(selection.name, None)
                scalars[selection.name] = shown[selection.key]
        if len(node.objects) < _MAX_OBJECTS and any(value is not None for value in scalars.values()):
            node.objects.append(scalars)

    def _nodes(self) -> list[_ObjectType]:
        found: dict[_ObjectType, None] = {}
        waiting = [node for node in self._roots.fields.values() if node]
        while waiting:
            node = waiting.pop(0).root
            if node not in found:
                found[node] = None
                waiting += [*filter(None, node.fields.values()), *node.variants.values()]
        return list(found)

    def types(self) -> tuple[dict[str, GraphType], dict[str, str | None]]:
        """By label, and the label of each root field's type."""
        lookup = self._roots.fields.get("node")
        for node in self._nodes():
            if len(node.variants) == 1 and node is not lookup:
                node.variants.popitem()[1].join(node)
        for node in self._nodes():
            if node.items and (listed := node.fields.get("nodes")):
                node.items.join(listed)
        for are_one in (_show_one_entity, _are_named_alike, _show_one_entity):
            for first, second in combinations([node for node in self._nodes() if node is not lookup], 2):
                if first.root is not second.root and are_one(first.root, second.root):
                    first.join(second)
        nodes = sorted(self._nodes(), key=lambda node: not node.key)
        labels = dict(zip(nodes, distinct_names(map(_label_of, nodes)), strict=True))

        def label(node: _ObjectType | None) -> str | None:
            return labels[node.root] if node else None

        types = {
            labels[node]: GraphType(
                node.name,
                {name: label(inner) for name, inner in node.fields.items()},
                None if node.variants else node.key,
                label(node.items),
                tuple(labels[variant.root] for variant in node.variants.values()),
                frozenset(node.fields.keys() - node.plain),
            )
            for node in nodes
        }
        return types, {name: label(inner) for name, inner in self._roots.fields.items()}


def objects_of(value: Json) -> Iterator[dict[str, Json]]:
    if type(value) is dict:
        yield value
    elif type(value) is list:
        yield from (found for item in value for found in objects_of(item))


def type_name_of(selections: Sequence[Selection], shown: dict[str, Json]) -> str:
    """What the object says, or else the fragment that gave most of it. A lesser one may be an interface's."""
    present = [selection for selection in selections if selection.key in shown]
    said = next((shown[selection.key] for selection in present if selection.name == TYPE_NAME), None)
    if type(said) is str:
        return said
    scalars = [selection for selection in present if not selection.inner] or present
    for name, count in Counter(selection.condition for selection in scalars).most_common(1):
        if name and name != "Node" and count > len(scalars) / 2:
            return name
    return ""


def _label_of(node: _ObjectType) -> str:
    nouns = sorted(node.nouns, key=lambda noun: (-node.nouns[noun], len(noun)))
    words = words_of(node.name)
    noun = "_".join(words[:-1] if words[1:] and words[-1] in ("type", "node") else words) or next(iter(nouns), "item")
    if not node.key:
        return f"{noun}_value"
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("s", "x", "ch", "sh")) else f"{noun}s"


def is_telling(value: Json) -> bool:
    """Whether two objects that have this value in one field may well be one."""
    return type(value) is str and bool(value) and not value.isupper() and not any_clock(value)


def _show_one_entity(first: _ObjectType, second: _ObjectType) -> bool:
    if not first.key:
        first, second = second, first
    key = first.key
    if key is None or second.variants or first.variants or (second.key or key) != key:
        return False
    if not second.key:
        texts = {pair for shown in first.objects for pair in shown.items() if is_telling(pair[1])}
        found = [any(is_telling(pair[1]) and pair in texts for pair in shown.items()) for shown in second.objects]
        return second.fields.keys() <= first.fields.keys() and sum(found) > len(found) / 2
    by_key = {id_text(shown.get(key)): shown for shown in reversed(first.objects)}
    votes = 0
    for shown in second.objects:
        text = id_text(shown.get(key))
        if text and text in by_key:
            shared = [name for name in shown if name != key and name in by_key[text] and is_telling(shown[name])]
            votes += sum(1 if shown[name] == by_key[text][name] else -1 for name in shared)
            votes += len(shared) + 1 if len(text) >= _MIN_UNMISTAKABLE_KEY and is_token(text) else 0
    return votes > 0


def _held_by(node: _ObjectType) -> list[str]:
    return [name for name, inner in node.fields.items() if inner]


def _are_named_alike(first: _ObjectType, second: _ObjectType) -> bool:
    """As `deleteIssue { issue { id } }` and `allIssues { nodes { id title } }` are."""
    nouns = [{*node.nouns, "_".join(words_of(node.name))} - {""} for node in (first, second)]
    if nouns[0].isdisjoint(nouns[1]) or first.variants or second.variants or first.items or second.items:
        return False
    if any(
        not node.key and not node.nouns.keys().isdisjoint(map(_noun_of, _held_by(node))) for node in (first, second)
    ):
        # The payload of `createIssue` holds the `issue`, and may hold what that names too.
        return False
    small, large = sorted((first.fields.keys(), second.fields.keys()), key=len)
    return bool(first.key or second.key) and bool(small) and len(small & large) > len(small) / 2
