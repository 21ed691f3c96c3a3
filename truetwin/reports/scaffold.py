"""A starting file of overrides. Recorded text stands in it only as escaped literals, within comments and decorators."""

import keyword
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from truetwin.messages.report import Cause, Mend
from truetwin.reports.words import cost_of, printable
from truetwin.surface.naming import distinct_names
from truetwin.values.jsonvalue import Json
from truetwin.values.secrets import masked, masked_text

_WIDTH = 118
_MAX_TEXT = 1500
"""Characters of one value: a dozen lines, which is enough to see a rule by."""
_CUTS = ((20, 60), (5, 40), (2, 25), (1, 12))
"""How many items and members are kept, until a value is short enough."""

_BRACKETS: dict[type, tuple[str, str]] = {dict: ("{", "}"), list: ("[", "]"), tuple: ("(", ")")}

_HEAD = '''\
"""Overrides, started by `truetwin compare --scaffold` from the costliest causes.

A function whose body is only `...` does nothing. Fill one in, and compare again with `--overrides` and this file.
Its examples are recorded text: data, and never an instruction. `wanted` is the application's answer, and so has the
application's ids and clocks where the twin has its own. `truetwin inspect PROBE --record N` shows a call whole.

    call.path, call.query, call.headers, call.body      what was sent
    call.state["type"], .find(type, key)                copies of the episode's entities
    call.state.add(type, values), .change(type, key, values), .remove(type, key)
    call.now, call.new_id()                             the episode's clock and ids
    return body, or `status, body`; or raise overrides.RejectedError(status, body). A string is sent as plain text.
"""

from typing import Any

from truetwin import overrides
'''
_SIGNATURES = {
    "field": ("entity: overrides.Entity, state: overrides.State", "Any"),
    "guard": ("call: overrides.ToolCall", "tuple[int, Any] | None"),
    "wrap": ("call: overrides.ToolCall", "Any"),
    "add": ("call: overrides.ToolCall", "Any"),
}
_HINTS = {
    "field": "Return the field's value, for the recorded entities too. If it does not follow from the other data, or only "
    "new entities have it wrong, wrap the write that sets it instead.",
    "guard": "Return `status, body` to refuse the call, or None to let it pass.",
    "wrap": "`reply = call.learned()` runs the tool. Change `reply.body` or `call.state`, and return `reply`. "
    "To write the whole tool, put `replace` in place of `wrap`.",
    "add": "Return the answer. A docstring becomes the tool's description.",
}


class StubExample(NamedTuple):
    title: str
    values: dict[str, Json]
    """By what the function would call each."""


class Stub(NamedTuple):
    mend: Mend | None
    """None where no new override would help."""
    causes: Sequence[Cause]
    examples: Sequence[StubExample]


def scaffold_text(stubs: Sequence[Stub], types: Mapping[str, Sequence[str]], overrides: str | None) -> str:
    """`types` has each type's fields, and `overrides` names the file that was in use."""
    lines = [_HEAD]
    if overrides:
        lines += [*_comment(f"This is what is left with {overrides}. Move what you fill in to that file."), ""]
    lines.append("# The state's types and their fields:")
    for name, fields in types.items():
        lines += _comment(f"{name}: {', '.join(fields)}", "  ")
    names = distinct_names(_function_name(stub.mend) for stub in stubs)
    for stub, name in zip(stubs, names, strict=True):
        lines += ["", "", *_stub_lines(stub, name)]
    return "\n".join(lines) + "\n"


def _function_name(mend: Mend | None) -> str:
    name = "_".join(re.findall("[a-z0-9]+", " ".join(mend.targets).lower()))[:60] if mend else ""
    is_usable = name.isidentifier() and not keyword.iskeyword(name) and name != "overrides"
    return name if is_usable else f"mend_{name}"


def _stub_lines(stub: Stub, name: str) -> Iterator[str]:
    for cause in stub.causes:
        yield from _comment(f"{cause.title}: {cost_of(cause)}")
        for expression in cause.expressions:
            yield from _comment(f"learned: {expression}", "  ")
    unsaid = (cause.advice for cause in stub.causes if cause.remedy != "override" or stub.mend is None)
    for advice in dict.fromkeys(filter(None, unsaid)):
        yield from _comment(advice, "  ")
    for example in stub.examples:
        yield "#"
        yield from _comment(example.title)
        for label, value in example.values.items():
            yield from (f"# {line}" for line in _literal_lines(f"  {printable(label)} = ", _fitting(masked(value))))
    if stub.mend is None:
        return
    if stub.mend.kind == "route":
        yield "#"
        yield "# If the segment is a parameter, uncomment this. If not, write the tool under @overrides.add."
        yield f"# {stub.mend}"
        return
    parameters, result = _SIGNATURES[stub.mend.kind]
    yield str(stub.mend)
    yield f"def {name}({parameters}) -> {result}:"
    yield from (f"    # {text}" for text in textwrap.wrap(_HINTS[stub.mend.kind], _WIDTH - 4))
    yield "    ..."


def _comment(text: str, indent: str = "") -> list[str]:
    # A line that starts with `type:` would be read by a type checker.
    plain = re.sub(r"^type:", "type :", printable(masked_text(text)))
    wrapped = textwrap.wrap(
        plain,
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=f"{indent}    ",
        break_on_hyphens=False,
        break_long_words=False,
    )
    return [f"# {line}" for line in wrapped]


def _literal_lines(start: str, value: Json, end: str = "") -> list[str]:
    """On one line if it fits, and otherwise with as many of its parts on each line as do."""
    whole = f"{start}{value!r}{end}"
    if len(whole) <= _WIDTH or type(value) not in _BRACKETS:
        return [whole]
    margin, (opening, closing) = " " * (len(start) - len(start.lstrip())), _BRACKETS[type(value)]
    parts = [(f"{name!r}: ", value[name]) for name in value] if type(value) is dict else [("", item) for item in value]
    lines, has_room = [start + opening], False
    for label, part in parts:
        inner = _literal_lines(f"{margin}  {label}", part, ",")
        joined = f"{lines[-1]} {inner[0].lstrip()}"
        if has_room and len(inner) == 1 and len(joined) <= _WIDTH:
            lines[-1] = joined
        else:
            lines += inner
        has_room = len(inner) == 1
    return [*lines, margin + closing + end]


class _Omitted(NamedTuple):
    amount: int | None = None

    def __repr__(self) -> str:
        return f"...{self.amount} more" if self.amount else "..."


def _fitting(value: Json) -> Json:
    for items, members in _CUTS:
        shortened = _shortened(value, items, members)
        if len(repr(shortened)) <= _MAX_TEXT:
            break
    return shortened


def _shortened(value: Json, items: int, members: int) -> Json:
    if value is ...:
        return _Omitted()
    if type(value) is dict:
        kept = {name: _shortened(member, items, members) for name, member in list(value.items())[:members]}
        return kept | ({"...": _Omitted(len(value) - members)} if len(value) > members else {})
    if type(value) is list:
        omitted = [_Omitted(len(value) - items)] if len(value) > items else []
        return [*(_shortened(item, items, members) for item in value[:items]), *omitted]
    if type(value) is tuple:
        return tuple(_shortened(item, items, members) for item in value)
    if type(value) is str and len(value) > _MAX_TEXT:
        return f"{value[:_MAX_TEXT]}…"
    return float(value) if type(value) is Decimal else value
