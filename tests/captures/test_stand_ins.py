"""Stand-ins and redactions spoil neither learning nor comparing."""

import json

import pytest

import truetwin
from tests.recordings import call, differences, write_har
from truetwin import Body, Response
from truetwin.api.building import build


def session(token, password="open-sesame-1"):
    return [
        call("POST /api/login", {"token": token}, sent={"user": "ada", "password": password}),
        call(f"GET /api/me?access_token={token}", {"user": "ada", "link": f"/out?access_token={token}"}),
    ]


WRONG = call("POST /api/login", {"error": "no"}, sent={"user": "ada", "password": "guess-1"}, status=401)


def test_the_wrong_and_the_right_password_stay_apart(compare):
    report = compare([WRONG, *session("t0ken-one")], [*session("t0ken-two"), WRONG], replay_only=True)
    assert differences(report) == [[], [], []]


def test_an_environment_gets_real_values_and_the_log_does_not(compare, tmp_path, monkeypatch):
    def application(request):
        token = "fresh-t0ken-9"
        if request.path == "/api/login" and request.body.value["password"] == "from-variable":
            return Response(200, "application/json", Body.of_json({"token": token}))
        if request.query == f"access_token={token}":
            return Response(200, "application/json", Body.of_json({"user": "ada", "link": f"/out?{request.query}"}))
        return Response(401)

    monkeypatch.setenv("TRUETWIN_SECRET_PASSWORD_1", "from-variable")
    report = compare(session("t0ken-one"), session("t0ken-two"), environment=application, log=tmp_path / "log")
    assert differences(report) == [[], []]
    assert [text for text in ("t0ken", "from-variable", "sesame") if text in (tmp_path / "log").read_text()] == []


EARLIER = call("GET http://other.test/a", {"token": "shifts-1", "password": "shifts-2", "otp": 999999})


def issued(*tokens, sent=None):
    calls = [call("GET /api/key", {"token": token, "link": f"/a?k={token}&page=2", "otp": 123456}) for token in tokens]
    return calls + ([call(f"GET /api/invites/{sent}", {sent: 1})] if sent else [])


@pytest.mark.parametrize("rules", ["standard", "extended"])
@pytest.mark.parametrize(
    ("live", "other", "equal"),
    [
        pytest.param(issued("t0ken-a", "t0ken-a"), issued("t0ken-x", "t0ken-x"), [True, True], id="recurs in both"),
        pytest.param(issued("t0ken-a", "t0ken-b"), issued("t0ken-x", "t0ken-y"), [True, True], id="renewed in both"),
        pytest.param(issued("t0ken-a", "t0ken-a"), issued("t0ken-x", "t0ken-y"), [True, False], id="not kept"),
        pytest.param(issued("t0ken-a", "t0ken-b"), issued("t0ken-x", "t0ken-x"), [True, False], id="not renewed"),
        *(
            pytest.param(issued("t0ken-a", "t0ken-b", sent="t0ken-b"), issued("t0ken-x", "t0ken-y", sent=sent), [True, True, equal], id=name)
            for name, sent, equal in [("sent back", "t0ken-y", True), ("another sent back", "t0ken-x", False)]
        ),
        *(
            pytest.param([call("GET /a", {"token": "t0ken-a"})], [call("GET /a", {"token": other})], [False], id=repr(other))
            for other in (None, "", "***", 5, {})
        ),
        pytest.param([call("GET /a", "/a?jwt=x&page=2")], [call("GET /a", "/a?jwt=y&page=3")], [False], id="the rest"),
    ],
)  # fmt: skip
def test_numbers_are_not_compared_but_recurrences_are(diff, rules, live, other, equal):
    padding = [call("GET /api/a", {})] * 2
    report = diff([*live, *padding], [EARLIER, *other, *padding], rules=rules)
    assert [step.equal for step in report.probes[0].results] == [*equal, True, True]


def test_stand_ins_count_as_uncompared(diff):
    assert diff(issued("t0ken-a"), issued("t0ken-a")).summary.accepted == {"redacted": 3}


def test_clients_may_choose_other_passwords(diff):
    def signups(*passwords):
        return [call("POST /api/users", {"ok": True}, sent={"password": password}) for password in passwords]

    assert diff(signups("one", "one"), signups("two", "three")).summary.agreement == 1


def test_the_sides_of_a_diff_share_credentials(diff, tmp_path):
    echo = call("GET /api/a", {"note": "t0ken-one"})
    knowing = call("GET /api/a", {"note": "t0ken-one"}, sent_headers={"Authorization": "Bearer t0ken-one"})
    assert diff([echo], [knowing], log=tmp_path / "log").summary.agreement == 1
    assert "t0ken" not in (tmp_path / "log").read_text()


def test_a_probe_loses_the_captures_credentials(compare, tmp_path):
    compare(session("t0ken-one"), [call("GET /api/me", {"note": "t0ken-one"})], log=tmp_path / "log")
    assert "t0ken" not in (tmp_path / "log").read_text()


def test_captures_that_number_apart_can_be_joined(tmp_path):
    hooks = call("GET /api/hooks", [{"id": 1, "secret": "seeded-1"}])
    other = call("GET /api/settings", {"secret": "seeded-2"})
    first, second = write_har(tmp_path / "a.har", [hooks, other]), write_har(tmp_path / "b.har", [other, hooks])
    assert truetwin.compare(first, first, also=second).summary.equal == 2


def accounts(iban):
    return [call("GET /api/account", {"iban": iban, "nested": json.dumps({"iban": iban[:4]}), "name": "Ada"})]


def test_a_redacted_bundle_scores_as_its_source_without_the_flags(tmp_path):
    capture, probe = (write_har(tmp_path / f"{iban}.har", accounts(iban + "1234")) for iban in ("DE89", "NO93"))
    source = truetwin.compare(capture, probe, redact=["/**/iban"])
    build(capture, tmp_path / "out", name="bank", redact=["/**/iban"])
    bundled = truetwin.compare(tmp_path / "out/envs/bank/capture.har", probe, log=tmp_path / "log")
    assert (bundled.summary, bundled.environment.warnings) == (source.summary, ())
    assert source.summary.equal == 1
    assert "NO931234" not in (tmp_path / "log").read_text()


def test_a_bundle_without_a_sensitive_value_scores_as_its_source(tmp_path):
    def marks_everything(request):
        return Response(200, "application/json", Body.of_json(dict.fromkeys(("mail", "name"), "[REDACTED:declared]")))

    capture = write_har(tmp_path / "a.har", [call("GET /api/me", {"mail": "ada@shop.test", "name": "Ada"})])
    source = truetwin.compare(capture, capture, sensitive_values=["ada@shop.test"])
    build(capture, tmp_path / "out", name="shop", sensitive_values=["ada@shop.test"])
    bundled = tmp_path / "out/envs/shop/capture.har"
    assert (truetwin.compare(bundled, capture).summary, source.summary.equal) == (source.summary, 1)
    assert differences(truetwin.compare(bundled, capture, environment=marks_everything)) == [[("value", "/name")]]


@pytest.mark.parametrize(("path", "warned"), [("/ibna", True), ("/iban", False), ("/nested/iban", False)])
def test_a_path_is_warned_of_only_if_it_matches_in_no_recording(compare, diff, tmp_path, path, warned):
    holder, other = accounts("DE891234"), [call("GET /api/account", {})]
    reports = compare(other, other, holder, redact=[path]), diff(holder, holder, redact=[path])
    for report in reports:
        assert [path in warning for warning in report.environment.warnings] == [True] * warned
        assert not any(probe.warnings for probe in report.probes)
    assert bool(build(tmp_path / "live.har", tmp_path / "out", redact=[path]).warnings) == warned


def test_scrub_writes_a_folder_that_compares_as_its_source(cli, tmp_path):
    write_har(tmp_path / "in/a.har", [call("GET /api/note", {"note": "t0ken-one", "email": "ada@shop.test"})])
    write_har(tmp_path / "in/b.har", session("t0ken-one"))
    done = cli("scrub", "in", "-o", "out", "--redact", "/email", "--redact", "/emial")
    assert "Stand-ins: 1 password, 1 token" in done.stdout
    assert ("--redact /emial matches nothing" in done.stdout, "/email" in done.stdout) == (True, False)
    written = "".join(file.read_text() for file in (tmp_path / "out").iterdir())
    assert [text for text in ("t0ken", "sesame", "ada@") if text in written] == []
    assert truetwin.diff(tmp_path / "in/b.har", tmp_path / "out/b.har").summary.agreement == 1


def test_scrub_replaces_no_input(cli, tmp_path):
    before = write_har(tmp_path / "a.har", session("t0ken-one")).read_text()
    assert cli("scrub", "a.har", "-o", "a.har", "--force").returncode == 2
    assert (tmp_path / "a.har").read_text() == before
