//! Loads and stores that stay within the op's site, which is the piece of memory that it last went to. Lanes that turn
//! out to be consecutive, or all the same, need no gather.

use std::mem::offset_of;

use iced_x86::Register::{AL, CL, CX, EAX, ECX, EDX, R8D, R9D, RAX, RCX, RDI, RDX, RSI, XMM0, XMM2};
use iced_x86::{Code, MemoryOperand};

use super::assembler::{Flags, Label, at, emit, indexed};
use super::compiler::Compiler;
use super::frame::{MASK, SITES, in_context};
use super::opcodes::*;
use super::registers::Target;
use super::value::Value;
use super::vectors::Test;
use crate::fast::Op;
use crate::native::context::Context;
use crate::native::site::Site;
use ventus_isa::{Addressing, Width};

/// Each lane's address is its word of `lanes`, plus `base`.
#[derive(Clone, Copy)]
struct Addresses {
    lanes: Value,
    base: Value,
}

#[derive(Clone, Copy)]
struct Access {
    width: Width,
    writes: bool,
}

/// What one bounds check covers: a single element, or a row of consecutive words with one for each lane.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Element,
    Row,
}

impl Compiler<'_> {
    pub(super) fn load_memory(
        &mut self,
        addressing: Addressing,
        width: Width,
        op: &Op,
        [a, b, _]: [Value; 3],
        target: Option<Target>,
    ) -> bool {
        let (access, assistance) = (Access { width, writes: false }, self.assistance());
        let Some(target) = target else {
            self.load_sum(EAX, a, b);
            self.locate(access, Extent::Element, assistance);
            self.load_element(width);
            self.set_result(op, ECX);
            return true;
        };
        let load_row = |it: &mut Self| it.write(target, |it, out| it.copy(out, Value::Lanes(RAX, 0)));
        if addressing == Addressing::Consecutive {
            self.load(EAX, a);
            self.locate(access, Extent::Row, assistance);
            load_row(self);
            return true;
        }
        let (addresses, done) = (self.addresses(addressing, a, b), self.assembler.label());
        let scattered = self.aside(|it| {
            it.gather_into(target, addresses, width, done);
            it.assembler.jump(done);
        });
        let load_uniform = |it: &mut Self| {
            it.expect_stride(addresses, 0, scattered);
            it.locate(access, Extent::Element, assistance);
            let mut element = at(RAX, 0);
            if width != Width::U32 {
                element = in_context!(scalar);
                it.load_element(width);
                emit!(it, Mov_rm32_r32, element, ECX);
            }
            it.write(target, |it, out| it.copy(out, Value::Scalar(element)));
        };
        if width == Width::U32 {
            let uniform = self.aside(|it| {
                load_uniform(it);
                it.assembler.jump(done);
            });
            let other = if self.masked { uniform } else { self.guess_stride(addresses, uniform, scattered) };
            self.expect_stride(addresses, 4, other);
            self.locate(access, Extent::Row, other);
            load_row(self);
        } else {
            load_uniform(self);
        }
        self.assembler.bind(done);
        true
    }

    pub(super) fn store_memory(
        &mut self,
        addressing: Addressing,
        width: Width,
        op: &Op,
        [a, b, c]: [Value; 3],
    ) -> bool {
        let (access, assistance) = (Access { width, writes: true }, self.assistance());
        if !op.instruction.is_vector() {
            self.load_sum(EAX, a, b);
            self.locate(access, Extent::Element, assistance);
            self.load(ECX, c);
            self.store_element(width);
        } else if addressing == Addressing::Consecutive {
            self.load(EAX, a);
            self.locate(access, Extent::Row, assistance);
            self.store_row(c);
        } else if width == Width::U32 {
            let (addresses, done) = (self.addresses(addressing, a, b), self.assembler.label());
            let scattered = self.aside(|it| {
                it.scatter(addresses, access, c);
                it.assembler.jump(done);
            });
            self.expect_stride(addresses, 4, scattered);
            self.locate(access, Extent::Row, scattered);
            self.store_row(c);
            self.assembler.bind(done);
        } else {
            let addresses = self.addresses(addressing, a, b);
            self.scatter(addresses, access, c);
        }
        true
    }

    /// Computes the addresses of an access. If some lanes are off, they are put in memory, where the first active one
    /// can be picked out.
    fn addresses(&mut self, addressing: Addressing, a: Value, b: Value) -> Addresses {
        let lanes = in_context!(lanes addresses);
        match (addressing, a) {
            (Addressing::Private, _) => {
                let row_bytes =
                    self.place.address(addressing, 4, 0, 0).wrapping_sub(self.place.address(addressing, 0, 0, 0));
                let steps = self.lanes(|lane| 4 * lane);
                self.for_each_chunk(|it| {
                    let offset = it.binary(ADD, 2, a, b);
                    let word = it.shift(SRL_BY, 0, offset, 2);
                    let row = it.binary(MUL, 0, word, Value::Constant(row_bytes));
                    let byte = it.binary(AND, 2, offset, Value::Constant(3));
                    let in_row = it.binary(ADD, 2, byte, steps);
                    let address = it.binary(ADD, 0, row, in_row);
                    it.store(lanes, address);
                });
                Addresses { lanes, base: Value::Scalar(in_context!(private)) }
            }
            (Addressing::Strided, _) => {
                let numbers = self.lanes(|lane| lane);
                self.for_each_chunk(|it| {
                    let offset = it.binary(MUL, 0, b, numbers);
                    it.store(lanes, offset);
                });
                Addresses { lanes, base: a }
            }
            (_, Value::Scalar(_) | Value::Constant(_)) => Addresses { lanes: self.spill_if_masked(b), base: a },
            _ => Addresses { lanes: self.spill_if_masked(a), base: b },
        }
    }

    /// Puts a vector of addresses in memory if some lanes are off, so that a lane can be picked by its number.
    fn spill_if_masked(&mut self, value: Value) -> Value {
        if self.masked { self.in_memory(value, in_context!(lanes addresses)) } else { value }
    }

    /// Returns the value as lanes in memory. If it is not there already, it is stored to `spare`.
    fn in_memory(&mut self, value: Value, spare: Value) -> Value {
        if let Value::Lanes(..) = value {
            return value;
        }
        self.for_each_chunk(|it| it.store(spare, value));
        spare
    }

    /// With all lanes on, the first two addresses tell which pattern is worth testing for. This goes on only if they
    /// are consecutive, and returns where to jump if the other lanes turn out not to be.
    fn guess_stride(&mut self, addresses: Addresses, uniform: Label, scattered: Label) -> Label {
        match addresses.lanes {
            Value::Lanes(base, offset) => {
                emit!(self, Mov_r32_rm32, EAX, at(base, offset));
                emit!(self, Mov_r32_rm32, EDX, at(base, offset + 4));
            }
            lanes => {
                let low = XMM0 + self.in_host(lanes, 0);
                self.vector(FIRST_LANE, &[EAX.into(), low.into()]);
                self.vector(ANY_LOW_LANE, &[EDX.into(), low.into(), 1.into()]);
            }
        }
        emit!(self, Sub_r32_rm32, EDX, EAX);
        self.assembler.jump_if(Flags::ZERO, uniform);
        emit!(self, Cmp_rm32_imm32, EDX, 4);
        self.assembler.jump_if(!Flags::EQUAL, scattered);
        scattered
    }

    /// Goes on, with lane 0's address in eax, if the active lanes are `stride` bytes apart. If not, it jumps to
    /// `otherwise`.
    fn expect_stride(&mut self, Addresses { lanes, base }: Addresses, stride: u32, otherwise: Label) {
        let steps = self.lanes(|lane| stride * lane);
        if self.masked {
            emit!(self, Tzcnt_r32_rm32, ECX, MASK);
            let (first, step) = (Value::Scalar(word_in_ecx(lanes)), Value::Scalar(word_in_ecx(steps)));
            self.binary(SUB, 2, first, step);
        } else if let Value::Lanes(base, offset) = lanes {
            self.copy(2, Value::Scalar(at(base, offset)));
        } else {
            let low = XMM0 + self.in_host(lanes, 0);
            self.vector(BROADCAST, &[self.host(2).into(), low.into()]);
        }
        self.vector(FIRST_LANE, &[EAX.into(), XMM2.into()]);
        self.jump_if_any(otherwise, |it| {
            let expected = if stride == 0 { Value::Host(2) } else { it.binary(ADD, 0, Value::Host(2), steps) };
            it.compare(Test::DIFFERENT, expected, lanes)
        });
        self.add(EAX, base);
    }

    fn site(&self, field: usize) -> MemoryOperand {
        at(SITES, self.assists.len() * size_of::<Site>() + field)
    }

    /// Turns the guest address in eax into a host address in rax, and marks the access if it is to a draft.
    fn locate(&mut self, Access { width, writes }: Access, extent: Extent, otherwise: Label) {
        if width.bytes() > 1 {
            emit!(self, Test_rm8_imm8, AL, width.bytes() - 1);
            self.assembler.jump_if(!Flags::ZERO, otherwise);
        }
        let last_word = if extent == Extent::Row { 4 * (self.shape.all_lanes().count_ones() as usize - 1) } else { 0 };
        let (host, found) = (self.site(offset_of!(Site, host)), self.assembler.label());
        let drafted = self.aside(|it| {
            emit!(it, Cmp_r64_rm64, RDX, it.site(offset_of!(Site, drafted_end)));
            it.assembler.jump_if(!Flags::BELOW, otherwise);
            emit!(it, Mov_r64_rm64, RSI, host);
            let markers = [(!writes || width != Width::U32, it.routines.mark_read), (writes, it.routines.mark_written)];
            for (applies, marker) in markers {
                if !applies {
                    continue;
                }
                match extent {
                    Extent::Element => emit!(it, Mov_r32_imm32, ECX, 1),
                    Extent::Row => emit!(it, Mov_r32_rm32, ECX, MASK),
                }
                it.assembler.call(marker);
            }
            it.assembler.jump(found);
        });
        emit!(self, Sub_r32_rm32, EAX, self.site(offset_of!(Site, base)));
        emit!(self, Lea_r64_m, RDX, at(RAX, last_word));
        emit!(self, Cmp_r64_rm64, RDX, self.site(offset_of!(Site, end)));
        self.assembler.jump_if(!Flags::BELOW, drafted);
        self.assembler.bind(found);
        emit!(self, Add_r64_rm64, RAX, host);
    }

    /// Loads the element at the host address in rax into ecx.
    fn load_element(&mut self, width: Width) {
        let code = match width {
            Width::I8 => Code::Movsx_r32_rm8,
            Width::U8 => Code::Movzx_r32_rm8,
            Width::I16 => Code::Movsx_r32_rm16,
            Width::U16 => Code::Movzx_r32_rm16,
            Width::U32 => Code::Mov_r32_rm32,
        };
        self.assembler.emit(code, &[ECX.into(), at(RAX, 0).into()]);
    }

    /// Stores ecx to the element at the host address in rax.
    fn store_element(&mut self, width: Width) {
        match width.bytes() {
            1 => emit!(self, Mov_rm8_r8, at(RAX, 0), CL),
            2 => emit!(self, Mov_rm16_r16, at(RAX, 0), CX),
            _ => emit!(self, Mov_rm32_r32, at(RAX, 0), ECX),
        }
    }

    /// Stores a row of words at rax. No other thread can see them, so those of inactive lanes may be written back as
    /// they were.
    fn store_row(&mut self, values: Value) {
        let row = Value::Lanes(RAX, 0);
        self.for_each_chunk(|it| {
            if it.masked {
                it.blend(2, row, values);
            }
            it.store(row, if it.masked { Value::Host(2) } else { values });
        });
    }

    /// Loads from scattered addresses. A byte or a half is cut from the four bytes at its address.
    fn gather_into(&mut self, target: Target, addresses: Addresses, width: Width, done: Label) {
        let Addresses { lanes, base } = addresses;
        let past_the_end = self.aside(|it| {
            it.load_by_lane(target, addresses, width);
            it.assembler.jump(done);
        });
        let (to_offset, end) = (in_context!(scalar), Value::Scalar(self.site(offset_of!(Site, end))));
        self.load(EAX, base);
        emit!(self, Sub_r32_rm32, EAX, self.site(offset_of!(Site, base)));
        emit!(self, Mov_rm32_r32, to_offset, EAX);
        self.copy(2, Value::Scalar(to_offset));
        self.jump_if_any(past_the_end, |it| {
            let offsets = it.binary(ADD, 0, Value::Host(2), lanes);
            it.compare(Test::AT_LEAST, offsets, end)
        });
        if width.bytes() > 1 {
            self.assist_if_any(|it| {
                let offsets = it.binary(ADD, 0, Value::Host(2), lanes);
                let low_bits = it.binary(AND, 0, offsets, Value::Constant(width.bytes() - 1));
                it.compare(Test::DIFFERENT, low_bits, Value::Constant(0))
            });
        }
        emit!(self, Mov_r64_rm64, RDI, self.site(offset_of!(Site, host)));
        self.write(target, |it, out| {
            it.binary(ADD, 0, Value::Scalar(to_offset), lanes);
            let (words, unused_bits) = (it.gather(RDI), 32 - 8 * width.bytes());
            match width {
                Width::U32 => it.copy(out, words),
                Width::U8 | Width::U16 => _ = it.binary(AND, out, words, Value::Constant(width.mask())),
                Width::I8 | Width::I16 => {
                    let at_the_top = it.shift(SLL_BY, 2, words, unused_bits);
                    it.shift(SRA_BY, out, at_the_top, unused_bits);
                }
            }
        });
    }

    /// Loads one lane at a time. A thread's draft of a page needs this, because each word that is read from it must be
    /// marked.
    fn load_by_lane(&mut self, target: Target, Addresses { lanes, base }: Addresses, width: Width) {
        let (lanes_left, values, assistance) = (R9D, in_context!(lanes values), self.assistance());
        let lanes = self.in_memory(lanes, in_context!(lanes addresses));
        emit!(self, Mov_r32_rm32, lanes_left, MASK);
        let next_lane = self.assembler.here();
        emit!(self, Tzcnt_r32_rm32, ECX, lanes_left);
        self.load_sum(EAX, Value::Scalar(word_in_ecx(lanes)), base);
        self.locate(Access { width, writes: false }, Extent::Element, assistance);
        self.load_element(width);
        emit!(self, Mov_r32_rm32, EAX, ECX);
        emit!(self, Tzcnt_r32_rm32, ECX, lanes_left);
        emit!(self, Mov_rm32_r32, word_in_ecx(values), EAX);
        emit!(self, VEX_Blsr_r32_rm32, lanes_left, lanes_left);
        self.assembler.jump_if(!Flags::ZERO, next_lane);
        self.write(target, |it, out| it.copy(out, values));
    }

    /// Stores one lane at a time. It may hand over to the interpreter halfway, which then stores the earlier lanes
    /// again with the same values.
    fn scatter(&mut self, Addresses { lanes, base }: Addresses, access: Access, values: Value) {
        let (lanes_left, must_exceed, assistance) = (R9D, R8D, self.assistance());
        let lanes = self.in_memory(lanes, in_context!(lanes addresses));
        let values = self.in_memory(values, in_context!(lanes values));
        emit!(self, Mov_r32_rm32, lanes_left, MASK);
        emit!(self, Xor_r32_rm32, must_exceed, must_exceed);
        let next_lane = self.assembler.here();
        emit!(self, Tzcnt_r32_rm32, ECX, lanes_left);
        self.load_sum(EAX, Value::Scalar(word_in_ecx(lanes)), base);
        emit!(self, Cmp_r32_rm32, EAX, must_exceed);
        self.assembler.jump_if(!Flags::ABOVE, assistance);
        emit!(self, Mov_r32_rm32, must_exceed, EAX);
        emit!(self, Or_rm32_imm32, must_exceed, 3);
        emit!(self, And_r32_rm32, must_exceed, self.site(offset_of!(Site, in_order)));
        self.locate(access, Extent::Element, assistance);
        emit!(self, Tzcnt_r32_rm32, ECX, lanes_left);
        self.load(ECX, Value::Scalar(word_in_ecx(values)));
        self.store_element(access.width);
        emit!(self, VEX_Blsr_r32_rm32, lanes_left, lanes_left);
        self.assembler.jump_if(!Flags::ZERO, next_lane);
    }
}

/// The word of the lane whose number is in ecx.
fn word_in_ecx(lanes: Value) -> MemoryOperand {
    let Value::Lanes(base, offset) = lanes else { unreachable!("lanes are picked out only from memory") };
    indexed(base, offset, RCX, 4)
}
