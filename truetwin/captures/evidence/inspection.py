"""The inspection of a capture file. Each record holds a HAR entry, less what was redacted."""

from truetwin.captures.evidence.envelope import INSPECTION, intact_bytes, unwrapped
from truetwin.captures.har.reader import record_of
from truetwin.captures.parsed import Parsed
from truetwin.captures.unpacking import Budget
from truetwin.errors import InputError
from truetwin.values.jsonvalue import Json, count_at, list_at, member, text_at

CONTENT = "/response/content"
CONTENT_TEXT = f"{CONTENT}/text"
_POSTED = "/request/postData"


def read_inspection(document: Json, budget: Budget) -> Parsed:
    result = member(document, "normalized_result")
    source, total = text_at(result, "format"), count_at(result, "total_records")
    if source is None or total is None or type(member(result, "records")) is not list:
        raise InputError("is an inspection that lacks its format, total_records or records. Write the Evidence again.")
    listed = _by_ordinal(result["records"], total)
    records = [record_of(ordinal, _entry(listed[ordinal]), budget) for ordinal in sorted(listed)]
    hidden = count_at(document, "parameters", "sensitive_value_count") or 0
    warnings = []
    if len(records) < total:
        warnings.append(f"holds only {len(records)} of its capture's {total} records")
    if hidden:
        warnings.append("was written with sensitive values, so the fields that held them are missing")
    facts = {
        "capture_format": source,
        "capture_sha256": text_at(result, "artifact", "sha256"),
        "capture_records": total,
        "sensitive_value_count": hidden,
    }
    unfit = f"is an inspection of a {source!r:.40} capture, not of a HAR. Give the capture file itself, or a HAR."
    return Parsed(INSPECTION, records, warnings, facts=facts, unfit=None if source == "har" else unfit)


def _by_ordinal(records: list[Json], total: int) -> dict[int, Json]:
    listed: dict[int, Json] = {}
    for index, record in enumerate(records):
        ordinal = count_at(record, "ordinal")
        if ordinal is None or ordinal >= total or ordinal in listed:
            raise InputError(
                f"has a missing, repeated or too large ordinal at /normalized_result/records/{index}. "
                "Write the Evidence again."
            )
        listed[ordinal] = record
    return listed


def _entry(record: Json) -> Json:
    """The reported entry, in which a withheld body is marked as not recorded."""
    entry = member(record, "reported")
    if type(entry) is not dict:
        return None
    request, response = entry.get("request"), entry.get("response")
    if type(request) is dict and _is_request_body_withheld(record, request):
        kept = {name: value for name, value in request.items() if name != "postData"}
        entry = entry | {"request": kept | {"bodySize": 1}}
    if type(response) is dict and _is_response_body_withheld(record, response.get("content")):
        content = {"mimeType": member(response, "content", "mimeType"), "size": -1}
        entry = entry | {"response": response | {"content": content}}
    return entry


def _pointers(record: Json, *, of_parents: bool) -> list[str]:
    """Where values were nulled, or with `of_parents` the objects that lost a whole member."""
    return [
        redaction["pointer"]
        for redaction in list_at(record, "redactions")
        if type(member(redaction, "pointer")) is str and (redaction.get("scope") == "property-name") == of_parents
    ]


def _is_redacted(record: Json, pointer: str) -> bool:
    return any(f"{pointer}/".startswith(f"{nulled}/") for nulled in _pointers(record, of_parents=False))


def _is_request_body_withheld(record: Json, request: Json) -> bool:
    if _is_redacted(record, f"{_POSTED}/text"):
        return True
    touched = _pointers(record, of_parents=False) + _pointers(record, of_parents=True)
    return not member(request, "postData", "text") and any(pointer.startswith(_POSTED) for pointer in touched)


def _is_response_body_withheld(record: Json, content: Json) -> bool:
    if _is_redacted(record, CONTENT_TEXT) or _is_redacted(record, f"{CONTENT}/encoding"):
        return True
    text, encoding = member(content, "text"), member(content, "encoding")
    if not encoding:
        # The member that was dropped may have been the encoding.
        return CONTENT in _pointers(record, of_parents=True)
    if type(text) is not str:
        return False
    return encoding != "base64" or not any(_retains(field, text) for field in list_at(record, "binary_fields"))


def _retains(field: Json, text: str) -> bool:
    return (
        member(field, "pointer") == CONTENT_TEXT
        and field.get("state") == "retained"
        and field.get("content_base64") == unwrapped(text)
        and intact_bytes(field, "content_base64") is not None
    )
