import ast
import re

import pytest

import truetwin
from tests.overrides.conftest import PROBE, post
from tests.recordings import Text, call, write_har

HOSTILE = "\"\"\"'''\nraise SystemExit\r1/0\x00\x0c\u2028\u202e\ud800\x1b[2J \\"


def test_it_shows_examples_changes_nothing_and_mends_once_filled_in(blog, probe, tmp_path):
    path = tmp_path / "start.py"
    before = truetwin.compare(blog, probe, scaffold=path)
    text = path.read_text()
    assert "'text': 'p q r s t u v'" in text and "wanted = 7" in text and "From the capture" in text
    assert truetwin.compare(blog, probe, overrides=path).probes == before.probes
    path.write_text(text.replace("    ...\n", "    return len(entity['text'].split())\n"))
    assert truetwin.compare(blog, probe, overrides=path).summary.agreement == 1


def test_recorded_text_stays_text_and_secrets_stay_out(blog, tmp_path):
    steps = [
        call("POST /posts", post(4, HOSTILE), sent={"text": HOSTILE, "password": "pw-7731-open-sesame"}, status=201),
        call("GET /posts/2", {HOSTILE: "card-4111"}, status=403),
        call("GET /posts/3", post(3, "five six") | {HOSTILE: 1}),
        call("GET /new/%0A'%22)%0Aimport/x/7?access_token=tok-83hd-92kd-11", {"a": HOSTILE}),
        call("GET /class", {}),
    ]
    probe, path = write_har(tmp_path / "probe.har", steps), tmp_path / "start.py"
    before = truetwin.compare(blog, probe, scaffold=path, sensitive_values=["card-4111"])
    text = path.read_text()
    statements = ast.parse(text).body[3:]
    assert len(statements) >= 3 and {ast.unparse(function.body) for function in statements} == {"..."}
    assert text.replace("\n", "").isprintable()
    assert not any(secret in text for secret in ("open-sesame", "tok-83hd", "card-4111"))
    assert truetwin.compare(blog, probe, overrides=path, sensitive_values=["card-4111"]).probes == before.probes


def test_it_never_replaces_a_file(blog, tmp_path):
    path = tmp_path / "start.py"
    path.write_text("mine")
    with pytest.raises(truetwin.InputError, match="never replaces"):
        truetwin.compare(blog, write_har(tmp_path / "probe.har", PROBE), scaffold=path)
    assert path.read_text() == "mine"


def test_an_operation_of_graphql_is_shown_as_its_function_gets_and_answers_it(tmp_path):
    def asked(number, name):
        sent = {"query": "query($n: Int!) { user(id: $n) { id name } }", "variables": {"n": number}}
        return call("POST /graphql", {"data": {"user": {"id": number, "name": name}}}, sent=sent)

    capture = write_har(tmp_path / "capture.har", [asked(1, "Ann"), asked(2, "Bo"), asked(3, "Cy")])
    probe, path = write_har(tmp_path / "probe.har", [asked(1, "Ann"), asked(7, "Di")]), tmp_path / "start.py"
    assert truetwin.compare(capture, probe, scaffold=path).summary.agreement < 1
    text = path.read_text()
    body, wanted = (re.search(f"#   {label} = (.*)", text)[1] for label in ("call.body", "wanted"))
    path.write_text(text.replace("    ...\n", f"    return {wanted} if call.body == {body} else call.learned()\n"))
    assert truetwin.compare(capture, probe, overrides=path).summary.agreement == 1


@pytest.mark.parametrize(("answer", "media_type"), [(Text("no"), "text/plain"), ("no", "application/json")])
def test_the_wanted_answer_can_be_returned_as_it_is_shown(blog, probe, tmp_path, answer, media_type):
    write_har(probe, [call("GET /authors", answer, status=403, type=media_type)])
    path = tmp_path / "start.py"
    truetwin.compare(blog, probe, scaffold=path)
    text = path.read_text()
    wanted = re.search("#   wanted = (.*)", text)[1]
    path.write_text(text.replace("    ...\n", f"    return {wanted}\n"))
    assert truetwin.compare(blog, probe, overrides=path).summary.agreement == 1


def test_what_follows_from_a_call_without_its_body_gets_no_function(blog, probe, tmp_path):
    unrecorded = call("DELETE /posts", {})
    unrecorded["request"]["bodySize"] = 12
    truetwin.compare(blog, write_har(probe, [unrecorded, call("GET /posts", [])]), scaffold=tmp_path / "start.py")
    text = (tmp_path / "start.py").read_text()
    assert "Record the probe again" in text and "def " not in text


def test_a_long_answer_of_the_twin_is_left_out(tmp_path, probe):
    capture = write_har(tmp_path / "long.har", [call("GET /about", {"text": "word " * 100})])
    truetwin.compare(capture, write_har(probe, [call("GET /about", {}, status=403)]), scaffold=tmp_path / "start.py")
    assert "twin = (200, ...)" in (tmp_path / "start.py").read_text()
