"""A profile as tables."""

from collections import Counter
from typing import Any

from ._errors import InputError
from ._page import Paged
from ._table import Table


class Profile(Paged):
    """Where the cycles of some launches went. A notebook shows its page.

    A warp-cycle is one cycle of one resident warp, and each has one cause. In every table, the columns `stalls_CAUSE`
    divide `warp_cycles` among the causes.
    """

    def __init__(self) -> None:
        self._contents: tuple[list[dict[str, Any]], str] | None = None

    def _fill(self, launches: list[dict[str, Any]], html: str) -> None:
        self._contents = launches, html

    def _filled(self) -> tuple[list[dict[str, Any]], str]:
        if self._contents is None:
            raise InputError("the profile is empty: its `with` block has not ended, or had no timed launch")
        return self._contents

    @property
    def html(self) -> str:
        """The whole page, which works offline."""
        return self._filled()[1]

    @property
    def json(self) -> list[dict[str, Any]]:
        """All that is known of each launch, as in the JSON report of `ventus-emu profile`."""
        return self._filled()[0]

    @property
    def cycles(self) -> int:
        """The cycles of all the launches."""
        return sum(launch["cycles"] for launch in self.json)

    @property
    def launches(self) -> Table:
        """A row for each launch."""
        figures = ["cycles", "cycles_are_estimate", "warp_instructions", "ipc", "lane_use"]
        return Table(
            heading(launch)
            | {name: launch[name] for name in figures}
            | {"occupancy": launch["occupancy"]["achieved"]}
            | stall_columns(launch, launch)
            for launch in self.json
        )

    @property
    def stalls(self) -> Table:
        """A row for each cause, over all the launches, with the largest first."""
        totals: Counter[str] = Counter()
        for launch in self.json:
            totals.update(launch["stalls"])
        whole = max(totals.total(), 1)
        return Table(
            {"cause": cause, "warp_cycles": count, "share": count / whole} for cause, count in totals.most_common()
        )

    @property
    def lines(self) -> Table:
        """A row for each source line of each launch."""
        return self._tallies("by_line", ["file", "line", "text"])

    @property
    def instructions(self) -> Table:
        """A row for each instruction of each launch."""
        return self._tallies("by_pc", ["pc", "instruction", "function", "file", "line"])

    @property
    def advice(self) -> Table:
        """What to change in each launch, with the weightiest first."""
        return Table(heading(launch) | advice for launch in self.json for advice in launch["advice"])

    def _tallies(self, key: str, places: list[str]) -> Table:
        return Table(
            heading(launch) | {name: row[name] for name in [*places, "executed"]} | stall_columns(row, launch)
            for launch in self.json
            for row in launch[key]
        )

    def __repr__(self) -> str:
        return repr(self.launches) if self._contents else "<empty Profile>"


def heading(launch: dict[str, Any]) -> dict[str, Any]:
    return {"launch": launch["number"], "kernel": launch["kernel"]}


def stall_columns(row: dict[str, Any], launch: dict[str, Any]) -> dict[str, int]:
    """A row lists only the causes that it has, and its launch lists all."""
    stalls = {f"stalls_{cause}": row["stalls"].get(cause, 0) for cause in launch["stalls"]}
    return {"warp_cycles": sum(stalls.values())} | stalls
