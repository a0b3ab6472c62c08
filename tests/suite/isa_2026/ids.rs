//! The id CSRs, `csrr.v` and partial warps.

use ventus_exec::Trap;
use ventus_machine::FaultKind;

use super::in_first_lanes;
use crate::support::kernel::{Kernel, find_output, per_lane};
use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{MODES, has_toolchain};

const IDS: [&str; 7] = ["GL_ID_X", "GL_ID_Y", "GL_ID_Z", "GLL_ID", "LC_ID_X", "LC_ID_Y", "LC_ID_Z"];

#[test]
fn ids_are_opencls_in_three_dimensions_with_offsets_and_a_partial_warp() {
    if !has_toolchain() {
        return;
    }
    let (global, local, offset) = ([10, 6, 9], [5, 3, 3], [7, 100_000, 3]);
    let stores: String = IDS
        .iter()
        .zip(0..)
        .map(|(name, index)| format!("csrr.v v0, CSR_{name}\nvsw12.v v0, {}(v1)\n", 4 * index))
        .collect();
    let source = format!(
        "kernel ids\nlw t0, 0(a0)\nli t1, 28\ncsrr.v v0, CSR_GLL_ID\nvmul.vx v1, v0, t1\nvadd.vx v1, v1, t0\n\
         {stores}ret\n"
    );
    let expected: Vec<u32> = (0..global.iter().product())
        .flat_map(|linear: u32| {
            let [x, y, z] = [linear % global[0], linear / global[0] % global[1], linear / global[0] / global[1]];
            [x + offset[0], y + offset[1], z + offset[2], linear, x % local[0], y % local[1], z % local[2]]
        })
        .collect();
    let sandbox = Sandbox::new();
    sandbox.write("ids.s", source);
    let launch =
        format!("ids.s --global 10,6,9 --local 5,3,3 --offset 7,100000,3 --arg out:ids.bin:u32:{}", expected.len());
    for mode in MODES {
        sandbox.succeeds(&format!("run {launch} --machine ventus-2026 --mode {mode} --check"));
        assert_eq!(sandbox.words("ids.bin"), expected);
    }
    let report = sandbox.report(&format!("{launch} --machine ventus-2026"), 0);
    assert_has(&report["notes"].to_string(), &["16 bits of the global offset", "CSR_GL_ID_Y"]);
    // A dump has its shape only in the metadata block, and a log of the RTL's names no warp.
    sandbox.succeeds(&format!("export {launch} --machine ventus-2026 -o dump"));
    for format in ["spike", "rtl"] {
        sandbox.succeeds(&format!("run dump.toml --machine ventus-2026 --log ids.log --log-format {format}"));
        crate::diff::agrees_in_full(&sandbox, "dump.toml --machine ventus-2026 --against ids.log");
    }
}

#[test]
fn csrr_v_writes_inactive_lanes_too() {
    let end = Kernel::new(&in_first_lanes(3, "csrr.v v0, CSR_LC_ID_X")).run();
    assert_eq!((end.v(0), &end.caveats[..]), (&per_lane(32, |lane| lane)[..], &[][..]));
}

#[test]
fn csrr_v_broadcasts_other_csrs_and_notes_what_the_rtl_gets_wrong() {
    let end = Kernel::new("csrr.v v0, CSR_NUMW; csrr.v v1, CSR_LC_ID_X").shape(32, 96).run();
    assert_eq!(end.v(0), [3; 32]);
    let noted: Vec<_> = end.caveats.iter().map(|(pc, fault)| (*pc, fault.kind())).collect();
    assert_eq!(noted, [(0, FaultKind::Differs), (4, FaultKind::Differs)]);
}

#[test]
fn a_linear_id_past_the_rtls_fields_is_right_and_noted() {
    for (groups, notes) in [([7, 2, 1], 0), ([8, 1, 1], 0), ([8, 2, 1], 1), ([4, 2, 2], 1)] {
        let end = Kernel::new("csrr.v v0, CSR_GLL_ID").shape(32, 256).groups(groups).run();
        assert_eq!((end.v(0)[0], end.caveats.len()), (256 * end.warp.place.group_index, notes), "{groups:?}");
    }
}

#[test]
fn a_plain_read_of_an_id_is_csrr_v_and_anything_else_faults() {
    let end = Kernel::new("csrr x5, CSR_LC_ID_X").run();
    assert_eq!((end.x(5), end.v(5)), (0, &per_lane(32, |lane| lane)[..]));
    assert_eq!(Kernel::new("csrrw x0, CSR_GLL_ID, x1").trap(), (Trap::PerLaneCsr(0x810), 0));
    assert_eq!(Kernel::new("csrr.v v0, 0x814").trap(), (Trap::UnknownCsr(0x814), 0));
}

#[test]
fn on_ventus_2026_a_partial_warp_counts_its_own_lanes() {
    let kernel = Kernel::new(&format!("{} csrr x1, CSR_NUMT; vmv.v.x v1, x1; vsw12.v v1, 0(v31)", find_output()));
    for (machine, last) in [("ventus-2025", 32), ("ventus-2026", 5)] {
        let output = Kernel { machine, ..kernel.clone().shape(32, 37) }.run().output;
        assert_eq!(output[..64], per_lane(64, |item| [32, last][item as usize / 32] * u32::from(item < 37)));
    }
}
