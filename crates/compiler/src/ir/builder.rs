//! Appends instructions to a function, and folds them on the way. Callers can then write the general case, such as an
//! addition of any width, and pay only for the particular one.

use super::{Access, BlockId, Exit, Function, Instruction, Line, Op, Operand, Phi, Space, Value, Words};
use Operand::{Constant, Undefined};
use ventus_isa::{Condition, FloatOp, IntOp, Width, csr};

pub struct Builder {
    pub function: Function,
    pub block: BlockId,
    pub line: Line,
    facts: Vec<Fact>,
}

#[derive(Clone, Copy)]
struct Fact {
    /// The bits that can be 1.
    ones: u32,
    origin: Option<(Op, Operand, Operand)>,
}

/// The comparison that holds when this one does not.
pub fn opposite(condition: Condition) -> Condition {
    // They are declared in such pairs.
    Condition::ALL[condition as usize ^ 1]
}

/// In the order of [`Condition::ALL`].
const COMPARISONS: [IntOp; 6] = [IntOp::Eq, IntOp::Ne, IntOp::Lt, IntOp::Ge, IntOp::Ltu, IntOp::Geu];

fn condition_of(op: Op) -> Option<Condition> {
    COMPARISONS.iter().position(|&comparison| op == Op::Int(comparison)).map(|index| Condition::ALL[index])
}

/// All bits from the highest that is set.
fn smear(bits: u32) -> u32 {
    u32::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

impl Builder {
    pub fn new(is_kernel: bool, line: Line) -> Self {
        let mut builder =
            Self { function: Function { is_kernel, line, ..Function::default() }, block: 0, line, facts: Vec::new() };
        builder.new_block();
        builder
    }

    pub fn new_value(&mut self, ones: u32) -> Value {
        self.facts.push(Fact { ones, origin: None });
        self.function.new_value()
    }

    /// Until it is given an exit, it leads to itself.
    pub fn new_block(&mut self) -> BlockId {
        self.function.new_block(Exit::Jump(self.function.blocks.len()), self.line)
    }

    pub fn ones(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Value(value) => self.facts[value].ones,
            Constant(bits) => bits,
            Undefined => 0,
        }
    }

    pub fn origin(&self, operand: Operand) -> Option<(Op, Operand, Operand)> {
        self.facts[operand.value()?].origin
    }

    pub fn phi(&mut self, block: BlockId, ones: u32, inputs: Vec<(BlockId, Operand)>) -> Operand {
        let result = self.new_value(ones);
        self.function.blocks[block].phis.push(Phi { result, inputs });
        Operand::Value(result)
    }

    /// An instruction with a result for each of `ones`, as it stands.
    pub fn emit(&mut self, op: Op, operands: &[Operand], ones: &[u32]) -> Words {
        let results: Vec<_> = ones.iter().map(|&ones| self.new_value(ones)).collect();
        let words = results.iter().copied().map(Operand::Value).collect();
        let instruction = Instruction { op, results, operands: operands.to_vec(), line: self.line };
        self.function.blocks[self.block].body.push(instruction);
        words
    }

    pub fn value(&mut self, op: Op, operands: &[Operand]) -> Operand {
        let [a, b] = [0, 1].map(|index| operands.get(index).copied().unwrap_or(Undefined));
        let result = self.emit(op, operands, &[self.ones_after(op, a, b)])[0];
        self.facts[self.function.value_count - 1].origin = Some((op, a, b));
        result
    }

    fn ones_after(&self, op: Op, a: Operand, b: Operand) -> u32 {
        use IntOp::*;
        let (left, right) = (self.ones(a), self.ones(b));
        match (op, b) {
            _ if condition_of(op).is_some() => 1,
            (Op::Int(And), _) => left & right,
            (Op::Int(Or | Xor | Min | Max | Maxu), _) => left | right,
            (Op::Int(Add), _) if left & right == 0 => left | right,
            (Op::Int(Add), _) => left.checked_add(right).map_or(u32::MAX, smear),
            (Op::Int(Mul), _) if left == 1 || right == 1 => left * right,
            (Op::Int(Mul), _) => left.checked_mul(right).map_or(u32::MAX, smear),
            (Op::Int(Mulhu), _) => smear(Mulhu.apply(left, right, 0)),
            (Op::Int(shift @ (Sll | Srl | Sra)), Constant(by)) => shift.apply(left, by, 0),
            // `prepare` has seen to it that no divisor of the source's is 0.
            (Op::Int(Srl | Divu | Remu), _) => smear(left),
            (Op::Int(Minu), _) => smear(left.min(right)),
            (Op::Float(FloatOp::Eq | FloatOp::Lt | FloatOp::Le), _) => 1,
            (Op::Load(Access { width: Width::U8, .. }), _) => 0xff,
            (Op::Load(Access { width: Width::U16, .. }) | Op::Csr(csr::FIRST_ITEM) | Op::LaneCsr(_), _) => 0xffff,
            (Op::Lane, _) => 31,
            _ => u32::MAX,
        }
    }

    pub fn int(&mut self, op: IntOp, a: impl Into<Operand>, b: impl Into<Operand>) -> Operand {
        use IntOp::*;
        let [a, b] = [a.into(), b.into()].map(|operand| if operand == Undefined { Constant(0) } else { operand });
        let (left, right) = (self.ones(a), self.ones(b));
        match (op, a, b, self.origin(a)) {
            (_, Constant(a), Constant(b), _) => Constant(op.apply(a, b, 0)),
            _ if op.commutes() && a > b => self.int(op, b, a),
            _ if self.ones_after(Op::Int(op), a, b) == 0 => Constant(0),
            (Add | Or | Xor | Sll | Srl | Sra, _, Constant(0), _) | (Mul, _, Constant(1), _) => a,
            (Sub, _, Constant(b), _) => self.int(Add, a, b.wrapping_neg()),
            (Mul, _, Constant(b), _) if b.is_power_of_two() => self.int(Sll, a, b.ilog2()),
            (And, _, Constant(mask), _) if left & !mask == 0 => a,
            (Sra, ..) if left >> 31 == 0 => self.int(Srl, a, b),
            (Sub | Xor | Ne | Lt | Ltu, ..) if a == b => Constant(0),
            (Eq | Ge | Geu, ..) if a == b => Constant(1),
            (And | Or, ..) if a == b => a,
            (Ltu | Geu, ..) if right == 0 => Constant((op == Geu).into()),
            (Ltu | Geu | Eq | Ne, _, Constant(b), _) if left < b => Constant(matches!(op, Ltu | Ne).into()),
            (Ne, _, Constant(0), _) if left == 1 => a,
            (Eq, _, Constant(0), _) if left == 1 => self.int(Xor, a, 1),
            (Xor, _, Constant(1), Some((inner, x, y))) if condition_of(inner).is_some() => {
                self.compare(condition_of(inner).map_or(Condition::Ne, opposite), x, y)
            }
            (Add | And | Xor, _, Constant(b), Some((Op::Int(inner), x, Constant(c)))) if inner == op => {
                self.int(op, x, op.apply(b, c, 0))
            }
            (Sll | Srl, _, Constant(b), Some((Op::Int(inner), x, Constant(c)))) if inner == op => {
                if b % 32 + c % 32 < 32 { self.int(op, x, b % 32 + c % 32) } else { Constant(0) }
            }
            // These two put back together a word that was taken apart.
            (Sll, _, Constant(by), Some((Op::Int(Srl), x, Constant(back)))) if by == back => {
                self.int(And, x, u32::MAX << (by % 32))
            }
            (Or, _, _, Some((Op::Int(And), x, Constant(first)))) => match self.origin(b) {
                Some((Op::Int(And), y, Constant(second))) if x == y => self.int(And, x, first | second),
                _ => self.value(Op::Int(op), &[a, b]),
            },
            _ => self.value(Op::Int(op), &[a, b]),
        }
    }

    pub fn compare(&mut self, condition: Condition, a: Operand, b: Operand) -> Operand {
        self.int(COMPARISONS[condition as usize], a, b)
    }

    pub fn float(&mut self, op: FloatOp, operands: &[Operand]) -> Operand {
        let defined = operands.iter().map(|&operand| if operand == Undefined { Constant(0) } else { operand });
        self.value(Op::Float(op), &defined.collect::<Vec<_>>())
    }

    /// `condition` is 0 or 1. The RTL hangs on `vmerge`, so this multiplies by it.
    pub fn select(&mut self, condition: Operand, yes: impl Into<Operand>, no: impl Into<Operand>) -> Operand {
        let (yes, no) = (yes.into(), no.into());
        match (condition, yes, no) {
            (Constant(0) | Undefined, ..) | (_, Undefined, _) => no,
            (Constant(_), ..) | (.., Undefined) => yes,
            (_, Constant(1), _) if self.ones(no) <= 1 => self.int(IntOp::Or, condition, no),
            (_, Constant(0), Operand::Value(_)) => {
                let otherwise = self.int(IntOp::Xor, condition, 1);
                self.int(IntOp::Mul, otherwise, no)
            }
            _ => {
                let first_new = self.function.value_count;
                let difference = self.int(IntOp::Sub, yes, no);
                let change = self.int(IntOp::Mul, condition, difference);
                let result = self.int(IntOp::Add, change, no);
                if let Some(value) = result.value().filter(|&value| value >= first_new) {
                    self.facts[value].ones &= self.ones(yes) | self.ones(no);
                }
                result
            }
        }
    }

    /// The operand as a sum of something else and a constant.
    pub fn split_constant(&self, operand: Operand) -> (Operand, u32) {
        match (operand, self.origin(operand)) {
            (Constant(all), _) => (Constant(0), all),
            (_, Some((Op::Int(IntOp::Add), rest, Constant(constant)))) => (rest, constant),
            _ => (operand, 0),
        }
    }

    /// A base, and an offset that fits the instruction.
    fn address(&mut self, space: Space, address: Operand) -> [Operand; 2] {
        let (base, constant) = self.split_constant(address);
        let reach = if space == Space::Interleaved { 1024 } else { 2048 };
        let offset = (constant.wrapping_add(reach) % (2 * reach)).wrapping_sub(reach);
        [self.int(IntOp::Add, base, constant.wrapping_sub(offset)), Constant(offset)]
    }

    pub fn load(&mut self, access: Access, address: Operand) -> Operand {
        let operands = self.address(access.space, address);
        self.value(Op::Load(access), &operands)
    }

    pub fn store(&mut self, access: Access, address: Operand, data: Operand) {
        let [base, offset] = self.address(access.space, address);
        if data != Undefined {
            self.emit(Op::Store(access), &[base, offset, data], &[]);
        }
    }

    pub fn end_block(&mut self, exit: Exit) {
        let block = &mut self.function.blocks[self.block];
        (block.exit, block.line) = (exit, self.line);
    }

    /// Ends the block with a branch to the first target if `test`, which is 0 or 1, is 1.
    pub fn branch(&mut self, test: Operand, targets: [BlockId; 2]) {
        let branch = |condition, a, b| Exit::Branch { condition, operands: [a, b], targets };
        self.end_block(match (test, self.origin(test)) {
            (Constant(_) | Undefined, _) => Exit::Jump(targets[usize::from(test != Constant(1))]),
            (_, Some((Op::Int(IntOp::Xor), inverse, Constant(1)))) => branch(Condition::Eq, inverse, Constant(0)),
            (_, origin) => match origin.and_then(|(op, a, b)| Some((condition_of(op)?, a, b))) {
                Some((condition, a, b)) => branch(condition, a, b),
                None => branch(Condition::Ne, test, Constant(0)),
            },
        });
    }

    /// Goes on in a new block if `test` holds, and else to `otherwise`.
    pub fn continue_if(&mut self, test: Operand, otherwise: BlockId) {
        let next = self.new_block();
        self.branch(test, [next, otherwise]);
        self.block = next;
    }
}
