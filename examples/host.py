"""A host that keeps two comparisons open at once, and watches their steps as they happen."""

import asyncio
from collections import Counter
from pathlib import Path

import truetwin

LIBRARY = Path(__file__).parent / "library"


def not_found(request: truetwin.Request) -> tuple[int, dict[str, str]]:
    """The simplest environment of one's own: a function from request to response."""
    return 404, {}


async def measure(name: str, environment: object) -> None:
    categories: Counter[str] = Counter()

    def watch(event: truetwin.Event) -> None:
        if isinstance(event, truetwin.StepCompared):
            categories.update(event.categories)

    async with truetwin.Comparison(LIBRARY / "capture.har", environment=environment, rules="extended") as comparison:
        comparison.subscribe(watch)
        for path in sorted((LIBRARY / "probes").iterdir()):
            probe = await asyncio.wrap_future(comparison.submit(path))
            print(f"{name}: {probe.label} agrees on {probe.equal} of {probe.steps} steps")
    print(f"{name}: agreement {comparison.report().summary.agreement}; most often {categories.most_common(1)[0][0]}")


async def main() -> None:
    await asyncio.gather(measure("learned", None), measure("not found", not_found))


if __name__ == "__main__":
    asyncio.run(main())
