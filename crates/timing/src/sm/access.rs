//! A load or store as the RTL's address stage sees it (`AddrCalculate`), and its division into one request for each
//! line.

use super::completion::Completion;
use super::register::Register;
use super::residents::Resident;
use crate::message::Kind;
use ventus_exec::{Execution, LOCAL_WINDOW, Lanes, MAX_LANES, Place, Warp};
use ventus_isa::{Addressing, Instruction, Meaning, Operand};
use ventus_machine::Machine;

#[derive(Clone, Copy)]
pub struct Access {
    /// Each lane's address. A scalar access sets only the first.
    pub addresses: Lanes,
    /// The lanes that have yet to be requested.
    pub lanes: u32,
    pub kind: Kind,
    pub completion: Completion,
    pub is_local: bool,
    /// Whether each lane is a request of its own, as for an atomic. The RTL decodes no atomic, but its address stage
    /// would send the lanes one by one. Each is timed as a read.
    lane_by_lane: bool,
}

impl Access {
    pub fn blank() -> Self {
        let completion = Completion::new(0, Register::NONE, 0);
        Self { addresses: Lanes::ZERO, lanes: 0, kind: Kind::Read, completion, is_local: false, lane_by_lane: false }
    }

    /// Returns the line of the lowest waiting lane, and all the waiting lanes that one request for it serves.
    pub fn next_line(&self, line_bits: u32) -> (u32, u32) {
        let first = self.lanes.trailing_zeros() % u32::BITS;
        let line = self.addresses[first as usize] >> line_bits;
        if self.lane_by_lane || self.lanes.is_power_of_two() {
            return (line, 1 << first);
        }
        (line, self.lanes & lanes_where(&self.addresses, |address| address >> line_bits == line))
    }
}

/// Returns the set of the lanes whose address passes a test. It has no branch, so that even SSE2 can vectorise it.
#[inline(always)]
fn lanes_where(addresses: &Lanes, holds: impl Fn(u32) -> bool) -> u32 {
    let bits = Lanes::from_fn(|lane| 1 << lane);
    (0..MAX_LANES).fold(0, |lanes, lane| lanes | bits[lane] & u32::from(holds(addresses[lane])).wrapping_neg())
}

/// An operand's value in every lane, for an instruction that the warp has yet to run.
#[inline(always)]
pub fn operand_lanes(warp: &Warp, operand: Operand) -> Lanes {
    match operand {
        Operand::Vector(register) => warp.v[usize::from(register)],
        Operand::Lane => Lanes::from_fn(|lane| lane as u32),
        uniform => Lanes([warp.read(uniform, 0); MAX_LANES]),
    }
}

pub struct AddressMap {
    local_bytes: u32,
    lanes: u32,
    /// If private memory belongs to group slots, the number of this SM's first slot among those of all SMs.
    first_slot: Option<u32>,
}

impl AddressMap {
    pub fn new(machine: &Machine, sm: u8) -> Self {
        let first_slot = machine.private_memory_by_slot.then_some(u32::from(sm) * machine.groups_per_sm);
        Self { local_bytes: machine.local_memory_bytes, lanes: machine.lanes, first_slot }
    }

    /// Fills in an `access` for an instruction that the warp has yet to run.
    #[inline(always)]
    pub fn locate(&self, access: &mut Access, instruction: &Instruction, resident: Resident, execution: &Execution) {
        let (meaning, warp) = (instruction.meaning(), execution.warp(resident.id));
        let Access { addresses, .. } = access;
        let addressing = match meaning {
            Meaning::Load(addressing, _) | Meaning::Store(addressing, _) => Some(addressing),
            _ => None,
        };
        let scalar = |operand: Operand| warp.read(operand, 0);
        match (addressing, instruction.sources) {
            (Some(Addressing::Private), _) => *addresses = self.private_addresses(instruction, resident, execution),
            (Some(Addressing::Flat), [a, b, _]) if !instruction.is_vector() => {
                addresses[0] = scalar(a).wrapping_add(scalar(b))
            }
            (Some(Addressing::Flat), [Operand::Vector(vector), rest, _] | [rest, Operand::Vector(vector), _])
                if !matches!(rest, Operand::Vector(_) | Operand::Lane) =>
            {
                let (vector, rest) = (&warp.v[usize::from(vector)], scalar(rest));
                *addresses = Lanes::from_fn(|lane| vector[lane].wrapping_add(rest));
            }
            (Some(Addressing::Consecutive), [base @ Operand::Scalar(_), ..]) => {
                let base = scalar(base);
                *addresses = Lanes::from_fn(|lane| base.wrapping_add(4 * lane as u32));
            }
            _ => *addresses = warp.addresses(instruction),
        }
        // An access with no lane is timed as one with the first.
        let lanes = warp.lanes_for(instruction).max(1);
        let in_window = |address: u32| address.wrapping_sub(LOCAL_WINDOW.start) < self.local_bytes;
        access.is_local = in_window(addresses[lanes.trailing_zeros() as usize])
            && (lanes.is_power_of_two() || lanes & !lanes_where(addresses, in_window) == 0);
        access.lanes = lanes;
        access.kind = if matches!(meaning, Meaning::Store(..)) { Kind::Write } else { Kind::Read };
        access.lane_by_lane = addressing.is_none();
    }

    /// The RTL interleaves by the machine's lanes, not the launch's, and also steps the base from warp to warp.
    fn private_addresses(&self, instruction: &Instruction, resident: Resident, execution: &Execution) -> Lanes {
        let (launch, warp) = (execution.launch(), execution.warp(resident.id));
        let group = self.first_slot.map_or(warp.place.group_index, |first| first + resident.group_slot as u32);
        let warps_before = group.wrapping_mul(launch.warps_per_group).wrapping_add(resident.id.index);
        let bytes_per_warp = launch.private_bytes.wrapping_mul(launch.lanes);
        let private_base = launch.private_base.wrapping_add(warps_before.wrapping_mul(bytes_per_warp));
        let place = Place { lanes: self.lanes, private_base, ..warp.place };
        let (a, b) = (operand_lanes(warp, instruction.sources[0]), operand_lanes(warp, instruction.sources[1]));
        Lanes::from_fn(|lane| place.address(Addressing::Private, a[lane].wrapping_add(b[lane]) & !3, 0, lane as u32))
    }
}
