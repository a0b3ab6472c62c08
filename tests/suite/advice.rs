//! The pairs of `examples/tuning`: the first advice names the slow kernel's fault on its line, and the mended kernel
//! has the same result in fewer cycles.

use std::fs;

use crate::support::sandbox::Sandbox;
use crate::support::{has_compiler, project_file};

/// `code` is on the line at fault, and `result` gives each word of the buffer `output`.
fn check_pair(name: &str, kind: &str, code: &str, (output, words): (&str, u32), result: impl Fn(u32) -> u32) {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let source = fs::read_to_string(project_file(&format!("examples/tuning/{name}.cl"))).unwrap();
    let line = source.lines().position(|line| line.contains(code)).unwrap() + 1;
    sandbox.write("expected.hex", (0..words).map(|index| format!("{:08x}\n", result(index))).collect::<String>());
    for machine in ["ventus-2025", "ventus-2026"] {
        let [slow, mended] = ["slow", "mended"].map(|which| {
            let job = project_file(&format!("examples/tuning/{name}-{which}.toml"));
            let job = shlex::try_quote(job.to_str().unwrap()).unwrap();
            sandbox.json(&format!("profile {job} --machine {machine} --expect {output}=expected.hex"), 0)["launches"][0]
                .take()
        });
        let first = &slow["advice"][0];
        assert!(first["kind"] == kind && first["line"] == line, "on {machine}: {first:#}");
        assert!(
            mended["advice"].as_array().unwrap().iter().all(|advice| advice["kind"] != kind),
            "{:#}",
            mended["advice"]
        );
        let [slow, mended] = [slow, mended].map(|launch| launch["cycles"].as_u64().unwrap());
        assert!(mended * 6 < slow * 5, "on {machine}: {slow} and {mended} cycles");
    }
}

#[test]
fn uncoalesced_access() {
    let y = |i: u32| (1.0 + 2.5 * i as f32).to_bits();
    check_pair("uncoalesced", "uncoalesced-access", "y[i] += a * x[i]", ("y", 16384), y);
}

#[test]
fn bank_conflicts() {
    let fullest = |id: u32| {
        let count = |bin: u32| (0..64).filter(|k| ((id + k * 512) >> 10) % 16 == bin).count() as u32;
        (0..16).map(count).max().unwrap()
    };
    check_pair("bank-conflicts", "bank-conflicts", "++counts[item][bin]", ("fullest", 512), fullest);
}

#[test]
fn divergence() {
    let xorshift = |x: u32| [13, -17, 5].iter().fold(x, |x, &by: &i32| x ^ if by > 0 { x << by } else { x >> -by });
    let multiply = |x: u32| (x ^ x >> 15).wrapping_mul(0x2c1b_3c6d).wrapping_add(1);
    let data = |i: u32| (0..64).fold(i + 1, |x, _| if i % 2 == 1 { xorshift(x) } else { multiply(x) });
    check_pair("divergence", "divergence", "if (i % 2)", ("data", 512), data);
}

#[test]
fn a_long_dependence_chain() {
    let value = |i: u32| (0..256).fold(i as f32, |x, _| x.mul_add(0.99, 0.5)).to_bits();
    check_pair("dependence", "dependence-chain", "x = fma(x, a, b)", ("values", 512), value);
}

#[test]
fn too_few_resident_warps() {
    let end = |id: u32| {
        let mut row: [u32; 16] = std::array::from_fn(|k| id * k as u32);
        (0..128 * 16).fold(0, |last, step| {
            row[step % 16] = (row[step % 16] + last) / 2;
            row[step % 16]
        })
    };
    check_pair("occupancy", "low-occupancy", "local uint rows[480]", ("ends", 512), end);
}
