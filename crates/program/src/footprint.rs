//! How much a group takes of each resource, and how its local memory is laid out. Each ABI has its own rules.

use ventus_compiler::signature::Signature;
use ventus_exec::LOCAL_WINDOW;

use crate::argument::Argument;
use crate::invocation::Invocation;
use crate::layout::PAGE;
use crate::record::Resources;
use crate::start_up::{Generation, private_stack_grows_up};

/// Until G3, PoCL launches every kernel with these, whatever the compiler recorded.
const POCL_RESOURCES: Resources =
    Resources { vector_registers: 64, scalar_registers: 64, local_bytes: 0x1000, private_bytes: 0x1000 };
/// As in `crt0/start.s`, and in upstream's until G3.
pub const STACK_BYTES_PER_WARP: u32 = 1024;
/// As the largest type is.
const ALIGNMENT: u32 = 128;
const REGISTER_STEP: u32 = 4;
const MIN_SCALAR_REGISTERS: u32 = 32;
/// What a compiled kernel's private memory may grow to for the RTL's sake.
const MAX_SPREAD_PRIVATE_BYTES: u32 = 64 << 10;

pub(super) struct Footprint {
    pub resources: Resources,
    pub stack_bytes: u32,
    /// Where the first warp's stack starts, in the group's local memory.
    pub stack_offset: u32,
    /// After a work-item's static objects.
    pub private_stack_offset: u32,
    /// Where the private stack ends.
    pub private_top: u32,
    /// For each `__local` argument, what the kernel is given.
    pub local_arguments: Vec<u32>,
}

fn aligned(bytes: u32) -> u32 {
    bytes.checked_next_multiple_of(ALIGNMENT).unwrap_or(bytes)
}

impl Footprint {
    fn with_fixed_stacks(resources: Resources, local_arguments: Vec<u32>) -> Self {
        let (stack_bytes, private_top) = (STACK_BYTES_PER_WARP, resources.private_bytes);
        Self { resources, stack_bytes, stack_offset: 0, private_stack_offset: 0, private_top, local_arguments }
    }
}

impl Invocation {
    pub(super) fn footprint(&self, warps: u32) -> Footprint {
        match &self.kernel.signature {
            Some(signature) => self.by_signature(signature, warps),
            None if self.is_sized_by_record() => self.by_record(warps),
            None => self.with_fixed_sizes(warps),
        }
    }

    /// Our own compiler's kernels have one layout, whatever generation is asked for.
    pub fn is_sized_by_record(&self) -> bool {
        self.kernel.signature.is_none() && self.program.generation.is_sized_by_record()
    }

    /// The index and size of each `__local` argument.
    pub(super) fn local_sizes(&self) -> impl Iterator<Item = (usize, u32)> {
        let size = |(index, argument): (usize, &Argument)| match *argument {
            Argument::Local(size) => Some((index, size)),
            _ => None,
        };
        self.arguments.iter().enumerate().filter_map(size)
    }

    /// For each `__local` argument, the alignment to which the kernel itself raises its address, or else 1.
    pub fn local_alignments(&self) -> impl Iterator<Item = u32> {
        let alignment = |index: usize| self.kernel.signature.as_ref()?.parameters.get(index)?.alignment;
        self.local_sizes().map(move |(index, _)| alignment(index).unwrap_or(1).max(1))
    }

    fn declared(&self) -> Resources {
        self.kernel.resources.unwrap_or(Resources { local_bytes: 0, ..POCL_RESOURCES })
    }

    /// G1 and G2. The arguments are addresses, downward from the top of the window.
    fn with_fixed_sizes(&self, warps: u32) -> Footprint {
        let addresses = self.local_sizes().scan(LOCAL_WINDOW.end, |bottom, (_, size)| {
            *bottom = bottom.saturating_sub((size / PAGE as u32 + 1) * PAGE as u32);
            Some(*bottom)
        });
        let local_bytes = warps * STACK_BYTES_PER_WARP + self.declared().local_bytes;
        let own = self.program.has_our_start_up.then(|| Resources { local_bytes, ..self.declared() });
        Footprint::with_fixed_stacks(own.unwrap_or(POCL_RESOURCES), addresses.collect())
    }

    /// The stacks, the static objects, then the arguments, with a gap between two so that an overrun can be told.
    fn by_signature(&self, signature: &Signature, warps: u32) -> Footprint {
        let stacks = warps * STACK_BYTES_PER_WARP;
        let mut end = stacks.saturating_add(signature.local_bytes);
        let offsets = self.local_sizes().zip(self.local_alignments()).map(|((_, size), alignment)| {
            let offset = aligned(end.saturating_add((end > stacks).into()));
            end = offset.saturating_add(size).saturating_add(alignment.saturating_sub(ALIGNMENT));
            offset
        });
        let offsets = offsets.collect();
        // The RTL starts each warp's private memory at a share of the group's, but interleaves it as if it were the
        // whole. So a share must hold as much as the whole group uses.
        let spread = signature.private_bytes.saturating_mul(warps);
        let private_bytes = if spread <= MAX_SPREAD_PRIVATE_BYTES { spread } else { signature.private_bytes };
        Footprint::with_fixed_stacks(Resources { local_bytes: aligned(end), private_bytes, ..self.declared() }, offsets)
    }

    /// G3 has the stacks, the static objects, then the arguments. G4 has the stacks last.
    fn by_record(&self, warps: u32) -> Footprint {
        let (program, declared) = (&self.program, self.declared());
        let (scalar_peak, private_static, private_peak) = match self.kernel.stacks {
            Some(stacks) => (stacks.scalar_bytes, declared.private_bytes, stacks.private_bytes),
            None => (STACK_BYTES_PER_WARP, 0, declared.private_bytes),
        };
        let ignores_the_launch = matches!(program.start_up.generation(), Generation::G1 | Generation::G2);
        let stack_bytes = aligned(scalar_peak).max(if ignores_the_launch { STACK_BYTES_PER_WARP } else { 0 });
        let stacks = stack_bytes.saturating_mul(warps);
        let stacks_are_last = program.generation == Generation::G4 && !program.has_our_start_up;

        let mut end = aligned(declared.local_bytes).saturating_add(if stacks_are_last { 0 } else { stacks });
        let offsets = self.local_sizes().map(|(_, size)| {
            let offset = end;
            end = end.saturating_add(aligned(size));
            offset
        });
        let local_arguments = offsets.collect();

        let private_top = aligned(private_static) + aligned(private_peak);
        // Some start-up code puts `tp` at the top although the compiler's stack grows up.
        let passes_the_top = program.start_up.starts_private_stack_at_top
            && private_stack_grows_up(program.words_from(self.kernel.address));
        let resources = Resources {
            vector_registers: declared.vector_registers.next_multiple_of(REGISTER_STEP),
            scalar_registers: declared.scalar_registers.next_multiple_of(REGISTER_STEP).max(MIN_SCALAR_REGISTERS),
            local_bytes: end.saturating_add(if stacks_are_last { stacks } else { 0 }),
            private_bytes: private_top + if passes_the_top { aligned(private_peak) } else { 0 },
        };
        let stack_offset = if stacks_are_last { end } else { 0 };
        let private_stack_offset = aligned(private_static);
        Footprint { resources, stack_bytes, stack_offset, private_stack_offset, private_top, local_arguments }
    }
}
