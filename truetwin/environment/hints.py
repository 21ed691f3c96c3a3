"""What the differ is told about a model's answers."""

from truetwin.environment.model import Model
from truetwin.environment.plans import Procedure, WritePlan
from truetwin.environment.rules.base import chain_of
from truetwin.environment.views.base import EntityView
from truetwin.environment.views.listing import SummaryView
from truetwin.messages.hints import Hints, ToolHint
from truetwin.values.jsonvalue import well_formed


def _write_hint(plan: WritePlan, procedure: Procedure) -> ToolHint:
    target, reply = plan.target, procedure.reply
    generated = (hint for name, rule in procedure.rules.items() for link in chain_of(rule) for hint in link.hints(name))
    return ToolHint(
        plan.tool,
        effect="update" if target.effect in ("document", "none") else target.effect,
        entities=reply.place if reply.holds in ("entity", "entities") else (),
        id_field=target.id_field or None,
        bare_id=reply.place if reply.holds == "id" else None,
        beyond_collection=target.beyond_collection,
        collection=target.collection if target.type and "{" not in target.type else None,
        generated=tuple(generated) if plan.reason is None else (),
        bulk_ids=target.bulk_ids,
    )


def hints_of(model: Model) -> Hints:
    reads = [
        ToolHint(
            it.tool,
            entities=it.place,
            id_field=it.id_field,
            collection=it.type if it.homes and "{" not in it.type else None,
        )
        for it in model.views
        if isinstance(it, EntityView) and not isinstance(it, SummaryView)
    ]
    writes = [_write_hint(plan, plan.procedures[0]) for plan in model.writes if plan.procedures]
    return Hints((*reads, *writes), tuple(sorted({well_formed(entity.id) for entity in model.entities})))
