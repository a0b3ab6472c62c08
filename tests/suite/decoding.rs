//! The tables, against themselves, `riscv-decode` and words from upstream's compiler.

use riscv_decode::Instruction as Theirs;
use ventus_isa::{Field, Instruction, ROWS, Row};

#[test]
fn each_bit_is_fixed_ignored_or_in_exactly_one_operand() {
    for row in ROWS {
        let parts: Vec<_> = row.fields().map(|field| field.insert(u32::MAX)).chain([row.mask, row.ignored]).collect();
        assert_eq!(parts.iter().fold(0, |all, part| all | part), u32::MAX, "{}", row.name);
        assert_eq!(parts.iter().map(|part| part.count_ones()).sum::<u32>(), 32, "{}", row.name);
        let is_written = |field: &Field| field.value_bits() == 0 || row.fields().any(|written| written == *field);
        assert!(row.sources.iter().chain([&row.destination]).all(is_written), "{}", row.name);
    }
}

#[test]
fn no_word_and_no_name_belongs_to_two_rows() {
    for (index, a) in ROWS.iter().enumerate() {
        for b in &ROWS[..index] {
            assert!((a.bits ^ b.bits) & a.mask & b.mask != 0 && a.name != b.name, "{} and {}", a.name, b.name);
        }
    }
}

#[test]
fn every_row_survives_decoding_and_encoding() {
    let mut random = fastrand::Rng::with_seed(1);
    for row in ROWS {
        for _ in 0..50 {
            let word = row.bits | random.u32(..) & !row.mask & !row.ignored;
            assert_eq!(Instruction::decode(word).unwrap().row.name, row.name);
            assert_eq!(row.encode(&row.fields().map(|field| field.extract(word)).collect::<Vec<_>>()), Some(word));
        }
    }
    assert_eq!(Row::named("addi").unwrap().encode(&[1, 2, 2048]), None);
}

#[test]
fn words_of_upstreams_compiler_read_as_its_disassembler_has_them() {
    let listing = [
        (0x0000_c65b, "vblt v0, v1, 0x8000000c"),
        (0xfe20_48db, "vblt v2, v0, 0x7ffffff0"),
        (0x0343_305b, "setrpc zero, t1, 52"),
        (0x0000_205b, "join"),
        (0x0000_400b, "endprg"),
        (0x0400_c00b, "barrier 1"),
        (0x0010_200b, "regext 1"),
        (0x0483_038b, "vadd12.vi v7, v6, 72"),
        (0x00f0_908b, "vsub12.vi v1, v1, 15"),
        (0x0000_c17b, "vlbu12.v v2, 0(v1)"),
        (0x0020_f07b, "vsb12.v v2, 0(v1)"),
        (0x0031_607b, "vsw12.v v3, 0(v2)"),
        (0x7fc0_20ab, "vlw.v v1, -4(v0)"),
        (0xfe10_2e2b, "vsw.v v1, -4(v0)"),
        (0x8000_8e2b, "vsb.v v0, 28(v1)"),
        (0xa623_6457, "vmadd.vx v8, t1, v2"),
        (0xa210_1057, "vfmadd.vv v0, v0, v1"),
        (0x4203_5457, "vfmv.s.f v8, t1"),
        (0x76bf_b6d7, "vmsle.vi v13, v11, -1"),
        (0x0d0e_fed7, "vsetvli t4, t4, e32, m1, ta, ma"),
        (0xa052_a2d3, "feq.s t0, t0, t0"),
    ];
    for (word, text) in listing {
        assert_eq!(Instruction::decode(word).unwrap().disassemble(0x8000_0000), text);
    }
}

/// Their name without dots, and each field that they extract.
fn their_reading(theirs: Theirs) -> (String, Vec<(Field, u32)>) {
    use Field::{Branch, Csr, Imm12, Jump, Predecessors, Rd, Rs1, Rs2, Rs3, Shamt, Split12, Successors, Uimm5, Upper};
    use Theirs::*;
    let fields = match theirs {
        Lui(t) | Auipc(t) => vec![(Rd, t.rd()), (Upper, t.imm())],
        Jal(t) => vec![(Rd, t.rd()), (Jump, t.imm())],
        Beq(t) | Bne(t) | Blt(t) | Bge(t) | Bltu(t) | Bgeu(t) => {
            vec![(Rs1, t.rs1()), (Rs2, t.rs2()), (Branch, t.imm())]
        }
        Jalr(t) | Lb(t) | Lh(t) | Lw(t) | Lbu(t) | Lhu(t) | Flw(t) | Addi(t) | Slti(t) | Sltiu(t) | Xori(t)
        | Ori(t) | Andi(t) => {
            vec![(Rd, t.rd()), (Rs1, t.rs1()), (Imm12, t.imm())]
        }
        Sb(t) | Sh(t) | Sw(t) | Fsw(t) => vec![(Rs1, t.rs1()), (Rs2, t.rs2()), (Split12, t.imm())],
        Slli(t) | Srli(t) | Srai(t) => vec![(Rd, t.rd()), (Rs1, t.rs1()), (Shamt, t.shamt())],
        Csrrw(t) | Csrrs(t) | Csrrc(t) => vec![(Rd, t.rd()), (Rs1, t.rs1()), (Csr, t.csr())],
        Csrrwi(t) | Csrrsi(t) | Csrrci(t) => vec![(Rd, t.rd()), (Uimm5, t.zimm()), (Csr, t.csr())],
        Fmadds(t) | Fmsubs(t) | Fnmsubs(t) | Fnmadds(t) => {
            vec![(Rd, t.rd()), (Rs1, t.rs1()), (Rs2, t.rs2()), (Rs3, t.rs3())]
        }
        Fence(t) => vec![(Predecessors, t.pred()), (Successors, t.succ())],
        Add(t) | Sub(t) | Sll(t) | Slt(t) | Sltu(t) | Xor(t) | Srl(t) | Sra(t) | Or(t) | And(t) | Mul(t) | Mulh(t)
        | Mulhsu(t) | Mulhu(t) | Div(t) | Divu(t) | Rem(t) | Remu(t) | Fadds(t) | Fsubs(t) | Fmuls(t) | Fdivs(t)
        | Fsgnjs(t) | Fsgnjns(t) | Fsgnjxs(t) | Fmins(t) | Fmaxs(t) | Feqs(t) | Flts(t) | Fles(t) | AmoswapW(t)
        | AmoaddW(t) | AmoxorW(t) | AmoandW(t) | AmoorW(t) | AmominW(t) | AmomaxW(t) | AmominuW(t) | AmomaxuW(t)
        | ScW(t) => vec![(Rd, t.rd()), (Rs1, t.rs1()), (Rs2, t.rs2())],
        Fsqrts(t) | Fcvtws(t) | Fcvtwus(t) | Fcvtsw(t) | Fcvtswu(t) | Fmvxw(t) | Fmvwx(t) | Fclasss(t) | LrW(t) => {
            vec![(Rd, t.rd()), (Rs1, t.rs1())]
        }
        _ => Vec::new(),
    };
    (format!("{theirs:?}").split('(').next().unwrap().to_lowercase(), fields)
}

/// Bits that RV32 fixes at zero.
fn unchecked_by_them(name: &str) -> u32 {
    match name {
        "slli" | "srli" | "srai" => 1 << 25,
        "jalr" => 7 << 12,
        "lr.w" => 31 << 20,
        _ => 0,
    }
}

#[test]
fn the_scalar_decoder_agrees_with_riscv_decode() {
    let is_standard_scalar =
        |row: &Row| !row.name.starts_with('v') && !row.needs_2026 && !matches!(row.bits & 0x7f, 0x0b | 0x5b);
    let scalar_rows: Vec<_> = ROWS.iter().filter(|row| is_standard_scalar(row)).collect();
    let mut random = fastrand::Rng::with_seed(2);
    let mut agreed = std::collections::HashSet::new();
    for _ in 0..400_000 {
        // A row's own words, its near misses, and anything at all.
        let row = scalar_rows[random.usize(..scalar_rows.len())];
        let own = row.bits | random.u32(..) & !row.mask & !row.ignored;
        let word = [own, own ^ 1 << random.u32(2..32), random.u32(..) | 3][random.usize(..3)];
        let ours = Row::matching(word).filter(|row| is_standard_scalar(row));
        let theirs = riscv_decode::decode(word).ok().map(their_reading);
        match (ours, theirs) {
            (Some(row), Some((name, fields))) => {
                assert_eq!(row.name.replace('.', ""), name, "{word:#010x}");
                for (field, value) in fields {
                    let width = u32::MAX >> (32 - field.value_bits());
                    assert_eq!(field.extract(word) & width, value, "{field:?} of {word:#010x}");
                    assert!(row.fields().any(|own| own.insert(width) == field.insert(width)), "{field:?} of {name}");
                }
                agreed.insert(row.name);
            }
            // The specification says to ignore a fence's reserved fields, and they do not.
            (Some(row), None) => assert!(word & row.ignored != 0, "only we read {word:#010x}, as {}", row.name),
            // They also know RV64 and privileged instructions.
            (None, Some((name, _))) => {
                if let Some(row) = scalar_rows.iter().find(|row| row.name.replace('.', "") == name) {
                    let wrong_bits = (word ^ row.bits) & row.mask;
                    assert_eq!(wrong_bits & !unchecked_by_them(row.name), 0, "only they read {word:#010x}, as {name}");
                }
            }
            (None, None) => {}
        }
    }
    assert_eq!(agreed.len(), scalar_rows.len());
}
