//! Exchanges between the lanes of a warp, which is a sub-group.
//!
//! The RTL has no instruction for them, so values pass through the first 128 bytes of the warp's stack in local memory,
//! which compiled code has no other use for. Beyond the RTL, a constant pattern is one `shuffle` instruction.

use super::Lowering;
use super::bits::ZERO;
use crate::ir::{Access, Object, Op, Operand, Space, Words};
use Operand::Constant;
use ventus_isa::IntOp::*;
use ventus_isa::{Meaning, ROWS, ShuffleKind, Width, csr};

/// `sp`.
const STACK: u8 = 2;
/// As in `crt0/layout.inc`.
const STACK_BYTES_PER_WARP: u32 = 1024;
const SCRATCH: Access =
    Access { space: Space::Local, width: Width::U32, alignment: 4, is_volatile: true, object: Object::Unknown };
/// A ballot takes a byte for each lane.
const BALLOT_WORDS: u32 = 8;

impl Lowering<'_, '_> {
    pub(super) fn sub_group_function(&mut self, name: &str, arguments: &[Words]) -> Option<Words> {
        let last = *arguments.last()?.first()?;
        let kind = match name {
            "sub_group_any" | "sub_group_non_uniform_any" => {
                let fails = self.b.int(Eq, last, 0);
                return Some(vec![self.any_lane_has_zero(fails)]);
            }
            "sub_group_all" | "sub_group_non_uniform_all" => {
                let holds = self.b.int(Ne, last, 0);
                let any_fails = self.any_lane_has_zero(holds);
                return Some(vec![self.b.int(Xor, any_fails, 1)]);
            }
            "sub_group_ballot" => return Some(vec![self.ballot(last), ZERO, ZERO, ZERO]),
            // The work-group functions of the library leave each sub-group's value there for the others.
            "sub_group_mailbox" => {
                let (base, offset) = (self.csr(csr::LOCAL_BASE), self.b.int(Mul, last, STACK_BYTES_PER_WARP));
                return Some(vec![self.b.int(Add, base, offset)]);
            }
            "sub_group_broadcast" | "sub_group_non_uniform_broadcast" => ShuffleKind::Index,
            "sub_group_shuffle" | "intel_sub_group_shuffle" => ShuffleKind::Index,
            "sub_group_shuffle_xor" | "intel_sub_group_shuffle_xor" => ShuffleKind::Butterfly,
            "sub_group_shuffle_up" => ShuffleKind::Up,
            "sub_group_shuffle_down" => ShuffleKind::Down,
            _ => return None,
        };
        let [words, _] = arguments else { return None };
        Some(words.iter().map(|&word| self.shuffle(kind, word, last)).collect())
    }

    fn shuffle(&mut self, kind: ShuffleKind, word: Operand, amount: Operand) -> Operand {
        let has_instruction = self.program.settings.beyond_rtl && matches!(amount, Constant(0..32));
        if let Some(row) = ROWS.iter().position(|row| row.meaning == Meaning::Shuffle(kind))
            && has_instruction
        {
            return self.b.emit(Op::Row(row), &[word, amount], &[u32::MAX])[0];
        }
        let lane = self.b.value(Op::Lane, &[]);
        let source = self.source_lane(kind, lane, amount);
        let (own, other) = (self.scratch_word(lane), self.scratch_word(source));
        self.b.store(SCRATCH, own, word);
        self.b.load(SCRATCH, other)
    }

    /// As with the instructions, a lane that has none so far above or below it reads itself.
    fn source_lane(&mut self, kind: ShuffleKind, lane: Operand, amount: Operand) -> Operand {
        let source = match kind {
            ShuffleKind::Index => amount,
            ShuffleKind::Butterfly => self.b.int(Xor, lane, amount),
            ShuffleKind::Up => {
                let below = self.b.int(Sub, lane, amount);
                self.b.int(Minu, below, lane)
            }
            ShuffleKind::Down => {
                let (above, size) = (self.b.int(Add, lane, amount), self.sub_group_size());
                let exists = self.b.int(Ltu, above, size);
                let step = self.b.int(Mul, exists, amount);
                self.b.int(Add, lane, step)
            }
        };
        self.b.int(And, source, 31)
    }

    fn scratch_word(&mut self, index: Operand) -> Operand {
        let (base, offset) = (self.b.value(Op::Register(STACK), &[]), self.b.int(Sll, index, 2));
        self.b.int(Add, base, offset)
    }

    /// `flag` is 0 or 1, and picks which of two words a lane marks.
    fn any_lane_has_zero(&mut self, flag: Operand) -> Operand {
        let (first, picked) = (self.scratch_word(ZERO), self.scratch_word(flag));
        self.b.store(SCRATCH, first, ZERO);
        self.b.store(SCRATCH, picked, Constant(1));
        self.b.load(SCRATCH, first)
    }

    /// A bit for each active lane whose `test` is not 0. Lane 8 b + w marks byte b of word w, so that shifting each
    /// word by its number brings every mark to its place.
    fn ballot(&mut self, test: Operand) -> Operand {
        let words: Words = (0..BALLOT_WORDS).map(|index| self.scratch_word(Constant(index))).collect();
        for &word in &words {
            self.b.store(SCRATCH, word, ZERO);
        }
        let lane = self.b.value(Op::Lane, &[]);
        let (word, byte) = (self.b.int(And, lane, BALLOT_WORDS - 1), self.b.int(Srl, lane, BALLOT_WORDS.ilog2()));
        let word = self.scratch_word(word);
        let (own, holds) = (self.b.int(Add, word, byte), self.b.int(Ne, test, 0));
        // The RTL's local memory does not move a byte to its place in the word, so it is put in all.
        let mark = self.b.int(Mul, holds, 0x0101_0101);
        self.b.store(Access { width: Width::U8, alignment: 1, ..SCRATCH }, own, mark);
        let mut ballot = ZERO;
        for (word, index) in words.into_iter().zip(0..) {
            let marks = self.b.load(SCRATCH, word);
            let placed = self.b.int(Sll, marks, index);
            ballot = self.b.int(Or, ballot, placed);
        }
        ballot
    }
}
