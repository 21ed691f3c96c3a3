"""A learned state with its credential-named values hidden, and its shape kept."""

from msgspec.structs import replace

from truetwin.messages.state import StateView
from truetwin.values.jsonvalue import Json
from truetwin.values.secrets import MASK, is_credential_field, masked, masked_text

_TYPE_TABLES = ("accepted", "inferred")
_NAMING = ("name", "member", "recorded_member", "field")
_DESCRIBING = ("rule", "role", "operator", "type", "fields", *_NAMING)
_RECORDED = ("value", "sent", "before", "recorded_value", "everything")
_IDS = ("ids", "listed_ids")


def masked_state(state: StateView) -> StateView:
    secret_ids = {it.collection_template for it in state.types if is_credential_field(it.id_field)}
    entities = (
        replace(
            it,
            id=MASK if it.type in secret_ids else it.id,
            fields=masked(it.fields),
            view_fields=tuple(replace(view, fields=masked(view.fields)) for view in it.view_fields),
        )
        for it in state.entities
    )
    return replace(
        state,
        entities=tuple(entities),
        documents=tuple(replace(it, value=masked(it.value)) for it in state.documents),
        views=tuple(_plan(it, _IDS if it.get("type") in secret_ids else ()) for it in state.views),
        writes=tuple(_plan(it, ()) for it in state.writes),
    )


def _is_secret(name: Json) -> bool:
    return type(name) is str and is_credential_field(name)


def _is_secret_pair(item: Json) -> bool:
    return isinstance(item, list | tuple) and len(item) == 2 and _is_secret(item[0])


def _plan(part: Json, hidden: tuple[str, ...]) -> Json:
    """A plan holds a name's value in a table, in a pair, or beside a member that gives the name."""
    if isinstance(part, list | tuple):
        return [[it[0], MASK] if _is_secret_pair(it) else _plan(it, hidden) for it in part]
    if type(part) is not dict:
        return masked_text(part) if type(part) is str else part
    beside = _RECORDED if any(_is_secret(part.get(it)) for it in _NAMING) else ()
    shown = {}
    for name, member in part.items():
        if _is_secret(name) or name in hidden or name in beside:
            shown[name] = _rule_alone(member)
        else:
            shown[name] = member if name in _TYPE_TABLES and "fixed" in part else _plan(member, hidden)
    return shown


def _rule_alone(part: Json) -> Json:
    """Which rule or role it is, without the values that it holds."""
    if type(part) is dict and ("rule" in part or "role" in part):
        return {name: it if name in _DESCRIBING else _rule_alone(it) for name, it in part.items()}
    return None if part is None else MASK
