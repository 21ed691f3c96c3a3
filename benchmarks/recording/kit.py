"""Record a real application: one capture, then each probe twice, each on a fresh instance.

An application is a module with PORT, running(data_dir), seed(client, seeding), capture(client),
PROBES and, optionally, everyday(client). Traffic goes through mitmdump, so the HAR files come from a real producer.

    python kit.py APP OUT_DIR [SEQUENCE ...]
"""

import contextlib
import importlib
import json
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

JWT = re.compile(r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}")


def wait_for(port, seconds=180):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.1)
    raise TimeoutError(f"nothing listens on {port}")


@contextlib.contextmanager
def process(command, port, **options):
    """Run a server on a loopback port for the length of the block."""
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    try:
        wait_for(port)
        yield child
    finally:
        child.send_signal(signal.SIGTERM)
        try:
            child.wait(30)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


def record(app, sequence, seeding, target):
    """Start and seed a fresh instance, then write the calls of `sequence` to `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    proxy_port = app.PORT + 1
    with tempfile.TemporaryDirectory() as data, app.running(Path(data)):
        with httpx.Client(base_url=f"http://127.0.0.1:{app.PORT}", timeout=60, trust_env=False) as direct:
            headers = app.seed(direct, seeding) or {}
        proxy = [
            Path(sys.executable).with_name("mitmdump"),
            "-q",
            "--mode",
            f"reverse:http://127.0.0.1:{app.PORT}@127.0.0.1:{proxy_port}",
            "--set",
            f"confdir={data}/mitm",
            "--set",
            f"hardump={target}",
        ]
        with (
            process(proxy, proxy_port),
            httpx.Client(
                base_url=f"http://127.0.0.1:{proxy_port}", headers=headers, timeout=60, trust_env=False
            ) as client,
        ):
            sequence(client)
    har = json.loads(JWT.sub("test-token", target.read_text()))
    target.write_text(json.dumps(har, separators=(",", ":")) + "\n")
    print(target.parent.name, target.name, len(har["log"]["entries"]), "calls")


def record_all(app, out, only, capture=None, rewritten=None):
    """`only` names the recordings that are wanted, if not all. `rewritten` is given the text of each."""
    out = Path(out).resolve()
    jobs = [(capture or app.capture, 0, out / "capture.har")]
    if hasattr(app, "everyday"):
        jobs.append((app.everyday, 0, out / "everyday.har"))
    for probe, sequence in app.PROBES.items():
        jobs += [(sequence, 1, out / "probes" / f"{probe}.har"), (sequence, 2, out / "twins" / f"{probe}.har")]
    for sequence, seeding, target in jobs:
        if not only or target.stem in only:
            record(app, sequence, seeding, target)
            if rewritten:
                target.write_text(rewritten(target.read_text()))


def main(name, out, *only):
    record_all(importlib.import_module(name), out, only)


if __name__ == "__main__":
    main(*sys.argv[1:])
