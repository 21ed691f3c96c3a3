"""The library's tasks as an evaluation of Inspect.

inspect eval examples/inspect_eval.py --model PROVIDER/MODEL
"""

from pathlib import Path

from inspect_ai import Task, task

import truetwin
from truetwin.trainers.inspect import inspect_task

LIBRARY = Path(__file__).parent / "library"


@task
def library() -> Task:
    twin = truetwin.learn(LIBRARY / "capture.har")
    return inspect_task(truetwin.load_tasks(twin, LIBRARY / "tasks.toml"), message_limit=30)
