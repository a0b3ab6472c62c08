//! Shuffles, in whole, narrow, partial and diverged warps.

use super::{in_first_lanes, store_rows};
use crate::support::kernel::{Kernel, load_rows, per_lane};

#[test]
fn a_lane_reads_the_one_that_it_names_or_else_itself() {
    let input = per_lane(32, |lane| 100 + lane);
    for (lanes, items, active) in [(32, 32, 32), (32, 32, 11), (32, 21, 21), (8, 8, 8)] {
        for (kind, amount) in
            ["idx", "up", "down", "bfly"].into_iter().flat_map(|kind| (0..32).map(move |it| (kind, it)))
        {
            // In place, so that a source that was written too soon would show.
            let shuffle = in_first_lanes(active as u32, &format!("shuffle.{kind} v1, v1, {amount}"));
            let kernel = Kernel::new(&format!("{} {shuffle} {}", load_rows(1), store_rows([1])));
            let expected = per_lane(items, |lane| {
                let lane = lane as i32;
                let named = match kind {
                    "idx" => amount,
                    "up" => lane - amount,
                    "down" => lane + amount,
                    _ => lane ^ amount,
                };
                100 + if lane < active && (0..active).contains(&named) { named } else { lane } as u32
            });
            let output = kernel.shape(lanes, items).input(&input).run().output;
            assert_eq!(output[..items as usize], expected, "{kind} {amount} with {active} of {lanes} lanes");
        }
    }
}

#[test]
fn regexti_extends_its_registers_and_not_its_amount() {
    let end = Kernel::new("regext 2; vid.v v1; regexti 0x1d1; shuffle.bfly v2, v1, 3").run();
    assert_eq!(end.v(34), per_lane(32, |lane| lane ^ 3));
}
