"""Tryton 8: the parties and products of a tea wholesaler, by JSON-RPC with positional parameters.

Install `trytond`, `trytond_party` and `trytond_product` from PyPI in an environment, and name its folder in
TRYTON_PREFIX. The first run makes an empty SQLite database there, which each instance copies. Tryton has no telemetry,
and none of these calls sends mail.

    python kit.py app_tryton OUT_DIR [SEQUENCE ...]
"""

import base64
import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import kit

PORT = 23230
USER, PASSWORD = "admin", "not-a-secret-1"
PARTY, ADDRESS, CATEGORY = "party.party", "party.address", "party.category"
TEMPLATE, VARIANT = "product.template", "product.product"

FIELDS = {
    PARTY: ["name", "code", "active", "addresses", "categories", "create_date", "write_date"],
    ADDRESS: ["party", "street", "postal_code", "city"],
    CATEGORY: ["name", "parent", "rec_name"],
    TEMPLATE: ["name", "code", "type", "list_price", "default_uom", "active", "products"],
    VARIANT: ["template", "suffix_code", "code", "description", "rec_name"],
}
CATEGORIES = ["Cafés", "Growers", "Shops"]
PARTIES = [  # name, category, street, postal code, city
    ("Café Lindwurm", 0, "Seeweg 4", "9020", "Klagenfurt"),
    ("Misty Ridge Estate", 1, "Hill Road 1", "22200", "Nuwara Eliya"),
    ("Blatt und Kanne", 2, "Herrengasse 18", "8010", "Graz"),
    ("Café Morgenrot", 0, "Lendkai 31", "8020", "Graz"),
    ("Uji Leaf Growers", 1, "Byodo Street 7", "611-0021", "Uji"),
    ("Teehaus Anker", 2, "Hafenstrasse 9", "4020", "Linz"),
]
TEMPLATES = [  # name, code, type, price, the suffixes of its variants
    ("Ceylon Pekoe", "CEY", "goods", "8.50", ["100", "250"]),
    ("Sencha Green", "SEN", "goods", "12.90", ["100", "500"]),
    ("Jasmine Green", "JAS", "goods", "10.40", ["100"]),
    ("Cast Iron Pot", "POT", "goods", "39.00", ["S"]),
    ("Tasting Evening", "TAS", "service", "25.00", ["2H"]),
]


def configure(folder):
    config = folder / "trytond.conf"
    config.write_text(f"[database]\nuri = sqlite://\npath = {folder}\n[web]\nlisten = 127.0.0.1:{PORT}\n")
    return config


@contextlib.contextmanager
def running(data_dir):
    prefix = Path(os.environ["TRYTON_PREFIX"]).resolve()
    empty = prefix / "shop.sqlite"
    if empty.exists():
        shutil.copy(empty, data_dir)
    else:
        (data_dir / empty.name).touch()
        (data_dir / "password").write_text(PASSWORD)
        modules = ["-u", "party", "product", "--activate-dependencies", "--email", "admin@example.org"]
        command = [prefix / "bin/trytond-admin", "-c", configure(data_dir), "-d", "shop", *modules]
        subprocess.run(command, env={**os.environ, "TRYTONPASSFILE": str(data_dir / "password")}, check=True)
        shutil.copy(data_dir / empty.name, empty)
    with kit.process([prefix / "bin/trytond", "-c", configure(data_dir)], PORT):
        yield


def decimal(text):
    return {"__class__": "Decimal", "decimal": text}


class Api:
    def __init__(self, client):
        self.client = client
        self.number = 0

    def rpc(self, method, *params):
        self.number += 1
        answer = self.client.post("/shop/rpc/", json={"id": self.number, "method": method, "params": params})
        return answer.json().get("result") if answer.is_success else None

    def call(self, model, method, *params):
        return self.rpc(f"model.{model}.{method}", *params, {"company": 1})

    def search(self, model, domain=(), offset=0, limit=None, order=None):
        return self.call(model, "search", domain, offset, limit, order)

    def rows(self, model, domain=(), offset=0, limit=None, order=None, fields=None):
        return self.call(model, "search_read", domain, offset, limit, order, fields or FIELDS[model])

    def ids(self, model):
        return [row["id"] for row in self.rows(model, order=[["id", "ASC"]])]

    def count(self, model, domain=()):
        return self.call(model, "search_count", domain, 0, None)

    def read(self, model, *ids, fields=None):
        return self.call(model, "read", ids, fields or FIELDS[model])

    def create(self, model, **values):
        return (self.call(model, "create", [values]) or [None])[0]

    def write(self, model, *ids, **values):
        self.call(model, "write", ids, values)

    def delete(self, model, *ids):
        self.call(model, "delete", ids)

    def address(self, party, street, postal_code, city):
        return self.create(ADDRESS, party=party, street=street, postal_code=postal_code, city=city)

    def template(self, name, code, price, kind="goods"):
        unit = 1  # the first unit of measure that the module installs
        return self.create(TEMPLATE, name=name, code=code, type=kind, list_price=decimal(price), default_uom=unit)


def seed(client, seeding):
    """Ids and party codes are serial, so each seeding first spends some."""
    api = Api(client)
    user, session, _ = api.rpc("common.db.login", USER, {"password": PASSWORD})
    headers = {"Authorization": "Session " + base64.b64encode(f"{USER}:{user}:{session}".encode()).decode()}
    client.headers.update(headers)
    (euro,) = api.rpc("model.currency.currency.create", [{"name": "Euro", "code": "EUR", "symbol": "€"}], {})
    (firm,) = api.rpc(f"model.{PARTY}.create", [{"name": "Samowar Wholesale"}], {})
    (company,) = api.rpc("model.company.company.create", [{"party": firm, "currency": euro}], {})
    api.rpc("model.res.user.write", [user], {"companies": [["add", [company]]], "company": company}, {})
    if seeding:
        for model, values in (
            (CATEGORY, {}),
            (PARTY, {"addresses": [["create", [{}]]]}),
            (TEMPLATE, {"default_uom": 1, "products": [["create", [{}]]]}),
        ):
            spent = [{"name": f"Spent {number}", **values} for number in range(11 * seeding)]
            api.delete(model, *api.call(model, "create", spent))
    categories = [api.create(CATEGORY, name=name) for name in CATEGORIES]
    for name, category, *address in PARTIES:
        api.address(api.create(PARTY, name=name, categories=[["add", [categories[category]]]]), *address)
    for name, code, kind, price, suffixes in TEMPLATES:
        template = api.template(name, code, price, kind)
        for suffix in suffixes:
            api.create(VARIANT, template=template, suffix_code=suffix)
    return headers


def capture(client):
    api = Api(client)
    ids = {model: api.ids(model) for model in FIELDS}
    for model, known in ids.items():
        api.read(model, known[1])
        api.read(model, known[0], known[2])
    parties, templates = ids[PARTY], ids[TEMPLATE]
    api.search(PARTY)
    api.search(TEMPLATE)
    api.count(PARTY)
    api.count(TEMPLATE)
    api.read(ADDRESS, ids[ADDRESS][0], fields=["city", "party.name"])

    api.search(PARTY, [["name", "ilike", "Café%"]])
    api.rows(PARTY, [["name", "=", "Teehaus Anker"]])
    api.rows(PARTY, [["categories", "in", [ids[CATEGORY][1]]]])
    api.rows(PARTY, order=[["name", "DESC"]])
    api.rows(PARTY, limit=3, order=[["name", "ASC"]])
    api.rows(PARTY, offset=3, limit=3, order=[["name", "ASC"]])
    api.rows(ADDRESS, [["city", "=", "Graz"]])
    api.rows(ADDRESS, [["party", "=", parties[2]]])
    api.count(ADDRESS, [["city", "=", "Linz"]])
    api.rows(TEMPLATE, [["type", "=", "service"]])
    api.rows(TEMPLATE, [["name", "ilike", "%green%"]])
    api.rows(TEMPLATE, [["code", "in", ["CEY", "POT"]]], fields=["name", "code"])
    api.search(TEMPLATE, offset=1, limit=2, order=[["code", "DESC"]])
    api.rows(VARIANT, [["template", "=", templates[0]]])

    category = api.create(CATEGORY, name="Hotels")
    api.read(CATEGORY, category)
    child = api.create(CATEGORY, name="Spas", parent=category)
    party = api.create(PARTY, name="Hotel Alpenblick")
    api.read(PARTY, party)
    pair = api.call(PARTY, "create", [{"name": "Pension Edelweiss"}, {"name": "Gasthof Post"}])
    api.read(PARTY, *pair)
    address = api.address(party, "Gipfelweg 2", "6020", "Innsbruck")
    api.read(ADDRESS, address)
    api.address(pair[0], "Dorfplatz 5", "5700", "Zell am See")
    template = api.template("Assam Broken", "ASM", "7.20")
    api.read(TEMPLATE, template)
    api.template("Brewing Course", "BRW", "60.00", "service")
    variant = api.create(VARIANT, template=template, suffix_code="250")
    api.read(VARIANT, variant)
    api.create(VARIANT, template=templates[2], suffix_code="500", description="Tin")
    for model in FIELDS:
        api.ids(model)
    for model, record, values in (
        (PARTY, party, {"name": "Hotel Alpenglühen"}),
        (PARTY, party, {"categories": [["add", [category]]]}),
        (PARTY, pair[1], {"active": False}),
        (ADDRESS, address, {"street": "Talweg 12", "postal_code": "6060", "city": "Hall"}),
        (CATEGORY, child, {"name": "Baths"}),
        (TEMPLATE, template, {"list_price": decimal("7.80")}),
        (TEMPLATE, templates[3], {"name": "Iron Teapot"}),
        (VARIANT, variant, {"description": "Paper bag"}),
    ):
        api.write(model, record, **values)
        api.read(model, record)
    api.search(PARTY)
    api.rows(PARTY, [["active", "=", False]])
    for model, record in ((VARIANT, variant), (TEMPLATE, template), (ADDRESS, address), (CATEGORY, child)):
        api.delete(model, record)
        api.ids(model)
    api.read(TEMPLATE, template)
    api.delete(PARTY, party, pair[0])
    api.read(PARTY, party)
    api.ids(PARTY)
    api.ids(ADDRESS)
    api.count(PARTY)

    api.create(CATEGORY, name="Shops")
    api.create(TEMPLATE, code="NON", default_uom=1)
    api.create(VARIANT, template=templates[0], suffix_code="100")
    api.write(PARTY, 9000, name="Nobody")
    api.write(TEMPLATE, templates[1], type="liquid")
    api.call(PARTY, "polish", [parties[0]])


def everyday(client):
    """A clerk enters new customers and the spring range, and tidies up."""
    api = Api(client)
    (cafes,) = api.search(CATEGORY, [["name", "=", "Cafés"]])
    for name, *address in (("Café Sperling", "Marktplatz 3", "4600", "Wels"), ("Kiosk 7", "Kai 7", "4020", "Linz")):
        api.count(PARTY, [["name", "=", name]])
        party = api.create(PARTY, name=name, categories=[["add", [cafes]]])
        api.address(party, *address)
    api.rows(PARTY, [["categories", "in", [cafes]]])
    (moved,) = api.rows(PARTY, [["name", "ilike", "%Kanne%"]])
    api.read(ADDRESS, *moved["addresses"])
    api.write(ADDRESS, *moved["addresses"], street="Sporgasse 2")
    for row in api.rows(TEMPLATE, [["name", "ilike", "%green%"]]):
        api.write(TEMPLATE, row["id"], list_price=decimal(f"{float(row['list_price']['decimal']) + 0.5:.2f}"))
    flush = api.template("Darjeeling First Flush", "DAR", "18.00")
    api.call(VARIANT, "create", [{"template": flush, "suffix_code": size} for size in ("50", "100")])
    api.create(VARIANT, template=flush, suffix_code="50")
    api.rows(VARIANT, [["template", "=", flush]])
    api.delete(VARIANT, *api.search(VARIANT, [["code", "=", "SEN500"]]))
    api.write(TEMPLATE, *api.search(TEMPLATE, [["type", "=", "service"]]), active=False)
    api.write(PARTY, *api.search(PARTY, [["name", "=", "Teehaus Anker"]]), name="Teehaus am Hafen")
    api.delete(PARTY, party)
    api.read(PARTY, moved["id"])
    api.rows(TEMPLATE, limit=20, order=[["name", "ASC"]])
    api.rows(PARTY, limit=5, order=[["name", "ASC"]])
    api.count(PARTY)


def reads(client):
    api = Api(client)
    ids = {model: api.ids(model) for model in FIELDS}
    for model, known in ids.items():
        api.read(model, known[-1])
    (party,) = api.read(PARTY, ids[PARTY][4])
    api.read(ADDRESS, *party["addresses"], fields=["city", "party.name"])
    api.read(CATEGORY, *party["categories"])
    api.read(TEMPLATE, *ids[TEMPLATE][1:4], fields=["name", "list_price"])
    api.read(VARIANT, ids[VARIANT][3], fields=["code", "template.name"])
    api.search(CATEGORY)
    api.count(VARIANT)


def queries(client):
    api = Api(client)
    (shops,) = api.search(CATEGORY, [["name", "=", "Shops"]])
    api.rows(PARTY, [["categories", "in", [shops]]])
    api.rows(PARTY, [["name", "ilike", "%ee%"]], order=[["name", "DESC"]])
    api.rows(PARTY, [["name", "=", "Nobody"]])
    api.rows(PARTY, offset=4, limit=2, order=[["name", "ASC"]])
    api.search(PARTY, limit=4, order=[["name", "DESC"]])
    api.count(PARTY, [["name", "ilike", "Café%"]])
    api.rows(ADDRESS, [["city", "=", "Uji"]])
    api.rows(ADDRESS, [["city", "!=", "Graz"]], order=[["city", "ASC"]])
    api.rows(ADDRESS, ["OR", ["city", "=", "Linz"], ["postal_code", "=", "9020"]])
    api.rows(TEMPLATE, [["type", "=", "goods"], ["name", "ilike", "C%"]])
    api.rows(TEMPLATE, [["code", "in", ["JAS", "TAS", "XXX"]]], fields=["name", "code"])
    (sencha,) = api.search(TEMPLATE, [["code", "=", "SEN"]])
    api.rows(VARIANT, [["template", "=", sencha]])
    api.count(VARIANT, [["suffix_code", "=", "100"]])
    api.rows(VARIANT, [["template.type", "=", "service"]])


def crud(client):
    api = Api(client)
    party = api.create(PARTY, name="Bäckerei Čech")
    address = api.address(party, "Mühlgasse 6", "3100", "St. Pölten")
    api.read(PARTY, party)
    api.write(PARTY, party, name="Konditorei Čech")
    api.write(ADDRESS, address, city="Krems", postal_code="3500")
    api.read(ADDRESS, address)
    template = api.template("Rooibos", "ROO", "6.30")
    variant = api.create(VARIANT, template=template, suffix_code="1K", description="Sack")
    api.write(TEMPLATE, template, name="Red Bush", list_price=decimal("6.95"))
    api.read(TEMPLATE, template)
    api.read(VARIANT, variant)
    api.delete(VARIANT, variant)
    api.delete(TEMPLATE, template)
    api.ids(TEMPLATE)
    api.delete(ADDRESS, address)
    api.read(PARTY, party)
    api.delete(PARTY, party)
    api.count(PARTY)


def edit_seeded(client):
    api = Api(client)
    parties, addresses, categories, templates, variants = (api.ids(model) for model in FIELDS)
    api.write(PARTY, parties[2], name="Misty Valley Estate")
    api.write(PARTY, parties[4], parties[6], active=False)
    api.ids(PARTY)
    api.write(ADDRESS, addresses[0], city="Graz")
    api.rows(ADDRESS, [["city", "=", "Graz"]])
    api.write(CATEGORY, categories[2], name="Retail")
    api.read(CATEGORY, categories[2])
    api.write(TEMPLATE, templates[4], list_price=decimal("29.00"))
    api.read(TEMPLATE, templates[4])
    api.write(VARIANT, variants[0], description="Loose leaf")
    api.delete(VARIANT, variants[3])
    api.ids(VARIANT)


def relations(client):
    api = Api(client)
    parties, categories, templates = (api.ids(model) for model in (PARTY, CATEGORY, TEMPLATE))
    api.address(parties[3], "Lagerstrasse 40", "8055", "Graz")
    api.write(PARTY, parties[3], categories=[["add", [categories[0]]], ["remove", [categories[2]]]])
    api.read(PARTY, parties[3])
    api.rows(ADDRESS, [["party", "=", parties[3]]])
    api.rows(PARTY, [["categories", "in", [categories[0]]]])
    party = api.create(PARTY, name="Nilgiri Gardens", addresses=[["create", [{"city": "Coonoor"}]]])
    api.rows(ADDRESS, [["party", "=", party]])
    api.read(CATEGORY, api.create(CATEGORY, name="Organic", parent=categories[1]))
    api.create(VARIANT, template=templates[3], suffix_code="L")
    api.read(TEMPLATE, templates[3])
    api.delete(TEMPLATE, templates[1])  # with its variants
    api.ids(VARIANT)
    api.delete(PARTY, parties[1])  # with its address
    api.ids(ADDRESS)


def errors(client):
    api = Api(client)
    parties, templates = api.ids(PARTY), api.ids(TEMPLATE)
    api.read(PARTY, 4242)
    api.read(TEMPLATE, templates[0], 4242)
    api.write(TEMPLATE, 4242, name="Nothing")
    api.delete(ADDRESS, 4242)
    api.create(CATEGORY, name="Growers")
    api.create(CATEGORY)
    api.create(TEMPLATE, code="ANO", default_uom=1)
    api.template("Steam", "STM", "1.00", "vapour")
    api.create(VARIANT, template=templates[1], suffix_code="500")
    api.address(4242, "Nirgendwo 1", "0000", "Graz")
    api.delete(PARTY, parties[0])  # the company's own
    api.call(TEMPLATE, "brew", [templates[0]])
    api.ids(CATEGORY)
    api.count(TEMPLATE)


PROBES = {
    "reads": reads,
    "queries": queries,
    "crud": crud,
    "edit-seeded": edit_seeded,
    "relations": relations,
    "errors": errors,
}
