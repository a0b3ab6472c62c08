//! `printf` leaves its arguments in a buffer, for the host to format. `launch/printed.rs` describes a record.

use super::bits::ZERO;
use super::{Lowered, Lowering};
use crate::ir::{Access, Op, Operand, Space, Words};
use crate::llvm::{Type, Typed};
use Operand::{Constant, Undefined};
use ventus_isa::IntOp::*;
use ventus_isa::csr;
use ventus_isa::metadata::{PRINT_BUFFER, PRINT_BYTES};

impl Lowering<'_, '_> {
    pub(super) fn printf(&mut self, operands: &[Typed], arguments: &[Words]) -> Lowered {
        self.program.warn_once(self.b.line, "printf needs an atomic, so it prints only in an emulator");
        let mut record = vec![ZERO, self.csr(csr::GROUP_TAG)];
        for (Typed { ty, .. }, words) in operands.iter().zip(arguments) {
            if ty.is_aggregate() || ty.element().bits() > 64 || ty.element_count() > 16 {
                return Err("printf takes only numbers, vectors and pointers".to_owned());
            }
            let is_float = matches!(ty.element(), Type::Float(_));
            record.push(Constant(u32::from_le_bytes([
                ty.element().bits() as u8,
                ty.element_count() as u8,
                is_float.into(),
                0,
            ])));
            record.extend(words);
        }
        let bytes = 4 * record.len() as u32;
        record[0] = Constant(bytes);

        let [refused, overflowed, after] = [(); 3].map(|()| self.b.new_block());
        let status = self.b.phi(after, u32::MAX, Vec::new());
        let (buffer, capacity) = (self.metadata(PRINT_BUFFER), self.metadata(PRINT_BYTES));
        let has_buffer = self.b.int(Ne, capacity, 0);
        self.b.continue_if(has_buffer, refused);
        let used = self.b.value(Op::Atomic(Add), &[buffer, Undefined, Constant(bytes)]);
        let end = self.b.int(Add, used, 4 + bytes);
        let fits = self.b.int(Geu, capacity, end);
        self.b.continue_if(fits, overflowed);
        let start = self.b.int(Add, buffer, used);
        for (word, index) in record.into_iter().zip(1..) {
            let address = self.b.int(Add, start, 4 * index);
            self.b.store(Access::word(Space::Global), address, word);
        }
        self.jump(after, &[ZERO]);

        // The count stays at the capacity, so that it cannot wrap.
        self.b.block = overflowed;
        self.b.value(Op::Atomic(Minu), &[buffer, Undefined, capacity]);
        self.jump(refused, &[]);
        self.b.block = refused;
        self.jump(after, &[Constant(u32::MAX)]);
        self.b.block = after;
        Ok(vec![status])
    }
}
