//! Instruction logs, in the formats of upstream's Spike and RTL.

mod read;
mod rtl;
mod source;
mod spike;
mod write;

pub use read::{LogReader, Next};
pub use write::LogWriter;

use ventus_exec::{Lanes, Seat};
use ventus_isa::Operand;

/// A line about an instruction.
#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    pub number: u64,
    pub pc: u32,
    pub word: u32,
    pub body: Body,
    /// Its text is that of the line before.
    pub repeats: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    /// Spike is about to run it on this core, which is a warp's number in its group.
    Fetch {
        core: u32,
    },
    Commit {
        core: u32,
        facts: Vec<Fact>,
    },
    Exception {
        core: u32,
        name: String,
    },
    /// The RTL prints each fact when it happens.
    Rtl {
        seat: Seat,
        fact: Fact,
    },
}

/// One thing that a log says an instruction did.
#[derive(Debug, Clone, PartialEq)]
pub enum Fact {
    /// A scalar is in lane 0, with the mask 1.
    Write {
        register: Operand,
        mask: u32,
        values: Box<Lanes>,
        printed_lanes: u32,
    },
    /// Spike wrote a float register. Ventus has none, so the write counts as one to the scalar of that number.
    FloatFile,
    /// The RTL's, with an address in every lane. A store also has its mask and data.
    Request {
        addresses: Box<Lanes>,
        stored: Option<(u32, Box<Lanes>)>,
    },
    StoreDone,
    /// Spike's, for the active lanes in order.
    Loads(Vec<u32>),
    Stores(Vec<(u32, u32)>),
    /// The RTL's turn at the warp scheduler, with the target if the pc jumps.
    Jump(Option<u32>),
    /// The RTL's vector branch: the lanes that go on, where to, and the lanes that do not take it.
    Branch {
        mask: u32,
        next_pc: u32,
        jumps: bool,
        fallen: u32,
    },
    /// The RTL's `join`, with the mask and pc that it pops.
    Join(Option<(u32, u32)>),
    /// Spike's SIMT state after the instruction. `next_pc` is stale unless the instruction set it.
    Simt {
        mask: u32,
        next_pc: u32,
        depth: u32,
    },
    Reconvergence(u32),
    Barrier,
    End,
}

/// The words of a line. `None` from any method means that the line is malformed.
#[derive(Clone)]
struct Words<'a>(std::str::SplitAsciiWhitespace<'a>);

impl<'a> Words<'a> {
    fn next(&mut self) -> Option<&'a str> {
        self.0.next()
    }

    fn peek(&self) -> Option<&'a str> {
        self.0.clone().next()
    }

    fn skip_past(&mut self, word: &str) -> Option<()> {
        self.0.find(|&other| other == word).map(drop)
    }

    fn decimal(&mut self) -> Option<u32> {
        self.next()?.parse().ok()
    }

    fn hex(&mut self) -> Option<u32> {
        hex(self.next()?)
    }

    /// With all its eight digits, so that a line that was cut short is not misread.
    fn full_hex(&mut self) -> Option<u32> {
        let word = self.next()?;
        hex(word).filter(|_| word.trim_start_matches("0x").len() == 8)
    }

    /// As many words of eight digits as follow, which are the lanes from the highest down.
    fn lanes(&mut self) -> Option<(Box<Lanes>, u32)> {
        let (mut lanes, mut count) = (Box::new(Lanes::ZERO), 0);
        loop {
            let mut ahead = self.clone();
            let Some(value) = ahead.full_hex() else { break };
            *lanes.get_mut(count)? = value;
            (*self, count) = (ahead, count + 1);
        }
        lanes[..count].reverse();
        (count > 0).then_some((lanes, count as u32))
    }
}

/// Spike built for 64 bits prints addresses sign-extended.
fn hex(word: &str) -> Option<u32> {
    u64::from_str_radix(word.strip_prefix("0x").unwrap_or(word), 16).ok().map(|value| value as u32)
}

fn in_first_lane(value: u32) -> Box<Lanes> {
    Box::new(Lanes::from_fn(|lane| if lane == 0 { value } else { 0 }))
}

fn scalar_write(register: u8, value: u32) -> Fact {
    Fact::Write { register: Operand::Scalar(register), mask: 1, values: in_first_lane(value), printed_lanes: 1 }
}

/// Prints the first `count` lanes from the highest down, each followed by a space.
fn print_lanes(text: &mut Vec<u8>, values: &Lanes, count: u32) {
    for value in values[..count as usize].iter().rev() {
        // Formatting would take most of a log's time.
        let digit = |index: usize| b"0123456789abcdef".get(index).copied().unwrap_or(b' ');
        text.extend((0..8).map(|place| digit((value >> (28 - 4 * place) & 15) as usize)).chain([b' ']));
    }
}
