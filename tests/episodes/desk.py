"""The capture of a small help desk, with stamps, a slug, a UUID, a count and an answer that has no key."""

import uuid
from datetime import timedelta

import truetwin
from tests.recordings import START, call, write_har

TITLES = ["Printer jams", "Fan is loud", "Lamp flickers", "Chair squeaks"]


class Desk:
    def __init__(self):
        self.calls, self.tickets, self.notes = [], {}, {}
        for title in TITLES:
            self.new_ticket({"title": title}, "2025-12-01T08:00:00Z")
        for number, ticket in enumerate((1, 1, 3), 1):
            self.notes[number] = {"id": number, "ticket_id": ticket, "text": f"Remark {number}"}

    def now(self):
        return (START + timedelta(seconds=len(self.calls))).strftime("%Y-%m-%dT%H:%M:%SZ")

    def new_ticket(self, sent, now):
        number, slug = len(self.tickets) + 1, sent["title"].lower().replace(" ", "-")
        made = {"id": number, "slug": slug, "uuid": str(uuid.uuid5(uuid.NAMESPACE_URL, slug)), "status": "open"}
        self.tickets[number] = made | {"due_at": None, "closed_at": None, "updated_at": now} | sent
        return number

    def shown(self, number):
        return self.tickets[number] | {"notes": sum(note["ticket_id"] == number for note in self.notes.values())}

    def read(self):
        self.calls.append(call("GET /tickets", [self.shown(number) for number in self.tickets]))
        self.calls.append(call("GET /notes", list(self.notes.values())))

    def create(self, **sent):
        self.calls.append(call("POST /tickets", self.shown(self.new_ticket(sent, self.now())), status=201, sent=sent))

    def patch(self, number, **sent):
        closing = {"closed_at": self.now()} if sent.get("status") == "closed" else {}
        self.tickets[number] |= sent | closing | {"updated_at": self.now()}
        self.calls.append(call(f"PATCH /tickets/{number}", self.shown(number), sent=sent))

    def remark(self, number, **sent):
        self.notes[number] = {"id": number} | sent
        self.calls.append(call("POST /notes", self.notes[number], status=201, sent=sent))


def desk_twin(folder):
    desk = Desk()
    desk.read()
    desk.calls.append(call("GET /summary", {"product": "Desk Server", "oldest": TITLES[0], "open": 4}))
    desk.calls += [call(f"GET /tickets/{number}", desk.shown(number)) for number in (1, 2)]
    desk.calls += [call(f"GET /tickets/{number}", {"error": "not found"}, status=404) for number in (90, 91)]
    desk.create(title="Screen is dim")
    desk.create(title="Keys stick", due_at="2027-02-01T00:00:00Z")
    desk.create(title="Cable frays")
    desk.patch(5, title="Screen is dark")
    desk.patch(6, status="closed")
    desk.patch(3, due_at="2027-03-01T00:00:00Z")
    desk.patch(4, status="closed")
    desk.patch(7, title="Cable is cut")
    desk.remark(4, ticket_id=5, text="Ordered")
    desk.remark(5, ticket_id=2, text="Oiled")
    desk.remark(6, ticket_id=5, text="Came")
    for number in (2, 4):
        del desk.notes[number]
        desk.calls.append(call(f"DELETE /notes/{number}", status=204))
        desk.read()
    return truetwin.learn(write_har(folder / "desk.har", desk.calls))
