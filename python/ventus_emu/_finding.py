"""Faults, wrong results and notes."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Finding:
    """A fault, a wrong result or a note. The fields are those of the JSON report, and None where they do not apply."""

    kind: str
    """What sort of thing was found, such as `out-of-bounds`, `race`, `uninitialised` or `hang`."""
    message: str
    """The whole finding in plain words."""
    count: int = 1
    """How many launches met it. For a finding of the checker, it is how many executed instructions did."""
    source: str | None = None
    """The place in the source, as `FILE:LINE`."""
    kernel: str | None = None
    launch: int | None = None
    """The number of the first launch that met it, from 1."""
    group: tuple[int, int, int] | None = None
    warp: int | None = None
    lane: int | None = None
    pc: int | None = None
    other_pc: int | None = None
    """The pc of the other access of a race, of the other barrier, or of the instruction that a bad value came from."""
    symbol: str | None = None
    instruction: str | None = None
    address: int | None = None

    @property
    def line(self) -> int | None:
        """The number of the line in `source`."""
        return int(self.source.rpartition(":")[2]) if self.source else None

    def __str__(self) -> str:
        return self.message


def finding_from_json(json: dict[str, Any]) -> Finding:
    values = {field.name: json[field.name] for field in fields(Finding) if field.name in json}
    for name in values.keys() & {"pc", "other_pc", "address"}:
        values[name] = int(values[name], 16)
    if "group" in values:
        values["group"] = tuple(values["group"])
    return Finding(**values)
