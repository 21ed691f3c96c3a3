import pytest

import truetwin
from tests.recordings import call, write_har
from truetwin.api.building import build
from truetwin.api.sources.capture import Capture

PETS = [call(f"GET /pets/{number}", {"id": number}) for number in (1, 2)]
BEACONS = [call("POST https://metrics.test:8443/collect", {"ok": 1}, sent={"n": number}) for number in range(9)]


def test_a_warning_names_the_origin_that_was_taken(compare):
    report = compare(PETS + BEACONS, PETS)
    assert report.summary.equal == 2
    [warning] = report.environment.warnings
    assert warning.startswith("http://shop.test is taken for the application, and not https://metrics.test:8443")


def test_a_host_of_assets_is_no_rival(compare):
    assert (
        compare([*PETS, call("GET https://cdn.test/a.png", b"\xff", type="image/png")], PETS).environment.warnings == ()
    )


@pytest.mark.parametrize("origin", ["metrics.test", "Metrics.test:8443", "https://metrics.test:8443/collect"])
def test_an_option_chooses_another(compare, origin):
    [probe] = compare(PETS + BEACONS, PETS + BEACONS[:1], origin=origin, replay_only=True).probes
    assert [(step.path, step.equal) for step in probe.results] == [("/collect", True)]
    assert [record.reason for record in probe.unobserved] == ["other-origin"] * 2


def test_a_probe_is_read_on_its_captures_origin(compare):
    settings = [call(f"GET https://metrics.test/{name}", {name: 1}) for name in "ab"]
    assert compare(PETS, PETS[:1] + settings).summary.equal == 1


def test_an_origin_that_the_capture_lacks_is_refused(compare):
    with pytest.raises(truetwin.InputError, match=r"capture\.har: has no call to 'shop\.tets'.*http://shop\.test"):
        compare(PETS, PETS, origin="shop.tets")


def test_a_bundle_serves_the_chosen_origin(tmp_path):
    capture = write_har(tmp_path / "a.har", PETS + BEACONS)
    build(capture, tmp_path / "bundle", name="a", origin="metrics.test", replay_only=True)
    assert Capture(tmp_path / "bundle/envs/a/capture.har").manifest.origin == "https://metrics.test:8443"
