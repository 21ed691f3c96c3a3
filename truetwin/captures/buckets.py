"""Which records a bounded recording keeps."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple


class Kept(NamedTuple):
    started: int
    ordinal: int
    line: bytes


class Buckets:
    """The newest records of each endpoint. Overflow is taken from the largest bucket, so that rare ones survive."""

    def __init__(self, per_endpoint: int | None, in_all: int | None) -> None:
        self._per_endpoint, self._in_all = per_endpoint, in_all
        self._buckets: defaultdict[Hashable, list[Kept]] = defaultdict(list)

    def add(self, endpoint: Hashable, kept: Kept) -> bool:
        """Whether a record was dropped to make room."""
        bucket = self._buckets[endpoint]
        bucket.append(kept)
        bucket.sort()
        if self._per_endpoint is None or len(bucket) <= self._per_endpoint:
            if self._in_all is None or sum(map(len, self._buckets.values())) <= self._in_all:
                return False
            endpoint = min(self._buckets, key=lambda it: (-len(self._buckets[it]), self._buckets[it][0]))
        del self._buckets[endpoint][0]
        if not self._buckets[endpoint]:
            del self._buckets[endpoint]
        return True

    def lines(self) -> list[bytes]:
        return [it.line for it in sorted(kept for bucket in self._buckets.values() for kept in bucket)]
