"""Devices, programs, faults and findings."""

import json
import pickle
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ventus_emu

RACE = """kernel void race(global int *out) {
    out[0] = get_global_id(0);
}
kernel void calm(global int *out) { out[get_global_id(0)] = 1; }"""


@pytest.mark.parametrize("keys", [{}, {"sms": 4, "memory_latency": 100}, {"flush_at_group_end": False}], ids=str)
def test_a_launch_takes_the_cycles_that_the_command_reports(root, command, keys):
    source, settings = root / "examples/saxpy.cl", [f"--set={key}={value}".lower() for key, value in keys.items()]
    arguments = ["--arg=f32:2", "--arg=zero:4096", "--arg=zero:4096", "--arg=u32:1024"]
    run = [command, "run", source, "--global=1024", "--local=128", "--json=-", *arguments, *settings]
    report = json.loads(subprocess.check_output(run))

    device, (x, y) = ventus_emu.Device(**keys), np.zeros((2, 1024), np.float32)
    launch = device.load(source)["saxpy"]((1024,), (128,), 2, x, y, 1024)
    assert launch.cycles == report["launches"][0]["cycles"]
    assert launch.warp_instructions == report["launches"][0]["warp_instructions"]
    assert device.machine == report["machine"]


def test_only_timed_mode_has_cycles(device, saxpy):
    launch = saxpy(32, None, *np.zeros((2, 32), np.float32), 1)
    assert (launch.cycles is None) == ("functional" in repr(device))
    assert device.report.cycles == launch.cycles


def test_sizes_have_up_to_three_dimensions_and_an_offset(device):
    source = """kernel void ids(global int *out) {
        int x = get_global_id(0), y = get_global_id(1);
        out[(y - 20) * 4 + x - 1] = 100 * y + x;
    }"""
    out = np.zeros((2, 4), np.int32)
    device.build(source)["ids"](out.shape[::-1], np.array([2, 1]), out, offset=(1, 20))
    assert out.tolist() == [[2001, 2002, 2003, 2004], [2101, 2102, 2103, 2104]]


@pytest.mark.parametrize(
    ("sizes", "error", "words"),
    [
        (((64,), (7,)), ventus_emu.InputError, "divide"),
        (((0,), None), ventus_emu.InputError, "0"),
        (((1, 1, 1, 1), None), ventus_emu.InputError, "three|3"),
        (((-1,), None), OverflowError, "global_size"),
        (((64,), (2.0,)), TypeError, "local_size"),
        (((512,), (512,)), ventus_emu.InputError, "warps_per_sm"),
    ],
)
def test_bad_sizes_are_refused(saxpy, sizes, error, words):
    with pytest.raises(error, match=words):
        saxpy(*sizes, *np.zeros((2, 512), np.float32), 1)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [({"smss": 2}, "sms"), ({"sms": 0}, "sms"), ({"mode": "fast"}, "timed"), ({"machine": "none"}, "ventus-2025")],
)
def test_a_bad_keyword_is_refused(keywords, words):
    with pytest.raises(ventus_emu.InputError, match=words):
        ventus_emu.Device(**keywords)


def test_a_machine_that_was_not_named_adapts_and_says_so_once():
    device, out = ventus_emu.Device(), np.zeros(512, np.int32)
    calm = device.build(RACE)["calm"]
    with pytest.warns(ventus_emu.Note, match="warps_per_sm"):
        calm((512,), (512,), out)
    assert [note.kind for note in calm((512,), (512,), out).notes] == ["machine-adapted"]
    assert device.machine["warps_per_sm"] == 16


def test_a_source_that_does_not_build_raises_its_log(device):
    with pytest.raises(ventus_emu.BuildError, match=r"source\.cl:2") as raised:
        device.build("kernel void k() {\n missing(); }")
    assert "missing" in pickle.loads(pickle.dumps(raised.value)).log


def test_a_program_lists_its_kernels(device):
    program = device.build(RACE)
    assert sorted(program) == ["calm", "race"]
    with pytest.raises(KeyError, match="calm"):
        program["clam"]


def test_a_fault_has_its_place_and_costs_neither_the_arrays_nor_the_device(saxpy):
    x, y = np.ones(64, np.float32), np.zeros(50, np.float32)
    with pytest.raises(ventus_emu.KernelFault, match=r"source\.cl:3.* end of `y`.*\n.*y\[i\] \+= a") as raised:
        saxpy((64,), (64,), x, y, 1)
    finding = pickle.loads(pickle.dumps(raised.value)).finding
    assert (finding.kind, finding.line, finding.kernel, finding.launch) == ("out-of-bounds", 3, "saxpy", 1)
    assert (finding.group, finding.warp, finding.lane) == ((0, 0, 0), 1, 18)
    assert not y.any()
    saxpy((50,), None, x, y, 1)
    assert y.all()


def test_a_hang_is_a_fault():
    spin = ventus_emu.Device(max_instructions=10_000).build(
        "kernel void spin(volatile global int *n) { for (;;) ++*n; }"
    )
    with pytest.raises(ventus_emu.KernelFault) as raised:
        spin["spin"]((1,), None, np.zeros(1, np.int32))
    assert raised.value.finding.kind == "hang"


def test_each_launch_has_its_own_findings():
    device, out = ventus_emu.Device(mode="functional", check=True), np.zeros(64, np.int32)
    program = device.build(RACE)
    with pytest.warns(ventus_emu.Note, match="race"):
        first = program["race"]((64,), None, out)
    assert [(finding.kind, finding.line) for finding in first.findings] == [("race", 2)]
    assert program["calm"]((64,), None, out).findings == []
    assert [finding.launch for finding in program["race"]((64,), None, out).findings] == [3]
    report = device.take_report()
    assert ([row["kernel"] for row in report.table], len(report.findings)) == (["race", "calm", "race"], 1)
    assert (device.report.launches, device.report.findings) == ([], [])


def test_printf_goes_through_pythons_output(device, capsys):
    hello = device.build('kernel void hello(int n) { printf("n is %d\\n", n); }')["hello"]
    with pytest.warns(ventus_emu.Note, match="atomic|amo"):
        launch = hello((1,), None, 7)
    assert capsys.readouterr().out == launch.printed == "n is 7\n"


def test_a_programs_variables_last_and_its_binary_loads(device, tmp_path):
    program = device.build("global int total; kernel void count(global int *out) { *out = ++total; }", "-cl-std=CL2.0")
    (tmp_path / "count.riscv").write_bytes(program.binary)
    out, seen = np.zeros(1, np.int32), []
    for each in [program, program, device.load("count.riscv"), program]:
        each["count"]((1,), None, out)
        seen.append(out[0])
    assert seen == [1, 2, 1, 3]


def test_a_file_without_signatures_takes_only_values_with_types(device, root):
    vecadd = device.load(root / "examples/vecadd.riscv")["vecadd"]
    a, total = np.arange(64, dtype=np.float32), np.zeros(64, np.float32)
    a.flags.writeable = False
    vecadd((64,), None, a, device.buffer(a), total, np.int32(0))
    assert_array_equal(total, 2 * a)
    with pytest.raises(TypeError, match=r"argument 3 .*numpy\.float32"):
        vecadd((64,), None, a, a, total, 0)
    with pytest.raises(ValueError, match=r"argument 2 .*read-only"):
        vecadd((64,), None, total, total, a)
