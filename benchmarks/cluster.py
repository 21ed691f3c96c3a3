"""The Dask example of docs/reference/performance.md, on a local cluster. It must write the log that one process writes.

pip install 'dask[distributed]'
python benchmarks/cluster.py
"""

import tempfile
from pathlib import Path

from distributed import Client

import truetwin

GITEA = Path(__file__).parent / "corpus" / "gitea"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        logs = Path(temporary, "cluster.jsonl"), Path(temporary, "alone.jsonl")
        with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
            executor = client.get_executor(pure=False)
            report = truetwin.compare(GITEA / "capture.har", GITEA / "probes", log=logs[0], executor=executor, jobs=2)
        assert report == truetwin.compare(GITEA / "capture.har", GITEA / "probes", log=logs[1])
        assert logs[0].read_bytes() == logs[1].read_bytes()
    print(f"The cluster gave the same log and report, of {report.summary.steps} steps.")
