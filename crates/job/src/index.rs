//! Look-up tables that keep the opening of a job linear in its launches and buffers.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ventus_base::output::is_same_file;
use ventus_program::{Argument, Element, Invocation, parameters};

/// What is known of a job's buffers so far. A buffer goes by its address.
#[derive(Debug, Clone, Default)]
pub struct JobIndex {
    /// Each name leads to the place of its first buffer in the job's list.
    by_name: HashMap<String, usize>,
    by_lower_case_name: HashMap<String, usize>,
    /// These files fill the buffers.
    sources: HashMap<u32, PathBuf>,
    first_launches: HashMap<u32, usize>,
    declared_elements: HashMap<u32, Element>,
    /// The buffers that are saved to a file which exists already are listed under that file's device and inode.
    saved_to_existing: HashMap<(u64, u64), Vec<u32>>,
    saved_to_new: Vec<(PathBuf, u32)>,
}

impl JobIndex {
    /// `place` is the buffer's place in the job's list.
    pub(crate) fn add_name(&mut self, name: &str, place: usize) {
        self.by_name.entry(name.to_owned()).or_insert(place);
        self.by_lower_case_name.entry(name.to_ascii_lowercase()).or_insert(place);
    }

    pub(crate) fn add_source(&mut self, buffer: u32, path: &Path) {
        self.sources.insert(buffer, path.to_owned());
    }

    pub(crate) fn add_output(&mut self, buffer: u32, path: &Path) {
        match inode_of(path) {
            Some(inode) => self.saved_to_existing.entry(inode).or_default().push(buffer),
            None => self.saved_to_new.push((path.to_owned(), buffer)),
        }
    }

    /// `number` is that of the call's `[[launch]]` table, from 1.
    pub(crate) fn add_call(&mut self, call: &Invocation, number: usize) {
        let parameters = call.kernel.signature.as_ref().map_or(&[][..], |signature| &signature.parameters);
        // If a buffer is passed twice, its first parameter counts, so that one is added last.
        for (position, argument) in call.arguments.iter().enumerate().rev() {
            let &Argument::Pointer(buffer) = argument else { continue };
            self.first_launches.entry(buffer).or_insert(number);
            if let Some(element) = parameters.get(position).and_then(parameters::element_of) {
                self.declared_elements.insert(buffer, element);
            }
        }
    }

    /// Finds a buffer's place in the job's list. Letter case matters only if it tells two buffers apart.
    pub(crate) fn place_of(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).or_else(|| self.by_lower_case_name.get(&name.to_ascii_lowercase())).copied()
    }

    pub(crate) fn source_of(&self, buffer: u32) -> Option<&Path> {
        self.sources.get(&buffer).map(PathBuf::as_path)
    }

    /// The number, from 1, of the first `[[launch]]` that has this buffer among its arguments.
    pub(crate) fn first_launch_given(&self, buffer: u32) -> Option<usize> {
        self.first_launches.get(&buffer).copied()
    }

    /// The type that the last kernel to be given this buffer declares for it.
    pub(crate) fn declared_element(&self, buffer: u32) -> Option<Element> {
        self.declared_elements.get(&buffer).copied()
    }

    /// The buffers that will be saved to the file which is about to be read from `input`.
    pub(crate) fn buffers_saved_to(&self, input: &Path) -> Vec<u32> {
        if let Some(inode) = inode_of(input) {
            return self.saved_to_existing.get(&inode).cloned().unwrap_or_default();
        }
        // An input that does not exist is an error, so this search is made only once.
        self.saved_to_new.iter().filter(|(path, _)| is_same_file(path, input)).map(|&(_, buffer)| buffer).collect()
    }
}

fn inode_of(path: &Path) -> Option<(u64, u64)> {
    let metadata = path.metadata().ok()?;
    metadata.is_file().then(|| (metadata.dev(), metadata.ino()))
}
