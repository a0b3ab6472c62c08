//! Parameters and calls.

use super::memory::Place;
use super::{Lowered, Lowering, atomics, extensions, ones_of};
use crate::ir::{Op, Operand, Space};
use crate::llvm::{Instruction, LOCAL_SPACE, Parameter, Type, demangle};
use crate::signature::argument_alignment;
use ventus_isa::IntOp::{Add, Ltu, Mul};
use ventus_isa::LOCAL_WINDOW;
use ventus_isa::csr;

/// `a0`, in which a kernel gets the address of its arguments.
const ARGUMENTS: u8 = 10;

impl<'a> Lowering<'a, '_> {
    pub(super) fn parameters(&mut self) -> Lowered<()> {
        let arguments = self.b.function.is_kernel.then(|| self.b.value(Op::Register(ARGUMENTS), &[]));
        let mut end = 0usize;
        for parameter in &self.source.parameters {
            let ones = ones_of(&parameter.ty)?;
            let words = match arguments {
                Some(buffer) => {
                    let size = parameter.by_value.as_ref().unwrap_or(&parameter.ty).size() as usize;
                    let offset = end.next_multiple_of(argument_alignment(size));
                    end = offset + size;
                    let place = self.past(Place::new(buffer, Space::Launch, 4), offset as u32);
                    self.argument(parameter, place)
                }
                None => {
                    let values: Vec<_> = ones.into_iter().map(|ones| self.b.new_value(ones)).collect();
                    self.b.function.parameters.extend(&values);
                    values.into_iter().map(Operand::Value).collect()
                }
            };
            self.values.insert(parameter.name, words);
        }
        // These come last, because a long copy is a loop, and parameters are read in the first block.
        for Parameter { name, ty, by_value, alignment, .. } in self.copied_parameters() {
            let Some(object) = by_value else { continue };
            let original = Place::new(self.values[name][0], Space::Private, *alignment);
            let copy = Place::new(self.object_address(name), self.space_of(ty, name), *alignment);
            self.transfer(copy, Ok(original), Operand::Constant(object.size() as u32), false);
            self.values.insert(name, vec![copy.address]);
        }
        Ok(())
    }

    fn argument(&mut self, parameter: &Parameter, place: Place) -> Vec<Operand> {
        if parameter.by_value.is_some() {
            return vec![place.address];
        }
        let words = self.load(&parameter.ty, place);
        if parameter.ty != Type::Pointer(LOCAL_SPACE) {
            return words;
        }
        // Upstream's driver of 2024 passes an address, which all groups share. Later ones, and ours, pass an offset.
        let (base, is_offset) =
            (self.b.value(Op::Csr(csr::LOCAL_BASE), &[]), self.b.int(Ltu, words[0], LOCAL_WINDOW.start));
        let origin = self.b.int(Mul, base, is_offset);
        let start = self.b.int(Add, origin, words[0]);
        vec![self.aligned_in_local_memory(start, parameter.alignment)]
    }

    pub(super) fn call(&mut self, call: &'a Instruction<'a>) -> Lowered {
        let symbol = call.detail;
        if symbol.starts_with("llvm.") {
            return self.intrinsic(call);
        }
        let arguments = call.operands.iter().map(|operand| self.words(operand)).collect::<Lowered<Vec<_>>>()?;
        let (name, ones) = (demangle(symbol).0, ones_of(&call.ty)?);
        match self.module.functions.iter().find(|function| function.name == symbol) {
            Some(callee) => {
                let expected = callee.parameters.iter().map(|parameter| parameter.ty.words());
                if !expected.eq(arguments.iter().map(Vec::len)) || callee.returns.words() != ones.len() {
                    return Err(format!("`{name}` is declared here with other types than it is defined with"));
                }
            }
            None if name.starts_with(extensions::PREFIX) => return self.extension(name, &arguments, &ones),
            None if name.starts_with(atomics::PREFIX) => {
                return self.atomic(&name[atomics::PREFIX.len()..], &arguments, call.ty.bits());
            }
            None if name == "printf" && !arguments.is_empty() => return self.printf(&call.operands, &arguments),
            None => match self.built_in(name, &arguments) {
                Some(words) if words.len() == ones.len() => return Ok(words),
                Some(_) => {
                    return Err(format!("the built-in `{name}` is declared with another result; size_t has 32 bits"));
                }
                _ if !self.program.settings.links_assembly => {
                    let advice = "define it, or add the source that does";
                    return Err(format!("the function `{name}` is called but never defined; {advice}"));
                }
                _ => {}
            },
        }
        Ok(self.b.emit(Op::Call(self.program.callee(symbol)), &arguments.concat(), &ones))
    }
}
