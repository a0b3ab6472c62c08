//! Buffers, values and expectations of `f16`. NumPy wrote the file and gave the bits.

use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{has_compiler, project_file};

const BITS: [u16; 6] = [0x2e66, 0xc100, 0x7bff, 0x0001, 0x7c00, 0x3c01];

fn with_halves() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("h.npy", std::fs::read(project_file("tests/data/npy/f16_2x3.npy")).unwrap());
    sandbox
}

#[test]
fn files_and_text_give_numpy_s_bits() {
    let (sandbox, bytes) = (with_halves(), BITS.map(u16::to_le_bytes).concat());
    // The last is just above a tie, and on it as an f32.
    let job = "buffer = [{ name = 'h', file = 'h.npy', save = 'copy.npy' }]
        launch = [{ program = 'vecadd.riscv', global = 1, args = ['h', 'h', 'zero:4'] }]
        expect = [{ buffer = 'h', values = [0.1, -2.5, 65504, 6e-8, inf, 1.000488281250001] }]";
    sandbox.write("k.toml", job).succeeds("run k.toml");
    let copy = sandbox.read("copy.npy");
    assert!(copy.ends_with(&bytes));
    assert_has(&String::from_utf8_lossy(&copy).replace(' ', ""), &["'descr':'<f2'", "'shape':(2,3"]);

    for (to, status) in [("-2.504,", 1), ("-2.5,", 0)] {
        let near = job.replace("-2.5,", to).replace("0.1,", "0.10004,").replace("values", "ulps = 1, values");
        let ran = sandbox.write("k.toml", near).run("run k.toml");
        assert_eq!((ran.status, ran.stderr.contains("found -2.5 (0xc100), 2 ulps")), (status, status == 1), "{ran:?}");
    }
    sandbox.write("k.toml", job.replace("65504", "65520")).refuses("run k.toml", &["65520", "f16"]);
}

#[test]
fn halves_suit_parameters_of_half_and_of_integers() {
    if !has_compiler() {
        return;
    }
    let sandbox = with_halves();
    let source = "kernel void k(global half *a, global ushort *b, global uint *c, global half *out, global float *f) {
        vstore_half(vload_half(1, a) * (b[1] == c[0] >> 16), 0, out); }";
    let run = "run k.cl --global 1 --arg in:h.npy --arg in:h.npy --arg in:h.npy --arg out:out.npy:f16:1";
    sandbox.write("k.cl", source).succeeds(&format!("{run} --arg null"));
    assert!(sandbox.read("out.npy").ends_with(&BITS[1].to_le_bytes()));
    sandbox.refuses(&format!("{run} --arg in:h.npy"), &["takes a buffer of f32, not a buffer of f16"]);
}
