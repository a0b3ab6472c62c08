"""A cocotb bench that holds a Verilog ALU against the emulator, under Icarus: python bench.py [UNIT.v]

The emulator runs random launches one instruction at a time. Each instruction that the unit has goes through it too.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

import ventus_emu

HERE = Path(__file__).resolve().parent
MNEMONICS = {f"v{name}.vv" for name in ["add", "sub", "minu", "min", "and", "or", "xor", "mul", "sll", "srl", "sra"]}
SEEDS = 3


def packed(lanes: dict[int, int]) -> int:
    return sum(value << 32 * lane for lane, value in lanes.items())


@cocotb.test()
async def agrees_with_the_emulator(unit: Any) -> None:
    Clock(unit.clock, 2).start()
    await FallingEdge(unit.clock)
    compared: Counter[str] = Counter()
    for seed in range(SEEDS):
        case = ventus_emu.testgen(seed, f"case{seed}")
        for step in ventus_emu.Lockstep(case.job):
            mnemonic, *registers = step.disassembly.replace(",", "").split()
            if mnemonic not in MNEMONICS:
                continue
            unit.instruction.value = step.word
            unit.vs2.value, unit.vs1.value = (packed(step.operands[name]) for name in registers[1:3])
            await FallingEdge(unit.clock)
            vd = unit.vd.value.to_unsigned()
            assert {lane: vd >> 32 * lane & 0xFFFFFFFF for lane in step.results} == step.results, f"{case.job}: {step}"
            compared[mnemonic] += 1
    assert compared.keys() == MNEMONICS
    print(f"{compared.total()} instructions agree")


def main(source: str | Path = HERE / "vector_alu.v") -> None:
    runner = get_runner("icarus")
    with tempfile.TemporaryDirectory() as folder:
        runner.build(sources=[source], hdl_toplevel="vector_alu", build_dir=folder)
        results = runner.test(test_module="bench", hdl_toplevel="vector_alu", build_dir=folder)
        tests, failures = get_results(results)
    sys.exit(failures > 0 or tests == 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
