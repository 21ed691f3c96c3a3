"""The library's tasks as an environment of OpenEnv.

uvicorn examples.openenv_server:app --port 8000
"""

from pathlib import Path

import truetwin
from truetwin.trainers.openenv import openenv_app

LIBRARY = Path(__file__).parent / "library"

twin = truetwin.learn(LIBRARY / "capture.har")
app = openenv_app(truetwin.load_tasks(twin, LIBRARY / "tasks.toml"), max_steps=20)
