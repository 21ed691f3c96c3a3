"""One dialogue, recorded three times: live, from a re-seeded twin, and from that twin with one fault planted."""

import hashlib
import uuid
from datetime import timedelta
from email.utils import format_datetime
from typing import NamedTuple

import pytest

from tests.recordings import START, differences


class Side(NamedTuple):
    shift: int
    """How far its integer ids are from the live ones, and by how many hours it was recorded later."""
    origin: str
    faulty: bool = False

    def fault(self, right, wrong):
        return wrong if self.faulty else right

    def pick(self, live, twin):
        return twin if self.shift else live

    def n(self, live_id):
        return live_id + self.shift

    def key(self, name, length=15):
        return "k7" + hashlib.sha256(f"{self.shift} {name}".encode()).hexdigest()[: length - 2]

    def uuid(self, name):
        return str(uuid.UUID(self.key(name, 34)[2:]))

    def moment(self, **later):
        return START + timedelta(hours=self.shift) + timedelta(**later)

    def iso(self, fraction="", **later):
        return f"{self.moment(**later):%Y-%m-%dT%H:%M:%S}{fraction}Z"

    def epoch(self, **later):
        return int(self.moment(**later).timestamp())

    def mail(self, gmt=True, **later):
        return format_datetime(self.moment(**later), usegmt=gmt)

    def record(self, dialogue):
        calls = dialogue(self)
        for index, entry in enumerate(calls):
            entry["startedDateTime"] = self.iso(seconds=index)
            entry["request"]["url"] = entry["request"]["url"].replace(LIVE.origin, self.origin, 1)
        return calls


LIVE, TWIN = Side(0, "http://shop.test"), Side(3, "http://twin.test:8001")
FAULTY = TWIN._replace(faulty=True)


def row(name, pointer, dialogue):
    """`pointer` is where the last step shows the fault."""
    return pytest.param(dialogue, pointer, id=name)


def found_against(diff, side, dialogue, **options):
    """For each step, the pointers of its differences under the extended rules."""
    report = diff(LIVE.record(dialogue), side.record(dialogue), rules="extended", **options)
    return [[pointer for _, pointer in step] for step in differences(report)]
