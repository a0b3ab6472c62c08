//! Random programs must end the same on the plain path and at every level of host SIMD, interpreted or compiled.

use std::collections::HashSet;

use ventus_emu::{Kind, Mode, Options};
use ventus_exec::{Jit, Simd};
use ventus_isa::{Addressing, Field, Instruction, Meaning, ROWS, Row, csr};

use crate::support::kernel::{BUFFER_BYTES, INPUT, Kept, Kernel, OUTPUT, load_rows};
use crate::support::{awkward_word, seeds};
use crate::support::{has_jit, with_simd};

/// Data lives in registers 0 to 7, so that results are used again. Those from 20 up steer and address.
struct Writer {
    random: fastrand::Rng,
    labels: u32,
    reads_flags: bool,
    /// Whether the warp has the 32 lanes that `mma` needs.
    is_whole: bool,
    is_2026: bool,
    /// If so the rounding mode stays, and now and then an access is misaligned or leaves its buffer.
    is_looped: bool,
}

impl Writer {
    fn word(&mut self, row: &Row, register_of: impl Fn(Field) -> Option<u32>) -> String {
        let values = row.fields().map(|field| match field {
            _ if register_of(field).is_some() => register_of(field).unwrap(),
            _ if field.is_scalar_register() || field.is_vector_register() => self.random.u32(..8),
            Field::Vm => (self.random.u8(..8) > 0).into(),
            Field::Rm => [0, 1, 2, 3, 4, 7, 7, 7][self.random.usize(..8)],
            _ if row.meaning.accesses_memory() && field != Field::Order => 4 * self.random.u32(..4),
            _ => field.extract(self.random.u32(..)),
        });
        format!(".word {};", row.encode(&values.collect::<Vec<_>>()).unwrap())
    }

    /// The addresses are uniform, consecutive, strided or scattered, in global, local or private memory.
    fn access(&mut self, row: &Row) -> String {
        let (addressing, bytes) = match row.meaning {
            Meaning::Load(addressing, width) | Meaning::Store(addressing, width) => (addressing, width.bytes()),
            _ => (Addressing::Flat, 4),
        };
        let private = addressing == Addressing::Private;
        let base = if private { 0 } else { [INPUT, OUTPUT, 0x7000_0000, 0x7000_ffc0][self.random.usize(..4)] };
        let slip =
            [1, 2, 4, BUFFER_BYTES - 128, BUFFER_BYTES - 64].get(self.random.usize(..200)).filter(|_| self.is_looped);
        let (base, stride) = (base + slip.filter(|_| !private).unwrap_or(&0), bytes * self.random.u32(..3));
        let spread = if self.random.bool() { "vid.v v21" } else { "vand.vi v21, v1, 15" };
        let bound = if private { "li x23, 31; vand.vx v21, v21, x23" } else { "" };
        let set_up = format!(
            "li x20, {base}; li x22, {stride}; {spread}; vmul.vx v21, v21, x22; {bound}; vadd.vx v20, v21, x20;"
        );
        let indexed = row.sources[1];
        set_up
            + &self.word(row, |field| match field {
                Field::Rs1 | Field::Vs1 => Some(20),
                Field::Vs2 if field == indexed => Some(21),
                Field::Rs2 if field == indexed => Some(22),
                _ => None,
            })
    }

    fn block(&mut self, depth: u32) -> String {
        (0..self.random.u32(4..16)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: u32) -> String {
        let row = &ROWS[self.random.usize(..ROWS.len())];
        self.labels += 1;
        let (label, a, b) = (self.labels, self.random.u32(..8), self.random.u32(..8));
        match row.meaning {
            _ if row.needs_2026 && !self.is_2026 => self.statement(depth),
            Meaning::Mma if depth > 0 || !self.is_whole => self.statement(depth),
            Meaning::VectorCsr => format!("csrr.v v{a}, {};", csr::GLOBAL_X + b % 7),
            Meaning::SimtBranch(_) | Meaning::Join if depth < 3 => {
                let name = if row.meaning == Meaning::Join { "vblt" } else { row.name };
                let (first, second) = (self.block(depth + 1), self.block(depth + 1));
                format!(
                    "reconverge_at met{label}; {name} v{a}, v{b}, other{label}; {first} j met{label}; other{label}: {second} met{label}: join;"
                )
            }
            Meaning::Branch(_) if depth < 3 => {
                format!("{} x{a}, x{b}, past{label}; {} past{label}:;", row.name, self.block(depth + 1))
            }
            Meaning::Jump if depth == 0 => {
                format!("li x24, 3; again{label}: {} addi x24, x24, -1; bne x24, x0, again{label};", self.block(1))
            }
            Meaning::Prefix(_) => {
                let accumulate = Row::named(["vmacc.vv", "vadd.vi", "add"][self.random.usize(..3)]).unwrap();
                format!("{} {}; {}", row.name, self.random.u32(..4096) & 0o7111, self.word(accumulate, |_| None))
            }
            Meaning::Csr(_) if self.is_looped && row.has(Field::Rs1) => format!("{} x{a}, mscratch, x{b};", row.name),
            Meaning::Csr(_) if self.is_looped => format!("csrr x{a}, {};", csr::FIRST_ITEM + self.random.u32(..13)),
            Meaning::Csr(_) if self.reads_flags => format!("csrrw x{a}, fflags, x0;"),
            Meaning::Csr(_) => format!("csrrwi x{a}, frm, {};", b.saturating_sub(3)),
            _ if row.meaning.accesses_memory() => self.access(row),
            Meaning::SetReconvergence => String::new(),
            meaning if meaning.steers() => String::new(),
            _ => self.word(row, |_| None),
        }
    }
}

#[test]
fn random_programs_end_as_on_the_plain_path() {
    let mut seen = HashSet::new();
    for seed in 0..600 {
        let mut random = fastrand::Rng::with_seed(seed);
        let lanes = if seed % 2 == 0 { 32 } else { random.u32(4..=32) };
        let items = if seed % 3 == 0 { random.u32(1..=lanes) } else { lanes };
        let (reads_flags, is_whole, is_2026) = (seed % 8 == 0, items == 32, seed % 5 < 3);
        let mut writer = Writer { random, labels: 0, reads_flags, is_whole, is_2026, is_looped: false };
        let input: Vec<_> = (0..256).map(|_| awkward_word(&mut writer.random)).collect();
        let scalars: String =
            (1..8).map(|register| format!("li x{register}, {};", awkward_word(&mut writer.random))).collect();
        let body: String = (0..8).map(|_| writer.block(0)).collect();
        let kernel = Kernel::new(&format!("{} {scalars} {body}", load_rows(7))).shape(lanes, items).input(&input);
        eprintln!("seed {seed}");
        kernel.run();
        seen.extend(kernel.code.iter().map(|&word| Instruction::decode(word).unwrap().row.name));
    }
    let missed: Vec<_> = ROWS.iter().map(|row| row.name).filter(|name| !seen.contains(name)).collect();
    assert_eq!(missed, ["jalr", "ecall", "ebreak", "barrier", "csrrs", "csrrc", "csrrsi", "csrrci"]);
}

/// Native code reaches memory by itself only from an op's second time on, and keeps registers only in loops. Of the
/// registers that it uses, the first `defined` are written before.
fn random_loop(seed: u64, defined: u32) -> Kernel {
    let mut random = fastrand::Rng::with_seed(seed);
    let lanes = [32, 32, 32, 32, 16, 8, 24, random.u32(4..=32)][random.usize(..8)];
    let items = if seed.is_multiple_of(4) { random.u32(1..=2 * lanes) } else { 2 * lanes };
    let is_tame = random.bool();
    let word = |random: &mut fastrand::Rng| match random.u8(..3) {
        _ if !is_tame => awkward_word(random),
        0 => random.u32(1..100),
        _ => (random.f32() * 100.0).to_bits(),
    };
    let input: Vec<_> = (0..256).map(|_| word(&mut random)).collect();
    let scalars: String = (1..=defined).map(|register| format!("li x{register}, {};", word(&mut random))).collect();
    let (is_whole, is_2026) = ((lanes, items) == (32, 64), seed.is_multiple_of(3));
    let mut writer = Writer { random, labels: 0, reads_flags: false, is_whole, is_2026, is_looped: true };
    let body: String = (0..writer.random.u32(1..4)).map(|_| writer.block(0)).collect();
    let rounds = if seed.is_multiple_of(50) { 300 } else { 6 };
    let source = format!(
        "{} {scalars} vid.v v0; li x25, {rounds}
         round: {body} addi x25, x25, -1; beq x25, x0, over; j round; over: barrier 0",
        load_rows(defined)
    );
    eprintln!("seed {seed}");
    Kernel::new(&source).shape(lanes, items).groups([2, 1, 1 + u32::from(is_2026)]).input(&input)
}

#[test]
fn random_loops_end_as_on_the_plain_path() {
    let seeds = seeds(600);
    let (mut faults, mut instructions, mut native_instructions) = (0, 0, 0);
    for seed in seeds.clone() {
        let end = random_loop(seed, 7).run_functional();
        faults += u64::from(end.stop.is_some());
        instructions += end.counts.warp_instructions;
        native_instructions += end.work.native_instructions;
    }
    assert!((1..seeds.end / 4).contains(&faults), "{faults} programs faulted");
    assert!(
        !has_jit() || native_instructions > instructions / 2,
        "{native_instructions} of {instructions} were native"
    );
}

/// Each program runs on other data and other grids, so the caveats and the ids that its native code has built in no
/// longer hold. Then another program takes its addresses.
#[test]
fn code_that_is_kept_from_other_launches_changes_nothing() {
    let (mut launches, mut launches_on_kept_code) = (0, 0);
    for simd in Simd::available().into_iter().rev().take(2).map(|simd| simd.with_jit(Jit::AtOnce)) {
        let mut kept = Kept::default();
        for seed in seeds(150) {
            let first = random_loop(seed, 7);
            let other_data = first.clone().input(&random_loop(seed + 1000, 7).input);
            let other_grid = first.clone().groups([1, 3, 1]);
            let other_shape = first.clone().shape(first.lanes, first.lanes);
            for kernel in [&first, &other_data, &first, &other_grid, &other_shape, &other_data, &first] {
                let end = kernel.run_after(&mut kept, simd, false);
                end.assert_same_as(&kernel.run_with(Simd::PLAIN, false), &format!("seed {seed}, {simd:?}"));
                launches += 1;
                launches_on_kept_code += u32::from(end.work.compilations == 0 && end.work.native_instructions > 0);
            }
        }
    }
    assert!(
        !has_jit() || launches_on_kept_code > launches / 8,
        "{launches_on_kept_code} of {launches} kept their code"
    );
}

#[test]
fn the_checker_finds_the_same_in_native_code() {
    let (mut kinds, mut native_instructions) = (HashSet::new(), 0);
    for seed in seeds(200) {
        let job = random_loop(seed, 6 + seed as u32 % 2).job();
        let [interpreted, compiled] = [Jit::Never, Jit::AtOnce].map(|jit| {
            let options =
                with_simd(&Options::default().mode(Mode::Functional).check(true), Simd::default().with_jit(jit));
            let mut run = job.start(&options).unwrap();
            while run.next_launch().unwrap().is_some() {}
            native_instructions += run.device().host_work().native_instructions;
            let (outcome, _) = run.finish().unwrap();
            let report = outcome.report();
            kinds.extend(report.findings.iter().map(|finding| format!("{:?}", finding.kind)));
            format!("{:?} {:?} {}", report.findings, report.notes, report.launches[0].thread_instructions)
        });
        assert_eq!(compiled, interpreted);
    }
    assert_eq!(native_instructions > 1000, has_jit(), "{native_instructions} instructions were native");
    assert!(["Race", "Uninitialised", "ScalarOverwritten"].iter().all(|kind| kinds.contains(*kind)), "{kinds:?}");
}

#[test]
fn the_checker_sees_garbage_that_turns_up_late_in_a_hot_loop() {
    // Only the first 900 words of local memory are written. The value takes a turn of the loop to reach the branch.
    let source = "csrr x1, CSR_LDS; li x2, 3600; add x2, x2, x1; addi x3, x1, 0
        fill: sw x1, 0(x3); addi x3, x3, 4; bne x3, x2, fill
        addi x2, x2, 40; li x4, 1; li x5, 1
        scan: bne x5, x0, on; on: add x5, x4, x4; lw x4, 0(x1); addi x1, x1, 4; bne x1, x2, scan";
    let options =
        with_simd(&Options::default().mode(Mode::Functional).check(true), Simd::default().with_jit(Jit::AtOnce));
    let outcome = Kernel { local_bytes: 4096, ..Kernel::new(source) }.job().run(&options).unwrap();
    let kinds: Vec<_> = outcome.report().findings.iter().map(|finding| finding.kind).collect();
    assert_eq!(kinds, [Kind::Uninitialised]);
}
