//! The architectural state of a warp, with its SIMT stack.

use super::csr::Csrs;
use super::lanes::{Lanes, MAX_LANES, all_ones_if, first_lanes, lanes_in};
use super::launch::Grid;
use ventus_isa::{Addressing, Condition, Instruction, Meaning, Operand, Prefix};
use ventus_machine::Revision;

/// A prefix can name this many registers of each kind.
pub const REGISTERS: usize = 256;

/// A slot for a resident group. It is reused once that group has ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct GroupId(pub u32);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct WarpId {
    pub group: GroupId,
    /// The warp's number in its group.
    pub index: u32,
}

/// A warp's state. The small fields come first, so that comparing two warps usually ends early.
#[derive(Debug, Clone, PartialEq, Eq)]
#[repr(C)]
pub struct Warp {
    pub pc: u32,
    /// The pc of the instruction before, which is to blame for a wild pc.
    pub(super) last_pc: Option<u32>,
    pub status: Status,
    mask: u32,
    active_count: u32,
    pub place: Place,
    pub(super) csrs: Csrs,
    stack: Vec<Deferred>,
    pub x: [u32; REGISTERS],
    /// The address and value of each lane's last `lr.w`.
    pub(super) reservations: [Option<(u32, u32)>; MAX_LANES],
    /// A copy of the mask, as all ones or zero in each lane.
    lane_on: Lanes,
    pub v: [Lanes; REGISTERS],
    pub seat: Seat,
    /// What the last instruction adds to the next. Only stepping by single words leaves one here.
    pub prefix: Prefix,
    /// The last result that the plain path sent to `x0`.
    pub(super) discarded: u32,
}

/// Where a warp sits in the hardware. In functional mode it is the slot of its own number on SM 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seat {
    pub sm: u32,
    pub slot: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Running,
    /// The pc is already past the barrier.
    AtBarrier,
    Ended,
}

/// What the dispatcher tells a warp, and the work-item CSRs show.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Place {
    pub lanes: u32,
    pub warp: u32,
    pub warps: u32,
    pub group_index: u32,
    pub group: [u32; 3],
    pub metadata: u32,
    pub local_base: u32,
    pub private_base: u32,
    pub grid: Grid,
    /// The revision decides which instructions there are.
    pub revision: Revision,
}

/// An entry of the SIMT stack.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Deferred {
    join_pc: u32,
    resume_pc: u32,
    mask: u32,
}

impl Warp {
    pub(super) fn new() -> Self {
        Self {
            pc: 0,
            last_pc: None,
            status: Status::Ended,
            mask: 0,
            active_count: 0,
            place: Place::default(),
            csrs: Csrs::default(),
            stack: Vec::new(),
            x: [0; REGISTERS],
            reservations: [None; MAX_LANES],
            lane_on: Lanes::ZERO,
            v: [Lanes::ZERO; REGISTERS],
            seat: Seat::default(),
            prefix: Prefix::default(),
            discarded: 0,
        }
    }

    /// A warp outside any launch, with all its lanes active.
    pub fn starting_at(pc: u32, place: Place) -> Self {
        let mut warp = Self::new();
        warp.restart(pc, place, place.lanes, 0);
        warp
    }

    /// Starts afresh with zeroed registers, given that only the first `vector_registers` can have been written.
    pub(super) fn restart(&mut self, pc: u32, place: Place, items: u32, vector_registers: usize) {
        (self.pc, self.last_pc) = (pc, None);
        self.status = Status::Running;
        (self.place, self.seat, self.prefix) = (place, Seat { sm: 0, slot: place.warp }, Prefix::default());
        let mask = first_lanes(items.min(place.lanes));
        if self.mask != mask {
            self.set_mask(mask);
        }
        self.csrs.restart(place.lanes);
        self.stack.clear();
        self.x.fill(0);
        self.reservations.fill(None);
        self.v[..vector_registers].fill(Lanes::ZERO);
    }

    /// The active lanes.
    #[inline(always)]
    pub fn mask(&self) -> u32 {
        self.mask
    }

    #[inline(always)]
    pub fn active_count(&self) -> u32 {
        self.active_count
    }

    #[inline(always)]
    pub(super) fn all_active(&self) -> bool {
        self.active_count == self.place.lanes
    }

    #[inline(always)]
    pub(super) fn lane_on(&self) -> &Lanes {
        &self.lane_on
    }

    #[inline(always)]
    pub fn set_mask(&mut self, mask: u32) {
        self.mask = mask;
        self.active_count = mask.count_ones();
        self.lane_on = Lanes::from_fn(|lane| all_ones_if(mask & 1 << lane != 0));
    }

    #[inline(always)]
    pub(super) fn set_x(&mut self, register: u8, value: u32) {
        self.x[usize::from(register)] = value;
        self.x[0] = 0;
    }

    /// An operand's value in one lane, for the instruction at the pc.
    #[inline]
    pub fn read(&self, operand: Operand, lane: usize) -> u32 {
        match operand {
            Operand::None => 0,
            Operand::Scalar(register) => self.x[usize::from(register)],
            Operand::Vector(register) => self.v[usize::from(register)][lane],
            Operand::Immediate(value) => value,
            Operand::Pc => self.pc,
            Operand::Lane => lane as u32,
        }
    }

    #[inline]
    pub fn write(&mut self, operand: Operand, lane: usize, value: u32) {
        match operand {
            Operand::Scalar(0) => self.discarded = value,
            Operand::Scalar(register) => self.set_x(register, value),
            Operand::Vector(register) => self.v[usize::from(register)][lane] = value,
            _ => {}
        }
    }

    /// The lanes for which an instruction acts. A scalar one acts once, as lane 0, whatever the mask.
    #[inline]
    pub fn lanes_for(&self, instruction: &Instruction) -> u32 {
        match (instruction.is_vector(), instruction.masked) {
            (false, _) => 1,
            (true, false) if matches!(instruction.meaning(), Meaning::VectorCsr) => first_lanes(self.place.lanes),
            (true, false) => self.mask,
            (true, true) => self.mask & self.v[0][0],
        }
    }

    /// The address that a memory instruction would access in each lane, active or not.
    #[inline]
    pub fn addresses(&self, instruction: &Instruction) -> Lanes {
        let addressing = match instruction.meaning() {
            Meaning::Load(addressing, _) | Meaning::Store(addressing, _) => addressing,
            _ => Addressing::Flat,
        };
        if let (Addressing::Flat, [Operand::Vector(pointers), Operand::Immediate(offset), _]) =
            (addressing, instruction.sources)
        {
            return Lanes::from_fn(|lane| self.v[usize::from(pointers)][lane].wrapping_add(offset));
        }
        let (a, b) = (self.read_lanes(instruction.sources[0]), self.read_lanes(instruction.sources[1]));
        Lanes::from_fn(|lane| self.place.address(addressing, a[lane], b[lane], lane as u32))
    }

    #[inline]
    pub(super) fn read_lanes(&self, operand: Operand) -> Lanes {
        match operand {
            Operand::Vector(register) => self.v[usize::from(register)],
            Operand::Lane => Lanes::from_fn(|lane| lane as u32),
            uniform => Lanes([self.read(uniform, 0); MAX_LANES]),
        }
    }

    /// The active lanes that would take a vector branch.
    pub fn lanes_where(&self, condition: Condition, branch: &Instruction) -> u32 {
        let [left, right, _] = branch.sources;
        let taken = lanes_in(self.mask).filter(|&lane| condition.holds(self.read(left, lane), self.read(right, lane)));
        taken.fold(0, |mask, lane| mask | 1 << lane)
    }

    /// Sends the `taken` lanes to `target` and the rest to `next`. Returns whether the pc went to the target.
    #[inline(always)]
    pub fn branch(&mut self, taken: u32, target: u32, next: u32) -> bool {
        let (taken, fallen) = (taken & self.mask, !taken & self.mask);
        // The side with fewer lanes runs first, which bounds the depth of nesting.
        let jumps = taken != 0 && (fallen == 0 || taken.count_ones() <= fallen.count_ones());
        self.pc = if jumps { target } else { next };
        if taken != 0 && fallen != 0 {
            let (now, later, resume_pc) = if jumps { (taken, fallen, next) } else { (fallen, taken, target) };
            let join_pc = self.csrs.reconvergence;
            self.stack.push(Deferred { join_pc, resume_pc: join_pc, mask: self.mask });
            self.stack.push(Deferred { join_pc, resume_pc, mask: later });
            self.set_mask(now);
        }
        jumps
    }

    /// Runs the `join` at `pc`. Returns whether it resumed a deferred path.
    #[inline(always)]
    pub(super) fn join(&mut self, pc: u32) -> bool {
        let Some(deferred) = self.stack.pop_if(|top| top.join_pc == pc) else {
            self.pc = pc.wrapping_add(4);
            return false;
        };
        self.pc = deferred.resume_pc;
        self.set_mask(deferred.mask);
        true
    }

    /// Lets a group past its barrier once no warp of it runs. Returns whether it did.
    pub(super) fn release_barrier(group: &mut [Self]) -> bool {
        if group.iter().any(|warp| warp.status == Status::Running) {
            return false;
        }
        for warp in group {
            if warp.status == Status::AtBarrier {
                warp.status = Status::Running;
            }
        }
        true
    }

    /// The entries on the SIMT stack: two for each divergence, less those that a `join` has taken.
    pub fn stack_depth(&self) -> usize {
        self.stack.len()
    }

    /// Lists the SIMT stack from its bottom. Each entry has the pc of its join, the pc at which its lanes go on, and
    /// those lanes.
    pub fn deferred(&self) -> impl DoubleEndedIterator<Item = [u32; 3]> {
        self.stack.iter().map(|entry| [entry.join_pc, entry.resume_pc, entry.mask])
    }

    #[cfg(target_arch = "x86_64")]
    pub(super) fn set_deferred(&mut self, entries: impl Iterator<Item = [u32; 3]>) {
        self.stack.clear();
        self.stack.extend(entries.map(|[join_pc, resume_pc, mask]| Deferred { join_pc, resume_pc, mask }));
    }

    /// If the warp is diverged, this returns the pc of the `join` that it awaits, and the lanes that are set aside.
    pub fn divergence(&self) -> Option<(u32, u32)> {
        Some((self.stack.last()?.join_pc, self.stack.first()?.mask & !self.mask))
    }
}

impl Place {
    pub fn first_item(&self) -> u32 {
        self.warp * self.lanes
    }

    #[inline(always)]
    pub fn address(&self, addressing: Addressing, a: u32, b: u32, lane: u32) -> u32 {
        match addressing {
            Addressing::Flat => a.wrapping_add(b),
            Addressing::Consecutive => a.wrapping_add(4 * lane),
            Addressing::Strided => a.wrapping_add(b.wrapping_mul(lane)),
            // Private words are interleaved across the whole work-group.
            Addressing::Private => {
                let offset = a.wrapping_add(b);
                let row = (offset & !3).wrapping_mul(self.warps * self.lanes);
                self.private_base.wrapping_add(row).wrapping_add(4 * (self.first_item() + lane) + (offset & 3))
            }
        }
    }
}
