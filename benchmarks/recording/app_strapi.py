"""Strapi 5: the content API over SQLite, for a recipe magazine (cooks, cuisines, tags, recipes).

Install with `npm install @strapi/strapi@5.61.0 better-sqlite3 react@18 react-dom@18 react-router-dom@6
styled-components@6` and name the `node_modules` folder in STRAPI_MODULES. Put Node.js 22 on PATH or name it in
STRAPI_NODE. Telemetry, the update check and the admin panel are off, and no call sends mail.

    python kit.py app_strapi OUT_DIR [SEQUENCE ...]
"""

import contextlib
import json
import os
from pathlib import Path

import kit

PORT = 23140
TOKEN = "not-a-secret-1"
MISSING = "nosuchdocument0000000000"

SERVER = """
const { createStrapi } = require("@strapi/strapi");
(async () => {
  const app = await createStrapi({ appDir: __dirname, distDir: __dirname, serveAdminPanel: false }).load();
  const accessKey = app.service("admin::api-token").hash(process.env.LAB_TOKEN);
  const data = { name: "Scripts", kind: "content-api", type: "full-access", accessKey };
  await app.db.query("admin::api-token").create({ data });
  await app.start();
})();
"""


def relation(kind, target, **side):
    return {"type": "relation", "relation": kind, "target": f"api::{target}.{target}", **side}


NAME = {"type": "string", "required": True, "unique": True}
TYPES = {
    "cook": {
        "name": NAME,
        "email": {"type": "email"},
        "staff": {"type": "boolean", "default": False},
        "recipes": relation("oneToMany", "recipe", mappedBy="cook"),
    },
    "cuisine": {
        "name": NAME,
        "description": {"type": "text"},
        "recipes": relation("oneToMany", "recipe", mappedBy="cuisine"),
    },
    "tag": {"name": NAME, "recipes": relation("manyToMany", "recipe", mappedBy="tags")},
    "recipe": {
        "title": NAME,
        "minutes": {"type": "integer", "min": 1},
        "difficulty": {"type": "enumeration", "enum": ["easy", "medium", "hard"], "default": "easy"},
        "vegetarian": {"type": "boolean", "default": False},
        "issue": {"type": "date"},
        "notes": {"type": "text"},
        "cook": relation("manyToOne", "cook", inversedBy="recipes"),
        "cuisine": relation("manyToOne", "cuisine", inversedBy="recipes"),
        "tags": relation("manyToMany", "tag", inversedBy="recipes"),
    },
}
COOKS = [("Amara Diallo", True), ("Benoît Roux", True), ("Cora Lindgren", False), ("Davit Beridze", False)]
CUISINES = [("French", "Butter first"), ("Georgian", "Walnuts and herbs"), ("Nordic", None), ("Senegalese", None)]
TAGS = ["baking", "quick", "soup", "winter", "party"]
RECIPES = [  # title, minutes, difficulty, vegetarian, month, cook, cuisine, tags
    ("Onion soup", 75, "medium", False, 1, "Benoît Roux", "French", ["soup", "winter"]),
    ("Crème brûlée", 50, "hard", True, 2, "Benoît Roux", "French", ["baking"]),
    ("Cheese bread", 90, "medium", True, 2, "Davit Beridze", "Georgian", ["baking", "party"]),
    ("Walnut salad", 15, "easy", True, 5, "Davit Beridze", "Georgian", ["quick"]),
    ("Salmon soup", 35, "easy", False, 1, "Cora Lindgren", "Nordic", ["soup", "quick", "winter"]),
    ("Cardamom buns", 150, "hard", True, 3, "Cora Lindgren", "Nordic", ["baking"]),
    ("Lemon chicken", 60, "medium", False, 4, "Amara Diallo", "Senegalese", []),
    ("Leftover omelette", 10, "easy", True, 4, "Amara Diallo", None, ["quick"]),
]


def project():
    """The files of a Strapi project with the types above."""
    secret = "not-a-secret"
    config = {
        "server": {
            "host": "127.0.0.1",
            "port": PORT,
            "app": {"keys": [secret, secret]},
            "logger": {"updates": {"enabled": False}},
        },
        "admin": {
            "serveAdminPanel": False,
            "ai": {"enabled": False},
            "auth": {"secret": secret},
            "apiToken": {"salt": secret},
            "transfer": {"token": {"salt": secret}},
            "secrets": {"encryptionKey": secret},
        },
        "database": {
            "connection": {"client": "sqlite", "connection": {"filename": "data.db"}, "useNullAsDefault": True}
        },
    }
    files = {f"config/{name}.js": f"module.exports = {json.dumps(value)};" for name, value in config.items()}
    files["package.json"] = json.dumps({"name": "magazine", "dependencies": {}, "strapi": {"telemetryDisabled": True}})
    files["server.js"], files["public/uploads/.keep"] = SERVER, ""
    for name, attributes in TYPES.items():
        files[f"src/api/{name}/content-types/{name}/schema.json"] = json.dumps(
            {
                "kind": "collectionType",
                "collectionName": f"{name}s",
                "info": {"singularName": name, "pluralName": f"{name}s", "displayName": name.title()},
                "options": {"draftAndPublish": False},
                "attributes": attributes,
            }
        )
        for folder, factory in (("routes", "Router"), ("controllers", "Controller"), ("services", "Service")):
            call = f'require("@strapi/strapi").factories.createCore{factory}("api::{name}.{name}")'
            files[f"src/api/{name}/{folder}/{name}.js"] = f"module.exports = {call};"
    return files


@contextlib.contextmanager
def running(data_dir):
    for name, text in project().items():
        (data_dir / name).parent.mkdir(parents=True, exist_ok=True)
        (data_dir / name).write_text(text)
    (data_dir / "node_modules").symlink_to(Path(os.environ["STRAPI_MODULES"]).resolve())
    settings = {"NODE_ENV": "production", "STRAPI_TELEMETRY_DISABLED": "true", "HOME": str(data_dir)}
    command = [os.environ.get("STRAPI_NODE", "node"), "server.js"]
    with kit.process(command, PORT, cwd=data_dir, env={**os.environ, **settings, "LAB_TOKEN": TOKEN}):
        yield


def brackets(name, value):
    """Spell nested parameters as Strapi does: `filters[title][$eq]`, `sort[0]`."""
    if not isinstance(value, (dict, list)):
        return [(name, value)]
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return [pair for key, part in parts for pair in brackets(f"{name}[{key}]" if name else key, part)]


class Things:
    """The routes of one kind of thing."""

    def __init__(self, client, name):
        self.client, self.path = client, f"/api/{name}"

    def list(self, **params):
        return self.client.get(self.path, params=brackets("", params)).json()["data"]

    def where(self, **filters):
        return self.list(filters=filters)

    def ids(self, **params):
        return {row.get("name") or row["title"]: row["documentId"] for row in self.list(**params)}

    def get(self, key, **params):
        return self.client.get(f"{self.path}/{key}", params=brackets("", params)).json()["data"]

    def post(self, **data):
        return self.client.post(self.path, json={"data": data})

    def create(self, **data):
        return self.post(**data).raise_for_status().json()["data"]["documentId"]

    def update(self, key, **data):
        self.client.put(f"{self.path}/{key}", json={"data": data})

    def delete(self, key):
        self.client.delete(f"{self.path}/{key}")


def api(client):
    return (Things(client, name) for name in ("recipes", "cooks", "cuisines", "tags"))


def eq(value):
    return {"$eq": value}


def seed(client, seeding):
    """Document ids are random. Throwaway entries shift the integer ids."""
    headers = {"Authorization": f"Bearer {TOKEN}"}
    client.headers.update(headers)
    recipes, cooks, cuisines, tags = api(client)
    for n, (things, field) in enumerate(((recipes, "title"), (cooks, "name"), (cuisines, "name"), (tags, "name"))):
        for _ in range(seeding * (2 + n % 2)):
            things.delete(things.create(**{field: "Scratch"}))
    ids = {None: None}
    for name, staff in COOKS:
        ids[name] = cooks.create(name=name, email=f"{name.split()[1].lower()}@example.com", staff=staff)
    for name, description in CUISINES:
        ids[name] = cuisines.create(name=name, description=description)
    for name in TAGS:
        ids[name] = tags.create(name=name)
    for title, minutes, difficulty, vegetarian, month, cook, cuisine, labels in RECIPES:
        links = {"cook": ids[cook], "cuisine": ids[cuisine], "tags": [ids[label] for label in labels]}
        details = {"minutes": minutes, "difficulty": difficulty, "vegetarian": vegetarian}
        recipes.create(title=title, issue=f"2025-{month:02}-01", **details, **links)
    return headers


def capture(client):
    recipes, cooks, cuisines, tags = api(client)
    ids = {}
    for things, count in ((recipes, 4), (cooks, 2), (cuisines, 2), (tags, 2)):
        found = things.ids()
        ids.update(found)
        for key in list(found.values())[:count]:
            things.get(key)
    recipes.list(populate="*")
    recipes.get(ids["Onion soup"], populate="*")
    recipes.get(ids["Cheese bread"], populate="cook")
    cooks.get(ids["Benoît Roux"], populate="recipes")
    cuisines.list(populate="recipes")
    tags.get(ids["soup"], populate="recipes")

    recipes.where(difficulty=eq("easy"))
    recipes.where(vegetarian=eq(True))
    recipes.where(title={"$containsi": "SOUP"})
    recipes.where(minutes={"$lt": 50})
    recipes.where(issue={"$gte": "2025-04-01"})
    recipes.where(difficulty={"$in": ["medium", "hard"]})
    recipes.where(cook={"documentId": eq(ids["Cora Lindgren"])})
    recipes.where(tags={"name": eq("baking")})
    recipes.list(sort="minutes:asc")
    recipes.list(sort="title:desc")
    recipes.list(pagination={"page": 1, "pageSize": 3})
    recipes.list(pagination={"page": 2, "pageSize": 3})
    recipes.list(pagination={"start": 2, "limit": 2})
    recipes.list(fields=["title", "minutes"])
    cooks.where(staff=eq(True))
    cuisines.where(name=eq("Nordic"))
    tags.list(sort="name:asc")

    cook = cooks.create(name="Elif Aydin", email="aydin@example.com")
    cooks.get(cook)
    guest = cooks.create(name="Guest cook")
    cooks.update(cook, staff=True)
    cooks.get(cook)
    cooks.list()
    cuisine = cuisines.create(name="Turkish", description="From the coast")
    cuisines.get(cuisine)
    cuisines.update(ids["Nordic"], description="Rye and dill")
    cuisines.list()
    tag = tags.create(name="breakfast")
    tags.get(tag)
    tags.update(tag, name="brunch")
    tags.list()
    links = {"cook": cook, "cuisine": cuisine, "tags": [tag, ids["quick"]]}
    eggs = recipes.create(title="Eggs in peppers", minutes=20, vegetarian=True, issue="2025-06-01", **links)
    recipes.get(eggs)
    recipes.get(eggs, populate="*")
    toast = recipes.create(title="Toast")
    recipes.get(toast)
    recipes.list()
    recipes.update(eggs, minutes=25, notes="Keep the yolks soft")
    recipes.get(eggs)
    recipes.update(ids["Lemon chicken"], difficulty="easy", tags={"connect": [ids["party"]]})
    recipes.get(ids["Lemon chicken"], populate="tags")
    recipes.update(toast, cook=cook)
    cooks.get(cook, populate="recipes")

    for things, key in ((recipes, toast), (cooks, guest), (cuisines, cuisine), (tags, tag)):
        things.delete(key)
        things.get(key)
        things.list()
    recipes.get(eggs, populate="*")

    recipes.update(MISSING, minutes=5)
    recipes.post(minutes=5)
    recipes.post(title="Onion soup")
    recipes.update(eggs, difficulty="heroic")
    cooks.post(name="No address", email="nowhere")
    tags.post(name="spicy", colour="red")
    recipes.where(colour=eq("red"))


def everyday(client):
    """An editor imports the July issue and tidies the tags; then the site builds its pages."""
    recipes, cooks, cuisines, tags = api(client)

    def ensure(things, name):
        found = things.where(name=eq(name))
        return found[0]["documentId"] if found else things.create(name=name)

    labels = tags.ids(pagination={"pageSize": 100})
    labels["summer"] = tags.create(name="summer")
    july = []
    for title, minutes, cook, cuisine, names in (
        ("Cold beet soup", 20, "Cora Lindgren", "Nordic", ["soup", "summer"]),
        ("Lime-cured fish", 30, "Flor Quispe", "Peruvian", ["summer", "party"]),
        ("Purple corn punch", 55, "Flor Quispe", "Peruvian", ["party"]),
        ("Cherry flan", 45, "Benoît Roux", "French", ["baking", "summer"]),
    ):
        links = {"cook": ensure(cooks, cook), "cuisine": ensure(cuisines, cuisine), "tags": [labels[n] for n in names]}
        july.append(recipes.create(title=title, minutes=minutes, issue="2025-07-01", **links))
    recipes.post(title="Walnut salad", minutes=15, issue="2025-07-01")  # printed before
    recipes.list(filters={"issue": eq("2025-07-01")}, populate="cook", sort="title:asc")
    for key in (july[0], july[3]):
        recipes.update(key, vegetarian=True)
    recipes.update(july[1], difficulty="medium", notes="Use very fresh fish")
    recipes.delete(july[2])
    cooks.update(recipes.get(july[1], populate="cook")["cook"]["documentId"], email="quispe@example.com")

    for recipe in recipes.where(tags={"name": eq("winter")}):
        recipes.update(recipe["documentId"], tags={"disconnect": [labels["winter"]]})
    tags.delete(labels["winter"])
    tags.update(labels["quick"], name="weeknight")
    for recipe in recipes.where(cuisine={"id": {"$null": True}}):
        recipes.update(recipe["documentId"], cuisine=ensure(cuisines, "French"))

    for page in (1, 2, 3):
        recipes.list(sort=["issue:desc", "title:asc"], populate="*", pagination={"page": page, "pageSize": 4})
    for cuisine in cuisines.list(sort="name:asc")[:3]:
        cuisines.get(cuisine["documentId"], populate="recipes")
    recipes.get(july[0], populate="*")
    recipes.get(july[2], populate="*")  # an old link
    cooks.list(fields=["name"], sort="name:asc")
    tags.list()


def reads(client):
    recipes, cooks, cuisines, tags = api(client)
    for things, populate in ((tags, "recipes"), (cuisines, "recipes"), (cooks, "recipes"), (recipes, "*")):
        rows = things.list()
        things.get(rows[-1]["documentId"])
        things.get(rows[-2]["documentId"])
        things.get(rows[-1]["documentId"], populate=populate)
    recipes.get(rows[4]["documentId"], populate="tags")
    recipes.get(rows[5]["documentId"], populate="cook")
    cooks.list(populate="recipes")


def queries(client):
    recipes, cooks, cuisines, tags = api(client)
    recipes.where(difficulty=eq("hard"))
    recipes.where(vegetarian=eq(False), difficulty=eq("medium"))
    recipes.where(title={"$containsi": "al"})
    recipes.where(title=eq("Pancakes"))
    recipes.where(minutes={"$gte": 60, "$lt": 100})
    recipes.list(filters={"issue": {"$lt": "2025-03-01"}}, sort="minutes:desc")
    recipes.where(**{"$or": [{"minutes": {"$lt": 12}}, {"difficulty": eq("hard")}]})
    recipes.where(tags={"name": eq("quick")})
    georgian = cuisines.where(name=eq("Georgian"))[0]["documentId"]
    recipes.where(cuisine={"documentId": eq(georgian)})
    freelancer = cooks.where(staff=eq(False))[-1]["documentId"]
    recipes.list(filters={"cook": {"documentId": eq(freelancer)}}, fields=["title"])
    recipes.list(sort="title:asc", pagination={"page": 2, "pageSize": 5})
    recipes.list(pagination={"page": 7, "pageSize": 3})
    recipes.list(pagination={"start": 5, "limit": 10})
    cooks.list(sort="name:desc", pagination={"pageSize": 2})
    cuisines.where(description={"$null": True})
    tags.where(name={"$in": ["party", "soup"]})


def crud(client):
    recipes, cooks, cuisines, tags = api(client)
    cook = cooks.create(name="Günther Maier", email="maier@example.com", staff=True)
    cuisine = cuisines.create(name="Swabian")
    tag = tags.create(name="noodles")
    recipe = recipes.create(title="Käsespätzle & onions", minutes=40, difficulty="medium", issue="2025-10-01")
    recipes.get(recipe)
    cooks.get(cook)
    recipes.update(recipe, title="Käsespätzle", vegetarian=True, issue=None)
    cooks.update(cook, email="g.maier@example.org")
    cuisines.update(cuisine, description="Mostly dough")
    tags.update(tag, name="pasta")
    recipes.list()
    cuisines.get(cuisine)
    tags.list()
    recipes.delete(recipe)
    cooks.delete(cook)
    cuisines.delete(cuisine)
    tags.delete(tag)
    recipes.get(recipe)
    tags.get(tag)
    cooks.list()


def edit_seeded(client):
    recipes, cooks, cuisines, tags = api(client)
    ids = recipes.ids()
    recipes.update(ids["Cardamom buns"], minutes=120, difficulty="medium")
    recipes.update(ids["Salmon soup"], notes="Trout works too")
    recipes.delete(ids["Leftover omelette"])
    recipes.get(ids["Cardamom buns"])
    recipes.where(difficulty=eq("medium"))
    recipes.list(sort="minutes:asc")
    cook = cooks.where(staff=eq(False))[0]["documentId"]
    cooks.update(cook, staff=True, name="Cora Lindgren-Ek")
    cooks.where(staff=eq(True))
    cuisine = cuisines.ids()["French"]
    cuisines.update(cuisine, description=None)
    cuisines.get(cuisine)
    labels = tags.ids()
    tags.update(labels["party"], name="feast")
    tags.delete(labels["winter"])
    tags.list()
    recipes.get(ids["Salmon soup"], populate="*")


def relations(client):
    recipes, cooks, cuisines, tags = api(client)
    labels, kitchens = tags.ids(), cuisines.ids()
    cook = cooks.create(name="Nino Kapanadze")
    links = {"cook": cook, "cuisine": kitchens["Georgian"], "tags": [labels["winter"]]}
    recipe = recipes.create(title="Bean stew", minutes=110, **links)
    recipes.get(recipe, populate="*")
    siblings = cuisines.get(kitchens["Georgian"], populate="recipes")["recipes"]
    recipes.update(siblings[0]["documentId"], cook=cook)
    cooks.get(cook, populate="recipes")
    recipes.update(recipe, tags={"connect": [labels["soup"]], "disconnect": [labels["winter"]]})
    tags.get(labels["soup"], populate="recipes")
    recipes.where(tags={"name": eq("winter")})
    cooks.update(cook, name="Nino K.")
    recipes.get(recipe, populate="cook")
    cooks.get(recipe)  # it is of another type
    cooks.delete(cook)  # the recipes stay, without a cook
    recipes.get(recipe, populate="*")
    recipes.delete(recipe)
    cuisines.get(kitchens["Georgian"], populate="recipes")
    tags.get(labels["soup"], populate="recipes")


def errors(client):
    recipes, cooks, cuisines, tags = api(client)
    recipe = recipes.ids()["Walnut salad"]
    recipes.get(MISSING)
    cuisines.get(MISSING)
    cooks.update(MISSING, staff=True)
    tags.delete(MISSING)
    Things(client, "wines").get(MISSING)
    cooks.post(email="anonymous@example.com")
    cuisines.post(name="Nordic")
    tags.post(name="soup")
    recipes.post(title="Instant tea", minutes=0)
    recipes.post(title="Slow roast", minutes="all day")
    recipes.post(title="Orphan pie", cook=MISSING)
    recipes.update(recipe, difficulty="trivial")
    recipes.update(recipe, title="Cheese bread")
    recipes.update(recipe, calories=300)
    client.post("/api/tags", json={"name": "unwrapped"})
    recipes.list(sort="stars:desc")
    recipes.get(recipe, populate="wine")
    recipes.get(recipe)
    tags.list()


PROBES = {
    "reads": reads,
    "queries": queries,
    "crud": crud,
    "edit-seeded": edit_seeded,
    "relations": relations,
    "errors": errors,
}
