//! A function's private objects. There is no recursion, so each has a fixed place.
//!
//! The hardware interleaves private memory by word, so that lanes which use one offset share a cache line. An object
//! lies there if all that touches it is in sight. Once its address escapes, something may treat it as any other
//! pointer, so it gets a stretch of ordinary addresses for each work-item.

use std::collections::{HashMap, HashSet};

use super::generic_pointers::Origins;
use super::objects::Objects;
use super::{Lowered, Lowering};
use crate::ir::{Op, Operand};
use crate::llvm::{Function, Instruction, PRIVATE_SPACE, Parameter, Type, Value};
use crate::program::GAP_BYTES;
use crate::signature::{Object, Storage};
use ventus_isa::IntOp::{Add, Mul};
use ventus_isa::csr;

#[derive(Default)]
pub struct Frame<'a> {
    /// The pointers that are offsets into interleaved memory.
    interleaved: HashSet<&'a str>,
    addresses: HashMap<&'a str, Operand>,
    pub origins: Origins<'a>,
    pub objects: Objects<'a>,
}

impl Frame<'_> {
    pub fn is_interleaved(&self, pointer: &str) -> bool {
        self.interleaved.contains(pointer)
    }
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn lay_out_frame(&mut self) -> Lowered<()> {
        if self.program.has_generic_pointers {
            self.frame.origins = Origins::of(self.source);
        }
        self.frame.objects = Objects::of(self.source, self.b.function.is_kernel);
        let copies = self.copied_parameters().into_iter();
        let copies = copies.filter_map(|copy| Some((copy.name, copy.by_value.as_ref()?.size(), copy.alignment)));
        let mut objects: Vec<_> = copies.collect();
        for alloca in self.source.instructions().filter(|instruction| instruction.opcode == "alloca") {
            let count = match alloca.operands.first().map(|count| &count.value) {
                None => 1,
                Some(&Value::Bits(count)) => count as u64,
                Some(_) => return Err("a private array must have a constant length".to_owned()),
            };
            objects.push((alloca.result.unwrap_or_default(), alloca.ty.size().saturating_mul(count), alloca.alignment));
        }
        self.frame.interleaved = interleaved_pointers(self.source, objects.iter().map(|object| object.0).collect());

        let (mut flat_offsets, mut flat_bytes, mut flat_alignment) = (Vec::new(), 0u64, 4);
        for (name, size, alignment) in objects {
            if self.frame.is_interleaved(name) {
                let offset = self.program.reserve_interleaved(self.source.name, &shown(name), size)?;
                self.frame.addresses.insert(name, Operand::Constant(offset));
            } else {
                let offset = flat_bytes.next_multiple_of(alignment.into());
                flat_offsets.push((name, offset as u32, size as u32));
                (flat_bytes, flat_alignment) =
                    (offset + size.min(u32::MAX.into()) + GAP_BYTES, flat_alignment.max(alignment));
            }
        }
        if !flat_offsets.is_empty() {
            let size = flat_bytes.next_multiple_of(flat_alignment.into());
            let first_row = self.program.reserve_private(self.source.name, size, flat_alignment)?;
            let base = self.flat_base(first_row, size as u32);
            for (name, offset, bytes) in flat_offsets {
                let storage = Storage::Flat { first_row, frame_bytes: size as u32 };
                self.program
                    .record(self.source.name, Object { name: shown(name), storage, offset, bytes, alignment: None });
                self.frame.addresses.insert(name, self.b.int(Add, base, offset));
            }
        }
        Ok(())
    }

    /// The objects that are passed by value and need a copy. One that is only read needs none, unless the function
    /// could change the original through another pointer.
    pub(super) fn copied_parameters(&self) -> Vec<&'a Parameter<'a>> {
        let writes = |it: &Instruction| matches!(it.opcode, "store" | "call" | "atomicrmw" | "cmpxchg" | "asm");
        let may_change_original = !self.b.function.is_kernel && self.source.instructions().any(writes);
        let by_value = self.source.parameters.iter().filter(|parameter| parameter.by_value.is_some());
        by_value.filter(|parameter| !parameter.read_only || may_change_original).collect()
    }

    /// The memory behind `size` interleaved bytes of every work-item, cut into one piece for each.
    fn flat_base(&mut self, first_row: u32, size: u32) -> Operand {
        let [pool, warps] = [csr::PRIVATE_BASE, csr::WARPS].map(|number| self.b.value(Op::Csr(number), &[]));
        let (width, item) = (self.b.value(Op::WarpWidth, &[]), self.linear_local_id());
        let items = self.b.int(Mul, warps, width);
        let (skipped, own) = (self.b.int(Mul, items, first_row), self.b.int(Mul, item, size));
        let start = self.b.int(Add, pool, skipped);
        self.b.int(Add, start, own)
    }

    pub(super) fn object_address(&self, name: &str) -> Operand {
        self.frame.addresses[name]
    }
}

/// The optimiser adds to a name after a dot, and IR may have only numbers.
fn shown(name: &str) -> String {
    match name.split('.').next() {
        Some(own) if own.starts_with(|c: char| !c.is_ascii_digit()) => format!("`{own}`"),
        _ => "a private object".to_owned(),
    }
}

/// The objects, and the pointers made from them, that meet no pointer from elsewhere and are only accessed.
fn interleaved_pointers<'a>(function: &Function<'a>, objects: HashSet<&'a str>) -> HashSet<&'a str> {
    let (mut links, mut escaped) = (HashMap::<&str, Vec<&str>>::new(), Vec::new());
    let mut candidates = objects;
    for instruction in function.instructions() {
        let passes_on = matches!(instruction.opcode, "getelementptr" | "phi" | "select" | "icmp");
        let pointers = instruction.operands.iter().enumerate().filter(|(_, it)| it.ty == Type::Pointer(PRIVATE_SPACE));
        for (position, pointer) in pointers {
            match (&pointer.value, instruction.result.filter(|_| passes_on)) {
                (&Value::Local(name), Some(result)) => {
                    candidates.insert(result);
                    links.entry(name).or_default().push(result);
                    links.entry(result).or_default().push(name);
                }
                (&Value::Local(name), None) if !only_accesses(instruction, position) => escaped.push(name),
                (Value::Undefined, _) | (_, None) => {}
                (_, Some(result)) => escaped.push(result),
            }
        }
    }
    escaped.extend(links.keys().filter(|name| !candidates.contains(*name)));
    while let Some(name) = escaped.pop() {
        candidates.remove(name);
        escaped.extend(links.remove(name).unwrap_or_default());
    }
    candidates
}

fn only_accesses(instruction: &Instruction, position: usize) -> bool {
    match instruction.opcode {
        "load" => true,
        "store" => position == 1,
        "call" => ["llvm.lifetime.", "llvm.mem"].iter().any(|prefix| instruction.detail.starts_with(prefix)),
        _ => false,
    }
}
