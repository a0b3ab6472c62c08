//! Atomic operations. The hardware has those of one word; those of two words are made with a table of locks.
//!
//! A lock is a version number that is odd while a lane holds it, so a reader needs only to see the same even number
//! before and after. No lane ever waits while it holds a lock, and it lets go in the round of the loop in which it
//! took it. So lanes of one warp cannot block each other, whichever side of a branch runs first.

use super::bits::ZERO;
use super::{Lowered, Lowering};
use crate::ir::{BlockId, Exit, Op, Operand, Words};
use crate::llvm::{Instruction, Typed};
use crate::{ATOMIC_LOCK_BYTES, ATOMIC_LOCKS};
use Operand::{Constant, Undefined};
use ventus_isa::IntOp::{self, *};

/// Starts the library's name for each operation. What follows is LLVM's name for it.
pub const PREFIX: &str = "__ventus_atomic_";

#[derive(Clone, Copy)]
enum Operation<'w> {
    Load,
    /// The operator joins the old value and these words. `Copy` keeps only the words.
    Update(IntOp, &'w [Operand]),
    CompareExchange {
        expected: &'w [Operand],
        desired: &'w [Operand],
    },
}

impl<'w> Operation<'w> {
    fn named(name: &str, arguments: &'w [Words]) -> Lowered<Self> {
        let operator = match (name, arguments) {
            ("load", []) => return Ok(Self::Load),
            ("cmpxchg", [expected, desired]) => return Ok(Self::CompareExchange { expected, desired }),
            ("xchg", [_]) => Copy,
            ("add", [_]) => Add,
            ("sub", [_]) => Sub,
            ("and", [_]) => And,
            ("or", [_]) => Or,
            ("xor", [_]) => Xor,
            ("min", [_]) => Min,
            ("max", [_]) => Max,
            ("umin", [_]) => Minu,
            ("umax", [_]) => Maxu,
            _ => return Err(format!("Ventus has no atomic `{name}`")),
        };
        Ok(Self::Update(operator, &arguments[0]))
    }
}

impl<'a> Lowering<'a, '_> {
    /// `atomicrmw`, `cmpxchg`, or a load or store that is atomic.
    pub(super) fn atomic_instruction(&mut self, instruction: &'a Instruction<'a>) -> Lowered {
        let mut operands: Vec<&Typed> = instruction.operands.iter().collect();
        let name = match instruction.opcode {
            "atomicrmw" => instruction.detail,
            "store" => {
                operands.reverse();
                "xchg"
            }
            other => other,
        };
        let bits = operands.get(1).map_or(&instruction.ty, |data| &data.ty).bits();
        let arguments = operands.into_iter().map(|operand| self.words(operand)).collect::<Lowered<Vec<_>>>()?;
        let mut results = self.atomic(name, &arguments, bits)?;
        if name == "cmpxchg" {
            results.push(self.b.compare_wide("eq", &results, &arguments[1], bits));
        }
        Ok(results)
    }

    /// The first argument is the address. Returns what was there before.
    pub(super) fn atomic(&mut self, name: &str, arguments: &[Words], bits: u32) -> Lowered {
        let Some(([address], rest)) = arguments.split_first().map(|(first, rest)| (&first[..], rest)) else {
            return Err(format!("the atomic `{name}` lacks an address"));
        };
        if ![32, 64].contains(&bits) || rest.iter().any(|words| 32 * words.len() as u32 != bits) {
            return Err("Ventus has atomics only of 32 and 64 bits".to_owned());
        }
        let operation = Operation::named(name, rest)?;
        self.program.warn_once(self.b.line, "upstream's RTL has no atomics, so this kernel runs only in an emulator");
        Ok(if bits == 32 { vec![self.on_word(operation, *address)] } else { self.on_pair(operation, *address) })
    }

    fn read_modify_write(&mut self, operator: IntOp, address: Operand, data: impl Into<Operand>) -> Operand {
        self.b.value(Op::Atomic(operator), &[address, Undefined, data.into()])
    }

    /// An ordinary load would do, but `--check` could not tell it from one that races.
    fn load_atomically(&mut self, address: Operand) -> Operand {
        self.b.value(Op::LoadReserved, &[address])
    }

    fn on_word(&mut self, operation: Operation, address: Operand) -> Operand {
        match operation {
            Operation::Load => self.load_atomically(address),
            Operation::Update(Sub, data) => {
                let negated = self.b.int(Sub, 0, data[0]);
                self.read_modify_write(Add, address, negated)
            }
            Operation::Update(operator, data) => self.read_modify_write(operator, address, data[0]),
            Operation::CompareExchange { expected, desired } => {
                let (attempt, after) = (self.start_loop(), self.b.new_block());
                let old = self.load_atomically(address);
                let matches = self.b.int(Eq, old, expected[0]);
                self.b.continue_if(matches, after);
                let failure = self.b.value(Op::StoreConditional, &[address, Undefined, desired[0]]);
                let has_failed = self.b.int(Ne, failure, 0);
                self.b.branch(has_failed, [attempt, after]);
                self.b.block = after;
                old
            }
        }
    }

    fn start_loop(&mut self) -> BlockId {
        let head = self.b.new_block();
        self.b.end_block(Exit::Jump(head));
        self.b.block = head;
        head
    }

    fn on_pair(&mut self, operation: Operation, address: Operand) -> Words {
        let (halves, lock) = ([address, self.b.int(Add, address, 4)], self.lock_for(address));
        let head = self.start_loop();
        let [busy, latch, after] = [(); 3].map(|()| self.b.new_block());
        let is_done = self.b.phi(latch, 1, Vec::new());
        let old = [(); 2].map(|()| self.b.phi(latch, u32::MAX, Vec::new()));

        let version = self.b.phi(busy, u32::MAX, Vec::new());
        let wait_unless = |lowering: &mut Self, may_go_on, seen_version| {
            let [next, waiting] = [(); 2].map(|()| lowering.b.new_block());
            lowering.b.branch(may_go_on, [next, waiting]);
            lowering.b.block = waiting;
            lowering.jump(busy, &[seen_version]);
            lowering.b.block = next;
        };

        // Whatever leaves the value as it is needs no lock. That lets all the losers of a compare-exchange fail at once.
        if !matches!(operation, Operation::Update(Copy | Add | Sub | And | Or | Xor, _)) {
            let earlier = self.load_atomically(lock);
            let seen = halves.map(|half| self.load_atomically(half));
            let (later, if_free) = (self.load_atomically(lock), self.b.int(And, earlier, !1));
            let is_whole = self.b.int(Eq, if_free, later);
            wait_unless(self, is_whole, later);

            let (changes, settled) = (self.would_write(operation, &seen), self.b.new_block());
            self.b.continue_if(changes, settled);
            let locking = std::mem::replace(&mut self.b.block, settled);
            self.jump(latch, &[Constant(1), seen[0], seen[1]]);
            self.b.block = locking;
        }

        let taken_at = self.read_modify_write(Or, lock, 1);
        let was_held = self.b.int(And, taken_at, 1);
        let was_free = self.b.int(Eq, was_held, 0);
        wait_unless(self, was_free, taken_at);
        let before = halves.map(|half| self.load_atomically(half));
        for (half, word) in halves.into_iter().zip(self.new_pair(operation, &before)) {
            self.read_modify_write(Copy, half, word);
        }
        self.read_modify_write(Add, lock, 1);
        self.jump(latch, &[Constant(1), before[0], before[1]]);

        self.b.block = busy;
        let no = self.zero_after_pause(version);
        self.jump(latch, &[no]);

        self.b.block = latch;
        self.b.branch(is_done, [after, head]);
        self.b.block = after;
        old.to_vec()
    }

    /// Neighbouring values have different locks.
    fn lock_for(&mut self, address: Operand) -> Operand {
        let contents = format!(".zero {ATOMIC_LOCK_BYTES}");
        let table = self.b.value(Op::Address(self.program.data.own_symbol(ATOMIC_LOCKS, &contents)), &[]);
        let halved = self.b.int(Srl, address, 1);
        let offset = self.b.int(And, halved, ATOMIC_LOCK_BYTES as u32 - 4);
        self.b.int(Add, table, offset)
    }

    /// An SM fetches for its lowest warp first, so a few warps that spin would keep a lock's holder from ever running.
    /// There is no instruction to sleep with, but warps queue for the one divider, and fetch nothing meanwhile.
    fn zero_after_pause(&mut self, unknown: Operand) -> Operand {
        let low_bit = self.b.int(And, unknown, 1);
        let divisor = self.b.int(Add, low_bit, 1);
        let half = self.b.int(Divu, i32::MAX as u32, divisor);
        let quarter = self.b.int(Divu, half, divisor);
        self.b.int(Eq, quarter, 0)
    }

    fn would_write(&mut self, operation: Operation, old: &[Operand]) -> Operand {
        let (predicate, other) = match operation {
            Operation::Load => return ZERO,
            Operation::CompareExchange { expected, .. } => ("eq", expected),
            Operation::Update(Min, data) => ("sgt", data),
            Operation::Update(Max, data) => ("slt", data),
            Operation::Update(Minu, data) => ("ugt", data),
            Operation::Update(Maxu, data) => ("ult", data),
            Operation::Update(..) => return Constant(1),
        };
        self.b.compare_wide(predicate, old, other, 64)
    }

    fn new_pair(&mut self, operation: Operation, old: &[Operand]) -> Words {
        match operation {
            Operation::Load => old.to_vec(),
            Operation::Update(operator @ (Add | Sub), data) => self.b.sum(operator, old, data, 64),
            Operation::Update(operator @ (And | Or | Xor), data) => self.b.each_word(operator, old, data),
            Operation::Update(_, new) | Operation::CompareExchange { desired: new, .. } => {
                let writes = self.would_write(operation, old);
                self.b.select_wide(writes, new, old)
            }
        }
    }
}
