//! One warp of ours, which follows a warp of the log and compares each instruction with what the log says of it.

mod accesses;
mod control;
mod results;

use ventus_exec::{Caveat, Executed, Lanes, Status, Warp, first_lanes, lanes_in};
use ventus_isa::{Instruction, Meaning, Operand, csr};
use ventus_log::Fact;

use super::divergence::{Difference, Divergence, Stuck};
use super::identity::Identity;
use super::known;
use super::origins::{Origin, Origins};
use super::shadow::Tentative;
use super::stage::Stage;

pub struct Follower {
    pub identity: Identity,
    warp: Box<Warp>,
    origins: Origins,
    is_named: bool,
    /// Until the log shows a mask, it is open whether the surplus lanes of a partial warp run.
    mask_is_settled: bool,
    /// Spike does not say where a scalar branch went, and this one went by an unknown value.
    pc_is_open: bool,
    barriers_passed: u64,
    /// The last instruction, with its first line.
    previous: Option<(Executed, u64)>,
}

/// What a log says of one instruction.
pub struct Evidence {
    /// The first of its lines.
    pub line: u64,
    /// Each line's copy of the instruction.
    pub words: Vec<(u64, u32)>,
    pub facts: Vec<(u64, Fact)>,
}

/// An instruction while it is compared.
struct Comparison<'a> {
    executed: Executed,
    evidence: &'a Evidence,
    /// The lanes whose result cannot be predicted.
    unpredictable: u32,
    took_from_log: bool,
}

impl Follower {
    pub fn start(identity: Identity, rounding_is_known: bool, stage: &mut Stage) -> Self {
        stage.warps_started += 1;
        Self {
            warp: Box::new(Warp::starting_at(stage.launch.start_pc, identity.place(stage.launch, false))),
            origins: Origins::new(rounding_is_known),
            is_named: false,
            mask_is_settled: false,
            pc_is_open: false,
            barriers_passed: 0,
            previous: None,
            identity,
        }
    }

    pub fn pc(&self) -> u32 {
        self.warp.pc
    }

    pub fn has_ended(&self) -> bool {
        self.warp.status == Status::Ended
    }

    pub fn previous(&self) -> Option<&Executed> {
        self.previous.as_ref().map(|(executed, _)| executed)
    }

    /// Whether the next warp in its slot starts with the rounding mode that ours do.
    pub fn leaves_default_rounding(&self) -> bool {
        self.origins.rounding_is_known && self.warp.read_csr(csr::FRM) == Ok(0)
    }

    /// Whether the warp's next instruction is at `pc`, or might as well be.
    pub fn goes_on_at(&mut self, pc: u32) -> bool {
        if std::mem::take(&mut self.pc_is_open) {
            self.warp.pc = pc;
        }
        self.warp.pc == pc
    }

    /// The RTL prints nothing for a prefix, so for its logs those are run here.
    pub fn next_instruction(&mut self, line: u64, stage: &mut Stage) -> Result<Instruction, Divergence> {
        loop {
            let Some(instruction) = stage.memory.code_word(self.pc()).and_then(Instruction::decode) else {
                let what = "the log goes on, but our warp has reached a word that is no instruction";
                return Err(self.at_next(Difference::new(line, what), stage));
            };
            let instruction = instruction.with_prefix(self.warp.prefix);
            let Some(prefix) = instruction.as_prefix().filter(|_| stage.is_rtl()) else {
                // Its ALU sends some value to x0 for a fence.
                let writes_back = stage.is_rtl() && instruction.meaning() == Meaning::Fence;
                let destination = if writes_back { Operand::Scalar(0) } else { instruction.destination };
                return Ok(Instruction { destination, ..instruction });
            };
            (self.warp.pc, self.warp.prefix) = (self.pc().wrapping_add(4), prefix);
            stage.report.instructions += 1;
        }
    }

    /// Runs the next instruction and compares it.
    pub fn retire(
        &mut self,
        instruction: &Instruction,
        evidence: &Evidence,
        stage: &mut Stage,
    ) -> Result<(), Divergence> {
        self.warp.status = Status::Running;
        self.learn_from(instruction, evidence, stage);
        let caveat = Caveat::before(&self.warp, instruction, stage.revision);
        let executed = Executed::before(&self.warp, instruction);
        let unpredictable =
            self.origins.unpredictable(instruction, executed.lanes) | self.open_in_partial_warp(&executed, stage);
        let mut comparison = Comparison { executed, evidence, unpredictable, took_from_log: false };
        if let Err(difference) = self.compare(&mut comparison, stage) {
            let executed = &comparison.executed;
            let known = known::difference(executed, &difference, caveat, evidence, &self.identity, stage);
            let details = self.operands(executed, difference.lane, stage);
            return Err(Divergence::new(difference, executed.pc, self.identity, details, known));
        }
        stage.report.instructions += 1;
        stage.report.unpredictable += u64::from(comparison.took_from_log);
        known::note(&comparison.executed, caveat, &self.warp, stage);
        self.check_barrier(evidence.line, stage)?;
        self.previous = Some((comparison.executed, evidence.line));
        if self.has_ended() {
            stage.end_warp(self.identity.spaces());
        }
        Ok(())
    }

    /// Upstream's models differ in the ids of surplus lanes, and in whether `CSR_NUMT` counts those lanes.
    fn open_in_partial_warp(&self, executed: &Executed, stage: &Stage) -> u32 {
        match (executed.instruction.meaning(), executed.instruction.sources[1]) {
            _ if stage.launch.items_per_group().is_multiple_of(stage.launch.lanes) => 0,
            (Meaning::Csr(_) | Meaning::VectorCsr, Operand::Immediate(csr::LANES)) => executed.lanes,
            (Meaning::VectorCsr, _) => executed.lanes & !first_lanes(self.warp.place.items()),
            _ => 0,
        }
    }

    fn compare(&mut self, comparison: &mut Comparison, stage: &mut Stage) -> Result<(), Difference> {
        let (instruction, evidence) = (comparison.executed.instruction, comparison.evidence);
        if let Some(&(line, word)) = evidence.words.iter().find(|(_, word)| *word != instruction.word) {
            return Err(Difference::new(line, "the instruction word differs").values(instruction.word, word));
        }
        if let Some(name) = self.identity.name(stage.launch).filter(|_| !self.is_named) {
            self.is_named = true;
            if !stage.named.insert(name) {
                return Err(Difference::new(evidence.line, "this warp has already been started elsewhere"));
            }
        }
        if let Meaning::SimtBranch(condition) = instruction.meaning() {
            return self.compare_vector_branch(condition, comparison);
        }
        let route = self.identity.route(instruction.meaning().is_private_access());
        let memory = &mut Tentative { shadow: &stage.memory, route, stored: Vec::new() };
        comparison.executed = Executed::run(&mut self.warp, &instruction, memory)
            .map_err(|_| Difference::new(evidence.line, "the log runs an instruction that faults here"))?;
        self.origins.note_csr_write(&instruction);
        let stores = self.compare_accesses(comparison, route, stage)?;
        self.compare_control(comparison, stage)?;
        self.compare_result(comparison, route, stage)?;
        stores.commit(route, &mut stage.memory);
        Ok(())
    }

    /// Takes from the log what only the hardware knows: who and where the warp is.
    fn learn_from(&mut self, instruction: &Instruction, evidence: &Evidence, stage: &Stage) {
        let launch = stage.launch;
        let obeys_mask = instruction.is_vector() && instruction.meaning() != Meaning::VectorCsr;
        for (_, fact) in &evidence.facts {
            self.identity.learn_from_read(instruction, fact, stage);
            if let Some(mask) = active_lanes(fact).filter(|_| !self.mask_is_settled && obeys_mask) {
                let last = launch.warps_per_group - 1;
                let real_lanes = first_lanes(launch.items_per_group() - last * launch.lanes);
                if mask == real_lanes && mask != self.warp.mask() && self.identity.warp.is_none_or(|warp| warp == last)
                {
                    self.identity.warp = Some(last);
                    self.warp.set_mask(mask);
                }
                self.mask_is_settled = true;
            }
        }
        let is_private = instruction.meaning().is_private_access();
        if is_private {
            self.learn_private_origin(instruction, evidence, stage);
        }
        self.warp.place = self.identity.place(launch, is_private);
    }

    /// If the last instruction was a barrier, `line` is where the warp left it.
    fn check_barrier(&mut self, line: u64, stage: &mut Stage) -> Result<(), Divergence> {
        let Some((barrier, arrival)) =
            self.previous.as_ref().filter(|(last, _)| last.instruction.meaning() == Meaning::Barrier)
        else {
            return Ok(());
        };
        self.barriers_passed += 1;
        let crossing = self.identity.name(stage.launch).and_then(|(group, warp)| {
            stage.barriers.cross((group, self.barriers_passed), warp, [*arrival, line], stage.launch.warps_per_group)
        });
        let Some(((early, left), (late, arrived))) = crossing.and_then(|wrong| wrong.first_out.zip(wrong.last_in))
        else {
            return Ok(());
        };
        let what =
            format!("a warp is past a barrier that warp {late} reaches only in line {}", stage.locate(arrived).1);
        let mut identity = self.identity;
        (identity.warp, identity.seat) = (Some(early), identity.seat.filter(|_| identity.warp == Some(early)));
        Err(Divergence::new(Difference::new(left, what), barrier.pc, identity, Vec::new(), None))
    }

    /// A divergence at the instruction that has yet to run.
    pub fn at_next(&self, difference: Difference, stage: &Stage) -> Divergence {
        let mut details = Vec::new();
        if let Some(branch) = self.previous().filter(|previous| previous.instruction.meaning().steers()) {
            details.push(format!("we came from {:#010x}: {}", branch.pc, branch.instruction.disassemble(branch.pc)));
            details.extend(self.operands(branch, None, stage));
        }
        let known = known::absence(stage.decode(self.pc(), None), self.previous(), stage);
        Divergence::new(difference, self.pc(), self.identity, details, known)
    }

    pub fn stuck(&self, difference: Difference, stage: &Stage) -> Stuck {
        let is_at_barrier = self.previous().is_some_and(|previous| previous.instruction.meaning() == Meaning::Barrier);
        Stuck { next: self.at_next(difference, stage), is_at_barrier }
    }

    /// A line for each register and word that the instruction read, in one lane.
    fn operands(&self, executed: &Executed, lane: Option<usize>, stage: &Stage) -> Vec<String> {
        let Executed { instruction, sources, addresses, .. } = executed;
        let lane = lane.or(lanes_in(executed.lanes).next()).unwrap_or(0);
        let writer = |pc: u32, line: u64| {
            let text =
                stage.decode(pc, None).map_or_else(String::new, |writer| format!(": {}", writer.disassemble(pc)));
            format!("line {}, {pc:#010x}{text}", stage.locate(line).1)
        };
        let mut lines = Vec::new();
        // Every lane of a matrix counts, so one lane's values would tell nothing.
        for (&operand, values) in instruction.sources.iter().zip(sources).filter(|_| instruction.mma().is_none()) {
            let lane = match instruction.meaning() {
                Meaning::Shuffle(kind) => kind.source(lane, sources[1][0], executed.mask),
                _ => lane,
            };
            let origin = match self.origins.of(operand, lane) {
                None => continue,
                Some(Origin::Unknown) => "but was never written".to_owned(),
                Some(Origin::Computed { pc, line }) => format!("from {}", writer(pc, line)),
                Some(Origin::FromLog { pc, line }) => format!("on the log's word alone, from {}", writer(pc, line)),
            };
            lines.push(format!("{} is {}, {origin}", register_name(operand), show(values, lane, instruction)));
        }
        lines.dedup();
        if let Some((_, address)) = executed.loads().find(|load| load.0 == lane) {
            let space = self.identity.route(instruction.meaning().is_private_access()).space_of(addresses[lane]);
            lines.push(match stage.memory.last_store(space, address) {
                Some(store) => format!("the word at {address:#010x} is from {}", writer(store.pc, store.line)),
                None => format!("no kernel has stored to {address:#010x}"),
            });
        }
        lines
    }
}

impl Identity {
    pub fn learn_from_read(&mut self, instruction: &Instruction, fact: &Fact, stage: &Stage) {
        let ([_, Operand::Immediate(number), _], Fact::Write { values, .. }) = (instruction.sources, fact) else {
            return;
        };
        match instruction.meaning() {
            Meaning::Csr(_) => self.learn(number, values[0], stage),
            Meaning::VectorCsr => self.learn_lanes(number, values, stage),
            _ => {}
        }
    }
}

fn active_lanes(fact: &Fact) -> Option<u32> {
    match fact {
        Fact::Write { register: Operand::Vector(_), mask, .. } | Fact::Request { stored: Some((mask, _)), .. } => {
            Some(*mask)
        }
        Fact::Branch { mask, fallen, .. } => Some(mask | fallen),
        Fact::Simt { mask, .. } => Some(*mask),
        Fact::Stores(stores) => Some(first_lanes(stores.len() as u32)),
        _ => None,
    }
}

fn register_name(operand: Operand) -> String {
    match operand {
        Operand::Scalar(number @ 0..32) => format!("{} (x{number})", ventus_isa::SCALAR_NAMES[usize::from(number)]),
        Operand::Scalar(number) => format!("x{number}"),
        Operand::Vector(number) => format!("v{number}"),
        _ => "no register".to_owned(),
    }
}

fn show(values: &Lanes, lane: usize, instruction: &Instruction) -> String {
    match instruction.meaning() {
        meaning if meaning.takes_floats() => {
            format!("{:#010x} ({:?})", values[lane], f32::from_bits(values[lane]))
        }
        _ => format!("{:#010x}", values[lane]),
    }
}

/// Those of `lanes` for which `holds`.
fn lanes_where(lanes: u32, mut holds: impl FnMut(usize) -> bool) -> u32 {
    lanes_in(lanes).filter(|&lane| holds(lane)).fold(0, |mask, lane| mask | 1 << lane)
}
