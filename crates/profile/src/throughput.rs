//! How near a launch came to what the machine can do: the use of each unit, and the roofline.

use serde::Serialize;
use ventus_isa::{FloatOp, Meaning, Mma, PackedOp, Unit};
use ventus_machine::Machine;

use crate::counts::{Memory, ratio, share};
use crate::record::Recording;
use crate::sites::Site;

/// Besides its passes or requests, an instruction holds the SFU or the LSU's address stage for this long.
const HANDOVER_CYCLES: u64 = 2;

#[derive(Debug, Clone, Serialize)]
pub struct UnitUse {
    pub unit: &'static str,
    pub label: &'static str,
    /// These are instructions, fetches, passes or requests, depending on the unit.
    pub operations: u64,
    /// This is the share of the launch's cycles in which the unit was in use, as a mean over the SMs.
    pub busy: f64,
}

pub fn unit_use(recording: &Recording, memory: &Memory, machine: &Machine, cycles: u64) -> Vec<UnitUse> {
    let Recording { sites, totals, .. } = recording;
    let executed = |unit: Unit| -> u64 {
        let in_unit = |site: &&Site| site.instruction.is_some_and(|instruction| instruction.row.unit == unit);
        sites.iter().filter(in_unit).map(|site| site.tally.executed).sum()
    };
    let (mut sfu_cycles, mut tensor_cycles) = (0, 0);
    for (site, instruction) in sites.iter().filter_map(|site| Some((site, site.instruction?))) {
        match (instruction.row.unit, instruction.mma()) {
            // The approximate functions are pipelined.
            (Unit::Sfu, _) if instruction.row.needs_2026 => sfu_cycles += site.sfu_cycles,
            (Unit::Sfu, _) => sfu_cycles += site.sfu_cycles + HANDOVER_CYCLES * site.tally.executed,
            (Unit::Tensor, mma) => {
                let each = mma.map_or(1, |mma| mma.cycles(machine.mma_multiply_adds));
                tensor_cycles += u64::from(each) * site.tally.executed;
            }
            _ => {}
        }
    }
    let of_sm = |unit, label, operations: u64, busy_cycles: u64| UnitUse {
        unit,
        label,
        operations,
        busy: share(busy_cycles, cycles * u64::from(machine.sms)).min(1.0),
    };
    let pipelined = |unit, label, operations: u64| of_sm(unit, label, operations, operations);
    let of_chip = |unit, label, operations: u64, busy: f64| UnitUse { unit, label, operations, busy: busy.min(1.0) };
    let l2_requests = memory.l2_and_dram.l2_hits + memory.l2_and_dram.l2_misses;
    let transfers = memory.l2_and_dram.dram_bytes() / u64::from(machine.line_bytes);
    vec![
        pipelined("fetch", "fetch", totals.fetches),
        pipelined("scalar_path", "scalar issue", totals.issues[0]),
        pipelined("vector_path", "vector issue", totals.issues[1]),
        pipelined("vector_alu", "vector ALU", executed(Unit::VectorAlu)),
        pipelined("multiplier", "multiplier", executed(Unit::Multiplier)),
        pipelined("fpu", "FPU", executed(Unit::Fpu)),
        of_sm("sfu", "SFU", executed(Unit::Sfu), sfu_cycles),
        of_sm("tensor", "tensor core", executed(Unit::Tensor), tensor_cycles),
        of_sm("lsu", "LSU", executed(Unit::Lsu), totals.lsu_requests + HANDOVER_CYCLES * executed(Unit::Lsu)),
        pipelined("local_memory", "local memory", memory.local.passes),
        of_chip("l2", "L2", l2_requests, share(l2_requests, cycles)),
        of_chip("dram", "DRAM", transfers, share(transfers, cycles) / dram_lines_per_cycle(machine)),
    ]
}

/// A slot of memory is free again a cycle after its answer.
fn dram_lines_per_cycle(machine: &Machine) -> f64 {
    (1.0 / f64::from(machine.memory_interval))
        .min(f64::from(machine.memory_slots) / f64::from(machine.memory_latency + 1))
}

#[derive(Debug, Clone, Serialize)]
pub struct Roofline {
    /// This is `float`, or `integer` for a launch with no float arithmetic.
    pub arithmetic: &'static str,
    pub operations: u64,
    pub operations_per_cycle: f64,
    pub peak_operations_per_cycle: f64,
    pub levels: [Level; 4],
}

#[derive(Debug, Clone, Serialize)]
pub struct Level {
    pub level: &'static str,
    /// The bytes count whole lines.
    pub bytes: u64,
    pub operations_per_byte: Option<f64>,
    pub peak_bytes_per_cycle: f64,
}

impl Roofline {
    pub fn new(sites: &[Site], memory: &Memory, machine: &Machine, lanes: u32, cycles: u64) -> Self {
        // `vftta` multiplies tiles of these sides, with dot products of this length.
        let (side, depth) = match lanes {
            32 => (4, 8),
            8 => (2, 4),
            _ => (2, 2),
        };
        let (mut float, mut integer, mut float_peak) = (0, 0, 2 * u64::from(machine.lanes));
        for (site, instruction) in sites.iter().filter_map(|site| Some((site, site.instruction?))) {
            use FloatOp::*;
            let lanes = if instruction.is_vector() { site.tally.thread_instructions } else { site.tally.executed };
            match instruction.meaning() {
                Meaning::Float(Add | Sub | Mul | Div | Sqrt | Exp) => float += lanes,
                Meaning::Float(MulAdd | MulSub | NegMulAdd | NegMulSub) => float += 2 * lanes,
                Meaning::TileMultiply => {
                    float += 2 * side * side * depth * site.tally.executed;
                    float_peak = float_peak.max(2 * side * side * depth);
                }
                Meaning::Approximate(format, _) => float += format.per_word() as u64 * lanes,
                Meaning::Packed(_, operation) => {
                    float += if operation == PackedOp::MulAdd { 4 } else { 2 } * lanes;
                    float_peak = float_peak.max(4 * u64::from(machine.lanes));
                }
                Meaning::Mma => {
                    float += 2 * Mma::of(instruction.word).multiply_adds() as u64 * site.tally.executed;
                    float_peak = float_peak.max(2 * u64::from(machine.mma_multiply_adds));
                }
                Meaning::Int(_) if instruction.is_vector() => integer += lanes,
                _ => {}
            }
        }
        let (arithmetic, operations, peak) =
            if float > 0 { ("float", float, float_peak) } else { ("integer", integer, machine.lanes.into()) };
        let level = |level, lines: u64, lines_per_cycle: f64| {
            let bytes = lines * u64::from(machine.line_bytes);
            let peak_bytes_per_cycle = lines_per_cycle * f64::from(machine.line_bytes);
            Level { level, bytes, operations_per_byte: ratio(operations, bytes), peak_bytes_per_cycle }
        };
        Self {
            arithmetic,
            operations,
            operations_per_cycle: share(operations, cycles),
            peak_operations_per_cycle: (peak * u64::from(machine.sms)) as f64,
            levels: [
                level("L1", memory.global.requests, machine.sms.into()),
                level("L2", memory.l2_and_dram.l2_hits + memory.l2_and_dram.l2_misses, 1.0),
                level(
                    "DRAM",
                    memory.l2_and_dram.dram_bytes() / u64::from(machine.line_bytes),
                    dram_lines_per_cycle(machine),
                ),
                level("local memory", memory.local.passes, machine.sms.into()),
            ],
        }
    }
}
