//! Everything that one run does: buffers, launches on one memory, and what to check and save at the end.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ventus_base::Error;
use ventus_compiler::signature::{Parameter, Passing};
use ventus_compiler::toolchain::BuildFlags;
use ventus_device::raw::{Allocator, Placement};
use ventus_exec::{Launch, Memory, Role};
use ventus_machine::MachineSpec;
use ventus_program::{Argument, Dump, Extents, Grid, Invocation, Kernel, Pointee, Program, parse_u32};

use crate::argument_text::{self, NewBuffer, Parsed};
use crate::array::{Array, Layout};
use crate::array_file::Format;
use crate::contents::Contents;
use crate::expectation::Expectation;
use crate::index::JobIndex;
use crate::job_machine::JobMachine;
use crate::named_file::{FileUse, NamedFile};
use crate::output::Output;

/// A message lists no more of the places in a job than this.
const MAX_LISTED_PLACES: usize = 40;

/// Kernels to run one after another on one memory, with their inputs and expected results.
#[derive(Debug, Clone, Default)]
pub struct Job {
    pub buffers: Vec<JobBuffer>,
    pub heap: Allocator,
    /// This program is loaded before the first dump, for the constants and symbols that dumps lack.
    pub dump_program: Option<Arc<Program>>,
    /// Each step comes with the number of times that it runs.
    pub steps: Vec<(Step, u32)>,
    /// The steps that have a `timed` key are here by their index, with its value.
    pub marked_timed: BTreeMap<usize, bool>,
    pub expectations: Vec<Expectation>,
    pub outputs: Vec<Output>,
    /// A job file may name the machine that it runs on.
    pub machine: Option<JobMachine>,
    /// The job has read these files, besides those of its programs and dumps.
    pub files_read: Vec<NamedFile>,
    pub index: JobIndex,
}

#[derive(Debug, Clone)]
pub enum Step {
    Dump(Dump),
    Call(Invocation),
}

#[derive(Debug, Clone)]
pub struct JobBuffer {
    pub name: String,
    pub address: u32,
    pub size: u64,
    pub array: Array,
}

impl Job {
    /// A chain of `.metadata` launch dumps. The segments of `elf`, if there is one, are loaded first.
    pub fn from_dumps(paths: &[impl AsRef<Path>], elf: Option<&Path>) -> Result<Self, Error> {
        let steps = paths
            .iter()
            .map(|path| Ok((Step::Dump(Dump::read_to_run(path.as_ref())?), 1)))
            .collect::<Result<_, Error>>()?;
        let program = elf.map(|elf| Program::open(&[elf.to_owned()], &BuildFlags::default())).transpose()?;
        if let Some(program) = &program {
            program.check_generation()?;
        }
        Ok(Self { steps, dump_program: program.map(Arc::new), ..Self::default() })
    }

    /// One kernel of an ELF file or a source. `kernel` may be left out if there is only one; an empty `local`
    /// is chosen to fit the machine; `arguments` are spelled as after `--arg`.
    pub fn from_kernel(
        path: impl AsRef<Path>,
        kernel: Option<&str>,
        global: &[u32],
        local: &[u32],
        arguments: &[impl AsRef<str>],
    ) -> Result<Self, Error> {
        let local = (!local.is_empty()).then(|| Extents::new(local)).transpose()?;
        let grid = Grid::new(&Extents::new(global)?, local.as_ref(), None)?;
        Self::from_program(Program::open(&[path.as_ref().to_owned()], &BuildFlags::default())?, kernel, grid, arguments)
    }

    pub fn from_program(
        program: Program,
        kernel: Option<&str>,
        grid: Grid,
        arguments: &[impl AsRef<str>],
    ) -> Result<Self, Error> {
        let mut job = Self::default();
        let mut parsed = Vec::new();
        for (index, text) in arguments.iter().map(AsRef::as_ref).enumerate() {
            let argument = job.add_argument(format!("arg{index}"), text, Path::new(""));
            parsed.push(argument.map_err(|error| error.within(format_args!("--arg {text}")))?);
        }
        let call = job.call(Arc::new(program), kernel, grid, parsed)?;
        job.add_step(Step::Call(call), 1);
        Ok(job)
    }

    pub fn save(&mut self, place: &str, size: u64, path: PathBuf) -> Result<(), Error> {
        let address = self.address_of(place)?;
        self.final_layout()?.check_readable(address, size)?;
        self.add_output(Output { address, size, layout: Layout::default(), path, is_buffer: false })
    }

    pub fn first_program(&self) -> Option<&Program> {
        self.programs().next()
    }

    /// Every file that it reads, expects or writes. One file may be listed more than once.
    pub fn files(&self) -> Vec<NamedFile> {
        let mut files = self.files_read.clone();
        if let Some(machine) = &self.machine {
            files.extend(machine.spec.files().iter().map(|path| NamedFile::new(path, FileUse::Input)));
        }
        for program in self.programs() {
            files.extend(program.files.iter().map(|path| NamedFile::new(path, FileUse::Input)));
        }
        for (step, _) in &self.steps {
            if let Step::Dump(dump) = step
                && dump.path != Path::new("")
            {
                files.push(NamedFile::new(&dump.path, FileUse::Input));
                files.push(NamedFile::new(Dump::data_path(&dump.path), FileUse::Input));
            }
        }
        for output in &self.outputs {
            let buffer = output.is_buffer.then_some(output.address);
            files.push(NamedFile { buffer, ..NamedFile::new(&output.path, FileUse::Output) });
        }
        files
    }

    /// Large files are read only when a run needs them, so one may have changed since the job was opened.
    pub fn check_files_unchanged(&self) -> Result<(), Error> {
        let inputs = self.buffers.iter().map(|buffer| &buffer.array.contents);
        let expected = self.expectations.iter().map(|expectation| &expectation.contents);
        inputs.chain(expected).try_for_each(Contents::check_unchanged)
    }

    pub fn output_paths(&self) -> impl Iterator<Item = &Path> {
        self.outputs.iter().map(|output| output.path.as_path())
    }

    pub(super) fn call(
        &self,
        program: Arc<Program>,
        kernel: Option<&str>,
        grid: Grid,
        arguments: Vec<Argument>,
    ) -> Result<Invocation, Error> {
        for argument in &arguments {
            if let &Argument::Pointer(buffer) = argument
                && self.index.first_launch_given(buffer).is_none()
                && let Some(path) = self.index.source_of(buffer)
            {
                self.check_not_stale(path)?;
            }
        }
        let pointee_at = |address| match self.buffers.binary_search_by_key(&address, |buffer| buffer.address) {
            Ok(index) => {
                let layout = &self.buffers[index].array.layout;
                Pointee { element: layout.element, is_packed: layout.item().is_some_and(|item| item.is_packed()) }
            }
            Err(_) => Pointee::default(),
        };
        Invocation::new(program, kernel, grid, arguments, pointee_at)
    }

    pub(super) fn add_step(&mut self, step: Step, repeats: u32) {
        if let Step::Call(call) = &step {
            self.index.add_call(call, self.steps.len() + 1);
        }
        self.steps.push((step, repeats));
    }

    /// Files are read before the first launch and written after the last. So the next launch must not read the file
    /// that an earlier one's result goes to: it would get what the previous run left there.
    fn check_not_stale(&self, path: &Path) -> Result<(), Error> {
        for buffer in self.index.buffers_saved_to(path) {
            if let Some(number) = self.index.first_launch_given(buffer) {
                let why = format!(
                    "holds the result of launch {number} only after the job has ended; to pass that result on, give \
                     both launches the same [[buffer]] by name"
                );
                return Err(Error::in_file(path, why));
            }
        }
        Ok(())
    }

    /// The name of a step's kernel. A dump's comes from the ELF file if there is one, and else from the dump's name.
    pub fn kernel_of<'a>(&'a self, step: &'a Step) -> &'a str {
        match step {
            Step::Call(call) => &call.kernel.name,
            Step::Dump(dump) => match self.dump_program.as_ref().and_then(|it| it.symbol_at(dump.kernel_address()?)) {
                Some((name, 0)) => name,
                _ => &dump.launch.kernel,
            },
        }
    }

    /// Names something in the job's code that only `ventus-2026` runs.
    pub fn use_of_2026(&self) -> Option<String> {
        let in_dump = |(step, _): &(Step, u32)| match step {
            Step::Dump(dump) => dump.survey.use_of_2026(dump.generation()),
            Step::Call(_) => None,
        };
        self.programs().find_map(Program::use_of_2026).or_else(|| self.steps.iter().find_map(in_dump))
    }

    /// The warnings from building its programs.
    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        self.programs().flat_map(|program| &program.warnings)
    }

    /// Each program comes once, however many launches it has.
    fn programs(&self) -> impl Iterator<Item = &Program> {
        let calls = self.steps.iter().filter_map(|(step, _)| step.call());
        let programs = calls.map(|call| &*call.program).chain(self.dump_program.as_deref());
        let mut seen = HashSet::new();
        programs.filter(move |&program| seen.insert(std::ptr::from_ref(program)))
    }

    /// The parameters of the last launch's kernel, if they are known.
    fn parameters(&self) -> &[Parameter] {
        match self.steps.last() {
            Some((Step::Call(Invocation { kernel: Kernel { signature: Some(known), .. }, .. }), _)) => {
                &known.parameters
            }
            _ => &[],
        }
    }

    pub(super) fn add_argument(&mut self, name: String, text: &str, folder: &Path) -> Result<Argument, Error> {
        let buffer = match argument_text::parse(text, folder)? {
            Parsed::Ready(argument) => return Ok(argument),
            Parsed::Struct(path) => {
                self.check_not_stale(&path)?;
                self.files_read.push(NamedFile::new(&path, FileUse::Input));
                return argument_text::read_struct(&path);
            }
            Parsed::Zeroed(buffer) => buffer,
            Parsed::Filled { read_from, save_to } => {
                self.check_not_stale(&read_from)?;
                NewBuffer { save_to, ..NewBuffer::read(read_from)? }
            }
        };
        self.add_buffer(name, buffer).map(Argument::Pointer)
    }

    pub(super) fn add_buffer(&mut self, name: String, buffer: NewBuffer) -> Result<u32, Error> {
        let NewBuffer { array, read_from, save_to } = buffer;
        let size = array.contents.size();
        let address = self.heap.allocate(size, Placement::Guarded)?;
        if let Some(path) = read_from {
            self.index.add_source(address, &path);
            self.files_read.push(NamedFile { path, role: FileUse::Input, buffer: Some(address) });
        }
        if let Some(path) = save_to {
            self.add_output(Output { address, size, layout: array.layout.clone(), path, is_buffer: true })?;
        }
        self.index.add_name(&name, self.buffers.len());
        self.buffers.push(JobBuffer { name, address, size, array });
        Ok(address)
    }

    pub fn buffer(&self, name: &str) -> Option<&JobBuffer> {
        self.buffers.get(self.index.place_of(name)?)
    }

    /// The buffer that has the byte at `address`.
    pub(super) fn buffer_holding(&self, address: u32) -> Option<&JobBuffer> {
        // A job frees nothing, so its buffers are in the order of their addresses.
        let below = self.buffers[..self.buffers.partition_point(|buffer| buffer.address <= address)].last()?;
        (u64::from(address - below.address) < below.size).then_some(below)
    }

    fn add_output(&mut self, output: Output) -> Result<(), Error> {
        Format::of_output(&output.path)?;
        self.index.add_output(output.address, &output.path);
        self.outputs.push(output);
        Ok(())
    }

    pub(super) fn address_of(&self, place: &str) -> Result<u32, Error> {
        if let Some(buffer) = self.buffer(place) {
            return Ok(buffer.address);
        }
        if place.starts_with(|c: char| c.is_ascii_digit()) {
            return parse_u32(place);
        }
        let index = place.to_ascii_lowercase().strip_prefix("arg").and_then(|index| index.parse::<u32>().ok());
        let named = self.parameters().iter().position(|parameter| parameter.name == place);
        let Some(index) = named.map(|index| index as u32).or(index) else {
            let pointers = self.parameters().iter().filter(|parameter| parameter.passing == Passing::Buffer);
            let names = self.buffers.iter().map(|buffer| &buffer.name).chain(pointers.map(|parameter| &parameter.name));
            let has_more = names.clone().count() > MAX_LISTED_PLACES;
            let mut names: String = names.take(MAX_LISTED_PLACES).map(|name| format!(", {name}")).collect();
            if has_more {
                names += " and more";
            }
            return Err(Error::new(format!("`{place}` is not a place; the places are an address, argN{names}")));
        };
        let address = self.steps.last().and_then(|(step, _)| match step {
            Step::Dump(dump) => dump.argument_word(index),
            Step::Call(call) => match call.arguments.get(index as usize)? {
                Argument::Pointer(address) => Some(*address),
                _ => None,
            },
        });
        address.ok_or_else(|| Error::new(format!("the launch has no argument {index} that is a global buffer")))
    }

    /// The buffers that memory has after the last launch. Allocating maps nothing, so this costs little.
    pub(super) fn final_layout(&self) -> Result<Memory, Error> {
        let mut memory = Memory::default();
        for buffer in &self.buffers {
            memory.allocate(Role::Data, &buffer.name, buffer.address, buffer.size)?;
        }
        if let Some(program) = &self.dump_program {
            program.allocate(&mut memory)?;
        }
        for (index, (step, _)) in self.steps.iter().enumerate() {
            match step {
                Step::Dump(dump) => dump.allocate(&mut memory)?,
                Step::Call(call) if index + 1 == self.steps.len() => call.program.allocate(&mut memory)?,
                Step::Call(_) => {}
            }
        }
        Ok(memory)
    }
}

impl Step {
    pub fn call(&self) -> Option<&Invocation> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }

    /// The launch on this machine, before it has its addresses.
    pub fn plan(&self, machine: &MachineSpec) -> Launch {
        match self {
            Self::Dump(dump) => dump.launch.clone(),
            Self::Call(call) => call.plan(machine),
        }
    }
}
