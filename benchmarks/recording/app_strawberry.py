"""Strawberry with Django: the GraphQL API of a veterinary clinic, whose project is `clinic/`.

Install `strawberry-graphql-django` from PyPI in an environment, and name its Python in STRAWBERRY_PYTHON. The project
has no telemetry and sends no mail.

    python kit.py app_strawberry OUT_DIR [SEQUENCE ...]
"""

import contextlib
import os
import subprocess
from pathlib import Path

import kit

PORT = 23220

OWNERS = [
    ("Ines Barros", "ines@example.org", "Porto"),
    ("Tomas Lind", "tomas@example.org", "Braga"),
    ("Amara Okoye", "amara@example.net", "Porto"),
    ("Wen Zhao", "wen@example.net", "Aveiro"),
    ("Greta Holm", "greta@example.org", ""),
]
VETS = ["Dr Sousa", "Dr Keller", "Dr Anand"]
PETS = [  # name, species, born, grams, owner
    ("Miso", "cat", "2019-04-02", 4100, 0),
    ("Bolt", "dog", "2021-08-15", 23500, 1),
    ("Clover", "rabbit", None, 1700, 2),
    ("Pixel", "cat", "2023-01-20", 3300, 2),
    ("Rufus", "dog", "2015-11-30", 31000, 0),
    ("Kiwi", "bird", None, 45, 3),
    ("Nala", "dog", "2022-06-09", 8900, 2),
    ("Olive", "cat", "2017-02-11", 5200, 1),
]
VISITS = [  # reason, day, pet, vet, the fee of a complete one
    ("Annual vaccination", "2025-03-04", 0, 0, "45.00"),
    ("Limping on a front leg", "2025-03-11", 1, 1, "120.50"),
    ("Dental check", "2025-02-17", 2, 0, "38.00"),
    ("First vaccination", "2025-06-02", 3, 2, None),
    ("Hip X-ray", "2025-05-26", 4, 1, None),
    ("Beak trim", "2025-06-12", 5, None, None),
    ("Leg check", "2025-05-20", 1, 1, None),
    ("Weight check", "2025-06-19", 0, 0, None),
    ("Ear infection", "2025-04-08", 6, 2, "64.90"),
]
FIELDS = {
    "Owner": "id name email city createdAt",
    "Vet": "id name onDuty",
    "Pet": "id name species bornOn weightGrams updatedAt owner { id name }",
    "Visit": "id reason day status fee pet { id name } vet { id name }",
}
FAILURE = "... on OperationInfo { messages { kind field message code } }"
HOUSEHOLD = "id name pets { id name species }"
HISTORY = "id name visits { id reason status }"


@contextlib.contextmanager
def running(data_dir):
    django = [os.environ["STRAWBERRY_PYTHON"], "-m", "django"]
    env = {
        **os.environ,
        "PYTHONPATH": str(Path(__file__).parent),
        "DJANGO_SETTINGS_MODULE": "clinic.settings",
        "CLINIC_DATABASE": str(data_dir / "clinic.db"),
    }
    subprocess.run([*django, "migrate", "--run-syncdb", "--skip-checks", "-v0"], env=env, check=True)
    with kit.process([*django, "runserver", "--noreload", f"127.0.0.1:{PORT}"], PORT, env=env):
        yield


class Api:
    def __init__(self, client):
        self.client = client

    def send(self, query, **variables):
        """The value of the document's first field."""
        answer = self.client.post("/graphql/", json={"query": query, "variables": variables}).json()
        return next(iter((answer.get("data") or {}).values()), None)

    def get(self, kind, pk, fields=None):
        return self.send(f"query {kind}($pk: ID!) {{ {kind.lower()}(pk: $pk) {{ {fields or FIELDS[kind]} }} }}", pk=pk)

    def list(self, kind, fields=None, **variables):
        fields = fields or FIELDS[kind]
        if kind == "Vet":
            return self.send(f"query Vets {{ vets {{ {fields} }} }}")
        if kind == "Visit":
            fields = f"totalCount pageInfo {{ offset limit }} results {{ {fields} }}"
        declared = f"$filters: {kind}Filter, $ordering: [{kind}Order!]! = [], $pagination: OffsetPaginationInput"
        field = f"{kind.lower()}s(filters: $filters, ordering: $ordering, pagination: $pagination)"
        found = self.send(f"query {kind}s({declared}) {{ {field} {{ {fields} }} }}", **variables)
        return found["results"] if kind == "Visit" else found

    def ids(self, kind, **variables):
        return [row["id"] for row in self.list(kind, **variables)]

    def write(self, verb, kind, input_type, data):
        answer = f"__typename ... on {kind} {{ {FIELDS[kind]} }} {FAILURE}"
        query = f"mutation {verb.title()}{kind}($data: {input_type}!) {{ {verb}{kind}(data: $data) {{ {answer} }} }}"
        return (self.send(query, data=data) or {}).get("id")

    def create(self, kind, **data):
        return self.write("create", kind, f"{kind}Input", data)

    def update(self, kind, pk, **data):
        self.write("update", kind, f"{kind}Patch", {"id": pk, **data})

    def delete(self, kind, pk):
        self.write("delete", kind, "IdInput", {"id": pk})

    def book(self, reason, day, pet, vet=None):
        return self.create("Visit", reason=reason, day=day, pet={"set": pet}, **({"vet": {"set": vet}} if vet else {}))

    def complete(self, visit, fee):
        field = f"completeVisit(id: $id, fee: $fee) {{ __typename ... on Visit {{ {FIELDS['Visit']} }} {FAILURE} }}"
        self.send(f"mutation CompleteVisit($id: ID!, $fee: Decimal!) {{ {field} }}", id=visit, fee=fee)


def seed(client, seeding):
    """Ids are serial, so each seeding first spends some."""
    api = Api(client)
    for _ in range(11 * seeding):
        owner, vet = api.create("Owner", name="Spent", email="spent@example.org"), api.create("Vet", name="Spent")
        api.book("Spent", "2025-01-01", api.create("Pet", name="Spent", species="cat", owner={"set": owner}))
        api.delete("Owner", owner)
        api.delete("Vet", vet)
    owners = [api.create("Owner", name=name, email=email, city=city) for name, email, city in OWNERS]
    vets = [api.create("Vet", name=name) for name in VETS]
    pets = [
        api.create("Pet", name=name, species=species, bornOn=born, weightGrams=grams, owner={"set": owners[owner]})
        for name, species, born, grams, owner in PETS
    ]
    for reason, day, pet, vet, fee in VISITS:
        visit = api.book(reason, day, pets[pet], None if vet is None else vets[vet])
        if fee:
            api.complete(visit, fee)


def capture(client):
    api = Api(client)
    owners, vets, pets, visits = (api.ids(kind) for kind in FIELDS)
    for kind, ids in zip(FIELDS, (owners, vets, pets, visits), strict=True):
        for pk in ids[:3]:
            api.get(kind, pk)
    api.get("Owner", owners[0], HOUSEHOLD)
    api.get("Owner", owners[4], HOUSEHOLD)
    api.get("Pet", pets[0], HISTORY)
    api.get("Vet", vets[0], HISTORY)
    api.list("Owner", HOUSEHOLD)

    api.list("Owner", filters={"city": {"exact": "Porto"}})
    api.list("Owner", filters={"name": {"iContains": "lin"}})
    api.list("Owner", ordering=[{"name": "ASC"}])
    api.list("Owner", pagination={"offset": 2, "limit": 2})
    api.list("Pet", filters={"species": {"exact": "cat"}})
    api.list("Pet", filters={"species": {"inList": ["bird", "rabbit"]}})
    api.list("Pet", filters={"weightGrams": {"gt": 5000}})
    api.list("Pet", filters={"owner": {"id": {"exact": owners[2]}}})
    api.list("Pet", ordering=[{"weightGrams": "DESC"}])
    api.list("Pet", ordering=[{"name": "ASC"}], pagination={"limit": 3})
    api.list("Pet", pagination={"offset": 3, "limit": 3})
    api.list("Visit", filters={"status": {"exact": "booked"}})
    api.list("Visit", filters={"day": {"gte": "2025-06-01"}})
    api.list("Visit", filters={"pet": {"id": {"exact": pets[1]}}})
    api.list("Visit", ordering=[{"day": "DESC"}])
    api.list("Visit", pagination={"offset": 0, "limit": 4})
    api.list("Visit", pagination={"offset": 4, "limit": 4})

    def read_back(kind, pk):
        api.get(kind, pk)
        return pk

    owner = read_back("Owner", api.create("Owner", name="Lucia Ferri", email="lucia@example.org", city="Faro"))
    other = api.create("Owner", name="Sam Reed", email="sam@example.net")
    vet = read_back("Vet", api.create("Vet", name="Dr Moreau"))
    api.create("Vet", name="Dr Ito", onDuty=False)
    pet = read_back("Pet", api.create("Pet", name="Tango", species="dog", weightGrams=12000, owner={"set": owner}))
    kitten = api.create("Pet", name="Fig", species="cat", bornOn="2025-01-05", owner={"set": other})
    visit = read_back("Visit", api.book("Microchip", "2025-07-01", pet, vet))
    later = api.book("Worming", "2025-07-03", kitten)
    for kind in FIELDS:
        api.list(kind)
    for kind, pk, data in (
        ("Owner", owner, {"city": "Lagos"}),
        ("Owner", other, {"name": "Samuel Reed", "email": "samuel@example.net"}),
        ("Vet", vet, {"onDuty": False}),
        ("Pet", pet, {"weightGrams": 12600, "bornOn": "2020-10-10"}),
        ("Pet", kitten, {"name": "Figaro", "owner": {"set": owner}}),
        ("Visit", visit, {"day": "2025-07-08"}),
        ("Visit", later, {"reason": "Worming and claws", "vet": {"set": vet}}),
    ):
        api.update(kind, pk, **data)
        api.get(kind, pk)
    for pk, fee in ((visit, "30.00"), (visits[3], "52.25")):
        api.complete(pk, fee)
        api.get("Visit", pk)
    api.get("Owner", owner, HOUSEHOLD)
    for kind, pk in (("Visit", visit), ("Vet", vet), ("Pet", pet), ("Owner", owner)):
        api.delete(kind, pk)
        api.get(kind, pk)
        api.list(kind)
        if kind == "Vet":
            api.get("Visit", later)
    api.list("Pet")
    api.list("Visit")

    api.create("Owner", name="Ines Again", email="ines@example.org")
    api.create("Owner", name="No Address", email="nowhere")
    api.create("Pet", name="Slinky", species="snake", owner={"set": other})
    api.create("Pet", name="Stray", species="cat", owner={"set": "9000"})
    api.create("Vet")
    api.update("Pet", "9000", name="Nobody")
    api.delete("Visit", "9000")
    api.complete(visits[0], "1.00")
    api.send("{ pets { colour } }")


def everyday(client):
    """A morning at the front desk."""
    api = Api(client)
    vets = api.ids("Vet")
    due = api.ids("Visit", filters={"status": {"exact": "booked"}}, ordering=[{"day": "ASC"}])
    for visit, fee, grams in zip(due, ("35.00", "180.00"), (23100, 30400), strict=False):
        pet = api.get("Visit", visit)["pet"]["id"]
        api.get("Pet", pet, HISTORY)
        api.update("Pet", pet, weightGrams=grams)
        api.complete(visit, fee)
    api.book("Hip follow-up", "2025-06-23", pet, vets[1])
    api.list("Owner", filters={"name": {"iContains": "duarte"}})
    owner = api.create("Owner", name="Rui Duarte", email="rui@example.org", city="Braga")
    for name, species in (("Salt", "rabbit"), ("Pepper", "rabbit")):
        pet = api.create("Pet", name=name, species=species, owner={"set": owner})
        api.book("First check", "2025-06-05", pet, vets[0])
    (caller,) = api.ids("Owner", filters={"name": {"iContains": "zhao"}})
    api.update("Owner", caller, email="wen.zhao@example.net")
    bird = api.get("Owner", caller, HOUSEHOLD)["pets"][0]["id"]
    api.update("Visit", api.ids("Visit", filters={"pet": {"id": {"exact": bird}}})[0], day="2025-06-16")
    api.update("Vet", vets[2], onDuty=False)
    for visit in api.get("Vet", vets[2], HISTORY)["visits"]:
        if visit["status"] == "booked":
            api.update("Visit", visit["id"], vet={"set": vets[0]})
    api.delete("Visit", due[-1])
    api.create("Owner", name="Greta Holm", email="greta@example.org", city="Porto")
    api.update("Owner", api.ids("Owner", filters={"email": {"exact": "greta@example.org"}})[0], city="Porto")
    api.delete("Pet", api.ids("Pet", filters={"name": {"iContains": "olive"}})[0])
    api.list("Pet", ordering=[{"name": "ASC"}], pagination={"limit": 5})
    api.list("Visit", ordering=[{"day": "DESC"}], pagination={"offset": 0, "limit": 5})


def reads(client):
    api = Api(client)
    ids = {kind: api.ids(kind) for kind in FIELDS}
    for kind, pks in ids.items():
        api.get(kind, pks[-1])
        api.get(kind, pks[-2])
    api.get("Owner", ids["Owner"][2], HOUSEHOLD)
    api.get("Vet", ids["Vet"][1], HISTORY)
    api.get("Pet", ids["Pet"][4], "name weightGrams owner { email city }")
    api.send(f"{{ visit(pk: {ids['Visit'][4]}) {{ when: day pet {{ __typename species }} }} }}")
    api.send("query Desk { vets { name } owners { ...Contact } } fragment Contact on Owner { name email }")


def queries(client):
    api = Api(client)
    owner = api.ids("Owner", filters={"city": {"exact": "Braga"}})[0]
    api.list("Owner", filters={"name": {"iContains": "O"}}, ordering=[{"name": "DESC"}])
    api.list("Owner", filters={"email": {"endsWith": ".net"}})
    api.list("Owner", pagination={"offset": 4, "limit": 3})
    api.list("Pet", filters={"species": {"exact": "dog"}}, ordering=[{"weightGrams": "ASC"}])
    api.list("Pet", filters={"species": {"exact": "ferret"}})
    api.list("Pet", filters={"species": {"inList": ["cat", "bird"]}}, pagination={"limit": 2})
    api.list("Pet", filters={"weightGrams": {"gt": 3000, "lt": 9000}})
    api.list("Pet", filters={"owner": {"id": {"exact": owner}}})
    api.list("Pet", filters={"species": {"exact": "bird"}, "OR": {"name": {"exact": "Bolt"}}})
    api.list("Pet", "name", ordering=[{"name": "DESC"}], pagination={"offset": 2, "limit": 4})
    api.list("Visit", filters={"status": {"exact": "done"}}, ordering=[{"fee": "DESC"}])
    api.list("Visit", filters={"day": {"gte": "2025-05-01"}}, pagination={"offset": 1, "limit": 2})
    api.list("Visit", filters={"reason": {"iContains": "vaccin"}})
    api.list("Visit", ordering=[{"day": "ASC"}], pagination={"offset": 6, "limit": 6})
    api.send('{ pets(filters: {species: {exact: "rabbit"}}) { id name } }')


def crud(client):
    api = Api(client)
    owner = api.create("Owner", name="Zoë Müller", email="zoe@example.org", city="Évora")
    pet = api.create("Pet", name="Biscuit", species="rabbit", bornOn="2024-03-03", owner={"set": owner})
    vet = api.create("Vet", name="Dr Novak")
    visit = api.book("Not eating", "2025-08-04", pet, vet)
    api.get("Pet", pet)
    api.update("Owner", owner, email="z.mueller@example.org")
    api.update("Pet", pet, weightGrams=1450, bornOn=None)
    api.update("Visit", visit, reason="Not eating hay", day="2025-08-01")
    api.complete(visit, "71.40")
    for kind, pk in (("Visit", visit), ("Pet", pet), ("Owner", owner)):
        api.get(kind, pk)
        api.delete(kind, pk)
    api.get("Pet", pet)
    api.list("Owner")
    api.list("Vet")


def edit_seeded(client):
    api = Api(client)
    owners, vets, pets, visits = (api.ids(kind) for kind in FIELDS)
    api.update("Owner", owners[3], city="Porto")
    api.list("Owner", filters={"city": {"exact": "Porto"}})
    api.update("Vet", vets[1], name="Dr Keller-Roth", onDuty=False)
    api.get("Visit", visits[1])
    api.update("Pet", pets[5], name="Kiwi II", weightGrams=52)
    api.get("Pet", pets[5])
    api.complete(visits[6], "28.00")
    api.update("Visit", visits[4], day="2025-09-09")
    api.delete("Visit", visits[7])
    api.list("Visit", filters={"status": {"exact": "booked"}})
    api.delete("Pet", pets[7])
    api.delete("Owner", owners[4])
    api.list("Pet")
    api.list("Owner")


def relations(client):
    api = Api(client)
    owners, vets, pets = (api.ids(kind) for kind in ("Owner", "Vet", "Pet"))
    pup = api.create("Pet", name="Juno", species="dog", owner={"set": owners[4]})
    api.update("Pet", pets[3], owner={"set": owners[4]})
    api.get("Owner", owners[4], HOUSEHOLD)
    api.get("Owner", owners[2], HOUSEHOLD)
    visit = api.book("Puppy check", "2025-07-21", pup, vets[2])
    api.get("Vet", vets[2], HISTORY)
    api.get("Owner", owners[4], "name pets { name visits { reason vet { name } } }")
    api.delete("Vet", vets[2])  # its visits stay, without a vet
    api.get("Visit", visit)
    api.update("Visit", visit, vet={"set": vets[0]})
    api.get("Pet", pup, HISTORY)
    api.delete("Owner", owners[0])  # with its pets and their visits
    api.get("Pet", pets[0])
    api.list("Pet")
    api.list("Visit")


def errors(client):
    api = Api(client)
    owners, visits = api.ids("Owner"), api.ids("Visit")
    for kind in ("Owner", "Pet", "Visit"):
        api.get(kind, "4242")
    api.update("Owner", "4242", city="Nowhere")
    api.delete("Pet", "4242")
    api.create("Owner", name="Tom Lind", email="tomas@example.org")
    api.update("Owner", owners[0], email="ines at home")
    api.create("Vet", name="Dr Anand")
    api.create("Pet", name="Shelly", species="tortoise", owner={"set": owners[1]})
    api.create("Pet", name="Air", species="bird", weightGrams=-5, owner={"set": owners[1]})
    api.create("Owner", name="No Mail")
    api.book("Ghost", "2025-07-07", "4242")
    api.complete(visits[2], "10.00")
    api.send("{ owners { phone } }")
    api.send("{ owners { name ")
    api.list("Owner")


PROBES = {
    "reads": reads,
    "queries": queries,
    "crud": crud,
    "edit-seeded": edit_seeded,
    "relations": relations,
    "errors": errors,
}
