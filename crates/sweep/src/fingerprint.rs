//! The id of a sweep: a hash of everything that can change a result or a finding.
//!
//! Values count whole or are taken apart in full, so a field that is added either counts at once or stops the build.

use std::collections::HashMap;
use std::fmt::Debug;

use ventus_device::Options;
use ventus_device::raw::Config;
use ventus_exec::Simd;
use ventus_job::{Job, Step};
use ventus_program::{Dump, Invocation, Program};

use crate::axis::Axis;

const ID_DIGITS: usize = 16;

/// The id is the same on any host.
pub(super) fn id_of(inputs: &[(String, Job)], axes: &[Axis], options: &Options) -> String {
    let mut fingerprint = Fingerprint::default();
    // Every option counts, also one that is added later, except these two, which never change a result.
    let options = Config { threads: None, simd: Simd::PLAIN, ..Config::of(options).clone() };
    fingerprint.add_value((env!("CARGO_PKG_VERSION"), axes, options));
    for (name, job) in inputs {
        fingerprint.add_value(name);
        fingerprint.add_job(job);
    }
    fingerprint.hasher.finalize().to_hex()[..ID_DIGITS].to_owned()
}

#[derive(Default)]
struct Fingerprint {
    hasher: blake3::Hasher,
    /// A program is hashed once, however many launches it has. After that, its number here stands for it.
    programs: HashMap<*const Program, usize>,
}

impl Fingerprint {
    /// The length keeps one part from running into the next.
    fn add_bytes(&mut self, bytes: &[u8]) {
        self.hasher.update(&(bytes.len() as u64).to_le_bytes()).update(bytes);
    }

    /// Hashes the debug text of a value, which suits only small values.
    fn add_value(&mut self, value: impl Debug) {
        self.add_bytes(format!("{value:?}").as_bytes());
    }

    fn add_job(&mut self, job: &Job) {
        // No point writes the outputs, what was read counts by its contents, and the index follows from the rest.
        let Job {
            buffers,
            heap,
            dump_program,
            steps,
            marked_timed,
            expectations,
            machine,
            outputs: _,
            files_read: _,
            index: _,
        } = job;
        self.add_value((buffers.len(), heap, marked_timed, expectations, machine, dump_program.is_some(), steps.len()));
        for buffer in buffers {
            // The debug text of a buffer's contents is a digest of them.
            self.add_value(buffer);
        }
        if let Some(program) = dump_program {
            self.add_program(program);
        }
        for (step, repeats) in steps {
            self.add_value(repeats);
            match step {
                Step::Dump(dump) => self.add_dump(dump),
                Step::Call(Invocation { program, kernel, arguments, grid }) => {
                    self.add_value((&kernel.name, arguments, grid));
                    self.add_program(program);
                }
            }
        }
    }

    /// All else about a program follows from its ELF file.
    fn add_program(&mut self, program: &Program) {
        let known = self.programs.len();
        let number = *self.programs.entry(program).or_insert(known);
        self.add_value(number);
        if number == known {
            self.add_value((program.generation, &program.warnings));
            self.add_bytes(program.file());
        }
    }

    fn add_dump(&mut self, dump: &Dump) {
        self.add_value((&dump.launch, &dump.buffers));
        for buffer in &dump.buffers {
            self.add_bytes(dump.bytes(buffer));
        }
    }
}
