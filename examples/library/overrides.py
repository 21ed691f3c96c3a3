"""House rules for the library, which no recording shows."""

from typing import Any

from truetwin import overrides

overrides.tool("POST /loans", name="lend_book", description="Lend a book to a member.")


@overrides.field("books", "available")
def available(book: overrides.Entity, state: overrides.State) -> bool:
    return state.find("loans", {"bookId": book["id"], "returned": False}) is None


@overrides.guard("lend_book")
def one_loan_at_a_time(call: overrides.ToolCall) -> tuple[int, Any] | None:
    book = call.state.find("books", call.body["bookId"])
    return None if book and book["available"] else (409, {"error": "not on the shelf"})


@overrides.wrap("lend_book")
def starts_unreturned(call: overrides.ToolCall) -> overrides.ToolReply:
    return call.learned(body={"returned": False} | call.body)


@overrides.add("POST /loans/{id}/return", name="return_book")
def return_book(call: overrides.ToolCall) -> Any:
    """Take a lent book back."""
    if call.state.find("loans", call.path["id"]) is None:
        return 404, {}
    return call.state.change("loans", call.path["id"], {"returned": True})
