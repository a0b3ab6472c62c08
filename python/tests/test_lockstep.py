"""The lock-step model and `testgen`."""

import struct
import subprocess

import numpy as np
import pytest

import ventus_emu


def test_the_steps_of_a_launch_store_its_results(root):
    job = root / "examples/vecadd.toml"
    model = ventus_emu.Lockstep(job)
    assert (model.groups, model.warps_per_group, model.lanes) == (2, 8, 32)
    steps = list(model)
    stored = dict(store for step in steps if step.disassembly.startswith("vsw12") for store in step.stores.values())
    expected = 0.5 + 3 * np.arange(512, dtype=np.float32)
    assert [stored[address] for address in sorted(stored)] == expected.view(np.uint32).tolist()
    assert model.read(min(stored), np.float32, 512).tolist() == expected.tolist()
    assert len(steps) == ventus_emu.run(job).launches[0].warp_instructions
    assert (model.state(1, 7), model.step(1, 7), model.next_launch()) == ("ended", None, False)


def test_a_loop_crosses_barriers_and_a_job_has_several_launches(root):
    model = ventus_emu.Lockstep(root / "examples/reduce.toml")
    while model.step(0, 0):
        pass
    assert model.state(0, 0) == "at-barrier"
    assert sum(step.disassembly == "endprg" for step in model) == model.groups * model.warps_per_group
    assert model.next_launch()
    assert 524800 in [value for step in model for _, value in step.stores.values()]


def run_to(model, mnemonic):
    return next(step for step in iter(lambda: model.step(0, 0), None) if step.disassembly.startswith(mnemonic))


def test_a_bench_changes_registers_and_memory(root):
    model = ventus_emu.Lockstep(root / "examples/vecadd.toml")
    run_to(model, "vadd.vx v3, v0, t2")
    run_to(model, "vlw12")
    model.write(model.read_register(0, 0, "v2")[5], np.array([40], np.float32))
    model.write_register(0, 0, "v1", 5, int(np.float32(2).view(np.uint32)))
    step = run_to(model, "vfadd")
    assert (step.destination, struct.pack("I", step.results[5])) == ("v1", struct.pack("f", 42))
    assert struct.pack("I", step.operands["v2"][5]) == struct.pack("f", 40)
    assert model.read_register(0, 0, "t0") == model.read_register(0, 0, "x5")


def test_a_fault_leaves_the_warp_at_its_instruction(root):
    model = ventus_emu.Lockstep(root / "examples/vecadd.toml")
    pc = run_to(model, "vfadd").next_pc
    address = model.read_register(0, 0, "v3")[9]
    model.write_register(0, 0, "v3", 9, 0x10)
    with pytest.raises(ventus_emu.KernelFault) as raised:
        model.step(0, 0)
    assert (raised.value.finding.pc, raised.value.finding.lane, raised.value.finding.address) == (pc, 9, 0x10)
    model.write_register(0, 0, "v3", 9, address)
    assert model.step(0, 0).pc == pc


@pytest.mark.parametrize("place", [(9, 0, "v0", 0), (0, 9, "v0", 0), (0, 0, "v256", 0), (0, 0, "v0", 32)], ids=str)
def test_a_place_that_does_not_exist_is_refused(root, place):
    with pytest.raises(ventus_emu.InputError, match=r"there is no|no register"):
        ventus_emu.Lockstep(root / "examples/vecadd.toml").write_register(*place, 0)


def test_testgen_writes_what_the_command_writes(command, tmp_path):
    for folder in ["ours", "theirs"]:
        (tmp_path / folder).mkdir()
    case = ventus_emu.testgen(7, "ours/case", instructions=200, warps=2, exclude=["vf*"])
    options = ["--seed=7", "--instructions=200", "--warps=2", "--without=vf*"]
    subprocess.run([command, "testgen", *options, "-o", "theirs/case"], check=True)
    assert {path.name: path.read_bytes() for path in case.files} == {
        path.name: path.read_bytes() for path in (tmp_path / "theirs").iterdir()
    }
    assert "vfadd.vv" not in case.coverage["executed"]
    assert ventus_emu.run(case.job).cycles > 0
    with pytest.raises(ventus_emu.InputError, match="20000"):
        ventus_emu.testgen(7, "huge", instructions=10**9)
