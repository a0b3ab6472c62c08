//! A kernel of an ELF file with its grid and arguments, laid out in memory as upstream's PoCL does.

use std::sync::Arc;

use super::argument::{Argument, MAX_ARGUMENT_BYTES};
use super::array::Layout;
use super::grid::Grid;
use super::layout::{ARGUMENTS_NAME, HEAP, Heap, METADATA_NAME, PAGE, PRINT_NAME, PRIVATE_NAME, metadata};
use super::program::{Kernel, Program};
use super::{parameters, printed};
use crate::Error;
use crate::compiler::signature::argument_alignment;
use crate::exec::{LOCAL_WINDOW, Launch, Memory};
use crate::machine::{Machine, MachineSpec, Needs};

const POCL_MAX_POOL_BYTES: u64 = 256 << 20;

#[derive(Debug, Clone)]
pub struct Call {
    pub program: Arc<Program>,
    pub kernel: Kernel,
    pub arguments: Vec<Argument>,
    pub grid: Grid,
}

impl Call {
    /// `layout_at` describes the buffer at an address.
    pub fn new<'a>(
        program: Arc<Program>,
        kernel: Option<&str>,
        mut grid: Grid,
        arguments: Vec<Argument>,
        layout_at: impl Fn(u32) -> Option<&'a Layout>,
    ) -> Result<Self, Error> {
        program.check_generation()?;
        let kernel = program.kernel(kernel)?;
        if let Some(signature) = &kernel.signature {
            grid = parameters::check(signature, &arguments, layout_at)
                .and_then(|()| parameters::fit(signature, grid))
                .map_err(|why| Error::in_file(&program.path, format!("the kernel `{}` {why}", kernel.name)))?;
        }
        let call = Self { kernel, program, arguments, grid };
        if let Some(what) = call.kernel.stacks.and_then(|stacks| stacks.unknown).filter(|_| call.is_sized_by_record()) {
            let why = format!(
                "the compiler could not work out the {what} of `{}`, as happens with recursion, `alloca` and calls \
                 that it cannot follow; `--abi g2` launches it with fixed sizes",
                call.kernel.name
            );
            return Err(Error::in_file(&call.program.path, why));
        }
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
        let resources = self.footprint(warps_per_group).resources;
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
    pub fn load(
        &self,
        launch: &mut Launch,
        mut heap: Heap,
        machine: &Machine,
        memory: &mut Memory,
    ) -> Result<(), Error> {
        if let Some(Err(why)) = self.kernel.signature.as_ref().map(|signature| signature.check_lanes(launch.lanes)) {
            return Err(Error::in_file(&self.program.path, format!("`{}` {why}", self.kernel.name)));
        }
        self.program.load(memory)?;
        memory.release(heap.next..HEAP.end);
        let arguments = self.lay_out(launch.warps_per_group)?;
        let prints = self.kernel.signature.as_ref().is_some_and(|signature| signature.prints);
        let print_bytes = if prints { printed::BUFFER_BYTES.into() } else { 0 };
        heap.check_room_for_launch(&[arguments.len() as u64, print_bytes])?;
        let arguments = match arguments.as_slice() {
            [] => 0,
            bytes => place(ARGUMENTS_NAME, bytes, &mut heap, memory)?,
        };
        let by_slot = self.is_sized_by_record() && machine.private_memory_by_slot;
        let shares = if by_slot { machine.sms * machine.groups_per_sm } else { launch.group_count() };
        let pool_bytes = launch.private_bytes_per_group().saturating_mul(shares.into());
        // Too large a pool is left out here, and private memory then goes by resident slot.
        let has_pool = pool_bytes <= POCL_MAX_POOL_BYTES && pool_bytes + print_bytes + 4 * PAGE < heap.room();
        launch.private_base = heap.take(if has_pool { pool_bytes } else { 0 })?;
        launch.private_slots = (by_slot && has_pool).then_some(launch.private_base);
        if has_pool {
            memory.allocate(PRIVATE_NAME, launch.private_base, pool_bytes)?;
        }
        let mut print = [0; 3];
        if prints {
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
        if self.is_sized_by_record() || self.program.start_up.generation().is_sized_by_record() {
            let sizes = self.footprint(launch.warps_per_group);
            let words = [sizes.stack_bytes, sizes.stack_offset, sizes.private_top, sizes.private_stack_offset];
            block.truncate(metadata::STACK_BYTES as usize);
            block.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        } else {
            block.resize(metadata::BYTES, 0);
        }
        launch.metadata = place(METADATA_NAME, &block, &mut heap, memory)?;
        Ok(())
    }

    /// Whether its local buffers are at fixed addresses, which all groups share on the RTL.
    pub fn shares_local_buffers(&self) -> bool {
        self.kernel.signature.is_none() && !self.is_sized_by_record() && self.local_sizes().next().is_some()
    }

    /// The name of the parameter that points to this buffer.
    pub fn parameter_at(&self, address: u32) -> Option<&str> {
        let index = self.arguments.iter().position(|argument| *argument == Argument::Pointer(address))?;
        Some(&self.kernel.signature.as_ref()?.parameters.get(index)?.name)
    }

    /// Each one's name, its offset or address, and its size.
    pub fn local_buffers(&self, warps: u32) -> Vec<(String, u32, u32)> {
        let name = |index| match self.kernel.signature.as_ref().and_then(|it| it.parameters.get::<usize>(index)) {
            Some(parameter) => format!("`{}`", parameter.name),
            None => format!("arg{index}"),
        };
        let starts = self.footprint(warps).local_arguments;
        self.local_sizes().zip(starts).map(|((index, size), start)| (name(index), start, size)).collect()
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
