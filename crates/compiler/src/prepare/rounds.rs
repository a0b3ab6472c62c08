//! Marks the rounds of each loop in which lanes act together, so that they outlast the optimiser.
//!
//! LLVM never copies a convergent call onto two paths, but it does not keep loops as they were written. It merges a
//! loop with the one inside it, and it moves what comes before a `break` out of the loop, where lanes of all rounds
//! would run it at once. So each round ends in a convergent call, which `simt/loops.rs` reads, and code on the way
//! out gets a way back that is never taken.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::text::{BlockText, FunctionText, ModuleText, attachment, name_at, renamed};
use crate::ir::cycles::{cyclic_components, is_on_cycle, reachable, reversed};
use crate::llvm::{Metadata, demangle};

/// Takes a number that is higher than that of any loop inside this one.
pub const END_ROUND: &str = "ventus.end_round";
/// Gives false, which the optimiser cannot know.
pub const NEVER: &str = "ventus.never";
const ATTRIBUTES: &str = "convergent nounwind willreturn memory(inaccessiblemem: readwrite)";

/// Parts of the names of the built-in functions at which lanes meet.
const MEET: [&str; 6] = ["sub_group", "ventus_shuffle", "ventus_mma", "barrier", "work_group", "wait_group_events"];
/// Likewise for those where it matters that no other lanes are there. A lock taken by an atomic must be released
/// before its holder waits for the lanes that still spin.
const SEE_LANES: [&str; 5] = ["sub_group", "ventus_shuffle", "ventus_mma", "atomic_", "atom_"];
/// A function of another source is taken to nest its loops no deeper than this.
const FOREIGN_HEIGHT: u32 = 1 << 10;

/// What an instruction, or all that it calls, does together with other lanes.
#[derive(Clone, Copy, Default, PartialEq)]
struct Company {
    meets: bool,
    sees_lanes: bool,
    /// The highest number of a loop in it.
    height: u32,
}

impl Company {
    fn is_convergent(self) -> bool {
        self.meets || self.sees_lanes
    }

    fn with(self, other: Self) -> Self {
        Self {
            meets: self.meets || other.meets,
            sees_lanes: self.sees_lanes || other.sees_lanes,
            height: self.height.max(other.height),
        }
    }
}

/// By symbol, for the functions that the module defines.
type Callees<'a> = HashMap<&'a str, Company>;

/// `original` is the text that the module was read from. Returns the positions of the functions in which lanes act
/// together.
pub fn mark(module: &mut ModuleText, original: &str) -> Vec<usize> {
    let metadata = Metadata::of(original);
    let mut callees: Callees = module.functions.iter().map(|function| (function.symbol, Company::default())).collect();
    let (mut is_marked, mut convergent) = (false, Vec::new());
    for index in callees_first(&module.functions) {
        let function = &mut module.functions[index];
        let companies: Vec<_> = function.blocks.iter().map(|block| company_of_block(block, &callees)).collect();
        let mut whole = companies.iter().copied().fold(Company::default(), Company::with);
        if whole.is_convergent() {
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
            convergent.push(index);
        }
        callees.insert(function.symbol, whole);
    }
    if is_marked {
        module.rest += &format!("declare void @{END_ROUND}(i32) {ATTRIBUTES}\ndeclare i1 @{NEVER}() {ATTRIBUTES}\n");
    }
    convergent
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
    let anything = Company { meets: true, sees_lanes: true, height: 0 };
    if line.contains(" asm ") && line.contains('"') {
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
    Company { meets: has(&MEET), sees_lanes: has(&SEE_LANES), height: 0 }
}

struct Loop {
    /// The edges that end a round, as their sources by their target.
    ends: BTreeMap<usize, Vec<usize>>,
    /// The blocks that see lanes, and lie in the loop in the source but may be on a way out of it.
    leaving: Vec<usize>,
    /// LLVM's iterations would start at the side entry, so a peeled or unrolled copy would part the lanes of a round.
    has_side_entry: bool,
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
            let is_entry = |block: &usize| self.predecessors[*block].iter().any(|from| !blocks.contains(from));
            let entries: Vec<_> = blocks.iter().copied().filter(is_entry).collect();
            // Phis there show IR that has been optimised before, whose order no longer follows its source.
            if entries.iter().chain([&head]).any(|&block| self.blocks[block].has_phis()) {
                continue;
            }
            let latches: Vec<_> =
                self.predecessors[head].iter().copied().filter(|from| blocks.contains(from)).collect();
            let in_source = head..self.end_in_source(last, &latches);
            let in_source = reachable(&self.successors, [head], |block| in_source.contains(&block));
            let company = in_source.iter().map(|&block| self.companies[block]).fold(Company::default(), Company::with);
            if !company.is_convergent() {
                continue;
            }
            let has_side_entry = entries != [head];
            let may_leave = |&block: &usize| {
                self.companies[block].sees_lanes
                    && (has_side_entry || self.can_be_skipped(block, head, &latches, &in_source))
                    && self.leads_out(block, head, &in_source)
            };
            let leaving = in_source.iter().copied().filter(may_leave).collect();
            let inner = self.search(&in_source.into_iter().skip(1).collect());
            let height = 1 + company.height.max(inner);
            self.loops.push(Loop {
                ends: self.ends_of_rounds(head, &blocks, &entries),
                leaving,
                has_side_entry,
                height,
            });
            highest = highest.max(height);
        }
        highest
    }

    /// A round ends on the way back to the head. But if lanes meet in every round, one that jumps in past the last
    /// meeting can only join the others at their first, so rounds then end before the place where it comes in.
    fn ends_of_rounds(&self, head: usize, blocks: &BTreeSet<usize>, entries: &[usize]) -> BTreeMap<usize, Vec<usize>> {
        let meets = |block: usize| self.companies[block].meets;
        let mut tail = BTreeSet::new();
        if !is_on_cycle(&self.successors, head, |block| blocks.contains(&block) && !meets(block)) {
            for &entry in entries {
                let rest = reachable(&self.successors, [entry], |block| block != head && blocks.contains(&block));
                if !rest.iter().any(|&block| meets(block)) {
                    tail.extend(rest);
                }
            }
        }
        let mut ends: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for &to in tail.iter().chain([&head]) {
            for &from in self.predecessors[to].iter().filter(|from| blocks.contains(from) && !tail.contains(from)) {
                ends.entry(to).or_default().push(from);
            }
        }
        ends
    }

    /// A block that every round passes stays in the loop, whatever the optimiser finds.
    fn can_be_skipped(&self, block: usize, head: usize, latches: &[usize], in_source: &BTreeSet<usize>) -> bool {
        let without_it = reachable(&self.successors, [head], |other| other != block && in_source.contains(&other));
        latches.iter().any(|latch| without_it.contains(latch))
    }

    /// Whether there is a way from the block out of the loop before the round ends.
    fn leads_out(&self, block: usize, head: usize, in_source: &BTreeSet<usize>) -> bool {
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
    let mut first_marks = Vec::new();
    for inner in loops {
        first_marks.push(blocks.len());
        for (&to, sources) in &inner.ends {
            let (target, label, mut hints) =
                (blocks[to].label.clone(), format!("round-{}", blocks.len()), String::new());
            for &from in sources {
                let Some(mut jump) = blocks[from].lines.pop() else { continue };
                // Such hints as `#pragma unroll` belong on the last jump of a round.
                if let Some(node) = attachment(&jump, "!llvm.loop").filter(|_| to <= from) {
                    hints = format!(", !llvm.loop !{node}");
                    jump = jump.replace(&hints, "");
                }
                blocks[from].lines.push(renamed(&jump, &target, &label));
            }
            let attribute = if inner.has_side_entry { " noduplicate" } else { "" };
            let mark = format!("call void @{END_ROUND}(i32 {}){attribute}", inner.height);
            let lines = vec![mark, format!("br label %{target}{hints}")];
            blocks.push(BlockText { label, lines });
        }
    }
    for (number, inner) in loops.iter().enumerate() {
        for &block in &inner.leaving {
            let (old, new) = (blocks[block].label.clone(), format!("leave-{number}-{block}"));
            let jump = blocks[block].lines.pop();
            blocks[block].lines.push(format!("%{new}.never = call i1 @{NEVER}()"));
            blocks[block].lines.push(format!("br i1 %{new}.never, label %round-{}, label %{new}", first_marks[number]));
            for phi in blocks.iter_mut().flat_map(|block| &mut block.lines).filter(|line| line.contains(" = phi ")) {
                *phi = renamed(phi, &old, &new);
            }
            blocks.push(BlockText { label: new, lines: jump.into_iter().collect() });
        }
    }
}
