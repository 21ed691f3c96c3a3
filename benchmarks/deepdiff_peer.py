"""What people write today: DeepDiff over two folders of HAR files, with ids and clocks blanked.

    python benchmarks/deepdiff_peer.py LIVE OTHER [--floor]

`--floor` only parses the files and their bodies with msgspec, which no comparison can beat.
"""

import json
import re
import sys
from pathlib import Path

ID = re.compile(r"^(id|ID|uuid|guid)$|(_id|Id|ID)$")
CLOCK = re.compile(r"^\d{4}-\d\d-\d\dT")


def blanked(value, name=""):
    if isinstance(value, dict):
        return {key: blanked(member, key) for key, member in value.items()}
    if isinstance(value, list):
        return [blanked(item, name) for item in value]
    return "" if ID.search(name) or (isinstance(value, str) and CLOCK.match(value)) else value


def answers(path, loads):
    for entry in loads(path.read_bytes())["log"]["entries"]:
        text = entry["response"]["content"].get("text", "")
        try:
            yield entry["response"]["status"], loads(text)
        except ValueError:
            yield entry["response"]["status"], text


def main(live, other, floor):
    if floor:
        from msgspec.json import decode as loads
    else:
        from deepdiff import DeepDiff

        loads = json.loads
    steps = equal = 0
    for path in sorted(live.iterdir()):
        for ours, theirs in zip(answers(path, loads), answers(other / path.name, loads), strict=True):
            steps += 1
            equal += floor or (
                ours[0] == theirs[0] and not DeepDiff(blanked(ours[1]), blanked(theirs[1]), ignore_order=True)
            )
    print(equal, "of", steps)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), "--floor" in sys.argv)
