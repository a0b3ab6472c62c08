//! The checker keeps one record for a line that only whole warps have used. It must still blame the right lanes.

use ventus_emu::{Kind, Mode, Options};

use crate::support::kernel::{Kernel, OUTPUT};

/// Warp 0 of two runs `first`, both run `between`, and warp 1 runs `second`. x1 points at a line of global memory, and x2
/// at one of local memory.
fn findings(first: &str, between: &str, second: &str) -> Vec<(Kind, String)> {
    let source = format!(
        "li x1, {OUTPUT}; csrr x2, CSR_LDS; csrr x3, CSR_WID; vid.v v1; vadd.vx v1, v1, x3
         bne x3, x0, middle; {first}; middle: {between}; beq x3, x0, over; {second}; over:"
    );
    let job = Kernel::new(&source).shape(32, 64).job();
    let outcome = job.run(&Options::default().mode(Mode::Functional).check(true)).unwrap();
    outcome.report().findings.iter().map(|finding| (finding.kind, format!("{finding:?}"))).collect()
}

#[test]
fn whole_lines_race_unless_a_barrier_is_between() {
    let (load, store) = ("vle32.v v2, (x1)", "vse32.v v1, (x1)");
    for (first, second) in [(store, store), (store, load), (load, store)] {
        assert!(matches!(findings(first, "", second)[..], [(Kind::Race, _)]), "{first}, then {second}");
        assert_eq!(findings(first, "barrier 3", second), []);
    }
}

#[test]
fn one_word_of_a_line_names_the_lane_that_had_it() {
    let found = findings("vse32.v v1, (x1)", "", "lw x4, 84(x1)");
    assert!(matches!(&found[..], [(Kind::Race, text)] if text.contains("warp 0, lane 21")), "{found:?}");
}

#[test]
fn a_line_of_local_memory_is_undefined_until_it_is_stored() {
    let copy = "vle32.v v2, (x2); vse32.v v2, (x1)";
    assert!(matches!(findings("", "barrier 3", copy)[..], [(Kind::Uninitialised, _)]));
    assert!(matches!(findings("vse32.v v9, (x2)", "barrier 3", copy)[..], [(Kind::Uninitialised, _)]));
    assert_eq!(findings("vse32.v v1, (x2)", "barrier 3", copy), []);
}
