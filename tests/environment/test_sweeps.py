"""Writes that change every match."""

from tests.environment.writing import PETS, Twin, held, listed
from tests.recordings import call

PACK = [
    {"id": 3, "kind": "dog", "tags": ["big", "old"]},
    {"id": 4, "kind": "cat", "tags": ["old"]},
    {"id": 5, "kind": "cat", "tags": []},
]
READS = [
    *held(*PACK),
    call("GET /api/tags", ["big", "old"]),
    call(f"GET {PETS}?kind=dog", PACK[:1]),
    call(f"GET {PETS}?kind=cat", PACK[1:]),
]


def test_a_delete_by_query(tmp_path):
    twin = Twin(tmp_path, [*READS, call(f"DELETE {PETS}?kind=dog", status=204), *listed(*PACK[1:])])
    assert "only with a filter" in twin.refusal(f"DELETE {PETS}")
    twin(f"DELETE {PETS}?kind=cat")
    assert twin(f"GET {PETS}") == PACK[:1]


def test_a_delete_by_query_that_deleted_something_else_is_withheld(tmp_path):
    twin = Twin(tmp_path, [*READS, call(f"DELETE {PETS}?kind=dog", status=204), *listed(*PACK[:1])])
    assert twin.plan(f"DELETE {PETS}").reason == "contradicted"


def test_renaming_and_removing_a_tag(tmp_path):
    renamed = [PACK[0] | {"tags": ["old", "tall"]}, *PACK[1:]]
    writes = [
        call("PUT /api/tags/big", status=204, sent={"name": "tall"}),
        *listed(*renamed),
        call("GET /api/tags", ["old", "tall"]),
    ]
    twin = Twin(
        tmp_path,
        [*READS, *writes, call("DELETE /api/tags/tall", status=204), *listed(PACK[0] | {"tags": ["old"]}, *PACK[1:])],
    )
    assert "in use" in twin.refusal("PUT /api/tags/old", {"name": "big"})
    twin("PUT /api/tags/old", {"name": "aged"})
    twin("DELETE /api/tags/big")
    assert [it["tags"] for it in twin(f"GET {PETS}")] == [["aged"], ["aged"], []]
