//! Gives each operation the cheapest row of the tables for its operands, and moves those into the register files that
//! the row wants.

use super::forms;
use super::registers::RETURN_ADDRESS;
use crate::ir::{Access, Assembly, Exit, Function, Instruction, Line, Op, Operand, Space, Value};
use crate::simt::Divergence;
use Operand::{Constant, Undefined};
use ventus_isa::{Addressing, CsrOp, Field, FloatOp, IntOp, Meaning, ROWS, Row};

/// Elements of 32 bits, as the start-up code set them.
const VECTOR_TYPE: u32 = 0xd0;

struct Selector<'a> {
    divergence: &'a mut Divergence,
    assembly: &'a [Assembly],
    chosen: Vec<Instruction>,
    line: Line,
    /// While lanes take turns, how many instructions that has covered.
    since_turns: usize,
}

/// Afterwards, a return's last operand is the return address.
pub fn choose_rows(function: &mut Function, divergence: &mut Divergence) {
    let mut selector =
        Selector { divergence, assembly: &function.assembly, chosen: Vec::new(), line: function.line, since_turns: 0 };
    let return_address = selector.add(Op::Register(RETURN_ADDRESS), &[], false);
    for (id, block) in function.blocks.iter_mut().enumerate() {
        std::mem::take(&mut block.body).into_iter().for_each(|instruction| selector.select(instruction));
        selector.line = block.line;
        match &mut block.exit {
            Exit::Branch { operands, .. } => {
                let field = if selector.divergence.forks[id].is_some() { Field::Vs1 } else { Field::Rs1 };
                *operands = operands.map(|operand| selector.prepare(field, operand, true));
            }
            Exit::Return(results) => {
                let given = results.iter_mut().filter(|result| **result != Undefined);
                given.for_each(|result| *result = selector.prepare(Field::Vs1, *result, true));
                results.push(return_address);
            }
            Exit::Jump(_) => {}
        }
        block.body = std::mem::take(&mut selector.chosen);
    }
    function.value_count = divergence.is_vector.len();
}

impl Selector<'_> {
    fn push(&mut self, op: Op, results: Vec<Value>, operands: Vec<Operand>) {
        // Each turn runs its part of the code again, so whatever writes a register goes before.
        let start = self.chosen.len() - if results.is_empty() { 0 } else { self.since_turns };
        self.since_turns = match op {
            Op::StartTurns => 1,
            Op::EndTurns => 0,
            _ => self.since_turns + usize::from(self.since_turns > 0 && results.is_empty()),
        };
        self.chosen.insert(start, Instruction { op, results, operands, line: self.line });
    }

    /// Selects an operation that gives a new value.
    fn add(&mut self, op: Op, operands: &[Operand], is_vector: bool) -> Operand {
        let result = self.divergence.is_vector.len();
        self.divergence.is_vector.push(is_vector);
        self.select(Instruction { op, results: vec![result], operands: operands.to_vec(), line: self.line });
        Operand::Value(result)
    }

    fn select(&mut self, Instruction { op, results, operands, line }: Instruction) {
        use IntOp::*;
        self.line = line;
        let varies = |&operand: &Operand| self.divergence.varies(operand);
        let in_lanes = results.iter().any(|&result| self.divergence.is_vector[result]) || operands.iter().any(varies);
        let (meaning, operands) = match (op, &operands[..]) {
            (Op::Register(_) | Op::Address(_) | Op::Csr(_) | Op::WarpWidth, _) if in_lanes => {
                let scalar = self.add(op, &[], false);
                return self.push(Op::Spread, results, vec![scalar]);
            }
            (Op::Spread | Op::Int(Copy) | Op::Register(_) | Op::Address(_) | Op::Call(_), _) => {
                return self.push(op, results, operands);
            }
            (Op::StartTurns, &[key, Constant(alignment)]) => {
                let mut operands = vec![self.add(Op::Spread, &[Constant(0)], true)];
                for bit in [1, 2].into_iter().filter(|&bit| bit >= alignment) {
                    operands.push(self.add(Op::Int(And), &[key, Constant(bit)], true));
                }
                return self.push(op, results, operands);
            }
            (Op::Row(row), _) => {
                let sources = ROWS[row].sources.into_iter().zip(operands);
                let operands = sources.map(|(field, operand)| self.prepare(field, operand, false)).collect();
                return self.push(op, results, operands);
            }
            (Op::LaneCsr(_) | Op::Mma(_) | Op::StartTurns | Op::EndTurns, _) => {
                return self.push(op, results, operands);
            }
            (Op::Assembly(statement), _) => return self.select_assembly(statement, results, operands),
            (Op::EndRound(_), _) => unreachable!("the marks have gone once the loops are known"),
            (Op::Lane, _) => return self.push(Op::Row(forms::index_of("vid.v")), results, operands),
            (Op::Trap, _) => return self.push(Op::Row(forms::index_of("ebreak")), results, operands),
            (Op::Fence, _) => return self.push(Op::Row(forms::index_of("fence")), results, operands),
            (Op::Store(access), _) => (Meaning::Store(addressing(access), access.width), operands),
            (Op::Int(int @ (Eq | Ne | Ge | Geu | Min | Max | Minu | Maxu)), &[a, b]) if !in_lanes => {
                let (last, operands) = self.in_base_set(int, a, b);
                (Meaning::Int(last), operands.to_vec())
            }
            (Op::Int(int), _) => (Meaning::Int(int), operands),
            (Op::Float(float), _) => (Meaning::Float(float), operands),
            (Op::Load(access), _) => (Meaning::Load(addressing(access), access.width), operands),
            (Op::Atomic(int), _) => (Meaning::Atomic(int), operands),
            (Op::LoadReserved, _) => (Meaning::LoadReserved, operands),
            (Op::StoreConditional, _) => (Meaning::StoreConditional, operands),
            (Op::Barrier, _) => (Meaning::Barrier, operands),
            (Op::Csr(number), _) => (Meaning::Csr(CsrOp::Set), vec![Constant(0), Constant(number)]),
            (Op::WarpWidth, _) => (Meaning::SetVectorLength, vec![Constant(32), Constant(VECTOR_TYPE)]),
        };
        let is_private = matches!(meaning, Meaning::Store(Addressing::Private, _));
        let (row, operands) = self.cheapest(meaning, operands, in_lanes || is_private);
        self.push(Op::Row(row), results, operands);
    }

    fn select_assembly(&mut self, index: usize, mut results: Vec<Value>, operands: Vec<Operand>) {
        let statement = &self.assembly[index];
        let fields = statement.owners(false).map(|owner| if owner.is_vector { Field::Vs1 } else { Field::Rs1 });
        let operands = fields.zip(operands).map(|(field, operand)| self.prepare(field, operand, false)).collect();
        // A scalar output that has been demoted to a vector is spread afterwards.
        let mut demoted = Vec::new();
        for (result, owner) in results.iter_mut().zip(statement.owners(true)) {
            if !owner.is_vector && self.divergence.is_vector[*result] {
                let scalar = self.divergence.is_vector.len();
                self.divergence.is_vector.push(false);
                demoted.push((std::mem::replace(result, scalar), scalar));
            }
        }
        self.push(Op::Assembly(index), results, operands);
        for (vector, scalar) in demoted {
            self.push(Op::Spread, vec![vector], vec![Operand::Value(scalar)]);
        }
    }

    /// All but the last step of an operation that only the vector set has, and then that step.
    fn in_base_set(&mut self, op: IntOp, a: Operand, b: Operand) -> (IntOp, [Operand; 2]) {
        use IntOp::*;
        let mut scalar = |op, a, b| self.add(Op::Int(op), &[a, b], false);
        let less = if matches!(op, Ge | Min | Max) { Lt } else { Ltu };
        match op {
            Eq | Ne => {
                let difference = if b == Constant(0) { a } else { scalar(Xor, a, b) };
                (Ltu, if op == Eq { [difference, Constant(1)] } else { [Constant(0), difference] })
            }
            Ge | Geu => (Xor, [scalar(less, a, b), Constant(1)]),
            _ => {
                let takes_first = if matches!(op, Min | Minu) { scalar(less, a, b) } else { scalar(less, b, a) };
                let difference = scalar(Sub, a, b);
                (Add, [scalar(Mul, takes_first, difference), b])
            }
        }
    }

    fn cheapest(&mut self, meaning: Meaning, operands: Vec<Operand>, in_lanes: bool) -> (usize, Vec<Operand>) {
        let options = spellings(meaning, operands);
        // Of the two multiply-adds, this takes the one that overwrites its addend. Registers settle it later.
        let rows = options.iter().flat_map(|(meaning, operands)| {
            forms::rows(*meaning, in_lanes)
                .filter(|(_, row)| row.sources[1] != Field::Vd)
                .map(move |row| (row, operands))
        });
        let costed = rows.filter_map(|((index, row), operands)| {
            let costs = row.sources.iter().zip(operands).map(|(&field, &operand)| self.cost(row, field, operand));
            Some((costs.sum::<Option<u32>>()?, index, operands))
        });
        let (_, index, operands) = costed.min_by_key(|option| option.0).expect("a row takes all in registers");
        // The RTL reads x0 from its register file as a third source, and Spike as a float.
        let may_be_x0 = |position| position < 2 && !matches!(meaning, Meaning::Float(_));
        let sources = ROWS[index].sources.into_iter().zip(operands).enumerate();
        (
            index,
            sources.map(|(position, (field, &operand))| self.prepare(field, operand, may_be_x0(position))).collect(),
        )
    }

    /// Roughly the instructions that it takes to get the operand into the field.
    fn cost(&self, row: &Row, field: Field, operand: Operand) -> Option<u32> {
        let varies = self.divergence.varies(operand);
        match operand {
            _ if field.is_vector_register() => Some(if varies { 0 } else { 2 }),
            Constant(constant) if field.is_scalar_register() => Some((constant != 0).into()),
            _ if field.is_scalar_register() => (!varies).then_some(0),
            Constant(constant) => forms::fits(row, field, constant).then_some(0),
            _ => (operand == Undefined).then_some(0),
        }
    }

    fn prepare(&mut self, field: Field, operand: Operand, may_be_x0: bool) -> Operand {
        let is_register = field.is_vector_register() || field.is_scalar_register();
        match if operand == Undefined && is_register { Constant(0) } else { operand } {
            operand if field.is_vector_register() && !self.divergence.varies(operand) => {
                self.add(Op::Spread, &[operand], true)
            }
            Constant(constant) if field.is_scalar_register() && (constant != 0 || !may_be_x0) => {
                self.add(Op::Int(IntOp::Copy), &[Constant(constant)], false)
            }
            operand => operand,
        }
    }
}

fn addressing(access: Access) -> Addressing {
    if access.space == Space::Interleaved { Addressing::Private } else { Addressing::Flat }
}

/// Operations with the same result.
fn spellings(meaning: Meaning, operands: Vec<Operand>) -> Vec<(Meaning, Vec<Operand>)> {
    use IntOp::*;
    let int = |op, a, b| Some((Meaning::Int(op), vec![a, b]));
    let other = match (meaning, &operands[..]) {
        (Meaning::Int(Add), &[a, Constant(b)]) => int(Sub, a, Constant(b.wrapping_neg())),
        (Meaning::Int(op @ (Lt | Ge)), &[a, Constant(b)]) if b != 1 << 31 => {
            int(if op == Lt { Ge } else { Lt }, Constant(b.wrapping_sub(1)), a)
        }
        (Meaning::Int(op @ (Ltu | Geu)), &[a, Constant(b @ 1..)]) => {
            int(if op == Ltu { Geu } else { Ltu }, Constant(b - 1), a)
        }
        _ => None,
    };
    let commutes = match meaning {
        Meaning::Int(op) => op.commutes(),
        Meaning::Float(op) => {
            use FloatOp::*;
            matches!(op, Add | Mul | Eq | Min | Max | MulAdd | MulSub | NegMulAdd | NegMulSub)
        }
        _ => false,
    };
    let swapped = commutes.then(|| (meaning, [&[operands[1], operands[0]], &operands[2..]].concat()));
    [Some((meaning, operands)), swapped, other].into_iter().flatten().collect()
}
