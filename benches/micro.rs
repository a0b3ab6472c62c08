//! Micro-benchmarks of the parts that decide the speed: the decoder, the interpreter, native code, the timing model,
//! the cost of a launch, and the compiler. They need no tool. `docs/performance.md` says how to compare two commits.

use std::fmt::Write;
use std::hint::black_box;

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use ventus_device::raw::Config;
use ventus_emu::{Call, Device, Mode, Options};
use ventus_exec::{Jit, Simd};
use ventus_isa::{Instruction, ROWS};
use ventus_machine::Revision;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn decode(criterion: &mut Criterion) {
    let mut random = fastrand::Rng::with_seed(1);
    let legal = std::iter::repeat_with(|| random.u32(..)).filter(|&word| Instruction::decode(word).is_some());
    let words: Vec<_> = legal.take(4 * ROWS.len()).collect();
    let mut group = criterion.benchmark_group("decode");
    group.throughput(Throughput::Elements(words.len() as u64)).bench_function("legal words", |bencher| {
        bencher.iter(|| words.iter().filter_map(|&word| black_box(Instruction::decode(black_box(word)))).count())
    });
}

/// A device, and a launch of `examples/collatz.riscv` that is ready to run on it.
fn collatz(options: &Options, items: u32) -> (Device, Call) {
    let mut device = Device::new(options).unwrap();
    let steps = device.allocate::<u32>(items as usize).unwrap();
    let module = device.load(format!("{ROOT}/examples/collatz.riscv")).unwrap();
    (device, module.call("collatz", &[items]).arg(steps))
}

fn functional(jit: Jit) -> Options {
    let options = Options::default().mode(Mode::Functional).threads(1);
    Config { simd: Simd::default().with_jit(jit), ..Config::of(&options).clone() }.into()
}

/// Launches on a device that has run them before. The throughput is in warp instructions.
fn engines(criterion: &mut Criterion) {
    let engines = [
        ("interpreter", functional(Jit::Never), 4096),
        ("native code", functional(Jit::AtOnce), 4096),
        ("timing model", Options::default(), 512),
        ("checker", functional(Jit::Never).check(true), 512),
    ];
    for (name, options, large) in engines {
        let mut group = criterion.benchmark_group(name);
        for (size, items) in [("one work-item", 1), ("many work-items", large)] {
            let (mut device, call) = collatz(&options, items);
            group.throughput(Throughput::Elements(device.run(&call).unwrap().warp_instructions));
            group.bench_function(size, |bencher| bencher.iter(|| (device.run(&call).unwrap(), device.take_report())));
        }
    }
}

/// A launch so short that compiling it to native code is most of its time.
fn native_compilation(criterion: &mut Criterion) {
    criterion.benchmark_group("native code").bench_function("first launch", |bencher| {
        let fresh = || collatz(&functional(Jit::AtOnce), 1);
        bencher.iter_batched_ref(fresh, |(device, call)| device.run(call).unwrap(), BatchSize::PerIteration)
    });
}

/// The LLVM IR of a kernel whose loop adds the outer product of two vectors to a square tile of sums in registers.
fn tiled_product(side: u32) -> String {
    let (mut phis, mut loads, mut products, mut stores) = <(String, String, String, String)>::default();
    let pointer = "ptr addrspace(1)";
    for n in 0..2 * side {
        writeln!(loads, "%from{n} = getelementptr float, {pointer} %row, i32 {n}").unwrap();
        writeln!(loads, "%x{n} = load float, {pointer} %from{n}, align 4").unwrap();
    }
    for n in 0..side * side {
        let (left, right) = (n / side, side + n % side);
        writeln!(phis, "%sum{n} = phi float [ 0.000000e+00, %entry ], [ %new{n}, %loop ]").unwrap();
        writeln!(products, "%new{n} = call float @llvm.fmuladd.f32(float %x{left}, float %x{right}, float %sum{n})")
            .unwrap();
        writeln!(stores, "%to{n} = getelementptr float, {pointer} %own, i32 {n}").unwrap();
        writeln!(stores, "store float %new{n}, {pointer} %to{n}, align 4").unwrap();
    }
    format!(
        "declare i32 @_Z13get_global_idj(i32)
declare float @llvm.fmuladd.f32(float, float, float)
define void @product({pointer} %data, i32 %depth) !kernel_arg_addr_space !0 {{
entry:
%id = call i32 @_Z13get_global_idj(i32 0)
%own = getelementptr [256 x float], {pointer} %data, i32 %id
br label %loop
loop:
%step = phi i32 [ 0, %entry ], [ %next, %loop ]
{phis}%row = getelementptr [16 x float], {pointer} %own, i32 %step
{loads}{products}%next = add i32 %step, 1
%more = icmp ult i32 %next, %depth
br i1 %more, label %loop, label %end
end:
{stores}ret void
}}
!0 = !{{i32 1, i32 0}}
"
    )
}

/// Our own part of a build: from optimised LLVM IR to assembly.
fn compiler(criterion: &mut Criterion) {
    let ir = tiled_product(8);
    let settings = ventus_compiler::Settings {
        source: "tiled_product.ll".into(),
        revision: Revision::Ventus2025,
        beyond_rtl: false,
        links_assembly: false,
        first_calls: Default::default(),
    };
    criterion.benchmark_group("compiler").bench_function("tiled product", |bencher| {
        let no_runtime = |symbols: &[&str]| panic!("the kernel must not need {symbols:?}");
        bencher.iter(|| ventus_compiler::translate(&ir, settings.clone(), no_runtime).unwrap().assembly)
    });
}

criterion_group!(benches, decode, engines, native_compilation, compiler);
criterion_main!(benches);
