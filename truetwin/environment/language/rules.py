"""A rule of a JSON Schema, as a test of one value."""

from functools import cached_property

import jsonschema_rs

from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.primitives import parsed
from truetwin.surface.inputs import encodable
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.pointers import ABSENT
from truetwin.values.stand_ins import is_stand_in


class Breaks(Expression, frozen=True, dict=True, tag="breaks"):
    """Whether a value is ruled out. Null never is, since few schemas say where it may stand; nor is a stand-in."""

    source: Expression
    rule: Json
    is_spelled: bool = False
    """Whether the value comes as text that spells it, as a number does in a query."""

    @cached_property
    def _validator(self) -> jsonschema_rs.Draft202012Validator:
        return jsonschema_rs.Draft202012Validator(encodable(self.rule))

    def evaluate(self, context: Context) -> Json:
        value = self.source.evaluate(context)
        if self.is_spelled and (spelled := parsed(value)) is not ABSENT:
            value = spelled
        if value is ABSENT or value is None or is_stand_in(value) or (self.is_spelled and value == ""):
            return False
        return not self._validator.is_valid(encodable(value))

    def __str__(self) -> str:
        return f"{self.source} breaks {dumps(self.rule)}"
