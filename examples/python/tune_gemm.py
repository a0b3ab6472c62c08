"""Tunes the tile sizes of a matrix product by its cycles, and plots them: python tune_gemm.py [PLOT.png]"""

import itertools
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import ventus_emu

SIZE = 64
TILES = [8, 16, 32]
ROWS_FOR_EACH_ITEM = [1, 2, 4, 8]

# A group makes one TILE x TILE tile of c from tiles of a and b in local memory. Each work-item makes ROWS elements.
SOURCE = """
kernel void gemm(global const float *a, global const float *b, global float *c, int n) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1) * ROWS;
    int column = get_global_id(0), row = get_global_id(1) * ROWS;
    float sums[ROWS] = {0};
    for (int first = 0; first < n; first += TILE) {
        for (int r = 0; r < ROWS; r++) {
            a_tile[y + r][x] = a[(row + r) * n + first + x];
            b_tile[y + r][x] = b[(first + y + r) * n + column];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            for (int r = 0; r < ROWS; r++) sums[r] += a_tile[y + r][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int r = 0; r < ROWS; r++) c[(row + r) * n + column] = sums[r];
}
"""


def cycles_of(tile: int, rows: int) -> int | None:
    """There are none if the machine cannot hold such a group."""
    a, b = np.random.default_rng(1).standard_normal((2, SIZE, SIZE), dtype=np.float32)
    c = np.zeros_like(a)
    # A new device starts from reset, so no trial gains from the one before it.
    device = ventus_emu.Device("ventus-2025")
    gemm = device.build(SOURCE, f"-D TILE={tile} -D ROWS={rows}")["gemm"]
    try:
        launch = gemm((SIZE, SIZE // rows), (tile, tile // rows), a, b, c, SIZE)
    except ventus_emu.InputError as error:
        print(f"tile {tile}, rows {rows}: {error}")
        return None
    np.testing.assert_allclose(c, a @ b, atol=1e-4)
    return launch.cycles


def main(plot: str = "gemm.png") -> None:
    trials = [(tile, rows, cycles_of(tile, rows)) for tile, rows in itertools.product(TILES, ROWS_FOR_EACH_ITEM)]
    table = pd.DataFrame(trials, columns=["tile", "rows", "cycles"]).dropna().astype(int)
    print(table.to_string(index=False))
    tile, rows, cycles = table.nsmallest(1, "cycles").iloc[0]
    print(f"best: tile {tile}, rows {rows}, {cycles} cycles")

    axes = table.pivot(index="rows", columns="tile", values="cycles").plot.bar(rot=0)
    axes.set(xlabel="rows for each work-item", ylabel="cycles", title=f"A product of {SIZE} x {SIZE} matrices")
    plt.savefig(plot, bbox_inches="tight")


if __name__ == "__main__":
    main(*sys.argv[1:])
