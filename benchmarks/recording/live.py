"""Run a command against a fresh, seeded instance of an application, then stop the instance.

    python live.py APP COMMAND [ARGUMENT ...]

The command gets APP_URL, and APP_HEADERS: a JSON object of the headers that authenticate a call.
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx


def main(name, *command):
    app = importlib.import_module(name)
    url = f"http://127.0.0.1:{app.PORT}"
    with tempfile.TemporaryDirectory() as data, app.running(Path(data)):
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            headers = app.seed(client, 0) or {}
        return subprocess.run(
            command, env={**os.environ, "APP_URL": url, "APP_HEADERS": json.dumps(headers)}, check=False
        ).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
