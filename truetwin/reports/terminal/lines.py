"""Building terminal output from recorded text, which is never read as markup."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from truetwin.reports.words import printable


class Line(NamedTuple):
    parts: tuple[tuple[str, str], ...]
    """Each text with its style, as rich names one."""

    @property
    def plain(self) -> str:
        return "".join(text for text, _ in self.parts)


BLANK = Line(())


def line(*parts: str | tuple[str, str]) -> Line:
    """Plain parts, and (text, style) parts."""
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    return Line(tuple((printable(text), style) for text, style in styled))


def heading(text: str) -> list[Line]:
    return [BLANK, line((text, "bold"))]


def table(rows: Iterable[Sequence[str]], align: str, header: Sequence[str] = ()) -> list[Line]:
    """Indented columns. `align` has a `<` or a `>` for each."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows) if row]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        gap = " " * (width - cell_len(cell))
        return cell + gap if side == "<" else gap + cell

    texts = (("  " + "  ".join(map(padded, row, widths, align))).rstrip() for row in cells)
    return [Line(((text, "dim" if header and index == 0 else ""),)) for index, text in enumerate(texts)]
