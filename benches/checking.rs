//! What `--check` costs over a plain functional run: in time on the long launches, and in time and memory on a vector
//! sum at two sizes.

mod support;

use support::*;
use ventus_emu::exec::{Jit, Simd};

const SIZES: [u32; 2] = [1 << 20, 10 << 20];

fn main() {
    if !is_child() {
        let mut table = Table::new("Launch", ["Time over a plain run", "Over one without the JIT"]);
        for LongLaunch { name, job, .. } in long_launches() {
            let interpreted = functional().simd(Simd::default().with_jit(Jit::Never));
            let [checked, plain, interpreted] =
                best_seconds(&job, [functional().check(true), functional(), interpreted]);
            table.row(&name, [checked / plain, checked / interpreted]);
        }
        table.end_with_means();
    }
    let mut table = Table::new("Vector sum", ["Time over a plain run", "More bytes for each byte touched"]);
    for items in SIZES.into_iter().filter(|_| is_chosen("vecadd")) {
        let [plain, checked] = [false, true].map(|checks| {
            in_child(&format!("{items} {checks}"), || {
                let [seconds] = best_seconds(&vector_sum(items), [functional().check(checks)]);
                [seconds, peak_bytes()]
            })
        });
        table.row(
            &format!("{items} work-items"),
            [checked[0] / plain[0], (checked[1] - plain[1]) / f64::from(12 * items)],
        );
    }
}
