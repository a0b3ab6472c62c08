//! The instructions of `ventus-2026`. `Kernel::run` runs each kernel in both modes, and at every level of host SIMD.

mod approximate;
mod checking;
mod encodings;
mod halves;
mod ids;
mod logs;
mod mma;
mod shuffles;
mod timing;

use half::{bf16, f16};

use crate::support::kernel::{INPUT, Kernel, OUTPUT, find_output};

/// A 16-bit format, by the `half` crate.
#[derive(Clone, Copy)]
struct Half {
    name: &'static str,
    value: fn(u32) -> f32,
    bits: fn(f32) -> u32,
}

const F16: Half =
    Half { name: "f16", value: |bits| f16::from_bits(bits as u16).into(), bits: |x| f16::from_f32(x).to_bits().into() };
const BF16: Half = Half {
    name: "bf16",
    value: |bits| bf16::from_bits(bits as u16).into(),
    bits: |x| bf16::from_f32(x).to_bits().into(),
};

/// What `code` leaves in v3, for each set of values that v1, v2 and v3 start with.
fn map(code: &str, operands: &[[u32; 3]]) -> Vec<u32> {
    const ITEMS: usize = 1024;
    let loads: String = (0..3).map(|index| format!("vlw12.v v{}, {}(v4);", index + 1, 4 * index)).collect();
    let kernel = Kernel::new(&format!(
        "{} li x1, 12; vmul.vx v4, v30, x1; li x1, {INPUT}; vadd.vx v4, v4, x1; {loads} {code}; vsw12.v v3, 0(v31)",
        find_output()
    ));
    let kernel = kernel.shape(32, 256).groups([ITEMS as u32 / 256, 1, 1]);
    let results = |chunk: &[[u32; 3]]| kernel.clone().input(chunk.as_flattened()).run().output[..chunk.len()].to_vec();
    operands.chunks(ITEMS).flat_map(results).collect()
}

/// The same for an instruction with one source.
fn map_one(name: &str, inputs: &[u32]) -> Vec<u32> {
    map(&format!("{name} v3, v1"), &inputs.iter().map(|&input| [input, 0, u32::MAX]).collect::<Vec<_>>())
}

/// Code that stores these registers as successive rows of the output. It changes x30.
fn store_rows(registers: impl IntoIterator<Item = u32>) -> String {
    let store = |(register, row): (u32, u32)| {
        format!("li x30, {}; regext {}; vse32.v v{}, (x30);", OUTPUT + 128 * row, register >> 5, register & 31)
    };
    registers.into_iter().zip(0..).map(store).collect()
}

/// Code that runs `body` with only the lanes below `count` active. It changes v28, v29, x29 and x31.
fn in_first_lanes(count: u32, body: &str) -> String {
    format!("vid.v v28; li x29, {count}; vmv.v.x v29, x29; reconverge_at met; vbge v28, v29, met; {body}; met: join;")
}
