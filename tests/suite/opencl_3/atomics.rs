//! The atomics of C11, and those of 64 bits.

use ventus_emu::{Device, Options};

use super::{Program, noise};
use crate::support::has_compiler;

const OPERATIONS: [&str; 7] = ["add", "sub", "min", "max", "and", "or", "xor"];
const ORDERS: [&str; 5] = ["relaxed", "acquire", "release", "acq_rel", "seq_cst"];
const SCOPES: [&str; 4] = ["sub_group", "work_group", "device", "all_svm_devices"];

/// An integer type: its name, its bits, and whether it is signed.
type Integer = (&'static str, u32, bool);
const INTEGERS: [Integer; 8] = [
    ("int", 32, true),
    ("uint", 32, false),
    ("long", 64, true),
    ("ulong", 64, false),
    ("intptr_t", 32, true),
    ("uintptr_t", 32, false),
    ("size_t", 32, false),
    ("ptrdiff_t", 32, true),
];

fn wrap((_, bits, is_signed): Integer, value: i128) -> i128 {
    let shifted = value << (128 - bits);
    if is_signed { shifted >> (128 - bits) } else { (shifted as u128 >> (128 - bits)) as i128 }
}

fn apply(ty: Integer, operation: &str, old: i128, operand: u64) -> i128 {
    let operand = wrap(ty, operand.into());
    let exact = match operation {
        "add" => old + operand,
        "sub" => old - operand,
        "min" => old.min(operand),
        "max" => old.max(operand),
        "and" => old & operand,
        "or" => old | operand,
        _ => old ^ operand,
    };
    wrap(ty, exact)
}

#[test]
fn every_operation_returns_the_old_value_in_every_order_scope_and_address_space() {
    if !has_compiler() {
        return;
    }
    let (mut body, mut turn) = (String::new(), 0);
    for (index, (name, ..)) in INTEGERS.into_iter().enumerate() {
        let place = ["&cells[id]", "&shared[id]", "id & 1 ? (ulong *)&cells[id] : (ulong *)&shared[id]"][index % 3];
        body += &format!(
            "{{ typedef {name} T; atomic_{name} *p = (atomic_{name} *)({place}); atomic_init(p, noise(id));\n"
        );
        for (operation, step) in OPERATIONS.iter().zip(1..) {
            let (order, scope) = (ORDERS[turn % 5], SCOPES[turn % 4]);
            let (suffix, rest) = match turn % 3 {
                0 => ("", String::new()),
                1 => ("_explicit", format!(", memory_order_{order}")),
                _ => ("_explicit", format!(", memory_order_{order}, memory_scope_{scope}")),
            };
            body += &format!("*out++ = atomic_fetch_{operation}{suffix}(p, (T)noise(id + {step}){rest});\n");
            turn += 1;
        }
        body += "*out++ = atomic_exchange(p, 5); T guess = 5 + id % 2;
            *out++ = atomic_compare_exchange_strong(p, &guess, 7); *out++ = guess;
            *out++ = atomic_compare_exchange_weak_explicit(p, &guess, 9, order, memory_order_relaxed, memory_scope_device);
            *out++ = atomic_load(p); atomic_store_explicit(p, -1, memory_order_release);
            *out++ = atomic_load_explicit(p, memory_order_acquire, memory_scope_work_group); }\n";
    }
    let source = format!(
        "kernel void k(global long *out, global ulong *cells, int order) {{
            local ulong shared[40]; uint id = get_global_id(0); out += 13 * 8 * id;\n{body}}}"
    );
    let row = |id: usize| {
        let mut row = Vec::new();
        for ty in INTEGERS {
            let mut value = wrap(ty, noise(id).into());
            for (operation, step) in OPERATIONS.iter().zip(1..) {
                row.push(value as i64);
                value = apply(ty, operation, value, noise(id + step));
            }
            let is_odd = id as i64 % 2;
            row.extend([value as i64, 1 - is_odd, 5, is_odd, 7 + 2 * is_odd, wrap(ty, -1) as i64]);
        }
        row
    };
    for flags in ["-O2", "-O0 -cl-std=CL2.0"] {
        let expected: Vec<_> = (0..40).map(row).collect();
        Program::new(&source, flags).gives(&expected, "--arg zero:320 --arg i32:0 --global 40 --local 40");
    }
}

#[test]
fn atomics_of_64_bits_lose_nothing_when_all_work_items_meet() {
    if !has_compiler() {
        return;
    }
    let source = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
    kernel void k(global long *out) {
        local long own;
        uint id = get_global_id(0);
        global ulong *bits = (global ulong *)out;
        if (get_local_id(0) == 0) atom_xchg(&own, 0xfffffff0);
        barrier(CLK_LOCAL_MEM_FENCE);
        atom_inc(&own);
        atom_add(out, noise(id)); atom_sub(out + 1, noise(id)); atom_dec(out + 2); atom_xor(out + 3, noise(id));
        atom_min(out + 4, noise(id)); atom_max(out + 5, noise(id)); atom_max(bits + 6, noise(id));
        atom_or(out + 7, 1L << id % 61); atom_and(out + 8, noise(id));
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) atom_add(out + 9, own);
        // The values that the exchanges return and the one that is left are each there once.
        atom_add(out + 10, atom_xchg(out + 11, noise(id)) - noise(id));
        out[12 + id] = atom_add(out + 12 + get_global_size(0), 0x100000001);
    }";
    let samples = || (0..150).map(noise);
    let sum = samples().fold(0, u64::wrapping_add) as i64;
    let mut expected = vec![sum, -sum, -150, samples().fold(0, |all, it| all ^ it) as i64];
    expected.extend([samples().map(|it| it as i64).min().unwrap(), samples().map(|it| it as i64).max().unwrap()]);
    expected.extend([samples().max().unwrap() as i64, (1 << 61) - 1, 0, 2 * 0xffff_fff0 + 150]);
    for flags in ["-cl-std=CL1.2", "-cl-std=CL1.2 -O0"] {
        for mut found in Program::new(source, flags).runs(163, "--global 150 --local 75") {
            assert_eq!(found[..10], expected);
            assert_eq!(found[10].wrapping_add(found[11]), 0);
            found[12..].sort_unstable();
            assert_eq!(found[12..], (0..=150).map(|ticket| ticket * 0x1_0000_0001).collect::<Vec<_>>());
        }
    }
}

/// Lower warps are fetched first, so those that wait for a lock could keep its holder from ever running.
#[test]
fn a_value_of_64_bits_is_never_seen_in_halves_and_no_warp_starves() {
    if !has_compiler() {
        return;
    }
    let source = "kernel void k(global long *out, uint lanes) {
        atomic_ulong *counter = (atomic_ulong *)out;
        for (int round = 0; round < 3 && get_sub_group_local_id() < lanes; round++) {
            atomic_fetch_add_explicit(counter, 0x100000001ul, memory_order_relaxed);
            ulong seen = atomic_load_explicit(counter, memory_order_relaxed);
            if (seen >> 32 != (uint)seen) atomic_store(counter + 1, seen);
        }
    }";
    let program = Program::new(source, "");
    for (lanes, warps) in [(4, 8), (1, 8), (1, 64)] {
        let shape = format!("--global {} --local {} --set warps_per_sm={warps}", 64 * warps, 32 * warps);
        let options = format!("--arg u32:{lanes} {shape} --max-instructions 5000000");
        program.gives(&[vec![6 * lanes * warps * 0x1_0000_0001, 0]], &options);
    }
}

#[test]
fn a_launch_that_faults_in_an_atomic_leaves_no_lock_held() {
    if !has_compiler() {
        return;
    }
    let mut device = Device::new(&Options::default().max_instructions(1_000_000)).unwrap();
    let module =
        device.build("kernel void k(global uint *x) { atom_inc((global long *)x + get_global_id(0)); }").unwrap();
    let (too_short, whole) = (device.allocate::<u32>(1).unwrap(), device.allocate::<u32>(2048).unwrap());
    device.run(&module.call("k", &[1]).arg(too_short)).unwrap_err();
    device.run(&module.call("k", &[1024]).arg(whole)).unwrap();
    assert_eq!(device.read(whole).unwrap(), [1, 0].repeat(1024));
}

#[test]
fn floats_are_exchanged_by_their_bits_and_have_arithmetic() {
    if !has_compiler() {
        return;
    }
    let source = "
    #define TEST(T) kernel void on_##T(global long *out, global atomic_##T *all) { \\
        local atomic_##T sum, own[48]; \\
        int id = get_local_id(0); \\
        if (id == 0) atomic_store(&sum, 0.5f); \\
        work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group); \\
        atomic_fetch_add(&sum, (T)id); atomic_fetch_sub_explicit(all, (T)id, memory_order_relaxed); \\
        atomic_fetch_min(all + 1, id == 9 ? NAN : (T)(7 - id)); atomic_fetch_max(all + 2, (T)(id % 11)); \\
        atomic_init(own + id, NAN); \\
        T guess = NAN; \\
        out += 7 * id; \\
        *out++ = atomic_compare_exchange_strong(own + id, &guess, -0.f); guess = 0; \\
        *out++ = atomic_compare_exchange_strong(own + id, &guess, 1.f); \\
        *out++ = signbit(atomic_exchange(own + id, 2.f)) && signbit(guess); \\
        work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); \\
        *out++ = 2 * atomic_load(&sum); \\
        for (int i = 0; i < 3; i++) *out++ = atomic_load(all + i); \\
    }
    TEST(float) TEST(double)";
    let program = Program::new(source, "");
    for kernel in ["on_float", "on_double"] {
        let options = format!("--kernel {kernel} --arg zero:24 --global 48 --local 48");
        program.gives(&vec![vec![1, 0, 1, 2257, -1128, -40, 10]; 48], &options);
    }
}

#[test]
fn a_flag_is_a_lock_and_a_release_hands_data_over() {
    if !has_compiler() {
        return;
    }
    let source = "global atomic_flag lock = ATOMIC_FLAG_INIT;
    global atomic_uint arrived = ATOMIC_VAR_INIT(0), visits;
    kernel void k(global long *out, global int *parts) {
        for (bool is_done = false; !is_done;) {
            if (!atomic_flag_test_and_set_explicit(&lock, memory_order_acquire, memory_scope_device)) {
                out[0] += get_global_id(0);
                atomic_flag_clear_explicit(&lock, memory_order_release, memory_scope_device);
                is_done = true;
            }
        }
    }
    kernel void last_sums(global long *out, global int *parts) {
        parts[get_global_id(0)] = get_global_id(0);
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
        uint before = atomic_fetch_add(&arrived, 1);
        atomic_fetch_add_explicit(&visits, 1, memory_order_relaxed);
        if (before == get_global_size(0) - 1) for (uint i = 0; i <= before; i++) out[0] += parts[i];
    }";
    for level in ["-O0", "-O2"] {
        let program = Program::new(source, level);
        for kernel in ["k", "last_sums"] {
            program.gives(&[vec![3160]], &format!("--kernel {kernel} --arg zero:320 --global 80 --local 40"));
        }
    }
}

#[test]
fn the_checker_still_finds_a_plain_access_that_races_with_an_atomic() {
    if !has_compiler() {
        return;
    }
    for (ty, racing) in [("long", "*out = 1"), ("int", "out[1] = *out"), ("long", "out[1] = *out")] {
        let source = format!(
            "kernel void k(global long *out) {{
                if (get_group_id(0) == 0) atomic_fetch_add((atomic_{ty} *)out, 1); else {racing};
            }}"
        );
        let report = Program::new(&source, "").sandbox.report("k.riscv --arg zero:16 --global 2 --local 1 --check", 1);
        assert_eq!(report["findings"][0]["kind"], "race");
    }
}
