"""An expression for each field that a write sets."""

from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import (
    Constant,
    Fresh,
    If,
    Name,
    Next,
    Now,
    WithRest,
    apply,
    guess,
    parts_of,
)
from truetwin.environment.learning.evidence import name_gain
from truetwin.environment.learning.history.histories import NEW
from truetwin.environment.learning.history.timeline import SAMPLED_ENTITIES
from truetwin.environment.learning.offers import states_of
from truetwin.environment.learning.pool import Wanted
from truetwin.environment.learning.writes.examples import SentValue, Write, is_stamp, is_version
from truetwin.environment.learning.writes.sent import arrival
from truetwin.environment.learning.writes.unsent import by_analogy, left_out
from truetwin.environment.model import Create, Update
from truetwin.values import vocabulary
from truetwin.values.clocks import ClockFormat, any_clock
from truetwin.values.jsonvalue import is_blank, is_scalar, same
from truetwin.values.pointers import ABSENT


def create_of(write: Write, bound: str) -> Create:
    def rank(name: str) -> tuple[bool, ...]:
        is_reference, key = name in write.world.relations.references[write.kind], write.kind.key
        is_plain = write.places.get(name) in write.is_sent and all(
            map(is_scalar, write.world.relations.values[write.kind][name])
        )
        return name[:1] != "@", name not in key[1:], name not in key, not is_plain, not is_reference

    fields: dict[str, Expression] = {}
    computed = write.world.types[write.kind.name].computed
    write.search.allows = lambda candidate: (
        candidate.source[0] != "self" or (candidate.source[1] in fields and candidate.source[1] not in computed)
    )
    for name in sorted(write.fields, key=rank):
        fields[name] = _setter(write, name, write.outcomes(name)[0])
    fields |= _since_clocks(write, {name: write.outcomes(name) for name in write.fields})
    each = Name("args", write.each) if write.each else None
    return Create(write.kind.name, bound, fields, each, _rest(write))


def update_of(write: Write, rows: Expression) -> Update | None:
    wanted = {name: write.outcomes(name) for name in write.fields}
    keeps = any(_is_kept_unsent(write, name, values) for name, (values, _) in wanted.items())
    write.replaces = write.endpoint.tool.method == "PUT" and not keeps and bool(write.examples)
    fields = {}
    for name, (values, is_changed) in wanted.items():
        is_sendable = write.endpoint.is_write and name in write.places
        is_label = name in vocabulary.LABELS and write.endpoint.tool.method == "PATCH" and write.endpoint.ends_in_key
        is_sendable &= (name not in write.kind.key or is_label) and not write.endpoint.deletes
        setter = _setter(write, name, values) if is_changed or is_sendable else by_analogy(write, name, values)
        if setter != Name("self", (name,)):
            fields[name] = setter
    fields |= _since_clocks(write, wanted)
    return Update(rows, fields, _rest(write)) if fields else None


def _is_kept_unsent(write: Write, name: str, wanted: Wanted) -> bool:
    """Whether a filled field that a client may set outlasted a call that left it out."""
    known = write.taught.known.get((write.kind, name))
    if not known or name not in write.places or name in write.kind.key:
        return False
    for at, value in wanted.items():
        context = write.search.contexts[at]
        before = context.read(context.names["self"], name)
        if (
            Name(write.root, write.places[name]).evaluate(context) is ABSENT
            and before is not ABSENT
            and not is_blank(before)
        ):
            default = write.taught.defaults.get((write.kind, name))
            if same(before, value) and (default is None or not same(default.evaluate(context), value)):
                return True
    return False


def _since_clocks(write: Write, wanted: dict[str, tuple[Wanted, bool]]) -> dict[str, Expression]:
    """A clock that is set just while a state holds, as `closed_at` is, follows what the call sends for that state."""
    if not write.is_main:
        return {}
    world, found = write.world, {}
    sent, entities = write.taught.sent[write.endpoint], world.relations.entities[write.kind][:SAMPLED_ENTITIES]
    for name in wanted:
        clock = next(
            filter(None, (any_clock(held) for held in world.relations.values[write.kind][name] if held is not ABSENT)),
            None,
        )
        if clock is None:
            continue
        for field, value in states_of(world, write.kind):
            spoken = value if type(value) is str else field if value else ""
            shown = [entity.latest for entity in entities if name in entity.latest and field in entity.latest]
            is_tied = all((fields[name] not in (None, ABSENT)) == same(fields[field], value) for fields in shown)
            if (
                field in sent
                and is_tied
                and name_gain(name, spoken)
                and sent[field].place in write.places.values()
                and (sent[field].place in write.is_sent or write.is_create or not wanted[name][1])
            ):
                now, held, asked = (
                    Now(ClockFormat.of(clock)),
                    Name("self", (name,)),
                    Name(write.root, sent[field].place),
                )
                stamped = If(
                    apply("eq", asked, value), If(held, held, now), If(held, guess(Constant(None)), Constant(None))
                )
                if write.is_create:
                    found[name] = If(apply("eq", Name("self", (field,)), value), now, Constant(None))
                else:
                    found[name] = If(apply("given", asked), stamped, held)
    return {name: expression for name, expression in found.items() if write.places.get(name) not in write.is_sent}


def _rest(write: Write) -> Expression | None:
    views = (view.value for view in write.world.views.values() if view.type == write.kind.name)
    is_open = (
        any(isinstance(part, WithRest) for part in parts_of(tuple(views)))
        and write.is_main
        and write.envelope is not None
    )
    return Name(write.root, write.envelope or ()) if is_open and write.endpoint.is_write else None


def _setter(write: Write, name: str, wanted: Wanted) -> Expression:
    sent = arrival(write, name, wanted)
    if sent is None:
        return left_out(write, name, wanted)
    source = Name(write.root, sent.place)
    without = {at: value for at, value in wanted.items() if source.evaluate(write.search.contexts[at]) is ABSENT}
    allows = write.search.allows
    write.search.allows = lambda candidate: allows(candidate) and candidate.source[1:] != sent.place
    otherwise = left_out(write, name, without, is_sendable=sent.place in write.is_sent)
    write.search.allows = allows
    if not without and not write.is_create and (is_version(name) or is_stamp(name)) and sent.stored != source:
        otherwise = sent.stored if sent.place in write.is_sent else otherwise
    is_made_up = any(isinstance(part, (Now, Next)) for part in parts_of(otherwise))
    is_made_up |= any(isinstance(part, Fresh) for part in parts_of(otherwise)) and (
        is_version(name) or not write.is_create
    )
    if sent.place not in write.is_sent and (
        (is_made_up and name not in write.kind.key) or name in write.world.histories.volatile[write.kind]
    ):
        return otherwise
    if write.is_main and sent.place in write.is_sent and not write.each:
        write.taught.known.setdefault((write.kind, name), SentValue(sent.place, sent.stored, write.envelope))
    if write.is_main and not write.each:
        write.taught.sent[write.endpoint][name] = sent
    elif write.each and write.approach == NEW and write.endpoint.named_steps:
        # Guards look at the first of a batch.
        first = (*write.each, 0, *sent.place)
        write.taught.sent[write.endpoint][name] = SentValue(first, Name("args", first))
    if write.approach == NEW:
        write.taught.defaults.setdefault((write.kind, name), otherwise)
    return otherwise if sent.stored == otherwise else If(apply("given", source), sent.stored, otherwise)
