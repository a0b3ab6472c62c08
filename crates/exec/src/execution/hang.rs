//! Proves a hang: runs a copy of the resident groups ahead, and sees whether their whole state comes round again.

use std::collections::BTreeMap;

use ventus_isa::{LOCAL_WINDOW, Width};

use super::group::Group;
use crate::bus::{Bus, Global};
use crate::memory::LocalMemory;
use crate::step::{self, Flow};
use crate::stop::BusError;
use crate::warp::{Status, Warp};

const FIRST_LOOK_STEPS: u64 = 512;
const TIMED_INSTRUCTIONS_PER_STEP: u64 = 128;
const FUNCTIONAL_INSTRUCTIONS_PER_STEP: u64 = 16384;

/// Looks for a hang while no group starts or ends. Each look goes twice as far ahead as the last, and comes twice as
/// late.
pub(super) struct Watchdog {
    /// Looking ahead is slow, so one step of it is allowed for this many instructions of the launch.
    instructions_per_step: u64,
    last_event: u64,
    next_look_age: u64,
}

impl Watchdog {
    pub fn for_timed() -> Self {
        Self::with_rate(TIMED_INSTRUCTIONS_PER_STEP)
    }

    pub fn suit_functional_mode(&mut self) {
        if self.instructions_per_step != FUNCTIONAL_INSTRUCTIONS_PER_STEP {
            *self = Self { last_event: self.last_event, ..Self::with_rate(FUNCTIONAL_INSTRUCTIONS_PER_STEP) };
        }
    }

    const fn with_rate(instructions_per_step: u64) -> Self {
        Self { instructions_per_step, last_event: 0, next_look_age: FIRST_LOOK_STEPS * instructions_per_step }
    }

    pub fn rearm(&mut self, instructions: u64) {
        *self = Self { last_event: instructions, ..Self::with_rate(self.instructions_per_step) };
    }

    pub fn finds_repeat(&mut self, instructions: u64, groups: &[Group], memory: &Global) -> bool {
        let age = instructions - self.last_event;
        if age < self.next_look_age {
            return false;
        }
        self.next_look_age = 2 * age;
        let resident: Vec<_> = groups.iter().filter(|group| group.resident).collect();
        !resident.is_empty()
            && Lookahead { resident, memory, steps_left: age / self.instructions_per_step }.repeats().is_some()
    }
}

#[derive(Clone, PartialEq)]
struct State {
    /// The bytes that differ from real memory. The key is the address and, for local memory, the group.
    written: BTreeMap<(u32, usize), u8>,
    groups: Vec<Vec<Warp>>,
}

struct Lookahead<'a> {
    resident: Vec<&'a Group>,
    memory: &'a Global<'a>,
    steps_left: u64,
}

impl Lookahead<'_> {
    /// Looks for a repeated state by Brent's cycle finding. It returns `None` if the steps run out, or if anything ends
    /// or faults first.
    fn repeats(&mut self) -> Option<()> {
        let groups = self.resident.iter().map(|group| group.warps.clone()).collect();
        let mut state = State { written: BTreeMap::new(), groups };
        let mut rounds = 2;
        loop {
            let earlier = state.clone();
            for _ in 0..rounds {
                self.round(&mut state)?;
                if state == earlier {
                    return Some(());
                }
            }
            rounds *= 4;
        }
    }

    /// Each warp runs to its next backward jump, so that loops of different lengths still keep step.
    fn round(&mut self, state: &mut State) -> Option<()> {
        for (group, warps) in state.groups.iter_mut().enumerate() {
            let local = &self.resident[group].local;
            let mut bus = Overlay { global: self.memory, local, group, written: &mut state.written };
            if warps.iter().all(|warp| warp.status == Status::Ended) {
                return None;
            }
            for warp in warps.iter_mut() {
                while warp.status == Status::Running {
                    self.steps_left = self.steps_left.checked_sub(1)?;
                    let (pc, instruction) = step::fetch(warp.pc, |pc| step::decode(bus.fetch(pc), pc));
                    warp.pc = pc;
                    match step::step(warp, &instruction.ok()?, &mut bus).ok()? {
                        Flow::End => return None,
                        Flow::Jump if warp.pc <= pc => break,
                        _ => {}
                    }
                }
            }
            Warp::release_barrier(warps);
        }
        Some(())
    }
}

/// A view of memory that reads the real bytes, and keeps its own writes aside.
struct Overlay<'a> {
    global: &'a Global<'a>,
    local: &'a LocalMemory,
    group: usize,
    written: &'a mut BTreeMap<(u32, usize), u8>,
}

impl Overlay<'_> {
    /// Returns a byte's key in `written`, and its real value.
    fn real(&self, address: u32) -> Result<((u32, usize), u8), BusError> {
        Ok(if LOCAL_WINDOW.contains(&address) {
            ((address, self.group), self.local.peek(address).first().copied().unwrap_or(0))
        } else {
            ((address, 0), self.global.peek_byte(address).ok_or(BusError::Unmapped)?)
        })
    }

    fn fetch(&mut self, pc: u32) -> Option<u32> {
        self.load(pc & !3, Width::U32).ok()
    }
}

impl Bus for Overlay<'_> {
    fn load(&mut self, address: u32, width: Width) -> Result<u32, BusError> {
        let mut bytes = [0; 4];
        for (byte, address) in bytes.iter_mut().zip(address..=address + (width.bytes() - 1)) {
            let (key, real) = self.real(address)?;
            *byte = self.written.get(&key).copied().unwrap_or(real);
        }
        width.read(&bytes).ok_or(BusError::Unmapped)
    }

    fn store(&mut self, address: u32, width: Width, value: u32) -> Result<(), BusError> {
        for (byte, address) in value.to_le_bytes().into_iter().zip(address..=address + (width.bytes() - 1)) {
            match self.real(address)? {
                (key, real) if real == byte => self.written.remove(&key),
                (key, _) => self.written.insert(key, byte),
            };
        }
        Ok(())
    }
}
