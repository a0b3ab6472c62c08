//! What the tests share.

pub mod assembler;
pub mod elf;
pub mod kernel;
pub mod logs;
pub mod sandbox;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use ventus_device::raw::Config;
use ventus_emu::Options;
use ventus_exec::Simd;

pub const MODES: [&str; 2] = ["functional", "timed"];

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Whether `clang` and `lld` are installed. If not, it says that the test is skipped, or fails it under CI.
pub fn has_toolchain() -> bool {
    static FOUND: LazyLock<bool> = LazyLock::new(|| can_build("examples/vecadd.s"));
    is_installed(*FOUND, "clang and lld")
}

/// Likewise, for what OpenCL C needs.
pub fn has_compiler() -> bool {
    static FOUND: LazyLock<bool> = LazyLock::new(|| can_build("examples/saxpy.cl"));
    is_installed(*FOUND, "clang 18 to 22, and lld")
}

/// Whether this host compiles guest code to its own.
pub fn has_jit() -> bool {
    matches!(Simd::default().name().as_str(), "avx2" | "avx512")
}

/// Options that run lanes in a chosen way.
pub fn with_simd(options: &Options, simd: Simd) -> Options {
    Config { simd, ..Config::of(options).clone() }.into()
}

/// Likewise for any tool, which is there if `probe` succeeds.
pub fn has_tool(tool: &str, probe: &mut Command) -> bool {
    is_installed(probe.output().is_ok_and(|output| output.status.success()), tool)
}

fn can_build(source: &str) -> bool {
    let output = Command::new(sandbox::BINARY).arg("inspect").arg(project_file(source)).output().unwrap();
    !String::from_utf8_lossy(&output.stderr).contains("sudo apt install")
}

/// Passes on `found`. Without the tools, it says that the test is skipped, or fails it under CI.
pub fn is_installed(found: bool, tools: &str) -> bool {
    if !found {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{tools} must be installed under CI");
        // Not `eprintln`, which the test harness would swallow.
        let name = std::thread::current().name().unwrap_or_default().to_owned();
        let line = format!("skipped {name}: it needs {tools}\n");
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    }
    found
}

/// Random words, many of them at the edges of the integers and of the floats.
pub fn awkward_word(random: &mut fastrand::Rng) -> u32 {
    let sign = random.u32(..) & 1 << 31;
    let mut fraction = || match random.u8(..5) {
        0 => 0,
        1 => 0x7f_ffff >> random.u32(..23),
        2 => 0x7f_ffff << random.u32(..23) & 0x7f_ffff,
        3 => 1 << random.u32(..23),
        _ => random.u32(..1 << 23),
    };
    let fraction = fraction();
    match random.u8(..8) {
        0 => random.u32(..),
        1 => random.i32(-3..34) as u32,
        2 => [0, 1, u32::MAX, 1 << 31, i32::MAX as u32, 0x7f80_0000, 0x7fc0_0000, 0x7f80_0001][random.usize(..8)],
        3 => sign | random.u32(..3) << 23 | fraction,
        4 => sign | random.u32(253..256) << 23 | fraction,
        5 => sign | random.u32(149..161) << 23 | fraction,
        _ => sign | random.u32(124..130) << 23 | fraction,
    }
}

/// `VENTUS_SEEDS` asks for another number of them.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..std::env::var("VENTUS_SEEDS").map_or(count, |count| count.parse().unwrap())
}
