//! The limits that the device states, so that programs size their work to fit the machine.

use ventus_machine::Machine;
use ventus_program::{Kernel, MAX_BUFFER_BYTES, STACK_BYTES_PER_WARP};

/// The rest of the heap is left for the pages between buffers, and for what each launch needs.
pub const GLOBAL_BYTES: u64 = MAX_BUFFER_BYTES - (256 << 20);
pub const BUFFER_BYTES: usize = 1 << 30;
/// The largest type, `long16`, has this size.
pub const ALIGNMENT: usize = 128;

// Ventus keeps all of these in global memory, so it would take more. They are about as large as on other GPUs.
pub const CONSTANT_BYTES: u64 = 1 << 20;
pub const CONSTANT_ARGUMENTS: u32 = 16;
pub const PARAMETER_BYTES: usize = 4096;
pub const VARIABLE_BYTES: usize = 1 << 20;

/// This much local memory is left for the gaps between a kernel's local arguments.
const LOCAL_GAP_BYTES: u32 = 1024;

pub fn group_size(machine: &Machine) -> usize {
    (machine.warps_per_sm * machine.lanes) as usize
}

/// What a kernel may use beside the stacks of the largest group.
pub fn local_bytes(machine: &Machine) -> u64 {
    machine.local_memory_bytes.saturating_sub(machine.warps_per_sm * STACK_BYTES_PER_WARP + LOCAL_GAP_BYTES).into()
}

/// The largest group of this kernel for which an SM has the registers.
pub fn group_size_of(kernel: &Kernel, machine: &Machine) -> usize {
    let by_registers = kernel.resources.map_or(u32::MAX, |needs| {
        let by_vectors = machine.vector_registers / needs.vector_registers.max(1);
        by_vectors.min(machine.scalar_registers / needs.scalar_registers.max(1))
    });
    (by_registers.clamp(1, machine.warps_per_sm) * machine.lanes) as usize
}
