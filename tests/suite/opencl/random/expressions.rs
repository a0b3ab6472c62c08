//! Random expressions whose value C defines: arithmetic is unsigned, and nothing divides by zero.

use super::ITEMS;
use super::statements::Writer;
use crate::support::awkward_word;

impl Writer {
    pub fn pick<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options[self.random.usize(..options.len())]
    }

    /// A `uniform` one is made of values that start the same in all work-items.
    pub fn expression(&mut self, depth: u32, uniform: bool) -> String {
        if depth == 0 {
            return match self.random.u8(..7) {
                0 => format!("{}u", self.random.u32(..20)),
                1 => format!("{:#x}u", awkward_word(&mut self.random)),
                2 | 3 if !self.counters.is_empty() => self.counters[self.random.usize(..self.counters.len())].clone(),
                _ if uniform => self.pick(&["u0", "u1", "n"]).to_owned(),
                _ => self
                    .pick(&["a", "b", "c", "u0", "id", "(uint)tiny", "(uint)small", "(uint)(wide >> 19)"])
                    .to_owned(),
            };
        }
        let [x, y] = [depth - 1, self.random.u32(..depth)].map(|depth| self.expression(depth, uniform));
        match self.random.u8(..if uniform { 12 } else { 16 }) {
            0..=3 => format!("({x} {} {y})", self.pick(&["+", "-", "*", "&", "|", "^", "+"])),
            4 => format!("({x} {} ({y} & 31))", self.pick(&["<<", ">>"])),
            5 => format!("({x} {} ({y} | 1))", self.pick(&["/", "%"])),
            6 => format!(
                "(uint)(({})({x}) {} {})",
                self.pick(&["int", "uint"]),
                self.pick(&["/", "%"]),
                self.random.i32(2..900)
            ),
            7 => format!("(uint)((int){x} >> ({y} & 31))"),
            8 => format!("({} ? {x} : {y})", self.condition(depth - 1, uniform)),
            9 | 10 => format!("in[{x} % {ITEMS}]"),
            11 => format!("(uint)((float)({x} & 0xfff) / (float)(({y} & 63) + 1))"),
            12 => format!("table[{x} & 7]"),
            13 => format!("(uint)((wide {} ({x} & 63)) >> 16)", self.pick(&["<<", ">>"])),
            14 => format!("(uint)((long)(wide * {x}) / ((long){y} + 1) >> 3)"),
            _ => format!("(uint){}", self.condition(depth - 1, false)),
        }
    }

    pub fn condition(&mut self, depth: u32, uniform: bool) -> String {
        let uniform = uniform || self.random.u8(..4) == 0;
        let [x, y] = [depth.min(1), 0].map(|depth| self.expression(depth, uniform));
        match self.random.u8(..if depth == 0 { 3 } else { 5 }) {
            0 => format!("(({x} & {}) == 0)", self.random.u32(1..8)),
            1 => format!("((int){x} {} (int){y})", self.pick(&["<", ">=", ">", "!="])),
            2 => format!("({x} % 7 {} {y} % 5)", self.pick(&["<", "<=", "=="])),
            _ => format!(
                "({} {} {})",
                self.condition(depth - 1, uniform),
                self.pick(&["&&", "||"]),
                self.condition(depth - 1, uniform)
            ),
        }
    }

    /// A number that is the same in the whole group, though the compiler may be unable to see that.
    pub fn shared_number(&mut self) -> String {
        let base = self.pick(&["n", "shared", "seems_own"]);
        let round = self.counters.last().filter(|_| self.random.bool()).map_or("0", String::as_str);
        format!("(({base} >> {}) + {round})", self.random.u8(..3))
    }

    pub fn shared_condition(&mut self) -> String {
        format!("({} % {} {} 0)", self.shared_number(), self.random.u8(2..5), self.pick(&["==", "!=", "!="]))
    }

    /// A condition that seems to differ between work-items, and holds in none.
    pub fn false_condition(&mut self) -> String {
        format!("(seems_own != shared && {})", self.condition(0, false))
    }
}
