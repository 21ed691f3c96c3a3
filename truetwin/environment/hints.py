"""What the differ is told about a model's answers."""

import msgspec
from msgspec.structs import replace

from truetwin.environment.model import Model
from truetwin.environment.plans import Procedure, WritePlan
from truetwin.environment.restatement import Restatement
from truetwin.environment.rules.base import chain_of
from truetwin.environment.views.base import EntityView
from truetwin.environment.views.listing import SummaryView
from truetwin.messages.hints import Hints, ToolHint
from truetwin.messages.manifest import Manifest, Tool
from truetwin.values.jsonvalue import well_formed
from truetwin.values.urls import canonical_path, trimmed_segments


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


def _on_own_route(hint: ToolHint, restatement: Restatement, tool: Tool) -> ToolHint:
    """The differ sees the call and its answer as they were made, and not restated."""
    segments = trimmed_segments(tool.path_template)
    collection = canonical_path([*segments[: restatement.kept], *restatement.collection])
    is_fixed = all(it.index >= restatement.kept for it in tool.params)
    hint = replace(
        hint,
        collection=hint.collection or (collection if is_fixed else None),
        beyond_collection=len(segments) - restatement.kept,
    )
    if head := restatement.head:
        moved = (
            replace(it, place=(head.member, *it.place)) if it.place[0] in head.fields else it for it in hint.generated
        )
        return replace(hint, generated=tuple(moved))
    return hint


def _can_be_logged(hint: ToolHint) -> bool:
    """Not one that names a member with a lone surrogate in it."""
    try:
        msgspec.json.encode(hint)
    except UnicodeError:
        return False
    return True


def hints_of(model: Model, manifest: Manifest) -> Hints:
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
    tools, restated = {it.name: it for it in manifest.tools}, {it.tool: it for it in model.restatements}
    hints = (
        _on_own_route(it, restated[it.tool], tools[it.tool]) if it.tool in restated else it for it in (*reads, *writes)
    )
    return Hints(
        tuple(filter(_can_be_logged, hints)), tuple(sorted({well_formed(entity.id) for entity in model.entities}))
    )
