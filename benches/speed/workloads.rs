//! The compiled OpenCL kernels of `workloads.cl`, each as a job that checks its result against the host's.

use std::path::Path;

use ventus_job::{Array, Job, Tolerance};

use crate::is_chosen;
use crate::support::ROOT;

const TABLE: u32 = 65536;
const GROUP: u32 = 256;

pub fn workloads(items: u32) -> Vec<(&'static str, Job)> {
    let table: Vec<_> = (0..TABLE).map(|index| stir(stir(index, 1), 2)).collect();
    let table_file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("table.bin");
    std::fs::write(&table_file, bytes(&table)).unwrap();
    let at = |index: u32| table[(index % TABLE) as usize];
    let each = |result: &dyn Fn(u32) -> u32| (0..items).map(result).collect();
    let results: [(_, &dyn Fn() -> Vec<u32>); 4] = [
        ("calls", &|| each(&|item| (0..48).fold(item, |x, key| stir(x, key).wrapping_add(stir(key, x >> 3))))),
        ("barriers", &|| (0..4).fold(each(&at), |values, _| prefix_sums(values))),
        ("divergence", &|| {
            each(&|item| {
                let next = |&x: &u32| (x != 1).then_some(if x % 2 == 1 { 3 * x + 1 } else { x / 2 });
                let path = std::iter::successors(Some(item % 4096 + 1), next);
                path.filter(|&x| x % 2 == 1 && x != 1).map(at).fold(0, u32::wrapping_add)
            })
        }),
        ("gathers", &|| {
            let step =
                |(x, sum): (u32, u32), round| (at(x.wrapping_add(round)), sum.wrapping_add(at(x.wrapping_add(round))));
            each(&|item| (0..64).fold((item, 0), step).1)
        }),
    ];
    let arguments = [format!("in:{}", table_file.display()), format!("zero:{}", 4 * items)];
    let job = |name, expected: Vec<u32>| {
        let source = format!("{ROOT}/benches/speed/workloads.cl");
        let mut job = Job::from_kernel(source, Some(name), &[items], &[GROUP], &arguments).unwrap();
        job.expect("arg1", Array::untyped(bytes(&expected)), Tolerance::default()).unwrap();
        job
    };
    results
        .into_iter()
        .filter(|(name, _)| is_chosen(name))
        .map(|(name, expected)| (name, job(name, expected())))
        .collect()
}

fn stir(x: u32, key: u32) -> u32 {
    let x = (x ^ key).wrapping_mul(0x9e37_79b1);
    x ^ x >> 15
}

fn prefix_sums(mut values: Vec<u32>) -> Vec<u32> {
    for group in values.chunks_mut(GROUP as usize) {
        (1..group.len()).for_each(|item| group[item] = group[item].wrapping_add(group[item - 1]));
    }
    values
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
