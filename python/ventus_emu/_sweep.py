"""A sweep as a table."""

from typing import Any

from ._page import Paged
from ._table import Table

FIGURES = ["cycles", "warp_instructions", "ipc", "occupancy", "l1_hit_rate", "l2_hit_rate", "dram_bytes"]


class Sweep(Paged):
    """The same work on many machines. A notebook shows its page.

    `table` has a row for each machine, with the keys that were swept, a `status` and the figures. The status is `ok`,
    `refused` if the machine cannot hold the work, `flagged` if the checker found something, `mismatch` or `fault`.
    Only a row that is `ok` has figures, since a run that went wrong may be fast because of that. `json` is the report
    of `ventus-emu sweep`.
    """

    def __init__(self, json: dict[str, Any], speedups: list[float | None], problems: list[str | None], html: str):
        self.json = json
        self._html = html
        points = json["points"]
        totals: list[dict[str, Any]] = [point["totals"] if point["status"] == "ok" else {} for point in points]
        causes = next((list(figures["stalls"]) for figures in totals if figures.get("stalls")), [])
        self.table = Table(
            point["set"]
            | {"status": point["status"], "speedup": speedup}
            | {name: figures.get(name) for name in FIGURES}
            | {"error": problem}
            | {f"stalls_{cause}": figures.get("stalls", {}).get(cause) for cause in causes}
            for point, figures, speedup, problem in zip(points, totals, speedups, problems, strict=True)
        )

    @property
    def html(self) -> str:
        """The whole page, which works offline."""
        return self._html

    def __repr__(self) -> str:
        return repr(self.table)
