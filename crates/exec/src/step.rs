//! The plain path: any instruction, one lane at a time. It alone raises traps, and the fast path is tested against it.

use super::across_lanes;
use super::bus::Bus;
use super::lanes::{Lanes, lanes_in};
use super::stop::{Access, BusError, Trap};
use super::warp::{Status, Warp};
use ventus_isa::softfloat::{Environment, Rounding};
use ventus_isa::{CsrOp, FloatOp, Instruction, Meaning, Operand, Prefix, Width};
use ventus_machine::Revision;

/// Where an instruction left its warp.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// A jump, a branch that went to its target, or a `join` that popped.
    Jump,
    Barrier,
    End,
}

/// Returns the first instruction from `pc` on that is no prefix, with its pc. The last prefix before it is applied.
pub(super) fn fetch(
    mut pc: u32,
    mut decode: impl FnMut(u32) -> Result<Instruction, Trap>,
) -> (u32, Result<Instruction, Trap>) {
    let mut prefix = Prefix::default();
    loop {
        let instruction = decode(pc);
        match instruction.ok().and_then(|instruction| instruction.as_prefix()) {
            Some(next) => (pc, prefix) = (pc.wrapping_add(4), next),
            None => return (pc, instruction.map(|instruction| instruction.with_prefix(prefix))),
        }
    }
}

pub(super) fn decode(word: Option<u32>, pc: u32) -> Result<Instruction, Trap> {
    if !pc.is_multiple_of(4) {
        return Err(Trap::BadPc(pc));
    }
    let word = word.ok_or(Trap::BadPc(pc))?;
    Instruction::decode(word).ok_or(Trap::IllegalWord(word))
}

/// Whether the instruction is newer than this revision of the machine.
pub(super) fn is_illegal_on(instruction: &Instruction, revision: Revision) -> bool {
    instruction.row.needs_2026 && revision == Revision::Ventus2025
}

/// Runs the instruction at the warp's pc. After a trap the pc still points at it.
pub(super) fn step(warp: &mut Warp, instruction: &Instruction, bus: &mut impl Bus) -> Result<Flow, Trap> {
    if is_illegal_on(instruction, warp.place.revision) {
        return Err(Trap::Needs2026);
    }
    let (pc, next) = (warp.pc, warp.pc.wrapping_add(4));
    let destination = instruction.destination;
    let [a, b, c] = instruction.sources.map(|source| warp.read(source, 0));
    let mut flow = Flow::Next;
    match instruction.meaning() {
        Meaning::Int(operation) => for_each_lane(warp, instruction, |_, [a, b, c]| operation.apply(a, b, c)),
        Meaning::Float(operation) => float(warp, instruction, operation)?,
        Meaning::Merge => {
            let chosen = warp.v[0][0];
            for_each_lane(warp, instruction, |lane, [a, b, _]| if chosen >> lane & 1 == 1 { a } else { b });
        }
        Meaning::Extract => {
            let highest = lanes_in(warp.mask()).last().unwrap_or(0);
            warp.write(destination, 0, warp.read(instruction.sources[0], highest));
        }
        Meaning::TileMultiply => tile_multiply(warp, instruction)?,
        Meaning::Mma => across_lanes::mma(warp, instruction)?,
        Meaning::Shuffle(kind) => across_lanes::shuffle(warp, instruction, kind),
        Meaning::Widen(format) => for_each_lane(warp, instruction, |_, [a, ..]| format.widen(a)),
        Meaning::Narrow(format) => for_each_lane(warp, instruction, |_, [a, ..]| format.narrow(a)),
        Meaning::Packed(format, operation) => {
            for_each_lane(warp, instruction, |_, [a, b, c]| operation.apply(format, a, b, c));
        }
        Meaning::Approximate(format, function) => {
            for_each_lane(warp, instruction, |_, [a, ..]| function.apply(format, a));
        }
        Meaning::VectorCsr => {
            let values = warp.read_csr_lanes(b)?;
            for_each_lane(warp, instruction, |lane, _| values[lane]);
        }
        Meaning::Load(..)
        | Meaning::Store(..)
        | Meaning::Atomic(_)
        | Meaning::LoadReserved
        | Meaning::StoreConditional => {
            access_memory(warp, instruction, bus)?;
        }
        Meaning::Branch(condition) if condition.holds(a, b) => {
            warp.pc = pc.wrapping_add(c);
            return Ok(Flow::Jump);
        }
        Meaning::Jump => {
            warp.write(destination, 0, next);
            warp.pc = a.wrapping_add(b) & !1;
            return Ok(Flow::Jump);
        }
        Meaning::SimtBranch(condition) => {
            let taken = warp.lanes_where(condition, instruction);
            return Ok(if warp.branch(taken, pc.wrapping_add(c), next) { Flow::Jump } else { Flow::Next });
        }
        Meaning::Join => return Ok(if warp.join(pc) { Flow::Jump } else { Flow::Next }),
        Meaning::SetReconvergence => {
            warp.csrs.reconvergence = a.wrapping_add(b);
            warp.write(destination, 0, a.wrapping_add(b));
        }
        Meaning::Csr(operation) => {
            let old = warp.read_csr(b)?;
            match operation {
                CsrOp::Write => warp.write_csr(b, a)?,
                _ if matches!(instruction.sources[0], Operand::Scalar(0) | Operand::Immediate(0)) => {}
                CsrOp::Set => warp.write_csr(b, old | a)?,
                CsrOp::Clear => warp.write_csr(b, old & !a)?,
            }
            warp.write(destination, 0, old);
        }
        Meaning::SetVectorLength => {
            warp.csrs.vector_type = b;
            warp.csrs.vector_length = match (instruction.sources[0], destination) {
                (Operand::Scalar(0), Operand::Scalar(0)) => warp.csrs.vector_length,
                (Operand::Scalar(0), _) => warp.place.lanes,
                _ => a.min(warp.place.lanes),
            };
            warp.write(destination, 0, warp.csrs.vector_length);
        }
        Meaning::Barrier => (warp.status, flow) = (Status::AtBarrier, Flow::Barrier),
        Meaning::End => match warp.divergence() {
            Some((join_pc, waiting)) => return Err(Trap::DivergentEnd { join_pc, waiting }),
            None => (warp.status, flow) = (Status::Ended, Flow::End),
        },
        Meaning::Trap => return Err(Trap::Requested),
        Meaning::Branch(_) | Meaning::Fence | Meaning::SubgroupBarrier | Meaning::Prefix(_) => {}
    }
    warp.pc = next;
    Ok(flow)
}

fn for_each_lane(warp: &mut Warp, instruction: &Instruction, mut compute: impl FnMut(usize, [u32; 3]) -> u32) {
    for lane in lanes_in(warp.lanes_for(instruction)) {
        let result = compute(lane, instruction.sources.map(|source| warp.read(source, lane)));
        warp.write(instruction.destination, lane, result);
    }
}

fn environment(warp: &Warp, instruction: &Instruction) -> Result<Environment, Trap> {
    let mode = instruction.static_rounding().unwrap_or(warp.csrs.rounding);
    Rounding::ALL.get(mode as usize).copied().map(Environment::new).ok_or(Trap::InvalidRounding(mode))
}

fn float(warp: &mut Warp, instruction: &Instruction, operation: FloatOp) -> Result<(), Trap> {
    let mut environment =
        if operation.rounds() { environment(warp, instruction)? } else { Environment::new(Rounding::NearestEven) };
    for_each_lane(warp, instruction, |_, [a, b, c]| operation.in_software(a, b, c, &mut environment));
    warp.csrs.flags |= environment.flags;
    Ok(())
}

/// Runs `vftta` by fused multiply-adds with k ascending. Lanes beyond the result keep their values.
fn tile_multiply(warp: &mut Warp, instruction: &Instruction) -> Result<(), Trap> {
    let (side, depth) = match warp.place.lanes {
        32 => (4, 8),
        8 => (2, 4),
        _ => (2, 2),
    };
    let mut environment = environment(warp, instruction)?;
    let [a, b, _] = instruction.sources.map(|source| warp.read_lanes(source));
    for_each_lane(warp, instruction, |lane, [_, _, c]| {
        let (row, column) = (lane / side, lane % side);
        let terms = if row < side { 0..depth } else { 0..0 };
        terms.fold(c, |sum, k| environment.mul_add(a[row * depth + k], b[column * depth + k], sum))
    });
    warp.csrs.flags |= environment.flags;
    Ok(())
}

fn access_memory(warp: &mut Warp, instruction: &Instruction, bus: &mut impl Bus) -> Result<(), Trap> {
    let (width, writes) = match instruction.meaning() {
        Meaning::Load(_, width) => (width, false),
        Meaning::Store(_, width) => (width, true),
        meaning => (Width::U32, meaning != Meaning::LoadReserved),
    };
    let addresses: Lanes = warp.addresses(instruction);
    for lane in lanes_in(warp.lanes_for(instruction)) {
        let address = addresses[lane];
        let access =
            || Access { lane: instruction.is_vector().then_some(lane as u32), address, bytes: width.bytes(), writes };
        if !address.is_multiple_of(width.bytes()) {
            return Err(Trap::Misaligned(access()));
        }
        let result = access_lane(warp, instruction, lane, address, bus).map_err(|error| match error {
            BusError::Unmapped => Trap::OutOfBounds(access()),
            BusError::HostIsFull => Trap::HostIsFull(access()),
        })?;
        warp.write(instruction.destination, lane, result);
    }
    Ok(())
}

fn access_lane(
    warp: &mut Warp,
    instruction: &Instruction,
    lane: usize,
    address: u32,
    bus: &mut impl Bus,
) -> Result<u32, BusError> {
    let data = warp.read(instruction.sources[2], lane);
    match instruction.meaning() {
        Meaning::Load(_, width) => bus.load(address, width),
        Meaning::Store(_, width) => bus.store(address, width, data).map(|()| 0),
        meaning => {
            let old = bus.load(address, Width::U32)?;
            match meaning {
                Meaning::Atomic(operation) => bus.store(address, Width::U32, operation.apply(data, old, 0))?,
                Meaning::LoadReserved => warp.reservations[lane] = Some((address, old)),
                // A reservation holds while the word has the value that was read, which is all that compare-exchange needs.
                _ if warp.reservations[lane].take() == Some((address, old)) => {
                    return bus.store(address, Width::U32, data).map(|()| 0);
                }
                _ => return Ok(1),
            }
            Ok(old)
        }
    }
}
