//! Orders each block's instructions for a pipeline that issues in order and forwards nothing.
//!
//! The source's order stays, but for instructions that are brought forward: loads with their addresses, so that
//! several are under way at once, and whatever can fill a wait. None is if that would crowd the low registers.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ops::Range;

use ventus_isa::{FloatOp, IntOp};

use super::live_ranges::{LiveRanges, STEP};
use super::registers::pool;
use crate::ir::{Access, Function, Graph, Instruction, Op, Operand, Space, Value};
use crate::simt::Divergence;

/// A warp has one instruction at a time in the operand collectors.
const ISSUE_CYCLES: u32 = 4;
/// How far ahead an instruction may come from.
const WINDOW: usize = 96;
/// Twice what a warp can have in the LSU, so that the next loads start while the first are used.
const MAX_UNUSED_LOADS: usize = 8;
/// Selection adds a few constants and copies, and the allocator cannot pack perfectly.
const SPARE_REGISTERS: usize = 3;

/// Numbers of scalar and of vector values.
type Pressure = [i32; 2];

pub fn reorder(function: &mut Function, graph: &Graph, divergence: &Divergence) {
    let live = LiveRanges::new(function, graph, divergence);
    let pressures = pressures(function, graph, &live, &divergence.is_vector);
    let low = low_registers();
    let phis = function.blocks.iter().flat_map(|block| &block.phis);
    let phi_of: HashMap<Operand, Operand> =
        phis.flat_map(|phi| phi.inputs.iter().map(|input| (input.1, Operand::Value(phi.result)))).collect();
    for (id, block) in function.blocks.iter_mut().enumerate() {
        let first = (live.position(id, 0) / STEP) as usize;
        let pressures = &pressures[first..first + block.body.len()];
        // Where the low registers are overfull in any case, the peak is the limit.
        let limits = [0, 1].map(|file| pressures.iter().map(|pressure| pressure[file]).fold(low[file], i32::max));
        let mut uses: HashMap<Value, usize> = HashMap::new();
        for value in block.body.iter().flat_map(|instruction| &instruction.operands).filter_map(|it| it.value()) {
            let outlives = live.is_live(value, live.position(id, block.body.len()));
            *uses.entry(value).or_insert(outlives.into()) += 1;
        }
        let waiting = std::mem::take(&mut block.body).into_iter().zip(pressures.iter().copied()).collect();
        let is_vector = &divergence.is_vector;
        let mut scheduler = Scheduler {
            is_vector,
            phi_of: &phi_of,
            limits,
            waiting,
            uses,
            ready_at: HashMap::new(),
            unused_loads: Vec::new(),
            cycle: 0,
        };
        block.body = scheduler.run();
    }
}

/// How many values of each file should be live at once.
fn low_registers() -> Pressure {
    [false, true].map(|file| (pool(file).iter().filter(|it| !it.is_extended()).count() - SPARE_REGISTERS) as i32)
}

/// By position, the values that compete for low registers after each instruction. What a loop never touches can wait
/// in high ones for nothing, and what it only reads goes there first if the loop is short of them.
fn pressures(function: &Function, graph: &Graph, live: &LiveRanges, is_vector: &[bool]) -> Vec<Pressure> {
    let mut pressures = vec![[0; 2]; live.of_block.iter().map(|range| range.end / STEP).max().unwrap_or(0) as usize];
    for blocks in std::iter::once(&graph.order).chain(graph.loops.iter().map(|inner| &inner.blocks)) {
        let span = live.of_block[blocks[0]].start / STEP..live.of_block[blocks[blocks.len() - 1]].end / STEP;
        let (mut made, mut read) = (BTreeSet::new(), BTreeSet::new());
        for block in blocks.iter().map(|&id| &function.blocks[id]) {
            let operands = block.body.iter().flat_map(|instruction| &instruction.operands).chain(block.exit.operands());
            read.extend(operands.filter_map(|operand| operand.value()));
            made.extend(block.defined());
        }
        for (file, low) in low_registers().into_iter().enumerate() {
            let in_file = |value: &&Value| usize::from(is_vector[**value]) == file;
            let mut counts = live_counts(made.union(&read).filter(in_file), live, &span);
            if counts.iter().any(|&count| count > low) {
                counts = live_counts(made.iter().filter(in_file), live, &span);
            }
            for (pressure, count) in pressures[span.start as usize..].iter_mut().zip(counts) {
                pressure[file] = count;
            }
        }
    }
    pressures
}

/// How many of the values are live after each instruction of the span.
fn live_counts<'v>(values: impl Iterator<Item = &'v Value>, live: &LiveRanges, span: &Range<u32>) -> Vec<i32> {
    let mut counts = vec![0; span.len() + 1];
    for range in values.flat_map(|&value| &live.of_value[value]) {
        let [from, to] =
            [range.start, range.end].map(|at| ((at / STEP).clamp(span.start, span.end) - span.start) as usize);
        counts[from] += 1;
        counts[to] -= 1;
    }
    for index in 1..span.len() {
        counts[index] += counts[index - 1];
    }
    counts.truncate(span.len());
    counts
}

struct Scheduler<'a> {
    is_vector: &'a [bool],
    /// For each input of a phi, that phi, whose register it should get.
    phi_of: &'a HashMap<Operand, Operand>,
    limits: Pressure,
    /// In the source's order, each with the pressure after it if no more is brought forward.
    waiting: VecDeque<(Instruction, Pressure)>,
    /// The uses that are still to come. All that lie beyond the block count as one.
    uses: HashMap<Value, usize>,
    /// For the block's own values, the cycle from which they can be read, once that is known.
    ready_at: HashMap<Value, Option<u32>>,
    unused_loads: Vec<Value>,
    cycle: u32,
}

impl Scheduler<'_> {
    fn run(&mut self) -> Vec<Instruction> {
        self.ready_at = self.waiting.iter().flat_map(|(it, _)| &it.results).map(|&result| (result, None)).collect();
        let mut order = Vec::new();
        while !self.waiting.is_empty() {
            let next = self.choose();
            order.push(self.issue(next));
        }
        order
    }

    /// The position among the waiting instructions of the one to go next.
    fn choose(&self) -> usize {
        let movable = self.movable();
        let urgent = self.feeding_loads(&movable);
        let startable = (0..movable.len()).filter(|&at| movable[at]).filter_map(|at| Some((at, self.start_of(at)?)));
        let mut candidates: Vec<_> = startable.map(|(at, start)| (at, start.max(self.cycle))).collect();
        // A short wait for a load's address is better than a late load.
        candidates.sort_by_key(|&(at, start)| {
            (start.saturating_sub(if urgent[at] { ISSUE_CYCLES } else { 0 }), !urgent[at], at)
        });
        let is_wanted = |at: usize| at == 0 || urgent[at] || !is_load(self.waiting[at].0.op);
        candidates
            .into_iter()
            .map(|(at, _)| at)
            .find(|&at| is_wanted(at) && (at == 0 || self.has_room(at) && !self.costs_a_copy(at)))
            .unwrap_or(0)
    }

    /// For each instruction of the window, whether only its operands keep it from going first.
    fn movable(&self) -> Vec<bool> {
        let (mut movable, mut effects) = (Vec::new(), Vec::<&Instruction>::new());
        for (instruction, _) in self.waiting.iter().take(WINDOW) {
            let is_free = match instruction.op {
                Op::Load(access) if !access.is_volatile && !instruction.op.is_pure() => {
                    !effects.iter().any(|effect| may_change(effect, access, &instruction.operands))
                }
                op => op.is_pure(),
            };
            let is_border = matches!(instruction.op, Op::Call(_) | Op::Assembly(_) | Op::Barrier | Op::LaneCsr(_));
            movable.push(movable.is_empty() || is_free && !is_border);
            if is_border {
                break;
            }
            if instruction.op.has_effect() {
                effects.push(instruction);
            }
        }
        movable
    }

    /// Marks the next few slow instructions that can be moved, and what they are made from.
    fn feeding_loads(&self, movable: &[bool]) -> Vec<bool> {
        let mut urgent = vec![false; movable.len()];
        let loads = (0..movable.len()).filter(|&at| movable[at] && is_load(self.waiting[at].0.op));
        for at in loads.take(MAX_UNUSED_LOADS.saturating_sub(self.unused_loads.len())) {
            urgent[at] = true;
        }
        let mut needed: Vec<Operand> = Vec::new();
        for at in (0..movable.len()).rev() {
            let instruction = &self.waiting[at].0;
            urgent[at] |= instruction.results.iter().any(|&result| needed.contains(&Operand::Value(result)));
            if urgent[at] {
                needed.extend(&instruction.operands);
            }
        }
        urgent
    }

    /// The cycle in which its operands are there, if all that makes them has been issued.
    fn start_of(&self, at: usize) -> Option<u32> {
        let mut sources = self.waiting[at].0.operands.iter().filter_map(|operand| self.ready_at.get(&operand.value()?));
        sources.try_fold(0, |latest, &ready| Some(ready?.max(latest)))
    }

    /// How the pressure changes on the instructions that this one would pass.
    fn growth(&self, instruction: &Instruction) -> Pressure {
        let mut growth = [0; 2];
        for &result in &instruction.results {
            growth[usize::from(self.is_vector[result])] += 1;
        }
        for value in instruction.operands.iter().filter_map(|operand| operand.value()) {
            if self.uses[&value] == 1 {
                growth[usize::from(self.is_vector[value])] -= 1;
            }
        }
        growth
    }

    /// Whether the result is meant to take the register of a value that other instructions have yet to read.
    fn costs_a_copy(&self, at: usize) -> bool {
        let Instruction { op, results, operands, .. } = &self.waiting[at].0;
        let has_other_readers = |operand: &Operand| {
            let own = operands.iter().filter(|&other| other == operand).count();
            operand.value().and_then(|value| self.uses.get(&value)).is_some_and(|&uses| uses > own)
        };
        let is_multiply_add = matches!(op, Op::Int(_) | Op::Float(_)) && operands.len() == 3;
        let mut phis = results.iter().filter_map(|&result| self.phi_of.get(&Operand::Value(result)));
        phis.any(has_other_readers) || is_multiply_add && self.growth(&self.waiting[at].0)[1] > 0
    }

    fn has_room(&self, at: usize) -> bool {
        let growth = self.growth(&self.waiting[at].0);
        let fits = |pressure: &Pressure| {
            (0..2).all(|file| growth[file] <= 0 || pressure[file] + growth[file] <= self.limits[file])
        };
        self.waiting.iter().take(at).all(|(_, pressure)| fits(pressure))
    }

    fn issue(&mut self, at: usize) -> Instruction {
        self.cycle = self.cycle.max(self.start_of(at).expect("the first instruction can always start"));
        let (instruction, _) = self.waiting.remove(at).expect("it is waiting");
        let growth = self.growth(&instruction);
        for (_, pressure) in self.waiting.iter_mut().take(at) {
            *pressure = [pressure[0] + growth[0], pressure[1] + growth[1]];
        }
        for value in instruction.operands.iter().filter_map(|operand| operand.value()) {
            self.uses.entry(value).and_modify(|count| *count -= 1);
            self.unused_loads.retain(|&load| load != value);
        }
        for &result in &instruction.results {
            self.ready_at.insert(result, Some(self.cycle + latency(instruction.op)));
            if is_load(instruction.op) && self.uses.contains_key(&result) {
                self.unused_loads.push(result);
            }
        }
        self.cycle += ISSUE_CYCLES;
        instruction
    }
}

fn is_load(op: Op) -> bool {
    matches!(op, Op::Load(_))
}

/// Whether an instruction with an effect may change what a load with these operands reads.
fn may_change(effect: &Instruction, load: Access, address: &[Operand]) -> bool {
    let Op::Store(store) = effect.op else { return true };
    let are_apart = match (address, &effect.operands[..]) {
        (&[base, Operand::Constant(read)], &[other, Operand::Constant(written), _]) if base == other => {
            read.wrapping_sub(written) >= store.width.bytes() && written.wrapping_sub(read) >= load.width.bytes()
        }
        _ => false,
    };
    store.is_volatile || !are_apart && store.may_overlap(load)
}

/// From the issue of an instruction to that of one that reads its result, on the presets. Memory is taken to miss.
fn latency(op: Op) -> u32 {
    use FloatOp::{MulAdd, MulSub, NegMulAdd, NegMulSub, Sqrt};
    let in_unit = match op {
        Op::Load(access) if access.space == Space::Local => 8,
        Op::Load(_) | Op::Atomic(_) | Op::LoadReserved | Op::StoreConditional => 24,
        Op::Int(IntOp::Div | IntOp::Divu | IntOp::Rem | IntOp::Remu) | Op::Float(FloatOp::Div | Sqrt) => 40,
        Op::Mma(_) => 12,
        Op::Float(MulAdd | MulSub | NegMulAdd | NegMulSub) | Op::Row(_) => 5,
        Op::Int(IntOp::Mul | IntOp::Mulh | IntOp::Mulhu | IntOp::MulAdd) => 3,
        Op::Float(FloatOp::Add | FloatOp::Sub | FloatOp::Mul) => 3,
        Op::Float(_) => 2,
        _ => 1,
    };
    ISSUE_CYCLES + in_unit
}
