//! Objects in memory lie where the source says, and an access touches no more of them than it says.

use super::everywhere::{check_everywhere, check_launch, kernel_with};
use crate::support::has_compiler;
use crate::support::sandbox::Sandbox;

#[test]
fn work_items_can_each_set_their_own_components_of_one_vector() {
    for ty in ["uchar", "uint", "double"] {
        // The two warps share each vector.
        let body = format!(
            "local {ty}8 near[32]; global {ty}4 *far = (global {ty}4 *)(out + 64); uint i = l % 32;
             if (l < 32) {{ near[i].s0 = i; near[i].odd = 2; far[i].wx = ({ty}2)(3, 4); far[i].x += 1; }}
             else {{ near[i].even.hi = ({ty}2)(5, 6); near[i][n - 1] = 7; far[i].y = 8; far[i].z = far[i].y + 1; }}
             barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
             out[l] = all(near[i] == ({ty}8)(i, 2, 7, 2, 5, 2, 6, 2)) + 2 * all(far[i] == ({ty}4)(5, 8, 9, 3));
             barrier(CLK_GLOBAL_MEM_FENCE); far[l] = 0;"
        );
        check_everywhere(&kernel_with("", &body), &[vec![3; 64], vec![0; 512]].concat());
    }
}

#[test]
fn objects_of_every_space_are_aligned_in_every_group() {
    let head = "constant char before = 1; constant int table[3] __attribute__((aligned(8192))) = {1, 2, 3};
                #define OFF(object, alignment) (address = (size_t)object, address % alignment)";
    let body = "local int small[3], wide[4] __attribute__((aligned(256))), page[9] __attribute__((aligned(4096)));
                int own[3] __attribute__((aligned(512))), indexed[5]; volatile size_t address = (size_t)&before;
                indexed[n] = own[n - 1] = 1;
                if (l == 0) small[n - 1] = wide[n] = page[n + 5] = 1;
                barrier(CLK_LOCAL_MEM_FENCE);
                uint offsets = OFF(wide, 256); offsets += OFF(page, 4096); offsets += OFF(own, 512); offsets += OFF(table, 8192);
                out[get_global_id(0)] = offsets + small[2] + wide[3] + page[8] + own[2] + indexed[3];";
    for shape in ["--local 32", "--local 12 --set lanes=4"] {
        check_launch(&kernel_with(head, body), &format!("--global 384 {shape}"), &[5; 384]);
    }
}

#[test]
fn a_local_argument_is_aligned_as_its_type_says() {
    let source = "typedef struct __attribute__((aligned(512))) { uint words[128]; } Wide;
        kernel void k(local uint *before, local Wide *wide, local uint *after, global uint *out, uint n) {
            uint l = get_local_id(0); volatile size_t address = (size_t)wide;
            before[l] = 1; wide->words[l] = 2; wide->words[96 + l] = 3; after[l] = 4; barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = address % 512 + before[l] + wide->words[l] + wide->words[96 + l] + after[l];
        }";
    check_launch(source, "--global 384 --local 32 --arg local:128 --arg local:512 --arg local:128", &[10; 384]);
}

#[test]
fn the_checker_knows_where_an_aligned_local_array_ends() {
    if has_compiler() {
        let body = "volatile local int wide[4] __attribute__((aligned(2048))); if (l == 0) wide[n + 1] = 1;";
        let sandbox = Sandbox::new();
        sandbox.write("k.cl", kernel_with("", body));
        let report = sandbox.run("run k.cl --global 32 --arg zero:4 --arg u32:3 --check");
        assert!((report.stdout + &report.stderr).contains("byte 16 of `wide` (16 bytes)"));
    }
}

#[test]
fn a_struct_passed_by_value_keeps_its_value_when_the_original_changes() {
    let head = "typedef struct { uint words[9]; } Big;
                __attribute__((noinline)) uint read(Big copy, Big *original, uint i) { original->words[2] = 0; return copy.words[i]; }";
    let body = "Big big; for (uint i = 0; i < 9; i++) big.words[i] = l + i; out[l] = read(big, &big, n - 1);";
    check_everywhere(&kernel_with(head, body), &(2..66).collect::<Vec<_>>());
}

#[test]
fn a_load_does_not_pass_a_store_that_may_change_it() {
    let body = "local uint t[256]; global uint *own = out + 4 * l; local uint *near = t + 4 * l;
                own[3] = l; own[n] += 5; uint x = own[3]; near[2] = x; near[n - 1] *= 2; own[0] = near[2] + own[n];";
    let expected: Vec<_> = (0..64).flat_map(|item| [3 * (item + 5), 0, 0, item + 5]).collect();
    check_everywhere(&kernel_with("", body), &expected);
}

#[test]
fn a_restrict_pointer_shows_what_other_work_items_stored_before_a_barrier() {
    let steps = "p[l] = l; MEET; uint before = p[5]; MEET; if (l == 63) p[5] = 70; MEET; uint after = p[5]; MEET;";
    let head = format!(
        "#define MEET meet()
         void meet(void) {{ barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }}
         uint in_local(local uint *restrict p, uint l) {{ {steps} return before + after; }}"
    );
    let body =
        format!("local uint t[64]; global uint *p = out; {steps} out[l] = before + after + 100 * in_local(t, l);");
    check_everywhere(&kernel_with(&head, &body).replace("*out", "*restrict out"), &[7575; 64]);
}
