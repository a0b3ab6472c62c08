//! Saves one launch of a program as a job, in a folder of its own.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use toml::{Table, Value};
use ventus_base::Error;
use ventus_base::output::{unwritable, write_whole};
use ventus_device::{Device, Running, raw};
use ventus_program::{Argument, Invocation};

const JOB: &str = "job.toml";
const PROGRAM: &str = "program.riscv";
const MACHINE: &str = "machine.toml";

/// A job that has been saved with its inputs, and that can be given its expected results.
pub struct Capture {
    folder: PathBuf,
    job: Table,
    /// The name and the addresses of each buffer.
    buffers: Vec<(String, Range<u64>)>,
}

impl Capture {
    /// The job is complete before the launch runs, in case that never ends. `sizes` has the size of each argument
    /// that is a buffer, in order.
    pub fn begin(
        parent: &Path,
        number: usize,
        invocation: &Invocation,
        sizes: &[usize],
        running: &Running,
    ) -> Result<Self, Error> {
        let Invocation { program, kernel, grid, .. } = invocation;
        let (device, folder) =
            (raw::device(running), parent.join(format!("{number}-{}", kernel.name.replace('/', "_"))));
        let mut capture = Self { folder, job: Table::new(), buffers: Vec::new() };
        let arguments = capture.name_arguments(invocation, sizes.iter().copied())?;

        fs::create_dir(&capture.folder).map_err(|cause| unwritable(&capture.folder, &cause))?;
        for (index, argument) in invocation.arguments.iter().enumerate() {
            if let Argument::Value(bytes, _) = argument {
                capture.write(&value_file(index), bytes)?;
            }
        }
        capture.write(PROGRAM, program.file())?;
        if let Some(text) = program.own_text() {
            capture.write(&program.path.to_string_lossy(), text.as_bytes())?;
        }
        capture.write(MACHINE, toml::to_string(raw::machine(device)).map_err(Error::new)?.as_bytes())?;

        let sizes = |sizes: [u32; 3]| Value::from(sizes[..grid.dimensions as usize].to_vec());
        let launch = table([
            ("kernel", kernel.name.as_str().into()),
            ("global", sizes(grid.global)),
            ("local", sizes(raw::launch(running).local_size)),
            ("offset", sizes(grid.offset)),
            ("args", arguments.into()),
        ]);
        capture.job = table([("format", 1.into()), ("program", PROGRAM.into()), ("machine", MACHINE.into())]);
        capture.job.insert("launch".to_owned(), vec![launch].into());
        capture.add_buffers("buffer", "name", "bin", device)?;
        Ok(capture)
    }

    /// Has the job expect what the buffers hold now.
    pub fn expect_results(mut self, device: &Device) -> Result<(), Error> {
        self.add_buffers("expect", "buffer", "expected.bin", device)
    }

    /// Returns each argument as a job file spells it, and lists the buffers.
    fn name_arguments(
        &mut self,
        call: &Invocation,
        mut sizes: impl Iterator<Item = usize>,
    ) -> Result<Vec<String>, Error> {
        let parameters = call.kernel.signature.iter().flat_map(|signature| &signature.parameters);
        let mut spelled = Vec::new();
        for (index, (argument, parameter)) in call.arguments.iter().zip(parameters).enumerate() {
            spelled.push(match *argument {
                Argument::Value(..) => format!("bytes:{}", value_file(index)),
                Argument::Local(bytes) => format!("local:{bytes}"),
                Argument::Pointer(0) => "null".to_owned(),
                Argument::Pointer(address) => {
                    let (start, size) = (u64::from(address), sizes.next().expect("each buffer has a size"));
                    // The index keeps a name from being taken for `null`, or for another that differs only in case.
                    let name = format!("arg{index}_{}", parameter.name.replace(|c: char| !c.is_alphanumeric(), "_"));
                    self.name_buffer(name, start..start + size as u64)?
                }
            });
        }
        Ok(spelled)
    }

    /// A buffer that is passed twice keeps its first name.
    fn name_buffer(&mut self, name: String, range: Range<u64>) -> Result<String, Error> {
        match self.buffers.iter().find(|(_, other)| other.start < range.end && range.start < other.end) {
            Some((earlier, other)) if *other == range => Ok(earlier.clone()),
            Some((earlier, _)) => Err(Error::new(format!("{earlier} and {name} overlap, which a job file cannot say"))),
            None => {
                self.buffers.push((name.clone(), range));
                Ok(name)
            }
        }
    }

    /// Saves each buffer to a file with this `ending`, and writes the job with a table of this `kind` for each.
    fn add_buffers(&mut self, kind: &str, name_key: &str, ending: &str, device: &Device) -> Result<(), Error> {
        let mut tables = Vec::new();
        for (name, range) in &self.buffers {
            let file = format!("{name}.{ending}");
            self.write(&file, &raw::memory(device).read(range.start as u32, range.end - range.start)?)?;
            tables.push(table([(name_key, name.as_str().into()), ("file", file.into())]));
        }
        self.job.insert(kind.to_owned(), tables.into());
        self.write(JOB, self.job.to_string().as_bytes())
    }

    fn write(&self, name: &str, contents: &[u8]) -> Result<(), Error> {
        write_whole(&self.folder.join(name), |file| file.write_all(contents))
    }
}

fn value_file(index: usize) -> String {
    format!("arg{index}.bin")
}

fn table<const N: usize>(entries: [(&str, Value); N]) -> Table {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}
