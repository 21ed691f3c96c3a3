"""What is taken out of an exchange before it is recorded: credentials, and what the user declared secret."""

from msgspec.structs import replace

from truetwin.captures.har.reader import record_of
from truetwin.captures.har.writer import strict_line
from truetwin.captures.parsed import header, plain_headers
from truetwin.captures.secrets.redaction import Redactor
from truetwin.captures.secrets.scrubbing import Scrubber
from truetwin.captures.unpacking import Budget
from truetwin.messages.http import UNRECORDED, AnyMessage, Exchange, UnusableRecord
from truetwin.messages.options import Options
from truetwin.values.jsonvalue import loads
from truetwin.values.urls import without_userinfo


class Stripper:
    """For one recording. A secret that one exchange reveals is removed from all the others."""

    def __init__(self, options: Options) -> None:
        self._paths = options.redact
        self._finder = Redactor((), self._paths)
        self._redactor = Redactor(options.sensitive_values, self._paths)
        self._scrubber = Scrubber(options.keep_secrets)

    @property
    def secret_count(self) -> int:
        """When it grows, what was stripped earlier may hold a secret."""
        return len(self._redactor.values) + len(self._scrubber.followed)

    def stripped(self, exchange: Exchange) -> Exchange | UnusableRecord:
        found = self._finder.following([exchange], {}).values if self._paths else ()
        if found and not set(found) <= set(self._redactor.values):
            self._redactor = Redactor((*self._redactor.values, *found), self._paths)
        request, response = self._message(exchange.request), exchange.response and self._message(exchange.response)
        request = replace(request, origin=without_userinfo(request.origin))
        record: Exchange | UnusableRecord = replace(exchange, request=request, response=response, notes=())
        record = self._redactor.records([record])[0] if self._redactor else record
        return self._scrubber.exchange(record) if isinstance(record, Exchange) else record

    def _message(self, message: AnyMessage) -> AnyMessage:
        headers = plain_headers(message.headers)
        # A body that is still compressed cannot be searched for a secret.
        is_opaque = self._redactor and message.body.kind == "bytes" and header(headers, "content-encoding")
        return replace(message, headers=headers, body=UNRECORDED if is_opaque else message.body)

    def stripped_again(self, line: bytes) -> bytes:
        """An entry that was written before some of the secrets were known."""
        text = line.decode()
        if not (self._paths or '"base64"' in text or self._scrubber.may_show_in(text)):
            return line
        record = record_of(0, loads(text), Budget())
        cleaned = self._scrubber.without_followed(self._redactor.records([record])[0] if self._paths else record)
        return line if cleaned == record else strict_line(cleaned)
