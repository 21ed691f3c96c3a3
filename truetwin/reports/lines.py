"""Building terminal output from recorded text, which is never read as markup."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.text import Text

from truetwin.reports.words import printable

BLANK = Text()


def line(*parts: str | tuple[str, str]) -> Text:
    """Plain parts, and (text, style) parts."""
    return Text.assemble(
        *(printable(part) if isinstance(part, str) else (printable(part[0]), part[1]) for part in parts)
    )


def heading(text: str) -> list[Text]:
    return [BLANK, line((text, "bold"))]


def table(rows: Iterable[Sequence[str]], align: str, header: Sequence[str] = ()) -> list[Text]:
    """Indented columns. `align` has a `<` or a `>` for each."""
    cells = [[printable(cell) for cell in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        gap = " " * (width - cell_len(cell))
        return cell + gap if side == "<" else gap + cell

    lines = [Text(("  " + "  ".join(map(padded, row, widths, align))).rstrip()) for row in cells]
    if header:
        lines[0].stylize("dim")
    return lines
