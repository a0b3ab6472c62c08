//! Marks the rounds of each loop in which lanes act together, so that they outlast the optimiser.
//!
//! LLVM never copies a convergent call onto two paths, but it does not keep loops as they were written. It merges a
//! loop with the one inside it, and it moves what comes before a `break` out of the loop, where lanes of all rounds
//! would run it at once. So each round ends in a convergent call, which `simt/loops.rs` reads, and code on the way
//! out gets a way back that is never taken.

use std::collections::{BTreeSet, HashMap};

use super::text::{BlockText, FunctionText, ModuleText, attachment, name_at, renamed};
use crate::ir::cycles::{cyclic_components, reachable, reversed};
use crate::llvm::{Metadata, demangle};

/// Takes a number that is higher than that of any loop inside this one.
pub const END_ROUND: &str = "ventus.end_round";
/// Gives false, which the optimiser cannot know.
pub const NEVER: &str = "ventus.never";
const ATTRIBUTES: &str = "convergent nounwind willreturn memory(inaccessiblemem: readwrite)";

/// Parts of the names of the built-in functions that depend on which lanes call them together.
const SEE_LANES: [&str; 5] = ["sub_group", "atomic_", "atom_", "ventus_shuffle", "ventus_mma"];
/// Likewise for those that all work-items must reach.
const NEED_ALL: [&str; 3] = ["barrier", "work_group", "wait_group_events"];
/// A function of another source is taken to nest its loops no deeper than this.
const FOREIGN_HEIGHT: u32 = 1 << 10;

/// What an instruction, or all that it calls, does together with other lanes.
#[derive(Clone, Copy, Default, PartialEq)]
struct Company {
    is_convergent: bool,
    /// Whether it also matters that no other lanes are there.
    sees_lanes: bool,
    /// The highest number of a loop in it.
    height: u32,
}

impl Company {
    fn with(self, other: Self) -> Self {
        Self {
            is_convergent: self.is_convergent || other.is_convergent,
            sees_lanes: self.sees_lanes || other.sees_lanes,
            height: self.height.max(other.height),
        }
    }
}

/// By symbol, for the functions that the module defines.
type Callees<'a> = HashMap<&'a str, Company>;

/// `original` is the text that the module was read from.
pub fn mark(module: &mut ModuleText, original: &str) {
    let metadata = Metadata::of(original);
    let mut callees: Callees = module.functions.iter().map(|function| (function.symbol, Company::default())).collect();
    let mut is_marked = false;
    for index in callees_first(&module.functions) {
        let function = &mut module.functions[index];
        let companies: Vec<_> = function.blocks.iter().map(|block| company_of_block(block, &callees)).collect();
        let mut whole = companies.iter().copied().fold(Company::default(), Company::with);
        if whole.is_convergent {
            let (blocks, successors) = (&function.blocks, function.successors());
            let predecessors = reversed(&successors);
            let mut finder = LoopFinder {
                blocks,
                companies: &companies,
                metadata: &metadata,
                successors,
                predecessors,
                loops: Vec::new(),
            };
            whole.height = whole.height.max(finder.search(&(0..blocks.len()).collect()));
            let loops = finder.loops;
            is_marked |= !loops.is_empty();
            rewrite(function, &loops);
        }
        callees.insert(function.symbol, whole);
    }
    if is_marked {
        module.rest += &format!("declare void @{END_ROUND}(i32) {ATTRIBUTES}\ndeclare i1 @{NEVER}() {ATTRIBUTES}\n");
    }
}

fn callee_in(line: &str) -> Option<&str> {
    Some(name_at(line.split_once("call ")?.1.split_once('@')?.1))
}

fn callees_first(functions: &[FunctionText]) -> Vec<usize> {
    let numbers: HashMap<_, _> = functions.iter().map(|function| function.symbol).zip(0..).collect();
    let calls_of = |function: &FunctionText| {
        let lines = function.blocks.iter().flat_map(|block| &block.lines);
        lines.filter_map(|line| numbers.get(callee_in(line)?).copied()).collect()
    };
    let mut calls: Vec<Vec<usize>> = functions.iter().map(calls_of).collect();
    calls.push((0..functions.len()).collect());
    crate::ir::reverse_postorder(functions.len(), &calls).into_iter().skip(1).rev().collect()
}

fn company_of_block(block: &BlockText, callees: &Callees) -> Company {
    block.lines.iter().map(|line| company_of(line, callees)).fold(Company::default(), Company::with)
}

fn company_of(line: &str, callees: &Callees) -> Company {
    let anything = Company { is_convergent: true, sees_lanes: true, height: 0 };
    if line.contains(" asm sideeffect ") {
        return anything;
    }
    let Some(symbol) = callee_in(line) else { return Company::default() };
    if let Some(&known) = callees.get(symbol) {
        return known;
    }
    let name = demangle(symbol).0;
    let is_built_in = name != symbol || name == "printf" || name.starts_with("llvm.") || name.starts_with("__");
    if !is_built_in {
        return Company { height: FOREIGN_HEIGHT, ..anything };
    }
    let has = |parts: &[&str]| !name.starts_with("get_") && parts.iter().any(|part| name.contains(part));
    Company { is_convergent: has(&SEE_LANES) || has(&NEED_ALL), sees_lanes: has(&SEE_LANES), height: 0 }
}

struct Loop {
    /// The first of its blocks in the source.
    head: usize,
    /// The blocks that lead back to the head.
    latches: Vec<usize>,
    /// The blocks that see lanes, and lie in the loop in the source but may be on a way out of it.
    leaving: Vec<usize>,
    height: u32,
}

struct LoopFinder<'a> {
    blocks: &'a [BlockText],
    companies: &'a [Company],
    metadata: &'a Metadata<'a>,
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
    /// Those with a convergent operation, inner ones first.
    loops: Vec<Loop>,
}

impl LoopFinder<'_> {
    /// Finds the loops among these blocks, and returns the highest of their numbers.
    fn search(&mut self, within: &BTreeSet<usize>) -> u32 {
        let mut highest = 0;
        for blocks in cyclic_components(&self.successors, &self.predecessors, within) {
            let (Some(&head), Some(&last)) = (blocks.first(), blocks.last()) else { continue };
            let is_entry = |block: usize| self.predecessors[block].iter().any(|from| !blocks.contains(from));
            // Phis there show IR that has been optimised before, whose order no longer follows its source.
            if blocks.iter().any(|&block| (block == head || is_entry(block)) && self.blocks[block].has_phis()) {
                continue;
            }
            let latches: Vec<_> =
                self.predecessors[head].iter().copied().filter(|from| blocks.contains(from)).collect();
            let in_source = head..self.end_in_source(last, &latches);
            let in_source = reachable(&self.successors, [head], |block| in_source.contains(&block));
            let company = in_source.iter().map(|&block| self.companies[block]).fold(Company::default(), Company::with);
            if !company.is_convergent {
                continue;
            }
            let may_leave =
                |&block: &usize| self.companies[block].sees_lanes && self.may_leave(block, head, &latches, &in_source);
            let leaving = in_source.iter().copied().filter(may_leave).collect();
            let inner = self.search(&in_source.into_iter().skip(1).collect());
            let height = 1 + company.height.max(inner);
            self.loops.push(Loop { head, latches, leaving, height });
            highest = highest.max(height);
        }
        highest
    }

    /// Whether the optimiser might find that the block only leads out of the loop. It cannot if every round passes the
    /// block, or if there is no way out before the round ends.
    fn may_leave(&self, block: usize, head: usize, latches: &[usize], in_source: &BTreeSet<usize>) -> bool {
        let without_it = reachable(&self.successors, [head], |other| other != block && in_source.contains(&other));
        if !latches.iter().any(|latch| without_it.contains(latch)) {
            return false;
        }
        let later = reachable(&self.successors, self.successors[block].iter().copied(), |other| other != head);
        later.into_iter().any(|other| !in_source.contains(&other) && self.blocks[other].lines != ["unreachable"])
            || self.successors[block].is_empty()
    }

    /// The first block past a loop's closing brace. A body that ends in `break` goes on after its last jump back.
    fn end_in_source(&self, last: usize, latches: &[usize]) -> usize {
        let node = latches.iter().find_map(|&latch| attachment(self.blocks[latch].terminator(), "!llvm.loop"));
        let Some(node) = node else { return last + 1 };
        // The node lists itself, and where the loop starts and ends.
        let places: Vec<_> = self.metadata.numbers(node).into_iter().filter_map(|it| self.metadata.place(it)).collect();
        let [start, end] = &places[..] else { return last + 1 };
        let is_inside = |block: &&BlockText| {
            let mut places = block.lines.iter().filter_map(|line| self.metadata.place(attachment(line, "!dbg")?));
            places.all(|place| *start < place && place < *end)
        };
        last + 1 + self.blocks[last + 1..].iter().take_while(is_inside).count()
    }
}

/// New blocks go at the end, where they change neither the numbers of the others nor those of unnamed values.
fn rewrite(function: &mut FunctionText, loops: &[Loop]) {
    let blocks = &mut function.blocks;
    let round_label = |number: usize| format!("round-{number}");
    for (number, inner) in loops.iter().enumerate() {
        let (head, mut hints) = (blocks[inner.head].label.clone(), String::new());
        for &latch in &inner.latches {
            let Some(mut jump) = blocks[latch].lines.pop() else { continue };
            // Such hints as `#pragma unroll` belong on the last jump of a round.
            if let Some(node) = attachment(&jump, "!llvm.loop") {
                hints = format!(", !llvm.loop !{node}");
                jump = jump.replace(&hints, "");
            }
            blocks[latch].lines.push(renamed(&jump, &head, &round_label(number)));
        }
        let lines = vec![format!("call void @{END_ROUND}(i32 {})", inner.height), format!("br label %{head}{hints}")];
        blocks.push(BlockText { label: round_label(number), lines });
    }
    for (number, inner) in loops.iter().enumerate() {
        for &block in &inner.leaving {
            let (old, new) = (blocks[block].label.clone(), format!("leave-{number}-{block}"));
            let jump = blocks[block].lines.pop();
            blocks[block].lines.push(format!("%{new}.never = call i1 @{NEVER}()"));
            blocks[block].lines.push(format!("br i1 %{new}.never, label %{}, label %{new}", round_label(number)));
            for phi in blocks.iter_mut().flat_map(|block| &mut block.lines).filter(|line| line.contains(" = phi ")) {
                *phi = renamed(phi, &old, &new);
            }
            blocks.push(BlockText { label: new, lines: jump.into_iter().collect() });
        }
    }
}
