"""Prints the microseconds of CPU time that a small launch takes. `benches/speed/python.rs` gives the arguments."""

import sys
import time

import numpy as np

import ventus_emu


def microseconds(mode: str, data: str, source: str, items: int, launches: int) -> float:
    device = ventus_emu.Device(mode=mode)
    program = device.build(source)
    arrays = np.ones(items, np.float32), np.zeros(items, np.float32)
    x, y = arrays if data == "arrays" else [device.buffer(array) for array in arrays]
    started = time.process_time()
    for _ in range(launches):
        program["saxpy"]((items,), (items,), x, y, 2.0)
    seconds = time.process_time() - started
    np.testing.assert_array_equal(y, 2 * launches)
    return 1e6 * seconds / launches


if __name__ == "__main__":
    mode, data, source, items, launches = sys.argv[1:]
    print(microseconds(mode, data, source, int(items), int(launches)))
