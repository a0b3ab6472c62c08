//! Values that should share a register, and what it costs to give them a poor one.

use ventus_isa::{Field, IntOp, Meaning, ROWS};
use ventus_machine::Revision;

use super::live_ranges::{Ranges, joined, overlap};
use super::registers::{Interface, LANE_CSR_TARGET, Location};
use super::{Context, forms, windows};
use crate::ir::{Exit, Function, Graph, Instruction, Op, Operand, Value};

/// A prefix takes only a place in the fetch, while a copy is also issued and waited for.
const PREFIX_COST: f64 = 1.0;
const COPY_COST: f64 = 7.0;

#[derive(Default, Clone)]
pub struct Bundle {
    pub values: Vec<Value>,
    pub ranges: Ranges,
    /// What it costs in all to keep it above register 31.
    pub weight: f64,
    /// The most loops around any of its uses.
    pub depth: usize,
    /// Places that would save a copy.
    pub hints: Vec<Location>,
    /// Values whose places would save a copy, each with that copy's cost.
    pub partners: Vec<(Value, f64)>,
    /// For each instruction that reads it, the other registers read, and how often that happens.
    pub read_with: Vec<(Value, f64)>,
    pub constant: Option<u32>,
    /// It may be in a register that must keep its value.
    pub stays_alone: bool,
}

impl Bundle {
    pub fn length(&self) -> u32 {
        self.ranges.iter().map(|range| range.end - range.start).sum()
    }

    /// What a good register gains it for each position of its life.
    pub fn density(&self) -> f64 {
        self.weight / f64::from(self.length())
    }

    fn absorb(&mut self, other: Self) {
        self.values.extend(other.values);
        self.ranges = joined([std::mem::take(&mut self.ranges), other.ranges].concat());
        self.weight += other.weight;
        self.depth = self.depth.max(other.depth);
        self.hints.extend(other.hints);
        self.partners.extend(other.partners);
        self.read_with.extend(other.read_with);
        self.constant = None;
    }
}

pub struct Bundles {
    /// Those that have been absorbed are empty.
    pub all: Vec<Bundle>,
    /// Each value's bundle.
    pub owners: Vec<usize>,
}

impl Bundles {
    pub fn new(function: &Function, is_vector: &[bool], ranges: Vec<Ranges>, context: &Context) -> Self {
        let alone = |(value, ranges)| Bundle { values: vec![value], ranges, ..Bundle::default() };
        let all: Vec<_> = ranges.into_iter().enumerate().map(alone).collect();
        let mut bundles = Self { owners: (0..all.len()).collect(), all };
        bundles.weigh(function, is_vector, context);
        bundles.coalesce(function, is_vector, context.graph);
        bundles
    }

    pub fn of(&self, value: Value) -> &Bundle {
        &self.all[self.owners[value]]
    }

    fn weigh(&mut self, function: &Function, is_vector: &[bool], context: &Context) {
        let (graph, by_convention) = (context.graph, Interface::external().parameters);
        self.hint(function.parameters.iter().copied().map(Operand::Value), &by_convention);
        for (id, block) in function.blocks.iter().enumerate() {
            let (depth, frequency) = (graph.nest[id].len(), graph.frequency(id));
            for phi in &block.phis {
                for &(from, input) in &phi.inputs {
                    self.pair(phi.result, input, is_vector, graph.frequency(from));
                }
            }
            let operands = block.body.iter().flat_map(|instruction| &instruction.operands).chain(block.exit.operands());
            let results = block.body.iter().flat_map(|instruction| instruction.results.iter().copied());
            for value in operands.filter_map(|operand| operand.value()).chain(results) {
                self.all[value].weight += PREFIX_COST * frequency;
                self.all[value].depth = self.all[value].depth.max(depth);
            }
            for instruction in &block.body {
                self.note_wishes(instruction, is_vector, frequency, context);
            }
            if let Exit::Return(results) = &block.exit {
                self.hint(results.iter().copied(), &by_convention);
            }
        }
    }

    fn note_wishes(&mut self, instruction: &Instruction, is_vector: &[bool], frequency: f64, context: &Context) {
        let Instruction { op, results, operands, .. } = instruction;
        match (*op, &operands[..], &results[..]) {
            (Op::Spread | Op::Int(IntOp::Copy), &[Operand::Constant(constant)], &[result]) => {
                self.all[result].constant = Some(constant);
            }
            (Op::Spread | Op::Int(IntOp::Copy), &[source], &[result]) => {
                self.pair(result, source, is_vector, frequency)
            }
            (Op::Register(number), _, &[result]) => {
                self.all[result].hints = vec![Location::Scalar(number)];
                self.all[result].stays_alone = true;
            }
            (Op::LaneCsr(_), _, &[result]) => self.all[result].hints.push(Location::Vector(LANE_CSR_TARGET)),
            (Op::Call(callee), ..) => {
                let callee = context.callee(callee);
                self.hint(operands.iter().copied(), &callee.parameters);
                self.hint(results.iter().copied().map(Operand::Value), &callee.results);
            }
            (Op::Assembly(_), ..) => {
                for value in operands.iter().filter_map(|operand| operand.value()).chain(results.iter().copied()) {
                    self.all[value].weight += COPY_COST * frequency;
                }
            }
            (Op::Row(row), ..) => self.note_row(row, instruction, is_vector, frequency, context.revision),
            _ => {}
        }
    }

    fn note_row(
        &mut self,
        row: usize,
        instruction: &Instruction,
        is_vector: &[bool],
        frequency: f64,
        revision: Revision,
    ) {
        let row = &ROWS[row];
        if let Some(&result) = instruction.results.first()
            && forms::drops_destination_prefix(row, revision)
        {
            // The result goes through a scratch register, and an addend must first be copied there.
            let copies = if row.sources.contains(&Field::Vd) { 2.0 } else { 1.0 };
            self.all[result].weight += copies * COPY_COST * frequency;
        }
        let sources: Vec<_> = instruction.operands.iter().filter_map(|operand| operand.value()).collect();
        for &source in &sources {
            if forms::drops_scalar_prefix(row) && !is_vector[source] {
                self.all[source].weight += COPY_COST * frequency;
            }
            let others = sources.iter().filter(|&&other| other != source && is_vector[other] == is_vector[source]);
            self.all[source].read_with.extend(others.map(|&other| (other, frequency)));
        }
    }

    fn hint(&mut self, operands: impl Iterator<Item = Operand>, places: &[Option<Location>]) {
        for (operand, place) in operands.zip(places) {
            if let (Operand::Value(value), Some(place @ Location::Vector(_))) = (operand, place) {
                self.all[value].hints.push(*place);
            }
        }
    }

    /// Notes a copy, which vanishes if both its ends get one register.
    fn pair(&mut self, result: Value, source: Operand, is_vector: &[bool], frequency: f64) {
        if let Some(source) = source.value().filter(|&source| is_vector[source] == is_vector[result]) {
            self.all[result].partners.push((source, COPY_COST * frequency));
            self.all[source].partners.push((result, COPY_COST * frequency));
        }
    }

    /// Merges the two ends of each phi's copies, and a multiply-add's result with a source that it can overwrite.
    fn coalesce(&mut self, function: &Function, is_vector: &[bool], graph: &Graph) {
        let mut links = Vec::new();
        for phi in function.blocks.iter().flat_map(|block| &block.phis) {
            links.extend(phi.inputs.iter().map(|&(from, input)| (graph.nest[from].len(), phi.result, vec![input])));
        }
        for (block, nest) in function.blocks.iter().zip(&graph.nest) {
            let tied = block.body.iter().flat_map(|instruction| overwritten_sources(instruction, function));
            links.extend(tied.map(|(result, sources)| (nest.len(), result, sources)));
        }
        links.sort_by_key(|link| std::cmp::Reverse(link.0));
        for (_, result, sources) in links {
            let target = self.owners[result];
            let can_merge = |&source: &usize| {
                source == target
                    || is_vector[source] == is_vector[target]
                        && !self.all[source].stays_alone
                        && !overlap(&self.all[source].ranges, &self.all[target].ranges)
            };
            let source = sources.iter().filter_map(|source| Some(self.owners[source.value()?])).find(can_merge);
            if let Some(source) = source.filter(|&source| source != target) {
                self.merge(source, target);
            }
        }
    }

    fn merge(&mut self, a: usize, b: usize) {
        let (kept, absorbed) = if self.all[a].values.len() > self.all[b].values.len() { (a, b) } else { (b, a) };
        let absorbed = std::mem::take(&mut self.all[absorbed]);
        for &value in &absorbed.values {
            self.owners[value] = kept;
        }
        self.all[kept].absorb(absorbed);
    }
}

/// Each result that takes the register of a source, with the sources that would do, best first.
fn overwritten_sources(instruction: &Instruction, function: &Function) -> Vec<(Value, Vec<Operand>)> {
    let Instruction { op, results, operands, .. } = instruction;
    match (*op, &results[..]) {
        (Op::Row(row), &[result]) if ROWS[row].sources.contains(&Field::Vd) => {
            let choices = if matches!(ROWS[row].meaning, Meaning::Packed(..)) { 1 } else { 3 };
            vec![(result, operands.iter().rev().copied().take(choices).collect())]
        }
        (Op::Mma(row), _) => {
            let sums = results.iter().zip(windows::matrices(&ROWS[row], operands)[2]);
            sums.map(|(&result, &addend)| (result, vec![addend])).collect()
        }
        (Op::Assembly(statement), _) => {
            let all = &function.assembly[statement].operands;
            let ties = all.iter().filter_map(|input| Some(all[input.tied_to?].words.clone().zip(input.words.clone())));
            ties.flatten().map(|(output, input)| (results[output], vec![operands[input]])).collect()
        }
        _ => Vec::new(),
    }
}
