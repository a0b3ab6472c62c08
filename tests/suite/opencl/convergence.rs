//! Lanes reach barriers and sub-group functions in the company that the source says, whatever the optimiser does.

use super::everywhere::{check_everywhere, kernel_with};

/// Each work-item gets `x` of the one at the other end of its group of 64.
const SWAP: &str = "#define SWAP t[l] = x; barrier(CLK_LOCAL_MEM_FENCE); x = t[63 - l]; barrier(CLK_LOCAL_MEM_FENCE);";

/// `step` gives what one round makes of a work-item's word before the swap.
fn after_swaps(rounds: u32, step: impl Fn(u32, u32, u32) -> u32) -> Vec<u32> {
    let mut words: Vec<u32> = (0..64).collect();
    for round in 0..rounds {
        words = (0..64).rev().map(|item| step(round, item, words[item as usize])).collect();
    }
    words
}

fn with_swaps(body: &str) -> String {
    kernel_with(SWAP, &format!("local uint t[64]; uint x = l; {body} out[l] = x;"))
}

#[test]
fn a_cycle_with_two_entries_does_not_part_the_lanes_at_a_barrier_before_it() {
    let body = "if (l & 1) { if (n == l + 100) return; x += 7; } SWAP
                uint i = 0; if (l & 2) goto second; do { x *= 3; second: x ^= i; } while (++i < l % 3);";
    let swapped = after_swaps(1, |_, item, word| word + 7 * (item & 1));
    let finish = |(item, word): (u32, u32)| {
        (0..(item % 3).max(1))
            .fold(word, |word, round| (if round == 0 && item & 2 != 0 { word } else { word * 3 }) ^ round)
    };
    check_everywhere(&with_swaps(body), &(0..).zip(swapped).map(finish).collect::<Vec<_>>());
}

#[test]
fn lanes_meet_after_an_inner_loop_that_starts_its_outer_one() {
    let body = "for (;;) { do x += 5; while (x % 4); SWAP if (--n == 0) break; }";
    let step = |_, _, word: u32| (1..).map(|steps| word + 5 * steps).find(|word| word % 4 == 0).unwrap();
    check_everywhere(&with_swaps(body), &after_swaps(3, step));
}

#[test]
fn lanes_stay_in_one_round_when_the_only_way_out_is_in_one_arm() {
    let body =
        "for (uint i = 0;; i++) { if (i < 3) { SWAP } if (i >= 3 || (l + i) % 2) { x += 9; if (i == n) break; } }";
    let swapped = after_swaps(3, |round, item, word| word + if round > 0 { 9 * ((item + round - 1) % 2) } else { 0 });
    let expected: Vec<_> = (0..).zip(swapped).map(|(item, word)| word + 9 * (item % 2) + 9).collect();
    check_everywhere(&with_swaps(body), &expected);
}

#[test]
fn lanes_that_jump_into_a_loop_past_its_barrier_meet_the_others_there() {
    let body = "uint i = 0; if (l % 3 == 0) goto late; for (;;) { SWAP if (++i == n) break; late: x = 2 * x + 1; }";
    let step = |round, item, word| if round > 0 || item % 3 == 0 { 2 * word + 1 } else { word };
    check_everywhere(&with_swaps(body), &after_swaps(3, step));
}

#[test]
fn a_vote_on_the_way_out_of_a_loop_counts_only_the_lanes_of_its_round() {
    let vote = "out[l] = sub_group_any(l % 32 == 5);";
    let loops = [
        format!("for (uint i = 0;; i++) if (l % 3 == i * n / 3) {{ {vote} break; }}"),
        format!("for (uint i = 0; i < 3; i++) if (l % 3 == i) {{ {vote} return; }}"),
        format!("uint i = 0; while (1) {{\nif (l % 3 != i++) continue;\n{vote}\nbreak;\n}}\n"),
        format!("bool done = false; for (uint i = 0; !done; i++) if (l % 3 == i) {{ {vote} done = true; }}"),
    ];
    let expected: Vec<_> = (0..64).map(|item| u32::from(item % 3 == (item / 32 * 32 + 5) % 3)).collect();
    for body in loops {
        check_everywhere(&kernel_with("", &body), &expected);
    }
}

#[test]
fn a_lock_is_released_before_its_holder_waits_for_the_lanes_that_spin() {
    let body = "volatile local uint lock, count; if (l == 0) { lock = 0; count = 0; } barrier(CLK_LOCAL_MEM_FENCE);
                while (1) { if (atomic_cmpxchg(&lock, 0, 1) == 0) { atomic_add(&count, l); atomic_xchg(&lock, 0); break; } }
                barrier(CLK_LOCAL_MEM_FENCE); out[l] = count;";
    check_everywhere(&kernel_with("", body), &[63 * 64 / 2; 64]);
}
