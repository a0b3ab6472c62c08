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
const PRICE_IN_TIMED_MODE: u64 = 128;
const PRICE_IN_FUNCTIONAL_MODE: u64 = 16384;

/// Looks ahead ever further, ever more rarely, while no group starts or ends.
pub(super) struct Watchdog {
    /// The instructions that earn one step of looking ahead, which is slow.
    price: u64,
    last_event: u64,
    patience: u64,
}

impl Watchdog {
    pub fn for_timed() -> Self {
        Self::at_price(PRICE_IN_TIMED_MODE)
    }

    pub fn suit_functional_mode(&mut self) {
        if self.price != PRICE_IN_FUNCTIONAL_MODE {
            *self = Self { last_event: self.last_event, ..Self::at_price(PRICE_IN_FUNCTIONAL_MODE) };
        }
    }

    const fn at_price(price: u64) -> Self {
        Self { price, last_event: 0, patience: FIRST_LOOK_STEPS * price }
    }

    pub fn rearm(&mut self, instructions: u64) {
        *self = Self { last_event: instructions, ..Self::at_price(self.price) };
    }

    pub fn finds_repeat(&mut self, instructions: u64, groups: &[Group], memory: &Global) -> bool {
        let age = instructions - self.last_event;
        if age < self.patience {
            return false;
        }
        self.patience = 2 * age;
        let resident: Vec<_> = groups.iter().filter(|group| group.resident).collect();
        !resident.is_empty() && Lookahead { resident, memory, steps_left: age / self.price }.repeats().is_some()
    }
}

#[derive(Clone, PartialEq)]
struct State {
    /// The bytes that differ from real memory, by address and, in local memory, group.
    written: BTreeMap<(u32, usize), u8>,
    groups: Vec<Vec<Warp>>,
}

struct Lookahead<'a> {
    resident: Vec<&'a Group>,
    memory: &'a Global<'a>,
    steps_left: u64,
}

impl Lookahead<'_> {
    /// Brent's cycle finding. `None` if the steps run out, or anything ends or faults first.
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
            warps.iter().find(|warp| warp.status != Status::Ended)?;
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

/// Reads through to real memory, and keeps writes to itself.
struct Overlay<'a> {
    global: &'a Global<'a>,
    local: &'a LocalMemory,
    group: usize,
    written: &'a mut BTreeMap<(u32, usize), u8>,
}

impl Overlay<'_> {
    /// A byte's key in `written`, and its real value.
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
