//! Floats. The hardware has single precision. Doubles go to the functions of `crt0/opencl/arithmetic.cl`, and halves to
//! `half.rs`.

mod double;

use super::bits::{ZERO, low_ones};
use super::{Lowered, Lowering};
use crate::ir::{Op, Operand, Words};
use ventus_isa::FloatOp::{self, *};
use ventus_isa::IntOp;

const SIGN: u32 = 1 << 31;
const ONE: u32 = 1f32.to_bits();
/// From here on, every float is a whole number.
const WHOLE: Operand = Operand::Constant(8_388_608f32.to_bits());

/// A predicate's position here has a bit for each outcome that satisfies it: equal, greater, less, unordered.
const PREDICATES: [&str; 16] =
    ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true"];

impl Lowering<'_, '_> {
    /// Calls `__ventus_NAME`, which gives an integer or a float of `bits` bits.
    pub(super) fn in_software(&mut self, name: &str, arguments: &[&[Operand]], bits: u32) -> Words {
        let callee = self.program.callee(&format!("{}{name}", crate::RUNTIME_PREFIX));
        let ones: Vec<_> = (0..bits).step_by(32).map(|start| low_ones(bits - start)).collect();
        self.b.emit(Op::Call(callee), &arguments.concat(), &ones)
    }

    /// `name` is that of an instruction or an intrinsic.
    pub(super) fn float_operation(&mut self, name: &str, bits: u32, arguments: &[&[Operand]]) -> Lowered {
        let flat = arguments.concat();
        Ok(match (name, bits, &flat[..]) {
            ("canonicalize", ..) => flat,
            (_, 16, _) => vec![self.half_operation(name, &flat)?],
            ("fneg", 32, &[a]) => vec![self.b.float(Sgnjn, &[a, a])],
            ("fabs", 32, &[a]) => vec![self.b.float(Sgnjx, &[a, a])],
            ("copysign", 32, _) => vec![self.b.float(Sgnj, &flat)],
            ("fadd", 32, _) => vec![self.b.float(Add, &flat)],
            ("fsub", 32, _) => vec![self.b.float(Sub, &flat)],
            ("fmul", 32, _) => vec![self.b.float(Mul, &flat)],
            ("fdiv", 32, _) => vec![self.b.float(Div, &flat)],
            ("sqrt", 32, _) => vec![self.b.float(Sqrt, &flat)],
            ("fma" | "fmuladd", 32, &[a, b, c]) => vec![self.fused(a, b, c)],
            ("floor" | "ceil" | "trunc" | "round" | "rint" | "nearbyint" | "roundeven", 32, &[a]) => {
                vec![self.whole(name, a)]
            }
            ("fneg", 64, &[low, high]) => vec![low, self.b.int(IntOp::Xor, high, SIGN)],
            ("fabs", 64, &[low, high]) => vec![low, self.b.int(IntOp::And, high, !SIGN)],
            ("copysign", 64, &[low, high, _, sign]) => {
                let (magnitude, sign) = (self.b.int(IntOp::And, high, !SIGN), self.b.int(IntOp::And, sign, SIGN));
                vec![low, self.b.int(IntOp::Or, magnitude, sign)]
            }
            ("fsub", 64, _) => {
                let negated = self.float_operation("fneg", 64, &arguments[1..])?;
                self.in_software("fadd", &[arguments[0], &negated], 64)
            }
            ("fmuladd", 64, _) => self.in_software("fma", arguments, 64),
            ("nearbyint" | "roundeven", 64, _) => self.in_software("rint", arguments, 64),
            ("fadd" | "fmul" | "fdiv" | "sqrt" | "fma" | "floor" | "ceil" | "trunc" | "round" | "rint", 64, _) => {
                self.in_software(name, arguments, 64)
            }
            _ => return Err(format!("the operation `{name}` is not supported")),
        })
    }

    fn fused(&mut self, a: Operand, b: Operand, c: Operand) -> Operand {
        let [(a, negated_a), (b, negated_b), (c, negated_c)] = [a, b, c].map(|term| match self.b.origin(term) {
            Some((Op::Float(Sgnjn), plain, same)) if plain == same => (plain, true),
            _ => (term, false),
        });
        let op = match (negated_a != negated_b, negated_c) {
            (false, false) => MulAdd,
            (false, true) => MulSub,
            (true, false) => NegMulSub,
            (true, true) => NegMulAdd,
        };
        self.b.float(op, &[a, b, c])
    }

    /// Rounds without a rounding mode, which the RTL takes only from `frm`.
    fn whole(&mut self, name: &str, a: Operand) -> Operand {
        let b = &mut self.b;
        let magnitude = b.float(Sgnjx, &[a, a]);
        let just_under_half = Operand::Constant(0.5f32.to_bits() - 1);
        let start = if name == "round" { b.float(Add, &[magnitude, just_under_half]) } else { magnitude };
        let raised = b.float(Add, &[start, WHOLE]);
        let nearest = b.float(Sub, &[raised, WHOLE]);
        let signed = b.float(Sgnj, &[nearest, a]);
        let mut step_if = |op: FloatOp, value, overshot: [Operand; 2]| {
            let overshot = b.float(Lt, &overshot);
            let step = b.int(IntOp::Mul, overshot, ONE);
            b.float(op, &[value, step])
        };
        let result = match name {
            "floor" => step_if(Sub, signed, [a, signed]),
            "ceil" => step_if(Add, signed, [signed, a]),
            "trunc" | "round" => step_if(Sub, nearest, [start, nearest]),
            _ => nearest,
        };
        let (result, has_fraction) = (b.float(Sgnj, &[result, a]), b.float(Lt, &[magnitude, WHOLE]));
        b.select(has_fraction, result, a)
    }

    /// The RTL's minimum and maximum mishandle a NaN, so they are used only where there is none.
    pub(super) fn extreme(&mut self, op: FloatOp, bits: u32, sides: [&[Operand]; 2], excludes_nans: bool) -> Lowered {
        let [a, b] = sides;
        if excludes_nans && bits == 32 {
            return Ok(vec![self.b.float(op, &[a[0], b[0]])]);
        }
        let is_better = self.compare_floats(if op == Min { "ole" } else { "oge" }, bits, [a, b])?;
        let other_is_nan = self.compare_floats("uno", bits, [b, b])?;
        let keeps = self.b.int(IntOp::Or, is_better, other_is_nan);
        Ok(self.b.select_wide(keeps, a, b))
    }

    pub(super) fn compare_floats(&mut self, predicate: &str, bits: u32, [a, b]: [&[Operand]; 2]) -> Lowered<Operand> {
        let outcomes = PREDICATES.iter().take_while(|&&other| other != predicate).count();
        if outcomes >= 8 {
            let opposite = self.compare_floats(PREDICATES[!outcomes & 7], bits, [a, b])?;
            return Ok(self.b.int(IntOp::Xor, opposite, 1));
        }
        let is_number = |lowering: &mut Self, side: &[Operand]| match *side {
            [Operand::Constant(bits)] => Operand::Constant((!f32::from_bits(bits).is_nan()).into()),
            [float] => lowering.b.float(Eq, &[float, float]),
            _ => lowering.b.is_double_a_number(side),
        };
        Ok(match (predicate, bits) {
            (_, 16) => {
                let (a, b) = (self.widen(a[0]), self.widen(b[0]));
                self.compare_floats(predicate, 32, [&[a], &[b]])?
            }
            ("false", _) => ZERO,
            ("ord", _) => {
                let (first, second) = (is_number(self, a), is_number(self, b));
                self.b.int(IntOp::And, first, second)
            }
            (_, 64) => self.b.compare_doubles(&predicate[1..], a, b),
            ("oeq", _) => self.b.float(Eq, &[a[0], b[0]]),
            ("olt", _) => self.b.float(Lt, &[a[0], b[0]]),
            ("ole", _) => self.b.float(Le, &[a[0], b[0]]),
            ("ogt", _) => self.b.float(Lt, &[b[0], a[0]]),
            ("oge", _) => self.b.float(Le, &[b[0], a[0]]),
            _ => {
                let (less, greater) = (self.b.float(Lt, &[a[0], b[0]]), self.b.float(Lt, &[b[0], a[0]]));
                self.b.int(IntOp::Or, less, greater)
            }
        })
    }

    /// LLVM numbers the same ten classes as RISC-V, but puts the NaNs first.
    pub(super) fn is_in_classes(&mut self, bits: u32, a: &[Operand], classes: u32) -> Operand {
        let class = match bits {
            16 => self.class_of_half(a[0]),
            32 => self.b.float(Class, a),
            _ => self.b.class_of_double(a),
        };
        let matched = self.b.int(IntOp::And, class, classes >> 2 | (classes & 3) << 8);
        self.b.int(IntOp::Ne, matched, 0)
    }

    /// A cast to or from a float.
    pub(super) fn convert(&mut self, opcode: &str, from: u32, to: u32, a: &[Operand]) -> Lowered {
        let is_signed = opcode.contains('s');
        let name = |signed: &'static str, unsigned| if is_signed { signed } else { unsigned };
        Ok(match (opcode, from, to) {
            ("fpext", 16, 32) => vec![self.widen(a[0])],
            ("fpext" | "fptosi" | "fptoui", 16, _) => {
                let float = self.widen(a[0]);
                self.convert(opcode, 32, to, &[float])?
            }
            ("fpext", 32, _) => self.in_software("float_to_double", &[a], 64),
            ("fptrunc", 32, _) => vec![self.narrow(a[0])],
            ("fptrunc", 64, 32) => self.in_software("double_to_float", &[a], 32),
            ("fptrunc", 64, _) => self.in_software("double_to_half", &[a], 16),
            ("fptosi" | "fptoui", 32, ..=32) => {
                let word = self.b.float(if is_signed { TruncateI32 } else { TruncateU32 }, a);
                self.b.resize(&[word], to)
            }
            ("fptosi" | "fptoui", 64, ..=64) => {
                let long = self.in_software(name("double_to_long", "double_to_ulong"), &[a], 64);
                self.b.resize(&long, to)
            }
            ("fptosi" | "fptoui", 32, _) => {
                let double = self.convert("fpext", from, 64, a)?;
                self.convert(opcode, 64, to, &double)?
            }
            ("sitofp" | "uitofp", ..=32, 32) => {
                let word = if is_signed { self.b.fill_with_sign(a, from) } else { a.to_vec() };
                vec![self.b.float(if is_signed { FromI32 } else { FromU32 }, &word)]
            }
            ("sitofp" | "uitofp", ..=64, 32 | 64) => {
                let long = if is_signed { self.b.sign_extend(a, from, 64) } else { self.b.resize(a, 64) };
                let name = format!("{}_to_{}", name("long", "ulong"), if to == 32 { "float" } else { "double" });
                self.in_software(&name, &[&long], to)
            }
            // An integer that a float would round is too large for a half anyway.
            ("sitofp" | "uitofp", ..=64, _) => {
                let float = self.convert(opcode, from, 32, a)?;
                vec![self.narrow(float[0])]
            }
            _ => return Err(format!("`{opcode}` from {from} to {to} bits is not supported")),
        })
    }
}
