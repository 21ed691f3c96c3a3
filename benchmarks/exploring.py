"""Explore live applications, and score each capture on probes that exploring never sees.

    python benchmarks/exploring.py APP ... [--schema FILE] [--no-recording] [--max-calls N] [--seed N] [--keep FOLDER]

An APP has a module in recording/, whose docstring says how to install it, and an everyday recording in corpus/.
"""

import argparse
import importlib
import json
import re
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx

import truetwin
from truetwin.api.learning import Capture

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE / "recording"))
AWS_SERVICES = {"AmazonSSM": "ssm", "AmazonSQS": "sqs", "secretsmanager": "secretsmanager"}


@contextmanager
def signing_proxy(url):
    """AWS takes a credential that names each call's service, which no fixed header can give."""

    class Signer(BaseHTTPRequestHandler):
        def do_POST(self):
            service = AWS_SERVICES[self.headers["x-amz-target"].partition(".")[0]]
            scope = f"testing/20260101/eu-west-1/{service}/aws4_request"
            sent = {name: value for name, value in self.headers.items() if name.lower() != "host"}
            headers = {**sent, "authorization": f"AWS4-HMAC-SHA256 Credential={scope}, Signature=dummy"}
            answer = client.post(
                self.path, headers=headers, content=self.rfile.read(int(self.headers["content-length"]))
            )
            self.send_response(answer.status_code)
            self.send_header("content-type", answer.headers["content-type"])
            self.end_headers()
            self.wfile.write(answer.content)

        def log_message(self, *_):
            pass

    with httpx.Client(base_url=url, trust_env=False) as client, HTTPServer(("127.0.0.1", 0), Signer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def seeded(name):
    """The URL of a fresh instance, and the headers that it wants."""
    app = importlib.import_module(f"app_{name}")
    url = f"http://127.0.0.1:{app.PORT}"
    with tempfile.TemporaryDirectory() as data, app.running(Path(data)):
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            headers = app.seed(client, 0) or {}
        if name == "moto":
            with signing_proxy(url) as signed:
                yield signed, headers
        else:
            yield url, headers


def lost(before, after, name=""):
    """The names of the values that are no longer there. A list may have gained items."""
    if isinstance(before, dict) and isinstance(after, dict):
        return [found for key, value in before.items() for found in lost(value, after.get(key), key)]
    if isinstance(before, list) and isinstance(after, list):
        nearest = (min((lost(item, other, name) for other in after), key=len, default=[name]) for item in before)
        return [found for names in nearest for found in names]
    return [] if before == after else [name]


def changed_fields(path, url, headers):
    """Each read of the capture before its first write is made again, unless it asks for an order or a part."""
    capture, changed = Capture(path), set()
    writes = (operation for operation in capture.model.operations.values() if operation.is_write and operation.cases)
    first_write = min((at for operation in writes for at in operation.tool.record_ordinals), default=sys.maxsize)
    with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
        for call in capture.recording.exchanges:
            request = call.request
            is_part = any(
                word in (request.target + request.body.text).lower() for word in ("limit", "first", "order", "max")
            )
            if call.ordinal < first_write and call.response.ok and call.response.body.kind == "json" and not is_part:
                own = {name: value for name, value in request.headers if name != "content-length"}
                answer = client.request(request.method, request.target, headers=own, content=request.body.data)
                before = json.loads(call.response.body.text)
                changed.update(lost(before, answer.json()) if answer.is_success else [f"all of {request.target}"])
    return sorted(changed)


def measure(name, folder, arguments):
    corpus, output = HERE / "corpus" / name, folder / f"{name}.har"
    with seeded(name) as (url, headers):
        started = time.process_time()
        result = truetwin.explore(
            url,
            output,
            recording=None if arguments.no_recording else corpus / "everyday.har.gz",
            schema=arguments.schema,
            allow_writes=True,
            headers=[f"{header}: {value}" for header, value in headers.items()],
            max_calls=arguments.max_calls,
            seed=arguments.seed,
            overwrite=True,
        )
        seconds = time.process_time() - started
        changed = changed_fields(output, url, headers)
    if name == "airflow":  # Its answers name the temporary folder, which the corpus has under a fixed name.
        home = re.escape(tempfile.gettempdir()) + r"/tmp\w{8}"
        output.write_text(re.sub(home, sys.modules["app_airflow"].SHOWN_HOME, output.read_text()))
    captures = {"explored": output, "scripted": corpus / "capture.har.gz", "everyday": corpus / "everyday.har.gz"}
    scores = (
        f"{label} {truetwin.compare(path, corpus / 'probes', schema=arguments.schema).summary.agreement:.0%}"
        for label, path in list(captures.items())[: 1 if arguments.alone else None]
    )
    progress = result.progress
    print(
        f"{name}: {', '.join(scores)}, estimate {result.estimate or 0:.0%}; {progress.calls} calls ({result.ending}), "
        f"{progress.tools_covered}/{progress.tools} tools, {seconds:.0f} s of CPU; {len(result.leftovers)} left over; "
        f"changed in the first reads: {', '.join(changed) or 'nothing'}",
        flush=True,
    )
    left = Counter(f"{leftover.kind}: {leftover.reason}" for leftover in result.leftovers)
    for line in (*(f"{count} of {what}" for what, count in left.items()), *result.warnings):
        print(f"  {line}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("apps", nargs="+")
    parser.add_argument("--schema", type=Path)
    parser.add_argument("--no-recording", action="store_true")
    parser.add_argument("--max-calls", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--alone", action="store_true", help="Do not score the other captures.")
    parser.add_argument("--keep", type=Path, help="A folder for the captures.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.apps:
            measure(name, arguments.keep or Path(folder), arguments)


if __name__ == "__main__":
    main()
