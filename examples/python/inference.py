"""Runs a small neural network in three kernels, checks it against NumPy, and says where the cycles went."""

import itertools

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import ventus_emu

BATCH = 16
LAYERS = [64, 128, 64, 32]

SOURCE = """
kernel void dense(global const float *inputs, global const float *weights, global const float *biases,
                  global float *outputs, int input_count) {
    int unit = get_global_id(0), units = get_global_size(0), sample = get_global_id(1);
    float sum = biases[unit];
    for (int i = 0; i < input_count; i++) sum += inputs[sample * input_count + i] * weights[i * units + unit];
    outputs[sample * units + unit] = sum;
}

kernel void relu(global float *values) {
    int i = get_global_id(0);
    values[i] = fmax(values[i], 0.0f);
}

// A group takes one sample, and has a work-item for each class.
kernel void softmax(global float *scores, local float *shared) {
    int own = get_local_id(0), classes = get_local_size(0);
    shared[own] = scores[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    float most = shared[0], sum = 0;
    for (int i = 1; i < classes; i++) most = fmax(most, shared[i]);
    for (int i = 0; i < classes; i++) sum += exp(shared[i] - most);
    scores[get_global_id(0)] = exp(shared[own] - most) / sum;
}
"""

Floats = NDArray[np.float32]
Layer = tuple[Floats, Floats]


def on_ventus(device: ventus_emu.Device, inputs: Floats, layers: list[Layer]) -> Floats:
    """What one layer leaves stays on the device for the next."""
    program = device.build(SOURCE)
    values = device.buffer(inputs)
    for index, (weights, biases) in enumerate(layers):
        if index > 0:
            program["relu"]((BATCH * len(weights),), None, values)
        outputs = device.zeros((BATCH, len(biases)), np.float32)
        program["dense"]((len(biases), BATCH), (32, 4), values, weights, biases, outputs, len(weights))
        values = outputs
    classes = LAYERS[-1]
    program["softmax"]((BATCH * classes,), (classes,), values, ventus_emu.Local(4 * classes))
    return values.read()


def in_numpy(inputs: Floats, layers: list[Layer]) -> NDArray[np.float64]:
    values: NDArray[np.floating] = inputs.astype(np.float64)
    for index, (weights, biases) in enumerate(layers):
        values = (np.maximum(values, 0) if index > 0 else values) @ weights + biases
    powers = np.exp(values - values.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def main() -> None:
    random = np.random.default_rng(1)
    inputs = random.standard_normal((BATCH, LAYERS[0]), dtype=np.float32)
    layers = [
        (random.normal(0, ins**-0.5, (ins, outs)).astype(np.float32), random.standard_normal(outs, dtype=np.float32))
        for ins, outs in itertools.pairwise(LAYERS)
    ]

    device = ventus_emu.Device(check=True)
    with device.profile() as profile:
        probabilities = on_ventus(device, inputs, layers)

    np.testing.assert_allclose(probabilities, in_numpy(inputs, layers), rtol=1e-4)
    assert not device.report.findings
    print(f"{BATCH} samples agree with NumPy")
    print(pd.DataFrame(profile.launches).groupby("kernel")[["cycles", "warp_instructions"]].sum())


if __name__ == "__main__":
    main()
