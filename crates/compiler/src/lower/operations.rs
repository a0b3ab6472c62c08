//! The instructions that give a value, taken apart by element.

use super::bits::ZERO;
use super::{Lowered, Lowering};
use crate::ir::{Op, Operand, Words};
use crate::llvm::{Instruction, Type, Typed};
use ventus_isa::IntOp::{self, *};

impl<'a> Lowering<'a, '_> {
    pub(super) fn operation(&mut self, instruction: &'a Instruction<'a>) -> Lowered {
        let Instruction { opcode, detail, ty, operands, indices, .. } = instruction;
        if let Some(words) = self.packed_operation(opcode, operands)? {
            return Ok(words);
        }
        match (*opcode, &operands[..]) {
            ("call", _) => self.call(instruction),
            ("alloca", _) => Ok(vec![self.object_address(instruction.result.unwrap_or_default())]),
            ("getelementptr", [base, steps @ ..]) => Ok(vec![self.element_address(ty, base, steps)?]),
            ("atomicrmw" | "cmpxchg", _) => self.atomic_instruction(instruction),
            ("load" | "store", _) if *detail == "atomic" => self.atomic_instruction(instruction),
            ("load", [pointer]) => {
                let place = self.place(pointer, instruction.alignment, instruction.is_volatile)?;
                Ok(self.for_each_space(place, &super::ones_of(ty)?, |lowering, place| lowering.load(ty, place)))
            }
            ("store", [data, pointer]) => {
                let (place, words) =
                    (self.place(pointer, instruction.alignment, instruction.is_volatile)?, self.words(data)?);
                Ok(self.for_each_space(place, &[], |lowering, place| {
                    lowering.store(&data.ty, place, &words);
                    Vec::new()
                }))
            }
            ("fence", _) => Ok(self.b.emit(Op::Fence, &[], &[])),
            ("freeze", [value]) => Ok(self
                .words(value)?
                .into_iter()
                .map(|word| if word == Operand::Undefined { ZERO } else { word })
                .collect()),
            ("bitcast" | "addrspacecast", [value]) => {
                let words = self.words(value)?;
                let packed = self.b.pack(&value.ty, &words);
                Ok(self.b.unpack(ty, &packed))
            }
            ("select", [condition, yes, no]) if condition.ty == Type::Int(1) => {
                let (condition, yes, no) = (self.word(condition)?, self.words(yes)?, self.words(no)?);
                Ok(self.b.select_wide(condition, &yes, &no))
            }
            ("extractvalue", [whole]) => Ok(self.words(whole)?[member_words(&whole.ty, indices)].to_vec()),
            ("insertvalue", [whole, part]) => {
                let mut words = self.words(whole)?;
                words.splice(member_words(&whole.ty, indices), self.words(part)?);
                Ok(words)
            }
            ("extractelement", [vector, index]) => {
                let (elements, index) = (self.elements(vector)?, self.word(index)?);
                Ok(self.choose(index, &elements))
            }
            ("insertelement", [vector, new, index]) => {
                let (elements, new, index) = (self.elements(vector)?, self.words(new)?, self.word(index)?);
                let replaced = elements.iter().zip(0..).flat_map(|(old, position)| {
                    let is_here = self.b.int(Eq, index, position);
                    self.b.select_wide(is_here, &new, old)
                });
                Ok(replaced.collect())
            }
            ("shufflevector", [first, second, picks]) => {
                let elements = [self.elements(first)?, self.elements(second)?].concat();
                Ok(self.words(picks)?.into_iter().flat_map(|pick| self.choose(pick, &elements)).collect())
            }
            ("unreadable", _) if *detail == "call" => Err("only calls of named functions are supported".to_owned()),
            ("unreadable", _) => Err(format!("the instruction `{detail}` is not supported")),
            _ => self.each_element(operands, |lowering, arguments| {
                lowering.scalar_operation(
                    opcode,
                    detail,
                    operands[0].ty.element().bits(),
                    ty.element().bits(),
                    arguments,
                )
            }),
        }
    }

    pub(super) fn elements(&mut self, vector: &'a Typed<'a>) -> Lowered<Vec<Words>> {
        Ok(self.words(vector)?.chunks(vector.ty.element().words().max(1)).map(<[_]>::to_vec).collect())
    }

    /// Applies `scalar` to each position of the vectors among the operands. The other operands go to every position.
    pub(super) fn each_element(
        &mut self,
        operands: &'a [Typed<'a>],
        mut scalar: impl FnMut(&mut Self, &[&[Operand]]) -> Lowered,
    ) -> Lowered {
        let all = operands.iter().map(|operand| self.elements(operand)).collect::<Lowered<Vec<_>>>()?;
        if all.is_empty() || all.iter().any(Vec::is_empty) {
            return Err("this operation is not supported".to_owned());
        }
        let mut words = Vec::new();
        for index in 0..all[0].len() {
            let arguments: Vec<_> = all.iter().map(|elements| &elements[index % elements.len()][..]).collect();
            words.extend(scalar(self, &arguments)?);
        }
        Ok(words)
    }

    /// One of `options`, by a tree of selections.
    pub(super) fn choose(&mut self, index: Operand, options: &[Words]) -> Words {
        match (index, options) {
            (Operand::Constant(index), _) => options[index as usize % options.len()].clone(),
            (_, [only]) => only.clone(),
            _ => {
                let level = (options.len() - 1).ilog2();
                let (low, high) = options.split_at(1 << level);
                let (low, high) = (self.choose(index, low), self.choose(index, high));
                let is_high = self.b.extract(&[index], level, 1)[0];
                self.b.select_wide(is_high, &high, &low)
            }
        }
    }

    /// `bits` is the width of the first argument, and `to` that of a cast's result.
    pub(super) fn scalar_operation(
        &mut self,
        opcode: &str,
        detail: &str,
        bits: u32,
        to: u32,
        arguments: &[&[Operand]],
    ) -> Lowered {
        let b = &mut self.b;
        Ok(match (opcode, arguments) {
            ("add", [x, y]) => b.sum(Add, x, y, bits),
            ("sub", [x, y]) => b.sum(Sub, x, y, bits),
            ("mul", [x, y]) => b.multiply(x, y, bits),
            ("and", [x, y]) => b.each_word(And, x, y),
            ("or", [x, y]) => b.each_word(Or, x, y),
            ("xor", [x, y]) => b.each_word(Xor, x, y),
            ("shl", [x, y]) => b.shift(Sll, x, y[0], bits),
            ("lshr", [x, y]) => b.shift(Srl, x, y[0], bits),
            ("ashr", [x, y]) => b.shift(Sra, x, y[0], bits),
            ("udiv", [x, y]) => self.divide_wide(Divu, x, y, bits)?,
            ("urem", [x, y]) => self.divide_wide(Remu, x, y, bits)?,
            ("sdiv", [x, y]) => self.divide_wide(Div, x, y, bits)?,
            ("srem", [x, y]) => self.divide_wide(Rem, x, y, bits)?,
            ("icmp", [x, y]) => vec![b.compare_wide(detail, x, y, bits)],
            ("fcmp", [x, y]) => vec![self.compare_floats(detail, bits, [x, y])?],
            ("select", [condition, yes, no]) => b.select_wide(condition[0], yes, no),
            ("trunc" | "zext" | "ptrtoint" | "inttoptr", [x]) => b.resize(x, to),
            ("sext", [x]) => b.sign_extend(x, bits, to),
            ("fpext" | "fptrunc" | "fptosi" | "fptoui" | "sitofp" | "uitofp", [x]) => {
                self.convert(opcode, bits, to, x)?
            }
            _ => self.float_operation(opcode, bits, arguments)?,
        })
    }

    fn divide_wide(&mut self, op: IntOp, a: &[Operand], b: &[Operand], bits: u32) -> Lowered {
        let is_signed = matches!(op, Div | Rem);
        let [a, b] = [a, b].map(|side| if is_signed { self.b.fill_with_sign(side, bits) } else { side.to_vec() });
        let result = match (&a[..], &b[..]) {
            (&[a], &[b]) => vec![self.b.divide(op, a, b)],
            (&[a, ZERO], &[b, ZERO]) => vec![self.b.divide(if matches!(op, Div | Divu) { Divu } else { Remu }, a, b)],
            ([_, _], _) => self.in_software(&format!("{op:?}").to_lowercase(), &[&a, &b], 64),
            _ => return Err("division of more than 64 bits is not supported".to_owned()),
        };
        Ok(self.b.resize(&result, bits))
    }

    /// Constants are added last, so that neighbouring accesses share a base and differ in their offsets.
    fn element_address(&mut self, pointee: &Type, base: &'a Typed<'a>, steps: &'a [Typed<'a>]) -> Lowered<Operand> {
        if std::iter::once(base).chain(steps).any(|operand| matches!(operand.ty, Type::Vector(..))) {
            return Err("vectors of pointers are not supported".to_owned());
        }
        let base = self.word(base)?;
        let ((mut address, mut offset), mut ty) = (self.b.split_constant(base), pointee);
        for (position, step) in steps.iter().enumerate() {
            let index = self.words(step)?;
            let index = self.b.fill_with_sign(&index, step.ty.bits())[0];
            let (variable, constant) = self.b.split_constant(index);
            let field;
            (field, ty) = if position == 0 { (None, ty) } else { ty.step_into(constant as usize) };
            let stride = ty.size() as u32;
            let scaled = self.b.int(Mul, variable, stride);
            address = self.b.int(Add, address, scaled);
            offset = offset.wrapping_add(field.map_or(constant.wrapping_mul(stride), |start| start as u32));
        }
        Ok(self.b.int(Add, address, offset))
    }
}

/// Which words of an aggregate a member takes.
fn member_words(whole: &Type, path: &[u32]) -> std::ops::Range<usize> {
    let (start, member) = path.iter().fold((0, whole), |(start, ty), &index| {
        let before: usize = ty.members().take(index as usize).map(|(_, member)| member.words()).sum();
        (start + before, ty.step_into(index as usize).1)
    });
    start..start + member.words()
}
