"""Empty the Kinto at $KINTO_URL and add three books, with new ids each time. `--changed` gives one another year."""

import os
import sys

import httpx

BOOKS = [("Emma", 1815), ("Middlemarch", 1872 if "--changed" in sys.argv else 1871), ("Ulysses", 1922)]

with httpx.Client(
    base_url=os.environ["KINTO_URL"] + "/v1",
    headers={"Authorization": os.environ["KINTO_AUTH"]},
    transport=httpx.HTTPTransport(retries=7),  # Waits for a server that is still starting.
    trust_env=False,
) as kinto:
    kinto.post("/__flush__").raise_for_status()
    kinto.put("/buckets/library").raise_for_status()
    kinto.put("/buckets/library/collections/books").raise_for_status()
    for title, year in BOOKS:
        book = {"data": {"title": title, "year": year}}
        kinto.post("/buckets/library/collections/books/records", json=book).raise_for_status()
