"""Job files and dumps."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ventus_emu


def test_a_job_gives_its_buffers_with_their_types(root):
    outcome = ventus_emu.run(root / "examples/reduce.toml", sms=4)
    assert_array_equal(outcome["partial"], np.arange(1, 1025, dtype=np.int32).reshape(8, 128).sum(axis=1, dtype="i4"))
    assert (outcome["total"].dtype, outcome.machine["sms"], len(outcome.launches)) == (np.int32, 4, 2)
    with pytest.raises(KeyError, match="numbers, partial, total"):
        outcome["sum"]


def test_a_dump_gives_numpys_result_and_spikes_count(root):
    folder = root / "tests/data/bench"
    with (folder / "index.tsv").open() as index:
        row = next(row for row in csv.DictReader(index, delimiter="\t") if row["launch"].startswith("matmul"))
    expected = [int(word, 16) for word in (folder / f"{row['launch']}.expected").read_text().split()]
    outcome = ventus_emu.run(folder / f"{row['launch']}.metadata", mode="functional")
    assert outcome.read(0x90400000, np.uint32, len(expected)).tolist() == expected
    assert outcome.launches[0].warp_instructions == int(row["warp_instructions"])


def test_a_wrong_result_raises(root, tmp_path):
    text = (root / "examples/reduce.toml").read_text().replace("reduce.riscv", str(root / "examples/reduce.riscv"))
    (tmp_path / "wrong.toml").write_text(text.replace("524800", "5"))
    for work in [ventus_emu.run, ventus_emu.profile]:
        with pytest.raises(ventus_emu.Mismatch, match="524800") as raised:
            work("wrong.toml")
        assert [finding.kind for finding in raised.value.findings] == ["mismatch"]


def test_a_fault_in_a_job_names_its_line(root, tmp_path):
    launch = "global = 64\nargs = ['f32:1', 'zero:256', 'zero:8', 'u32:64']"
    (tmp_path / "short.toml").write_text(f"program = '{root}/examples/saxpy.cl'\n[[launch]]\n{launch}")
    with pytest.raises(ventus_emu.KernelFault) as raised:
        ventus_emu.run("short.toml")
    assert raised.value.finding.source.endswith("saxpy.cl:4")


@pytest.mark.parametrize("inputs", [[], ["missing.toml"], ["kernel.cl"], ["a.toml", "b.toml"]], ids=str)
def test_other_inputs_are_refused(inputs):
    with pytest.raises(ventus_emu.InputError, match="toml"):
        ventus_emu.run(*inputs)
