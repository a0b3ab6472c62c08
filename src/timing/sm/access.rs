//! A load or store as the RTL's address stage sees it (`AddrCalculate`), and its division into one request for each
//! line.

use super::residents::Resident;
use super::units::Completion;
use crate::exec::{Execution, LOCAL_WINDOW, Lanes, Place};
use crate::isa::{Addressing, Instruction, Meaning};
use crate::machine::Machine;
use crate::timing::message::Kind;

#[derive(Clone, Copy)]
pub struct Access {
    pub addresses: Lanes,
    /// Those that have yet to be requested.
    pub lanes: u32,
    pub kind: Kind,
    pub completion: Completion,
    pub is_local: bool,
    /// The RTL decodes no atomic, but its address stage would send their lanes one by one. Each is timed as a read.
    lane_by_lane: bool,
}

impl Access {
    /// The lowest waiting lane's line, and the lanes that go with it.
    pub fn next_line(&self, line_bits: u32) -> (u32, u32) {
        let first = self.lanes.trailing_zeros() % u32::BITS;
        let line = self.addresses[first as usize] >> line_bits;
        if self.lane_by_lane || self.lanes.is_power_of_two() {
            return (line, 1 << first);
        }
        (line, self.lanes & lanes_where(&self.addresses, |address| address >> line_bits == line))
    }
}

fn lanes_where(addresses: &Lanes, holds: impl Fn(u32) -> bool) -> u32 {
    addresses.iter().enumerate().fold(0, |lanes, (lane, &address)| lanes | u32::from(holds(address)) << lane)
}

pub struct AddressMap {
    local_bytes: u32,
    lanes: u32,
    /// The number of this SM's first group slot among all, if private memory goes by slot.
    first_slot: Option<u32>,
}

impl AddressMap {
    pub fn new(machine: &Machine, sm: u8) -> Self {
        let first_slot = machine.private_memory_by_slot.then_some(u32::from(sm) * machine.groups_per_sm);
        Self { local_bytes: machine.local_memory_bytes, lanes: machine.lanes, first_slot }
    }

    /// For an instruction that the warp has yet to run.
    pub fn access(
        &self,
        instruction: &Instruction,
        resident: Resident,
        completion: Completion,
        execution: &Execution,
    ) -> Access {
        let meaning = instruction.meaning();
        let (addresses, lanes) = match meaning {
            Meaning::Load(Addressing::Private, _) | Meaning::Store(Addressing::Private, _) => {
                let lanes = execution.warp(resident.id).lanes_for(instruction);
                (self.private_addresses(instruction, resident, execution), lanes)
            }
            _ => execution.addresses(resident.id, instruction),
        };
        // An access with no lane is timed as one with the first.
        let lanes = lanes.max(1);
        let in_window = |address: u32| address.wrapping_sub(LOCAL_WINDOW.start) < self.local_bytes;
        let first_is_local = in_window(addresses[lanes.trailing_zeros() as usize]);
        let is_local = first_is_local && lanes & !lanes_where(&addresses, in_window) == 0;
        let kind = if matches!(meaning, Meaning::Store(..)) { Kind::Write } else { Kind::Read };
        let lane_by_lane = !matches!(meaning, Meaning::Load(..) | Meaning::Store(..));
        Access { addresses, lanes, kind, completion, is_local, lane_by_lane }
    }

    /// The RTL interleaves by the machine's lanes, not the launch's, and also steps the base from warp to warp.
    fn private_addresses(&self, instruction: &Instruction, resident: Resident, execution: &Execution) -> Lanes {
        let (launch, warp) = (execution.launch(), execution.warp(resident.id));
        let group = self.first_slot.map_or(warp.place.group_index, |first| first + resident.group_slot as u32);
        let warps_before = group.wrapping_mul(launch.warps_per_group).wrapping_add(resident.id.index);
        let bytes_per_warp = launch.private_bytes.wrapping_mul(launch.lanes);
        let private_base = launch.private_base.wrapping_add(warps_before.wrapping_mul(bytes_per_warp));
        let place = Place { lanes: self.lanes, private_base, ..warp.place };
        Lanes::from_fn(|lane| {
            let offset = warp.read(instruction.sources[0], lane).wrapping_add(warp.read(instruction.sources[1], lane));
            place.address(Addressing::Private, offset & !3, 0, lane as u32)
        })
    }
}
