//! Enqueues a launch, once its sizes and arguments have been found to suit the kernel and the machine.

use opencl_sys::*;
use ventus_base::Error;
use ventus_machine::Needs;
use ventus_program::{Extents, Grid, Invocation, Pointee};

use super::kernel::Kernel;
use crate::boundary::{In, Ref, Result, require};
use crate::commands::queue::Queue;
use crate::commands::{Command, Events};
use crate::gpu::{Gpu, Planned, limits};
use crate::memory::with_host_buffers;

pub fn enqueue(
    queue: Ref<Queue>,
    kernel: Ref<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    events: Events,
) -> Result {
    kernel.program.context.check_same(&queue.context)?;
    require((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION)?;
    let [offset, global, local] = [offset, global, local].map(|sizes| sizes.values(dimensions as usize));
    let command = match global.filter(|sizes| !sizes.contains(&0)) {
        Some(global) => launch(CL_COMMAND_NDRANGE_KERNEL, &kernel, grid(&kernel, &global, local, offset)?)?,
        // From OpenCL 2.1 on, a launch of nothing succeeds.
        None => kernel.arguments().map(|_| Command::empty(CL_COMMAND_NDRANGE_KERNEL))?,
    };
    command.enqueue(&queue, events)
}

pub fn enqueue_task(queue: Ref<Queue>, kernel: Ref<Kernel>, events: Events) -> Result {
    kernel.program.context.check_same(&queue.context)?;
    launch(CL_COMMAND_TASK, &kernel, grid(&kernel, &[1], Some(vec![1]), None)?)?.enqueue(&queue, events)
}

/// Refuses a launch, with a reason that names its kernel.
fn refuse(kernel: &Kernel, code: cl_int, why: impl std::fmt::Display) -> cl_int {
    kernel.program.context.refuse(code, format!("a launch of `{}` was refused: {why}", kernel.code().name))
}

fn grid(kernel: &Kernel, global: &[usize], local: Option<Vec<usize>>, offset: Option<Vec<usize>>) -> Result<Grid> {
    let extents = |sizes: &[usize], too_large: cl_int| {
        let words: Option<Vec<u32>> = sizes.iter().map(|&size| size.try_into().ok()).collect();
        words.and_then(|words| Extents::new(&words).ok()).ok_or(too_large)
    };
    let global_extents = extents(global, CL_INVALID_GLOBAL_WORK_SIZE)?;
    let last_ids = offset.iter().flatten().zip(global).map(|(offset, size)| offset.saturating_add(size - 1));
    require(last_ids.max().unwrap_or(0) <= u32::MAX as usize, CL_INVALID_GLOBAL_OFFSET)?;

    let required = kernel.signature().local_size.map(|sizes| sizes.map(|size| size as usize).to_vec());
    if let Some(sizes) = local.as_ref().or(required.as_ref()) {
        check_group(kernel, sizes, global, required.as_deref())?;
    }
    let local = local.map(|sizes| extents(&sizes, CL_INVALID_WORK_GROUP_SIZE)).transpose()?;
    let offset = offset.map(|ids| extents(&ids, CL_INVALID_GLOBAL_OFFSET)).transpose()?;
    Grid::new(&global_extents, local.as_ref(), offset.as_ref()).map_err(|why| refuse(kernel, CL_OUT_OF_RESOURCES, why))
}

fn check_group(kernel: &Kernel, local: &[usize], global: &[usize], required: Option<&[usize]>) -> Result {
    let machine = Gpu::get().machine();
    let (items, limit) =
        (local.iter().copied().fold(1, usize::saturating_mul), limits::group_size_of(kernel.code(), machine));
    let along = |sizes: &[usize], axis: usize| sizes.get(axis).copied().unwrap_or(1);
    let divides = (0..3).all(|axis| along(global, axis).is_multiple_of(along(local, axis)));
    let why = if items == 0 {
        format!("the local size is {local:?}")
    } else if items > limit {
        let warps = items.div_ceil(machine.lanes as usize);
        let advice = if warps > machine.warps_per_sm as usize {
            format!("; it needs warps_per_sm={warps}")
        } else {
            String::new()
        };
        format!("a work-group of {items} work-items is over the machine's limit of {limit}{advice}")
    } else if let Some(required) = required.filter(|required| (0..3).any(|axis| required[axis] != along(local, axis))) {
        format!("it requires the local size {required:?}, not {local:?}")
    } else if !divides && !kernel.signature().allows_partial_groups {
        format!("the local size {local:?} does not divide the global size {global:?}")
    } else {
        return Ok(());
    };
    Err(refuse(kernel, CL_INVALID_WORK_GROUP_SIZE, why))
}

fn launch(command_type: cl_command_type, kernel: &Kernel, grid: Grid) -> Result<Command> {
    let gpu = Gpu::get();
    if let Some(why) = &kernel.signature().refusal {
        return Err(kernel.program.context.refuse(CL_INVALID_OPERATION, why));
    }
    let (arguments, buffers) = kernel.arguments()?;
    let (needed, held) = (kernel.local_bytes(), limits::local_bytes(gpu.machine()));
    if needed > held {
        let why = format!("it needs {needed} bytes of local memory, and local_memory_bytes leaves it {held}");
        return Err(refuse(kernel, CL_OUT_OF_RESOURCES, why));
    }
    let plan = || {
        let (program, name) = (kernel.executable.clone(), Some(&*kernel.code().name));
        let invocation = Invocation::new(program, name, grid, arguments, |_| Pointee::default())?;
        let launch = invocation.plan(gpu.spec());
        invocation.check_launch(&launch)?;
        gpu.spec().resolve(&Needs::from(&launch))?;
        let buffer_sizes = buffers.iter().map(|buffer| buffer.size + gpu.padding).collect();
        Ok::<_, Error>(Planned { invocation, launch, buffer_sizes })
    };
    let planned = plan().map_err(|why| refuse(kernel, CL_OUT_OF_RESOURCES, why))?;
    Ok(Command::new(command_type, move |device| {
        with_host_buffers(&buffers, device, |device| gpu.launch(device, &planned))
    }))
}
