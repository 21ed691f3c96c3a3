"""Recordings whose every text tries to be markup."""

from tests.recordings import Text, call, write_har

MARKUP = "</script><img src=x onerror=window.hit=1><!-- ]]> ` | [a](b) @all \x1b[31m\x00\u202e"


def write_hostile(folder):
    """The two sides of a diff."""

    def calls(value):
        return [
            call("GET /a<b>&`|`c", {MARKUP: value + MARKUP, "password": f"hunter2{value}", "lone": "\ud800"}),
            call("GET /page?access_token=hunter2", Text(f"{MARKUP}\n{value}"), type="text/html"),
        ]

    return write_har(folder / "<i>`x.har", calls("one")), write_har(folder / "other.har", calls("two"))
