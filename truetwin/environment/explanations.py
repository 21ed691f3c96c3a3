"""What a model knows beyond its single calls, in plain words, for the coverage view."""

from collections.abc import Iterator

from truetwin.environment.following import Relation
from truetwin.environment.model import Model
from truetwin.environment.plans import WritePlan
from truetwin.environment.relations import Copies, Mirror, OnDelete, Roster, Tally
from truetwin.environment.restatement import Restatement
from truetwin.environment.sweeps import ChangeValue
from truetwin.environment.views.base import EntityView
from truetwin.environment.views.listing import ListView
from truetwin.values.urls import query_of

_REJECTED = {"missing": "is missing", "duplicate": "is taken", "dangling": "names no entity"}


def _of_relation(relation: Relation) -> Iterator[str]:
    match relation:
        case Mirror() if relation.origin < relation.type:
            yield f"{relation.origin} and {relation.type} show the same entities"
        case Tally(link, field, where):
            which = f" whose {where[0]} is {where[1]}" if where else ""
            yield f"{field} of {link.parent} counts its {link.child}{which}"
        case Roster(link, field):
            yield f"{field} of {link.parent} lists its {link.child}"
        case Copies(link, repeated):
            yield f"{repeated[0] if repeated else link.field} of {link.child} follows {link.parent}"
        case OnDelete(link, action, shown):
            effect = (
                f"deletes its {link.child}" if action == "cascade" else f"takes it out of {link.field} of {link.child}"
            )
            yield f"a delete in {link.parent} {effect}{'' if shown else ' (inferred)'}"


def _of_write(plan: WritePlan) -> Iterator[str]:
    if plan.sweep:
        effect = (
            f"changes {plan.sweep.field} in every entity"
            if isinstance(plan.sweep, ChangeValue)
            else "deletes every match"
        )
        yield f"{plan.tool} {effect}"
    for procedure in (it for it in plan.procedures if it.guesses):
        yield f"{plan.tool} guesses {', '.join(procedure.guesses)} for members that it was never sent together (inferred)"
    if plan.doubtful:
        yield f"{plan.tool} may have another effect than the capture shows (inferred)"
    if causes := dict.fromkeys(f"{it.member} {_REJECTED[it.cause]}" for it in plan.rejections):
        yield f"{plan.tool} gives the application's error when {', or '.join(causes)}"


def _of_route(restatement: Restatement) -> str:
    key = f"{{{restatement.key.name}}}" if restatement.key else ""
    path = "/".join(filter(None, ("<collection>", key, restatement.action)))
    return f"{restatement.tool} is read as {restatement.method} {path}"


def _of_view(view: EntityView) -> Iterator[str]:
    roles = view.query if isinstance(view, ListView) else {}
    if taken := [f"{name} ({it.__struct_config__.tag})" for name, it in (*roles.items(), *view.shapers.items())]:
        yield f"{view.tool} takes {', '.join(taken)}"
    if not isinstance(view, ListView):
        return
    if view.default_query:
        yield f"{view.tool} filters by {query_of(view.default_query)} unless asked otherwise"
    if view.page_size:
        yield f"{view.tool} lists {view.page_size} to a page unless asked otherwise"
    yield from (f"{view.tool} leaves out what has {value} in {place[-1]}" for place, value in view.hidden)


def explanations(model: Model) -> Iterator[str]:
    yield from map(_of_route, model.restatements)
    for view in (it for it in model.views if isinstance(it, EntityView)):
        yield from _of_view(view)
    for relation in model.relations:
        yield from _of_relation(relation)
    for plan in (it for it in model.writes if it.reason is None):
        yield from _of_write(plan)
