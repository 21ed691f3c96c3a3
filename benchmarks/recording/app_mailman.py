"""GNU Mailman 3: the core's REST API over SQLite, for the mailing lists of an allotment society.

Install with `pip install mailman==3.3.10 "sqlalchemy<2.1"` in a venv of its own (with SQLAlchemy 2.1, most lists answer
500), then put `mailman` on PATH or name it in MAILMAN_BIN.
Only the REST runner is started, so no mail is sent or received. Mailman has no telemetry.

    python kit.py app_mailman OUT_DIR [SEQUENCE ...]
"""

import base64
import contextlib
import os
import shutil
from pathlib import Path

import kit

PORT = 23110
USER, PASSWORD = "restadmin", "not-a-secret-1"
MISSING = "0" * 28 + "beef"

CONFIG = """
[mailman]
layout: lab
site_owner: postmaster@example.org
[paths.lab]
var_dir: {home}/var
[mta]
incoming: mailman.mta.null.NullMTA
[webservice]
hostname: 127.0.0.1
port: {port}
admin_user: {user}
admin_pass: {password}
workers: 1
show_tracebacks: no
"""
DOMAINS = [("plots.example.org", "Allotment society"), ("market.example.org", "Saturday market")]
LISTS = [  # address, description, advertised
    ("news@plots.example.org", "Notices for every plot holder", True),
    ("seeds@plots.example.org", "Seed swaps", True),
    ("bees@plots.example.org", "Beekeepers", True),
    ("committee@plots.example.org", "Committee business", False),
    ("stalls@market.example.org", "Who sells what", True),
]
NEWS, SEEDS, BEES, COMMITTEE, STALLS = (address.replace("@", ".") for address, *_ in LISTS)
PEOPLE = ["Ada Fenwick", "Bruno Käser", "Carmen Ortiz", "Dev Patel", "Elke Storm", "Femi Adler", "Gwen Price"]
ROSTERS = [  # list, role, people
    (NEWS, "member", "ada bruno carmen dev elke"),
    (NEWS, "owner", "ada"),
    (SEEDS, "member", "carmen dev femi"),
    (SEEDS, "moderator", "carmen"),
    (BEES, "member", "bruno elke"),
    (BEES, "owner", "bruno"),
    (COMMITTEE, "member", "ada femi"),
    (STALLS, "member", "dev gwen"),
]


@contextlib.contextmanager
def running(data_dir):
    config = data_dir / "mailman.cfg"
    config.write_text(CONFIG.format(home=data_dir, port=PORT, user=USER, password=PASSWORD))
    mailman = Path(shutil.which(os.environ.get("MAILMAN_BIN", "mailman")))
    options = {"cwd": data_dir, "env": {**os.environ, "MAILMAN_CONFIG_FILE": str(config)}}
    with kit.process([mailman.with_name("runner"), "-C", config, "--runner=rest:0:1"], PORT, **options):
        yield


def mail(name):
    return f"{name.split()[0].lower()}@example.com"


class Api:
    def __init__(self, client):
        self.client = client

    def send(self, method, path, **body):
        return self.client.request(method, f"/3.1/{path}", json=body or None)

    def get(self, path, **params):
        return self.client.get(f"/3.1/{path}", params=params).json()

    def entries(self, path, **params):
        return self.get(path, **params).get("entries", [])

    def post(self, path, **body):
        return self.send("POST", path, **body)

    def create(self, path, **body):
        """The answer is empty: the new thing's id is the end of the Location header."""
        response = self.post(path, **body)
        assert response.status_code == 201, response.text
        return response.headers["location"].rsplit("/", 1)[1]

    def patch(self, path, **body):
        self.send("PATCH", path, **body)

    def delete(self, path):
        self.send("DELETE", path)

    def add_user(self, name):
        return self.create("users", email=mail(name), display_name=name)

    def join(self, list_id, subscriber, **more):
        agreed = {"pre_verified": True, "pre_confirmed": True, "pre_approved": True}
        return self.post("members", list_id=list_id, subscriber=subscriber, **agreed, **more)

    def subscribe(self, list_id, subscriber, **more):
        return self.join(list_id, subscriber, **more).raise_for_status().headers["location"].rsplit("/", 1)[1]

    def roster(self, list_id, role="member", **params):
        rows = self.entries(f"lists/{list_id}/roster/{role}", **params)
        return {row["email"].split("@")[0]: row["member_id"] for row in rows}


def seed(client, seeding):
    """Domains and lists go by name. Users and members get random ids, which differ by themselves."""
    headers = {"Authorization": "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()}
    client.headers.update(headers)
    api = Api(client)
    for host, description in DOMAINS:
        api.create("domains", mail_host=host, description=description)
    for address, description, advertised in LISTS:
        list_id = api.create("lists", fqdn_listname=address)
        api.patch(f"lists/{list_id}/config", description=description, advertised=advertised, send_welcome_message=False)
    for name in PEOPLE:
        api.add_user(name)
    api.create("users/ada@example.com/addresses", email="ada.fenwick@example.net")
    api.create("users/dev@example.com/addresses", email="stall12@example.net")
    for list_id, role, names in ROSTERS:
        for name in names.split():
            api.subscribe(list_id, mail(name), role=role)
    api.create(f"lists/{NEWS}/bans", email="offers@example.net")
    api.create(f"lists/{SEEDS}/bans", email="bulk@example.net")
    return headers


def capture(client):
    api = Api(client)
    for domain in api.entries("domains"):
        api.get(f"domains/{domain['mail_host']}")
    api.get("domains/plots.example.org/lists")
    for row in api.entries("lists")[:3]:
        api.get(f"lists/{row['list_id']}")
    api.get(f"lists/{NEWS}/config")
    api.get(f"lists/{SEEDS}/config")
    for user in api.entries("users")[:3]:
        api.get(f"users/{user['user_id']}")
        api.get(f"users/{user['user_id']}/addresses")
    api.get("users/carmen@example.com")
    for address in api.entries("addresses")[:2]:
        api.get(f"addresses/{address['email']}")
    api.get("addresses/ada@example.com/memberships")
    for member in api.entries("members")[:3]:
        api.get(f"members/{member['member_id']}")
    news = api.roster(NEWS)
    api.roster(NEWS, "owner")
    api.roster(SEEDS)
    api.get(f"lists/{NEWS}/member/bruno@example.com")
    api.get(f"lists/{NEWS}/bans")
    api.get(f"lists/{SEEDS}/bans")

    api.get("lists", advertised="true")
    api.get("lists", advertised="false")
    api.get("lists", count=2, page=1)
    api.get("lists", count=2, page=2)
    api.get("users", count=3, page=1)
    api.get("users", count=3, page=2)
    api.get("users/find", q="ortiz")
    api.get("members", count=5, page=2)
    api.get("members/find", subscriber="dev@example.com")
    api.get("members/find", list_id=SEEDS)
    api.get("members/find", role="owner")
    api.get("members/find", list_id=NEWS, role="member")
    api.roster(NEWS, count=2, page=2)

    domain = api.create("domains", mail_host="orchard.example.org", description="Community orchard")
    api.get(f"domains/{domain}")
    api.patch(f"domains/{domain}", description="Apples and pears")
    api.get("domains")
    pruning = api.create("lists", fqdn_listname=f"pruning@{domain}")
    api.get(f"lists/{pruning}")
    compost = api.create("lists", fqdn_listname="compost@plots.example.org", style_name="legacy-announce")
    api.patch(f"lists/{pruning}/config", description="Winter work days", display_name="Pruning crew")
    api.get(f"lists/{pruning}/config")
    api.patch(f"lists/{NEWS}/config", subject_prefix="[Plots] ", max_message_size=200)
    api.get(f"lists/{NEWS}/config")
    api.get("lists", advertised="false")
    hana, ivo = api.add_user("Hana Sato"), api.add_user("Ivo Marek")
    api.get(f"users/{hana}")
    api.patch(f"users/{hana}", display_name="Hana Sato-Lee")
    api.get(f"users/{hana}")
    api.get("users")
    address = api.create(f"users/{hana}/addresses", email="hana.work@example.net", display_name="Hana at work")
    api.get(f"addresses/{address}")
    api.post(f"addresses/{address}/verify")
    api.get(f"users/{hana}/addresses")
    member = api.subscribe(pruning, "hana@example.com")
    api.get(f"members/{member}")
    api.subscribe(pruning, "ada@example.com", role="owner")
    leaver = api.subscribe(pruning, "elke@example.com")
    api.roster(pruning)
    api.get(f"lists/{pruning}")
    api.patch(f"members/{member}", delivery_mode="mime_digests")
    api.get(f"members/{member}")
    api.patch(f"members/{news['dev']}", moderation_action="hold")
    api.get(f"members/{news['dev']}")
    ban = api.create(f"lists/{NEWS}/bans", email="lottery@example.net")
    api.get(f"lists/{NEWS}/bans/{ban}")

    for path, listing in (
        (f"lists/{NEWS}/bans/{ban}", f"lists/{NEWS}/bans"),
        (f"members/{leaver}", f"lists/{pruning}/roster/member"),
        (f"addresses/{address}", f"users/{hana}/addresses"),
        (f"users/{ivo}", "users"),
        (f"lists/{compost}", "lists"),
        (f"domains/{domain}", "domains"),
    ):
        api.delete(path)
        api.get(path)
        api.get(listing)

    api.post("domains", mail_host="plots.example.org")
    api.post("lists", fqdn_listname="news@plots.example.org")
    api.post("lists", fqdn_listname="news@nowhere.example.org")
    api.post("users", email="ada@example.com")
    api.join(NEWS, "ada@example.com")
    api.post("members", list_id=NEWS)
    api.patch(f"lists/{NEWS}/config", colour="green")


def everyday(client):
    """The secretary brings the lists in line with this year's register, then answers members' requests."""
    api = Api(client)
    api.get("lists", count=50, page=1)
    register = ["Ada Fenwick", "Carmen Ortiz", "Dev Patel", "Femi Adler", "Jun Okafor", "Kira Novak", "Luis Bianchi"]
    current = api.roster(NEWS)
    for name in register:
        if name.split()[0].lower() not in current:
            if "user_id" not in api.get(f"users/{mail(name)}"):
                api.add_user(name)
            api.subscribe(NEWS, mail(name))
    for member in api.entries("members/find", subscriber="elke@example.com"):
        api.delete(f"members/{member['member_id']}")
    api.delete("users/elke@example.com")
    api.delete(f"members/{current['bruno']}")
    api.get(f"lists/{NEWS}")

    show = api.create("lists", fqdn_listname="show@plots.example.org")
    api.patch(f"lists/{show}/config", description="The summer show", subject_prefix="[Show] ", archive_policy="private")
    api.subscribe(show, "femi@example.com", role="owner")
    api.subscribe(show, "kira@example.com", role="moderator")
    for name in api.roster(SEEDS):
        api.subscribe(show, mail(name))
    api.join(show, "dev@example.com")
    api.subscribe(show, "judge@example.net", display_name="Visiting judge")
    api.roster(show)

    carmen = api.entries("users/find", q="carmen")[0]["user_id"]
    api.patch(f"users/{carmen}", display_name="Carmen Ortiz Ruiz")
    address = api.create(f"users/{carmen}/addresses", email="c.ruiz@example.net")
    api.post(f"addresses/{address}/verify")
    for member in api.entries("members/find", subscriber="carmen@example.com", role="member"):
        api.patch(f"members/{member['member_id']}", address=address)
    api.get(f"addresses/{address}/memberships")
    gwen = api.get(f"lists/{STALLS}/member/gwen@example.com")["member_id"]
    api.patch(f"members/{gwen}", delivery_mode="plaintext_digests")
    for list_id in (NEWS, STALLS, show):
        api.create(f"lists/{list_id}/bans", email="cheap-sheds@example.net")
    api.delete(f"lists/{SEEDS}/bans/bulk@example.net")
    api.get(f"lists/{COMMITTEE}/config")
    api.patch(f"lists/{COMMITTEE}/config", subscription_policy="moderate")
    api.roster(BEES)
    api.delete(f"lists/{BEES}")
    api.patch("domains/market.example.org", description="Saturday market, April to October")
    api.get("domains/plots.example.org/lists")
    for page in (1, 2):
        api.get("users", count=5, page=page)
    api.roster(NEWS)


def reads(client):
    api = Api(client)
    host = api.entries("domains")[0]["mail_host"]
    api.get(f"domains/{host}")
    list_id = api.entries(f"domains/{host}/lists")[-1]["list_id"]
    api.get(f"lists/{list_id}")
    api.get(f"lists/{list_id}/config")
    api.get(f"members/{api.roster(list_id)['gwen']}")
    api.get(f"lists/{list_id}/bans")
    api.get(f"lists/{COMMITTEE}")
    api.get(f"members/{api.roster(BEES, 'owner')['bruno']}")
    api.get(f"lists/{BEES}/member/elke@example.com")
    user = api.entries("users")[3]["user_id"]
    api.get(f"users/{user}")
    for address in api.entries(f"users/{user}/addresses"):
        api.get(f"addresses/{address['email']}")
    api.get("users/femi@example.com")
    api.get("addresses/femi@example.com/memberships")


def queries(client):
    api = Api(client)
    api.get("lists", count=3, page=2)
    api.get("lists", advertised="true", count=1, page=3)
    api.get("domains/plots.example.org/lists", advertised="true")
    api.get("domains", count=1, page=2)
    api.get("users", count=2, page=4)
    api.get("users", count=5, page=9)
    api.get("users/find", q="price")
    api.get("users/find", q="example.net")
    api.get("users/find", q="nobody")
    api.get("addresses", count=4, page=2)
    api.get("members", count=4, page=4)
    api.get("members/find", subscriber="bruno@example.com")
    api.get("members/find", subscriber="ada@example.com", role="member")
    api.get("members/find", role="moderator")
    api.get("members/find", list_id=STALLS)
    api.get("members/find", list_id=COMMITTEE, subscriber="gwen@example.com")
    api.get("members/find", list_id=NEWS, count=4, page=2)
    api.roster(SEEDS, count=2, page=1)
    api.roster(STALLS, "owner")


def crud(client):
    api = Api(client)
    domain = api.create("domains", mail_host="pond.example.org", description="Frösche & newts")
    list_id = api.create("lists", fqdn_listname=f"wardens@{domain}")
    user = api.add_user("Mona Thiel")
    member = api.subscribe(list_id, "mona@example.com")
    api.get(f"users/{user}")
    api.get(f"members/{member}")
    api.patch(f"domains/{domain}", description="The wildlife pond")
    api.patch(f"lists/{list_id}/config", display_name="Pond wardens", description="Rota and sightings")
    api.patch(f"users/{user}", display_name="Dr Mona Thiel")
    api.patch(f"members/{member}", moderation_action="accept")
    api.get(f"domains/{domain}")
    api.get(f"lists/{list_id}")
    api.get("users")
    api.roster(list_id)
    api.delete(f"members/{member}")
    api.delete(f"users/{user}")
    api.delete(f"lists/{list_id}")
    api.delete(f"domains/{domain}")
    api.get(f"members/{member}")
    api.get(f"users/{user}")
    api.get("lists")


def edit_seeded(client):
    api = Api(client)
    api.patch("domains/market.example.org", description="Sunday market")
    api.get("domains")
    api.patch(f"lists/{BEES}/config", advertised=False, description="Hive keepers only")
    api.get(f"lists/{BEES}/config")
    api.get("lists", advertised="true")
    seeds = api.roster(SEEDS)
    api.patch(f"members/{seeds['femi']}", delivery_mode="plaintext_digests")
    api.delete(f"members/{seeds['dev']}")
    api.roster(SEEDS)
    api.get(f"lists/{SEEDS}")
    user = api.get("users/gwen@example.com")["user_id"]
    api.patch(f"users/{user}", display_name="Gwen Price-Hall")
    api.get(f"users/{user}")
    api.post("addresses/stall12@example.net/verify")
    api.get("addresses/stall12@example.net")
    api.delete("addresses/ada.fenwick@example.net")
    api.get("users/ada@example.com/addresses")
    api.delete(f"lists/{NEWS}/bans/offers@example.net")
    api.get(f"lists/{NEWS}/bans")


def relations(client):
    api = Api(client)
    list_id = api.create("lists", fqdn_listname="jam@market.example.org")
    api.get("domains/market.example.org/lists")
    member = api.subscribe(list_id, "noor@example.com", display_name="Noor Haddad")  # also makes a user and an address
    user = api.get(f"members/{member}")["user"].rsplit("/", 1)[1]
    api.get(f"users/{user}")
    api.get(f"users/{user}/addresses")
    api.subscribe(BEES, "noor@example.com")
    gwen = api.subscribe(list_id, "gwen@example.com")
    api.get("addresses/noor@example.com/memberships")
    api.get(f"lists/{list_id}")
    api.roster(BEES)
    api.delete(f"users/{user}")  # with its addresses and memberships
    api.get("addresses/noor@example.com")
    api.roster(list_id)
    api.get(f"lists/{BEES}")
    api.delete("domains/market.example.org")  # with its lists
    api.get("lists")
    api.get(f"members/{gwen}")
    api.get("members/find", subscriber="dev@example.com")
    api.get("users/gwen@example.com")


def errors(client):
    api = Api(client)
    member = api.roster(BEES)["elke"]
    api.get("domains/moon.example.org")
    api.get("lists/weeds.plots.example.org")
    api.get(f"users/{MISSING}")
    api.delete(f"members/{MISSING}")
    api.patch("users/nobody@example.com", display_name="Nobody")
    api.get(f"lists/{BEES}/member/gwen@example.com")
    api.post("domains", mail_host="market.example.org")
    api.post("domains", description="No host")
    api.post("lists", fqdn_listname="bees@plots.example.org")
    api.post("lists", fqdn_listname="bees@moon.example.org")
    api.post("users", email="gwen@example.com")
    api.join(BEES, "elke@example.com")
    api.join("weeds.plots.example.org", "elke@example.com")
    api.join(SEEDS, "bulk@example.net")
    api.patch(f"members/{member}", delivery_mode="pigeon")
    api.patch(f"lists/{BEES}/config", max_message_size="large")
    api.get("users", count=2, page=0)
    api.get(f"members/{member}")
    api.get("domains")


PROBES = {
    "reads": reads,
    "queries": queries,
    "crud": crud,
    "edit-seeded": edit_seeded,
    "relations": relations,
    "errors": errors,
}
