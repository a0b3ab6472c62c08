//! A kernel of an ELF file with its grid and arguments, laid out in memory as upstream's PoCL does.

use std::sync::Arc;

use ventus_base::Error;
use ventus_compiler::signature::argument_alignment;
use ventus_exec::{LOCAL_WINDOW, Launch};
use ventus_isa::metadata;
use ventus_machine::{MachineSpec, Needs};

use crate::argument::{Argument, MAX_ARGUMENT_BYTES, Pointee};
use crate::grid::Grid;
use crate::layout::PAGE;
use crate::program::{Kernel, Program};
use crate::{parameters, printed};

#[derive(Debug, Clone)]
pub struct Invocation {
    pub program: Arc<Program>,
    pub kernel: Kernel,
    pub arguments: Vec<Argument>,
    pub grid: Grid,
}

impl Invocation {
    /// `pointee_at` describes the buffer at an address.
    pub fn new(
        program: Arc<Program>,
        kernel: Option<&str>,
        mut grid: Grid,
        arguments: Vec<Argument>,
        pointee_at: impl Fn(u32) -> Pointee,
    ) -> Result<Self, Error> {
        program.check_generation()?;
        let kernel = program.kernel(kernel)?;
        if let Some(signature) = &kernel.signature {
            grid = parameters::check(signature, &arguments, pointee_at)
                .and_then(|()| parameters::fit(signature, grid))
                .map_err(|why| Error::in_file(&program.path, format!("the kernel `{}` {why}", kernel.name)))?;
        }
        grid.check_groups(kernel.signature.as_ref().is_some_and(|signature| signature.allows_partial_groups))?;
        let call = Self { kernel, program, arguments, grid };
        if let Some(what) = call.kernel.stacks.and_then(|stacks| stacks.unknown).filter(|_| call.is_sized_by_record()) {
            let why = format!(
                "the compiler could not work out the {what} of `{}`, as happens with recursion, `alloca` and calls \
                 that it cannot follow; `--abi g2` launches it with fixed sizes",
                call.kernel.name
            );
            return Err(Error::in_file(&call.program.path, why));
        }
        call.argument_bytes(1).map(|_| call)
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
            groups: std::array::from_fn(|axis| self.grid.global[axis].div_ceil(local_size[axis])),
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

    /// Refuses a launch that the kernel was not built for.
    pub fn check_launch(&self, launch: &Launch) -> Result<(), Error> {
        let Some(signature) = &self.kernel.signature else { return Ok(()) };
        signature
            .check_lanes(launch.lanes)
            .map_err(|why| Error::in_file(&self.program.path, format!("`{}` {why}", self.kernel.name)))
    }

    /// What the compiler warned of in this kernel alone.
    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        self.kernel.signature.iter().flat_map(|signature| &signature.warnings)
    }

    pub fn prints(&self) -> bool {
        self.kernel.signature.as_ref().is_some_and(|signature| signature.prints)
    }

    /// The kernel metadata block, given the addresses of the argument buffer and of the printf buffer.
    pub fn metadata_block(&self, launch: &Launch, arguments: u32, print_buffer: Option<u32>) -> Vec<u8> {
        let print = print_buffer.map_or([0; 3], |address| [address, printed::PRINT_BUFFER_BYTES, 0]);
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
        block
    }

    /// Whether its local buffers are at fixed addresses, which all groups share on the RTL.
    pub fn shares_local_buffers(&self) -> bool {
        self.kernel.signature.is_none() && !self.is_sized_by_record() && self.local_sizes().next().is_some()
    }

    /// The address and the name of each parameter that is a pointer, where the names are known.
    pub fn pointer_parameters(&self) -> impl Iterator<Item = (u32, &str)> {
        let parameters = self.kernel.signature.iter().flat_map(|signature| &signature.parameters);
        self.arguments.iter().zip(parameters).filter_map(|(argument, parameter)| match *argument {
            Argument::Pointer(address) => Some((address, parameter.name.as_str())),
            _ => None,
        })
    }

    /// For each `__local` argument: its name, its offset or address, and its size.
    pub fn local_buffers(&self, warps: u32) -> Vec<(String, u32, u32)> {
        let name = |index| match self.kernel.signature.as_ref().and_then(|it| it.parameters.get::<usize>(index)) {
            Some(parameter) => format!("`{}`", parameter.name),
            None => format!("arg{index}"),
        };
        let starts = self.footprint(warps).local_arguments;
        self.local_sizes().zip(starts).map(|((index, size), start)| (name(index), start, size)).collect()
    }

    /// The argument buffer, for groups of this many warps.
    pub fn argument_bytes(&self, warps: u32) -> Result<Vec<u8>, Error> {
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
