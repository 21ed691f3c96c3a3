"""Learning where a type's lists put a written entity."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product

from truetwin.environment.learning.types import Reading
from truetwin.environment.ordering import Order
from truetwin.values.clocks import clock_of
from truetwin.values.jsonvalue import Json, is_scalar

MAX_LISTINGS = 20
"""An order is sought in this many lists and the last. The evidence gate checks it against all."""


def _orders_by(field: str, neighbours: Sequence[tuple[Json, Json]]) -> Iterator[Order]:
    """Those that no pair of neighbours breaks, and that some pair shows."""
    unequal = [(first, second) for first, second in neighbours if first.get(field) != second.get(field)]
    for by_code_point, null_first, descending in product((False, True), repeat=3) if unequal else ():
        order = Order(field, descending, by_code_point, null_first)
        broken = any(order.precedes(second, first) for first, second in unequal)
        if not broken and any(order.precedes(first, second) for first, second in unequal):
            yield order


def _only_appends(listings: Sequence[Reading]) -> bool:
    last: dict[str, Reading] = {}
    for listing in listings:
        earlier = last.get(listing.collection, listing).objects
        kept = [key for key in earlier if key in listing.objects]
        if list(listing.objects)[: len(kept)] != kept:
            return False
        last[listing.collection] = listing
    return True


def shows_a_newcomer(listings: Sequence[Reading]) -> bool:
    first: dict[str, Reading] = {}
    return any(it.objects.keys() - first.setdefault(it.collection, it).objects.keys() for it in listings)


def learn_order(listings: Sequence[Reading], id_field: str) -> tuple[Order | None, bool]:
    """From the lists of whole collections in their own order: the order, and whether a list showed it at work.

    None is the order of creation. It stands where it explains the lists and a rising id or clock goes with it.
    """
    sample: Json = next((entity for listing in listings for entity in listing.objects.values()), {})
    fields = sorted(
        (name for name, value in sample.items() if is_scalar(value)),
        key=lambda name: (type(sample[name]) is bool, name == id_field),
    )
    listings = [*listings[:MAX_LISTINGS], *listings[MAX_LISTINGS:][-1:]]
    neighbours = [pair for listing in listings for pair in pairwise(listing.objects.values())]
    orders = [order for name in fields for order in _orders_by(name, neighbours)]
    appends = _only_appends(listings)
    counting = [
        order
        for order in orders
        if (order.field == id_field and str(sample[id_field]).isdigit()) or clock_of(sample[order.field], order.field)
    ]
    if not orders or (appends and any(not order.descending for order in counting)):
        return None, False
    # A coarse clock leaves the place of a newcomer open, where an id does not.
    counting.sort(
        key=lambda order: any(
            len({order.key(it) for it in listing.objects.values()}) < len(listing.objects) for listing in listings
        )
    )
    return (counting or orders)[0], not appends or shows_a_newcomer(listings)


def puts_newcomers_first(listings: Sequence[Reading]) -> bool:
    """For a type that is only listed in parts: whether a line that gained an entity ever listed it before older ones."""
    last: dict[object, Reading] = {}
    for listing in listings:
        earlier = last.get(line := (listing.tool, listing.seen.request.path, listing.seen.query), listing)
        keys, last[line] = list(listing.objects), listing
        if keys and keys[0] not in earlier.objects and not earlier.objects.keys().isdisjoint(keys):
            return True
    return False
