"""Use the Kinto at $TRUETWIN_URL as an application would: `client.py tour`, `browse` or `edit`."""

import os
import sys

import httpx

BOOKS = "/v1/buckets/library/collections/books/records"

kinto = httpx.Client(
    base_url=os.environ["TRUETWIN_URL"], headers={"Authorization": os.environ["KINTO_AUTH"]}, trust_env=False
)


def tour() -> None:
    """Each kind of call, and a read after each write to confirm it."""
    for book in kinto.get(BOOKS).json()["data"]:
        kinto.get(f"{BOOKS}/{book['id']}")
    kinto.get(BOOKS, params={"_sort": "year"})
    for title, year in ("Dracula", 1897), ("Kim", 1901):
        book = kinto.post(BOOKS, json={"data": {"title": title, "year": year}}).json()["data"]
        path = f"{BOOKS}/{book['id']}"
        kinto.get(path)
        kinto.patch(path, json={"data": {"year": year + 1}})
        kinto.get(path)
        kinto.delete(path)
        kinto.get(path)
    kinto.get(BOOKS)


def browse() -> None:
    """Two pages, joined by a cursor, and a book by an id that the list gave."""
    page = kinto.get(BOOKS, params={"_sort": "year", "_limit": 2})
    kinto.get(BOOKS, params=httpx.URL(page.headers["Next-Page"]).params)
    kinto.get(f"{BOOKS}/{page.json()['data'][0]['id']}")


def edit() -> None:
    """A new book, changed only if its ETag still holds, and then deleted."""
    created = kinto.post(BOOKS, json={"data": {"title": "Orlando", "year": 1927}})
    path = f"{BOOKS}/{created.json()['data']['id']}"
    etag = kinto.get(path).headers["ETag"]
    kinto.patch(path, json={"data": {"year": 1928}}, headers={"If-Match": etag}).raise_for_status()
    kinto.delete(path)
    kinto.get(path)


{"tour": tour, "browse": browse, "edit": edit}[sys.argv[1]]()
