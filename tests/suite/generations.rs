//! ABI generations G3 and G4. The expected sizes follow upstream's PoCL and `crt0.S`.

use serde_json::{Value, json};

use crate::support::MODES;
use crate::support::elf::Elf;
use crate::support::kernel::Kernel;
use crate::support::sandbox::{Sandbox, assert_has};

const CALL: &str = "csrr t0, CSR_KNL; lw a0, 4(t0); lw t1, 0(t0); jalr ra, 0(t1); endprg";
const G2: &str = "csrr t1, CSR_WID; csrr t2, CSR_LDS; slli t1, t1, 10; add sp, t1, t2";
const G3: &str = "csrr t1, CSR_WID; csrr t2, CSR_LDS; csrr t0, CSR_KNL; lw t3, 56(t0); mul t1, t1, t3; add sp, t1, t2";
const G4: &str = "csrr t1, CSR_WID; csrr t2, CSR_LDS; csrr t0, CSR_KNL; lw t3, 56(t0); mul t1, t1, t3; add sp, t1, t2
    lw t6, 60(t0); add sp, sp, t6";

/// Vector and scalar registers, static local and private bytes, and the peaks of the scalar and private stacks.
const NEEDS: [u64; 6] = [46, 22, 196, 8, 84, 60];

/// Each warp writes where its stack is, its `tp` and `gp`, and the two `__local` arguments, at 32 * its number.
const REPORTS: &str = "csrr t0, CSR_WID; slli t0, t0, 5; lw t1, 0(a0); add t0, t0, t1
    csrr t1, CSR_LDS; sub t1, sp, t1; sw t1, 0(t0); sw tp, 4(t0); sw gp, 8(t0)
    lw t1, 4(a0); sw t1, 12(t0); lw t1, 8(a0); sw t1, 16(t0); jalr zero, 0(ra)";
const LAUNCH: &str = "k.elf --global 96 --local 96 --arg out:out.bin:u32:24 --arg local:130 --arg local:4";

fn record(version: u32, flags: u32, needs: [u64; 6]) -> Vec<u8> {
    let mut record = [version.to_le_bytes(), flags.to_le_bytes()].concat();
    record.extend(needs.iter().flat_map(|need| need.to_le_bytes()));
    record.resize(if version == 4 { 96 } else { 56 }, 0);
    record
}

fn with_file(start_up: Option<&str>, kernel: &str, record: Vec<u8>) -> Sandbox {
    let elf = start_up.iter().fold(Elf::default(), |elf, code| elf.function("_start", &format!("{code}; {CALL}")));
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.elf",
        elf.function("k", kernel).constant("__global_pointer$", 0x8000_3ffc).record("k", record).bytes(),
    );
    sandbox
}

/// The local and private bytes, and the scalar and vector registers, that the hardware is told.
fn exported_sizes(sandbox: &Sandbox, launch: &str) -> Vec<u32> {
    sandbox.succeeds(&format!("export {launch} -o case"));
    let text = sandbox.text("case.metadata");
    text.lines().step_by(2).skip(8).take(4).map(|line| u32::from_str_radix(line, 16).unwrap()).collect()
}

#[test]
fn the_record_and_the_start_up_code_lay_out_local_memory() {
    // Static objects take 256 bytes, the arguments 256 and 128, and a stack 128.
    for (start_up, version, generation, stacks, arguments, local_bytes) in [
        (Some(G3), 3, "G3", [0, 128, 256], [640, 896], 1024),
        (Some(G3), 2, "G3", [0, 128, 256], [640, 896], 1024),
        (Some(G3), 4, "G3", [0, 128, 256], [640, 896], 1024),
        (Some(G4), 3, "G4", [640, 768, 896], [256, 512], 1024),
        (Some(G4), 4, "G4", [640, 768, 896], [256, 512], 1024),
        (None, 3, "G4", [640, 768, 896], [256, 512], 1024),
        (Some(G2), 3, "G3", [0, 1024, 2048], [3328, 3584], 3712),
    ] {
        let sandbox = with_file(start_up, REPORTS, record(version, 0, NEEDS));
        let shown = [
            &format!("generation {generation},"),
            "needs ventus-2026",
            "46 vector",
            &format!("v{version}: stacks of 84"),
        ];
        assert_has(&sandbox.succeeds("inspect k.elf").stdout, &shown);
        for mode in MODES {
            sandbox.succeeds(&format!("run {LAUNCH} --mode {mode}"));
            let found: Vec<_> = sandbox.words("out.bin").chunks(8).map(|warp| (warp[0], [warp[3], warp[4]])).collect();
            assert_eq!(found, stacks.map(|stack| (stack, arguments)), "{start_up:?} in {mode}");
        }
        assert_eq!(exported_sizes(&sandbox, LAUNCH), [local_bytes, 256, 32, 48]);
        assert_eq!(sandbox.report("case.toml", 0)["machine"]["revision"] == "ventus-2026", start_up != Some(G2));
    }
}

#[test]
fn a_file_without_start_up_code_is_given_its_registers() {
    let elf = Elf::default().function("first", "jalr zero, 0(ra)").function("helper", "jalr zero, 0(ra)");
    let elf = elf.function("k", REPORTS).constant("__global_pointer$", 0x8000_3ffc);
    let sandbox = Sandbox::new();
    sandbox.write("k.elf", elf.record("first", record(3, 0, [0; 6])).record("k", record(3, 0, NEEDS)).bytes());
    sandbox.refuses(&format!("run {LAUNCH}"), &["name one of first, k"]);
    sandbox.succeeds("run k.elf --kernel first --global 64");
    sandbox.succeeds(&format!("run {LAUNCH} --kernel k --check"));
    assert_eq!(sandbox.words("out.bin")[1..3], [128, 0x8000_3ffc]);
}

#[test]
fn the_generation_can_be_overridden() {
    let sandbox = with_file(None, REPORTS, record(3, 0, NEEDS));
    let second_warp = || sandbox.words("out.bin")[8..13].to_vec();
    assert_has(&sandbox.succeeds("inspect k.elf --abi g3").stdout, &["generation G3,"]);
    sandbox.succeeds(&format!("run {LAUNCH} --abi G3"));
    assert_eq!(second_warp(), [128, 128, 0x8000_3ffc, 640, 896]);
    let job = "program = 'k.elf'\nabi = 'G2'\n[[launch]]\nglobal = 96\nlocal = 96
        args = ['out:out.bin:u32:24', 'local:130', 'local:4']";
    assert_eq!(sandbox.write("k.toml", job).report("k.toml", 0)["machine"]["revision"], "ventus-2025");
    assert_eq!(second_warp(), [1024, 0, 0x8000_3ffc, 0x7fff_f000, 0x7fff_e000]);
    sandbox.succeeds("run k.toml --abi g4");
    assert_eq!(second_warp(), [768, 128, 0x8000_3ffc, 256, 512]);

    sandbox.write("k.toml", job.replace("G2", "G5")).refuses("run k.toml", &["k.toml:2", "`G5`", "G1, G2, G3 and G4"]);
    sandbox.write_dump("d", &Kernel::new("vid.v v1")).refuses("run d.metadata --abi g3", &["no --abi"]);
}

#[test]
fn the_record_decides_occupancy() {
    // An SM has 1,024 vector registers, 8 warps and 128 KiB.
    for (needs, limit, warps) in [
        ([200, 22, 0, 0, 0, 0], "vector_registers", 5.0),
        ([8, 22, 60_000, 0, 0, 0], "local_memory_bytes", 2.0),
        ([8, 22, 0, 0, 40_000, 0], "local_memory_bytes", 3.0),
    ] {
        let sandbox = with_file(Some(G4), "jalr zero, 0(ra)", record(3, 0, needs));
        let occupancy = &sandbox.json("profile k.elf --global 2048 --local 32", 0)["launches"][0]["occupancy"];
        assert_eq!((&occupancy["limit"], &occupancy["possible_warps_per_sm"]), (&json!(limit), &json!(warps)));
    }
}

#[test]
fn private_memory_goes_by_resident_slot_whichever_way_the_stack_grows() {
    const ITEMS: u32 = 64 * 100;
    // Each work-item keeps its id at both ends of a frame of 60 bytes across a barrier, and reports CSR_PDS too.
    let kernel = |frame: i32, ends: [i32; 2]| {
        format!(
            "addi tp, tp, {frame}; vmv.v.x v1, tp; csrr.v v0, CSR_GL_ID_X; vsw.v v0, {0}(v1); vsw.v v0, {1}(v1)
            barrier 1; vlw.v v2, {0}(v1); vlw.v v3, {1}(v1); vadd.vv v2, v2, v3
            lw t0, 0(a0); vsll.vi v0, v0, 3; vadd.vx v0, v0, t0
            vsw12.v v2, 0(v0); csrr t1, CSR_PDS; vmv.v.x v2, t1; vsw12.v v2, 4(v0); jalr zero, 0(ra)",
            ends[0], ends[1]
        )
    };
    for (pointer, kernel, bytes) in [
        ("addi tp, zero, 0", kernel(60, [-60, -4]), 256),
        ("lw tp, 68(t0)", kernel(60, [-60, -4]), 256),
        ("lw tp, 64(t0)", kernel(-60, [0, 56]), 256),
        ("lw tp, 64(t0)", kernel(60, [-60, -4]), 384),
    ] {
        let sandbox = with_file(Some(&format!("{G4}; {pointer}")), &kernel, record(3, 0, NEEDS));
        for options in ["--mode timed", "--mode functional --check", "--mode functional --threads 2"] {
            sandbox.succeeds(&format!("run k.elf --global {ITEMS} --local 64 --arg out:out.bin:u64:{ITEMS} {options}"));
            let (sums, bases): (Vec<_>, Vec<_>) = sandbox.words("out.bin").chunks(2).map(|it| (it[0], it[1])).unzip();
            assert!(sums.into_iter().eq((0..ITEMS).map(|id| 2 * id)), "{pointer} {options}");
            let is_slot = |offset: u32| offset.is_multiple_of(64 * bytes) && offset < 2 * 8 * 64 * bytes;
            assert!(bases.iter().all(|base| is_slot(base - bases[0])), "{pointer} {options}");
        }
        assert_eq!(exported_sizes(&sandbox, "k.elf --global 64 --arg zero:512")[1], bytes);
    }
}

#[test]
fn lanes_past_the_local_size_stay_inactive() {
    let kernel = "lw t0, 0(a0); vmv.v.x v1, t0; vmv.v.i v2, 1; amoadd.w v2, v2, v1; jalr zero, 0(ra)";
    let sandbox = with_file(Some(G3), kernel, record(3, 0, NEEDS));
    for mode in MODES {
        let report = sandbox.report(&format!("k.elf --global 14,5 --local 7,5 --arg out:n.bin:u32:1 --mode {mode}"), 0);
        assert_eq!(sandbox.words("n.bin"), [70]);
        assert!(!report["notes"].to_string().contains("partial"));
    }
}

#[test]
fn checking_knows_the_size_of_the_stack() {
    for (peak, status) in [(2000, 0), (1900, 1)] {
        let kernel = "addi sp, sp, 2000; sw ra, -4(sp); lw ra, -4(sp); jalr zero, 0(ra)";
        let report =
            with_file(None, kernel, record(3, 0, [4, 32, 0, 0, peak, 0])).report("k.elf --global 64 --check", status);
        assert_eq!(report["findings"].to_string().contains("stack of 1920 bytes"), status == 1);
    }
}

#[test]
fn a_record_that_cannot_size_a_launch_is_refused() {
    for (record, fragment) in [
        (record(3, 1 << 4, NEEDS), "the stack size of `k`"),
        (record(3, 0, [4, 4, 0, 0, 0, u64::MAX]), "the stack size of `k`"),
        (record(3, 1 << 5, NEEDS), "the register count of `k`"),
        (record(5, 0, NEEDS), "has version 5"),
        (record(3, 0, NEEDS)[..40].to_vec(), "cut short"),
        (record(3, 0, [257, 4, 0, 0, 0, 0]), "257 vector registers"),
        (record(3, 0, [4, 4, 1 << 40, 0, 0, 0]), "bytes of local memory"),
        (record(3, 0, [4, 4, 0, 0, 0, 1 << 32]), "bytes of private stack"),
    ] {
        with_file(Some(G3), REPORTS, record).refuses(&format!("run {LAUNCH}"), &["k.elf", fragment]);
    }
    with_file(Some(G3), REPORTS, record(3, 0b1111, NEEDS)).succeeds(&format!("run {LAUNCH}"));
    with_file(Some(G3), REPORTS, record(3, 0b11_0000, NEEDS)).succeeds(&format!("run {LAUNCH} --abi g2"));
}

#[test]
fn code_that_needs_ventus_2026_gets_it_unless_a_machine_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("new", &Kernel::new("jal ra, far; endprg; far: shuffle.up v1, v2, 1"));
    sandbox.write_dump("data", &Kernel::new("endprg; shuffle.up v1, v2, 1; .word 0xe200000a"));
    let machine = |report: &Value| ["revision", "l1d_design", "sms"].map(|key| report["machine"][key].clone());
    for command in ["run", "profile", "sweep"] {
        let report = sandbox.json(&format!("{command} new.metadata --set sms=3"), 0);
        assert_eq!(machine(&report)[..2], ["ventus-2026", "replaying"], "{command}");
    }
    let report = sandbox.report("new.metadata --set sms=3", 0);
    assert_eq!((&machine(&report)[2], &report["notes"][0]["kind"]), (&json!(3), &json!("machine-adapted")));
    assert_eq!(machine(&sandbox.report("data.metadata", 0))[0], "ventus-2025");
    for named in ["--machine ventus-2025", "--set revision=ventus-2025"] {
        let report = sandbox.report(&format!("new.metadata {named}"), 3);
        assert_has(report["findings"][0]["message"].as_str().unwrap(), &["shuffle.up", "--machine ventus-2026"]);
    }
    sandbox.succeeds("run new.metadata --log new.log");
    sandbox.succeeds("diff new.metadata --against new.log");
}

#[test]
fn what_is_not_emulated_is_refused_by_name() {
    for (code, name) in [
        ("beq a0, a1, far; endprg; far: .word 0xe200000a", "ray-tracing"),
        (".word 0x0200305f", "ray-tracing"),
        (".word 0x00b510c1", "DMA"),
        (".word 0x0020865b; vid.v v1; .word 0x0000325b; endprg", "G0"),
        ("vid.v v1; .word 0x0200200b; .word 0x0000200b", "G0"),
    ] {
        let mut kernel = Kernel::new(code);
        kernel.code.pop();
        let sandbox = Sandbox::new();
        sandbox.write_dump("k", &kernel).write("k.elf", Elf::default().function("_start", code).bytes());
        for (file, options) in [("k.metadata", ""), ("k.elf", "--global 32")] {
            sandbox.refuses(&format!("run {file} {options}"), &[file, name]);
            assert_has(&sandbox.succeeds(&format!("inspect {file}")).stdout, &["cannot be run", name]);
        }
    }
    let rv64 = [b"\x7fELF\x02\x01\x01".as_slice(), &[0; 9], &[2, 0, 243, 0, 1], &[0; 43]].concat();
    Sandbox::new().write("k.elf", rv64).refuses("run k.elf --global 32", &["k.elf", "RV64"]);
}
