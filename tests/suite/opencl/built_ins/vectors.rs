//! The functions that take or move whole vectors, in every type and length, against the same steps on the host.

use super::rig::{Rig, Setup};
use super::{Kind, LENGTHS, OPTIMISED, Scalar, UNOPTIMISED};
use crate::support::has_compiler;

const ITEMS: usize = 8;
const INPUT_BYTES: usize = 4096;

/// Part of a kernel, which reads `in` and fills `out`. Both point to `T`, as do `own` and `shared`.
struct Step {
    code: String,
    expected: Vec<u8>,
}

/// Random elements of a type.
struct Input {
    ty: Scalar,
    bytes: Vec<u8>,
}

impl Input {
    fn new(ty: Scalar) -> Self {
        let mut random = fastrand::Rng::with_seed(ty.bits.into());
        Self { ty, bytes: (0..INPUT_BYTES).map(|_| random.u8(..)).collect() }
    }

    fn elements(&self, first: usize, count: usize) -> &[u8] {
        &self.bytes[first * self.ty.size()..][..count * self.ty.size()]
    }

    fn zeros(&self, count: usize) -> Vec<u8> {
        vec![0; count * self.ty.size()]
    }

    /// Only the low bits of a mask's elements count.
    fn shuffles(&self, from: usize, to: usize) -> Step {
        let unsigned = Scalar::integer(self.ty.bits, Kind::Unsigned).name;
        let code = format!(
            "{unsigned}{to} mask = vload{to}(i, (global {unsigned} *)in + 32);
             vstore{to}(shuffle(vload{from}(0, in), mask), i, out);
             vstore{to}(shuffle2(vload{from}(0, in), vload{from}(1, in), mask), {ITEMS} + i, out);"
        );
        let picks = |choices| (32..32 + ITEMS * to).map(move |mask| usize::from(self.elements(mask, 1)[0]) % choices);
        let expected = picks(from).chain(picks(2 * from)).flat_map(|pick| self.elements(pick, 1)).copied().collect();
        Step { code, expected }
    }

    /// `any` and `all` read the top bit of each element. Random ones are seldom all alike, so some are made so.
    fn top_bits(&self, length: usize) -> Step {
        let load = if length == 1 { "in[i]".to_owned() } else { format!("vload{length}(i, in)") };
        let least = self.ty.range().0 + 1;
        let code = format!(
            "const T top = {least}l - 1; __auto_type x = {load};
             if (i == 0) x |= top;
             if (i == 1) x &= (T)~top;
             out[i] = any(x) + 2 * all(x);"
        );
        let flags = (0..ITEMS).flat_map(|item| {
            let is_set = |index| item == 0 || (item > 1 && self.elements(item * length + index, 1).last() > Some(&127));
            let flags = u64::from((0..length).any(is_set)) + 2 * u64::from((0..length).all(is_set));
            flags.to_le_bytes().into_iter().take(self.ty.size())
        });
        Step { code, expected: flags.collect() }
    }

    /// Vectors pass through every address space, aligned only as their elements are, and leave their neighbours alone.
    fn journey(&self, length: usize, is_generic: bool) -> Step {
        let (own, shared) = if is_generic { ("anywhere", "(T *)shared") } else { ("own", "shared") };
        let code = format!(
            "vstore{length}(vload{length}(i, fixed + 1), 1, {own} + 1);
             vstore{length}(vload{length}(1, {own} + 1), i, {shared} + 3);
             barrier(CLK_LOCAL_MEM_FENCE);
             vstore{length}(vload{length}({ITEMS} - 1 - i, {shared} + 3), 2 * i, out + 1);"
        );
        let mut expected = self.zeros(1);
        for item in (0..ITEMS).rev() {
            expected.extend([self.elements(1 + item * length, length), &self.zeros(length)].concat());
        }
        Step { code, expected }
    }

    /// The same for halves that are loaded as floats. With `a` in its name, a function takes three elements as four.
    fn journey_of_halves(&self, length: usize, rounding: &str) -> Step {
        let stride = length.next_power_of_two();
        let code = format!(
            "vstorea_half{length}{rounding}(vloada_half{length}(i, fixed), 1, own);
             vstore_half{length}{rounding}(convert_double{length}(vloada_half{length}(1, own)), i, shared + 1);
             barrier(CLK_LOCAL_MEM_FENCE);
             vstorea_half{length}{rounding}(vload_half{length}({ITEMS} - 1 - i, shared + 1), i, out);"
        );
        let moved = |item| [self.elements(item * stride, length), &self.zeros(stride - length)].concat();
        Step { code, expected: (0..ITEMS).rev().flat_map(moved).collect() }
    }

    /// A group copies every second vector to local memory, and then out. It takes three elements as four.
    fn copies(&self, length: usize) -> Step {
        let (count, stride) = (ITEMS + 3, length.next_power_of_two());
        let vector = if length == 1 { "T".to_owned() } else { format!("{}{length}", self.ty.name) };
        let code = format!(
            "event_t event = async_work_group_strided_copy((local {vector} *)shared, (global {vector} *)in, {count}, 2, 0);
             wait_group_events(1, &event);
             event = async_work_group_copy((global {vector} *)out, (local {vector} *)shared, {count}, 0);
             wait_group_events(1, &event);"
        );
        Step {
            code,
            expected: (0..count).flat_map(|index| self.elements(2 * index * stride, stride)).copied().collect(),
        }
    }

    fn check(&self, steps: &[Step], options: &'static str) {
        let mut source = format!("typedef {} T;\n", self.ty.name);
        for (index, step) in steps.iter().enumerate() {
            source += &format!(
                "kernel void k{index}(global void *input, constant void *same, global void *output) {{
                 global T *in = input, *out = output; constant T *fixed = same; size_t i = ITEM;
                 local T shared[256] __attribute__((aligned(128))), spare[{ITEMS}][64];
                 T own[64] __attribute__((aligned(128))), *anywhere = i % 2 ? (T *)own : (T *)spare[i];
                 {}\n}}\n",
                step.code
            );
        }
        let mut rig = Rig::new(&source, Setup::in_lanes(options));
        for (index, Step { code, expected }) in steps.iter().enumerate() {
            let found = rig.run(&format!("k{index}"), ITEMS, &[&self.bytes, &self.bytes], expected.len());
            assert_eq!(found.as_ref(), Ok(expected), "{} with {options}:\n{code}", self.ty.name);
        }
    }
}

/// Checks a seeded choice of one step in `rarity`.
fn check_steps(rarity: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    for ty in Scalar::all() {
        let (mut input, mut steps) = (Input::new(ty), Vec::new());
        if ty.name == "half" {
            // A NaN need not keep its bits on the way through a float.
            input.bytes.iter_mut().skip(1).step_by(2).for_each(|high| *high &= !4);
            for rounding in ["", "_rte", "_rtz", "_rtp", "_rtn"] {
                steps.extend(LENGTHS.map(|length| input.journey_of_halves(length, rounding)));
            }
        }
        for from in [2, 4, 8, 16] {
            steps.extend([2, 4, 8, 16].map(|to| input.shuffles(from, to)));
        }
        if ty.kind == Kind::Signed {
            steps.extend([1].into_iter().chain(LENGTHS).map(|length| input.top_bits(length)));
        }
        steps.extend([1].into_iter().chain(LENGTHS).map(|length| input.copies(length)));
        for is_generic in [false, true] {
            steps.extend(LENGTHS.map(|length| input.journey(length, is_generic)));
        }
        random.shuffle(&mut steps);
        steps.truncate(steps.len() / rarity);
        for options in [UNOPTIMISED, OPTIMISED] {
            input.check(&steps, options);
        }
    }
}

#[test]
fn a_sample_of_vectors_is_moved_shuffled_and_tested() {
    if has_compiler() {
        check_steps(10);
    }
}

#[test]
#[ignore = "it builds over six hundred kernels"]
fn all_vectors_are_moved_shuffled_and_tested() {
    if has_compiler() {
        check_steps(1);
    }
}
