//! A program's code, decoded once: single words, and straight runs of them ready for the fast path.

use std::collections::BTreeMap;
use std::ops::Range;

use super::epoch::Epoch;
use super::fast::{Op, Simd, Translation};
use super::inspector::Computation;
use super::memory::{IMAGE, Memory};
use super::rtl_faults::{Caveats, Watch};
use super::step;
use super::stop::Trap;
use super::word_map::WordMap;
use ventus_isa::{Instruction, Meaning, Operand, csr};
use ventus_machine::Revision;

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
    /// Each run is found by the address of its first word, which may be a prefix.
    runs: WordMap<Run>,
    pub ops: Vec<Op>,
    /// Each op has an entry here, which is present if the op only computes.
    pub computations: Vec<Option<Computation>>,
    /// A range of addresses that covers all of `words`.
    pub span: Range<u64>,
    /// No vector register from this one on has been a destination.
    pub vector_registers: usize,
    /// The index of each op whose caveat this launch has noted, with how the op was watched until then.
    unwatched: BTreeMap<usize, Watch>,
    ops_epoch: Epoch,
    watch_epoch: Epoch,
    words_decoded: u64,
    translation: Translation,
    revision: Revision,
}

impl Code {
    pub fn new(start_pc: u32, simd: Simd, revision: Revision) -> Self {
        Self::empty(WordMap::around(start_pc), Translation { simd, keeps_flags: false }, revision)
    }

    /// Returns an empty `Code` for the same launch.
    pub fn blank(&self) -> Self {
        Self::empty(self.words.blank(), self.translation, self.revision)
    }

    fn empty(words: WordMap<Instruction>, translation: Translation, revision: Revision) -> Self {
        Self {
            runs: words.blank(),
            words,
            ops: Vec::new(),
            computations: Vec::new(),
            span: 0..0,
            vector_registers: 0,
            unwatched: BTreeMap::new(),
            ops_epoch: Epoch::default(),
            watch_epoch: Epoch::default(),
            words_decoded: 0,
            translation,
            revision,
        }
    }

    /// Whether another launch can use it: every word that was decoded must still be in memory.
    pub fn suits(&self, memory: &Memory, start_pc: u32, simd: Simd, revision: Revision) -> bool {
        (self.translation.simd, self.revision) == (simd, revision)
            && self.words.is_around(start_pc)
            && self.changed_word(memory).is_none()
    }

    /// Decides whether a launch must keep the float flags, by whether any word that the host loaded would read them.
    pub fn look_for_flags(&mut self, memory: &Memory, start_pc: u32) {
        let start = u64::from(start_pc);
        let elsewhere = (!IMAGE.contains(&start)).then_some(start..start + 1);
        let mut loaded = [IMAGE].into_iter().chain(elsewhere).flat_map(|range| memory.loaded_in(&range));
        let has_read = |bytes: &[u8]| bytes.as_chunks().0.iter().any(|word| reads_flags(u32::from_le_bytes(*word)));
        self.set_keeps_flags(loaded.any(has_read));
    }

    /// Returns an epoch that is renewed whenever `ops` is emptied.
    #[cfg(target_arch = "x86_64")]
    pub fn ops_epoch(&self) -> Epoch {
        self.ops_epoch
    }

    /// Returns an epoch that is renewed with [`Self::ops_epoch`], and also whenever an op starts or ceases to be
    /// watched.
    #[cfg(target_arch = "x86_64")]
    pub fn watch_epoch(&self) -> Epoch {
        self.watch_epoch
    }

    /// The indices of the ops that are not watched only because their caveats have been noted.
    #[cfg(target_arch = "x86_64")]
    pub fn unwatched_ops(&self) -> impl Iterator<Item = usize> {
        self.unwatched.keys().copied()
    }

    /// Stops watching the ops at `pc`, whose caveat has been noted.
    #[cold]
    pub fn stop_watching(&mut self, pc: u32) {
        for (index, op) in self.ops.iter_mut().enumerate() {
            if op.pc == pc && op.watch != Watch::Never {
                self.unwatched.insert(index, op.watch);
                op.set_watch(Watch::Never, self.translation.simd);
            }
        }
        self.watch_epoch.renew();
    }

    /// Watches again for each caveat that is not among those noted, as at the start of a launch.
    pub fn follow_caveats(&mut self, caveats: &Caveats) {
        self.unwatched.retain(|&index, &mut watch| {
            let is_noted = caveats.noted.contains_key(&self.ops[index].pc);
            if !is_noted {
                self.ops[index].set_watch(watch, self.translation.simd);
                self.watch_epoch.renew();
            }
            is_noted
        });
    }

    /// The number of words that were decoded since this was last asked.
    pub fn take_words_decoded(&mut self) -> u64 {
        std::mem::take(&mut self.words_decoded)
    }

    #[cfg(target_arch = "x86_64")]
    pub fn simd(&self) -> Simd {
        self.translation.simd
    }

    pub fn keeps_flags(&self) -> bool {
        self.translation.keeps_flags
    }

    pub fn set_keeps_flags(&mut self, keeps_flags: bool) {
        if self.translation.keeps_flags != keeps_flags {
            self.translation.keeps_flags = keeps_flags;
            self.forget_runs();
        }
    }

    #[inline]
    pub fn instruction_at(&mut self, pc: u32, memory: &Memory) -> Result<Instruction, Trap> {
        self.words.get(pc).copied().map_or_else(|| self.decode(pc, memory), Ok)
    }

    /// Returns the ops from `pc` to the next one that can jump, if they have been translated.
    #[inline(always)]
    pub fn run_at(&self, pc: u32) -> Option<Run> {
        self.runs.get(pc).copied()
    }

    /// The ops of the run at `pc`, or none if it has not been translated.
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
        if let Some(address) = self.changed_word(memory) {
            self.revalidate(address, memory);
        }
    }

    /// The address of a word that memory no longer holds as it was decoded.
    fn changed_word(&self, memory: &Memory) -> Option<u32> {
        // Nearly all code lies in one extent, which is therefore looked up only once.
        let start = self.span.start as u32;
        let (mapped, _) = memory.peek(start, 4).unwrap_or_default().as_chunks();
        let word_at = |address: u32| match mapped.get((address - start) as usize / 4) {
            Some(word) => Some(u32::from_le_bytes(*word)),
            None => memory.read_word(address),
        };
        self.words.iter().find(|(address, decoded)| Some(decoded.word) != word_at(*address)).map(|(address, _)| address)
    }

    pub fn note_destination(&mut self, destination: Operand) {
        if let Operand::Vector(register) = destination {
            self.vector_registers = self.vector_registers.max(usize::from(register) + 1);
        }
    }

    pub fn forget_runs(&mut self) {
        self.ops_epoch.renew();
        self.watch_epoch.renew();
        self.unwatched.clear();
        self.runs.clear();
        self.ops.clear();
        self.computations.clear();
    }

    #[cold]
    fn decode(&mut self, pc: u32, memory: &Memory) -> Result<Instruction, Trap> {
        let instruction = step::decode(memory.read_word(pc), pc)?;
        self.words.insert(pc, instruction);
        self.words_decoded += 1;
        let word = u64::from(pc)..u64::from(pc) + 4;
        self.span =
            if self.span.is_empty() { word } else { self.span.start.min(word.start)..self.span.end.max(word.end) };
        Ok(instruction)
    }

    /// Translates the run that starts at `entry`. An error holds the pc of the word at fault.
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
            self.set_keeps_flags(true);
        }
        let end = (self.ops.len() + found.len()) as u32;
        for (first_word, pc, instruction) in found {
            self.note_destination(instruction.last_destination());
            self.runs.insert(first_word, Run { start: self.ops.len() as u32, end });
            self.computations.push(Computation::of(&instruction));
            let mut watch = Watch::of(&instruction, self.revision);
            if watch != Watch::Never && caveats.noted.contains_key(&pc) {
                self.unwatched.insert(self.ops.len(), std::mem::replace(&mut watch, Watch::Never));
            }
            self.ops.push(self.translation.op(pc, instruction, watch));
        }
        Ok(())
    }
}

/// Whether a word reads the float flags. Keeping them needs floats in software, so it is done only for code that reads
/// them.
fn reads_flags(word: u32) -> bool {
    matches!(word >> 20, csr::FFLAGS | csr::FCSR)
        && Instruction::decode(word).is_some_and(|instruction| matches!(instruction.meaning(), Meaning::Csr(_)))
}
