//! Main memory and the wires to it (`Mem_SimWrapper`, and the `DecoupledPipe`s of `GPGPU_SimWrapper`).

use super::parts::{NEVER, advance, bit, first_bits, lowest, members};
use ventus_exec::LOCAL_WINDOW;
use ventus_machine::Machine;

/// The number of pipeline registers on the way to memory, and again on the way back.
const WIRE_STAGES: usize = 2;
/// The harness answers at once for addresses in local memory's window (`DELAY_LDS`).
const LOCAL_WINDOW_LATENCY: u64 = 1;

#[derive(Clone, Copy, Default)]
pub struct Transfer {
    pub line: u32,
    /// The L2 MSHR that awaits this read. A write has none.
    pub reader: Option<u8>,
}

pub struct Memory {
    latency: u64,
    interval: u64,
    line_bytes: u32,
    inbound: [Option<Transfer>; WIRE_STAGES],
    /// The transfers that memory is working on, each with the cycle from which it can be answered.
    slots: Box<[(Transfer, u64)]>,
    all_slots: u64,
    /// The set of the slots that hold a transfer.
    used: u64,
    next_accept: u64,
    outbound: [Option<Transfer>; WIRE_STAGES],
    in_flight: u32,
}

impl Memory {
    pub fn new(machine: &Machine) -> Self {
        Self {
            latency: machine.memory_latency.into(),
            interval: machine.memory_interval.into(),
            line_bytes: machine.line_bytes,
            inbound: [None; WIRE_STAGES],
            slots: vec![Default::default(); machine.memory_slots as usize].into(),
            all_slots: first_bits(machine.memory_slots),
            used: 0,
            next_accept: 0,
            outbound: [None; WIRE_STAGES],
            in_flight: 0,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight == 0
    }

    /// The first cycle after `now` in which anything can move, unless a transfer is sent.
    pub fn next_move(&self, now: u64) -> u64 {
        let [first, last] = self.inbound;
        if self.outbound.iter().any(Option::is_some) || first.is_some() && last.is_none() {
            return now + 1;
        }
        let accepts_at = if last.is_some() && self.used != self.all_slots { self.next_accept } else { NEVER };
        members(self.used).map(|slot| self.slots[slot].1).fold(accepts_at, u64::min)
    }

    /// Runs the cycle up to L2's side of the wires, and returns the answer that is there.
    pub fn tick(&mut self, now: u64) -> Option<Transfer> {
        if self.is_idle() {
            return None;
        }
        let answer = self.outbound[WIRE_STAGES - 1].take();
        self.in_flight -= u32::from(answer.is_some());
        advance(&mut self.outbound);

        let free_slot = if now >= self.next_accept { lowest(self.all_slots & !self.used) } else { None };
        if let Some(slot) = members(self.used).find(|&slot| self.slots[slot].1 <= now) {
            self.outbound[0] = Some(self.slots[slot].0);
            self.used &= !bit(slot);
        }
        if let Some(slot) = free_slot
            && let Some(transfer) = self.inbound[WIRE_STAGES - 1].take()
        {
            let local = LOCAL_WINDOW.contains(&transfer.line.wrapping_mul(self.line_bytes));
            self.slots[slot] = (transfer, now + if local { LOCAL_WINDOW_LATENCY } else { self.latency });
            self.used |= bit(slot);
            self.next_accept = now + self.interval;
        }
        advance(&mut self.inbound);
        answer
    }

    pub fn has_room(&self) -> bool {
        self.inbound[0].is_none()
    }

    pub fn send(&mut self, transfer: Transfer) {
        self.inbound[0] = Some(transfer);
        self.in_flight += 1;
    }
}
