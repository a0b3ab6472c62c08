//! The launch's code, decoded once: single words, and straight runs of them ready for the fast path.

use std::ops::Range;

use super::caveats::Caveats;
use super::fast::{Op, Simd, Translation};
use super::inspector::Computation;
use super::memory::{IMAGE, Memory};
use super::step;
use super::stop::Trap;
use super::word_map::WordMap;
use ventus_isa::{Instruction, Meaning, Operand, csr};

/// Bounds how far a run can overshoot a budget of instructions.
pub(super) const MAX_RUN_OPS: usize = 128;

/// A range of `Code::ops`.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub start: u32,
    pub end: u32,
}

pub(super) struct Code {
    words: WordMap<Instruction>,
    /// By the address of the first op's first word, which may be a prefix.
    runs: WordMap<Run>,
    pub ops: Vec<Op>,
    /// For each op.
    pub computations: Vec<Option<Computation>>,
    /// Spans `words`.
    pub span: Range<u64>,
    /// No vector register from this one on has been a destination.
    pub vector_registers: usize,
    /// Counts the times that `ops` was emptied.
    pub generation: u64,
    translation: Translation,
}

impl Code {
    pub fn new(memory: &Memory, start_pc: u32, simd: Simd) -> Self {
        let start = u64::from(start_pc);
        let elsewhere = (!IMAGE.contains(&start)).then_some(start..start + 1);
        let mut loaded = [IMAGE].into_iter().chain(elsewhere).flat_map(|range| memory.loaded_in(range));
        let keeps_flags =
            loaded.any(|bytes| bytes.as_chunks().0.iter().any(|word| reads_flags(u32::from_le_bytes(*word))));
        Self::empty(WordMap::around(start_pc), Translation { simd, keeps_flags })
    }

    /// For the same launch, with nothing decoded.
    pub fn blank(&self) -> Self {
        Self::empty(self.words.blank(), self.translation)
    }

    fn empty(words: WordMap<Instruction>, translation: Translation) -> Self {
        let runs = words.blank();
        Self {
            words,
            runs,
            ops: Vec::new(),
            computations: Vec::new(),
            span: 0..0,
            vector_registers: 0,
            generation: 0,
            translation,
        }
    }

    pub fn simd(&self) -> Simd {
        self.translation.simd
    }

    pub fn keeps_flags(&self) -> bool {
        self.translation.keeps_flags
    }

    pub fn adopt_flags(&mut self, keeps_flags: bool) {
        if self.translation.keeps_flags != keeps_flags {
            self.translation.keeps_flags = keeps_flags;
            self.forget_runs();
        }
    }

    #[inline]
    pub fn instruction_at(&mut self, pc: u32, memory: &Memory) -> Result<Instruction, Trap> {
        self.words.get(pc).copied().map_or_else(|| self.decode(pc, memory), Ok)
    }

    /// The ops from `pc` to the next that steers, once translated.
    #[inline(always)]
    pub fn run_at(&self, pc: u32) -> Option<Run> {
        self.runs.get(pc).copied()
    }

    /// The same, or none.
    #[cfg(target_arch = "x86_64")]
    pub fn ops_at(&self, pc: u32) -> &[Op] {
        self.run_at(pc).map_or(&[], |run| &self.ops[run.start as usize..run.end as usize])
    }

    /// Forgets everything if the word at `address` was decoded and has since changed.
    pub fn revalidate(&mut self, address: u32, memory: &Memory) {
        if self.words.get(address).is_some_and(|decoded| Some(decoded.word) != memory.read_word(address)) {
            self.words.clear();
            self.forget_runs();
        }
    }

    pub fn revalidate_all(&mut self, memory: &Memory) {
        let changed = self.words.iter().find(|(address, decoded)| Some(decoded.word) != memory.read_word(*address));
        changed.map(|(address, _)| address).into_iter().for_each(|address| self.revalidate(address, memory));
    }

    pub fn note_destination(&mut self, destination: Operand) {
        if let Operand::Vector(register) = destination {
            self.vector_registers = self.vector_registers.max(usize::from(register) + 1);
        }
    }

    pub fn forget_runs(&mut self) {
        self.generation += 1;
        self.runs.clear();
        self.ops.clear();
        self.computations.clear();
    }

    #[cold]
    fn decode(&mut self, pc: u32, memory: &Memory) -> Result<Instruction, Trap> {
        let instruction = step::decode(memory.read_word(pc), pc)?;
        self.words.insert(pc, instruction);
        let word = u64::from(pc)..u64::from(pc) + 4;
        self.span =
            if self.span.is_empty() { word } else { self.span.start.min(word.start)..self.span.end.max(word.end) };
        Ok(instruction)
    }

    /// The error has the pc of the word at fault.
    #[cold]
    pub fn translate(&mut self, entry: u32, memory: &Memory, caveats: &Caveats) -> Result<(), (u32, Trap)> {
        let mut found = Vec::new();
        let mut next = entry;
        while found.len() < MAX_RUN_OPS {
            let (pc, fetched) = step::fetch(next, |pc| self.instruction_at(pc, memory));
            match fetched {
                Ok(instruction) => found.push((next, pc, instruction)),
                Err(trap) if found.is_empty() => return Err((pc, trap)),
                // An earlier store may yet mend the word.
                Err(_) => break,
            }
            next = pc.wrapping_add(4);
            if fetched.is_ok_and(|instruction| instruction.meaning().steers()) || next == 0 {
                break;
            }
        }
        if found.iter().any(|(_, _, instruction)| reads_flags(instruction.word)) {
            self.adopt_flags(true);
        }
        let end = (self.ops.len() + found.len()) as u32;
        for (first_word, pc, instruction) in found {
            self.note_destination(instruction.last_destination());
            self.runs.insert(first_word, Run { start: self.ops.len() as u32, end });
            self.computations.push(Computation::of(&instruction));
            self.ops.push(self.translation.op(pc, instruction, caveats.watch_for(pc, &instruction)));
        }
        Ok(())
    }
}

/// Flags cost the software path, so they are kept only for code that could tell.
fn reads_flags(word: u32) -> bool {
    matches!(word >> 20, csr::FFLAGS | csr::FCSR)
        && Instruction::decode(word).is_some_and(|instruction| matches!(instruction.meaning(), Meaning::Csr(_)))
}
