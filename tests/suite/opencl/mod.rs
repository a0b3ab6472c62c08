//! OpenCL C, from source to result.

mod arithmetic;
mod built_ins;
mod convergence;
mod efficiency;
mod everywhere;
mod extensions;
mod inline_assembly;
mod language;
mod math;
mod objects;
mod piglit;
mod printing;
mod random;
mod sources;

use std::path::{Path, PathBuf};

use ventus_compiler::toolchain::{self, BuildFlags};
use ventus_emu::{Kind, Mode, Options, Outcome, Verdict};
use ventus_job::Job;
use ventus_program::{Extents, Grid, Program};

/// A built program, to be launched many times.
pub struct Built {
    path: PathBuf,
    elf: Vec<u8>,
}

impl Built {
    pub fn new(path: &Path, flags: &BuildFlags) -> Result<Self, String> {
        let built = toolchain::build(&[path.to_owned()], flags).map_err(|error| error.to_string())?;
        Ok(Self { path: path.to_owned(), elf: built.elf })
    }

    pub fn program(&self) -> Program {
        Program::parse(&self.path, self.elf.clone()).unwrap()
    }

    /// `sizes` are global, local and offset; an empty one is left out. Meeting a fault of the RTL is an error too.
    pub fn run(&self, kernel: &str, sizes: [&[u32]; 3], arguments: &[String]) -> Result<Outcome, String> {
        let run = || {
            let [local, offset] = [sizes[1], sizes[2]].map(|sizes| Extents::new(sizes).ok());
            let grid = Grid::new(&Extents::new(sizes[0])?, local.as_ref(), offset.as_ref())?;
            let options = Options::default().mode(Mode::Functional).max_instructions(100_000_000);
            Job::from_program(self.program(), Some(kernel), grid, arguments)?.run(&options)
        };
        let outcome = run().map_err(|error| error.to_string())?;
        let report = outcome.report();
        let is_atomic = |text: &str| ["amo", "lr.w", "sc.w"].iter().any(|name| text.starts_with(name));
        let mut faults_of_rtl = report.notes.iter().filter(|note| {
            note.kind != Kind::MachineAdapted && note.instruction.as_deref().is_some_and(|text| !is_atomic(text))
        });
        match report.findings.first().or(faults_of_rtl.next()) {
            None if report.verdict() == Verdict::Success => Ok(outcome),
            problem => Err(problem.map(|finding| finding.message.clone()).unwrap_or_default()),
        }
    }
}

pub fn at_level(level: &str) -> BuildFlags {
    BuildFlags { level: level.to_owned(), ..BuildFlags::default() }
}
