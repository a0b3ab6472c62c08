//! A kernel of an ELF file with its grid and arguments, laid out in memory as upstream's PoCL does.

use std::sync::Arc;

use super::argument::{Argument, MAX_ARGUMENT_BYTES};
use super::element::Element;
use super::grid::Grid;
use super::layout::{ARGUMENTS_NAME, HEAP, Heap, METADATA_NAME, PAGE, PRINT_NAME, PRIVATE_NAME, metadata};
use super::program::{Kernel, Program, Resources};
use super::{parameters, printed};
use crate::Error;
use crate::compiler::signature::argument_alignment;
use crate::exec::{LOCAL_WINDOW, Launch, Memory};
use crate::machine::{MachineSpec, Needs};

/// PoCL launches every kernel with these, whatever the compiler recorded.
const POCL_RESOURCES: Resources =
    Resources { vector_registers: 64, scalar_registers: 64, local_bytes: 0x1000, private_bytes: 0x1000 };
const POCL_MAX_POOL_BYTES: u64 = 256 << 20;
/// As in `crt0/start.s`.
pub const STACK_BYTES_PER_WARP: u32 = 1024;
/// As the largest type is.
const LOCAL_ALIGNMENT: u32 = 128;
/// What a compiled kernel's private memory may grow to for the RTL's sake.
const MAX_SPREAD_PRIVATE_BYTES: u32 = 64 << 10;

#[derive(Debug, Clone)]
pub struct Call {
    pub program: Arc<Program>,
    pub kernel: Kernel,
    pub arguments: Vec<Argument>,
    grid: Grid,
}

impl Call {
    /// `element_at` gives the type of the buffer at an address, where that is known.
    pub fn new(
        program: Arc<Program>,
        kernel: Option<&str>,
        mut grid: Grid,
        arguments: Vec<Argument>,
        element_at: impl Fn(u32) -> Option<Element>,
    ) -> Result<Self, Error> {
        program.check_generation()?;
        let kernel = program.kernel(kernel)?;
        if let Some(signature) = &kernel.signature {
            grid = parameters::check(signature, &arguments, element_at)
                .and_then(|()| parameters::fit(signature, grid))
                .map_err(|why| Error::in_file(&program.path, format!("the kernel `{}` {why}", kernel.name)))?;
        }
        let call = Self { kernel, program, arguments, grid };
        call.lay_out(1).map(|_| call)
    }

    /// The launch on this machine, before it has its addresses.
    pub fn plan(&self, machine: &MachineSpec) -> Launch {
        let lanes = machine.base().lanes;
        let local_size = self.grid.local.unwrap_or_else(|| {
            let fits = |&warps: &u32| {
                let needs = Needs::from(&self.with_local_size([warps * lanes, 1, 1], lanes));
                machine.resolve(&needs).is_ok_and(|(_, adapted)| adapted.is_empty())
            };
            self.grid.largest_local_size(lanes * (1..=machine.base().warps_per_sm).rev().find(fits).unwrap_or(1))
        });
        Launch {
            groups: std::array::from_fn(|axis| self.grid.global[axis] / local_size[axis]),
            ..self.with_local_size(local_size, lanes)
        }
    }

    fn with_local_size(&self, local_size: [u32; 3], lanes: u32) -> Launch {
        let warps_per_group = local_size.iter().product::<u32>().div_ceil(lanes);
        let declared = self.kernel.resources.unwrap_or(Resources { local_bytes: 0, ..POCL_RESOURCES });
        let resources = match &self.kernel.signature {
            _ if !self.program.has_our_start_up => POCL_RESOURCES,
            None => {
                Resources { local_bytes: warps_per_group * STACK_BYTES_PER_WARP + declared.local_bytes, ..declared }
            }
            Some(signature) => {
                // The RTL starts each warp's private memory at a share of the group's, but interleaves it as if it were
                // the whole. So a share must hold as much as the whole group uses.
                let spread = signature.private_bytes.saturating_mul(warps_per_group);
                let private_bytes = if spread <= MAX_SPREAD_PRIVATE_BYTES { spread } else { signature.private_bytes };
                let buffers_end =
                    self.local_buffers(warps_per_group).last().map(|(_, start, size)| start.saturating_add(*size));
                let end = buffers_end.unwrap_or(self.static_local_end(warps_per_group));
                let local_bytes = end.checked_next_multiple_of(LOCAL_ALIGNMENT).unwrap_or(end);
                Resources { local_bytes, private_bytes, ..declared }
            }
        };
        Launch {
            kernel: self.kernel.name.clone(),
            start_pc: self.program.entry,
            metadata: 0,
            groups: [1; 3],
            local_size,
            global_offset: self.grid.offset,
            lanes,
            warps_per_group,
            local_bytes: resources.local_bytes,
            scalar_registers: resources.scalar_registers,
            vector_registers: resources.vector_registers,
            private_bytes: resources.private_bytes,
            private_base: 0,
            private_slots: None,
            local_contents: Vec::new(),
        }
    }

    /// Loads the program, and puts the arguments, private memory and metadata block in what is left of the heap.
    pub fn load(&self, launch: &mut Launch, mut heap: Heap, memory: &mut Memory) -> Result<(), Error> {
        self.program.load(memory)?;
        memory.release(heap.next..HEAP.end);
        let arguments = match self.lay_out(launch.warps_per_group)?.as_slice() {
            [] => 0,
            bytes => place(ARGUMENTS_NAME, bytes, &mut heap, memory)?,
        };
        let pool_bytes = launch.private_bytes_per_group().saturating_mul(launch.group_count().into());
        // Too large a pool is left out here, and private memory then goes by resident slot.
        let has_pool = pool_bytes <= POCL_MAX_POOL_BYTES && pool_bytes + 4 * PAGE < heap.room();
        launch.private_base = heap.take(if has_pool { pool_bytes } else { 0 })?;
        if has_pool {
            memory.allocate(PRIVATE_NAME, launch.private_base, pool_bytes)?;
        }
        let mut print = [0; 3];
        if self.kernel.signature.as_ref().is_some_and(|signature| signature.prints) {
            print = [heap.take(printed::BUFFER_BYTES.into())?, printed::BUFFER_BYTES, 0];
            memory.allocate(PRINT_NAME, print[0], print[1].into())?;
            // It is written, so that a dump of the launch has it too.
            memory.write(print[0], &[0; 4])?;
        }
        let fields = [
            [self.kernel.address, arguments, self.grid.dimensions],
            self.grid.global,
            launch.local_size,
            self.grid.offset,
            print,
        ];
        let mut block: Vec<u8> = fields.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect();
        block.resize(metadata::BYTES, 0);
        launch.metadata = place(METADATA_NAME, &block, &mut heap, memory)?;
        Ok(())
    }

    /// Whether its local buffers are at fixed addresses, which all groups share on the RTL.
    pub fn shares_local_buffers(&self) -> bool {
        self.kernel.signature.is_none() && !self.local_buffers(1).is_empty()
    }

    /// The name of the parameter that points to this buffer.
    pub fn parameter_at(&self, address: u32) -> Option<&str> {
        let index = self.arguments.iter().position(|argument| *argument == Argument::Pointer(address))?;
        Some(&self.kernel.signature.as_ref()?.parameters.get(index)?.name)
    }

    /// Where a compiled kernel's static objects end, after the stacks.
    fn static_local_end(&self, warps: u32) -> u32 {
        self.kernel.signature.as_ref().map_or(0, |it| it.local_bytes).saturating_add(warps * STACK_BYTES_PER_WARP)
    }

    /// Each one's name, start and size. A compiled kernel's are at offsets, with a gap between two so that an overrun
    /// can be told. Others have addresses, downward from the top of the window.
    pub fn local_buffers(&self, warps: u32) -> Vec<(String, u32, u32)> {
        let (mut end, mut bottom, signature) =
            (self.static_local_end(warps), LOCAL_WINDOW.end, self.kernel.signature.as_ref());
        let buffers = self.arguments.iter().enumerate().filter_map(|(index, argument)| {
            let Argument::Local(size) = *argument else { return None };
            let gap = u32::from(end > warps * STACK_BYTES_PER_WARP);
            let offset = end.saturating_add(gap + LOCAL_ALIGNMENT - 1) & !(LOCAL_ALIGNMENT - 1);
            (end, bottom) =
                (offset.saturating_add(size), bottom.saturating_sub((size / PAGE as u32 + 1) * PAGE as u32));
            Some(match signature.and_then(|signature| signature.parameters.get(index)) {
                Some(parameter) => (format!("`{}`", parameter.name), offset, size),
                None => (format!("arg{index}"), bottom, size),
            })
        });
        buffers.collect()
    }

    fn lay_out(&self, warps: u32) -> Result<Vec<u8>, Error> {
        let (mut buffer, local) = (Vec::new(), self.local_buffers(warps));
        if local.iter().map(|buffer| u64::from(buffer.2) + PAGE).sum::<u64>() >= LOCAL_WINDOW.len() as u64 {
            return Err(Error::new(format!(
                "the local buffers are over the limit of {} MiB",
                LOCAL_WINDOW.len() >> 20
            )));
        }
        let mut local_starts = local.iter().map(|buffer| buffer.1);
        for argument in &self.arguments {
            let bytes = match *argument {
                Argument::Value(ref bytes, _) => bytes.clone(),
                Argument::Pointer(address) => address.to_le_bytes().to_vec(),
                Argument::Local(_) => local_starts.next().unwrap_or_default().to_le_bytes().to_vec(),
            };
            buffer.resize(buffer.len().next_multiple_of(argument_alignment(bytes.len())), 0);
            buffer.extend(bytes);
            if buffer.len() as u64 > MAX_ARGUMENT_BYTES {
                return Err(Error::new(format!(
                    "the arguments take more than the limit of {MAX_ARGUMENT_BYTES} bytes"
                )));
            }
        }
        buffer.resize(buffer.len().next_multiple_of(4), 0);
        Ok(buffer)
    }
}

fn place(name: &str, bytes: &[u8], heap: &mut Heap, memory: &mut Memory) -> Result<u32, Error> {
    let address = heap.take(bytes.len() as u64).map_err(|error| error.within(name))?;
    memory.allocate(name, address, bytes.len() as u64)?;
    memory.write(address, bytes)?;
    Ok(address)
}

impl From<&Launch> for Needs {
    fn from(launch: &Launch) -> Self {
        Self {
            lanes: launch.lanes,
            warps: launch.warps_per_group,
            vector_registers: launch.vector_registers.saturating_mul(launch.warps_per_group),
            scalar_registers: launch.scalar_registers.saturating_mul(launch.warps_per_group),
            local_bytes: launch.local_bytes,
        }
    }
}
