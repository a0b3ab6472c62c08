//! LLVM's intrinsic functions.

use super::bits::{ZERO, constant};
use super::{Lowered, Lowering};
use crate::ir::{Op, Operand};
use crate::llvm::Instruction;
use ventus_isa::FloatOp;
use ventus_isa::IntOp::{self, *};

impl<'a> Lowering<'a, '_> {
    pub(super) fn intrinsic(&mut self, call: &'a Instruction<'a>) -> Lowered {
        let name: Vec<_> = call.detail.split('.').skip(1).collect();
        let operands = &call.operands[..];
        match name[..] {
            ["lifetime" | "dbg" | "assume" | "donothing" | "sideeffect" | "prefetch" | "invariant", ..]
            | ["experimental", "noalias", ..]
            | ["is", "constant", ..] => Ok(vec![ZERO; call.ty.words()]),
            ["trap" | "debugtrap" | "ubsantrap", ..] => Ok(self.b.emit(Op::Trap, &[], &[])),
            ["expect", ..] => self.words(&operands[0]),
            ["memcpy" | "memmove" | "memset", ..] => self.fill(name[0], operands).map(|()| Vec::new()),
            ["vector", "reduce", operation, ..] if operands.len() == 1 => {
                let (mut elements, bits) = (self.elements(&operands[0])?, call.ty.bits());
                let last = elements.pop().unwrap_or_default();
                elements.iter().try_fold(last, |total, element| match operation {
                    "add" | "mul" | "and" | "or" | "xor" => {
                        self.scalar_operation(operation, "", bits, bits, &[&total, element])
                    }
                    _ => self.scalar_intrinsic(call, &[operation], bits, &[&total, element]),
                })
            }
            [_, "with", "overflow", ..] => {
                // The results of each element come out together, but all the flags belong after all the values.
                let width = operands[0].ty.element().words();
                let mixed = self.for_elements(call, &name)?;
                let (values, flags): (Vec<_>, Vec<_>) =
                    mixed.chunks(width + 1).map(|pair| pair.split_at(width)).unzip();
                Ok([values, flags].concat().concat())
            }
            _ => self.for_elements(call, &name),
        }
    }

    fn for_elements(&mut self, call: &'a Instruction<'a>, name: &[&str]) -> Lowered {
        let bits = call.operands.first().map_or(0, |first| first.ty.element().bits());
        self.each_element(&call.operands, |lowering, arguments| lowering.scalar_intrinsic(call, name, bits, arguments))
            .map_err(|_| format!("`{}` is not supported", call.detail))
    }

    fn scalar_intrinsic(&mut self, call: &Instruction, name: &[&str], bits: u32, arguments: &[&[Operand]]) -> Lowered {
        let (b, is_signed) = (&mut self.b, name[0].starts_with('s'));
        Ok(match (name, arguments) {
            ([extreme @ ("smin" | "smax" | "umin" | "umax"), ..], &[x, y]) => {
                let (op, predicate) = match *extreme {
                    "smin" => (Min, "slt"),
                    "smax" => (Max, "sgt"),
                    "umin" => (Minu, "ult"),
                    _ => (Maxu, "ugt"),
                };
                if bits <= 32 {
                    let [x, y] = [x, y].map(|side| if is_signed { b.fill_with_sign(side, bits)[0] } else { side[0] });
                    let word = b.int(op, x, y);
                    b.resize(&[word], bits)
                } else {
                    let keeps = b.compare_wide(predicate, x, y, bits);
                    b.select_wide(keeps, x, y)
                }
            }
            (["abs", ..], &[x, _]) => {
                let negated = b.negate(x, bits);
                self.scalar_intrinsic(call, &["smax"], bits, &[x, &negated])?
            }
            (["scmp" | "ucmp", ..], &[x, y]) => {
                let predicates = if is_signed { ["sgt", "slt"] } else { ["ugt", "ult"] };
                let [greater, less] = predicates.map(|predicate| b.compare_wide(predicate, x, y, bits));
                let order = b.int(Sub, greater, less);
                b.sign_extend(&[order], 32, call.ty.element().bits())
            }
            (["ctpop", ..], &[x]) => {
                let count = b.count_ones(x);
                b.resize(&[count], bits)
            }
            (["ctlz", ..], &[x, _]) => {
                let length = b.bit_length(x);
                let count = b.int(Sub, bits, length);
                b.resize(&[count], bits)
            }
            (["cttz", ..], &[x, _]) => {
                let (less, inverse) =
                    (b.sum(Add, x, &constant(-1, bits), bits), b.each_word(Xor, x, &constant(-1, bits)));
                let trailing = b.each_word(And, &less, &inverse);
                let count = b.bit_length(&trailing);
                b.resize(&[count], bits)
            }
            (["bswap", ..], &[x]) => b.reverse(x, 8, bits),
            (["bitreverse", ..], &[x]) => b.reverse(x, 1, bits),
            (["fshl", ..], &[high, low, by]) => b.funnel_shift(Sll, [high, low], by[0], bits),
            (["fshr", ..], &[high, low, by]) => b.funnel_shift(Srl, [high, low], by[0], bits),
            ([operation @ ("sadd" | "uadd" | "ssub" | "usub"), "sat", ..], &[x, y]) => {
                b.saturating(arithmetic(operation), is_signed, [x, y], bits)
            }
            ([operation, "with", "overflow", ..], &[x, y]) => {
                let (wrapped, overflows) = b.overflowing(arithmetic(operation), is_signed, [x, y], bits);
                [wrapped, vec![overflows]].concat()
            }
            (["minnum" | "minimumnum", ..], &[x, y]) => self.extreme(FloatOp::Min, bits, [x, y], call.excludes_nans)?,
            (["maxnum" | "maximumnum", ..], &[x, y]) => self.extreme(FloatOp::Max, bits, [x, y], call.excludes_nans)?,
            (["is", "fpclass", ..], &[x, &[Operand::Constant(classes)]]) => vec![self.is_in_classes(bits, x, classes)],
            _ => self.float_operation(name[0], bits, arguments)?,
        })
    }
}

/// `name` starts with a letter for its signedness.
fn arithmetic(name: &str) -> IntOp {
    match &name[1..] {
        "add" => Add,
        "sub" => Sub,
        _ => Mul,
    }
}
