//! Writes out a function whose instructions are chosen and whose values have their places.

use super::allocate::Allocation;
use super::listing::{Item, Label, Listing};
use super::moves::{self, Move};
use super::registers::{
    ANCHOR, FIRST_EXTENDED, Interface, LANE_CSR_TARGET, Location, RETURN_ADDRESS, SCALAR_SCRATCH, VECTOR_SCRATCH,
};
use super::{Code, Context, forms, setrpc};
use crate::ir::{self, BlockId, Exit, Function, Graph, Instruction, Op, opposite};
use crate::simt::Divergence;
use ventus_isa::{Condition, Field, IntOp, Meaning, Operand, PackedOp, ROWS, Row};

struct Emitter<'a> {
    function: &'a Function,
    allocation: &'a Allocation,
    context: &'a Context<'a>,
    listing: Listing,
    next_label: Label,
}

pub fn emit(function: &Function, divergence: &Divergence, allocation: &Allocation, context: &Context) -> Code {
    let (graph, next_label) = (context.graph, function.blocks.len());
    let mut emitter = Emitter { function, allocation, context, listing: Listing::default(), next_label };
    let (names, mut moves) = (setrpc::place(function, graph, divergence), emitter.moves_at_exits(graph, divergence));
    emitter.start(graph, &names);

    let is_hollow: Vec<bool> = (function.blocks.iter().enumerate())
        .map(|(id, block)| {
            let does_nothing = block.body.iter().all(|instruction| emitter.is_idle_copy(instruction))
                && moves[id].is_empty()
                && names[id].is_none();
            does_nothing && id != 0 && !divergence.is_join[id] && matches!(block.exit, Exit::Jump(_))
        })
        .collect();
    let resolve = |mut block: BlockId| {
        while is_hollow[block] {
            block = graph.successors[block][0];
        }
        block
    };
    let mut order = graph.order.iter().copied().filter(|&block| !is_hollow[block]).peekable();
    while let Some(id) = order.next() {
        let block = &function.blocks[id];
        emitter.set_line(block.body.first().map_or(block.line, |first| first.line));
        if divergence.is_join[id] {
            emitter.join(id)
        } else {
            emitter.listing.items.push(Item::Label(id))
        }
        block.body.iter().for_each(|instruction| emitter.instruction(instruction));
        emitter.set_line(block.line);
        emitter.listing.copy_at_once(std::mem::take(&mut moves[id]));
        emitter.listing.items.extend(names[id].map(Item::NameJoin));
        let mut exit = block.exit.clone();
        exit.targets_mut().iter_mut().for_each(|target| *target = resolve(*target));
        emitter.exit(&exit, divergence.forks[id].is_some(), order.peek().copied());
    }
    emitter.finish()
}

impl Emitter<'_> {
    /// What the phis of each block's successor need. Moves go before a branch where that spares their edge a jump.
    fn moves_at_exits(&self, graph: &Graph, divergence: &Divergence) -> Vec<Vec<Move>> {
        let (blocks, place) = (&self.function.blocks, |operand| self.allocation.location(operand));
        let for_phis = |from: BlockId| {
            let phis = graph.successors[from].iter().flat_map(|&to| &blocks[to].phis);
            moves::needed(phis.map(|phi| (place(ir::Operand::Value(phi.result)), place(phi.input_from(from)))))
        };
        let mut moves: Vec<_> = (0..blocks.len()).map(for_phis).collect();
        for (id, block) in blocks.iter().enumerate() {
            let Exit::Branch { operands, targets: [yes, no], .. } = block.exit else { continue };
            let can_go_early = |&(edge, other): &(BlockId, BlockId)| {
                let is_spare = |&(to, _): &Move| {
                    (matches!(to, Location::Vector(_))
                        || matches!(to, Location::Scalar(_)) && divergence.forks[id].is_none())
                        && self.allocation.is_free_on_entry(to, other)
                        && !operands.map(place).contains(&Some(to))
                };
                let is_no_rarer = graph.nest[edge].len() >= graph.nest[id].len();
                blocks[edge].body.is_empty()
                    && (1..=2).contains(&moves[edge].len())
                    && is_no_rarer
                    && matches!(blocks[edge].exit, Exit::Jump(_))
                    && moves[edge].iter().all(is_spare)
            };
            if let Some((edge, _)) = [(yes, no), (no, yes)].into_iter().find(can_go_early) {
                moves.swap(id, edge);
            }
        }
        moves
    }

    fn is_idle_copy(&self, Instruction { op, results, operands, .. }: &Instruction) -> bool {
        matches!(op, Op::Spread | Op::Int(IntOp::Copy))
            && self.allocation.location(ir::Operand::Value(results[0])) == self.allocation.location(operands[0])
    }

    fn start(&mut self, graph: &Graph, names: &[Option<BlockId>]) {
        self.set_line(self.function.line);
        let turns = |block: &ir::Block| block.body.iter().filter(|it| matches!(it.op, Op::StartTurns)).count();
        let named = self
            .function
            .blocks
            .iter()
            .enumerate()
            .map(|(id, block)| (turns(block) + usize::from(names[id].is_some())) * (1 + graph.nest[id].len()));
        self.listing.is_anchored =
            named.sum::<usize>() > 1 && self.function.callees().next().is_none() && self.function.assembly.is_empty();
        if self.listing.is_anchored {
            self.listing.push_named("auipc", Operand::Scalar(ANCHOR), &[]);
        }
    }

    fn set_line(&mut self, line: ir::Line) {
        if self.function.has_lines {
            self.listing.items.push(Item::Line(line));
        }
    }

    fn places<'o>(&self, operands: impl IntoIterator<Item = &'o ir::Operand>) -> Vec<Option<Location>> {
        operands.into_iter().map(|&operand| self.allocation.location(operand)).collect()
    }

    fn instruction(&mut self, Instruction { op, results, operands, line }: &Instruction) {
        self.set_line(*line);
        let results = self.places(&results.iter().copied().map(ir::Operand::Value).collect::<Vec<_>>());
        match (*op, results.first().copied().flatten()) {
            (Op::Row(row), result) => self.row(&ROWS[row], result, operands),
            (Op::Mma(row), _) => self.listing.mma(&ROWS[row], &results, &self.places(operands)),
            (Op::Assembly(index), _) => {
                self.listing.assembly(&self.function.assembly[index], &results, &self.places(operands));
            }
            (Op::StartTurns, _) => self.start_turns(operands),
            (Op::EndTurns, _) => self.join(self.next_label - 1),
            (Op::Call(callee), _) => self.call(callee, operands, results),
            (_, None | Some(Location::Constant(_))) => {}
            (Op::LaneCsr(number), Some(result)) => self.read_lane_csr(number, result),
            (Op::Register(number), Some(result)) => self.listing.copy(result, Location::Scalar(number)),
            (Op::Address(symbol), Some(result)) => {
                let (scratch, label) = (SCALAR_SCRATCH[0], crate::data::label(symbol));
                let to = if let Location::Scalar(number @ ..FIRST_EXTENDED) = result { number } else { scratch };
                let halves = [format!("lui x{to}, %hi({label})"), format!("addi x{to}, x{to}, %lo({label})")];
                self.listing.items.extend(halves.map(Item::Text));
                self.listing.note_write(Operand::Scalar(to));
                self.listing.copy(result, Location::Scalar(to));
            }
            (Op::Spread | Op::Int(IntOp::Copy), result) => {
                self.listing.copy_at_once(moves::needed([result].into_iter().zip(self.places(operands))));
            }
            (other, _) => unreachable!("selection leaves no {other}"),
        }
    }

    /// The RTL's scoreboard does not see this write. Upstream's code has a jump on either side of it, and so has ours.
    fn read_lane_csr(&mut self, number: u32, result: Location) {
        let target = Location::Vector(LANE_CSR_TARGET);
        // The first follows the call of the kernel.
        if self.listing.written.contains(&target) {
            self.jump_to_next();
        }
        self.listing.push_named("csrr.v", as_operand(target), &[Operand::None, Operand::Immediate(number)]);
        self.jump_to_next();
        self.listing.copy(result, target);
    }

    fn jump_to_next(&mut self) {
        let next = self.new_label();
        self.listing.items.extend([Item::Jump(next), Item::Label(next)]);
    }

    /// Gets the operands into these fields, through scratch registers where they have none.
    fn sources(&mut self, fields: &[Field], operands: &[ir::Operand]) -> Vec<Operand> {
        let mut sources = vec![Operand::None; operands.len()];
        // Fetching a vector can take a scalar scratch register, so the vectors go first.
        for is_vector in [true, false] {
            let all = fields.iter().zip(operands).enumerate();
            for (index, (field, &operand)) in all.filter(|(_, (field, _))| field.is_vector_register() == is_vector) {
                sources[index] = match (operand, self.allocation.location(operand)) {
                    (ir::Operand::Constant(_), _) if field.is_scalar_register() => Operand::Scalar(0),
                    (ir::Operand::Constant(constant), _) => Operand::Immediate(constant),
                    (ir::Operand::Undefined, _) => Operand::None,
                    (_, None) => unreachable!("a value that is read has a place"),
                    (_, Some(register @ (Location::Scalar(_) | Location::Vector(_)))) => as_operand(register),
                    (_, Some(elsewhere)) => {
                        self.listing.copy(scratch(index, is_vector), elsewhere);
                        as_operand(scratch(index, is_vector))
                    }
                };
            }
        }
        sources
    }

    fn row(&mut self, mut row: &'static Row, result: Option<Location>, operands: &[ir::Operand]) {
        let mut sources = self.sources(&row.sources, operands);
        let Some(result) = result else { return self.listing.push(row, Operand::None, &sources) };
        let drops_prefix = forms::drops_destination_prefix(row, self.context.revision);
        // A packed multiply-add has no form that overwrites a factor.
        let hits_factor = matches!(row.meaning, Meaning::Packed(_, PackedOp::MulAdd))
            && sources[2] != as_operand(result)
            && sources[..2].contains(&as_operand(result));
        let is_direct = !(matches!(result, Location::Slot(_)) || hits_factor || drops_prefix && result.is_extended());
        let target = if is_direct { result } else { scratch(2, row.destination == Field::Vd) };
        for (index, source) in sources.iter_mut().enumerate() {
            if let Operand::Scalar(number @ FIRST_EXTENDED..) = *source
                && forms::drops_scalar_prefix(row)
            {
                self.listing.copy(scratch(index, false), Location::Scalar(number));
                *source = as_operand(scratch(index, false));
            }
        }
        let destination = as_operand(target);
        if let (Field::Vd, &[a, b, Operand::Vector(addend)]) = (row.sources[2], &sources[..])
            && Operand::Vector(addend) != destination
        {
            if destination == a || destination == b {
                let kind = row.sources[0];
                let overwrites_factor = |(_, other): &(usize, &Row)| other.sources[..2] == [kind, Field::Vd];
                row = forms::rows(row.meaning, true).find(overwrites_factor).expect("multiply-adds come in pairs").1;
                sources[..2].copy_from_slice(&[if destination == b { a } else { b }, destination]);
            } else {
                self.listing.copy(target, Location::Vector(addend));
                sources[2] = destination;
            }
        }
        self.listing.push(row, destination, &sources);
        self.listing.copy(result, target);
    }

    /// A branch to the next instruction parts the lanes, and each part then runs the rest by itself.
    /// The last label that this makes is for the join.
    fn start_turns(&mut self, operands: &[ir::Operand]) {
        let labels: Vec<_> = operands.iter().map(|_| self.new_label()).collect();
        self.listing.items.push(Item::NameJoin(self.next_label - 1));
        for (&bit, next) in operands[1..].iter().zip(labels) {
            let sources = self.sources(&[Field::Vs2, Field::Vs1], &[bit, operands[0]]);
            self.listing.items.extend([Item::Branch(Condition::Ne, [sources[0], sources[1]], next), Item::Label(next)]);
        }
    }

    fn join(&mut self, label: Label) {
        self.listing.items.push(Item::Label(label));
        self.listing.push_named("join", Operand::None, &[]);
    }

    fn new_label(&mut self) -> Label {
        self.next_label += 1;
        self.next_label - 1
    }

    fn call(&mut self, id: usize, arguments: &[ir::Operand], results: Vec<Option<Location>>) {
        let callee = self.context.callee(id);
        self.listing.copy_at_once(moves::needed(callee.parameters.iter().copied().zip(self.places(arguments))));
        self.listing.items.push(Item::Text(format!("jal {}", crate::function_label(id))));
        self.listing.written.extend(&callee.changes);
        self.listing.copy_at_once(moves::needed(results.into_iter().zip(callee.results.iter().copied())));
    }

    fn exit(&mut self, exit: &Exit, is_fork: bool, next: Option<BlockId>) {
        let onward = match *exit {
            Exit::Jump(target) => target,
            Exit::Branch { condition, operands, targets: [yes, no] } => {
                let sources = self.sources(&[if is_fork { Field::Vs1 } else { Field::Rs1 }; 2], &operands);
                // If neither target comes next, the more frequent one is spared the jump.
                let depth = |block: BlockId| self.context.graph.nest[block].len();
                let is_inverted = next == Some(yes) || next != Some(no) && depth(no) > depth(yes);
                let (condition, taken, onward) =
                    if is_inverted { (opposite(condition), no, yes) } else { (condition, yes, no) };
                self.listing.items.extend((taken != onward).then_some(Item::Branch(
                    condition,
                    [sources[0], sources[1]],
                    taken,
                )));
                onward
            }
            Exit::Return(ref operands) => {
                let ra = [Some(Location::Scalar(RETURN_ADDRESS))];
                self.listing.copy_at_once(moves::needed(ra.into_iter().zip(self.places(operands.last()))));
                return self.listing.push_named("jalr", Operand::Scalar(0), &[Operand::Scalar(RETURN_ADDRESS)]);
            }
        };
        self.listing.items.extend((next != Some(onward)).then_some(Item::Jump(onward)));
    }

    fn finish(self) -> Code {
        let (assembly, bytes) = match self.function.assembly.first() {
            Some(first) => self.listing.finish_with_labels(first.number, self.context.has_own_macros),
            None => self.listing.finish(),
        };
        let returned = self.function.return_block().map_or(&[][..], |end| self.function.blocks[end].exit.operands());
        let parameters =
            self.places(&self.function.parameters.iter().copied().map(ir::Operand::Value).collect::<Vec<_>>());
        let results = self.places(&returned[..returned.len() - 1]);
        let mut changes = self.listing.written;
        changes.extend(parameters.iter().flatten().filter(|place| matches!(place, Location::Vector(_))));
        Code { assembly, bytes, interface: Interface { parameters, results, changes } }
    }
}

fn scratch(index: usize, is_vector: bool) -> Location {
    if is_vector { Location::Vector(VECTOR_SCRATCH[index]) } else { Location::Scalar(SCALAR_SCRATCH[index]) }
}

fn as_operand(register: Location) -> Operand {
    match register {
        Location::Scalar(number) => Operand::Scalar(number),
        Location::Vector(number) => Operand::Vector(number),
        Location::Slot(_) | Location::Constant(_) => Operand::None,
    }
}
