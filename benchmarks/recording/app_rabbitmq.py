"""RabbitMQ 4: the management API of one broker, for a parcel courier's messaging.

Install conda-forge's `rabbitmq-server=4.2.5` and name the environment's folder in RABBITMQ_PREFIX. AMQP is off, and
Erlang's own ports are on loopback. Statistics are off too, since they trail each change by seconds. RabbitMQ has no
telemetry and sends no mail.

    python kit.py app_rabbitmq OUT_DIR [SEQUENCE ...]
"""

import base64
import contextlib
import os
import time
from pathlib import Path

import kit

PORT = 23150
EPMD_PORT, NODE_PORT = PORT + 2, PORT + 3
USER, PASSWORD = "admin", "not-a-secret-1"

CONFIG = f"""
listeners.tcp = none
distribution.listener.interface = 127.0.0.1
management.tcp.ip = 127.0.0.1
management.tcp.port = {PORT}
management.disable_stats = true
management_agent.disable_metrics_collector = true
cluster_name = courier
default_user = {USER}
default_pass = {PASSWORD}
"""
VHOSTS = [("parcels", "Scans and routing", "production"), ("billing", "Invoices", "production"), ("trial", "", "")]
USERS = [("scanner", ""), ("router", ""), ("accounts", "management"), ("noemi", "monitoring")]
PERMISSIONS = [  # virtual host, user, configure, write, read
    ("parcels", "scanner", "", "^scans$", ""),
    ("parcels", "router", ".*", ".*", ".*"),
    ("billing", "accounts", "^invoices", ".*", ".*"),
    ("parcels", "noemi", "", "", ".*"),
]
EXCHANGES = [("parcels", "scans", "topic"), ("parcels", "dead", "fanout"), ("billing", "charges", "direct")]
QUEUES = [  # virtual host, name, arguments, the exchange and key that it is bound to
    ("parcels", "depot.north", {}, "scans", "north.*"),
    ("parcels", "depot.south", {}, "scans", "south.*"),
    ("parcels", "tracking", {"x-message-ttl": 86400000}, "scans", "#"),
    ("parcels", "undeliverable", {}, "dead", ""),
    ("billing", "invoices", {"x-max-length": 5000}, "charges", "invoice"),
    ("billing", "refunds", {}, "charges", "refund"),
    ("trial", "playground", {}, None, None),
]
POLICIES = [
    ("parcels", "depot-dead-letters", "^depot", {"dead-letter-exchange": "dead"}),
    ("trial", "short-lived", ".*", {"message-ttl": 600000}),
]


@contextlib.contextmanager
def running(data_dir):
    programs = Path(os.environ["RABBITMQ_PREFIX"]).resolve() / "bin"
    (data_dir / "rabbitmq.conf").write_text(CONFIG)
    (data_dir / "plugins").write_text("[rabbitmq_management].\n")
    env = {
        **os.environ,
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(data_dir),
        "ERL_EPMD_ADDRESS": "127.0.0.1",
        "ERL_EPMD_PORT": str(EPMD_PORT),
        "RABBITMQ_NODENAME": "rabbit@localhost",
        "RABBITMQ_DIST_PORT": str(NODE_PORT),
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1}",
        "RABBITMQ_CONFIG_FILE": str(data_dir / "rabbitmq.conf"),
        "RABBITMQ_ENABLED_PLUGINS_FILE": str(data_dir / "plugins"),
        "RABBITMQ_MNESIA_BASE": str(data_dir / "data"),
        "RABBITMQ_LOG_BASE": str(data_dir / "log"),
    }
    with (
        kit.process([programs / "epmd"], EPMD_PORT, env=env),
        kit.process([programs / "rabbitmq-server"], PORT, env=env),
    ):
        yield


class Api:
    def __init__(self, client):
        self.client = client

    def get(self, path, **params):
        return self.client.get(f"/api/{path}", params=params).json()

    def names(self, path, **params):
        return [row["name"] for row in self.get(path, **params)]

    def put(self, path, **body):
        return self.client.put(f"/api/{path}", json=body)

    def delete(self, path, **params):
        self.client.delete(f"/api/{path}", params=params)

    def user(self, name, tags=""):
        return self.put(f"users/{name}", password="dummy", tags=tags)

    def allow(self, vhost, user, configure=".*", write=".*", read=".*"):
        return self.put(f"permissions/{vhost}/{user}", configure=configure, write=write, read=read)

    def exchange(self, vhost, name, kind):
        return self.put(f"exchanges/{vhost}/{name}", type=kind, durable=True)

    def queue(self, vhost, name, arguments=None):
        return self.put(f"queues/{vhost}/{name}", durable=True, arguments=arguments or {})

    def bind(self, vhost, exchange, queue, key):
        return self.client.post(f"/api/bindings/{vhost}/e/{exchange}/q/{queue}", json={"routing_key": key})

    def unbind(self, vhost, exchange, queue):
        path = f"bindings/{vhost}/e/{exchange}/q/{queue}"
        self.delete(f"{path}/{self.get(path)[0]['properties_key']}")

    def policy(self, vhost, name, pattern, definition, priority=0):
        body = {"pattern": pattern, "definition": definition, "priority": priority, "apply-to": "queues"}
        return self.put(f"policies/{vhost}/{name}", **body)

    def publish(self, vhost, exchange, key, payload):
        body = {"routing_key": key, "payload": payload, "payload_encoding": "string", "properties": {}}
        self.client.post(f"/api/exchanges/{vhost}/{exchange}/publish", json=body)

    def take(self, vhost, queue, count=5):
        body = {"count": count, "ackmode": "ack_requeue_false", "encoding": "auto"}
        self.client.post(f"/api/queues/{vhost}/{queue}/get", json=body)


def seed(client, seeding):
    """Everything goes by the name its author chose, so every seeding is the same."""
    headers = {"Authorization": "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()}
    client.headers.update(headers)
    for _ in range(100):  # the port opens before the node is ready
        if client.get("/api/health/checks/is-in-service").is_success:
            break
        time.sleep(0.2)
    api = Api(client)
    for name, description, tags in VHOSTS:
        api.put(f"vhosts/{name}", description=description, tags=tags).raise_for_status()
    for make, rows in ((api.user, USERS), (api.allow, PERMISSIONS), (api.exchange, EXCHANGES), (api.policy, POLICIES)):
        for row in rows:
            make(*row).raise_for_status()
    for vhost, name, arguments, exchange, key in QUEUES:
        api.queue(vhost, name, arguments).raise_for_status()
        if exchange:
            api.bind(vhost, exchange, name, key).raise_for_status()
    return headers


def capture(client):
    api = Api(client)
    for path, count in (("vhosts", 3), ("users", 3), ("queues/parcels", 3), ("policies/parcels", 1)):
        for name in api.names(path)[:count]:
            api.get(f"{path}/{name.replace('/', '%2F')}")
    for path in ("queues", "queues/billing", "policies", "permissions", "exchanges/parcels", "exchanges/billing"):
        api.get(path)
    api.get("exchanges/parcels/scans")
    api.get("exchanges/parcels/dead")
    api.get("permissions/parcels/scanner")
    api.get("users/router/permissions")
    api.get("vhosts/parcels/permissions")
    api.get("bindings/parcels")
    api.get("bindings/billing")
    api.get("queues/parcels/tracking/bindings")
    api.get("exchanges/parcels/scans/bindings/source")

    api.get("queues", page=1, page_size=3)
    api.get("queues", page=2, page_size=3)
    api.get("queues", page=1, page_size=10, name="depot")
    api.get("queues/parcels", page=1, page_size=10, name="^t", use_regex="true")
    api.get("queues", sort="name")
    api.get("queues/parcels", sort="name", sort_reverse="true")
    api.get("queues", columns="name,vhost")
    api.get("exchanges/parcels", page=1, page_size=4, name="amq")
    api.get("users", sort="name", sort_reverse="true")
    api.get("vhosts", columns="name,description")

    api.put("vhosts/lockers", description="Parcel lockers", tags="pilot")
    api.get("vhosts/lockers")
    api.put("vhosts/lockers", description="Lockers at stations", tags="production")
    api.get("vhosts")
    api.user("locker")
    api.get("users/locker")
    api.user("locker", "management")
    api.get("users")
    api.allow("lockers", "locker", configure="")
    api.get("permissions/lockers/locker")
    api.allow("parcels", "scanner", "", "^scans$", "^tracking$")
    api.get("permissions")
    api.exchange("lockers", "doors", "direct")
    api.get("exchanges/lockers/doors")
    api.queue("lockers", "opened", {"x-max-length": 100})
    api.get("queues/lockers/opened")
    api.queue("lockers", "jammed")
    api.queue("lockers", "jammed")
    api.get("queues/lockers")
    api.bind("lockers", "doors", "opened", "open")
    api.bind("lockers", "doors", "jammed", "jam")
    api.get("bindings/lockers")
    api.policy("lockers", "expiry", "^opened$", {"message-ttl": 3600000})
    api.get("policies/lockers/expiry")
    api.policy("lockers", "expiry", ".*", {"message-ttl": 7200000}, 2)
    api.get("policies/lockers")
    api.publish("lockers", "doors", "open", "door 12")
    api.publish("lockers", "doors", "shut", "door 12")
    api.take("lockers", "opened")
    api.take("lockers", "opened")

    api.unbind("lockers", "doors", "opened")
    api.get("bindings/lockers")
    for path, listing in (
        ("policies/lockers/expiry", "policies"),
        ("queues/lockers/jammed", "queues/lockers"),
        ("exchanges/lockers/doors", "exchanges/lockers"),
        ("permissions/lockers/locker", "permissions"),
        ("users/locker", "users"),
        ("vhosts/lockers", "vhosts"),
    ):
        api.delete(path)
        api.get(path)
        api.get(listing)

    api.delete("queues/parcels/depot.west")
    api.queue("parcels", "tracking", {"x-message-ttl": 5})
    api.exchange("parcels", "scans", "direct")
    api.put("users/twice", password="dummy", password_hash="ZHVtbXk=", tags="")
    api.allow("parcels", "ghost")
    api.put("policies/parcels/empty", pattern=".*")


def everyday(client):
    """A deployment declares its topology and tests it; then an operator does the monthly clean-up."""
    api = Api(client)
    if "returns" not in api.names("vhosts"):
        api.put("vhosts/returns", description="Parcels going back", tags="production")
    api.user("returns-app")
    api.allow("returns", "returns-app")
    api.allow("billing", "returns-app", "", "^charges$", "")
    api.exchange("returns", "requests", "topic")
    for queue, key in (("labels", "label.*"), ("pickups", "pickup.*"), ("audit", "#")):
        if "error" in api.get(f"queues/returns/{queue}"):
            api.queue("returns", queue)
        api.bind("returns", "requests", queue, key)
    api.policy("returns", "cap-audit", "^audit$", {"max-length": 10000})
    api.exchange("parcels", "scans", "topic")
    for depot in ("north", "south", "east"):
        api.queue("parcels", f"depot.{depot}")
        api.bind("parcels", "scans", f"depot.{depot}", f"{depot}.*")
    api.publish("returns", "requests", "label.new", '{"parcel": "PX-1042"}')
    api.publish("parcels", "scans", "east.in", '{"parcel": "PX-1043"}')
    api.take("returns", "labels", 1)
    api.take("parcels", "depot.east", 1)
    api.delete("queues/returns/audit/contents")

    api.get("queues", page=1, page_size=100)
    for name in api.names("queues/trial"):
        api.delete(f"queues/trial/{name}")
    api.delete("vhosts/trial")
    api.get("users")
    api.get("users/noemi/permissions")
    api.delete("users/noemi")
    api.user("pavel", "monitoring")
    for vhost in ("parcels", "billing", "returns"):
        api.allow(vhost, "pavel", "", "")
    api.unbind("billing", "charges", "refunds")
    api.bind("billing", "charges", "refunds", "credit")
    policy = api.get("policies/parcels/depot-dead-letters")
    api.policy("parcels", policy["name"], policy["pattern"], {**policy["definition"], "max-length": 20000})
    api.get("queues/parcels", sort="name")
    api.get("exchanges/returns/requests/bindings/source")
    api.get("vhosts/returns/permissions")
    api.get("policies")


def reads(client):
    api = Api(client)
    for path in ("vhosts", "users", "queues/parcels", "policies/trial", "exchanges/billing"):
        api.get(f"{path}/{api.names(path)[-1]}")
    for name in api.names("queues/billing"):
        api.get(f"queues/billing/{name}")
        api.get(f"queues/billing/{name}/bindings")
    api.get("exchanges/billing/charges/bindings/source")
    user = api.get("vhosts/billing/permissions")[0]["user"]
    api.get(f"permissions/billing/{user}")
    api.get("users/noemi/permissions")
    api.get("policies/billing")


def queries(client):
    api = Api(client)
    api.get("queues", page=2, page_size=4)
    api.get("queues", page=3, page_size=2, sort="name")
    api.get("queues", page=1, page_size=10, name="in")
    api.get("queues", page=1, page_size=10, name="nothing")
    api.get("queues", page=1, page_size=10, name="(north|funds)$", use_regex="true")
    api.get("queues", sort="name", sort_reverse="true", columns="name")
    api.get("queues/parcels", page=2, page_size=1, name="depot")
    api.get("queues/billing", sort="name", sort_reverse="true")
    api.get("queues/billing", columns="name,arguments")
    api.get("queues/trial", page=1, page_size=5)
    api.get("exchanges", page=1, page_size=10, name="charges")
    api.get("exchanges/billing", page=2, page_size=5)
    api.get("exchanges/parcels", columns="name,type", sort="name", sort_reverse="true")
    api.get("users", columns="name,tags")
    api.get("users", page=2, page_size=2)
    api.get("vhosts", sort="name", sort_reverse="true")
    api.get("bindings/parcels", columns="source,destination")
    api.get("permissions", sort="user")


def crud(client):
    api = Api(client)
    api.put("vhosts/customs", description="Zölle & duties", tags="pilot")
    api.user("broker", "management")
    api.queue("customs", "declarations", {"x-message-ttl": 900000})
    api.exchange("customs", "border", "fanout")
    api.policy("customs", "limit", "^decl", {"max-length": 50})
    api.get("queues/customs/declarations")
    api.get("exchanges/customs/border")
    api.put("vhosts/customs", description="Customs", tags="production")
    api.user("broker", "policymaker")
    api.policy("customs", "limit", "^decl", {"max-length": 500}, 1)
    api.get("vhosts/customs")
    api.get("users/broker")
    api.get("policies/customs")
    api.delete("policies/customs/limit")
    api.delete("queues/customs/declarations")
    api.delete("exchanges/customs/border")
    api.delete("users/broker")
    api.get("queues/customs")
    api.get("users/broker")
    api.delete("vhosts/customs")
    api.get("vhosts")


def edit_seeded(client):
    api = Api(client)
    api.put("vhosts/trial", description="For the apprentices", tags="training")
    api.get("vhosts/trial")
    api.user("accounts", "monitoring")
    api.delete("users/scanner")
    api.get("users")
    rights = api.get("permissions/parcels/noemi")
    api.allow("parcels", "noemi", rights["configure"], "^dead$", rights["read"])
    api.delete("permissions/parcels/router")
    api.get("vhosts/parcels/permissions")
    policy = api.get("policies/trial")[0]
    api.policy("trial", policy["name"], "^play", {"message-ttl": 30000}, 5)
    api.delete("policies/parcels/depot-dead-letters")
    api.get("policies")
    api.delete(f"queues/billing/{api.names('queues/billing')[-1]}")
    api.get("queues/billing")
    api.unbind("parcels", "scans", "depot.south")
    api.get("exchanges/parcels/scans/bindings/source")


def relations(client):
    api = Api(client)
    api.queue("billing", "reminders")
    api.bind("billing", "charges", "reminders", "overdue")
    api.get("queues/billing/reminders/bindings")
    api.get("exchanges/billing/charges/bindings/source")
    api.get("queues/parcels/reminders")  # it belongs to another virtual host
    api.publish("billing", "charges", "overdue", "invoice 77")
    api.take("billing", "invoices")
    api.take("billing", "reminders")
    api.delete("exchanges/billing/charges")  # with its bindings
    api.get("bindings/billing")
    api.user("collector")
    api.allow("billing", "collector", "", "", "^reminders$")
    api.allow("trial", "collector")
    api.get("users/collector/permissions")
    api.delete("vhosts/billing")  # with its queues and permissions
    api.get("users/collector/permissions")
    api.get("queues")
    api.delete("users/collector")
    api.get("vhosts/trial/permissions")


def errors(client):
    api = Api(client)
    api.get("vhosts/airmail")
    api.get("users/stranger")
    api.get("queues/billing/receipts")
    api.get("queues/airmail")
    api.get("permissions/billing/scanner")
    api.delete("exchanges/billing/tips")
    api.delete("policies/billing/none")
    api.queue("airmail", "planes")
    api.queue("billing", "invoices", {"x-max-length": 1})
    api.exchange("billing", "charges", "fanout")
    api.exchange("billing", "tips", "roundabout")
    api.bind("billing", "charges", "receipts", "receipt")
    api.put("users/temp", password="dummy", password_hash="ZHVtbXk=", tags="management")
    api.allow("billing", "stranger")
    api.put("permissions/billing/router", read=".*")
    api.policy("billing", "odd", ".*", {"colour": "blue"})
    api.get("queues", page=9, page_size=5)
    api.get("queues/billing/invoices")
    api.get("users")


PROBES = {
    "reads": reads,
    "queries": queries,
    "crud": crud,
    "edit-seeded": edit_seeded,
    "relations": relations,
    "errors": errors,
}
