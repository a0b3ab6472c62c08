//! The generic address space, and variables at program scope.

use super::Program;
use crate::support::has_compiler;

#[test]
fn a_generic_pointer_knows_its_address_space_in_each_lane() {
    if !has_compiler() {
        return;
    }
    let source = "global int variable[40];
    __attribute__((noinline)) void describe(global long *out, int *p) {
        *out++ = to_global(p) == p; *out++ = to_local(p) == p; *out++ = to_private(p) == p;
        *out++ = (to_global(p) != 0) + (to_local(p) != 0) + (to_private(p) != 0);
        *out++ = get_fence(p) == CLK_LOCAL_MEM_FENCE;
        if (p) *p += 1000, ((char *)p)[3] = 1, *out = *p;
    }
    __attribute__((noinline)) void with_frame(global long *out, int *p, int id) {
        int inner[3] = {0, 0, 500 + id};
        describe(out, id % 6 == 4 ? inner + 2 : p);
    }
    kernel void large(global long *out) { int many[999]; many[*out] = 0; describe(out, many); }
    kernel void k(global long *out, global int *buffer) {
        local int shared[40];
        int id = get_global_id(0), own = 300 + id;
        buffer[id] = id; shared[id % 40] = 100 + id;
        int *choices[] = {buffer + id, shared + id % 40, &own, variable + id / 6, 0, 0};
        with_frame(out + 6 * id, choices[id % 6], id);
    }";
    let row = |id: i64| {
        let (spaces, start) = match id % 6 {
            0 => ([1, 0, 0], id),
            1 => ([0, 1, 0], 100 + id),
            2 => ([0, 0, 1], 300 + id),
            3 => ([1, 0, 0], 0),
            4 => ([0, 0, 1], 500 + id),
            _ => return vec![1, 1, 1, 0, 0, 0],
        };
        [&spaces[..], &[1, spaces[1], start + 1000 + (1 << 24)]].concat()
    };
    for flags in ["-O2", "-O0 -cl-std=CL2.0"] {
        let program = Program::new(source, flags);
        program.gives(&(0..80).map(row).collect::<Vec<_>>(), "--kernel k --arg zero:320 --global 80 --local 40");
    }
}

#[test]
fn built_in_functions_and_copies_take_generic_pointers() {
    if !has_compiler() {
        return;
    }
    let source = "typedef struct { float4 floats; int4 ints; int words[30]; } Room;
    static void use(global long *out, Room *room, int id) {
        Room filled = {.words = {[29] = id}};
        *room = filled;
        float *floats = (float *)&room->floats;
        vstore3((float3)(id, 1, 2), 0, floats); *out++ = vload2(0, floats).x;
        *out++ = 4 * fract(id + .25f, floats); *out++ = *floats;
        *out++ = 4 * modf((float4)(-id - .5f), &room->floats).w; *out++ = room->floats.w;
        *out++ = 4 * frexp((float4)24, &room->ints).y; *out++ = room->ints.y;
        *out++ = remquo(7.f, 2.f, room->words); *out++ = room->words[0];
        *out++ = sincos(0.f, floats); *out++ = *floats;
        vstore_half((float)id, 1, (half *)floats); *out++ = vload_half(1, (half *)floats);
        *out++ = room->words[29];
    }
    kernel void k(global long *out, global Room *rooms) {
        local Room shared[36];
        Room own;
        int id = get_global_id(0);
        use(out + 13 * id, id % 3 == 0 ? (Room *)(rooms + id) : id % 3 == 1 ? (Room *)(shared + id) : &own, id);
    }";
    let expected: Vec<_> = (0..36).map(|id| vec![id, 1, id, -2, -id, 3, 5, -1, 4, 0, 1, id, id]).collect();
    for flags in ["-O0", "-O2 -cl-std=CL2.0"] {
        Program::new(source, flags).gives(&expected, "--arg zero:5760 --global 36 --local 36");
    }
}

#[test]
fn overloads_tell_private_pointers_from_generic_ones_and_blocks_can_be_called() {
    if !has_compiler() {
        return;
    }
    let source = "__attribute__((overloadable)) int kind(private float *p) { return 1 + fract(1.f, p); }
    __attribute__((overloadable)) int kind(float *p) { return 2 + vload2(0, p).y; }
    int (^const twice)(int) = ^(int x) { return 2 * x; };
    kernel void k(global long *out) {
        float own;
        int factor = 7;
        int (^scaled)(int) = ^(int x) { return factor * x; };
        out[1] = kind((global float *)out); out[0] = kind(&own); out[2] = scaled(twice(3));
    }";
    for level in ["-O0", "-O2"] {
        Program::new(source, &format!("{level} -cl-std=CL2.0")).gives(&[vec![1, 2, 42]], "--global 1");
    }
}

#[test]
fn program_variables_last_from_launch_to_launch_and_start_afresh_in_each_job() {
    if !has_compiler() {
        return;
    }
    let source = "global int total = 5;
    static long2 pair = (long2)(1, 2);
    global char zeros[5000];
    int *cursor = &total;
    global struct { short tag; global char *at; } link = {7, zeros + 4999};
    static int count(void) { static global int calls; return ++calls; }
    kernel void step(global long *out) { *cursor += 10; pair = pair.yx * 3; *link.at += link.tag; count(); }
    kernel void show(global long *out) {
        out[0] = total; out[1] = pair.x; out[2] = pair.y; out[3] = zeros[4999]; out[4] = count();
    }";
    let launch = |kernel| format!("[[launch]]\nkernel = \"{kernel}\"\nglobal = 1\nargs = [\"out\"]\n");
    let job = format!(
        "program = \"k.riscv\"\n[[buffer]]\nname = \"out\"\ntype = \"i64\"\ncount = 5\n{}\
         [[expect]]\nbuffer = \"out\"\nvalues = [35, 54, 27, 21, 4]\n",
        ["step", "step", "step", "show"].map(launch).concat()
    );
    for flags in ["-O2", "-O0 -cl-std=CL2.0"] {
        let program = Program::new(source, flags);
        program.gives(&[vec![5, 1, 2, 0, 1]], "--kernel show --global 1");
        for how in ["--mode functional", "--mode timed --check"] {
            assert_eq!(
                program.sandbox.write("job.toml", &job).report(&format!("job.toml {how}"), 0)["expectations_met"],
                1
            );
        }
    }
}
