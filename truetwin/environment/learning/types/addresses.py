"""Which entities a call's arguments name."""

from collections import defaultdict
from collections.abc import Iterator

from truetwin.environment.language.syntax import spelling_of
from truetwin.environment.learning.recording.calls import Endpoint, Recorded, Variant, empty_list_in
from truetwin.environment.learning.types.arguments import Address, Naming, Namings, holds_keys, is_unshown
from truetwin.environment.learning.types.layout import QUERY_FIELD, document_kind, scope_name
from truetwin.environment.learning.types.sites import (
    Kind,
    Occurrence,
    Site,
    is_minted,
    is_new_each_time,
    made_at,
    shows_only_known,
)
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, as_list, fingerprint
from truetwin.values.names import id_text, words_of
from truetwin.values.pointers import Place, last_name, value_at

_MIN_KNOWN_SHARE = 0.5
"""Of a parameter's values, among the keys of a type that the route is not named for."""
RoutePrefix = tuple[str | None, ...]


class Addresses:
    def __init__(
        self, endpoints: list[Endpoint], kinds: list[Kind], main: dict[tuple[Endpoint, Variant], Site]
    ) -> None:
        """Adds the types of documents to `kinds`, and their sites to `main`."""
        self._kinds, self._main = kinds, main
        self._values: dict[tuple[Kind, str], set[str | None]] = {}
        self.slots: dict[RoutePrefix, tuple[Kind, str]] = {}
        """The type that each path parameter names, and the field that it equals."""
        self.parts: dict[Endpoint, str] = {}
        """For a read of a part of an entity, the field that holds the whole answer."""
        self.empty_lists: dict[Endpoint, Kind] = {}
        self.counts: dict[Endpoint, Kind] = {}
        """Reads that say how many entities a query matches."""
        self._namings = Namings(kinds)
        self._argument_fields: defaultdict[tuple[Kind, str], dict[str, None]] = defaultdict(dict)
        self._part_addresses: dict[Endpoint, Address] = {}
        self._find_slots(endpoints)
        self.creates = {endpoint: kind for endpoint in endpoints if (kind := self._created_by(endpoint))}
        """The type that a write makes, by its route."""
        for endpoint in sorted(endpoints, key=lambda endpoint: len(endpoint.steps)):
            if not endpoint.is_write and endpoint.successes and not self._site(endpoint):
                self._place_document(endpoint)
        self.parents: dict[Endpoint, Address] = {}
        """For a list or a create, the parent that an argument names and the entities do not show."""
        self._find_parents(endpoints)
        found = {endpoint: self._addresses(endpoint) for endpoint in endpoints}
        self.of = {endpoint: list(map(self._with_other_key, addresses)) for endpoint, addresses in found.items()}

    def add(self, endpoint: Endpoint, kind: Kind) -> list[Address]:
        """For a route of a type that the capture lacks."""
        if endpoint.ends_in_key:
            self.slots.setdefault(endpoint.steps, (kind, kind.key[0]))
        self.of[endpoint] = self._addresses(endpoint)
        return self.of[endpoint]

    def _site(self, endpoint: Endpoint) -> Site | None:
        variants = dict.fromkeys(((), *(call.variant for call in endpoint.successes)))
        return next((self._main[endpoint, variant] for variant in variants if (endpoint, variant) in self._main), None)

    def fields_named_by(self, kind: Kind, argument: str) -> list[str]:
        return list(self._argument_fields[kind, argument])

    def lookup_fields(self) -> defaultdict[Kind, set[str]]:
        fields = defaultdict[Kind, set[str]](set)
        for address in (address for addresses in self.of.values() for address in addresses if address.fields):
            fields[address.kind].update(filter(None, (address.fields[0][0], address.other_key)))
        return fields

    def shown_values(self, kind: Kind, name: str) -> set[str | None]:
        if (kind, name) not in self._values:
            members = [
                (site, next((old for old, new in site.renames.items() if new == name), name)) for site in kind.sites
            ]
            shown = (occurrence.value.get(member) for site, member in members for occurrence in site.occurrences)
            self._values[kind, name] = {id_text(value) for value in shown} - {None}
        return self._values[kind, name]

    def _find_slots(self, endpoints: list[Endpoint]) -> None:
        for endpoint in sorted(endpoints, key=lambda endpoint: endpoint.is_write):
            site = self._site(endpoint)
            if site and site.kind and site.echoed and not site.is_list and endpoint.ends_in_key:
                self.slots.setdefault(endpoint.steps, (site.kind, site.echoed[0]))
        given: defaultdict[RoutePrefix, set[str]] = defaultdict(set)
        for endpoint in endpoints:
            for name, slot in endpoint.slots.items():
                given[slot].update(call.arguments["path"][name] for call in endpoint.successes)
        for slot, texts in given.items():
            if slot not in self.slots and (found := self._named_by(slot, texts)):
                self.slots[slot] = found

    def _find_parents(self, endpoints: list[Endpoint]) -> None:
        parents: dict[Kind, Kind] = {}
        for endpoint in endpoints:
            site = self._site(endpoint)
            if not site or not site.kind or not site.is_list or endpoint.is_write or endpoint.slots:
                continue
            naming = self._namings.of_sent(endpoint) if endpoint.named_steps or endpoint.verbs else None
            if naming and naming.kind is not site.kind and is_unshown(naming.place, site):
                parents[site.kind] = naming.kind
                self.parents[endpoint] = self._address_of(naming, naming.kind.name)
        for endpoint, kind in self.creates.items():
            naming = self._namings.of_sent(endpoint) if kind in parents else None
            if naming and naming.kind is parents[kind]:
                self.parents[endpoint] = self._address_of(naming, naming.kind.name)

    def _named_by(self, slot: RoutePrefix, texts: set[str]) -> tuple[Kind, str] | None:
        """By the values that the parameter took, and by the noun before it."""
        steps = (
            [step for step in slot[-3:-1] if step and step not in vocabulary.VERBS] if slot[-2:-1] != (None,) else []
        )
        noun = spelling_of(words_of("".join(steps[-1:])))

        def claims(kind: Kind) -> Iterator[tuple[tuple[bool, float, bool], Kind, str]]:
            if self.slots.get((*slot, None), (None,))[0] is kind:
                return
            is_home = slot[:-1] in kind.collections or noun in kind.nouns
            for name in dict.fromkeys((*kind.key[:1], *(name for site in kind.sites for name in site.key_like))):
                is_key = name == kind.key[0]
                share = len(texts & self.shown_values(kind, name)) / (len(texts) or 1) if is_home or is_key else 0
                if (is_home and (share or is_key)) or (share > _MIN_KNOWN_SHARE and not any(map(str.isdigit, texts))):
                    yield (is_home, share, is_key), kind, name

        best = max((claim for kind in self._kinds for claim in claims(kind)), key=lambda claim: claim[0], default=None)
        return best and best[1:]

    def _created_by(self, endpoint: Endpoint) -> Kind | None:
        is_plain = endpoint.tool.method == "POST" and not endpoint.verbs and not endpoint.ends_in_key
        is_plain &= not endpoint.named_steps
        if not endpoint.is_write or not (is_plain or not endpoint.verbs.isdisjoint(vocabulary.CREATE_VERBS)):
            return None
        homes = [kind for kind in self._kinds if endpoint.collection in kind.collections]
        named = [kind for kind in self._kinds if kind.nouns.intersection(endpoint.nouns[:1])]
        named += [
            kind
            for kind in self._kinds
            if kind.nouns.intersection(endpoint.nouns[1:2])
            and None not in endpoint.steps[-2:]
            and self._sends_no_key(endpoint, kind)
        ]
        kind = next(iter(homes or named), None)
        site = self._site(endpoint)
        if site and self._holds_list(endpoint) and 0 in site.place:
            site.is_list = True
        names_known = (
            not site and any(self._names_known(kind, call) for call in endpoint.successes[:1]) if kind else False
        )
        return None if names_known or self._holds_list(endpoint) or (site and shows_only_known(site)) else kind

    def _sends_no_key(self, endpoint: Endpoint, kind: Kind) -> bool:
        """Whether a route beside a type's own sends no key that was shown before, and so may be its create."""
        shown = {
            id_text(occurrence.value.get(kind.key[0])): occurrence.call.index
            for site in kind.sites
            for occurrence in reversed(site.occurrences)
        }
        sent = (
            (call, call.sent.get(call.sent_names.get(spelling_of(words_of(kind.key[0])), ())))
            for call in endpoint.successes
        )
        answers = any(call.value.get("body") for call in endpoint.successes)
        return answers and not any(
            shown.get(id_text(key), call.index) < call.index for call, key in sent if key is not None
        )

    def _names_known(self, kind: Kind, call: Recorded) -> bool:
        """Whether a call sends a list of keys, as a bulk update does."""
        keys = call.sent.get(call.sent_names.get(spelling_of(words_of(kind.key[0])), ()))
        return type(keys) is list and any(id_text(key) in self.shown_values(kind, kind.key[0]) for key in keys)

    def _holds_list(self, endpoint: Endpoint) -> bool:
        """Whether the route is that of a list of references, which the entity above it shows."""
        literal = max((index for index, step in enumerate(endpoint.steps) if step), default=0)
        holder = self.slots.get(endpoint.steps[:literal])
        if holder is None or not endpoint.nouns:
            return False
        held = [
            inner
            for kind in self._kinds
            for inner in kind.sites
            if inner.outer and inner.outer.kind is holder[0] and spelling_of(words_of(inner.name)) == endpoint.nouns[0]
        ]
        return any(endpoint.collection != home for site in held if site.kind for home in made_at(site.kind))

    def unlinks(self, endpoint: Endpoint) -> bool:
        """Whether a delete takes an entity out of another's list, and leaves it be."""
        return self._holds_list(endpoint) or (
            endpoint.deletes and bool(endpoint.named_steps) and len(endpoint.nouns) > 1
        )

    def _place_document(self, endpoint: Endpoint) -> None:
        calls = endpoint.successes
        listed = [kind for kind in self._kinds if not kind.is_document and kind.nouns.intersection(endpoint.nouns[:1])]
        if listed and not endpoint.ends_in_key and all(empty_list_in(call) is not None for call in calls):
            self.empty_lists[endpoint] = listed[0]
            return
        if listed and "count" in endpoint.verbs:
            self.counts[endpoint] = listed[0]
            return
        slot = list(endpoint.slots.values())[-1] if endpoint.slots else None
        if slot and slot in self.slots and not any(call.parameters for call in calls):
            self._place_part(
                endpoint, self.slots[slot][0], "/" + "/".join(filter(None, endpoint.steps[len(slot) :] or slot))
            )
            return
        if endpoint.named_steps and (naming := self._namings.of_sent(endpoint)):
            self._part_addresses[endpoint] = self._address_of(naming)
            self._place_part(endpoint, naming.kind, "/" + "/".join(endpoint.named_steps))
            return
        kind = document_kind(endpoint, calls)
        if slot == endpoint.steps and slot and QUERY_FIELD not in kind.key:
            self.slots[slot] = kind, scope_name(slot)
        self._kinds.append(kind)
        self._main.update({(endpoint, call.variant): kind.sites[0] for call in calls})

    def _place_part(self, endpoint: Endpoint, kind: Kind, name: str) -> None:
        """The members of an object are fields of the entity. One whose name is taken by another fact gets a prefix."""
        calls = endpoint.successes
        if not all(type(call.value.get("body")) is dict for call in calls):
            self.parts[endpoint] = name
            return
        site = Site(endpoint, (), ("body",), [Occurrence(call, ("body",), call.value["body"]) for call in calls])
        site.kind, site.is_part = kind, True
        held = [
            occurrence.value.get("body", {}) if kind.is_document else occurrence.value
            for other in kind.sites
            for occurrence in other.occurrences
        ]
        for member in sorted(site.members):
            theirs = {fingerprint(value[member]) for value in held if type(value) is dict and member in value}
            if theirs and theirs.isdisjoint(fingerprint(value[member]) for value in site.sample if member in value):
                site.renames[member] = f"{name}.{member}"
        kind.sites.append(site)
        self._main[endpoint, ()] = site

    def _addresses(self, endpoint: Endpoint) -> list[Address]:
        if endpoint in self._part_addresses:
            return [self._part_addresses[endpoint]]
        if endpoint in self.parents:
            return [self.parents[endpoint]]
        site, addresses = self._site(endpoint), []
        scope: list[tuple[str, Place]] = []
        for name, slot in endpoint.slots.items():
            if slot in self.slots:
                kind, field = self.slots[slot]
                fields = ((field, ("path", name)), *reversed(scope))
                addresses.append(Address(scope_name(slot)[1:] or "parent", kind, fields))
            scope.append((scope_name(slot), ("path", name)))
        documents = (
            kind for kind in self._kinds if kind.is_document and kind.sites[0].endpoint.steps == endpoint.steps
        )
        if document := site.kind if site and site.kind and site.kind.is_document else next(documents, None):
            is_elsewhere = endpoint.is_write and not endpoint.slots and self._by_arguments(endpoint, site)
            if not is_elsewhere and (not site or site.kind is document or endpoint.tool.method != "POST"):
                query: list[tuple[str, Place]] = [(QUERY_FIELD, ())] if QUERY_FIELD in document.key else []
                addresses = [address for address in addresses if address.kind is not document]
                return [*addresses, Address("self", document, (*query, *reversed(scope)))]
        if addresses and self._is_about(endpoint, site, addresses[-1]):
            return [*addresses[:-1], addresses[-1]._replace(name="self")]
        return [*addresses, *filter(None, [self._by_arguments(endpoint, site)])]

    def _is_about(self, endpoint: Endpoint, site: Site | None, address: Address) -> bool:
        if endpoint.ends_in_key or (site and site.is_part):
            return bool(site and site.is_part) or (
                endpoint.steps in self.slots and not (site and site.is_list and not endpoint.is_write)
            )
        if site and site.kind is address.kind and not site.is_list:
            return site.echo_of(address.fields[0][1]) is not None
        if endpoint.is_write:
            return endpoint not in self.creates and (
                not site or site.is_list or not is_new_each_time(site) or site.kind is not address.kind
            )
        return endpoint in self.parts

    def _by_arguments(self, endpoint: Endpoint, site: Site | None) -> Address | None:
        """In the query or the body, as on a route that spells a verb."""
        calls = endpoint.successes or endpoint.calls
        if site and site.kind and site.echoed and not site.is_list:
            sent = site.occurrences[0].call.sent
            places = {name: place for place in sent if (name := site.echo_of(place)) in site.echoed}
            if all(name in places for name in site.echoed):
                return Address("self", site.kind, tuple((name, places[name]) for name in site.echoed))
        if not calls or endpoint in self.creates:
            return None
        shows_one = site and site.kind and not site.is_list and not site.kind.is_document and not endpoint.slots
        may_name = shows_one and (endpoint.named_steps or not endpoint.is_write)
        if site and may_name and (naming := self._namings.of_shown(site)):
            return self._address_of(naming)
        if endpoint.successes and not endpoint.is_write:
            return None
        found = (self._sent_key(endpoint, kind, calls) for kind in self._kinds if not kind.is_document)
        best = max(filter(None, found), key=lambda claim: claim[0], default=None)
        if best and site and not site.is_list and (site.kind is not best[1].kind) and is_new_each_time(site):
            return None
        if best is None and endpoint.named_steps:
            naming = self._namings.of_sent(endpoint)
            return self._address_of(naming) if naming else self._only_one(endpoint)
        naming = (
            self._namings.with_other(best[1].kind, *best[1].fields[0], calls) if best and endpoint.named_steps else None
        )
        if naming:
            self._note_fields(naming)
        return best and best[1]

    def _only_one(self, endpoint: Endpoint) -> Address | None:
        """`settings.update` is about what `settings.get` always shows."""
        for kind in self._kinds:
            is_listed = kind.is_document or any(site.is_list for site in kind.sites)
            if not is_listed and endpoint.nouns[:1] == kind.sites[0].endpoint.nouns[:1]:
                keys = self.shown_values(kind, kind.key[0])
                return (
                    Address("self", kind, (), fixed=((kind.key[0], min(map(str, keys))),)) if len(keys) == 1 else None
                )
        return None

    def _address_of(self, naming: Naming, name: str = "self") -> Address:
        self._note_fields(naming)
        return Address(name, naming.kind, ((naming.fields[0], naming.place),))

    def _note_fields(self, naming: Naming) -> None:
        self._argument_fields[naming.kind, last_name(naming.place)].update(dict.fromkeys(naming.fields))

    def _with_other_key(self, address: Address) -> Address:
        """What an argument may hold in one operation, it may in all."""
        field, place = address.fields[0] if address.fields else ("", ())
        other = next((name for name in self._argument_fields[address.kind, last_name(place)] if name != field), None)
        return (
            address._replace(other_key=other, other_texts=self._namings.texts(address.kind, other))
            if other
            else address
        )

    def _sent_key(self, endpoint: Endpoint, kind: Kind, calls: list[Recorded]) -> tuple[int, Address] | None:
        is_home = bool(kind.nouns.intersection(endpoint.nouns[:2]))
        fields: list[tuple[str, Place]] = []
        for name in kind.key:
            plain = spelling_of(words_of(name))
            spellings = [plain, *(noun + plain for noun in sorted(kind.nouns)), *sorted(kind.nouns), "key"]
            places = (calls[0].sent_names.get(spelling) for spelling in spellings[: len(spellings) if is_home else 2])
            listed: list[Place] = [("body",)] if endpoint.deletes and is_home else []
            usable = (place for place in (*places, *listed) if place and all(holds_keys(call, place) for call in calls))
            if not (place := next(usable, None)):
                return None
            fields.append((name, place))
        sent = [key for call in calls for key in as_list(call.sent[fields[0][1]])]
        known = [key for key in sent if id_text(key) in self.shown_values(kind, kind.key[0])]
        if not is_home and not (known and all(map(is_minted, known))):
            return None
        is_first = bool(kind.nouns.intersection(endpoint.nouns[:1]))
        return 4 * is_first + 2 * bool(known) + is_home, Address("self", kind, tuple(fields))

    def kind_announced(self, endpoint: Endpoint, place: Place, value: Json) -> Kind | None:
        """The type whose key a write's answer gives at this place."""
        kinds = [kind for kind in self._kinds if not kind.is_document]
        if kind := self.creates.get(endpoint):
            name = spelling_of(words_of(last_name(place))) or "id"
            is_key = name.endswith(("id", spelling_of(words_of(kind.key[0]))))
            return kind if is_key or id_text(value) in self.shown_values(kind, kind.key[0]) else None
        texts = [call.value.get("body") for call in endpoint.successes] if is_minted(value) else []
        given = {id_text(value_at(body, place)) for body in texts}
        return next((kind for kind in kinds if given & self.shown_values(kind, kind.key[0])), None)
