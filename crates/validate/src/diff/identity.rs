//! Who a warp is. The RTL's lines name only a slot, so this is learnt from what the warp reads in its CSRs.

use ventus_exec::{LOCAL_WINDOW, Lanes, Launch, Place, Seat};
use ventus_isa::{Instruction, Meaning, Operand, csr};
use ventus_log::Fact;
use ventus_machine::Revision;
use ventus_program::PRIVATE_SLOTS;

use super::replay::Replay;
use super::shadow::{Route, Space};

#[derive(Debug, Clone, Copy)]
pub struct Identity {
    pub seat: Option<Seat>,
    /// The warp's place in the order in which the launch's warps started.
    pub serial: u64,
    pub group: [Option<u32>; 3],
    pub warp: Option<u32>,
    /// While the warp's number is unknown, this has a bit for each number that the ids in its lanes have ruled out.
    ruled_out: u64,
    local_base: Option<u32>,
    private_base: Option<u32>,
    /// The address of lane 0's first private word.
    private_origin: Option<u32>,
}

impl Identity {
    /// Makes an identity that knows only what the launch leaves no choice about.
    pub fn unknown(launch: &Launch, serial: u64, seat: Option<Seat>) -> Self {
        let only = |extent: u32| (extent == 1).then_some(0);
        Self {
            seat,
            serial,
            group: launch.groups.map(only),
            warp: only(launch.warps_per_group),
            ruled_out: 0,
            local_base: None,
            private_base: None,
            private_origin: None,
        }
    }

    pub fn known(launch: &Launch, serial: u64, group: u32, warp: u32) -> Self {
        Self { group: launch.group_at(group).map(Some), warp: Some(warp), ..Self::unknown(launch, serial, None) }
    }

    /// Learns from the result of an instruction, if it reads a CSR.
    pub fn learn_from_read(&mut self, instruction: &Instruction, fact: &Fact, replay: &Replay) {
        let ([_, Operand::Immediate(number), _], Fact::Write { values, .. }) = (instruction.sources, fact) else {
            return;
        };
        match instruction.meaning() {
            Meaning::Csr(_) => self.learn(number, values[0], replay),
            Meaning::VectorCsr => self.learn_lanes(number, values, replay),
            _ => {}
        }
    }

    /// Takes what the log shows a CSR to hold, unless that is already known or cannot be.
    pub fn learn(&mut self, number: u32, value: u32, replay: &Replay) {
        let launch = replay.launch;
        let (fact, value, possible) = match number {
            csr::WARP => (&mut self.warp, value, value < launch.warps_per_group),
            csr::FIRST_ITEM => {
                let warp = value / launch.lanes;
                (&mut self.warp, warp, value.is_multiple_of(launch.lanes) && warp < launch.warps_per_group)
            }
            csr::GROUP_X..=csr::GROUP_Z => {
                let axis = (number - csr::GROUP_X) as usize;
                (&mut self.group[axis], value, value < launch.groups[axis])
            }
            csr::LOCAL_BASE => (&mut self.local_base, value, LOCAL_WINDOW.contains(&value) && value.is_multiple_of(4)),
            csr::PRIVATE_BASE => (&mut self.private_base, value, is_private_base(value, launch)),
            // The RTL goes on counting groups in later launches.
            csr::GROUP_TAG if replay.launch_index == 0 && value < launch.group_count() => {
                let group = launch.group_at(value);
                self.group = std::array::from_fn(|axis| self.group[axis].or(Some(group[axis])));
                return;
            }
            _ => return,
        };
        *fact = fact.or(possible.then_some(value));
    }

    /// Learns from what `csrr.v` shows, as [`Self::learn`] does. Several warps may have the same ids along one axis.
    pub fn learn_lanes(&mut self, number: u32, values: &Lanes, replay: &Replay) {
        let (launch, first) = (replay.launch, values[0]);
        let Launch { groups, local_size, global_offset, .. } = *launch;
        let mut in_launch = [None; 3];
        match number {
            csr::GLOBAL_X..=csr::GLOBAL_Z => {
                let axis = (number - csr::GLOBAL_X) as usize;
                in_launch[axis] = Some(first.wrapping_sub(global_offset[axis]));
            }
            csr::GLOBAL_LINEAR => {
                let [x, y] = [0, 1].map(|axis| groups[axis] * local_size[axis]);
                in_launch = [first % x, first / x % y, first / x / y].map(Some);
            }
            csr::LOCAL_X..=csr::LOCAL_Z => {}
            _ => return self.learn(number, first, replay),
        }
        for (axis, id) in in_launch.into_iter().enumerate() {
            let group = id.map(|id| id / local_size[axis]).filter(|&group| group < groups[axis]);
            self.group[axis] = self.group[axis].or(group);
        }
        let fits = |&warp: &u32| {
            let place = Place { warp, ..self.place(launch, false) };
            let items = place.items() as usize;
            self.ruled_out >> warp & 1 == 0 && place.ids(number)[..items] == values[..items]
        };
        let possible = (0..launch.warps_per_group.min(u64::BITS)).filter(fits).fold(0u64, |set, warp| set | 1 << warp);
        if possible != 0 {
            self.ruled_out = !possible;
            self.warp = self.warp.or(possible.is_power_of_two().then_some(possible.trailing_zeros()));
        }
    }

    /// Learns the origin that a private access shows, unless that is already known or cannot be.
    pub fn learn_private_origin(&mut self, origin: u32, launch: &Launch) {
        let fits = |warp: u32| is_private_base(origin.wrapping_sub(4 * warp * launch.lanes), launch);
        let possible = self.warp.map_or_else(|| (0..launch.warps_per_group).any(fits), fits);
        self.private_origin = self.private_origin.or(possible.then_some(origin));
    }

    /// Returns the warp's place, with a guess for what is not known. A private access takes its base from the origin,
    /// and not from the CSR.
    pub fn place(&self, launch: &Launch, for_private_access: bool) -> Place {
        let (group, warp) =
            (self.group.map(|index| index.unwrap_or(0)), self.warp.unwrap_or(self.ruled_out.trailing_ones()));
        let group_index = index_of(group, launch);
        let nominal =
            launch.private_base.wrapping_add(group_index.wrapping_mul(launch.private_bytes_per_group() as u32));
        let from_origin = self.private_origin.map(|origin| origin.wrapping_sub(4 * warp * launch.lanes));
        Place {
            lanes: launch.lanes,
            warp,
            warps: launch.warps_per_group,
            group_index,
            group,
            metadata: launch.metadata,
            local_base: self.local_base.unwrap_or(LOCAL_WINDOW.start),
            private_base: if for_private_access { from_origin } else { self.private_base }.unwrap_or(nominal),
            grid: launch.grid(),
            // A log is followed through any instruction that it has run.
            revision: Revision::Ventus2026,
        }
    }

    /// The group's index and the warp's number, once both are known.
    pub fn name(&self, launch: &Launch) -> Option<(u32, u32)> {
        let [x, y, z] = self.group;
        Some((index_of([x?, y?, z?], launch), self.warp?))
    }

    /// Returns the warp's group and number, or else the first ones that it could have and that no other warp has taken.
    pub fn likeliest(&self, replay: &Replay) -> ([u32; 3], u32) {
        let launch = replay.launch;
        let warp = self.warp.unwrap_or(self.seat.map_or(0, |seat| seat.slot) % launch.warps_per_group);
        let could_be = |&index: &u32| {
            let fits = self.group.iter().zip(launch.group_at(index)).all(|(known, it)| known.is_none_or(|at| at == it));
            fits && (self.name(launch).is_some() || !replay.named.contains(&(index, warp)))
        };
        let free = (0..launch.group_count()).find(could_be);
        (free.map_or(self.place(launch, false).group, |index| launch.group_at(index)), warp)
    }

    pub fn route(&self, is_private: bool) -> Route {
        let [local, private] = self.spaces();
        if is_private {
            Route { local: private, elsewhere: private }
        } else {
            Route { local, elsewhere: Space::Global }
        }
    }

    /// Returns the warp's local and private memory.
    pub fn spaces(&self) -> [Space; 2] {
        // Spike has one group at a time.
        let local = Space::Local { sm: self.seat.map_or(0, |seat| seat.sm), base: self.seat.and(self.local_base) };
        [local, Space::Private { warp: self.serial }]
    }
}

fn index_of([x, y, z]: [u32; 3], launch: &Launch) -> u32 {
    (z * launch.groups[1] + y) * launch.groups[0] + x
}

/// Whether a private base is possible. Upstream's models index the pool by group, by slot or by warp, or not at all.
fn is_private_base(base: u32, launch: &Launch) -> bool {
    let bytes_per_warp = launch.private_bytes.wrapping_mul(launch.lanes);
    let pools = [launch.private_base, PRIVATE_SLOTS.start as u32];
    pools.iter().any(|pool| base.wrapping_sub(*pool).is_multiple_of(bytes_per_warp))
}
