"""Lines as a terminal shows them: in colour, and fitted to its width."""

from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.text import Text

from truetwin.reports.terminal.lines import Line

_NARROWEST_CUT = 80


def _fitted(line: Text, console: Console, whole: bool) -> Iterator[Text]:
    width = console.width
    if not console.is_terminal or line.cell_len <= width:
        yield line
    elif not whole and width >= _NARROWEST_CUT:
        line.truncate(width, overflow="ellipsis")
        yield line
    else:
        start = len(line.plain) - len(line.plain.lstrip())
        indent = min(start, width // 3)
        for index, part in enumerate(line[start:].wrap(console, max(width - indent - 2, 1), overflow="fold")):
            part.rstrip()
            part.pad_left(indent + 2 * (index > 0))
            yield part


def rendered(lines: Iterable[Line], whole: bool) -> str:
    console = Console(highlight=False, soft_wrap=True)
    with console.capture() as captured:
        for line in lines:
            for part in _fitted(Text.assemble(*line.parts), console, whole):
                console.print(part)
    return captured.get()
