//! The units of the 2026 instructions. The RTL has only `csrr.v`, so the rest are pipelines whose length and rate are
//! machine keys. They come last at the vector port, where the oldest finished instruction writes a register in a cycle.

use super::completion::Completion;
use ventus_exec::{MAX_LANES, first_lanes};
use ventus_isa::{Instruction, Meaning};
use ventus_machine::Machine;

/// A vector result of the CSR unit spends this long in its queue (`CSRexe`).
const CSR_LATENCY: u32 = 1;

/// The unit that runs one family of the 2026 instructions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExtensionUnit {
    VectorCsr,
    Shuffle,
    Convert,
    Packed,
    Approximate,
    Mma,
}

impl ExtensionUnit {
    const COUNT: usize = Self::Mma as usize + 1;

    pub fn of(meaning: Meaning) -> Option<Self> {
        Some(match meaning {
            Meaning::VectorCsr => Self::VectorCsr,
            Meaning::Shuffle(_) => Self::Shuffle,
            Meaning::Widen(_) | Meaning::Narrow(_) => Self::Convert,
            Meaning::Packed(..) => Self::Packed,
            Meaning::Approximate(..) => Self::Approximate,
            Meaning::Mma => Self::Mma,
            _ => return None,
        })
    }
}

struct InFlight {
    unit: ExtensionUnit,
    completion: Completion,
    finished_at: u64,
    writes_left: u8,
}

pub struct ExtensionUnits {
    latencies: [u32; ExtensionUnit::COUNT],
    sfu_lanes: u32,
    mma_rate: u32,
    /// These units count cycles themselves. The count stands still while nothing is in flight and every unit is free.
    clock: u64,
    free_at: [u64; ExtensionUnit::COUNT],
    in_flight: Vec<InFlight>,
}

impl ExtensionUnits {
    pub fn new(machine: &Machine) -> Self {
        let Machine { shuffle_latency, convert_latency, packed_latency, approximate_latency, mma_latency, .. } =
            *machine;
        Self {
            latencies: [
                CSR_LATENCY,
                shuffle_latency,
                convert_latency,
                packed_latency,
                approximate_latency,
                mma_latency,
            ],
            sfu_lanes: machine.sfu_lanes,
            mma_rate: machine.mma_multiply_adds,
            clock: 0,
            free_at: [0; ExtensionUnit::COUNT],
            in_flight: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.in_flight.is_empty()
    }

    /// Whether a unit can start an instruction. Like the RTL's pipelines, it cannot while its result waits for the
    /// port.
    pub fn takes(&self, unit: ExtensionUnit) -> bool {
        let is_stalled = |entry: &InFlight| {
            entry.unit == unit && entry.finished_at + u64::from(entry.completion.extra_registers()) <= self.clock
        };
        self.free_at[unit as usize] <= self.clock && !self.in_flight.iter().any(is_stalled)
    }

    /// Starts an instruction. Returns the cycles for which it occupies its unit's input.
    pub fn start(
        &mut self,
        unit: ExtensionUnit,
        instruction: &Instruction,
        active: u32,
        completion: Completion,
    ) -> u32 {
        let cycles = match instruction.mma() {
            Some(mma) => mma.cycles(self.mma_rate),
            None if unit == ExtensionUnit::Approximate => {
                let has_work = |first: &usize| active >> first & first_lanes(self.sfu_lanes) != 0;
                (0..MAX_LANES).step_by(self.sfu_lanes as usize).filter(has_work).count() as u32
            }
            None => 1,
        };
        self.free_at[unit as usize] = self.clock + u64::from(cycles);
        let finished_at = self.clock + u64::from(cycles + self.latencies[unit as usize] - 1);
        self.in_flight.push(InFlight { unit, completion, finished_at, writes_left: 1 + completion.extra_registers() });
        cycles
    }

    /// Begins a cycle. Takes what other units have put at the vector port, and returns what is there afterwards. An
    /// instruction appears at the port when it writes its last register.
    #[inline(never)]
    pub fn write_back(&mut self, mut port: Option<Completion>) -> Option<Completion> {
        self.clock += 1;
        if port.is_none()
            && let Some(oldest) = self.in_flight.iter().position(|entry| entry.finished_at <= self.clock)
        {
            self.in_flight[oldest].writes_left -= 1;
            if self.in_flight[oldest].writes_left == 0 {
                port = Some(self.in_flight.remove(oldest).completion);
            }
        }
        port
    }
}
