"""`record` and `rerun` against an https origin that no public authority vouches for."""

import sys

import pytest

import truetwin
from tests.network.downloads import offering
from tests.recordings import call, write_har
from truetwin.api.recording import record_through_proxy

GET = "import os, urllib.request as it; it.urlopen(os.environ['TRUETWIN_URL'] + '/state').read()"


def record(url, folder):
    record_through_proxy(url, folder / "out.har", [sys.executable, "-c", GET])


def rerun(url, folder):
    truetwin.rerun(write_har(folder / "probe.har", [call("GET /state", [])]), url, folder / "out.har")


@pytest.mark.parametrize("run", [record, rerun])
def test_ssl_cert_file_names_the_authority(run, certificate, tmp_path, monkeypatch):
    with offering(b"[]", certificate) as (url, asked):
        monkeypatch.setenv("HTTPS_PROXY", url)
        for setting, words in (("", "certificate in SSL_CERT_FILE"), (tmp_path / "absent", "no readable file")):
            monkeypatch.setenv("SSL_CERT_FILE", str(setting))
            with pytest.raises(truetwin.InputError, match=words):
                run(url, tmp_path)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        run(url, tmp_path)
    assert asked == ["/state"]
