//! The device as the project's own crates see it: by address, with dumps and descriptors, and with the engines' own
//! observers. None of this is part of the API that `ventus-emu` promises to keep.

use std::sync::Arc;

use ventus_base::Error;
use ventus_exec::{Caveat, Executed, Execution, GroupId, Launch, Memory, Observer, Role, Stop, Warp, WarpId};
use ventus_machine::{Machine, MachineSpec};
use ventus_program::{
    DESCRIPTOR_VALUES, Dump, HEAP, Invocation, PAGE, PROGRAM_RANGES, Program, apply_local_size, described_launch,
};
use ventus_report::{Finding, Mode, Reporter};
use ventus_timing::{self as timing, Gpu};

pub use crate::allocator::{Allocator, Placement};
use crate::buffer::{Buffer, Data};
pub use crate::choice::Choice;
use crate::device::Device;
use crate::in_progress::Engine;
use crate::module::Module;
pub use crate::options::Config;
pub use crate::running::StepFailure;
use crate::running::{Running, Status, Until};
pub use crate::start::Loaded;
use crate::step::{Step, Stepped};

pub fn memory(device: &Device) -> &Memory {
    &device.heap.memory
}

pub fn program_of(module: &Module) -> &Arc<Program> {
    &module.program
}

pub fn into_memory(device: Device) -> Memory {
    device.heap.memory
}

/// The machine of the latest launch.
pub fn machine(device: &Device) -> &Machine {
    &device.hardware.machine
}

/// Chooses the machine for the launches that follow.
pub fn set_machine(device: &mut Device, spec: MachineSpec) {
    device.config.machine = spec;
}

/// The timing model, as it is now. Call it before the first launch to choose [`Gpu::keep_awake`].
pub fn gpu(device: &mut Device) -> &mut Gpu {
    device.hardware.gpu.get_or_insert_with(|| Gpu::new(&device.hardware.machine))
}

/// Makes the next timed launch start from reset.
pub fn reset_timing(device: &mut Device) -> Result<(), Error> {
    device.check_idle()?;
    device.hardware.gpu = None;
    Ok(())
}

/// For a client that has notes or findings of its own to add.
pub fn reporter(device: &mut Device) -> &mut Reporter {
    &mut device.reporter
}

/// Makes a buffer of zeros, and returns its address. Messages call it `name`.
pub fn allocate(device: &mut Device, name: &str, size: u64, placement: Placement) -> Result<u32, Error> {
    device.heap.allocate(Role::Data, name, size, placement)
}

/// As [`Device::allocate`], but messages call the buffer `name`.
pub fn allocate_named<T: Data>(device: &mut Device, name: &str, count: usize) -> Result<Buffer<T>, Error> {
    device.allocate_named(name, count)
}

pub fn free(device: &mut Device, address: u32) -> Result<(), Error> {
    device.free_at(address)
}

/// Frees every buffer on the heap.
pub fn free_all(device: &mut Device) -> Result<(), Error> {
    device.check_idle()?;
    device.heap.allocator = Allocator::default();
    device.heap.memory.release(HEAP);
    Ok(())
}

pub fn write(device: &mut Device, address: u32, bytes: &[u8]) -> Result<(), Error> {
    device.write_at(address, bytes)
}

/// Whether global memory from `address` on holds something other than `bytes`. It copies out only a piece at a time.
pub fn differs(device: &Device, address: u32, bytes: &[u8]) -> Result<bool, Error> {
    const PIECE_BYTES: usize = 1 << 16;
    for (index, piece) in bytes.chunks(PIECE_BYTES).enumerate() {
        if memory(device).read(address + (index * PIECE_BYTES) as u32, piece.len() as u64)? != piece {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Puts a program in memory, with its variables at their first values.
pub fn load_afresh(device: &mut Device, program: &Arc<Program>) -> Result<(), Error> {
    device.check_idle()?;
    device.images.activate(program, true, &mut device.heap.memory)
}

/// Writes what a dump holds. It clears nothing, because a dump relies on what earlier launches left.
pub fn load_dump(device: &mut Device, dump: &Dump) -> Result<(), Error> {
    device.check_idle()?;
    for buffer in dump.global_buffers() {
        let range = u64::from(buffer.base)..u64::from(buffer.base) + buffer.reserved;
        if PROGRAM_RANGES.iter().any(|program| program.start < range.end && range.start < program.end) {
            device.images.disown();
        }
        device.heap.allocator.reserve(range.start..range.end + PAGE);
    }
    dump.load(&mut device.heap.memory)
}

/// Loads `program` afresh, as a driver does before each launch, and returns the launch that `descriptor` asks for.
pub fn load_described(
    device: &mut Device,
    program: &Arc<Program>,
    descriptor: &[u64; DESCRIPTOR_VALUES],
) -> Result<Loaded, Error> {
    let mut launch = described_launch(String::new(), program.entry, descriptor)
        .map_err(|error| error.within("the launch descriptor"))?;
    load_afresh(device, program)?;
    let memory = &device.heap.memory;
    let kernel = memory.read_word(launch.metadata).and_then(|pc| program.symbol_at(pc));
    launch.kernel = kernel.map_or("kernel", |(name, _)| name).to_owned();
    apply_local_size(&mut launch, |address| memory.read_word(address));
    Ok(Loaded { launch, program: Some(program.clone()), use_of_2026: program.use_of_2026() })
}

/// `launch` is what [`Invocation::plan`] gave. Without a `mode`, the device's options decide.
pub fn start_invocation<'a>(
    device: &'a mut Device,
    invocation: &Invocation,
    launch: Launch,
    mode: Option<Mode>,
) -> Result<Running<'a>, Error> {
    device.start_invocation(invocation, launch, mode)
}

pub fn start_loaded(device: &mut Device, loaded: Loaded, mode: Option<Mode>) -> Result<Running<'_>, Error> {
    device.start_loaded(loaded, mode)
}

/// The device that a launch is on.
pub fn device<'a>(running: &'a Running) -> &'a Device {
    running.device
}

pub fn launch<'a>(running: &'a Running) -> &'a Launch {
    &running.in_progress().launch
}

/// The addresses of the buffers that were made for this launch alone.
pub fn staged<'a>(running: &'a Running) -> &'a [u32] {
    &running.device.heap.staged
}

/// The program whose symbols apply to a launch.
pub fn program<'a>(running: &'a Running) -> Option<&'a Arc<Program>> {
    running.in_progress().program.as_ref()
}

/// Returns the faults of the RTL that the launch has met so far, in the order of their pcs.
pub fn caveats(running: &Running) -> Vec<Caveat> {
    running.in_progress().state.caveats()
}

/// In a timed launch, the first cycle from reset that has yet to run.
pub fn now(running: &Running) -> Option<u64> {
    running.device.hardware.gpu.as_ref().filter(|_| running.mode() == Mode::Timed).map(Gpu::now)
}

/// Shows every instruction to an observer of the functional model.
pub fn observe<'a>(running: Running<'a>, observer: impl Observer + 'a) -> Running<'a> {
    running.attach(observer)
}

/// As [`Running::run`], showing a timed launch's events to an observer of the timing model.
pub fn run_observed(
    running: &mut Running,
    until: Until,
    observer: &mut impl timing::Observer,
) -> Result<Status, Error> {
    running.run_with(until, &mut |gpu, timed, cycles, execution| gpu.run_observed(timed, cycles, execution, observer))
}

/// For looking into a launch, or changing it as a debugger does.
pub fn with_execution<T>(running: &mut Running, act: impl FnOnce(&mut Execution) -> T) -> T {
    running.with_engines(|execution, _| act(execution))
}

/// A warp of a functional launch. Its group starts if it has not yet, and there is none once the group has ended.
pub fn find_warp(running: &mut Running, group: u32, warp: u32) -> Result<Option<WarpId>, Error> {
    running.find_warp(group, warp)
}

/// The warps in a slot.
pub fn warps<'a>(running: &'a Running, slot: GroupId) -> &'a [Warp] {
    running.in_progress().state.warps(slot)
}

/// As [`Running::step`], but a fault comes as a value.
pub fn step(running: &mut Running, group: u32, warp: u32) -> Result<Stepped, StepFailure> {
    running.try_step(group, warp)
}

/// All that is known of a step.
pub fn executed(step: &Step) -> &Executed {
    &step.executed
}

/// Runs what is left of one group of a functional launch. After a fault the launch can go on, as after a step's.
pub fn finish_group(running: &mut Running, group: u32) -> Result<(), Error> {
    running.find_warp(group, 0)?;
    let finished = running.with_engines(|execution, engines| match engines.engine {
        Engine::Functional(functional) => functional.finish_group(execution, engines.compiled, group),
        Engine::Timed(_) => Ok(()),
    });
    finished.map_err(|stop| running.error_of(StepFailure::Stop(stop)))
}

/// Shows a warp's next instruction to the checker without running it, and returns what that newly finds.
pub fn check_next(running: &mut Running, id: WarpId) -> Result<Vec<Finding>, Stop> {
    let in_progress = running.in_progress_mut();
    let Some(checker) = in_progress.checker.as_ref().filter(|_| !in_progress.inspected.contains(&id)) else {
        return Ok(Vec::new());
    };
    let known = checker.found().len();
    with_execution(running, |execution| execution.inspect_next(id))?;
    let in_progress = running.in_progress_mut();
    in_progress.inspected.push(id);
    Ok(in_progress.checker.iter().flat_map(|checker| &checker.found()[known..]).cloned().collect())
}

/// Puts a stop into words, as the report will have it.
pub fn explain(running: &mut Running, stop: &Stop) -> Finding {
    running.explain(stop)
}

/// Ends the launch with a stop that the caller met while stepping it.
pub fn stop(running: &mut Running, stop: Stop) {
    running.in_progress_mut().ending = Some(Err(stop));
}
