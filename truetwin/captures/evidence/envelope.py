"""What every Evidence file shares: its generation, the id that seals it, and how it holds bytes."""

import base64
import hashlib
import re
from typing import Literal, TypeAlias

from truetwin.captures.evidence.canonical import digest_of
from truetwin.errors import InputError
from truetwin.values.jsonvalue import Json, list_at, member, well_formed

Generation: TypeAlias = Literal["A", "B", "C", "D", "E", "F"]
"""From REA 3.1 onward. D is REA 6.5, E starts at 6.6, and F states an `evidence_format`."""

INSPECTION = "inspect_web_network_capture"
SCENARIO = "capture_browser_scenario"
VIEW = "inspect_analysis_view"
MANIFEST = "environment-manifest"

_ID = re.compile(r"ev_[0-9a-f]{64}")
_UNHASHED = ("evidence_id", "evidence_format", "caller_input_path", "caller_input_paths")
_ADDED_IN: dict[str, Generation] = {"analysis_profile": "C", "relationship_coverage": "D", "evidence_format": "F"}


def is_evidence(document: Json) -> bool:
    """Whether it is meant to be Evidence, valid or not."""
    if type(document) is not dict or type(member(document, "log", "entries")) is list:
        return False
    return "evidence_id" in document or ("normalized_result" in document and "operation" in document)


def is_evidence_id(value: Json) -> bool:
    return type(value) is str and _ID.fullmatch(value) is not None


def checked_digest(value: Json) -> str:
    try:
        return digest_of(value)
    except ValueError as error:
        raise InputError(f"is Evidence whose digest cannot be computed: {error}. Write it again.") from None


def verify(document: Json) -> Generation:
    """The generation of a document whose `evidence_id` is right."""
    stated = member(document, "evidence_id")
    if not is_evidence_id(stated):
        raise InputError("has no evidence_id of the form ev_ and 64 hex digits. Write the Evidence again.")
    generation = _apparent_generation(document)
    computed = _id_of(document, generation)
    if computed == stated:
        return generation
    if member(document, "relationship_coverage") is None and _id_of(document, "D") == stated:
        return "D" if generation == "E" else generation
    raise InputError(
        f"was changed after it was written: its evidence_id is {stated}, but its content gives {computed}. "
        "Use the original file, or write the Evidence again."
    )


def sealed(members: dict[str, Json], generation: Generation) -> dict[str, Json]:
    """A whole document: the members, the constant ones of the generation, and the id."""
    whole = {
        "evidence_format": 2,
        **members,
        "analysis_profile": None,
        "raw_result": None,
        "relationship_coverage": None,
    }
    document = {name: value for name, value in whole.items() if generation >= _ADDED_IN.get(name, "A")}
    if generation == "A":
        document |= {"schema_version": 2, "predicate_type": f"{members['predicate_type']}/v1"}
    return {"evidence_id": _id_of(document, generation), **document}


def _apparent_generation(document: Json) -> Generation:
    """D has the members of E, and only its id tells them apart."""
    if "evidence_format" in document:
        return "F"
    if "schema_version" in document:
        return "A"
    if "relationship_coverage" in document:
        return "E"
    return "C" if "analysis_profile" in document else "B"


def _id_of(document: Json, generation: Generation) -> str:
    hashed = {name: value for name, value in document.items() if name not in _UNHASHED}
    if type(subject := hashed.get("subject")) is dict:
        older = {name: subject[name] for name in ("digest", "format", "architecture") if name in subject}
        hashed["subject"] = subject.get("identity", older)
    if generation == "D":
        hashed.pop("relationship_coverage", None)
    return f"ev_{checked_digest(hashed)}"


def texts_at(value: Json, *names: str) -> list[str]:
    return [well_formed(item) for item in list_at(value, *names) if type(item) is str]


def unwrapped(text: str) -> str:
    """Base64 without its line breaks and spaces."""
    return re.sub(r"[ \t\r\n]", "", text)


def decoded(text: Json) -> bytes | None:
    """None for anything but base64."""
    try:
        return base64.b64decode(text, validate=True) if type(text) is str else None
    except ValueError:
        return None


def intact_bytes(field: Json, name: str) -> bytes | None:
    """The bytes that a field holds as base64, if they have the length and digest that it states."""
    data = decoded(member(field, name))
    if data is None or field.get("bytes") != len(data):
        return None
    return data if field.get("sha256") == hashlib.sha256(data).hexdigest() else None
