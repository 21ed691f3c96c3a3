from itertools import count
from urllib.parse import urlencode

import pytest

import truetwin
from tests.learning.twin import rows
from tests.recordings import Text, call, write_har

FORM = "application/x-www-form-urlencoded"


class Garage:
    """An application of cars, whose methods each give a result or raise."""

    def __init__(self):
        self._numbers, self._cars = count(31), {}
        for name, seats in ("Beetle", 4), ("Camper", 7), ("Roadster", 2):
            self.create(name, seats)

    def list(self):
        return [dict(car) for car in self._cars.values()]

    def get(self, id):
        if int(id) not in self._cars:
            raise LookupError(f"Car {id} not found")
        return dict(self._cars[int(id)])

    def create(self, name, seats):
        key = next(self._numbers)
        self._cars[key] = {"id": key, "name": name, "seats": int(seats)}
        return self.get(key)

    def update(self, id, name):
        self._cars[self.get(id)["id"]]["name"] = name
        return self.get(id)

    def delete(self, id):
        return bool(self._cars.pop(self.get(id)["id"]))


def named(number, verb, arguments, result, error):
    sent = {"jsonrpc": "2.0", "id": number, "method": f"car.{verb}", "params": arguments}
    outcome = {"error": {"code": -32004, "message": error}} if error else {"result": result}
    return "/rpc", {}, sent, 200, {"jsonrpc": "2.0", "id": number} | outcome


def positional(number, verb, arguments, result, error):
    sent = {"id": number, "method": f"{verb}Car", "params": list(arguments.values())}
    return "/rpc", {}, sent, 200, {"id": number, "result": result, "error": error}


def by_header(_number, verb, arguments, result, error):
    answer = {"message": error} if error else {"cars": result} if verb == "list" else {"car": result}
    return "/", {"X-Amz-Target": f"Garage.{verb.title()}Car"}, arguments, 400 if error else 200, answer


def by_parameter(_number, verb, arguments, result, error):
    answer = {"ok": False, "error": error} if error else {"ok": True, "cars" if verb == "list" else "car": result}
    return "/api", {"Content-Type": FORM}, Text(urlencode({"Action": f"{verb.title()}Car"} | arguments)), 200, answer


def dialogue(style, steps, start=1):
    garage = Garage()
    for number, (verb, arguments) in enumerate(steps, start):
        try:
            yield style(number, verb, arguments, getattr(garage, verb)(**arguments), None)
        except LookupError as error:
            yield style(number, verb, arguments, None, error.args[0])


def entries(style, steps):
    for path, headers, sent, status, answer in dialogue(style, steps):
        entry = call(f"POST {path}", answer, sent=sent, status=status, sent_headers=headers)
        entry["request"]["postData"]["mimeType"] = headers.get("Content-Type", "application/json")
        yield entry


CAPTURE = [
    ("list", {}),
    *(("get", {"id": key}) for key in (31, 32, 33, 77)),
    ("create", {"name": "Hearse", "seats": 3}),
    ("create", {"name": "Wagon", "seats": 9}),
    ("update", {"id": 34, "name": "Limousine"}),
    ("update", {"id": 35, "name": "Estate"}),
    ("get", {"id": 34}),
    ("list", {}),
    ("delete", {"id": 35}),
    ("delete", {"id": 78}),
    ("get", {"id": 35}),
    ("list", {}),
]
PROBE = [
    ("create", {"name": "Pickup", "seats": 5}),
    ("update", {"id": 32, "name": "Minibus"}),
    ("delete", {"id": 31}),
    ("get", {"id": 31}),
    ("get", {"id": 34}),
    ("list", {}),
]


def twin_of(style, folder):
    return truetwin.learn(write_har(folder / "capture.har", entries(style, CAPTURE)))


@pytest.fixture(scope="module")
def twin(tmp_path_factory):
    return twin_of(named, tmp_path_factory.mktemp("garage"))


@pytest.mark.parametrize("style", [named, positional, by_header, by_parameter])
def test_procedures_share_one_state(style, tmp_path):
    episode = twin_of(style, tmp_path).episode()
    for path, headers, sent, status, answer in dialogue(style, PROBE, start=900):
        result = episode.request("POST", path, sent.encode() if isinstance(sent, Text) else sent, headers=headers)
        assert (result.status, result.body) == (status, answer)
    assert len(episode.changes().created) == 1


@rows(
    ("style", "tool", "arguments"),
    named=(named, "car_update", {"id": 33, "name": "Coupe"}),
    positional=(positional, "update_car", {"arg1": 33, "arg2": "Coupe"}),
    by_header=(by_header, "garage_update_car", {"id": 33, "name": "Coupe"}),
    by_parameter=(by_parameter, "update_car", {"id": 33, "name": "Coupe"}),
)
def test_each_procedure_is_a_tool(style, tool, arguments, tmp_path):
    episode = twin_of(style, tmp_path).episode()
    episode.call(tool, {"body": arguments})
    assert [car["name"] for car in episode.state["car"]] == ["Beetle", "Camper", "Coupe"]


def test_a_batch_answers_each_call_but_a_notification(twin):
    batch = [
        {"jsonrpc": "2.0", "method": "car.update", "params": {"id": 31, "name": "Bug"}},
        {"jsonrpc": "2.0", "id": "a", "method": "car.get", "params": {"id": 31}},
    ]
    answer = twin.episode().request("POST", "/rpc", batch).body
    assert answer == [{"jsonrpc": "2.0", "id": "a", "result": {"id": 31, "name": "Bug", "seats": 4}}]


def test_a_batch_with_an_unknown_procedure_changes_nothing(twin):
    episode = twin.episode()
    batch = [
        {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"id": 31}} for method in ("car.delete", "car.wash")
    ]
    assert episode.request("POST", "/rpc", batch).refusal
    assert not episode.changes()


def test_a_payment_s_method_names_no_procedure(tmp_path):
    payments = [{"method": method, "amount": amount} for amount, method in enumerate(["card", "cash", "card"], 5)]
    calls = [call("POST /payments", sent | {"id": key}, sent=sent) for key, sent in enumerate(payments, 1)]
    assert [tool.name for tool in truetwin.learn(write_har(tmp_path / "capture.har", calls)).tools] == ["post_payments"]
