//! The built-in functions that move elements about or share memory, against the same steps on the host.

use super::super::{Built, at_level};
use crate::support::sandbox::Sandbox;
use crate::support::{bytes, has_compiler, words};

const WORDS: usize = 1024;

/// Runs `body` in one group at two levels, with `in` and `out` of [`WORDS`] words, and checks the start of `out`.
fn check(body: &str, items: u32, input: &[u32], expected: &[u32]) {
    let sandbox = Sandbox::new();
    let header = "kernel void k(global uint *in, global uint *out) {\nuint i = get_local_id(0);";
    sandbox.write("k.cl", format!("{header}\n{body}\n}}")).write("in.bin", bytes(input));
    let arguments = [format!("in:{}", sandbox.path("in.bin").display()), format!("zero:{}", 4 * WORDS)];
    for level in ["0", "2"] {
        let built = Built::new(&sandbox.path("k.cl"), &at_level(level)).unwrap();
        let outcome = built.run("k", [&[items], &[items], &[]], &arguments).unwrap();
        assert_eq!(&words(&outcome.buffer("arg1").unwrap())[..expected.len()], expected, "{body} at -O{level}");
    }
}

fn random_words() -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..WORDS).map(|_| random.u32(..)).collect()
}

#[test]
fn vectors_move_through_every_space_and_leave_their_neighbours_alone() {
    if !has_compiler() {
        return;
    }
    let body = "local ushort shared[32]; ushort own[8];
        vstore3(vload3(i, (global ushort *)in + 1), i, shared + 1);
        barrier(CLK_LOCAL_MEM_FENCE);
        vstore3(vload3(1 - i, shared + 1), 1, own);
        vstorea_half3(vload_half3(1, (half *)own), i, (global half *)out);
        vstore_half3(vloada_half3(i, (global half *)in), i, (global half *)(out + 4));";
    let input = [0x0002_0001, 0x0004_0003, 0x0006_0005, 0x0008_0007];
    check(body, 2, &input, &[0x0006_0005, 7, 0x0003_0002, 4, 0x0002_0001, 0x0005_0003, 0x0007_0006, 0]);
}

#[test]
fn a_pointer_that_was_cast_reaches_what_another_type_stored() {
    if !has_compiler() {
        return;
    }
    let body = "ushort own[40];
        for (int j = 0; j < 40; j++) own[j] = in[j];
        out[0] = vload_half(in[40], (half *)own);
        vstore_half(3.0f, in[40], (half *)own);
        out[1] = own[7];";
    let (one, three) = (0x3c00, 0x4200);
    check(body, 1, &[&[one; 40][..], &[7]].concat(), &[1, three]);
}

#[test]
fn a_group_copies_with_strides_and_takes_three_elements_as_four() {
    if !has_compiler() {
        return;
    }
    let input = random_words();
    let body = "local uint3 shared[50];
        prefetch(in, 8);
        event_t event = async_work_group_strided_copy(shared, (global uint3 *)in, 50, 3, 0);
        wait_group_events(1, &event);
        event = async_work_group_strided_copy((global uint3 *)out, shared, 50, 2, 0);
        event = async_work_group_copy((global uchar *)(out + 400), (local uchar *)shared, 6, event);
        wait_group_events(1, &event);";
    let mut expected: Vec<_> = input.chunks(12).take(50).flat_map(|from| [&from[..4], &[0; 4]].concat()).collect();
    expected.extend([input[0], input[1] & 0xffff, 0]);
    check(body, 40, &input, &expected);
}

#[test]
fn atomics_return_the_old_word_and_leave_the_new_one() {
    if !has_compiler() {
        return;
    }
    type Update = fn(u32, u32) -> u32;
    let updates: [(&str, &str, Update); 14] = [
        ("uint", "add(p, y)", u32::wrapping_add),
        ("int", "sub(p, y)", u32::wrapping_sub),
        ("int", "inc(p)", |x, _| x.wrapping_add(1)),
        ("uint", "dec(p)", |x, _| x.wrapping_sub(1)),
        ("uint", "min(p, y)", u32::min),
        ("uint", "max(p, y)", u32::max),
        ("int", "min(p, y)", |x, y| (x as i32).min(y as i32) as u32),
        ("int", "max(p, y)", |x, y| (x as i32).max(y as i32) as u32),
        ("int", "and(p, y)", |x, y| x & y),
        ("uint", "or(p, y)", |x, y| x | y),
        ("int", "xor(p, y)", |x, y| x ^ y),
        ("int", "xchg(p, y)", |_, y| y),
        ("uint", "cmpxchg(p, *p | 1, y)", |x, y| if x & 1 == 1 { y } else { x }),
        ("float", "xchg(p, y)", |_, y| y),
    ];
    let input = random_words();
    for (prefix, space, words) in [("atomic", "global", "(in + 512)"), ("atom", "local", "shared")] {
        let (mut body, mut expected) = ("local uint shared[32];\n".to_owned(), Vec::new());
        for (ty, call, update) in updates {
            let prefix = if ty == "float" { "atomic" } else { prefix };
            body += &format!(
                "{{ volatile {space} {ty} *p = (volatile {space} {ty} *){words} + i; *p = as_{ty}(in[i]);
                    {ty} y = as_{ty}(in[32 + i]);
                    out[i] = as_uint({prefix}_{call}); out[32 + i] = as_uint(*p); out += 64; }}\n"
            );
            expected.extend(&input[..32]);
            expected.extend((0..32).map(|item| update(input[item], input[32 + item])));
        }
        check(&body, 32, &input, &expected);
    }
}

#[test]
fn a_sub_group_reads_and_writes_blocks_in_rows() {
    if !has_compiler() {
        return;
    }
    let input = random_words();
    let body = "intel_sub_group_block_write2(out, intel_sub_group_block_read4(in).wy);
        intel_sub_group_block_write(out + 64, intel_sub_group_block_read(in + 4));";
    check(body, 32, &input, &[&input[96..128], &input[32..64], &input[4..36]].concat());
}
