//! Reads and prints the numbers of which both formats are made.

use ventus_exec::Lanes;

/// The words of a line. `None` from any method means that the line is malformed.
#[derive(Clone)]
pub struct Tokens<'a>(pub std::str::SplitAsciiWhitespace<'a>);

impl<'a> Tokens<'a> {
    pub fn next(&mut self) -> Option<&'a str> {
        self.0.next()
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.0.clone().next()
    }

    pub fn skip_past(&mut self, word: &str) -> Option<()> {
        self.0.find(|&other| other == word).map(drop)
    }

    pub fn decimal(&mut self) -> Option<u32> {
        self.next()?.parse().ok()
    }

    pub fn hex(&mut self) -> Option<u32> {
        hex(self.next()?)
    }

    /// Reads a number that has all its eight digits, so that a line that was cut short is not misread.
    pub fn full_hex(&mut self) -> Option<u32> {
        let word = self.next()?;
        if word.trim_start_matches("0x").len() == 8 { hex(word) } else { None }
    }

    /// Reads as many words of eight digits as follow, which are the lanes from the highest down. It also returns their
    /// number.
    pub fn lanes(&mut self) -> Option<(Box<Lanes>, u32)> {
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

/// Parses a hexadecimal number and keeps its low half, since a Spike that was built for 64 bits sign-extends addresses.
pub fn hex(word: &str) -> Option<u32> {
    u64::from_str_radix(word.strip_prefix("0x").unwrap_or(word), 16).ok().map(|value| value as u32)
}

/// Prints the first `count` lanes from the highest down, each followed by a space.
pub fn print_lanes(text: &mut Vec<u8>, values: &Lanes, count: u32) {
    for value in values[..count as usize].iter().rev() {
        // Formatting would take most of a log's time.
        let digit = |index: usize| b"0123456789abcdef".get(index).copied().unwrap_or(b' ');
        text.extend((0..8).map(|place| digit((value >> (28 - 4 * place) & 15) as usize)).chain([b' ']));
    }
}
