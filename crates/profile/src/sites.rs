//! The counts of each instruction that a launch has reached. A site is one address in the code.

use std::collections::HashMap;
use std::ops::{Index, IndexMut};

use ventus_isa::{Instruction, Meaning, Unit};

use crate::cause::Cause;
use crate::counts::Tally;
use crate::wait::Wait;

/// A direct-mapped cache of this many sites saves a look-up in the hash map for nearly every instruction.
const RECENT: usize = 1024;

/// The index of a site. The default is that of the launch's first instruction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SiteId(pub u32);

pub struct Site {
    pub pc: u32,
    /// An undefined word has no instruction. Nor has a prefix until the launch ends, because it never issues.
    pub instruction: Option<Instruction>,
    /// This is the cause of a wait for the instruction's result. For a load, the level of memory decides that.
    pub result: Option<Cause>,
    pub bytes_per_lane: u32,
    pub tally: Tally,
    /// The issues and the cycles in each wait are added to the tally when the launch ends.
    pub issues: u64,
    pub spent: [u64; Wait::COUNT],
    pub sfu_cycles: u64,
    pub stride: Stride,
    /// This is the index of the buffer that the instruction accessed last.
    pub buffer: Option<usize>,
}

/// The bytes from one lane's address to the next lane's, over all of an instruction's accesses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stride {
    Unknown,
    Even(i32),
    Uneven,
}

pub struct Sites {
    pub all: Vec<Site>,
    by_pc: HashMap<u32, SiteId>,
    recent: Box<[(u32, SiteId); RECENT]>,
}

impl Sites {
    pub fn new(start_pc: u32) -> Self {
        let mut sites =
            Self { all: Vec::new(), by_pc: HashMap::new(), recent: Box::new([(start_pc, SiteId(0)); RECENT]) };
        sites.find_or_add(start_pc);
        sites
    }

    #[inline(always)]
    pub fn id(&mut self, pc: u32) -> SiteId {
        let (recent_pc, id) = self.recent[(pc / 4) as usize % RECENT];
        if recent_pc == pc { id } else { self.find_or_add(pc) }
    }

    #[inline(always)]
    pub fn at(&mut self, pc: u32) -> &mut Site {
        let id = self.id(pc);
        &mut self[id]
    }

    #[cold]
    fn find_or_add(&mut self, pc: u32) -> SiteId {
        let id = *self.by_pc.entry(pc).or_insert_with(|| {
            self.all.push(Site {
                pc,
                instruction: None,
                result: Some(Cause::Alu),
                bytes_per_lane: 0,
                tally: Tally::default(),
                issues: 0,
                spent: [0; _],
                sfu_cycles: 0,
                stride: Stride::Unknown,
                buffer: None,
            });
            SiteId(self.all.len() as u32 - 1)
        });
        self.recent[(pc / 4) as usize % RECENT] = (pc, id);
        id
    }
}

impl Site {
    #[cold]
    pub fn identify(&mut self, instruction: Option<Instruction>) {
        self.instruction = instruction;
        let Some(instruction) = instruction else { return };
        self.result = match instruction.row.unit {
            Unit::Lsu => None,
            Unit::Multiplier => Some(Cause::Multiplier),
            Unit::Fpu => Some(Cause::Fpu),
            Unit::Sfu => Some(Cause::Sfu),
            Unit::Tensor => Some(Cause::Tensor),
            _ => Some(Cause::Alu),
        };
        self.bytes_per_lane = match instruction.meaning() {
            Meaning::Load(_, width) | Meaning::Store(_, width) => width.bytes(),
            _ => 4,
        };
    }

    pub fn complete_tally(&mut self) {
        let Tally { stalls, cost, .. } = &mut self.tally;
        for (wait, cycles) in Wait::ALL.into_iter().zip(self.spent) {
            let Some(cause) = wait.cause() else { continue };
            stalls[cause] += cycles;
            // A wait for one of these units is a cost of the instruction that held the unit.
            if !matches!(wait, Wait::BusyLsu | Wait::BusySfu) {
                cost[cause] += cycles;
            }
        }
        for stalls in [stalls, cost] {
            // The first cycle in a collector is the issue.
            stalls[Cause::Issued] += self.issues;
            stalls[Cause::Collector] -= self.issues;
        }
    }

    pub fn text(&self) -> String {
        self.instruction.map_or_else(|| "(undefined)".to_owned(), |instruction| instruction.disassemble(self.pc))
    }
}

impl Index<SiteId> for Sites {
    type Output = Site;

    fn index(&self, id: SiteId) -> &Site {
        &self.all[id.0 as usize]
    }
}

impl IndexMut<SiteId> for Sites {
    fn index_mut(&mut self, id: SiteId) -> &mut Site {
        &mut self.all[id.0 as usize]
    }
}
