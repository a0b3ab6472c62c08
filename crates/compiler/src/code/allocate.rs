//! Gives each value a place. Values that a copy would link are bundled, and the busiest bundles choose first.

use std::collections::{BTreeMap, HashMap};

use super::live_ranges::{CALLS, LiveRanges, Ranges, STEP, joined, overlap};
use super::registers::{FIRST_EXTENDED, Interface, LANE_CSR_TARGET, Location, RETURN_ADDRESS, pool};
use super::windows;
use crate::ir::{BlockId, Exit, Function, Graph, Op, Operand, Value};
use crate::simt::Divergence;
use ventus_isa::{Field, IntOp, Meaning, ROWS};

/// How many times more often a loop's body is taken to run than what is around it.
const LOOP_WEIGHT: f64 = 8.0;

pub struct Allocation {
    locations: Vec<Option<Location>>,
    pub slot_count: u32,
    /// For each place, the start and end of every range for which it is taken.
    taken: HashMap<Location, BTreeMap<u32, u32>>,
    block_starts: Vec<u32>,
}

#[derive(Default, Clone)]
struct Bundle {
    values: Vec<Value>,
    ranges: Ranges,
    /// The uses, by how often they run.
    weight: f64,
    is_used_in_loop: bool,
    /// Places that would save a copy.
    hints: Vec<Location>,
    constant: Option<u32>,
    /// It may be in a register that must keep its value.
    stays_alone: bool,
}

impl Allocation {
    /// The error has the scalars that found no register.
    pub fn of(
        function: &Function,
        graph: &Graph,
        divergence: &Divergence,
        callees: &[Option<Interface>],
    ) -> Result<Self, Vec<Value>> {
        let live = LiveRanges::new(function, graph, divergence);
        let mut allocation = Self {
            locations: vec![None; function.value_count],
            slot_count: 0,
            taken: HashMap::new(),
            block_starts: live.of_block.iter().map(|range| range.start).collect(),
        };
        allocation.reserve_fixed_registers(function, &live, callees);
        let mut bundles = weigh(function, graph, live.of_value, callees);
        let owners = coalesce(&mut bundles, function, graph, divergence);
        for (values, least) in matrices(function, graph, divergence) {
            allocation.place_matrix(&values.iter().map(|&value| &bundles[owners[value]]).collect::<Vec<_>>(), least);
        }
        bundles.retain(|bundle| !bundle.ranges.is_empty() && allocation.locations[bundle.values[0]].is_none());
        bundles.sort_by_cached_key(|bundle| {
            let length: u32 = bundle.ranges.iter().map(|range| range.end - range.start).sum();
            (bundle.hints.is_empty(), std::cmp::Reverse((bundle.weight / f64::from(length)).to_bits()))
        });

        let (pools, mut homeless) = ([false, true].map(pool), Vec::new());
        for bundle in &bundles {
            let is_vector = divergence.is_vector[bundle.values[0]];
            let hints = bundle.hints.iter().filter(|hint| matches!(hint, Location::Vector(_)) == is_vector);
            // Outside loops, making a constant again costs about as much as a prefix.
            let is_worthwhile =
                |place: &&Location| !place.is_extended() || bundle.constant.is_none() || bundle.is_used_in_loop;
            let registers = hints.chain(&pools[usize::from(is_vector)]).filter(is_worthwhile).copied();
            let slots = (0..).map(Location::Slot).take_while(|_| is_vector);
            let mut places = registers.chain(bundle.constant.map(Location::Constant)).chain(slots);
            match places.find(|&place| allocation.has_room(place, bundle)) {
                Some(place) => allocation.take(place, bundle),
                None => homeless.extend(&bundle.values),
            }
        }
        if homeless.is_empty() { Ok(allocation) } else { Err(homeless) }
    }

    /// Those that calls, `csrr.v` and `mma` change.
    fn reserve_fixed_registers(&mut self, function: &Function, live: &LiveRanges, callees: &[Option<Interface>]) {
        for (id, block) in function.blocks.iter().enumerate() {
            for (index, instruction) in block.body.iter().enumerate() {
                let start = live.position(id, index);
                let between = (start + CALLS, start + CALLS + 1);
                let (registers, (start, end)): (Vec<_>, _) = match instruction.op {
                    Op::Call(callee) => {
                        let changes = callees[callee].iter().flat_map(|callee| &callee.changes).copied();
                        (changes.chain([Location::Scalar(RETURN_ADDRESS)]).collect(), between)
                    }
                    Op::LaneCsr(_) => (vec![Location::Vector(LANE_CSR_TARGET)], between),
                    Op::Mma(_) => (windows::staging_registers().collect(), (start, start + STEP)),
                    _ => continue,
                };
                for register in registers {
                    self.taken.entry(register).or_default().insert(start, end);
                }
            }
        }
    }

    /// Puts the bundles in consecutive registers from `least` on, if there is room and those that have places fit in.
    fn place_matrix(&mut self, bundles: &[&Bundle], least: u8) {
        let (pool, place_of) = (pool(true), |bundle: &Bundle| self.locations[bundle.values[0]]);
        let has_anchor = bundles.iter().any(|bundle| place_of(bundle).is_some());
        let suits = |places: &&[Location]| {
            let fits = |(&place, bundle): (&Location, &&Bundle)| match place_of(bundle) {
                Some(settled) => settled == place,
                None => self.has_room(place, bundle),
            };
            (has_anchor || places[0] >= Location::Vector(least))
                && places
                    .is_sorted_by(|a, b| matches!((a, b), (Location::Vector(a), Location::Vector(b)) if a + 1 == *b))
                && places.iter().zip(bundles).all(fits)
        };
        for (&place, bundle) in pool.windows(bundles.len()).find(suits).into_iter().flatten().zip(bundles) {
            if self.locations[bundle.values[0]].is_none() {
                self.take(place, bundle);
            }
        }
    }

    fn has_room(&self, place: Location, bundle: &Bundle) -> bool {
        bundle.ranges.iter().all(|range| self.is_free(place, range.start, range.end))
    }

    fn is_free(&self, place: Location, start: u32, end: u32) -> bool {
        self.taken.get(&place).and_then(|ranges| ranges.range(..end).next_back()).is_none_or(|(_, &last)| last <= start)
    }

    fn take(&mut self, place: Location, bundle: &Bundle) {
        bundle.values.iter().for_each(|&value| self.locations[value] = Some(place));
        match place {
            Location::Constant(_) => return,
            Location::Slot(index) => self.slot_count = self.slot_count.max(index + 1),
            _ => {}
        }
        self.taken.entry(place).or_default().extend(bundle.ranges.iter().map(|range| (range.start, range.end)));
    }

    /// Turns the slots' numbers into offsets from `base`.
    pub fn place_slots(&mut self, base: u32) {
        for place in self.locations.iter_mut().flatten() {
            if let Location::Slot(index) = place {
                *index = base + 4 * *index;
            }
        }
    }

    /// `None` for what is undefined or never read.
    pub fn location(&self, operand: Operand) -> Option<Location> {
        match operand {
            Operand::Value(value) => self.locations[value],
            Operand::Constant(constant) => Some(Location::Constant(constant)),
            Operand::Undefined => None,
        }
    }

    pub fn is_free_on_entry(&self, register: Location, block: BlockId) -> bool {
        self.is_free(register, self.block_starts[block], self.block_starts[block] + 1)
    }
}

/// The values of each `mma`'s A, B and D, those in the deepest loops first, and the lowest register that each should
/// have. Little else reads D, so it can best afford a prefix.
fn matrices(function: &Function, graph: &Graph, divergence: &Divergence) -> Vec<(Vec<Value>, u8)> {
    let mut blocks = graph.order.clone();
    blocks.sort_by_key(|&id| std::cmp::Reverse(graph.nest[id].len()));
    let mut matrices = Vec::new();
    for instruction in blocks.into_iter().flat_map(|id| &function.blocks[id].body) {
        let Op::Mma(row) = instruction.op else { continue };
        let [a, b, _] = windows::matrices(&ROWS[row], &instruction.operands);
        let in_vectors = [a, b].into_iter().filter(|matrix| matrix.iter().all(|&operand| divergence.varies(operand)));
        matrices.extend(in_vectors.map(|matrix| (matrix.iter().filter_map(|operand| operand.value()).collect(), 0)));
        matrices.push((instruction.results.clone(), FIRST_EXTENDED));
    }
    matrices
}

/// A bundle for each value.
fn weigh(function: &Function, graph: &Graph, ranges: Vec<Ranges>, callees: &[Option<Interface>]) -> Vec<Bundle> {
    let alone = |(value, ranges)| Bundle { values: vec![value], ranges, ..Bundle::default() };
    let mut bundles: Vec<_> = ranges.into_iter().enumerate().map(alone).collect();
    let hint =
        |bundles: &mut [Bundle], values: &mut dyn Iterator<Item = Option<Value>>, places: &[Option<Location>]| {
            for (value, place) in values.zip(places) {
                if let (Some(value), Some(place @ Location::Vector(_))) = (value, place) {
                    bundles[value].hints.push(*place);
                }
            }
        };
    let by_convention = Interface::external().parameters;
    hint(&mut bundles, &mut function.parameters.iter().copied().map(Some), &by_convention);
    for (id, block) in function.blocks.iter().enumerate() {
        let inputs = block.phis.iter().flat_map(|phi| &phi.inputs).map(|input| &input.1);
        let operands = block.body.iter().flat_map(|instruction| &instruction.operands).chain(block.exit.operands());
        for value in inputs.chain(operands).filter_map(|operand| operand.value()).chain(block.defined()) {
            bundles[value].weight += LOOP_WEIGHT.powi(graph.nest[id].len().min(8) as i32);
            bundles[value].is_used_in_loop |= !graph.nest[id].is_empty();
        }
        for instruction in &block.body {
            match (instruction.op, &instruction.operands[..], &instruction.results[..]) {
                (Op::Spread | Op::Int(IntOp::Copy), &[Operand::Constant(constant)], &[result]) => {
                    bundles[result].constant = Some(constant);
                }
                (Op::Register(number), _, &[result]) => {
                    (bundles[result].hints, bundles[result].stays_alone) = (vec![Location::Scalar(number)], true);
                }
                (Op::LaneCsr(_), _, &[result]) => bundles[result].hints.push(Location::Vector(LANE_CSR_TARGET)),
                (Op::Call(callee), arguments, results) => {
                    let Some(callee) = &callees[callee] else { continue };
                    hint(&mut bundles, &mut arguments.iter().map(|argument| argument.value()), &callee.parameters);
                    hint(&mut bundles, &mut results.iter().copied().map(Some), &callee.results);
                }
                _ => {}
            }
        }
        if let Exit::Return(results) = &block.exit {
            hint(&mut bundles, &mut results.iter().map(|result| result.value()), &by_convention);
        }
    }
    bundles
}

/// Merges the two ends of each phi's copies, and a multiply-add's result with a source that it can overwrite.
/// Returns each value's bundle.
fn coalesce(bundles: &mut [Bundle], function: &Function, graph: &Graph, divergence: &Divergence) -> Vec<usize> {
    let mut links = Vec::new();
    for block in &function.blocks {
        for phi in &block.phis {
            links.extend(phi.inputs.iter().map(|&(from, input)| (graph.nest[from].len(), phi.result, vec![input])));
        }
    }
    for (id, block) in function.blocks.iter().enumerate() {
        for instruction in &block.body {
            if let (Op::Row(row), &[result]) = (instruction.op, &instruction.results[..])
                && ROWS[row].sources.contains(&Field::Vd)
            {
                let overwritable = if matches!(ROWS[row].meaning, Meaning::Packed(..)) { 1 } else { 3 };
                links.push((
                    graph.nest[id].len(),
                    result,
                    instruction.operands.iter().rev().copied().take(overwritable).collect(),
                ));
            } else if let Op::Mma(row) = instruction.op {
                let sums = instruction.results.iter().zip(windows::matrices(&ROWS[row], &instruction.operands)[2]);
                links.extend(sums.map(|(&result, &addend)| (graph.nest[id].len(), result, vec![addend])));
            }
        }
    }
    links.sort_by_key(|link| std::cmp::Reverse(link.0));
    let mut owners: Vec<Value> = (0..bundles.len()).collect();
    for (_, result, sources) in links {
        let target = owners[result];
        let can_merge = |&source: &Value| {
            source == target
                || divergence.is_vector[source] == divergence.is_vector[target]
                    && !bundles[source].stays_alone
                    && !overlap(&bundles[source].ranges, &bundles[target].ranges)
        };
        let source = sources.iter().filter_map(|source| Some(owners[source.value()?])).find(can_merge);
        let Some(source) = source.filter(|&source| source != target) else { continue };
        let is_larger = bundles[source].values.len() > bundles[target].values.len();
        let (kept, absorbed) = if is_larger { (source, target) } else { (target, source) };
        let (absorbed, bundle) = (std::mem::take(&mut bundles[absorbed]), &mut bundles[kept]);
        absorbed.values.iter().for_each(|&value| owners[value] = kept);
        bundle.values.extend(absorbed.values);
        bundle.ranges = joined([std::mem::take(&mut bundle.ranges), absorbed.ranges].concat());
        bundle.hints.extend(absorbed.hints);
        bundle.weight += absorbed.weight;
        bundle.constant = None;
    }
    owners
}
