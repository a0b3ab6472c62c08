//! Regroups the sums that make addresses, so that what a loop leaves alone is added before it, what is the same in all
//! lanes is added in scalar registers, and constants end up as offsets. LLVM leaves this to its back ends.

use std::collections::{BTreeMap, HashMap, HashSet};

use ventus_isa::IntOp::{self, Add, Mul, Sll, Sub};

use super::fuse::fuse;
use crate::ir::Operand::Constant;
use crate::ir::{BlockId, Function, Graph, Instruction, Line, Op, Operand, Space, Value};
use crate::simt::Divergence;

/// Beyond this many vectors that are made before one loop, its addresses are told apart by scalars instead.
const MAX_VECTOR_BASES: usize = 12;
/// How many operations are looked through for one address.
const MAX_STEPS: u32 = 32;
/// An access adds an offset from minus this up to it.
const REACH: u32 = 2048;

/// How many of the loops around an access change a value, and whether it differs between lanes.
type Class = (usize, bool);

/// A constant, and a multiple of one value for each class.
#[derive(Default, Clone)]
struct Sum {
    constant: u32,
    terms: BTreeMap<Class, Term>,
}

#[derive(Clone, Copy)]
struct Term {
    value: Operand,
    factor: u32,
}

/// The function stays as it is unless that saves instructions.
pub fn regroup(function: &mut Function, graph: &Graph) {
    let (cost, is_vector) = cost_of(function, graph);
    let mut regrouped = function.clone();
    let mut builder = SumBuilder {
        graph,
        homes: function.homes(),
        origins: origins(function),
        is_vector,
        value_count: function.value_count,
        vector_bases: HashMap::new(),
        known: HashMap::new(),
        block: 0,
        line: Line::default(),
        body: Vec::new(),
        steps: 0,
    };
    for (id, block) in regrouped.blocks.iter_mut().enumerate() {
        builder.known.clear();
        for mut instruction in std::mem::take(&mut block.body) {
            if let Some((base, offset)) = address_of(&instruction) {
                (builder.block, builder.line, builder.steps) = (id, instruction.line, 0);
                let sum = builder.expand(base);
                let address = builder.address(Sum { constant: sum.constant.wrapping_add(offset), ..sum });
                instruction.operands[..2].copy_from_slice(&address);
            }
            builder.body.push(instruction);
        }
        block.body = std::mem::take(&mut builder.body);
    }
    regrouped.value_count = builder.value_count;
    regrouped.remove_dead_values();
    regrouped.share_work(|instruction| matches!(instruction.op, Op::Int(_)));
    if cost_of(&regrouped, graph).0 < cost {
        *function = regrouped;
    }
}

/// Its instructions, by how often they run, and which of its values are vectors.
fn cost_of(function: &Function, graph: &Graph) -> (f64, Vec<bool>) {
    let mut function = function.clone();
    let mut divergence = Divergence::of(&mut function, graph, &[]);
    fuse(&mut function, &mut divergence);
    let costs = function.blocks.iter().enumerate().map(|(id, block)| block.body.len() as f64 * graph.frequency(id));
    (costs.sum(), divergence.is_vector)
}

fn address_of(instruction: &Instruction) -> Option<(Operand, u32)> {
    let (Op::Load(access) | Op::Store(access)) = instruction.op else { return None };
    match instruction.operands[..] {
        _ if matches!(access.space, Space::Launch | Space::Interleaved) => None,
        [base @ Operand::Value(_), Constant(offset), ..] => Some((base, offset)),
        _ => None,
    }
}

/// The operations that may be taken apart: those that only addresses need, and additions of a constant.
fn origins(function: &Function) -> HashMap<Value, (IntOp, Operand, Operand)> {
    let (mut origins, mut needed) = (HashMap::new(), Vec::new());
    for block in &function.blocks {
        needed.extend(block.phis.iter().flat_map(|phi| &phi.inputs).map(|input| input.1));
        needed.extend(block.exit.operands());
        for instruction in &block.body {
            match (instruction.op, &instruction.operands[..]) {
                (Op::Int(op @ (Add | Sub | Mul)), &[a, b]) | (Op::Int(op @ Sll), &[a, b @ Constant(_)]) => {
                    origins.insert(instruction.results[0], (op, a, b));
                }
                (_, operands) => needed.extend(&operands[usize::from(address_of(instruction).is_some())..]),
            }
        }
    }
    let mut seen = HashSet::new();
    while let Some(operand) = needed.pop() {
        let Some(value) = operand.value().filter(|&value| seen.insert(value)) else { continue };
        if let Some(&(op, a, b)) = origins.get(&value) {
            needed.extend([a, b]);
            if !matches!((op, b), (Add, Constant(_))) {
                origins.remove(&value);
            }
        }
    }
    origins
}

struct SumBuilder<'a> {
    graph: &'a Graph,
    homes: Vec<BlockId>,
    origins: HashMap<Value, (IntOp, Operand, Operand)>,
    is_vector: Vec<bool>,
    value_count: usize,
    /// For each innermost loop, the vectors that are made before it.
    vector_bases: HashMap<usize, HashSet<[Operand; 2]>>,
    /// What has been made in this block.
    known: HashMap<(IntOp, Operand, Operand), Operand>,
    block: BlockId,
    line: Line,
    body: Vec<Instruction>,
    steps: u32,
}

impl SumBuilder<'_> {
    fn expand(&mut self, operand: Operand) -> Sum {
        let value = match operand {
            Operand::Value(value) => value,
            Constant(constant) => return Sum { constant, ..Sum::default() },
            Operand::Undefined => return Sum::default(),
        };
        let (own, theirs) = (&self.graph.nest[self.block], &self.graph.nest[self.homes[value]]);
        // What another loop has made is taken as it is, or all its sources would have to outlive that loop.
        let origin = self.origins.get(&value).filter(|_| own.starts_with(theirs) && self.steps < MAX_STEPS);
        let Some(&(op, a, b)) = origin else {
            let class = (own.iter().zip(theirs).take_while(|(a, b)| a == b).count(), self.is_vector[value]);
            return Sum { constant: 0, terms: BTreeMap::from([(class, Term { value: operand, factor: 1 })]) };
        };
        self.steps += 1;
        let (a, b) = (self.expand(a), self.expand(b));
        match op {
            Add => self.add_sums(a, b),
            Sub => self.add_sums(a, b.times(u32::MAX)),
            Sll => a.times(1 << (b.constant % 32)),
            _ => self.multiply_sums(a, b),
        }
    }

    fn add_sums(&mut self, mut sum: Sum, other: Sum) -> Sum {
        sum.constant = sum.constant.wrapping_add(other.constant);
        for (class, term) in other.terms {
            self.include(&mut sum, class, term);
        }
        sum
    }

    fn multiply_sums(&mut self, a: Sum, b: Sum) -> Sum {
        let variable_part = Sum { constant: 0, ..b.clone() };
        let mut product = self.add_sums(a.clone().times(b.constant), variable_part.times(a.constant));
        for (left_class, left) in &a.terms {
            for (right_class, right) in &b.terms {
                let class = (left_class.0.max(right_class.0), left_class.1 || right_class.1);
                let value = self.emit(Mul, left.value, right.value);
                self.include(&mut product, class, Term { value, factor: left.factor.wrapping_mul(right.factor) });
            }
        }
        product
    }

    fn include(&mut self, sum: &mut Sum, class: Class, term: Term) {
        let total = match sum.terms.get(&class) {
            Some(&other) => self.add_terms(other, term),
            None => term,
        };
        sum.terms.insert(class, total);
    }

    fn add_terms(&mut self, a: Term, b: Term) -> Term {
        if a.value == b.value {
            return Term { factor: a.factor.wrapping_add(b.factor), ..a };
        }
        if a.factor == b.factor.wrapping_neg() {
            let [plus, minus] = if (a.factor as i32) < 0 { [b, a] } else { [a, b] };
            return Term { value: self.emit(Sub, plus.value, minus.value), ..plus };
        }
        let factor = if a.factor == b.factor { a.factor } else { 1 };
        let [a, b] = [a, b].map(|term| if factor == 1 { self.scaled(term) } else { term.value });
        Term { value: self.emit(Add, a, b), factor }
    }

    /// A base and an offset.
    fn address(&mut self, sum: Sum) -> [Operand; 2] {
        let offset = (sum.constant.wrapping_add(REACH) % (2 * REACH)).wrapping_sub(REACH);
        let (mut scalar, mut vector) = (Constant(sum.constant.wrapping_sub(offset)), Constant(0));
        let mut last_level = 0;
        for (&(level, is_vector), &term) in &sum.terms {
            if level > last_level && vector != Constant(0) && self.has_room_for_base([vector, scalar]) {
                vector = self.emit(Add, vector, std::mem::replace(&mut scalar, Constant(0)));
            }
            let (part, total) = (self.scaled(term), if is_vector { &mut vector } else { &mut scalar });
            *total = self.emit(Add, *total, part);
            last_level = level;
        }
        [self.emit(Add, vector, scalar), Constant(offset)]
    }

    fn has_room_for_base(&mut self, parts: [Operand; 2]) -> bool {
        let Some(&innermost) = self.graph.nest[self.block].last() else { return true };
        let bases = self.vector_bases.entry(innermost).or_default();
        bases.contains(&parts) || bases.len() < MAX_VECTOR_BASES && bases.insert(parts)
    }

    fn scaled(&mut self, Term { value, factor }: Term) -> Operand {
        match factor {
            0 => Constant(0),
            1 => value,
            _ if factor.is_power_of_two() => self.emit(Sll, value, Constant(factor.ilog2())),
            _ => self.emit(Mul, value, Constant(factor)),
        }
    }

    fn emit(&mut self, op: IntOp, a: Operand, b: Operand) -> Operand {
        let (a, b) = if op.commutes() && a > b { (b, a) } else { (a, b) };
        match (op, a, b) {
            (_, Constant(a), Constant(b)) => Constant(op.apply(a, b, 0)),
            (Add, _, Constant(0)) => a,
            _ => *self.known.entry((op, a, b)).or_insert_with(|| {
                let (results, line) = (vec![self.value_count], self.line);
                self.body.push(Instruction { op: Op::Int(op), results, operands: vec![a, b], line });
                self.value_count += 1;
                Operand::Value(self.value_count - 1)
            }),
        }
    }
}

impl Sum {
    fn times(mut self, factor: u32) -> Self {
        self.constant = self.constant.wrapping_mul(factor);
        self.terms.values_mut().for_each(|term| term.factor = term.factor.wrapping_mul(factor));
        self.terms.retain(|_, term| term.factor != 0);
        self
    }
}
