//! Seeded random kernels, against the same C compiled for the host.

use std::process::Command;

use fastrand::Rng;
use ventus_emu::machine::Revision;
use ventus_emu::toolchain::BuildFlags;

use super::{Built, at_level};
use crate::support::sandbox::Sandbox;
use crate::support::{awkward_word, bytes, has_compiler, words};

const KERNELS: usize = 6;
/// Two groups, each with a partial warp.
const ITEMS: usize = 90;
const RESULTS: usize = 8;
/// The `u`s start the same in all work-items, and stay so unless something else is mixed in.
const VARIABLES: [(&str, &str); 8] = [
    ("uint", "a"),
    ("uint", "b"),
    ("uint", "c"),
    ("uint", "u0"),
    ("uint", "u1"),
    ("ulong", "wide"),
    ("uchar", "tiny"),
    ("short", "small"),
];

/// Writes code whose behaviour C defines: arithmetic is unsigned, and every cycle spends fuel.
struct Writer {
    random: Rng,
    /// The counters of the loops around.
    counters: Vec<String>,
    labels: usize,
    may_call: bool,
}

impl Writer {
    fn pick<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options[self.random.usize(..options.len())]
    }

    fn expression(&mut self, depth: u32, uniform: bool) -> String {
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

    fn condition(&mut self, depth: u32, uniform: bool) -> String {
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

    fn block(&mut self, depth: u32) -> String {
        format!("{{\n{}}}\n", (0..self.random.u8(1..4)).map(|_| self.statement(depth)).collect::<String>())
    }

    fn statement(&mut self, depth: u32) -> String {
        let (test, uniform) = (self.condition(2, false), self.random.bool());
        let value = self.expression(2, false);
        match self.random.u8(..if depth == 0 { 10 } else { 20 }) {
            0..=2 => {
                format!("{} {} {value};\n", self.pick(&["a", "b", "c", "tiny", "small"]), self.pick(&["=", "^=", "+="]))
            }
            3 => format!("{} += {};\n", self.pick(&["u0", "u1"]), self.expression(2, true)),
            4 => format!("wide = wide * {value} + {};\n", self.expression(1, false)),
            5 => format!("table[{} & 7] = {value};\n", self.expression(1, uniform)),
            6 => format!("marks[id + {ITEMS} * ({} & 1)] += {value};\n", self.expression(0, uniform)),
            7 if self.may_call => format!("b ^= helper(in, marks, id, n, {value}, &{});\n", self.pick(&["c", "spare"])),
            7 | 8 if !self.counters.is_empty() => format!("if {test} {};\n", self.pick(&["break", "continue"])),
            7..=9 if self.random.u8(..3) == 0 => format!("if ({test} && {value} % 3 == 0) {{ a++; goto end; }}\n"),
            7..=9 => format!("{{ uint swapped = a; a = b; b = c; c = swapped + {value}; }}\n"),
            10..=11 => format!("if {test} {}", self.block(depth - 1)),
            12..=14 => format!("if {test} {} else {}", self.block(depth - 1), self.block(depth - 1)),
            15..=17 => {
                let (counter, rounds) = (format!("i{}", self.counters.len()), self.expression(1, uniform));
                self.counters.push(counter.clone());
                let body = self.block(depth - 1);
                self.counters.pop();
                format!("for (uint {counter} = 0; {counter} < {rounds} % 5; {counter}++) {body}c += u0;\n")
            }
            18 => {
                let cases = (0..self.random.u32(2..7)).map(|case| {
                    format!(
                        "case {}: {}{}\n",
                        case + case / 2,
                        self.block(depth - 1),
                        self.pick(&["break;", "break;", ""])
                    )
                });
                let cases: String = cases.collect();
                format!("switch ({} % 9) {{\n{cases}default: c++;\n}}\n", self.expression(1, uniform))
            }
            // A cycle with two ways in.
            _ => {
                self.labels += 1;
                let (label, again) = (self.labels, self.condition(1, uniform));
                let (first, second) = (self.block(0), self.block(depth - 1));
                format!(
                    "if {test} goto in{label};\ntop{label}: {first}in{label}: {second}if ({again} && fuel++ < 9) goto top{label};\n"
                )
            }
        }
    }

    fn body(&mut self, depth: u32, statements: usize) -> String {
        let declarations = VARIABLES.iter().zip(1..).map(|((ty, name), index)| {
            format!("{ty} {name} = in[({} + {index}) % {ITEMS}];\n", if name.starts_with('u') { "n" } else { "id" })
        });
        let table = "uint fuel = 0, spare = id, table[8] = {1, 2, id, 4, n, 6, 7, 8};\n";
        declarations.collect::<String>() + table + &(0..statements).map(|_| self.statement(depth)).collect::<String>()
    }
}

fn program(seed: u64) -> String {
    let mut writer = Writer { random: Rng::with_seed(seed), counters: Vec::new(), labels: 0, may_call: false };
    let mut text = format!(
        "__attribute__((noinline)) static uint helper(global const uint *in, global uchar *marks, uint id, uint n, uint x, uint *y) {{\n\
         {}end: *y += a + x + fuel + spare;\nreturn b ^ c ^ u0 ^ u1 ^ table[x & 7];\n}}\n",
        writer.body(2, 2)
    );
    writer.may_call = true;
    for kernel in 0..KERNELS {
        text += &format!(
            "kernel void k{kernel}(global const uint *in, global uchar *marks, global uint *out, uint n) {{\n\
             uint id = get_global_id(0);\n{}end: out += {RESULTS} * id;\n\
             out[0] = a; out[1] = b; out[2] = c; out[3] = u0; out[4] = u1 + fuel; out[5] = wide ^ wide >> 32;\n\
             out[6] = tiny + small + spare; out[7] = table[a & 7];\n}}\n",
            writer.body(3, 4)
        );
    }
    text
}

/// For each kernel, its results and then its marks.
fn on_host(sandbox: &Sandbox) -> Vec<u8> {
    let calls: String = (0..KERNELS).map(|kernel| format!("run(k{kernel});")).collect();
    let host = format!(
        "#include <stdio.h>\n#define kernel\n#define global\n#define get_global_id(axis) item\n\
         typedef unsigned uint; typedef unsigned char uchar; typedef unsigned long ulong;\n\
         static uint item, input[{ITEMS}];\n#include \"random.cl\"\n\
         static void run(void body(const uint *, uchar *, uint *, uint)) {{\n\
         uint out[{ITEMS} * {RESULTS}] = {{0}}; uchar marks[2 * {ITEMS}] = {{0}};\n\
         for (item = 0; item < {ITEMS}; item++) body(input, marks, out, 3);\n\
         fwrite(out, 1, sizeof out, stdout); fwrite(marks, 1, sizeof marks, stdout);\n}}\n\
         int main(void) {{ fread(input, 1, sizeof input, fopen(\"in.bin\", \"rb\")); {calls} }}\n"
    );
    sandbox.write("host.c", host);
    let run = |command: &mut Command| command.current_dir(sandbox.path("")).output().unwrap();
    let compiled = run(Command::new("cc").args(["-w", "host.c", "-o", "host"]));
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
    run(&mut Command::new(sandbox.path("host"))).stdout
}

fn check(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let (sandbox, mut random) = (Sandbox::new(), Rng::with_seed(seed));
        let input: Vec<_> = (0..ITEMS).map(|_| awkward_word(&mut random)).collect();
        sandbox.write("random.cl", program(seed)).write("in.bin", bytes(&input));
        let expected = on_host(&sandbox);
        let level = ["2", "1", "0", "3"][seed as usize % 4];
        let revision = if seed % 3 == 2 { Revision::Ventus2026 } else { Revision::Ventus2025 };
        let flags = BuildFlags { revision, ..at_level(level) };
        let built = Built::new(&sandbox.path("random.cl"), &flags).unwrap_or_else(|why| panic!("seed {seed}: {why}"));
        let input = format!("in:{}", sandbox.path("in.bin").display());
        let arguments =
            [input, format!("zero:{}", 2 * ITEMS), format!("zero:{}", 4 * RESULTS * ITEMS), "u32:3".to_owned()];
        assert_eq!(expected.len(), KERNELS * ITEMS * (4 * RESULTS + 2));
        for (kernel, expected) in expected.chunks(expected.len() / KERNELS).enumerate() {
            let outcome = built.run(&format!("k{kernel}"), [&[ITEMS as u32], &[ITEMS as u32 / 2], &[]], &arguments);
            let outcome = outcome.unwrap_or_else(|why| panic!("seed {seed}, k{kernel}: {why}"));
            let found = [outcome.buffer("arg2").unwrap(), outcome.buffer("arg1").unwrap()].concat();
            let wrong = words(&found).iter().zip(words(expected)).position(|(found, expected)| *found != expected);
            assert_eq!(wrong, None, "the first wrong word of k{kernel}, with seed {seed} at -O{level}");
        }
    }
}

#[test]
fn kernels_agree_with_the_host() {
    if has_compiler() {
        check(0..12);
    }
}

#[test]
#[ignore = "takes several minutes"]
fn many_kernels_agree_with_the_host() {
    check(12..300);
}
