//! What OpenCL C 2.0 and 3.0 and their extensions add. Expected values are the specification's definitions, computed
//! on the host, or else what PoCL gave.

mod atomics;
mod collectives;
mod features;
mod partial_groups;
mod pocl;
mod pointers;
mod sub_groups;

use serde_json::Value;
use ventus_compiler::toolchain::{self, BuildFlags};
use ventus_machine::Revision;

use crate::support::MODES;
use crate::support::sandbox::Sandbox;

/// Every source starts with this.
const PRELUDE: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    static ulong noise(uint i) { ulong x = (i + 1) * 0x9e3779b97f4a7c15ul; return x ^ x >> 29; }\n";
const FOR_2026: &str = "--machine ventus-2026";
const BEYOND_RTL: &str = "--machine ventus-2026 --beyond-rtl";

fn noise(index: usize) -> u64 {
    let product = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 29
}

/// A built program, whose kernels write their results to a first parameter `global long *out`.
struct Program {
    sandbox: Sandbox,
    /// Whether it may use what the RTL lacks.
    needs_emulator: bool,
}

impl Program {
    /// The language is OpenCL C 3.0, unless `flags` name another.
    fn new(source: &str, flags: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("k.cl", format!("{PRELUDE}{source}"));
        let mut build_flags = BuildFlags::default();
        if flags.contains(FOR_2026) {
            build_flags.revision = Revision::Ventus2026;
        }
        build_flags.add_options(&format!("-cl-std=CL3.0 {flags}").replace(FOR_2026, "")).unwrap();
        sandbox.write("k.riscv", toolchain::build(&[sandbox.path("k.cl")], &build_flags).unwrap().elf);
        Self { sandbox, needs_emulator: source.contains("atom") || flags.contains(BEYOND_RTL) }
    }

    /// One run, which must have no finding.
    fn run(&self, count: usize, options: &str) -> Vec<i64> {
        let report = self.sandbox.report(&format!("k.riscv --arg out:out.bin:i64:{count} {options}"), 0);
        let is_of_rtl = |note: &Value| note["kind"].as_str().unwrap().starts_with("rtl");
        assert!(self.needs_emulator || !report["notes"].as_array().unwrap().iter().any(is_of_rtl), "{report}");
        self.sandbox.read("out.bin").as_chunks().0.iter().map(|&bytes| i64::from_le_bytes(bytes)).collect()
    }

    /// The results of each mode under the checker, then of native code on several threads, and of another order.
    fn runs(&self, count: usize, options: &str) -> Vec<Vec<i64>> {
        let checked = MODES.map(|mode| format!("--mode {mode} --check"));
        let others = ["--threads 4", "--shuffle 7 --check"].map(|how| format!("--mode functional {how}"));
        checked.iter().chain(&others).map(|how| self.run(count, &format!("{options} {how}"))).collect()
    }

    /// `expected` has a row for each work-item.
    #[track_caller]
    fn gives(&self, expected: &[Vec<i64>], options: &str) {
        let width = expected[0].len();
        for (run, found) in self.runs(width * expected.len(), options).iter().enumerate() {
            for (item, (found, expected)) in found.chunks(width).zip(expected).enumerate() {
                assert_eq!(found, expected, "row {item} in run {run} with {options}");
            }
        }
    }
}

/// A scalar type. Floats get only small integers, so that their sums are exact in any order.
#[derive(Clone, Copy)]
struct Scalar {
    name: &'static str,
    least: i128,
    most: i128,
}

/// Stands for an infinity in the results.
const INFINITY: i128 = 9999;

impl Scalar {
    const ALL: [Self; 11] = [
        Self::new("int", i32::MIN as i128, i32::MAX as i128),
        Self::new("uint", 0, u32::MAX as i128),
        Self::new("long", i64::MIN as i128, i64::MAX as i128),
        Self::new("ulong", 0, u64::MAX as i128),
        Self::new("half", -INFINITY, INFINITY),
        Self::new("float", -INFINITY, INFINITY),
        Self::new("double", -INFINITY, INFINITY),
        Self::new("char", -128, 127),
        Self::new("uchar", 0, 255),
        Self::new("short", -32768, 32767),
        Self::new("ushort", 0, 65535),
    ];

    const fn new(name: &'static str, least: i128, most: i128) -> Self {
        Self { name, least, most }
    }

    fn is_float(self) -> bool {
        self.most == INFINITY
    }

    fn wrap(self, value: i128) -> i128 {
        if self.is_float() { value } else { (value - self.least).rem_euclid(self.most - self.least + 1) + self.least }
    }

    /// The value of the work-item with this index. Signed sums of 32 bits and more must not overflow.
    fn sample(self, index: usize) -> i128 {
        self.wrap(i128::from(noise(index) as i64 >> self.shift()))
    }

    fn shift(self) -> u32 {
        match self.name {
            "int" => 42,
            "long" => 10,
            _ if self.is_float() => 60,
            _ => 0,
        }
    }

    /// A block of OpenCL C that appends these `results` to `out`. In them `T` is the type, and `x` the sample of `id`.
    fn block(self, results: &[String]) -> String {
        let store = |result| match self.is_float() {
            true => format!("*out++ = clamp((float){result}, -{INFINITY}.f, {INFINITY}.f);\n"),
            false => format!("*out++ = {result};\n"),
        };
        let stores: String = results.iter().map(store).collect();
        format!("{{ typedef {} T; T x = (T)((long)noise(id) >> {});\n{stores}}}\n", self.name, self.shift())
    }
}
