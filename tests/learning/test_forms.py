import base64
from urllib.parse import urlencode

import httpx
import pytest

import truetwin
from tests.learning.twin import rows
from tests.recordings import ORIGIN, Text, call, write_har

PICTURE = b"\x89PNG\r\n\x1a\n\x00\xff\xfe"


def posted(line, answer, request):
    entry, content = call(line, answer, status=201), request.read()
    try:
        sent = {"text": content.decode()}
    except UnicodeDecodeError:
        sent = {"text": base64.b64encode(content).decode(), "encoding": "base64"}
    entry["request"]["postData"] = {"mimeType": request.headers["content-type"]} | sent
    return entry


def client_of(folder, calls):
    episode = truetwin.learn(write_har(folder / "capture.har", calls)).episode()
    return httpx.Client(transport=episode.transport(), base_url=ORIGIN)


@rows(
    ("fields", "shown"),
    nested=(lambda a, b: [("extra[size][x]", a), ("extra[y]", b)], lambda a, b: {"size": {"x": a}, "y": b}),
    numbered=(lambda a, b: [("extra[1]", b), ("extra[0]", a)], lambda a, b: [a, b]),
    numbers_that_are_names=(lambda a, b: [("extra[7]", a), ("extra[9]", b)], lambda a, b: {"7": a, "9": b}),
    numbered_objects=(lambda a, b: [("extra[0][k]", a), ("extra[1][k]", b)], lambda a, b: [{"k": a}, {"k": b}]),
    brackets=(lambda a, b: [("extra[]", a), ("extra[]", b)], lambda a, b: [a, b]),
    objects_in_brackets=(lambda a, b: [("extra[][k]", a), ("extra[][k]", b)], lambda a, b: [{"k": a}, {"k": b}]),
    repeated=(lambda a, b: [("extra", a), ("extra", b)], lambda a, b: [a, b]),
)
def test_a_form_s_members_come_back_typed(fields, shown, tmp_path):
    def form(seats, is_open, *words):
        pairs = [("seats", seats), ("open", str(is_open).lower()), *fields(*words)]
        return {"content": urlencode(pairs), "headers": {"content-type": "application/x-www-form-urlencoded"}}

    def hall(key, seats, is_open, *words):
        return {"id": key, "seats": seats, "open": is_open, "extra": shown(*words)}

    made = [(40, True, "oak", "elm"), (75, False, "ash", "fir"), (12, True, "yew", "bay")]
    calls = [call("GET /halls", [])]
    for key, values in enumerate(made, 1):
        calls.append(posted("POST /halls", hall(key, *values), httpx.Request("POST", ORIGIN, **form(*values))))
        calls.append(call(f"GET /halls/{key}", hall(key, *values)))
    client = client_of(tmp_path, calls)
    client.post("/halls", **form(9, False, "fig", "box"))
    assert client.get("/halls/1").json() == hall(1, 9, False, "fig", "box")


@pytest.mark.parametrize(
    "upload", [("new.txt", "grüße\r\n--\n".encode(), "text/plain"), ("nü.gif", b"GIF\xff\r\n", "image/gif")]
)
def test_an_uploaded_file_is_read_back(upload, tmp_path):
    def shown(key, name, content, media_type):
        return {"id": key, "name": name, "size": len(content), "type": media_type}

    calls = [call("GET /files", [])]
    for key, file in enumerate([("a.png", PICTURE, "image/png"), ("b.csv", b"one,two,3", "text/csv")], 1):
        content = file[1] if file[1] is PICTURE else Text(file[1].decode())
        calls.append(posted("POST /files", shown(key, *file), httpx.Request("POST", ORIGIN, files={"file": file})))
        calls += [
            call(f"GET /files/{key}", shown(key, *file)),
            call(f"GET /files/{key}/content", content, type=file[2]),
        ]
    client = client_of(tmp_path, calls)
    assert client.post("/files", files={"file": upload}).json() == shown(1, *upload)
    download = client.get("/files/1/content")
    assert (download.content, download.headers["content-type"].partition(";")[0]) == upload[1:]
