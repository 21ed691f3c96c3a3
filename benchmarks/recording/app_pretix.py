"""pretix: the ticket shop's REST API over SQLite, for a small arts centre.

Install with `pip install pretix==2026.8.0 gunicorn` in a venv of its own and name its Python in PRETIX_PYTHON.
Migrating takes minutes: name a folder in PRETIX_TEMPLATE to keep the empty database between runs. Mail goes to Django's
dummy backend, and the periodic jobs (update check, exchange rates) never run.

    python kit.py app_pretix OUT_DIR [SEQUENCE ...]
"""

import contextlib
import functools
import os
import subprocess
import tempfile
from pathlib import Path

import kit

PORT = 23100
TOKEN = "not-a-secret-" + "0" * 51
MISSING = 99999

SETTINGS = """
from pretix.settings import *
EMAIL_BACKEND = EMAIL_CUSTOM_SMTP_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
"""
ORGANIZER = f"""
import django
django.setup()
from pretix.base.models import Organizer
organizer = Organizer.objects.create(name="Lantern Arts Centre", slug="lantern")
team = organizer.teams.create(
    name="Box office", all_events=True, all_event_permissions=True, all_organizer_permissions=True
)
team.tokens.create(name="Scripts", token={TOKEN!r})
"""


def prepare(home):
    """Write the settings to `home`, and give the options of a process that uses them."""
    (home / "lab_settings.py").write_text(SETTINGS)
    (home / "pretix.cfg").write_text(f"[pretix]\nurl=http://127.0.0.1:{PORT}\ndatadir={home}\necb_rates=off\n")
    settings = {"PRETIX_CONFIG_FILE": str(home / "pretix.cfg"), "DJANGO_SETTINGS_MODULE": "lab_settings"}
    return {"env": {**os.environ, **settings, "PYTHONPATH": str(home)}, "cwd": home}


def python(*arguments):
    return [os.environ["PRETIX_PYTHON"], *arguments]


@functools.cache
def empty_database():
    """A database with one organizer and its token, which the API cannot create."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(os.environ.get("PRETIX_TEMPLATE", scratch)).resolve()
        if not (home / "ready").exists():
            home.mkdir(parents=True, exist_ok=True)
            subprocess.run(python("-m", "django", "migrate", "-v0"), check=True, **prepare(home))
            subprocess.run(python("-c", ORGANIZER), check=True, **prepare(home))
            (home / "ready").touch()
        return (home / "db.sqlite3").read_bytes()


@contextlib.contextmanager
def running(data_dir):
    (data_dir / "db.sqlite3").write_bytes(empty_database())
    command = python("-m", "gunicorn", "--bind", f"127.0.0.1:{PORT}", "--timeout", "120", "pretix.wsgi")
    with kit.process(command, PORT, **prepare(data_dir)):
        yield


class Things:
    """The routes of one kind of thing."""

    def __init__(self, client, path):
        self.client, self.path = client, f"/api/v1/organizers/lantern/{path}/"

    def list(self, **params):
        return self.client.get(self.path, params=params).json().get("results")

    def by(self, field, value="id", **params):
        """Map a field of the listed things, in English if it is translated, to their ids."""
        rows = self.list(**params)
        return {row[field]["en"] if isinstance(row[field], dict) else row[field]: row[value] for row in rows}

    def get(self, key):
        return self.client.get(f"{self.path}{key}/").json()

    def post(self, **body):
        return self.client.post(self.path, json=body)

    def create(self, **body):
        response = self.post(**body)
        assert response.status_code == 201, response.text
        return response.json()

    def update(self, key, **body):
        self.client.patch(f"{self.path}{key}/", json=body)

    def delete(self, key):
        self.client.delete(f"{self.path}{key}/")

    def act(self, key, action, **body):
        self.client.post(f"{self.path}{key}/{action}/", json=body)


class Event:
    def __init__(self, client, slug):
        self.categories, self.items, self.quotas, self.vouchers, self.orders, self.positions = (
            Things(client, f"events/{slug}/{kind}")
            for kind in ("categories", "items", "quotas", "vouchers", "orders", "orderpositions")
        )

    def availability(self, quota):
        self.quotas.get(f"{quota}/availability")

    def sell(self, name, *items, **more):
        positions = [{"item": item, "attendee_name": name} for item in items]
        email = f"{name.split()[0].lower()}@example.com"
        body = {"email": email, "locale": "en", "payment_provider": "manual", "positions": positions}
        return self.orders.create(**body, **more)["code"]


def api(client):
    return Things(client, "events"), Event(client, "jazz"), Event(client, "puppets")


def en(text):
    return {"en": text}


def add_event(events, slug, name, day, **more):
    return events.create(slug=slug, name=en(name), date_from=f"{day}T19:00:00Z", currency="EUR", **more)


ITEMS = {  # event: name, category, price, admission, active
    "jazz": [
        ("Standard", "Tickets", "28.00", True, True),
        ("Student", "Tickets", "14.00", True, True),
        ("Balcony", "Tickets", "42.00", True, True),
        ("Early bird", "Tickets", "20.00", True, False),
        ("Poster", "Extras", "8.50", False, True),
        ("Tote bag", "Extras", "12.00", False, True),
    ],
    "puppets": [("Child", "Seats", "5.00", True, True), ("Adult", "Seats", "9.00", True, True)],
}
QUOTAS = {  # event: name, size, items
    "jazz": [
        ("Stalls", 120, ["Standard", "Student", "Early bird"]),
        ("Balcony", 20, ["Balcony"]),
        ("Shop", None, ["Poster", "Tote bag"]),
    ],
    "puppets": [("Studio", 40, ["Child", "Adult"])],
}
VOUCHERS = [  # code, tag, item, price mode, value, uses
    ("PRESS-01", "press", "Standard", "set", "0.00", 1),
    ("PRESS-02", "press", "Balcony", "set", "0.00", 1),
    ("FRIENDS", "members", "Standard", "percent", "15.00", 50),
    ("CHOIR-5", "members", None, "subtract", "5.00", 12),
]
ORDERS = [  # event, buyer, items, what happened next
    ("jazz", "Ines Varga", ["Standard", "Poster"], "mark_paid"),
    ("jazz", "Tomas Reed", ["Student"], None),
    ("jazz", "Yuki Amari", ["Balcony"], "mark_paid"),
    ("jazz", "Omar Lind", ["Standard"], "mark_canceled"),
    ("jazz", "Greta Holm", ["Standard"], None),
    ("puppets", "Paula Nkemi", ["Child", "Adult"], "mark_paid"),
    ("puppets", "Sven Duarte", ["Adult"], None),
]


def skip_ids(events, count):
    """Use up integer ids in a test event, then delete it."""
    add_event(events, "scratch", "Scratch", "2030-01-01", testmode=True)
    scratch = Event(events.client, "scratch")
    for _ in range(count):
        scratch.categories.create(name=en("Scratch"))
        item = scratch.items.create(name=en("Scratch"), default_price="1.00")["id"]
        scratch.quotas.create(name="Scratch", size=None, items=[item])
        scratch.vouchers.create(item=item)
        scratch.orders.delete(scratch.sell("Scratch Buyer", item, testmode=True))
    events.delete("scratch")
    assert not events.list()


def seed(client, seeding):
    headers = {"Authorization": f"Token {TOKEN}"}
    client.headers.update(headers)
    events = api(client)[0]
    if seeding:
        skip_ids(events, (0, 3, 7)[seeding])
    add_event(events, "jazz", "Jazz im Hof", "2035-06-15", location=en("Courtyard"), timezone="Europe/Berlin")
    add_event(events, "puppets", "Puppet Matinée", "2035-04-08", location=en("Studio"))
    add_event(events, "poetry", "Poetry Slam", "2035-09-21", is_public=False)
    items = {}
    for slug, rows in ITEMS.items():
        event, categories = Event(client, slug), {}
        for position, (name, category, price, admission, active) in enumerate(rows):
            if category not in categories:
                categories[category] = event.categories.create(name=en(category), position=len(categories))["id"]
            details = {"default_price": price, "admission": admission, "active": active, "position": position}
            items[name] = event.items.create(name=en(name), category=categories[category], **details)["id"]
        for name, size, members in QUOTAS[slug]:
            event.quotas.create(name=name, size=size, items=[items[member] for member in members])
    for code, tag, item, mode, value, uses in VOUCHERS:
        Event(client, "jazz").vouchers.create(
            code=code, tag=tag, item=items.get(item), price_mode=mode, value=value, max_usages=uses
        )
    for slug, buyer, bought, action in ORDERS:
        event = Event(client, slug)
        code = event.sell(buyer, *(items[name] for name in bought))
        if action:
            event.orders.act(code, action, send_email=False)
    return headers


def capture(client):
    events, jazz, puppets = api(client)
    for event in events.list()[:2]:
        events.get(event["slug"])
    categories, items = jazz.categories.by("name"), jazz.items.by("name")
    quotas, vouchers, orders = jazz.quotas.by("name"), jazz.vouchers.by("code"), jazz.orders.by("email", "code")
    for things, keys, count in (
        (jazz.categories, categories, 2),
        (jazz.items, items, 3),
        (jazz.quotas, quotas, 2),
        (jazz.vouchers, vouchers, 2),
        (jazz.orders, orders, 3),
    ):
        for key in list(keys.values())[:count]:
            things.get(key)
    jazz.positions.get(jazz.positions.list()[0]["id"])
    jazz.availability(quotas["Stalls"])
    for things in (puppets.categories, puppets.items, puppets.quotas, puppets.vouchers, puppets.orders):
        things.list()

    events.list(is_public="true")
    events.list(ordering="-date_from")
    events.list(search="jazz")
    jazz.items.list(active="true")
    jazz.items.list(admission="false")
    jazz.items.list(category=categories["Tickets"])
    jazz.items.list(ordering="-position")
    jazz.items.list(page_size=2)
    jazz.items.list(page_size=2, page=2)
    jazz.vouchers.list(tag="press")
    jazz.vouchers.list(code="FRIENDS")
    jazz.vouchers.list(ordering="-value")
    jazz.orders.list(status="p")
    jazz.orders.list(email="tomas@example.com")
    jazz.orders.list(search="yuki")
    jazz.orders.list(ordering="-datetime", page_size=2)
    jazz.positions.list(order=orders["ines@example.com"])
    jazz.positions.list(item=items["Standard"])

    add_event(events, "tango", "Tango Night", "2035-11-02", location=en("Ballroom"))
    events.get("tango")
    events.update("tango", name=en("Tango Marathon"), is_public=False)
    events.get("tango")
    events.list()
    category = jazz.categories.create(name=en("Workshops"), description=en("Before the concert"), position=2)["id"]
    jazz.categories.get(category)
    jazz.categories.update(category, name=en("Masterclasses"))
    jazz.categories.list()
    drums = jazz.items.create(name=en("Drum class"), default_price="35.00", category=category, position=6)["id"]
    jazz.items.get(drums)
    spare = jazz.items.create(name=en("Earplugs"), default_price="1.00", position=7)["id"]
    jazz.items.update(drums, default_price="32.00", admission=True)
    jazz.items.get(drums)
    jazz.items.update(items["Poster"], active=False)
    jazz.items.list()
    room = jazz.quotas.create(name="Rehearsal room", size=8, items=[drums])["id"]
    jazz.quotas.get(room)
    overflow = jazz.quotas.create(name="Overflow", size=5, items=[spare])["id"]
    jazz.quotas.update(room, size=10)
    jazz.quotas.list()
    voucher = jazz.vouchers.create(code="DRUMS-10", item=drums, price_mode="subtract", value="10.00", tag="class")["id"]
    jazz.vouchers.get(voucher)
    unnamed = jazz.vouchers.create(quota=room, comment="For the teacher")["id"]
    jazz.vouchers.update(voucher, max_usages=4, comment="Music school")
    jazz.vouchers.get(voucher)
    jazz.vouchers.list()
    first = jazz.sell("Lena Brandt", drums, items["Standard"])
    jazz.orders.get(first)
    jazz.availability(room)
    jazz.orders.update(first, comment="Left-handed kit")
    jazz.orders.act(first, "mark_paid", send_email=False)
    jazz.orders.get(first)
    second = jazz.sell("Marco Silva", items["Student"])
    jazz.orders.act(second, "mark_canceled", send_email=False)
    jazz.orders.get(second)
    jazz.orders.list()
    jazz.positions.list(order=first)

    for things, key in (
        (jazz.vouchers, unnamed),
        (jazz.quotas, overflow),
        (jazz.items, spare),
        (jazz.categories, category),
        (events, "tango"),
    ):
        things.delete(key)
        things.get(key)
        things.list()
    jazz.items.get(drums)

    jazz.orders.get("ZZZZZ")
    jazz.items.post(name=en("No price"))
    jazz.items.delete(items["Standard"])
    jazz.vouchers.post(code="FRIENDS")
    jazz.orders.act(first, "mark_paid", send_email=False)
    events.post(slug="jazz", name=en("Again"), date_from="2035-01-01T19:00:00Z")


def everyday(client):
    """The box office puts a show on sale, takes phone orders and goes through the bank statement."""
    events, jazz, puppets = api(client)
    events.list(is_future="true")
    add_event(events, "film", "Silent Film with Organ", "2035-10-12", location=en("Main hall"))
    film = Event(client, "film")
    seats = film.categories.create(name=en("Seats"))["id"]
    full, reduced, box = (
        film.items.create(name=en(name), default_price=price, category=seats, admission=True, position=n)["id"]
        for n, (name, price) in enumerate((("Full price", "16.00"), ("Reduced", "10.00"), ("Box", "60.00")))
    )
    hall = film.quotas.create(name="Hall", size=90, items=[full, reduced])["id"]
    film.items.delete(box)
    film.items.update(reduced, description=en("Students and pensioners"))
    guests = [film.vouchers.create(item=full, price_mode="set", value="0.00", tag="guests")["id"] for _ in range(3)]
    events.update("film", presale_start="2035-08-01T08:00:00Z")
    film.items.list()

    items = jazz.items.by("name", active="true")
    stalls = jazz.quotas.by("name")["Stalls"]
    calls = []
    for buyer, bought in (("Nora Weiss", ["Standard"] * 2), ("Ali Berg", ["Student"]), ("Edith Crane", ["Balcony"])):
        jazz.availability(stalls)
        calls.append(jazz.sell(buyer, *(items[name] for name in bought), comment="By phone"))
    jazz.orders.update(calls[1], email="ali.berg@example.org")
    jazz.orders.act(calls[2], "mark_canceled", send_email=False)
    film.orders.act(film.sell("Hugo Marsh", full, reduced), "mark_paid", send_email=False)
    film.sell("Ruth Oyelaran", reduced)

    for event in (jazz, puppets):
        for order in event.orders.list(status="n")[:2]:
            event.orders.act(order["code"], "mark_paid", send_email=False)
    yuki = jazz.orders.list(search="Amari")[0]
    jazz.orders.update(yuki["code"], checkin_attention=True, comment="Needs the lift")
    jazz.positions.update(yuki["positions"][0]["id"], attendee_name="Kenji Amari")
    jazz.orders.get(calls[0])
    jazz.orders.act(calls[0], "mark_expired")
    jazz.quotas.update(stalls, size=140)
    jazz.items.update(items["Standard"], default_price="30.00")
    for voucher in jazz.vouchers.list(tag="press"):
        jazz.vouchers.update(voucher["id"], valid_until="2035-06-01T00:00:00Z")
    film.vouchers.delete(guests[-1])
    film.vouchers.list(tag="guests")
    events.delete("poetry")
    for _ in range(2):
        jazz.orders.list(ordering="-datetime", page_size=3)
        jazz.availability(stalls)
        film.availability(hall)
    film.positions.list()
    puppets.orders.list(status="p")
    events.list()


def reads(client):
    events, jazz, puppets = api(client)
    events.get(events.list()[-1]["slug"])
    for things in (puppets.items, puppets.categories, jazz.vouchers, jazz.items, puppets.positions):
        things.get(things.list()[-1]["id"])
    quota = puppets.quotas.list()[0]["id"]
    puppets.quotas.get(quota)
    puppets.availability(quota)
    for orders in (puppets.orders, jazz.orders):
        orders.get(orders.list()[-1]["code"])
    Event(client, "poetry").items.list()


def queries(client):
    events, jazz, puppets = api(client)
    events.list(is_public="false")
    events.list(ordering="slug", page_size=2)
    events.list(search="slam")
    jazz.items.list(category=jazz.categories.by("name", ordering="-position")["Extras"])
    jazz.items.list(active="false")
    items = jazz.items.by("name", admission="true", active="true")
    jazz.items.list(page_size=4, page=2)
    puppets.items.list(ordering="-position")
    jazz.vouchers.list(tag="members", ordering="-max_usages")
    jazz.vouchers.list(item=items["Balcony"])
    jazz.vouchers.list(code="NOTHING")
    jazz.orders.list(status="n")
    jazz.orders.list(status="c")
    jazz.orders.list(search="holm")
    jazz.orders.list(ordering="-datetime", page_size=2, page=2)
    order = puppets.orders.list(email="paula@example.com")[0]
    puppets.positions.list(order=order["code"])
    jazz.positions.list(item=items["Student"])


def crud(client):
    events = api(client)[0]
    add_event(events, "choir", "Frühlingschor & friends", "2035-03-30")
    choir = Event(client, "choir")
    category = choir.categories.create(name=en("Pews"))["id"]
    item = choir.items.create(name=en("Nave"), default_price="11.00", category=category, admission=True)["id"]
    quota = choir.quotas.create(name="Chapel", size=60, items=[item])["id"]
    voucher = choir.vouchers.create(code="SINGERS", item=item, max_usages=30)["id"]
    choir.items.get(item)
    events.update("choir", location=en("Old chapel"))
    choir.items.update(item, name=en("Nave, unreserved"), default_price="12.50")
    choir.quotas.update(quota, name="Whole chapel", size=75)
    choir.vouchers.update(voucher, price_mode="percent", value="50.00")
    events.get("choir")
    choir.items.list()
    choir.quotas.get(quota)
    choir.vouchers.list()
    choir.vouchers.delete(voucher)
    choir.quotas.delete(quota)
    choir.items.delete(item)
    choir.items.get(item)
    choir.quotas.list()
    events.delete("choir")
    events.list()


def edit_seeded(client):
    events, jazz, puppets = api(client)
    events.update("poetry", is_public=True, location=en("Cellar bar"))
    events.list(is_public="true")
    items = jazz.items.by("name")
    jazz.items.update(items["Student"], default_price="12.00")
    jazz.items.delete(items["Tote bag"])
    jazz.items.list()
    vouchers = jazz.vouchers.by("code")
    jazz.vouchers.update(vouchers["CHOIR-5"], tag="press", max_usages=2)
    jazz.vouchers.delete(vouchers["PRESS-01"])
    jazz.vouchers.list(tag="press")
    quota = puppets.quotas.list()[0]["id"]
    puppets.quotas.update(quota, size=55)
    puppets.quotas.get(quota)
    orders = jazz.orders.by("email", "code", status="n")
    jazz.orders.update(orders["greta@example.com"], email="g.holm@example.org", comment="New address")
    jazz.orders.act(orders["greta@example.com"], "mark_paid", send_email=False)
    jazz.orders.act(orders["tomas@example.com"], "mark_canceled", send_email=False)
    jazz.orders.get(orders["greta@example.com"])
    jazz.orders.list(status="c")
    jazz.orders.list(status="n")


def relations(client):
    _, jazz, puppets = api(client)
    items, studio = puppets.items.by("name"), puppets.quotas.list()[0]["id"]
    category = puppets.categories.create(name=en("Groups"), position=1)["id"]
    family = puppets.items.create(name=en("Family"), default_price="22.00", category=category, position=2)["id"]
    puppets.items.list(category=category)
    puppets.quotas.update(studio, items=[*items.values(), family])
    puppets.availability(studio)
    code = puppets.sell("Clara Voss", family, items["Child"])
    puppets.availability(studio)
    position = puppets.positions.list(order=code)[0]
    puppets.items.get(position["item"])
    puppets.positions.update(position["id"], attendee_name="The Voss family")
    puppets.orders.get(code)
    jazz.orders.get(code)  # it belongs to another event
    puppets.items.delete(family)  # refused: it has been ordered
    puppets.categories.delete(category)
    puppets.items.get(family)
    puppets.orders.act(code, "mark_canceled", send_email=False)
    puppets.availability(studio)
    puppets.quotas.get(studio)


def errors(client):
    events, jazz, puppets = api(client)
    child = puppets.items.by("name")["Child"]
    canceled = jazz.orders.list(status="c")[0]["code"]
    events.get("opera")
    jazz.items.get(MISSING)
    jazz.items.get(child)
    jazz.quotas.update(MISSING, size=1)
    jazz.vouchers.delete(MISSING)
    puppets.orders.act("QQQQQ", "mark_paid")
    events.post(slug="puppets", name=en("Twice"), date_from="2035-02-02T10:00:00Z")
    events.post(slug="undated", name=en("Some day"))
    puppets.items.post(default_price="3.00")
    puppets.items.update(child, default_price="free")
    jazz.quotas.post(name="Wrong event", size=5, items=[child])
    jazz.vouchers.post(code="PRESS-02")
    jazz.orders.post(email="nobody@example.com", payment_provider="manual", positions=[])
    jazz.orders.act(canceled, "mark_paid", send_email=False)
    puppets.items.delete(child)
    events.delete("puppets")
    jazz.items.list(page=9)
    puppets.items.get(child)


PROBES = {
    "reads": reads,
    "queries": queries,
    "crud": crud,
    "edit-seeded": edit_seeded,
    "relations": relations,
    "errors": errors,
}
