"""A launch lets other threads run, and Ctrl-C stops it."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ventus_emu

ENDLESS = "kernel void endless(volatile global int *n) { for (;;) ++*n; }"


@pytest.fixture
def ctrl_c():
    """Sends the signal from another thread, which can only run if the work has let go of the interpreter's lock."""
    timer = threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT])
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield timer.start
    timer.cancel()
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize("mode", ["timed", "functional"])
@pytest.mark.parametrize("groups", [1, 64])
def test_ctrl_c_stops_a_launch_and_the_device_goes_on(mode, groups, ctrl_c):
    device, count = ventus_emu.Device(mode=mode, max_instructions=0), np.zeros(1, np.int32)
    program = device.build(ENDLESS + "kernel void one(global int *n) { *n += 1; }")
    ctrl_c()
    with pytest.raises(KeyboardInterrupt):
        program["endless"]((groups,), (1,), count)
    program["one"]((1,), None, count)
    assert count[0] == 1


@pytest.mark.parametrize("work", [ventus_emu.run, ventus_emu.profile, ventus_emu.sweep])
def test_ctrl_c_stops_a_job(work, ctrl_c, tmp_path):
    (tmp_path / "endless.riscv").write_bytes(ventus_emu.Device().build(ENDLESS).binary)
    (tmp_path / "job.toml").write_text("program = 'endless.riscv'\n[[launch]]\nglobal = 1\nargs = ['zero:4']")
    ctrl_c()
    with pytest.raises(KeyboardInterrupt):
        work("job.toml", max_instructions=0)


def test_a_signal_handler_that_uses_the_busy_device_gets_an_error(ctrl_c):
    device = ventus_emu.Device(max_instructions=0)
    endless = device.build(ENDLESS)["endless"]
    signal.signal(signal.SIGINT, lambda *_: device.report)
    ctrl_c()
    with pytest.raises(RuntimeError, match="in use"):
        endless((1,), None, np.zeros(1, np.int32))


def test_threads_share_a_device(device, saxpy):
    def work(factor):
        x, y = np.ones(256, np.float32), np.zeros(256, np.float32)
        for _ in range(20):
            saxpy((256,), None, device.buffer(x), y, factor)
        return set(y)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [{20 * factor} for factor in range(8)]
    assert [launch.number for launch in device.report.launches] == list(range(1, 161))
