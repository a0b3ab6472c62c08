//! Gives each value a place.
//!
//! Only the first 32 registers of a file need no prefix, and the FPU of 2025 can write no others. So the bundles that
//! gain most from those for each instruction of their life are admitted first, for as long as their number fits.
//! Registers are chosen after that: for the longest lives first, and then within each block from its start on, an order
//! that leaves no gaps.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use ventus_isa::ROWS;

use super::bundles::{Bundle, Bundles};
use super::live_ranges::{CALLS, LiveRanges, STEP, overlap};
use super::registers::{BANKS, FIRST_EXTENDED, LANE_CSR_TARGET, Location, RETURN_ADDRESS, pool};
use super::{Context, assembly, windows};
use crate::ir::{BlockId, Function, Graph, Op, Operand, Value};

/// How many times worse than a prefix it is to load or store a value at each use.
const SLOT_COST: f64 = 8.0;

pub struct Allocation {
    locations: Vec<Option<Location>>,
    pub slot_count: u32,
    /// For each place, the start and end of every range for which it is taken.
    taken: HashMap<Location, BTreeMap<u32, u32>>,
    block_starts: Vec<u32>,
    /// Of its prefixes, copies and spills, by how often they run.
    pub cost: f64,
    /// The values of each bundle that a loop uses, but that has no low register.
    pub crowded_out: Vec<Vec<Value>>,
    /// The scalars that found no register at all, and those that must make room for them.
    pub homeless: Vec<Value>,
}

impl Allocation {
    pub fn of(function: &Function, live: LiveRanges, is_vector: &[bool], context: &Context) -> Self {
        let mut allocation = Self {
            locations: vec![None; function.value_count],
            slot_count: 0,
            taken: HashMap::new(),
            block_starts: live.of_block.iter().map(|range| range.start).collect(),
            cost: 0.0,
            crowded_out: Vec::new(),
            homeless: Vec::new(),
        };
        allocation.reserve_fixed_registers(function, &live, context);
        let end = live.of_block.iter().map(|range| range.end).max().unwrap_or(0);
        let bundles = Bundles::new(function, is_vector, live.of_value, context);
        for (values, least) in matrices(function, context.graph, is_vector) {
            allocation.place_matrix(&values.iter().map(|&value| bundles.of(value)).collect::<Vec<_>>(), least);
        }
        for bundle in bundles.all.iter().filter(|bundle| bundle.stays_alone && !bundle.ranges.is_empty()) {
            if !is_vector[bundle.values[0]] && allocation.has_room(bundle.hints[0], bundle) {
                allocation.take(bundle.hints[0], bundle);
            }
        }
        for file in [false, true] {
            let is_waiting = |bundle: &&Bundle| {
                !bundle.ranges.is_empty()
                    && is_vector[bundle.values[0]] == file
                    && allocation.locations[bundle.values[0]].is_none()
            };
            let waiting = bundles.all.iter().filter(is_waiting).collect();
            allocation.fill_file(waiting, file, end);
        }
        allocation.evict_for_temporaries(&bundles, context.first_temporary);
        allocation.count_cost(&bundles);
        allocation
    }

    /// Those that calls, `csrr.v`, `mma` and inline assembly change.
    fn reserve_fixed_registers(&mut self, function: &Function, live: &LiveRanges, context: &Context) {
        for (id, block) in function.blocks.iter().enumerate() {
            for (index, instruction) in block.body.iter().enumerate() {
                let start = live.position(id, index);
                let (between, throughout) = (start + CALLS..start + CALLS + 1, start..start + STEP);
                let (registers, range): (Vec<_>, _) = match instruction.op {
                    Op::Call(callee) => {
                        let changes = context.callee(callee).changes.iter().copied();
                        (changes.chain([Location::Scalar(RETURN_ADDRESS)]).collect(), between)
                    }
                    Op::LaneCsr(_) => (vec![Location::Vector(LANE_CSR_TARGET)], between),
                    Op::Mma(_) => (windows::staging_registers().collect(), throughout),
                    Op::Assembly(index) => (assembly::reserved_registers(&function.assembly[index]), throughout),
                    _ => continue,
                };
                for register in registers {
                    self.taken.entry(register).or_default().insert(range.start, range.end);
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

    /// `end` lies past every position of the function.
    fn fill_file(&mut self, mut bundles: Vec<&Bundle>, is_vector: bool, end: u32) {
        let pool = pool(is_vector);
        let low: Vec<_> = pool.iter().copied().filter(|register| !register.is_extended()).collect();
        bundles.sort_by_cached_key(|bundle| Reverse(bundle.density().to_bits()));

        let mut admitted = self.admit(&bundles, &low, end);
        let borders: BTreeSet<u32> = self.block_starts.iter().copied().collect();
        admitted.sort_by_cached_key(|bundle| {
            let (start, end) = (bundle.ranges[0].start, bundle.ranges[bundle.ranges.len() - 1].end);
            let is_in_one_block = borders.range(start + 1..=end).next().is_none();
            (bundle.hints.is_empty(), is_in_one_block, if is_in_one_block { start } else { u32::MAX - bundle.length() })
        });
        for bundle in admitted {
            if let Some(register) = self.best_register(bundle, &low) {
                self.take(register, bundle);
            }
        }
        for bundle in bundles {
            if self.locations[bundle.values[0]].is_some() {
                continue;
            }
            // Outside loops, making a scalar constant again costs about as much as a prefix.
            let is_made_afresh = !is_vector && bundle.constant.is_some() && bundle.depth == 0;
            let register = self.best_register(bundle, if is_made_afresh { &low } else { &pool });
            let slot = || (0..).map(Location::Slot).take_while(|_| is_vector).find(|&slot| self.has_room(slot, bundle));
            match register.or(bundle.constant.map(Location::Constant)).or_else(slot) {
                Some(place) => self.take(place, bundle),
                None => self.homeless.extend(&bundle.values),
            }
        }
    }

    /// A temporary cannot become a vector, so the least used scalar that is live beside it must.
    fn evict_for_temporaries(&mut self, bundles: &Bundles, first_temporary: Value) {
        let temporaries: Vec<_> = self.homeless.iter().copied().filter(|&value| value >= first_temporary).collect();
        for temporary in temporaries {
            let can_yield = |bundle: &&Bundle| {
                bundle.values.iter().any(|value| *value < first_temporary && !self.homeless.contains(value))
                    && matches!(self.locations[bundle.values[0]], Some(Location::Scalar(_)))
                    && !bundle.stays_alone
                    && overlap(&bundle.ranges, &bundles.of(temporary).ranges)
            };
            let evicted = bundles.all.iter().filter(can_yield).min_by(|a, b| a.density().total_cmp(&b.density()));
            self.homeless.extend(evicted.into_iter().flat_map(|bundle| &bundle.values));
        }
    }

    /// Those of the bundles, taken in their order, that never outnumber the registers.
    fn admit<'b>(&self, bundles: &[&'b Bundle], registers: &[Location], end: u32) -> Vec<&'b Bundle> {
        let mut free = vec![registers.len() as u8; end as usize];
        let positions = |range: &Range<u32>| range.start as usize..range.end as usize;
        for (&start, &end) in registers.iter().filter_map(|register| self.taken.get(register)).flatten() {
            free[positions(&(start..end))].iter_mut().for_each(|count| *count -= 1);
        }
        let mut admitted = Vec::new();
        for &bundle in bundles {
            if bundle.ranges.iter().all(|range| !free[positions(range)].contains(&0)) {
                for range in &bundle.ranges {
                    free[positions(range)].iter_mut().for_each(|count| *count -= 1);
                }
                admitted.push(bundle);
            }
        }
        admitted
    }

    /// One that saves a copy, or else one of the first free ones that least often shares a bank with another source.
    fn best_register(&self, bundle: &Bundle, registers: &[Location]) -> Option<Location> {
        let mut partners = bundle.partners.clone();
        partners.sort_by(|a, b| b.1.total_cmp(&a.1));
        let placed = partners.into_iter().filter_map(|(partner, _)| self.locations[partner]);
        let mut wished = bundle.hints.iter().copied().chain(placed).filter(|place| registers.contains(place));
        let mut free = registers.iter().copied().filter(|&register| self.has_room(register, bundle)).peekable();
        let first = *free.peek()?;
        if let Some(wished) =
            wished.find(|&place| self.has_room(place, bundle) && place.is_extended() == first.is_extended())
        {
            return Some(wished);
        }
        let mut conflicts = [0.0; BANKS];
        for &(other, frequency) in &bundle.read_with {
            if let Some(register) = self.locations[other].filter(|place| place.is_register()) {
                conflicts[register.bank()] += frequency;
            }
        }
        let near = free.take(BANKS).filter(|register| register.is_extended() == first.is_extended());
        near.min_by(|a, b| f64::total_cmp(&conflicts[a.bank()], &conflicts[b.bank()]))
    }

    fn count_cost(&mut self, bundles: &Bundles) {
        for bundle in bundles.all.iter().filter(|bundle| !bundle.ranges.is_empty()) {
            let place = self.locations[bundle.values[0]];
            // Each copy is seen from both its ends.
            let copies = bundle.partners.iter().filter(|partner| self.locations[partner.0] != place);
            self.cost += copies.map(|partner| partner.1 / 2.0).sum::<f64>();
            match place {
                Some(register) if register.is_register() && !register.is_extended() => continue,
                Some(Location::Slot(_)) | None => self.cost += SLOT_COST * bundle.weight,
                Some(_) => self.cost += bundle.weight,
            }
            if bundle.depth > 0 {
                self.crowded_out.push(bundle.values.clone());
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
fn matrices(function: &Function, graph: &Graph, is_vector: &[bool]) -> Vec<(Vec<Value>, u8)> {
    let mut blocks = graph.order.clone();
    blocks.sort_by_key(|&id| std::cmp::Reverse(graph.nest[id].len()));
    let mut matrices = Vec::new();
    for instruction in blocks.into_iter().flat_map(|id| &function.blocks[id].body) {
        let Op::Mma(row) = instruction.op else { continue };
        let [a, b, _] = windows::matrices(&ROWS[row], &instruction.operands);
        let in_vectors = [a, b]
            .into_iter()
            .filter(|matrix| matrix.iter().all(|operand| operand.value().is_some_and(|value| is_vector[value])));
        matrices.extend(in_vectors.map(|matrix| (matrix.iter().filter_map(|operand| operand.value()).collect(), 0)));
        matrices.push((instruction.results.clone(), FIRST_EXTENDED));
    }
    matrices
}
