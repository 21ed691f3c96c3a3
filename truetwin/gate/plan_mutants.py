"""A learned environment, sabotaged in one place at a time."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.environment.model import Model
from truetwin.environment.plans import WritePlan
from truetwin.environment.rules.sent import Echo
from truetwin.environment.views.base import EntityView, ReadView
from truetwin.environment.views.listing import ListView, SummaryView
from truetwin.environment.views.roles import Direction, Limit, Offset, Page, Role, Selection, Sort


class PlanMutant(NamedTuple):
    tool: str
    change: str
    advice: str
    model: Model
    skips_the_write: bool = False


class _Sabotaged(Role, frozen=True, tag="sabotaged"):
    exclusive = False

    original: Role

    def apply(self, value: str, selection: Selection) -> bool:
        """A filter is dropped, an order reversed, and a page shifted by one."""
        role = self.original
        if not role.apply(value, Selection() if role.narrows else selection):
            return False
        if isinstance(role, Sort):
            selection.orders = [replace(it, descending=not it.descending) for it in selection.orders]
        elif isinstance(role, Direction):
            selection.descending = not selection.descending
        elif isinstance(role, Limit):
            selection.limit = selection.limit and selection.limit + 1
        elif isinstance(role, (Offset, Page)):
            selection.offset += 1
        return True


def _query_mutants(view: ListView) -> Iterator[tuple[str, str, ReadView]]:
    for name, role in view.query.items():
        roles = view.query | {name: _Sabotaged(role)}
        if role.narrows:
            change, data = f"drop the filter {name}", "that leaves something out"
        elif isinstance(role, Sort):
            change, data = f"reverse the sort {name}", "that lists two or more"
            roles |= {other: _Sabotaged(it) for other, it in view.query.items() if isinstance(it, Direction)}
        elif isinstance(role, (Limit, Offset, Page)):
            change, data = f"shift {name} by one", "on a list longer than the page"
        else:
            continue
        yield change, f"Record a call with {name} {data}.", replace(view, query=roles)
    if view.parent:
        yield "drop the filter by parent", "Record this list for one of several parents.", replace(view, parent=None)


def _view_mutants(view: ReadView) -> Iterator[tuple[str, str, ReadView]]:
    if isinstance(view, ListView):
        yield from _query_mutants(view)
    if isinstance(view, EntityView) and not isinstance(view, SummaryView):
        for lost in [it for it in view.required_fields if it != view.id_field][-1:]:
            fields = tuple(it for it in view.fields if it != lost)
            yield f"lose the field {lost}", "Record this read.", replace(view, fields=fields, shows_all=False)


def _write_mutants(plan: WritePlan) -> Iterator[tuple[str, str, WritePlan]]:
    first, *rest = plan.procedures
    for lost in [name for name, rule in first.rules.items() if isinstance(rule, Echo) and name != plan.target.id_field][
        :1
    ]:
        procedure = replace(first, rules={name: rule for name, rule in first.rules.items() if name != lost})
        advice = f"Record this call with a new {lost}, and a read after it."
        yield f"lose the field {lost}", advice, replace(plan, procedures=(procedure, *rest))
    if first.insert and plan.target.effect == "create":
        procedure = replace(first, insert=replace(first.insert, descending=not first.insert.descending))
        yield (
            "reverse the insert order",
            "Record this call, then its list.",
            replace(plan, procedures=(procedure, *rest)),
        )


def plan_mutants(model: Model) -> Iterator[PlanMutant]:
    for view in model.views:
        for change, advice, mutated in _view_mutants(view):
            views = tuple(mutated if it is view else it for it in model.views)
            yield PlanMutant(view.tool, change, advice, replace(model, views=views))
    for plan in (it for it in model.writes if it.reason is None):
        yield PlanMutant(plan.tool, "skip the write", "Record this call, and a read of what it changed.", model, True)
        for change, advice, sabotaged in _write_mutants(plan):
            writes = tuple(sabotaged if it is plan else it for it in model.writes)
            yield PlanMutant(plan.tool, change, advice, replace(model, writes=writes))
