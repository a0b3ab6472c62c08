//! What the RTL lacks or gets wrong is run rightly, and noted.

use ventus_machine::FaultKind::{self, Differs, Doubtful, Lacks};

use crate::support::kernel::{Kernel, OUTPUT};
use crate::support::sandbox::{Sandbox, assert_has};

fn kinds(machine: &'static str, source: &str) -> Vec<FaultKind> {
    let set_up = format!(
        "li x1, {OUTPUT}; vmv.v.x v1, x1; vid.v v2; vsll.vi v4, v2, 2; vadd.vv v4, v4, v1; csrr x2, CSR_LDS; li x3, 1;"
    );
    Kernel { machine, ..Kernel::new(&(set_up + source)) }.run().caveats.iter().map(|(_, fault)| fault.kind()).collect()
}

#[test]
fn each_fault_of_the_rtl_is_noted_but_its_harmless_twin_is_not() {
    for (kind, faulty, harmless) in [
        (Lacks, "amoadd.w v3, v2, (v1)", "vlw12.v v3, 0(v1)"),
        (Lacks, "vadd.vv v3, v2, v2, v0.t", "vadd.vv v3, v2, v2"),
        (Lacks, "vmerge.vvm v3, v2, v2", "vmv.v.v v3, v2"),
        (Lacks, "vmv.x.s x5, v2", "vmv.s.x v3, x5"),
        (Lacks, "regext 1; vftta.vv v3, v2, v2", "regext 1; vmul.vv v3, v2, v2"),
        (Differs, "vftta.vv v3, v2, v2", "vfmacc.vv v3, v2, v2"),
        (Lacks, "vfexp v3, v2", "vfsqrt.v v3, v2"),
        (Differs, "mulhsu x5, x1, x1", "mulhu x5, x1, x1"),
        (Differs, "vdivu.vx v3, v1, x3", "vdivu.vx v3, v2, x3"),
        (Differs, "lui x5, 0x80000; rem x5, x5, x3", "rem x5, x1, x3"),
        (
            Differs,
            "reconverge_at met; vbeq v2, v0, met; div x5, x2, x2; met: join",
            "reconverge_at met; vbne v2, v0, met; div x5, x2, x2; met: join",
        ),
        (Differs, "fcvt.w.s x5, x1, rtz", "csrrwi x0, frm, 1; fcvt.w.s x5, x1, rtz"),
        (Differs, "vmv.v.i v3, -1; vfmin.vv v3, v3, v2", "vfmin.vv v3, v3, v2"),
        (Differs, "li x5, 0x7f800001; vmfne.vf v3, v2, x5", "li x5, 0x7fc00000; vmfne.vf v3, v2, x5"),
        (Differs, "regext 0x200; fmadd.s x5, x1, x1, x1", "regext 0x040; fmadd.s x5, x1, x1, x1"),
        (Differs, "vsetvli x5, x0, 0xd0", "vsetvli x5, x3, 0xd0"),
        (Differs, "sw x0, 0(x1)", "sw x5, 0(x1)"),
        (Differs, "sb x3, 1(x2)", "sb x3, 4(x2); sb x3, 1(x1)"),
        (Differs, "csrr x5, fflags", "csrr x5, frm"),
        (Differs, "barriersub 1", "barrier 1"),
        (Doubtful, "vadd12.vi v3, v2, -2048", "vadd12.vi v3, v2, 2047"),
    ] {
        for machine in ["ventus-2025", "ventus-2026"] {
            assert_eq!(
                (kinds(machine, faulty), kinds(machine, harmless)),
                (vec![kind], vec![]),
                "{faulty} on {machine}"
            );
        }
    }
}

#[test]
fn faults_that_the_later_rtl_mended_are_noted_only_for_the_earlier() {
    for (kind, source) in [
        (Lacks, "regext 1; vfadd.vv v3, v2, v2"),
        (Differs, "vsw12.v v2, 0(v1)"),
        (Differs, "vadd.vv v3, v1, v2; vsb12.v v2, 0(v3)"),
    ] {
        assert_eq!((kinds("ventus-2025", source), kinds("ventus-2026", source)), (vec![kind], vec![]), "{source}");
    }
    assert_eq!(kinds("ventus-2025", "vsw12.v v2, 0(v4); vsw12.v v1, 0(v1); vsb12.v v2, 0(v4)"), []);
}

#[test]
fn notes_fold_by_pc_leave_the_status_0_and_mark_the_cycles_as_an_estimate() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("k", &Kernel::new("vid.v v1; vmv.x.s x1, v1").shape(32, 64));
    let report = sandbox.report("k.metadata k.metadata", 0);
    let [note] = &report["notes"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!([&note["kind"], &note["pc"], &note["instruction"]], ["rtl-lacks", "0x80000004", "vmv.x.s ra, v1"]);
    assert!(note["count"] == 2 && report["launches"][0]["cycles_are_estimate"] == true);
    let ran = sandbox.succeeds("run k.metadata");
    assert_has(&(ran.stdout + &ran.stderr), &["an estimate", "note: the RTL hangs"]);
}

#[test]
fn a_partial_warp_is_noted_unless_the_start_up_code_or_the_hardware_masks_it() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("k", &Kernel::new("").shape(32, 40));
    let notes = |arguments| sandbox.report(arguments, 0)["notes"].as_array().unwrap().len();
    assert_eq!(["k.metadata", "k.metadata --machine ventus-2026", "collatz.toml"].map(notes), [1, 0, 0]);
}
