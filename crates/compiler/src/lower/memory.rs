//! Loads, stores, copies and atomics. No access is wider than a word or than its alignment.

use super::bits::{ZERO, constant};
use super::{Lowered, Lowering};
use crate::ir::{Access, Object, Operand, Space, Words};
use crate::llvm::{LOCAL_SPACE, PRIVATE_SPACE, Type, Typed, Value};
use ventus_isa::IntOp::*;
use ventus_isa::Width;

/// A longer copy is a loop.
const MAX_UNROLLED_ACCESSES: u32 = 16;

#[derive(Clone, Copy)]
pub struct Place {
    pub address: Operand,
    pub space: Space,
    pub alignment: u32,
    pub is_volatile: bool,
    pub object: Object,
}

impl Place {
    pub fn new(address: Operand, space: Space, alignment: u32) -> Self {
        Self { address, space, alignment: alignment.clamp(1, 4), is_volatile: false, object: Object::Unknown }
    }

    fn access(self, bytes: u32) -> Access {
        let width = [Width::U8, Width::U16, Width::U32][bytes.ilog2() as usize];
        Access {
            space: self.space,
            width,
            alignment: self.alignment,
            is_volatile: self.is_volatile,
            object: self.object,
        }
    }

    /// The offset and size of each access that covers this many bits.
    fn pieces(self, bits: u32) -> impl Iterator<Item = (u32, u32)> {
        let (mut offset, end) = (0, bits.div_ceil(8));
        std::iter::from_fn(move || {
            let size = self.alignment.min(1 << (end - offset).checked_ilog2()?);
            offset += size;
            Some((offset - size, size))
        })
    }
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn place(&mut self, pointer: &'a Typed<'a>, alignment: u32, is_volatile: bool) -> Lowered<Place> {
        let name = if let Value::Local(name) = pointer.value { name } else { "" };
        let space = match self.space_of(&pointer.ty, name) {
            Space::Generic => self.frame.origins.space(&pointer.value),
            space => space,
        };
        Ok(Place {
            is_volatile,
            object: self.frame.objects.behind(pointer),
            ..Place::new(self.word(pointer)?, space, alignment)
        })
    }

    pub(super) fn space_of(&self, pointer: &Type, name: &str) -> Space {
        match *pointer {
            Type::Pointer(LOCAL_SPACE) => Space::Local,
            Type::Pointer(PRIVATE_SPACE) if self.frame.is_interleaved(name) => Space::Interleaved,
            Type::Pointer(PRIVATE_SPACE) if self.program.has_generic_pointers => Space::Generic,
            Type::Pointer(PRIVATE_SPACE) => Space::Private,
            _ => Space::Global,
        }
    }

    pub(super) fn past(&mut self, place: Place, offset: u32) -> Place {
        let alignment = 1 << (place.alignment | offset).trailing_zeros();
        Place { address: self.b.int(Add, place.address, offset), alignment, ..place }
    }

    pub(super) fn load(&mut self, ty: &Type, place: Place) -> Words {
        if ty.is_aggregate() {
            let members = ty.members().take_while(|_| ty.words() > 0).flat_map(|(offset, member)| {
                let place = self.past(place, offset as u32);
                self.load(member, place)
            });
            return members.collect();
        }
        let mut packed = constant(0, ty.bits());
        for (offset, size) in place.pieces(ty.bits()) {
            let place = self.past(place, offset);
            let piece = self.b.load(place.access(size), place.address);
            self.b.deposit(&mut packed, 8 * offset, &[piece]);
        }
        self.b.unpack(ty, &packed)
    }

    pub(super) fn store(&mut self, ty: &Type, place: Place, mut words: &[Operand]) {
        if ty.is_aggregate() {
            for (offset, member) in ty.members().take_while(|_| ty.words() > 0) {
                let (place, own) = (self.past(place, offset as u32), &words[..member.words()]);
                self.store(member, place, own);
                words = &words[own.len()..];
            }
            return;
        }
        let packed = self.b.pack(ty, words);
        for (offset, size) in place.pieces(ty.bits()) {
            let (place, mut piece) = (self.past(place, offset), self.b.extract(&packed, 8 * offset, 8 * size)[0]);
            // The RTL's local memory does not move a byte or half to its place in the word, so it is put in all.
            if size < 4 && place.alignment < 4 && matches!(place.space, Space::Local | Space::Generic) {
                piece = self.b.int(Mul, piece, u32::MAX / ((1 << (8 * size)) - 1));
            }
            self.b.store(place.access(size), place.address, piece);
        }
    }

    /// `memcpy`, `memmove` or `memset`.
    pub(super) fn fill(&mut self, name: &str, operands: &'a [Typed<'a>]) -> Lowered<()> {
        let [to, from, length, volatile] = operands else { return Err(format!("`{name}` lacks an argument")) };
        let is_volatile = !matches!(volatile.value, Value::Zero);
        let (to, length) = (self.place(to, to.alignment, is_volatile)?, self.word(length)?);
        let source =
            if name == "memset" { Err(self.word(from)?) } else { Ok(self.place(from, from.alignment, is_volatile)?) };
        let may_overlap = name == "memmove";
        self.for_each_space(to, &[], |lowering, to| {
            let transfer = |lowering: &mut Self, source| {
                lowering.transfer(to, source, length, may_overlap);
                Vec::new()
            };
            match source {
                Ok(from) => lowering.for_each_space(from, &[], |lowering, from| transfer(lowering, Ok(from))),
                byte => transfer(lowering, byte),
            }
        });
        Ok(())
    }

    /// Copies from a place, or else repeats a byte.
    pub(super) fn transfer(&mut self, to: Place, source: Result<Place, Operand>, length: Operand, may_overlap: bool) {
        let step = 1 << (to.alignment | source.map_or(4, |from| from.alignment) | self.b.ones(length)).trailing_zeros();
        let piece = Type::Int(8 * step);
        let read = |lowering: &mut Self, offset| match source {
            Ok(from) => {
                let address = lowering.b.int(Add, from.address, offset);
                lowering.load(&piece, Place { address, alignment: step, ..from })
            }
            Err(byte) => vec![lowering.b.int(Mul, byte, 0x0101_0101 >> (32 - 8 * step))],
        };
        let write = |lowering: &mut Self, offset, words: &[Operand]| {
            let address = lowering.b.int(Add, to.address, offset);
            lowering.store(&piece, Place { address, alignment: step, ..to }, words);
        };
        if let Operand::Constant(length) = length
            && length / step <= MAX_UNROLLED_ACCESSES
        {
            let offsets = (0..length).step_by(step as usize).map(Operand::Constant);
            let pieces: Vec<_> = offsets.map(|offset| (offset, read(self, offset))).collect();
            return pieces.iter().for_each(|(offset, words)| write(self, *offset, words));
        }
        let backwards = match source {
            Ok(from) if may_overlap => self.b.int(Ltu, from.address, to.address),
            _ => ZERO,
        };
        let (head, after) = (self.b.new_block(), self.b.new_block());
        let done = self.b.phi(head, u32::MAX, Vec::new());
        self.jump(head, &[ZERO]);
        self.b.block = head;
        let is_unfinished = self.b.int(Ne, done, length);
        self.b.continue_if(is_unfinished, after);
        let next = self.b.int(Add, done, step);
        let from_end = self.b.int(Sub, length, next);
        let offset = self.b.select(backwards, from_end, done);
        let words = read(self, offset);
        write(self, offset, &words);
        self.jump(head, &[next]);
        self.b.block = after;
    }
}
