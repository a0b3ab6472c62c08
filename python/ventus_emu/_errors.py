"""The exceptions, and the one kind of warning."""

from ._finding import Finding


class Error(Exception):
    """The base of the emulator's own exceptions."""

    def __str__(self) -> str:
        # The other arguments are there so that an exception can be pickled, as between worker processes.
        return str(self.args[0])


class InputError(Error, ValueError):
    """A file, a size, a name or a machine cannot be used."""


class OutOfMemoryError(Error, MemoryError):
    """The device or the host has too little memory left."""


class BuildError(Error):
    """A source did not compile or link. `log` has all that the compiler said."""

    def __init__(self, message: str, log: str) -> None:
        super().__init__(message, log)
        self.log = log


class KernelFault(Error):
    """A kernel faulted or hung. `finding` has the kind and the place, and the device goes on working."""

    def __init__(self, message: str, finding: Finding) -> None:
        super().__init__(message, finding)
        self.finding = finding


class Mismatch(Error, AssertionError):
    """A job's results are not those that it expects. `findings` has one for each result that differs."""

    def __init__(self, message: str, findings: list[Finding]) -> None:
        super().__init__(message, findings)
        self.findings = findings


class Note(UserWarning):
    """Something that is worth knowing and stops nothing, such as a fault of the RTL or a finding of `check=True`."""
