//! What a program's code asks of the machine, found before it runs.

use std::collections::HashSet;

use ventus_isa::{Field, Foreign, Instruction, Meaning, Operand};

use crate::start_up::Generation;

const ENDPRG: u32 = 0x400b;
/// Until February 2023. Today it is a prefix that extends nothing.
const FIRST_ENDPRG: u32 = 0x200b;

#[derive(Debug, Clone, Copy, Default)]
pub struct Survey {
    /// An instruction that `ventus-2025` lacks.
    pub new_instruction: Option<&'static str>,
    /// One of ray tracing or DMA, with its address.
    pub foreign: Option<(u32, Foreign)>,
    pub is_g0: bool,
}

impl Survey {
    /// Follows branches and calls from the entry and the kernels, so that data among the code is not taken for it.
    pub fn of(entry: u32, kernels: impl Iterator<Item = u32>, word_at: impl Fn(u32) -> Option<u32>) -> Self {
        let (mut survey, mut seen, mut pending) = (Self::default(), HashSet::new(), Vec::from_iter(kernels));
        let (mut has_join, mut has_first_join) = (false, false);
        pending.push(entry);
        while let Some(start) = pending.pop() {
            let mut targets = Targets::default();
            let fresh = (start..=u32::MAX).step_by(4).take_while(|&pc| seen.insert(pc));
            for (pc, word) in fresh.map_while(|pc| Some((pc, word_at(pc)?))) {
                let Some(instruction) = Instruction::decode(word) else {
                    let foreign = Foreign::of(word).filter(|foreign| !matches!(foreign, Foreign::IllegalMma(_)));
                    survey.foreign = survey.foreign.or(foreign.map(|foreign| (pc, foreign)));
                    break;
                };
                let row = instruction.row;
                survey.new_instruction = survey.new_instruction.or(row.needs_2026.then_some(row.name));
                pending.extend(targets.of(pc, &instruction));
                match (row.meaning, instruction.destination, instruction.sources[0]) {
                    (Meaning::End, ..) | (Meaning::Jump, Operand::Scalar(0), _) => break,
                    (Meaning::Join, ..) => has_join = true,
                    // Until July 2023 this word was `join`, with a branch's offset and no registers.
                    (Meaning::SetReconvergence, _, Operand::Scalar(0)) => has_first_join = true,
                    _ => {}
                }
            }
        }
        // The first encodings cannot even be followed.
        let in_order = || (entry..=u32::MAX).step_by(4).map_while(&word_at);
        let ends_as_at_first = !in_order().any(|word| word == ENDPRG) && in_order().any(|word| word == FIRST_ENDPRG);
        Self { is_g0: ends_as_at_first || has_first_join && !has_join, ..survey }
    }

    /// Why code of this generation cannot be run, if it cannot.
    pub fn refusal(&self, generation: Generation) -> Option<String> {
        if generation == Generation::G0 {
            return Some("has the encodings of generation G0, from before July 2023; build it again".to_owned());
        }
        self.foreign.map(|(pc, foreign)| format!("at {pc:#010x} is {foreign}"))
    }

    /// What it has that only `ventus-2026` is made for.
    pub fn use_of_2026(&self, generation: Generation) -> Option<String> {
        let abi = || generation.is_sized_by_record().then(|| format!("ABI generation {generation}"));
        self.new_instruction.map(str::to_owned).or_else(abi)
    }
}

/// Finds where instructions lead when it is shown them in order: branches, `jal`, and `jalr` after `auipc`.
#[derive(Default)]
pub(super) struct Targets {
    upper: Option<u32>,
}

impl Targets {
    pub fn of(&mut self, pc: u32, instruction: &Instruction) -> Option<u32> {
        let base = self.upper.take().filter(|_| instruction.meaning() == Meaning::Jump);
        if let (Meaning::Int(_), [Operand::Pc, Operand::Immediate(offset), _]) =
            (instruction.meaning(), instruction.sources)
        {
            self.upper = Some(pc.wrapping_add(offset));
        }
        instruction.target(pc).or(base.map(|base| base.wrapping_add(Field::Imm12.extract(instruction.word))))
    }
}
