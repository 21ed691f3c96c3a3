"""NetBox: the REST API over PostgreSQL and Redis, for the network of a ferry company.

Install with `pip install netbox==4.7.3` in a venv of its own (Python 3.12 or later) and name its Python in
NETBOX_PYTHON. `redis-server` and PostgreSQL's `initdb`, `postgres`, `pg_isready` and `psql` must be on PATH. PostgreSQL
does not run as root, so root starts it as `nobody`. Migrating takes minutes: name a folder in NETBOX_TEMPLATE to keep
the empty database between runs. The census and the release check are off, and no mail server or worker is set up.

    python kit.py app_netbox OUT_DIR [SEQUENCE ...]
"""

import contextlib
import functools
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import kit

PORT = 23130
DB_PORT, REDIS_PORT = PORT + 2, PORT + 3
DATABASE = f"postgres://netbox@127.0.0.1:{DB_PORT}/postgres"
KEY, TOKEN = "notasecret00", "notasecret" * 4
MISSING = 99999

CONFIG = f"""
ALLOWED_HOSTS = ["127.0.0.1"]
DATABASES = dict(default=dict(
    ENGINE="django.db.backends.postgresql", NAME="postgres", USER="netbox", HOST="127.0.0.1", PORT={DB_PORT},
    CONN_MAX_AGE=300,
))
REDIS = dict(
    tasks=dict(HOST="127.0.0.1", PORT={REDIS_PORT}, DATABASE=0),
    caching=dict(HOST="127.0.0.1", PORT={REDIS_PORT}, DATABASE=1),
)
SECRET_KEY = "not-a-secret-" * 5
API_TOKEN_PEPPERS = dict([(1, "not-a-pepper-" * 5)])
CENSUS_REPORTING_ENABLED = COPILOT_ENABLED = False
ISOLATED_DEPLOYMENT = True
RELEASE_CHECK_URL = None
"""
ADMIN = f"""
from users.models import Token, User
Token(user=User.objects.create(username="admin", is_superuser=True), key={KEY!r}, token={TOKEN!r}).save()
"""
KINDS = {
    "tenants": "tenancy/tenants",
    "sites": "dcim/sites",
    "racks": "dcim/racks",
    "manufacturers": "dcim/manufacturers",
    "types": "dcim/device-types",
    "roles": "dcim/device-roles",
    "devices": "dcim/devices",
    "interfaces": "dcim/interfaces",
    "vlans": "ipam/vlans",
    "prefixes": "ipam/prefixes",
    "addresses": "ipam/ip-addresses",
}
SITES = [
    ("North Quay", "active", "Operations"),
    ("Île Verte", "active", "Operations"),
    ("Head Office", "active", "Ticketing"),
    ("South Pier", "planned", None),
]
RACKS = [("NQ-A", "North Quay", 42), ("NQ-B", "North Quay", 24), ("HO-1", "Head Office", 42)]
DEVICES = [  # name, type, role, site, rack, position, status
    ("nq-rt1", "Tern R2", "Router", "North Quay", "NQ-A", 40, "active"),
    ("nq-sw1", "Gull 24", "Switch", "North Quay", "NQ-A", 38, "active"),
    ("nq-sw2", "Gull 24", "Switch", "North Quay", "NQ-B", 20, "offline"),
    ("iv-rt1", "Tern R2", "Router", "Île Verte", None, None, "active"),
    ("ho-sw1", "Gull 24", "Switch", "Head Office", "HO-1", 41, "active"),
    ("ho-sw2", "Gull 24", "Switch", "Head Office", "HO-1", 39, "planned"),
]
INTERFACES = [  # device, name, address
    ("nq-rt1", "eth0", "10.10.0.1/24"),
    ("nq-rt1", "eth1", "10.10.1.1/24"),
    ("nq-sw1", "mgmt", "10.10.0.2/24"),
    ("iv-rt1", "eth0", "10.20.0.1/24"),
    ("ho-sw1", "mgmt", "10.30.0.2/24"),
    ("ho-sw1", "uplink", None),
]
VLANS = [(10, "Management", "active"), (20, "Turnstiles", "active"), (30, "Guests", "reserved")]
PREFIXES = [
    ("10.10.0.0/16", "container", None),
    ("10.10.0.0/24", "active", "Management"),
    ("10.10.1.0/24", "active", "Turnstiles"),
    ("10.20.0.0/24", "active", None),
    ("10.30.0.0/24", "reserved", None),
]


def unprivileged():
    return {"user": "nobody"} if os.geteuid() == 0 else {}


@contextlib.contextmanager
def cluster(source=None):
    """A folder that PostgreSQL's user owns, holding a copy of `source` or a new cluster."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if source:
            shutil.copytree(source, folder, dirs_exist_ok=True)
        if unprivileged():
            for path in (folder, *folder.rglob("*")):
                shutil.chown(path, "nobody")
        if not source:
            command = ["initdb", "-U", "netbox", "-A", "trust", "-E", "UTF8", "--locale=C", folder]
            subprocess.run(command, check=True, capture_output=True, cwd=folder, **unprivileged())
        yield folder


@contextlib.contextmanager
def services(folder, home):
    """Run PostgreSQL and Redis, and give the options of a NetBox process that uses them."""
    (home / "conf").mkdir()
    (home / "conf/configuration.py").write_text(CONFIG)
    postgres = ["postgres", "-D", folder, "-h", "127.0.0.1", "-p", str(DB_PORT), "-k", "", "-F"]
    redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(REDIS_PORT), "--save", ""]
    with kit.process(postgres, DB_PORT, cwd=folder, **unprivileged()), kit.process(redis, REDIS_PORT, cwd=home):
        while subprocess.run(["pg_isready", "-q", "-d", DATABASE], check=False).returncode:
            time.sleep(0.1)
        yield {"env": {**os.environ, "NETBOX_ROOT": str(home)}, "cwd": home}


def python(*arguments):
    return [os.environ["NETBOX_PYTHON"], "-m", *arguments]


@functools.cache
def scratch():
    return tempfile.TemporaryDirectory()


def migrated():
    template = Path(os.environ.get("NETBOX_TEMPLATE") or scratch().name) / "cluster"
    if not template.exists():
        with cluster() as folder, tempfile.TemporaryDirectory() as home:
            with services(folder, Path(home)) as options:
                subprocess.run(python("netbox", "migrate", "-v0"), check=True, **options)
            shutil.copytree(folder, template)
    return template


@contextlib.contextmanager
def running(data_dir):
    with cluster(migrated()) as folder, services(folder, data_dir) as options:
        subprocess.run(python("netbox", "shell", "-v0", "-c", ADMIN), check=True, **options)
        command = python("gunicorn", "--bind", f"127.0.0.1:{PORT}", "--timeout", "120", "netbox.wsgi")
        with kit.process(command, PORT, **options):
            yield


class Things:
    """The routes of one kind of thing."""

    def __init__(self, client, path):
        self.client, self.path = client, f"/api/{path}/"

    def list(self, **params):
        return self.client.get(self.path, params=params).json().get("results")

    def ids(self, field="name", **params):
        return {row[field]: row["id"] for row in self.list(**params)}

    def one(self, **params):
        return self.list(**params)[0]["id"]

    def get(self, key):
        return self.client.get(f"{self.path}{key}/").json()

    def post(self, **body):
        return self.client.post(self.path, json=body)

    def create(self, **body):
        response = self.post(**body)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def named(self, name, **more):
        return self.create(name=name, slug=slug(name), **more)

    def update(self, key, **body):
        self.client.patch(f"{self.path}{key}/", json=body)

    def delete(self, key):
        self.client.delete(f"{self.path}{key}/")


class Api:
    def __init__(self, client):
        self.client = client
        for name, path in KINDS.items():
            setattr(self, name, Things(client, path))

    def port(self, device, name, **more):
        return self.interfaces.create(device=device, name=name, type="1000base-t", **more)

    def assign(self, address, interface, **more):
        return self.addresses.create(address=address, **on(interface), **more)

    def allocate(self, prefix, **body):
        """Take the prefix's first free address."""
        return self.client.post(f"{self.prefixes.path}{prefix}/available-ips/", json=body).json()["id"]


def slug(name):
    return name.lower().replace(" ", "-").replace("î", "i")


def on(interface):
    return {"assigned_object_type": "dcim.interface", "assigned_object_id": interface}


def seed(client, seeding):
    for n, path in enumerate(KINDS.values() if seeding else ()):  # other ids, which overlap between seedings
        table = re.sub(r"(?<=[sx])es$|s$", "", path.replace("/", "_").replace("-", ""))  # as `ipam_ipaddress`
        statement = f"select setval(pg_get_serial_sequence('{table}', 'id'), {seeding * (2 + n % 3)})"
        subprocess.run(["psql", DATABASE, "-c", statement], check=True, capture_output=True)
    headers = {"Authorization": f"Bearer nbt_{KEY}.{TOKEN}", "Accept": "application/json"}
    client.headers.update(headers)
    api, ids = Api(client), {None: None}
    for name in ("Operations", "Ticketing"):
        ids[name] = api.tenants.named(name)
    for name, status, tenant in SITES:
        ids[name] = api.sites.named(name, status=status, tenant=ids[tenant])
    for name, site, height in RACKS:
        ids[name] = api.racks.create(name=name, site=ids[site], u_height=height)
    maker = api.manufacturers.named("Seabird Networks")
    for model in ("Tern R2", "Gull 24"):
        ids[model] = api.types.create(manufacturer=maker, model=model, slug=slug(model))
    for name, color in (("Router", "f44336"), ("Switch", "2196f3")):
        ids[name] = api.roles.named(name, color=color)
    for name, model, role, site, rack, position, status in DEVICES:
        place = {"rack": ids[rack], "position": position, "face": "front"} if rack else {}
        ids[name] = api.devices.create(
            name=name, device_type=ids[model], role=ids[role], site=ids[site], status=status, **place
        )
    for vid, name, status in VLANS:
        ids[name] = api.vlans.create(vid=vid, name=name, status=status)
    for prefix, status, vlan in PREFIXES:
        api.prefixes.create(prefix=prefix, status=status, vlan=ids[vlan])
    for device, name, address in INTERFACES:
        interface = api.port(ids[device], name)
        if address:
            api.assign(address, interface, dns_name=f"{name}.{device}.example.net")
    api.addresses.create(address="10.10.1.50/24", status="reserved", description="Spare turnstile")
    return headers


def capture(client):
    api, ids = Api(client), {}
    for name in KINDS:
        things = getattr(api, name)
        rows = things.list()
        ids.update({row["display"]: row["id"] for row in rows})
        for row in rows[: 2 if name in ("sites", "devices", "prefixes", "addresses") else 1]:
            things.get(row["id"])

    api.sites.list(status="active")
    api.sites.list(q="quay")
    api.sites.list(tenant_id=ids["Operations"])
    api.sites.list(ordering="-name")
    api.racks.list(site_id=ids["North Quay"])
    api.devices.list(site_id=ids["Head Office"])
    api.devices.list(role="router")
    api.devices.list(status="offline")
    api.devices.list(name="nq-sw1")
    api.devices.list(name__ic="SW", brief="true")
    api.devices.list(limit=2)
    api.devices.list(limit=2, offset=2)
    api.interfaces.list(device_id=ids["nq-rt1"])
    api.vlans.list(vid__gte=20)
    api.prefixes.list(status="active", ordering="-prefix")
    api.addresses.list(parent="10.10.0.0/24")
    api.addresses.list(device_id=ids["nq-rt1"])

    tenant = api.tenants.named("Catering", description="Cafés on board")
    api.tenants.get(tenant)
    site = api.sites.named("Dry Dock", status="planned", tenant=tenant, facility="Shed 4")
    api.sites.get(site)
    spare = api.sites.named("Lighthouse")
    api.sites.update(site, status="active", description="Winter repairs")
    api.sites.get(site)
    api.sites.list()
    rack = api.racks.create(name="DD-1", site=site, u_height=12)
    api.racks.update(rack, description="On the wall")
    api.racks.get(rack)
    switch = {"device_type": ids["Gull 24"], "role": ids["Switch"]}
    device = api.devices.create(name="dd-sw1", site=site, rack=rack, position=10, face="front", **switch)
    api.devices.get(device)
    other = api.devices.create(name="dd-sw2", site=site, status="planned", **switch)
    api.devices.update(device, serial="GU-20417")
    api.devices.get(device)
    api.devices.update(ids["nq-sw2"], status="active")
    api.devices.list()
    api.sites.get(site)
    interface, unused = api.port(device, "mgmt"), api.port(device, "aux", enabled=False)
    api.interfaces.update(interface, mtu=9000, description="To the office")
    api.interfaces.get(interface)
    vlan = api.vlans.create(vid=40, name="Workshop")
    api.vlans.update(vlan, description="Tools and cranes")
    api.vlans.get(vlan)
    prefix = api.prefixes.create(prefix="10.40.0.0/24", vlan=vlan, tenant=tenant)
    api.prefixes.update(prefix, description="Dry dock")
    api.prefixes.get(prefix)
    address = api.assign("10.40.0.2/24", interface)
    api.addresses.get(address)
    free = api.allocate(prefix, description="Gateway")
    api.addresses.update(address, dns_name="dd-sw1.example.net")
    api.addresses.list()

    for things, key in (
        (api.addresses, free),
        (api.prefixes, prefix),
        (api.vlans, vlan),
        (api.interfaces, unused),
        (api.devices, other),
        (api.sites, spare),
    ):
        things.delete(key)
        things.get(key)
        things.list()

    api.sites.post(name="North Quay", slug="north-quay")
    api.sites.delete(ids["North Quay"])
    api.devices.post(name="nowhere")
    api.devices.update(device, status="sunk")
    api.racks.post(name="XX-1", site=MISSING)
    api.addresses.post(address="10.10.0.1/24")


def everyday(client):
    """An engineer brings a new pier on line, swaps a dead switch and runs the inventory export."""
    api = Api(client)
    pier = api.sites.one(slug="south-pier")
    tenant = api.tenants.one(name="Operations")
    api.sites.update(pier, status="staging", tenant=tenant)
    types, roles = api.types.ids("model", brief="true"), api.roles.ids(brief="true")
    rack = api.racks.create(name="SP-1", site=pier, u_height=18)
    vlan = api.vlans.create(vid=50, name="Pier cameras", site=pier)
    prefix = api.prefixes.create(prefix="10.50.0.0/24", vlan=vlan, description="South Pier")
    new = []
    for name, model, role, position in (
        ("sp-rt1", "Tern R2", "Router", 17),
        ("sp-sw1", "Gull 24", "Switch", 15),
        ("sp-sw2", "Gull 24", "Switch", 13),
    ):
        if not api.devices.list(name=name):
            place = {"site": pier, "rack": rack, "position": position, "face": "front"}
            device = api.devices.create(name=name, device_type=types[model], role=roles[role], status="staged", **place)
            address = api.allocate(prefix, dns_name=f"{name}.example.net", **on(api.port(device, "mgmt")))
            api.devices.update(device, primary_ip4=address)
            new.append(device)
    api.racks.get(rack)
    for device in new[:2]:
        api.devices.update(device, status="active")
    api.sites.update(pier, status="active")

    dead = api.devices.list(status="offline")[0]
    api.interfaces.list(device_id=dead["id"])
    spare = {"device_type": types["Gull 24"], "role": roles["Switch"], "name": "nq-sw3", "serial": "GU-31180"}
    place = {"site": dead["site"]["id"], "rack": dead["rack"]["id"], "position": dead["position"], "face": "front"}
    api.devices.post(**spare, **place)  # the slot is still taken
    api.devices.delete(dead["id"])
    uplink = api.port(api.devices.create(**spare, **place), "uplink")
    api.assign("10.10.0.3/24", uplink)
    api.interfaces.update(uplink, description="To nq-sw1")
    for address in api.addresses.list(status="reserved"):
        api.addresses.delete(address["id"])
    api.vlans.delete(api.vlans.one(vid=30))
    api.prefixes.update(api.prefixes.one(prefix="10.30.0.0/24"), status="active")

    for site in api.sites.list(status="active"):
        api.devices.list(site_id=site["id"], status="active")
    for offset in (0, 5):
        api.addresses.list(limit=5, offset=offset)
    api.devices.get(new[0])
    api.prefixes.list()


def reads(client):
    api = Api(client)
    for things in (api.sites, api.racks, api.devices, api.interfaces, api.vlans, api.prefixes, api.addresses):
        things.get(things.list()[-1]["id"])
    device = api.devices.get(api.devices.one(name="iv-rt1"))
    api.sites.get(device["site"]["id"])
    api.types.get(device["device_type"]["id"])
    api.roles.get(api.roles.list()[-1]["id"])


def queries(client):
    api = Api(client)
    api.sites.list(status="planned")
    office = api.sites.one(q="office")
    api.sites.list(ordering="-name", limit=2, offset=1)
    api.sites.list(tenant="operations", brief="true")
    rack = api.racks.one(site_id=office)
    api.devices.list(rack_id=rack, status="active")
    api.devices.list(role="switch", site="north-quay")
    api.devices.list(status=["offline", "planned"])
    router = api.devices.one(name__ic="rt")
    api.devices.list(ordering="-name", limit=3)
    api.devices.list(limit=4, offset=4)
    api.devices.list(name="nothing")
    api.interfaces.list(device_id=router)
    api.interfaces.list(name="mgmt")
    api.vlans.list(vid__lte=20, ordering="-vid")
    api.prefixes.list(within="10.10.0.0/16")
    api.prefixes.list(status="reserved")
    api.addresses.list(parent="10.10.1.0/24")
    api.addresses.list(status="active", limit=2, offset=2)


def crud(client):
    api = Api(client)
    tenant = api.tenants.named("Freight")
    site = api.sites.named("Cargo Ramp", tenant=tenant, description="Lorries & Anhänger")
    rack = api.racks.create(name="CR-1", site=site, u_height=20)
    vlan = api.vlans.create(vid=70, name="Weighbridge", status="reserved")
    address = api.addresses.create(address="10.70.0.9/24", dns_name="scales.example.net")
    api.sites.get(site)
    api.vlans.get(vlan)
    api.sites.update(site, name="Freight Ramp", facility="Gate 2")
    api.racks.update(rack, status="planned", u_height=22)
    api.vlans.update(vlan, status="active")
    api.addresses.update(address, description="Read hourly", tenant=tenant)
    api.racks.get(rack)
    api.addresses.get(address)
    api.vlans.list()
    api.addresses.delete(address)
    api.vlans.delete(vlan)
    api.racks.delete(rack)
    api.sites.delete(site)
    api.sites.get(site)
    api.racks.list()
    api.tenants.get(tenant)


def edit_seeded(client):
    api = Api(client)
    sites = api.sites.ids()
    api.sites.update(sites["Île Verte"], description="Summer only", tenant=None)
    api.sites.delete(sites["South Pier"])
    api.sites.list()
    devices = api.devices.ids(site_id=sites["Head Office"])
    api.devices.update(devices["ho-sw2"], status="active", serial="GU-11902")
    api.devices.update(devices["ho-sw1"], name="ho-core1")
    api.devices.get(devices["ho-sw2"])
    api.devices.list(status="planned")
    ports = api.interfaces.ids(device_id=devices["ho-sw1"])
    api.interfaces.update(ports["mgmt"], enabled=False)
    api.interfaces.delete(ports["uplink"])
    api.interfaces.list(device_id=devices["ho-sw1"])
    vlan = api.vlans.one(vid=20)
    api.vlans.update(vlan, name="Gates")
    api.prefixes.list(vlan_id=vlan)
    address = api.addresses.one(status="reserved")
    api.addresses.update(address, status="active", dns_name="gate5.example.net")
    api.addresses.get(address)


def relations(client):
    api = Api(client)
    router = api.devices.list(name="iv-rt1")[0]
    site = router["site"]["id"]
    rack = api.racks.create(name="IV-1", site=site, u_height=9)
    like = {"device_type": router["device_type"]["id"], "role": router["role"]["id"]}
    device = api.devices.create(name="iv-rt2", site=site, rack=rack, position=5, face="front", **like)
    api.sites.get(site)
    api.devices.list(rack_id=rack)
    interface = api.port(device, "eth0")
    address = api.allocate(api.prefixes.one(prefix="10.20.0.0/24"), **on(interface))
    api.devices.update(device, primary_ip4=address)
    api.interfaces.get(interface)
    api.addresses.list(device_id=device)
    api.racks.update(rack, name="IV-Hut")
    api.devices.get(device)
    api.racks.delete(rack)  # refused: it holds a device
    api.devices.delete(device)  # with its interface and address
    api.interfaces.get(interface)
    api.addresses.get(address)
    api.racks.get(rack)
    api.devices.list(site_id=site)


def errors(client):
    api = Api(client)
    device = api.devices.list(name="ho-sw1")[0]
    site = device["site"]["id"]
    api.sites.get(MISSING)
    api.devices.get(MISSING)
    api.prefixes.update(MISSING, status="active")
    api.vlans.delete(MISSING)
    api.sites.post(name="Head Office", slug="head-office")
    api.sites.post(name="No slug")
    api.sites.update(site, status="flooded")
    api.racks.post(name="No site")
    api.interfaces.post(device=MISSING, name="eth0", type="1000base-t")
    api.interfaces.post(device=device["id"], name="mgmt", type="1000base-t")
    api.vlans.post(vid=5000, name="Too high")
    api.prefixes.post(prefix="10.300.0.0/24")
    api.addresses.post(address="10.30.0.2/24")
    api.devices.update(device["id"], position=39)
    api.sites.delete(site)
    api.roles.delete(device["role"]["id"])
    api.devices.list(status="adrift")
    api.devices.get(device["id"])
    api.sites.get(site)


PROBES = {
    "reads": reads,
    "queries": queries,
    "crud": crud,
    "edit-seeded": edit_seeded,
    "relations": relations,
    "errors": errors,
}
