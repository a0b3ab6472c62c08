//! The one place that decides whether a file may be written.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::content::Content;
use super::destination::{Destination, Identity, dash_as_stream, duplicate, is_same_file, is_stream};
use super::failure::unwritable;
use crate::{Error, files, temporary};

/// The files that one run reads and writes.
#[derive(Debug, Clone, Default)]
pub struct Plan {
    inputs: Vec<Input>,
    outputs: Vec<Output>,
}

#[derive(Debug, Clone)]
struct Input {
    path: PathBuf,
    fills_buffer: bool,
}

#[derive(Debug, Clone)]
struct Output {
    path: PathBuf,
    content: Content,
    /// It is a buffer that goes back to the file which filled it.
    is_update: bool,
}

impl Plan {
    /// Adds a file that no output may replace.
    pub fn read(&mut self, path: &Path) {
        self.inputs.push(Input { path: path.to_owned(), fills_buffer: false });
    }

    /// Adds a file that fills a buffer. Only a buffer that it filled may replace it.
    pub fn read_buffer(&mut self, path: &Path) {
        self.inputs.push(Input { path: path.to_owned(), fills_buffer: true });
    }

    pub fn write(&mut self, path: &Path, content: Content) {
        self.outputs.push(Output { path: dash_as_stream(path).to_owned(), content, is_update: false });
    }

    pub fn write_buffer(&mut self, path: &Path, filled_from: Option<&Path>) {
        let is_update = filled_from.is_some_and(|source| is_same_file(source, path));
        self.outputs.push(Output { path: dash_as_stream(path).to_owned(), content: Content::Buffer, is_update });
    }

    /// Refuses the first output that would cost the user a file, or that could not be written. It changes no file.
    pub fn check(&self) -> Result<(), Error> {
        if self.outputs.is_empty() {
            return Ok(());
        }
        self.check_inputs_stay()?;
        self.check_outputs_differ()?;
        let mut tried_folders = HashSet::new();
        for Output { path, content, .. } in &self.outputs {
            let destination = Destination::of(path).map_err(|cause| unwritable(path, &cause))?;
            if let Destination::File(place) = &destination {
                content.check_may_replace(path, place)?;
            }
            check_access(&destination, &mut tried_folders).map_err(|cause| unwritable(path, &cause))?;
        }
        Ok(())
    }

    fn check_inputs_stay(&self) -> Result<(), Error> {
        let mut inputs: HashMap<Identity, Vec<&Input>> = HashMap::new();
        for input in &self.inputs {
            if let Some(identity) = Identity::of(&input.path) {
                inputs.entry(identity).or_default().push(input);
            }
        }
        for output in &self.outputs {
            let Some(readers) = Identity::of(&output.path).and_then(|identity| inputs.get(&identity)) else { continue };
            if let Some(input) = readers.iter().find(|input| !(input.fills_buffer && output.is_update)) {
                let alias = other_name(&output.path, &input.path);
                let why = format!("is an input{alias}, and this output would overwrite it; choose another name");
                return Err(Error::in_file(&output.path, why));
            }
        }
        Ok(())
    }

    /// Outputs may follow each other in a stream. A file that a stream leads to must not be replaced under it.
    fn check_outputs_differ(&self) -> Result<(), Error> {
        let (streams, files): (Vec<&Path>, Vec<&Path>) =
            self.outputs.iter().map(|output| output.path.as_path()).partition(|path| is_stream(path));
        let mut taken = HashMap::new();
        for stream in streams.into_iter().chain(["/dev/stderr", "/dev/stdout"].map(Path::new)) {
            taken.extend(Identity::of_existing(stream).map(|identity| (identity, stream)));
        }
        for path in files {
            if let Some(other) = Identity::of(path).and_then(|identity| taken.insert(identity, path)) {
                let alias = other_name(path, other);
                return Err(Error::in_file(path, format!("two results would be written to this one file{alias}")));
            }
        }
        Ok(())
    }
}

fn other_name(path: &Path, other: &Path) -> String {
    if path.as_os_str() == other.as_os_str() { String::new() } else { format!(" (as {})", other.display()) }
}

fn check_access(destination: &Destination, tried_folders: &mut HashSet<PathBuf>) -> io::Result<()> {
    let place = match destination {
        Destination::Descriptor(descriptor) => return duplicate(*descriptor).map(drop),
        // Opening and closing a named pipe would end its reader.
        Destination::Device => return Ok(()),
        Destination::File(place) => place,
    };
    // Renaming would get round a file's own write protection.
    if File::options().write(true).open(place).is_err_and(|cause| cause.kind() == ErrorKind::PermissionDenied) {
        return Err(io::Error::other("it is write-protected"));
    }
    let folder = files::folder_of(place);
    if tried_folders.insert(folder.to_owned()) {
        temporary::Name::of_new_file(folder)
            .map_err(|cause| io::Error::other(format!("no file can be made in {}: {cause}", folder.display())))?;
    }
    Ok(())
}
