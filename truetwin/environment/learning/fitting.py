"""Fitting one procedure to a tool's recorded calls: a rule for each field, and the members that a call may send."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from truetwin.environment.learning.observations import Change, Observation
from truetwin.environment.learning.replies import TypeFields, learn_reply
from truetwin.environment.learning.timeline import Seen
from truetwin.environment.plans import Contract, Procedure, Target
from truetwin.environment.rejections import CONFLICT_STATUSES
from truetwin.environment.rules import find_rules
from truetwin.environment.rules.base import FieldRule, Write, chain_of
from truetwin.environment.rules.fixed import Constant
from truetwin.environment.rules.generated import Clock
from truetwin.environment.rules.sent import Echo, PathValue
from truetwin.environment.state import RefusedError
from truetwin.environment.writing import path_values
from truetwin.messages.manifest import Tool
from truetwin.values.jsonvalue import Json, fingerprint, is_blank, kind_of, same
from truetwin.values.pointers import ABSENT
from truetwin.values.urls import trimmed_segments

MAX_PROCEDURES = 4


class Fit(NamedTuple):
    procedure: Procedure | None
    unexplained: tuple[str, ...] = ()
    proven: bool = True
    """False while the calls leave open whether an action sets or toggles."""


class Fitter:
    def __init__(self, tool: Tool, target: Target, known: TypeFields, calls: Sequence[Seen]) -> None:
        self._tool = tool
        self._target = target
        self._known = known
        self._parameters = [parameter.index for parameter in tool.params]
        self._checks_clocks = any(
            it.exchange.response and it.exchange.response.status in CONFLICT_STATUSES for it in calls
        )

    def fit_all(self, examples: Sequence[Observation]) -> list[Fit]:
        """One fit, and more for the recorded calls whose members it turns down. Last, one for all that guesses a few fields."""
        fits, every = [self.fit(examples)], examples
        while (procedure := fits[-1].procedure) and len(fits) < MAX_PROCEDURES:
            examples = [
                it for it in examples if it.seen.query == procedure.query and _is_refused(procedure, it.changes[0])
            ]
            if not examples or self._target.effect != "create" or not (other := self.fit(examples)).procedure:
                break
            fits.append(other)
        alike = [it for it in every if it.seen.query == every[0].seen.query]
        if len(fits) > 1 and (guessing := self._fit(alike, guess=True)).procedure and guessing.procedure.guesses:
            fits.append(guessing)
        return fits

    def fit(self, examples: Sequence[Observation]) -> Fit:
        """All the examples if one procedure explains them; else the first, widened by each later one that agrees."""
        first = examples[0]
        examples = [it for it in examples if it.seen.query == first.seen.query]
        if self._target.effect == "create" and self._target.collection:
            everywhere = self._fit(examples)
            if everywhere.procedure and not everywhere.procedure.fixed_path:
                return everywhere
            examples = [it for it in examples if it.seen.request.path == first.seen.request.path]
        best = self._fit(examples)
        if best.procedure or len(examples) == 1:
            return best
        accepted, best = [first], self._fit([first])
        for example in examples[1:] if best.procedure else ():
            if (wider := self._fit([*accepted, example])).procedure:
                accepted, best = [*accepted, example], wider
        return best

    def _write(self, example: Observation, change: Change) -> Write:
        assert example.state is not None
        return Write(
            kind=self._target.kind,
            members=change.members,
            path=path_values(example.seen.request, self._parameters),
            before=change.before,
            state=example.state,
            type=self._target.type,
            id_field=self._target.id_field,
            collection=change.after.collection,
            now=example.seen.exchange.started,
            replaces=self._tool.method == "PUT",
            action=trimmed_segments(example.seen.request.path)[-1],
            own_collection=self._target.collection is None,
            fields=change.after.fields,
            observed=change.after.fields,
        )

    def _fit(self, examples: Sequence[Observation], guess: bool = False) -> Fit:
        changes = [change for example in examples for change in example.changes]
        writes = [self._write(example, change) for example in examples for change in example.changes]
        by_field = _writes_by_field(changes, writes)
        found = find_rules(by_field)
        rules = {name: rule for name, rule in found.items() if rule}
        unexplained = tuple(name for name in found if name not in rules)
        barest = min(writes, key=lambda write: len(write.members))
        guessable = all(name not in it.members for name in unexplained for it in writes)
        if unexplained and not (guess and guessable and 4 * len(unexplained) <= len(found)):
            return Fit(None, unexplained)
        rules = {name: Constant(barest.after(name)) for name in unexplained if barest.after(name) is not ABSENT} | rules
        seen = examples[0].seen
        reply = learn_reply(seen, changes, self._known, self._target.effect == "create")
        procedure = Procedure(
            seen.query,
            self._fixed_path(writes[0], rules),
            self._contract(writes, rules),
            rules,
            reply,
            None,
            unexplained,
        )
        return Fit(procedure, proven=all(rule.is_proven_by(name, by_field[name]) for name, rule in rules.items()))

    def _fixed_path(self, first: Write, rules: Mapping[str, FieldRule]) -> tuple[tuple[int, str], ...]:
        """A create from elsewhere goes to one collection, whatever its path, so the path must be stored or stay."""
        if self._target.effect != "create" or not self._target.collection:
            return ()
        stored = {rule.index for rule in rules.values() if isinstance(rule, PathValue)}
        return () if stored == set(first.path) and "{" not in self._target.type else tuple(first.path.items())

    def _contract(self, writes: Sequence[Write], rules: Mapping[str, FieldRule]) -> Contract:
        sent: dict[str, list[Json]] = {}
        for write in writes:
            for name, value in write.members.items():
                sent.setdefault(name, []).append(value)
        free = {name for rule in rules.values() for link in chain_of(rule) for name in link.accepts()}
        kinds = {name: set(map(kind_of, values)) for name, values in sent.items()}
        peers = writes[0].peers()
        for name in sent:
            if isinstance(rules.get(name), Echo):
                kinds[name] |= {kind_of(peer[name]) for peer in peers if peer.get(name) is not None}
        creates = self._target.effect == "create"
        always = [
            name
            for name, values in sent.items()
            if len(values) == len(writes) and not (creates and any(map(is_blank, values)))
        ]
        sent_back = [name for name in always if isinstance(rules.get(name), Clock) and self._checks_clocks]
        return Contract(
            accepted={name: tuple(sorted(found)) for name, found in kinds.items()},
            required=tuple(always) if creates or self._tool.method == "PUT" else (),
            fixed={
                name: tuple({fingerprint(it): it for it in values}.values())
                for name, values in sent.items()
                if name not in free
            },
            held_clocks=tuple(
                name for name in sent_back if all(same(it.members[name], it.before.get(name)) for it in writes)
            ),
        )


def _is_refused(procedure: Procedure, change: Change) -> bool:
    try:
        procedure.body.check(change.members, change.before, infer=False)
    except RefusedError:
        return True
    return False


def _writes_by_field(changes: Sequence[Change], writes: Sequence[Write]) -> dict[str, Sequence[Write]]:
    """The fields that need a rule. One that only reads show is judged on the calls that a read followed."""
    answered = {name for change in changes for name in change.shown.fields}
    by_field: dict[str, Sequence[Write]] = {}
    for change in changes:
        for name in (*change.changed, *(name for name in change.members if name in change.after.fields)):
            if name not in by_field:
                knows = (name in answered or name in it.after.fields or (it.read and it.read.is_item) for it in changes)
                by_field[name] = [write for write, known in zip(writes, knows, strict=True) if known] or writes
    return by_field
