"""A bit-exact, cycle-level emulator of the Ventus RISC-V GPGPU.

    device = ventus_emu.Device(machine="ventus-2025", mode="timed")
    program = device.build(source)
    launch = program["saxpy"]((1024,), (128,), x, y, 2.0)
    launch.cycles

A `Device` builds programs and launches their kernels on NumPy arrays. `run`, `profile` and `sweep` take job files
and launch dumps. `Lockstep` and `testgen` are for test benches.
"""

from ._errors import BuildError, Error, InputError, KernelFault, Mismatch, Note, OutOfMemoryError
from ._finding import Finding
from ._native import (
    Buffer,
    Device,
    Kernel,
    Launch,
    Local,
    Lockstep,
    Outcome,
    Program,
    RandomCase,
    Report,
    Step,
    __version__,
    profile,
    run,
    sweep,
    testgen,
)
from ._profile import Profile
from ._sweep import Sweep
from ._table import Table

__all__ = [
    "Buffer",
    "BuildError",
    "Device",
    "Error",
    "Finding",
    "InputError",
    "Kernel",
    "KernelFault",
    "Launch",
    "Local",
    "Lockstep",
    "Mismatch",
    "Note",
    "OutOfMemoryError",
    "Outcome",
    "Profile",
    "Program",
    "RandomCase",
    "Report",
    "Step",
    "Sweep",
    "Table",
    "__version__",
    "profile",
    "run",
    "sweep",
    "testgen",
]
