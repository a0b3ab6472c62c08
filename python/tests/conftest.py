import os
import shutil
import sysconfig
from collections.abc import Callable
from pathlib import Path

import pytest

import ventus_emu

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def root() -> Path:
    return ROOT


@pytest.fixture(params=["timed", "functional"])
def device(request) -> ventus_emu.Device:
    return ventus_emu.Device(machine="ventus-2025", mode=request.param)


@pytest.fixture
def saxpy(device) -> ventus_emu.Kernel:
    source = """kernel void saxpy(global const float *x, global float *y, float a) {
        int i = get_global_id(0);
        y[i] += a * x[i];
    }"""
    return device.build(source)["saxpy"]


@pytest.fixture
def need() -> Callable[[str], str]:
    """Finds a program. Without it the test is skipped, or in CI fails."""

    def find(program: str) -> str:
        path = shutil.which(program)
        if path is None:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{program} is not installed")
        return path

    return find


@pytest.fixture
def command() -> Path:
    """The `ventus-emu` that the wheel installed."""
    return Path(sysconfig.get_path("scripts")) / "ventus-emu"
