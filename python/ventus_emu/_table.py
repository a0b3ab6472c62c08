"""Rows that pandas takes, and that also show well without it."""

from html import escape
from typing import Any

SHOWN_ROWS = 40
SHOWN_COLUMNS = 12


class Table(list[dict[str, Any]]):
    """A list of rows, each a dict with the same keys. `pandas.DataFrame(table)` takes it."""

    def _shown(self) -> tuple[list[list[str]], str]:
        """The cells of the part that is shown, with the headings first, and a line on what is left out."""
        names = list(self[0]) if self else []
        shown_names, shown_rows = names[:SHOWN_COLUMNS], self[:SHOWN_ROWS]
        cells = [shown_names, *([cell_text(row[name]) for name in shown_names] for row in shown_rows)]
        is_whole = self and len(names) <= SHOWN_COLUMNS and len(self) <= SHOWN_ROWS
        return cells, "" if is_whole else f"[{len(self)} rows, {len(names)} columns]"

    def __repr__(self) -> str:
        cells, size = self._shown()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(text.rjust(width) for text, width in zip(row, widths, strict=True)) for row in cells]
        return "\n".join([*lines, size]).strip("\n")

    def _repr_html_(self) -> str:
        (headings, *rows), size = self._shown()
        html = "".join(f"<th>{escape(text)}</th>" for text in headings)
        html += "".join("</tr><tr>" + "".join(f"<td>{escape(text)}</td>" for text in row) for row in rows)
        return f"<table><tr>{html}</tr></table>{size}"


def cell_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value)
