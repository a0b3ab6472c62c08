//! Runs a follower's next instruction, and compares it with the log.

use super::state::{Follower, Retiring, register_name};
use crate::diff::evidence::Evidence;
use crate::diff::known;
use crate::diff::mismatch::{Difference, Mismatch, Unfinished};
use crate::diff::origins::Origin;
use crate::diff::replay::Replay;
use crate::diff::shadow::Tentative;
use ventus_exec::{Executed, Lanes, Status, first_lanes, lanes_in, rtl_fault_before};
use ventus_isa::{Instruction, Meaning, Operand, csr};
use ventus_log::Fact;

impl Follower {
    /// Returns the warp's next instruction. The RTL prints nothing for a prefix, so for its logs prefixes are run here.
    pub fn next_instruction(&mut self, line: u64, replay: &mut Replay) -> Result<Instruction, Mismatch> {
        loop {
            let Some(instruction) = replay.memory.code_word(self.pc()).and_then(Instruction::decode) else {
                let what = "the log goes on, but our warp has reached a word that is no instruction";
                return Err(self.at_next(Difference::new(line, what), replay));
            };
            let instruction = instruction.with_prefix(self.warp.prefix);
            let Some(prefix) = (if replay.is_rtl() { instruction.as_prefix() } else { None }) else {
                // The RTL's ALU sends some value to x0 for a fence.
                let writes_back = replay.is_rtl() && instruction.meaning() == Meaning::Fence;
                let destination = if writes_back { Operand::Scalar(0) } else { instruction.destination };
                return Ok(Instruction { destination, ..instruction });
            };
            (self.warp.pc, self.warp.prefix) = (self.pc().wrapping_add(4), prefix);
            replay.report.instructions += 1;
        }
    }

    /// Runs the next instruction and compares it.
    pub fn retire(
        &mut self,
        instruction: &Instruction,
        evidence: &Evidence,
        replay: &mut Replay,
    ) -> Result<(), Mismatch> {
        self.warp.status = Status::Running;
        self.learn_from(instruction, evidence, replay);
        let fault = rtl_fault_before(&self.warp, instruction, replay.revision);
        let executed = Executed::before(&self.warp, instruction);
        let unpredictable =
            self.origins.unpredictable(instruction, executed.lanes) | self.open_in_partial_warp(&executed, replay);
        let mut retiring = Retiring { executed, evidence, unpredictable, took_from_log: false };
        if let Err(difference) = self.compare(&mut retiring, replay) {
            let executed = &retiring.executed;
            let known = known::difference(executed, &difference, fault, evidence, &self.identity, replay);
            let details = self.operands(executed, difference.lane, replay);
            return Err(Mismatch::new(difference, executed.pc, self.identity, details, known));
        }
        replay.report.instructions += 1;
        replay.report.unpredictable += u64::from(retiring.took_from_log);
        known::note(&retiring.executed, fault, &self.warp, replay);
        self.check_barrier(evidence.line, replay)?;
        self.previous = Some((retiring.executed, evidence.line));
        if self.has_ended() {
            replay.end_warp(self.identity.spaces());
        }
        Ok(())
    }

    /// Returns the lanes whose result cannot be predicted in a partial warp. Upstream's models differ in the ids of
    /// surplus lanes, and in whether `CSR_NUMT` counts those lanes.
    fn open_in_partial_warp(&self, executed: &Executed, replay: &Replay) -> u32 {
        match (executed.instruction.meaning(), executed.instruction.sources[1]) {
            _ if replay.launch.items_per_group().is_multiple_of(replay.launch.lanes) => 0,
            (Meaning::Csr(_) | Meaning::VectorCsr, Operand::Immediate(csr::LANES)) => executed.lanes,
            (Meaning::VectorCsr, _) => executed.lanes & !first_lanes(self.warp.place.items()),
            _ => 0,
        }
    }

    fn compare(&mut self, retiring: &mut Retiring, replay: &mut Replay) -> Result<(), Difference> {
        let (instruction, evidence) = (retiring.executed.instruction, retiring.evidence);
        if let Some(&(line, word)) = evidence.words.iter().find(|(_, word)| *word != instruction.word) {
            return Err(Difference::new(line, "the instruction word differs").values(instruction.word, word));
        }
        if !self.is_named
            && let Some(name) = self.identity.name(replay.launch)
        {
            self.is_named = true;
            if !replay.named.insert(name) {
                return Err(Difference::new(evidence.line, "this warp has already been started elsewhere"));
            }
        }
        if let Meaning::SimtBranch(condition) = instruction.meaning() {
            return self.compare_vector_branch(condition, retiring);
        }
        let route = self.identity.route(instruction.meaning().is_private_access());
        let memory = &mut Tentative { shadow: &replay.memory, route, stored: Vec::new() };
        retiring.executed = Executed::run(&mut self.warp, &instruction, memory)
            .map_err(|_| Difference::new(evidence.line, "the log runs an instruction that faults here"))?;
        self.origins.note_csr_write(&instruction);
        let stores = self.compare_accesses(retiring, route, replay)?;
        self.compare_control(retiring, replay)?;
        self.compare_result(retiring, route, replay)?;
        stores.commit(route, &mut replay.memory);
        Ok(())
    }

    /// Takes from the log what only the hardware knows: who and where the warp is.
    fn learn_from(&mut self, instruction: &Instruction, evidence: &Evidence, replay: &Replay) {
        let launch = replay.launch;
        let obeys_mask = instruction.is_vector() && instruction.meaning() != Meaning::VectorCsr;
        for (_, fact) in &evidence.facts {
            self.identity.learn_from_read(instruction, fact, replay);
            if !self.mask_is_settled
                && obeys_mask
                && let Some(mask) = active_lanes(fact)
            {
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
            self.learn_private_origin(instruction, evidence, replay);
        }
        self.warp.place = self.identity.place(launch, is_private);
    }

    /// If the last instruction was a barrier, `line` is where the warp left it.
    fn check_barrier(&mut self, line: u64, replay: &mut Replay) -> Result<(), Mismatch> {
        let Some((barrier, arrival)) =
            self.previous.as_ref().filter(|(last, _)| last.instruction.meaning() == Meaning::Barrier)
        else {
            return Ok(());
        };
        self.barriers_passed += 1;
        let crossing = self.identity.name(replay.launch).and_then(|(group, warp)| {
            replay.barriers.cross((group, self.barriers_passed), warp, [*arrival, line], replay.launch.warps_per_group)
        });
        let Some(((early, left), (late, arrived))) = crossing.and_then(|wrong| wrong.first_out.zip(wrong.last_in))
        else {
            return Ok(());
        };
        let what =
            format!("a warp is past a barrier that warp {late} reaches only in line {}", replay.locate(arrived).1);
        let mut identity = self.identity;
        if identity.warp != Some(early) {
            identity.warp = Some(early);
            identity.seat = None;
        }
        Err(Mismatch::new(Difference::new(left, what), barrier.pc, identity, Vec::new(), None))
    }

    /// Places a difference at the instruction that has yet to run.
    pub fn at_next(&self, difference: Difference, replay: &Replay) -> Mismatch {
        let mut details = Vec::new();
        if let Some(branch) = self.previous().filter(|previous| previous.instruction.meaning().steers()) {
            details.push(format!("we came from {:#010x}: {}", branch.pc, branch.instruction.disassemble(branch.pc)));
            details.extend(self.operands(branch, None, replay));
        }
        let known = known::absence(replay.decode(self.pc(), None), self.previous(), replay);
        Mismatch::new(difference, self.pc(), self.identity, details, known)
    }

    pub fn stuck(&self, difference: Difference, replay: &Replay) -> Unfinished {
        let is_at_barrier = self.previous().is_some_and(|previous| previous.instruction.meaning() == Meaning::Barrier);
        Unfinished { next: self.at_next(difference, replay), is_at_barrier }
    }

    /// Describes each register and word that the instruction read in one lane.
    fn operands(&self, executed: &Executed, lane: Option<usize>, replay: &Replay) -> Vec<String> {
        let Executed { instruction, sources, addresses, .. } = executed;
        let lane = lane.or(lanes_in(executed.lanes).next()).unwrap_or(0);
        let writer = |pc: u32, line: u64| {
            let text =
                replay.decode(pc, None).map_or_else(String::new, |writer| format!(": {}", writer.disassemble(pc)));
            format!("line {}, {pc:#010x}{text}", replay.locate(line).1)
        };
        let mut lines = Vec::new();
        // Every lane of a matrix counts, so one lane's values would tell nothing.
        let shown: &[Operand] = if instruction.mma().is_some() { &[] } else { &instruction.sources };
        for (&operand, values) in shown.iter().zip(sources) {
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
            lines.push(match replay.memory.last_store(space, address) {
                Some(store) => format!("the word at {address:#010x} is from {}", writer(store.pc, store.line)),
                None => format!("no kernel has stored to {address:#010x}"),
            });
        }
        lines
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

fn show(values: &Lanes, lane: usize, instruction: &Instruction) -> String {
    match instruction.meaning() {
        meaning if meaning.takes_floats() => {
            format!("{:#010x} ({:?})", values[lane], f32::from_bits(values[lane]))
        }
        _ => format!("{:#010x}", values[lane]),
    }
}
