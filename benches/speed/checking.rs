//! What `--check` costs over a plain functional run: in time on the long launches, and in time and memory on a vector
//! sum at two sizes.

use crate::child::Task;
use crate::is_chosen;
use crate::scaling::Sum;
use crate::support::*;
use crate::table::Table;

const SIZES: [u32; 2] = [1 << 20, 10 << 20];

pub fn main() {
    let mut table = Table::new("Launch", ["`--check` over a plain run"]);
    for LongLaunch { name, job, .. } in long_launches() {
        let [checked, plain] = best_seconds(&job, [functional().check(true), functional()]);
        table.row(&name, [checked / plain]);
    }
    table.end_with_means();
    let mut table = Table::new("Vector sum", ["`--check` over a plain run", "More bytes for each byte touched"]);
    for items in SIZES.into_iter().filter(|_| is_chosen("vecadd")) {
        let measure = |is_checked| Task::Sum(Sum { items, is_timed: false, is_checked }).measure::<2>();
        let [plain, checked] = [false, true].map(measure);
        let per_byte = (checked[1] - plain[1]) / f64::from(12 * items);
        table.row(&format!("{items} work-items"), [checked[0] / plain[0], per_byte]);
    }
}
