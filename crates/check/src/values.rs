//! Which values in registers come from something that was never written.
//!
//! Each such value has a twin: what it would be had the garbage been different. Arithmetic runs on both, and a result
//! is defined if they agree. So masking garbage off, or multiplying it by zero to select something else, clears it.

use ventus_exec::{Computation, Lanes, REGISTERS, Warp, lanes_in};
use ventus_isa::{FloatOp, Instruction, IntOp, Meaning, Operand};

use crate::diagnostics::{Explanation, Names, name};
use crate::regions::Regions;

const LOW_HALF: u32 = 0xffff;

#[derive(Clone, Copy)]
pub enum Origin {
    Register(Operand),
    Memory { pc: u32, address: u32 },
}

pub struct Values {
    /// The undefined lanes of each scalar register, and then of each vector register. A scalar has all or none.
    undefined: [u32; 2 * REGISTERS],
    /// What is known of each register's undefined lanes.
    taints: Vec<Taint>,
    /// Counts how often `undefined` has changed, or an undefined value has been used.
    pub change_count: u64,
}

#[derive(Clone)]
struct Taint {
    /// The lanes that the other fields describe. In the remaining lanes the register was never written.
    written: u32,
    /// The lanes that hold a mere copy of what may be padding.
    padding: u32,
    origin: Origin,
    /// The bits in which the twin differs.
    flips: Lanes,
}

/// Undefined values that are about to be written to a register.
pub struct UndefinedValue {
    pub flips: Lanes,
    pub padding: u32,
    pub origin: Origin,
}

/// `x0`, which stands for an operand that is no register, is always defined.
#[inline(always)]
fn index(operand: Operand) -> usize {
    Computation::index(operand)
}

/// Flips nearly all bits of each byte, but not the same ones for each `seed`, so that two do not cancel.
pub fn scramble(seed: u32) -> u32 {
    !u32::from_le_bytes(seed.wrapping_mul(0x9e37_79b1).to_le_bytes().map(|byte| 2 << (byte % 7)))
}

impl Values {
    pub fn new() -> Self {
        Self { undefined: [0; 2 * REGISTERS], taints: Vec::new(), change_count: 0 }
    }

    pub fn restart(&mut self) {
        self.undefined[1..].fill(u32::MAX);
        self.taints.clear();
    }

    #[inline(always)]
    pub fn undefined_in(&self, operands: &[Operand]) -> u32 {
        operands.iter().fold(0, |lanes, &operand| lanes | self.undefined[index(operand)])
    }

    #[inline(always)]
    pub fn define(&mut self, destination: Operand, lanes: u32) {
        self.define_at(index(destination), lanes);
    }

    /// A scalar register is defined in all lanes or none.
    #[inline(always)]
    fn define_at(&mut self, register: usize, lanes: u32) {
        let newly_defined = self.undefined[register] & if register < REGISTERS { u32::MAX } else { lanes };
        if newly_defined != 0 {
            self.undefined[register] ^= newly_defined;
            self.change_count += 1;
        }
    }

    /// Returns whether all the sources are defined, and if so defines the result.
    #[inline(always)]
    pub fn pass_on(&mut self, computation: &Computation, mask: u32) -> bool {
        let [result, a, b, c] = computation.registers.map(|register| usize::from(register) % (2 * REGISTERS));
        if (self.undefined[a] | self.undefined[b] | self.undefined[c]) & mask != 0 {
            return false;
        }
        self.define_at(result, mask);
        true
    }

    fn taint(&self, operand: Operand, lane: usize) -> Option<(&Taint, usize)> {
        let lane = if let Operand::Vector(_) = operand { lane } else { 0 };
        self.taints.get(index(operand)).filter(|taint| taint.written >> lane & 1 == 1).map(|taint| (taint, lane))
    }

    pub fn flips(&self, operand: Operand, lane: usize) -> u32 {
        match self.taint(operand, lane) {
            _ if self.undefined[index(operand)] >> lane & 1 == 0 => 0,
            Some((taint, lane)) => taint.flips[lane],
            None => scramble(index(operand) as u32),
        }
    }

    pub fn may_be_padding(&self, operand: Operand, lane: usize) -> bool {
        self.taint(operand, lane).is_some_and(|(taint, lane)| taint.padding >> lane & 1 == 1)
    }

    pub fn origin(&self, operands: &[Operand], lanes: u32) -> Origin {
        let operand =
            operands.iter().copied().find(|&it| self.undefined[index(it)] & lanes != 0).unwrap_or(operands[0]);
        let lane = lanes_in(self.undefined[index(operand)] & lanes).next().unwrap_or(0);
        self.taint(operand, lane).map_or(Origin::Register(operand), |(taint, _)| taint.origin)
    }

    /// Returns where an undefined operand came from. The operand counts as defined from now on, so that one bug is
    /// reported once.
    pub fn take_origin(&mut self, operands: &[Operand], lanes: u32) -> Origin {
        let origin = self.origin(operands, lanes);
        for &operand in operands {
            self.define(operand, lanes);
        }
        origin
    }

    pub fn write(&mut self, destination: Operand, lanes: u32, value: &UndefinedValue) {
        self.change_count += 1;
        self.define(destination, lanes);
        let register = index(destination);
        let undefined = lanes_in(lanes).filter(|&lane| value.flips[lane] != 0).fold(0, |all, lane| all | 1 << lane);
        if undefined == 0 || register == 0 {
            return;
        }
        self.undefined[register] |= if register < REGISTERS { u32::MAX } else { undefined };
        if self.taints.len() <= register {
            self.taints
                .resize(register + 1, Taint { written: 0, padding: 0, origin: value.origin, flips: Lanes::ZERO });
        }
        let taint = &mut self.taints[register];
        (taint.written, taint.origin) = (taint.written | undefined, value.origin);
        taint.padding = taint.padding & !undefined | value.padding & undefined;
        for lane in lanes_in(undefined) {
            taint.flips[lane] = value.flips[lane];
        }
    }

    /// Follows an instruction that only computes.
    #[inline(always)]
    pub fn compute(&mut self, instruction: &Instruction, warp: &Warp, lanes: u32) {
        match self.undefined_in(&instruction.sources) & lanes {
            0 => self.define(instruction.destination, lanes),
            undefined => self.compute_twins(instruction, warp, lanes, undefined),
        }
    }

    #[cold]
    fn compute_twins(&mut self, instruction: &Instruction, warp: &Warp, lanes: u32, undefined: u32) {
        use IntOp::*;
        let sources = instruction.sources;
        let mut value = UndefinedValue { flips: Lanes::ZERO, padding: 0, origin: self.origin(&sources, undefined) };
        // Only one lane's value reaches a scalar.
        let is_extract = instruction.meaning() == Meaning::Extract;
        let chosen = if is_extract { undefined & 1 << warp.mask().ilog2() } else { undefined };
        for lane in lanes_in(chosen) {
            let [a, b, c] = sources.map(|source| warp.read(source, lane));
            let [x, y, z] = sources.map(|source| self.flips(source, lane));
            value.flips[if is_extract { 0 } else { lane }] = match instruction.meaning() {
                // A comparison of the twin could give the same answer by chance, so the result always counts as
                // undefined.
                Meaning::Int(Eq | Ne | Lt | Ge | Ltu | Geu)
                | Meaning::Float(FloatOp::Eq | FloatOp::Ne | FloatOp::Lt | FloatOp::Le) => 1,
                Meaning::Int(Min | Max | Minu | Maxu | Div | Divu | Rem | Remu) => scramble(x ^ y),
                Meaning::Int(op) => op.apply(a, b, c) ^ op.apply(a ^ x, b ^ y, c ^ z),
                Meaning::Merge if warp.v[0][0] >> lane & 1 == 1 => x,
                Meaning::Merge => y,
                Meaning::Widen(_) if x & LOW_HALF == 0 => 0,
                Meaning::Narrow(_) => scramble(x) & LOW_HALF,
                Meaning::Packed(format, _) | Meaning::Approximate(format, _) if format.per_word() == 2 => {
                    let halves = [LOW_HALF, !LOW_HALF].into_iter().filter(|half| (x | y | z) & half != 0);
                    scramble(x ^ y ^ z) & halves.sum::<u32>()
                }
                _ => scramble(x ^ y ^ z),
            };
            let is_copy = matches!((instruction.meaning(), b), (Meaning::Int(Copy | Add), 0));
            value.padding |= u32::from(is_copy && self.may_be_padding(sources[0], lane)) << lane;
        }
        self.write(instruction.destination, if is_extract { 1 } else { lanes }, &value);
    }
}

impl Origin {
    pub fn add_to(self, explanation: Explanation, names: &Names, regions: &Regions, warp: &Warp) -> Explanation {
        match self {
            Self::Register(register) => explanation.with(format!("it comes from the register {}", name(register))),
            Self::Memory { pc, address } => explanation.with_other(
                pc,
                format!("it was loaded from {} at {}", regions.describe(address, &warp.place), names.place(pc)),
            ),
        }
    }
}
